/* A document: one answer, ready for any output format.
 *
 * It has two faces. Programs get `json`, or its main list flattened to CSV. People get the blocks
 * of prose and tables, on a terminal, as Markdown or as HTML. All text is plain; each renderer
 * escapes it, so a path or a label can never become markup, a formula or a control sequence.
 *
 * Running out of memory is sticky, and reported by vs_render.
 */
#ifndef VS_REPORT_DOCUMENT_H
#define VS_REPORT_DOCUMENT_H

#include <jansson.h>
#include <vramsim/document.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/number.h"

typedef enum vs_part_kind {
    VS_PART_FINDING, /* the conclusion; emphasized */
    VS_PART_HEADING,
    VS_PART_TEXT,
    VS_PART_BULLET,
    VS_PART_CODE, /* a line to paste; never wrapped */
    VS_PART_TABLE
} vs_part_kind;

typedef struct vs_part {
    vs_part_kind kind;
    size_t first_text; /* a table's headings, then its cells, row by row */
    size_t text_count;
    size_t columns;
    uint64_t right_aligned; /* a bit per column */
} vs_part;

typedef struct vs_tap_test {
    bool passed;
    const char *skipped; /* static text, or NULL */
    char *description;
} vs_tap_test;

struct vs_document {
    json_t *json;
    json_t *list; /* the main list, inside `json` */
    VS_ARRAY(vs_part) parts;
    VS_ARRAY(char *) texts;
    VS_ARRAY(vs_tap_test) tests;
    json_t *page;   /* with plots: the values for the template of an HTML page, */
    json_t *plot;   /* and of an SVG file */
    json_t *figure; /* without those: the values of plots beside the prose and tables in HTML */

    /* In an answer about a job. */
    vs_short_text subject; /* what to call the GPU, such as "rank 2" */
    bool lacks_rank;       /* one could not be read, so what fits the rest may not fit the job */

    bool failed;
};

/* Starts a document whose JSON has "schema" and an empty list under `list_key`. */
void vs_document_init(vs_document *document, const char *list_key);
void vs_document_clear(vs_document *document);

/* The same on the heap; NULL if the host is out of memory. */
vs_document *vs_document_new(const char *list_key);

/* Hands a new document to the caller, or frees it if it is NULL or has failed. */
vs_status vs_document_finish(vs_document *document, vs_document **finished, vs_error *error);

/* Shortens the home folders in `text` to "~", as is done to all text that enters a document. Call
 * it before cutting a path into pieces. Returns `text`, which may be NULL. */
char *vs_without_homes(char *text);

/* For people */

VS_PRINTF(3, 4) void vs_say(vs_document *document, vs_part_kind kind, const char *format, ...);

/* Adds to the end of the last sentence or cell. */
VS_PRINTF(2, 3) void vs_say_more(vs_document *document, const char *format, ...);

/* Starts a table. `headings` are separated by '|'; a leading '>' aligns that column right. */
void vs_table(vs_document *document, const char *headings);

/* Adds the next cell of the last table; a full row starts a new one. */
VS_PRINTF(2, 3) void vs_cell(vs_document *document, const char *format, ...);
void vs_cell_size(vs_document *document, uint64_t size);
void vs_cell_count(vs_document *document, uint64_t count);

VS_PRINTF(4, 5)
void vs_add_test(vs_document *document, bool passed, const char *skipped, const char *format, ...);

/* For programs. Each adds a value to an object under `key`, or with a NULL key to a list. */

/* Takes over `value`, which may be NULL after a failure. Returns it, or NULL. */
json_t *vs_put(vs_document *document, json_t *parent, const char *key, json_t *value);

/* NULL text gives null. */
void vs_put_text(vs_document *document, json_t *parent, const char *key, const char *text);
void vs_put_number(vs_document *document, json_t *parent, const char *key, uint64_t number);

/* 0 gives null. */
void vs_put_optional(vs_document *document, json_t *parent, const char *key, uint64_t number);

/* As hexadecimal text, since JavaScript cannot hold 64 bits. 0 gives null. */
void vs_put_address(vs_document *document, json_t *parent, const char *key, uint64_t address);

/* The renderers behind vs_render. */
void vs_render_terminal(const vs_document *document, vs_style style, vs_buffer *out);
void vs_render_markdown(const vs_document *document, vs_buffer *out);
void vs_render_html(const vs_document *document, vs_buffer *out);
void vs_render_svg(const vs_document *document, vs_buffer *out);
void vs_render_csv(const vs_document *document, vs_buffer *out);

#endif
