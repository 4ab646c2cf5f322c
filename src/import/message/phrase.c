#include "import/message/phrase.h"

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"

enum {
    LONGEST_PREFIX = 256,
    LONGEST_FILLER = 256,
    MOST_STRAY_LINES = 4,   /* of other output, between two halves of a phrase */
    MOST_RESUMPTIONS = 400, /* tried for one match, which bounds its time */
    LONGEST_NUMBER = 24,
    DECIMALS = 2 /* of every size that PyTorch prints */
};

typedef struct matcher {
    vs_writer writer;
    bool joins; /* what comes next follows on from a match, so it is no prefix or other output */
    int most_lines; /* in which a broken phrase may go on */
    int *resumptions_left;
    size_t value_count;
    vs_phrase phrase;
} matcher;

/* PyTorch 2.3 prints the number of the GPU as a character. */
static bool is_raw_number(char c)
{
    return c > 0 && c < 8;
}

/* Pasted text keeps colour codes that have lost their ESC. */
static const char *skip_filler(const char *at)
{
    const char *start = at;
    for (; at - start < LONGEST_FILLER && !vs_is_word(*at) && !vs_ends_line(*at); at++) {
        size_t length = *at == '[' ? strspn(at + 1, "0123456789;") : 0;
        if (length && at[length + 1] == 'm')
            at += length + 1;
    }
    return at;
}

/* Whether the line's own text ends at `at`, with `word` the next word. What may follow is the rest
 * of a JSON record, or the column in which `rich` names the source of a record. */
static bool ends_text(const char *at, const char *word)
{
    if (vs_ends_line(*word) || memchr(at, '"', (size_t)(word - at)))
        return true;
    const char *end = word;
    while (end - word < LONGEST_FILLER && (vs_is_word(*end) || *end == '_'))
        end++;
    return word > at && vs_starts_with(end, ".py:") &&
           vs_ends_line(*skip_filler(end + 4 + strspn(end + 4, "0123456789")));
}

/* The places at which a broken phrase may go on: the words of the next few lines. */
typedef struct resumption {
    const char *line;
    const char *at;
    int lines;
} resumption;

static bool may_follow_prefix(const char *at)
{
    return (at[-1] & 0x80) || strchr(" \t\"])|>", at[-1]) ||
           (at[-1] == ':' && !vs_is_digit(at[-2]));
}

static bool resume(const matcher *match, resumption *next)
{
    while (--*match->resumptions_left > 0) {
        while (next->line && next->at - next->line < LONGEST_PREFIX && !vs_ends_line(*next->at)) {
            next->at++;
            if (*next->at > ' ' && may_follow_prefix(next->at))
                return true;
        }
        next->at = next->line = vs_next_line(match->writer, next->at);
        if (!next->line)
            return false;
        bool ends_record = vs_starts_with(next->line, "\",") || vs_starts_with(next->line, "\"}");
        if (!ends_record && ++next->lines > match->most_lines)
            return false;
        if (*next->at > ' ')
            return true;
    }
    return false;
}

static const char *match_pattern(matcher *match, const char *pattern, const char *at);

/* PyTorch's units are powers of 1024, however they are spelled. */
static const char *read_unit(const matcher *match, const char *at, char unit[4])
{
    static const char *const names[] = {"bytes", "KiB", "MiB", "GiB", "TiB",
                                        "KB",    "MB",  "GB",  "TB",  "B"};
    for (size_t i = 0; i < VS_COUNT_OF(names); i++) {
        matcher inner = *match;
        const char *end = *at == *names[i] ? match_pattern(&inner, names[i], at) : NULL;
        if (end && !vs_is_letter(*end)) {
            (void)snprintf(unit, 4, "%c", *names[i]);
            return end;
        }
    }
    return NULL;
}

/* Some locales write 1,50 and 1,024.00. False if `digits` is no number. */
static bool to_bytes(const char *digits, const char *unit, uint64_t *size)
{
    char text[3 * LONGEST_NUMBER];
    size_t length = 0;
    for (; *digits; digits++) {
        size_t following = strspn(digits + 1, "0123456789");
        bool is_point = !vs_is_digit(*digits) && following <= DECIMALS && !digits[following + 1];
        if (vs_is_digit(*digits) || is_point)
            text[length++] = (char)(is_point ? '.' : *digits);
        else if (following != 3 || (*digits == '.' && !digits[4]))
            return false;
    }
    (void)snprintf(text + length, sizeof text - length, "%s", unit);
    vs_error ignored;
    if (vs_parse_size(text, size, &ignored) != VS_OK)
        *size = VS_SIZE_LIMIT;
    return *size < VS_SIZE_LIMIT || !strchr(text, '.') || !strchr("bB", *unit);
}

static bool append_digits(char digits[2 * LONGEST_NUMBER], const char **at)
{
    size_t length = strspn(*at, "0123456789.,");
    if (length >= LONGEST_NUMBER)
        return false;
    strncat(digits, *at, length);
    *at += length;
    return true;
}

