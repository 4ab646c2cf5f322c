/* One statement of the text format, split into words, which its reader then takes one by one. */
#ifndef VS_TRACE_TEXT_WORDS_H
#define VS_TRACE_TEXT_WORDS_H

#include <vramsim/device.h>

#include "base/array.h"
#include "trace/text/vocabulary.h"

typedef struct vs_word {
    const char *key; /* NULL unless it was written key=text */
    const char *text;
    bool taken;
} vs_word;

/* Set `error` and zero the rest; free `words.items` afterwards. */
typedef struct vs_words {
    vs_error *error;
    VS_ARRAY(vs_word) words;
    size_t next;               /* no word without a key is left before this one */
    const char *known_keys[8]; /* those asked for, to suggest one */
    size_t known_key_count;
} vs_words;

/* Splits `line` in place; the words point into it. */
vs_status vs_words_split(vs_words *words, char *line);

/* Takes the next word that has no key; NULL if there is none. */
const char *vs_words_next(vs_words *words);

/* Takes the text of key=text; NULL if there is none. */
const char *vs_words_keyed(vs_words *words, const char *key);

/* Takes the next word if it is this one. */
bool vs_words_accept(vs_words *words, const char *text);

/* Each of these takes the next word, which must be there. `what` names it: "a size". */
vs_status vs_words_text(vs_words *words, const char *what, const char **text);
vs_status vs_words_number(vs_words *words, const char *what, uint64_t *number);
vs_status vs_words_size(vs_words *words, uint64_t *size);
vs_status vs_words_term(vs_words *words, const char *what, const vs_term *terms, uint32_t *value);

/* Takes all words left without a key as flags, and adds them to `flags`. */
vs_status vs_words_flags(vs_words *words, const vs_term *terms, uint32_t *flags);

/* These leave the value alone if the key is absent. */
vs_status vs_words_keyed_number(vs_words *words, const char *key, uint64_t *number);
vs_status vs_words_keyed_size(vs_words *words, const char *key, uint64_t *size);

/* Fails if a word was not taken. */
vs_status vs_words_finish(const vs_words *words);

/* Decimal, or hexadecimal after 0x. */
vs_status vs_word_number(const char *text, uint64_t *number, vs_error *error);

/* False unless it is 0x and hexadecimal digits. */
bool vs_word_address(const char *text, uint64_t *address);

#endif
