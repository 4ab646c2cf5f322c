/* The values that templates are filled from. They are built in a vs_document, so that running out
 * of memory is checked once, at the end. The calls follow vs_put. */
#ifndef VS_REPORT_PAGE_VALUES_H
#define VS_REPORT_PAGE_VALUES_H

#include "report/document.h"

static inline json_t *vs_put_object(vs_document *document, json_t *parent, const char *key)
{
    return vs_put(document, parent, key, json_object());
}

static inline json_t *vs_put_list(vs_document *document, json_t *parent, const char *key)
{
    return vs_put(document, parent, key, json_array());
}

static inline void vs_put_flag(vs_document *document, json_t *parent, const char *key, bool flag)
{
    vs_put(document, parent, key, json_boolean(flag));
}

static inline void vs_put_real(vs_document *document, json_t *parent, const char *key, double real)
{
    vs_put(document, parent, key, json_real(real));
}

VS_PRINTF(4, 5)
void vs_put_format(vs_document *document, json_t *parent, const char *key, const char *format, ...);

/* Takes the text out of `buffer`, and clears it. */
void vs_put_buffer(vs_document *document, json_t *parent, const char *key, vs_buffer *buffer);

/* As vs_put_text, but no line can break between a size and its unit. */
void vs_put_prose(vs_document *document, json_t *parent, const char *key, const char *text);

/* The sentence that a page or a group opens with. */
void vs_put_finding_text(vs_document *document, json_t *opening, const char *text);

/* Puts a list of the pieces of `text`, cut after each `separator`. */
void vs_put_pieces(vs_document *document, json_t *parent, const char *key, const char *text,
                   char separator);

/* As vs_put_text, but text of more than `most` characters loses its middle. */
void vs_put_shortened(vs_document *document, json_t *parent, const char *key, const char *text,
                      size_t most);

/* Each puts {value, text, zero}: a figure to sort by, and to show. */
void vs_put_size(vs_document *document, json_t *parent, const char *key, uint64_t size);
void vs_put_count(vs_document *document, json_t *parent, const char *key, uint64_t count);
void vs_put_figure(vs_document *document, json_t *parent, const char *key, double value,
                   const char *text);

/* From 0 to 100; 0 if `whole` is. */
static inline double vs_percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

#endif