static bool has_all_decimals(const char *digits)
{
    const char *point = strrchr(digits, '.');
    return point && strlen(point + 1) == DECIMALS;
}

/* The number ended its line, so the unit is in the next, perhaps after the rest of the digits. */
static const char *read_broken_size(const matcher *match, const char *at, char *digits,
                                    char unit[4])
{
    for (resumption next = {.at = at}; resume(match, &next);) {
        const char *rest = next.at;
        size_t more = strspn(rest, "0123456789.,");
        const char *end = read_unit(match, skip_filler(rest + more), unit);
        if (end && has_all_decimals(digits) && more == strspn(rest, "0123456789"))
            return end; /* those digits end a prefix */
        if (end)
            return (!more || match->joins) && append_digits(digits, &rest) ? end : NULL;
    }
    return NULL;
}

static const char *read_size(const matcher *match, const char *at, uint64_t *size)
{
    char digits[2 * LONGEST_NUMBER] = "";
    char unit[4];
    if (!vs_is_digit(*at) || !append_digits(digits, &at))
        return NULL;
    const char *word = skip_filler(at);
    const char *end = read_unit(match, word, unit);
    if (!end && ends_text(at, word))
        end = read_broken_size(match, word, digits, unit);
    return end && to_bytes(digits, unit, size) ? end : NULL;
}

static const char *add_digits(const char *at, uint64_t *number)
{
    for (; vs_is_digit(*at); at++)
        *number = vs_min(10 * *number + (uint64_t)(*at - '0'), VS_SIZE_LIMIT);
    return at;
}

/* What follows the digits tells a number from the start of a date or a time. */
static const char *read_whole_number(const char *at, const char *word, uint64_t *number)
{
    *number = 0;
    if (*at == ' ' && is_raw_number(at[1])) {
        *number = (uint64_t)at[1];
        return at + 2;
    }
    const char *end = add_digits(word, number);
    return end > word && ((*end & 0x80) || strchr(" ,;)|}\"\r\n", *end)) ? end : NULL;
}

static bool closes_value(char c)
{
    return c == ')' || c == ',' || c == '}';
}

/* After a key in quotes, a value that ends its line unclosed was cut in two. */
static const char *read_value(const matcher *match, const char *at, const char *word,
                              uint64_t *number)
{
    const char *end = read_whole_number(word, word, number);
    if (!end || closes_value(*end))
        return end;
    if (!ends_text(end, skip_filler(end)))
        return match->joins ? end : NULL;
    if (*at != '\'' && *at != '"')
        return end;
    for (resumption next = {.at = end}; resume(match, &next);) {
        if (closes_value(next.at[strspn(next.at, "0123456789")]))
            return add_digits(next.at, number);
    }
    return NULL;
}

static const char *match_number(matcher *match, char item, const char *at, const char *word)
{
    uint64_t *value = &match->phrase.values[match->value_count];
    const char *end = item == '%'   ? read_size(match, word, value)
                      : item == '#' ? read_whole_number(at, word, value)
                                    : read_value(match, at, word, value);
    match->value_count += end != NULL;
    return end;
}

/* `word` is the first word from `at` on. */
static const char *match_item(matcher *match, char item, const char *at, const char *word)
{
    const char *end = *word == item ? word + 1 : NULL;
    if (item == '%' || item == '#' || item == '$')
        end = match_number(match, item, at, word);
    if (end) {
        match->phrase.start = match->phrase.start ? match->phrase.start : word;
        match->joins = true;
    }
    return end;
}

static const char *match_in_next_lines(matcher *match, const char *pattern, const char *at)
{
    for (resumption next = {.at = at}; resume(match, &next);) {
        matcher inner = *match;
        inner.joins = false;
        const char *end = match_item(&inner, *pattern, next.at, skip_filler(next.at));
        if (end && (end = match_pattern(&inner, pattern + 1, end))) {
            *match = inner;
            return end;
        }
    }
    return NULL;
}

static const char *match_pattern(matcher *match, const char *pattern, const char *at)
{
    for (; *pattern; pattern++) {
        if (*pattern == ' ')
            continue;
        const char *word = skip_filler(at);
        const char *end = match_item(match, *pattern, at, word);
        if (!end)
            return ends_text(at, word) ? match_in_next_lines(match, pattern, word) : NULL;
        at = end;
    }
    return at;
}

vs_phrase vs_match_phrase(const char *pattern, const char *at, vs_writer writer, bool continues)
{
    int resumptions_left = MOST_RESUMPTIONS;
    /* A dict's keys share their parts, so a line further on could complete the wrong one. */
    int most_lines = strchr(pattern, '$') ? 1 : 1 + MOST_STRAY_LINES;
    matcher match = {writer, continues, most_lines, &resumptions_left};
    const char *end = match_pattern(&match, pattern, at);
    match.phrase.end = end;
    return match.phrase;
}
