#include "trace/text/words.h"

#include <strings.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"

#define bad_word(words, ...) vs_fail((words)->error, VS_BAD_INPUT, __VA_ARGS__)

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t';
}

/* -1 if it is no hexadecimal digit. */
static int hex_digit(char byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    int lower = byte | ('a' - 'A');
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Splitting */

/* Decodes what follows a backslash. One that starts no escape stands for itself, as in a path. */
static char unescape(char **cursor)
{
    static const char letters[] = "\"\\ntr";
    static const char meanings[] = "\"\\\n\t\r";
    const char *text = *cursor;
    const char *letter = *text ? strchr(letters, *text) : NULL;
    if (letter) {
        ++*cursor;
        return meanings[letter - letters];
    }
    if (*text == 'x' && hex_digit(text[1]) >= 0 && hex_digit(text[2]) >= 0) {
        *cursor += 3;
        return (char)(hex_digit(text[1]) * 16 + hex_digit(text[2]));
    }
    return '\\';
}

/* Copies quoted text, whose opening quote has been read, down to `*out`. */
static vs_status unquote(vs_words *words, char **cursor, char **out)
{
    for (;;) {
        char byte = *(*cursor)++;
        if (byte == '\0')
            return bad_word(words, "a closing quote is missing");
        if (byte == '"')
            return VS_OK;
        if (byte == '\\')
            byte = unescape(cursor);
        *(*out)++ = byte;
    }
}

static vs_status split_word(vs_words *words, char **cursor)
{
    char *out = *cursor;
    vs_word word = {.text = out};
    while (**cursor != '\0' && !is_blank(**cursor)) {
        char byte = *(*cursor)++;
        if (byte == '"') {
            VS_TRY(unquote(words, cursor, &out));
        } else if (byte == '=' && !word.key) {
            *out++ = '\0';
            word = (vs_word){.key = word.text, .text = out};
        } else {
            *out++ = byte;
        }
    }
    *cursor += **cursor != '\0';
    *out = '\0';
    return VS_PUSH(&words->words, word) ? VS_OK : vs_fail_no_memory(words->error);
}

vs_status vs_words_split(vs_words *words, char *line)
{
    words->words.count = 0;
    words->next = 0;
    words->known_key_count = 0;
    for (;;) {
        while (is_blank(*line))
            line++;
        if (*line == '\0' || *line == '#')
            return VS_OK;
        VS_TRY(split_word(words, &line));
    }
}

/* Numbers */

bool vs_word_address(const char *text, uint64_t *address)
{
    if (text[0] != '0' || (text[1] != 'x' && text[1] != 'X') || text[2] == '\0')
        return false;
    uint64_t value = 0;
    for (text += 2; *text; text++) {
        int digit = hex_digit(*text);
        if (digit < 0 || value >> 60 != 0)
            return false;
        value = value << 4 | (uint64_t)digit;
    }
    *address = value;
    return true;
}

vs_status vs_word_number(const char *text, uint64_t *number, vs_error *error)
{
    if (vs_word_address(text, number) || vs_parse_integer(text, number))
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT, "'%.80s' is not a whole number from 0 to 2^64 - 1", text);
}

/* Reads sizes joined by '*', and moves past them. */
static vs_status read_product(const char **cursor, uint64_t *product, vs_error *error)
{
    for (*product = 1;; ++*cursor) {
        char text[64];
        size_t length = strcspn(*cursor, "+-*");
        vs_copy_text(text, vs_min(length + 1, sizeof text), *cursor);
        if (length >= sizeof text)
            return vs_fail(error, VS_BAD_INPUT, "'%s...' is too long for a size", text);
        uint64_t factor;
        if (!vs_word_address(text, &factor))
            VS_TRY(vs_parse_size(text, &factor, error));
        if (__builtin_mul_overflow(*product, factor, product))
            *product = UINT64_MAX;
        *cursor += length;
        if (**cursor != '*')
            return VS_OK;
    }
}

static vs_status read_sum(const char *text, uint64_t *size, vs_error *error)
{
    uint64_t added = 0;
    uint64_t subtracted = 0;
    const char *cursor = text + (*text == '-');
    for (bool negative = *text == '-';; negative = *cursor++ == '-') {
        uint64_t product;
        VS_TRY(read_product(&cursor, &product, error));
        uint64_t *side = negative ? &subtracted : &added;
        *side = vs_add_saturating(*side, product);
        if (*cursor == '\0')
            break;
    }
    if (subtracted > added)
        return vs_fail(error, VS_BAD_INPUT, "the size '%.80s' is negative", text);
    if (added >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "the size '%.80s' is too large", text);
    *size = added - subtracted;
    return VS_OK;
}

