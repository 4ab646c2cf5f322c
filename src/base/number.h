/* Numbers and byte sizes, to and from text. None of this depends on the locale. */
#ifndef VS_BASE_NUMBER_H
#define VS_BASE_NUMBER_H

#include <vramsim/size.h>

/* Decimal digits and nothing else. */
bool vs_parse_integer(const char *text, uint64_t *value);

/* Reads a finite number from the start of `text`. Returns what follows it, or NULL if none. */
const char *vs_scan_real(const char *text, double *value);

/* A finite number and nothing else. */
bool vs_parse_real(const char *text, double *value);

/* "1,234,567" */
vs_short_text vs_count_text(uint64_t count);

/* "s", unless there is exactly one. */
static inline const char *vs_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* As vs_size_text, with a sign: "+20 MiB". */
vs_short_text vs_size_change_text(int64_t change);

/* "+5.2%" from `before` to `after`; "0%" if they are equal, and "new" from 0. */
vs_short_text vs_percent_change_text(uint64_t before, uint64_t after);

/* "31.4%" for 0.314. */
vs_short_text vs_percent_text(double share);

/* Exact, in the largest unit that divides it, as vs_parse_size reads it: "20MiB", "1000". */
vs_short_text vs_size_literal(uint64_t size);

/* The shortest text that reads back as `value`. */
vs_short_text vs_real_literal(double value);

#define VS_SIZE(size) (vs_size_text(size).text)
#define VS_COUNT(count) (vs_count_text(count).text)

#endif
