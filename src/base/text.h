/* Small operations on strings. None depends on the locale. */
#ifndef VS_BASE_TEXT_H
#define VS_BASE_TEXT_H

#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

static inline bool vs_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool vs_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool vs_ends_with(const char *text, const char *suffix);

/* Copies as much as fits, and always terminates. False if some did not fit. */
bool vs_copy_text(char *destination, size_t capacity, const char *text);

/* What follows the last '/' or '\'. */
const char *vs_base_name(const char *path);

/* The last two parts of a path, which are enough to recognize it. */
const char *vs_folder_and_name(const char *path);

/* Decodes the character at `text`. Returns its length in bytes, or 0 if it is not valid UTF-8. */
size_t vs_utf8_decode(const char *text, size_t size, uint32_t *character);

/* Appends `text` as valid UTF-8 with no NUL: anything else becomes U+FFFD. */
void vs_append_utf8(vs_buffer *buffer, const char *text, size_t size);

/* The same as a new string; NULL if the host is out of memory. */
char *vs_valid_utf8(const char *text);

/* Appends text for a terminal: control characters and invalid bytes become escapes like \x1b. */
void vs_append_printable(vs_buffer *out, const char *text);

/* Frees `*owned` and makes it a copy of `text`. False if the host is out of memory. */
bool vs_replace_text(char **owned, const char *text);

/* Orders versions such as "2.9" and "2.11.0+cu130" by their first two numbers: -1, 0 or 1. */
int vs_compare_versions(const char *a, const char *b);

/* Finds the name nearest to a mistyped word. Set `typed`, zero the rest, then offer each name. */
typedef struct vs_suggestion {
    const char *typed;
    const char *best; /* NULL while none is near enough */
    size_t distance;
} vs_suggestion;

void vs_suggestion_offer(vs_suggestion *suggestion, const char *name);

/* Adds "; did you mean 'NAME'?" to the message if a name was near enough. Returns the status. */
vs_status vs_error_suggest(vs_error *error, const vs_suggestion *suggestion);

/* Puts text in front of the message, to say where the failure happened. */
VS_PRINTF(2, 3) void vs_error_prefix(vs_error *error, const char *format, ...);

#endif