/* Taking words */

static vs_word *peek(vs_words *words)
{
    for (; words->next < words->words.count; words->next++) {
        vs_word *word = &words->words.items[words->next];
        if (!word->key && !word->taken)
            return word;
    }
    return NULL;
}

const char *vs_words_next(vs_words *words)
{
    vs_word *word = peek(words);
    if (!word)
        return NULL;
    word->taken = true;
    return word->text;
}

bool vs_words_accept(vs_words *words, const char *text)
{
    const vs_word *word = peek(words);
    return word && vs_equal(word->text, text) && vs_words_next(words);
}

const char *vs_words_keyed(vs_words *words, const char *key)
{
    if (words->known_key_count < VS_COUNT_OF(words->known_keys))
        words->known_keys[words->known_key_count++] = key;
    VS_EACH (word, &words->words) {
        if (word->key && vs_equal(word->key, key)) {
            word->taken = true;
            return word->text;
        }
    }
    return NULL;
}

vs_status vs_words_text(vs_words *words, const char *what, const char **text)
{
    *text = vs_words_next(words);
    return *text ? VS_OK : bad_word(words, "%s is missing", what);
}

vs_status vs_words_number(vs_words *words, const char *what, uint64_t *number)
{
    const char *text;
    VS_TRY(vs_words_text(words, what, &text));
    return vs_word_number(text, number, words->error);
}

static bool is_unit(const char *text)
{
    if (*text && strchr("KMGTkmgt", *text))
        text += 1 + (text[1] == 'i' || text[1] == 'I');
    return strcasecmp(text, "b") == 0;
}

vs_status vs_words_size(vs_words *words, uint64_t *size)
{
    const char *text;
    VS_TRY(vs_words_text(words, "the size", &text));
    const vs_word *unit = peek(words);
    if (!unit || !is_unit(unit->text))
        return read_sum(text, size, words->error);
    char joined[256];
    if (snprintf(joined, sizeof joined, "%s%s", text, vs_words_next(words)) >= (int)sizeof joined)
        return bad_word(words, "'%.60s...' is too long for a size", text);
    return read_sum(joined, size, words->error);
}

vs_status vs_words_term(vs_words *words, const char *what, const vs_term *terms, uint32_t *value)
{
    vs_suggestion suggestion = {0};
    VS_TRY(vs_words_text(words, what, &suggestion.typed));
    for (const vs_term *term = terms; term->name; term++) {
        *value = term->value;
        if (vs_equal(term->name, suggestion.typed))
            return VS_OK;
        vs_suggestion_offer(&suggestion, term->name);
    }
    vs_error_set(words->error, VS_BAD_INPUT, "'%.80s' is not %s", suggestion.typed, what);
    vs_error_suggest(words->error, &suggestion);
    return VS_BAD_INPUT;
}

vs_status vs_words_flags(vs_words *words, const vs_term *terms, uint32_t *flags)
{
    while (peek(words)) {
        uint32_t flag = 0;
        VS_TRY(vs_words_term(words, "a flag of this statement", terms, &flag));
        *flags |= flag;
    }
    return VS_OK;
}

vs_status vs_words_keyed_number(vs_words *words, const char *key, uint64_t *number)
{
    const char *text = vs_words_keyed(words, key);
    return text ? vs_word_number(text, number, words->error) : VS_OK;
}

vs_status vs_words_keyed_size(vs_words *words, const char *key, uint64_t *size)
{
    const char *text = vs_words_keyed(words, key);
    return text ? read_sum(text, size, words->error) : VS_OK;
}

static vs_status refuse_key(const vs_words *words, const char *key)
{
    vs_suggestion suggestion = {.typed = key};
    for (size_t i = 0; i < words->known_key_count; i++) {
        if (vs_equal(words->known_keys[i], key))
            return bad_word(words, "'%s=' is given twice", key);
        vs_suggestion_offer(&suggestion, words->known_keys[i]);
    }
    vs_error_set(words->error, VS_BAD_INPUT, "this statement has no key '%.80s'", key);
    return vs_error_suggest(words->error, &suggestion);
}

vs_status vs_words_finish(const vs_words *words)
{
    VS_EACH (word, &words->words) {
        if (word->taken)
            continue;
        if (word->key)
            return refuse_key(words, word->key);
        return bad_word(words, "'%.80s' is one word too many; put text with spaces in quotes",
                        word->text);
    }
    return VS_OK;
}
