/* Finds a phrase in plain text as a log shows it: wrapped anywhere, with a prefix or a border on
 * each line, and with the lines of other processes in between.
 *
 * A pattern is letters, '%' for a size with its unit, '#' for a whole number and '$' for one that
 * is the value of a key. Spaces in it, and spaces and punctuation in the text, do not count. The
 * text has a NUL at each end.
 */
#ifndef VS_IMPORT_MESSAGE_PHRASE_H
#define VS_IMPORT_MESSAGE_PHRASE_H

#include <string.h>

#include <vramsim/message.h>

static inline bool vs_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool vs_is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool vs_is_word(char c)
{
    return vs_is_letter(c) || vs_is_digit(c);
}

static inline bool vs_ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

/* The process that wrote a line, as far as its prefix tells. Each may be VS_UNSTATED. */
typedef struct vs_writer {
    uint64_t rank;
    uint64_t pid;
} vs_writer;

/* The start of the line that `at` is in; in a very long line, some way back. */
const char *vs_line_start(const char *at);

vs_writer vs_writer_of(const char *line);

/* The start of the next or previous line that is not empty, and not another writer's; or NULL. */
const char *vs_next_line(vs_writer writer, const char *at);
const char *vs_previous_line(vs_writer writer, const char *line);

typedef struct vs_phrase {
    const char *start;
    const char *end;    /* NULL if the pattern does not match */
    uint64_t values[2]; /* its numbers in turn; VS_SIZE_LIMIT stands for any larger one too */
} vs_phrase;

/* Matches `pattern` at `at`. Unless that is known to continue a message, a size there is not joined
 * with digits on the next line: it may be the end of some other output. */
vs_phrase vs_match_phrase(const char *pattern, const char *at, vs_writer writer, bool continues);

#endif
