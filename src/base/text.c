#include "base/text.h"

#include <stdlib.h>
#include <utf8proc.h>

#include "base/arith.h"

bool vs_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && vs_equal(text + length - suffix_length, suffix);
}

bool vs_copy_text(char *destination, size_t capacity, const char *text)
{
    size_t length = strnlen(text, capacity - 1);
    memcpy(destination, text, length);
    destination[length] = '\0';
    return text[length] == '\0';
}

const char *vs_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++) {
        if (*path == '/' || *path == '\\')
            name = path + 1;
    }
    return name;
}

const char *vs_folder_and_name(const char *path)
{
    const char *start = vs_base_name(path);
    if (start > path)
        start--;
    while (start > path && start[-1] != '/' && start[-1] != '\\')
        start--;
    return start;
}

size_t vs_utf8_decode(const char *text, size_t size, uint32_t *character)
{
    utf8proc_int32_t code;
    utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)text, (ssize_t)size, &code);
    *character = (uint32_t)code;
    return length > 0 ? (size_t)length : 0;
}

/* As Python pickles one: invalid, but a single character. */
static bool is_surrogate(const char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    return size >= 3 && bytes[0] == 0xed && bytes[1] >> 5 == 5 && bytes[2] >> 6 == 2;
}

void vs_append_utf8(vs_buffer *buffer, const char *text, size_t size)
{
    size_t valid_from = 0;
    for (size_t at = 0; at < size;) {
        uint32_t character;
        size_t length = vs_utf8_decode(text + at, size - at, &character);
        if (length != 0 && character != 0) {
            at += length;
            continue;
        }
        vs_buffer_append(buffer, text + valid_from, at - valid_from);
        vs_buffer_puts(buffer, "\xef\xbf\xbd");
        at += is_surrogate(text + at, size - at) ? 3 : 1;
        valid_from = at;
    }
    vs_buffer_append(buffer, text + valid_from, size - valid_from);
}

char *vs_valid_utf8(const char *text)
{
    vs_buffer valid = {0};
    vs_append_utf8(&valid, text, strlen(text));
    return vs_buffer_take(&valid);
}

bool vs_replace_text(char **owned, const char *text)
{
    char *copy = strdup(text);
    free(*owned);
    *owned = copy;
    return copy != NULL;
}

static uint64_t version_rank(const char *version)
{
    char *rest;
    uint64_t major = vs_min(strtoul(version, &rest, 10), UINT16_MAX);
    uint64_t minor = *rest == '.' ? vs_min(strtoul(rest + 1, NULL, 10), UINT16_MAX) : 0;
    return major << 16 | minor;
}

int vs_compare_versions(const char *a, const char *b)
{
    return vs_compare(version_rank(a), version_rank(b));
}

enum {
    LONGEST_COMPARED = 63
};

/* Levenshtein distance, over the start of each word. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED);
    size_t b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            size_t substituted = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            row[j + 1] = vs_min(substituted, vs_min(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void vs_suggestion_offer(vs_suggestion *suggestion, const char *name)
{
    size_t length = strlen(suggestion->typed);
    bool abbreviates = length >= 3 && vs_starts_with(name, suggestion->typed);
    size_t distance = abbreviates ? 1 : edit_distance(suggestion->typed, name);
    bool near = distance <= vs_max(2, length / 3) && distance < length;
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = name;
        suggestion->distance = distance;
    }
}

vs_status vs_error_suggest(vs_error *error, const vs_suggestion *suggestion)
{
    size_t used = strlen(error->message);
    if (suggestion->best)
        (void)snprintf(error->message + used, sizeof error->message - used, "; did you mean '%s'?",
                       suggestion->best);
    return error->status;
}

void vs_error_prefix(vs_error *error, const char *format, ...)
{
    vs_error cause = *error;
    va_list arguments;
    va_start(arguments, format);
    /* Half the room at most, so that a long path cannot crowd out the cause. */
    (void)vsnprintf(error->message, sizeof error->message / 2, format, arguments);
    va_end(arguments);
    size_t used = strlen(error->message);
    vs_copy_text(error->message + used, sizeof error->message - used, cause.message);
}

static bool in_range(uint32_t character, uint32_t first, uint32_t last)
{
    return character >= first && character <= last;
}

/* Controls, line separators, and the marks that reorder text. */
static bool is_control(uint32_t character)
{
    return character < 0x20 || in_range(character, 0x7f, 0x9f) ||
           in_range(character, 0x2028, 0x202e) || in_range(character, 0x2066, 0x2069);
}

void vs_append_printable(vs_buffer *out, const char *text)
{
    for (size_t left = strlen(text); left > 0;) {
        uint32_t character;
        size_t length = vs_utf8_decode(text, left, &character);
        if (length == 0 || is_control(character)) {
            vs_buffer_printf(out, "\\x%02x", (unsigned char)*text);
            length = 1;
        } else {
            vs_buffer_append(out, text, length);
        }
        text += length;
        left -= length;
    }
}
