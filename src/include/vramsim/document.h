/* Documents: one answer, ready for any output format. Each kind of result has a function that makes
 * its document, which copies all that it needs. */
#ifndef VRAMSIM_DOCUMENT_H
#define VRAMSIM_DOCUMENT_H

#include <stdbool.h>
#include <stddef.h>

#include <vramsim/error.h>

typedef struct vs_document vs_document;

typedef enum vs_output_format {
    VS_FORMAT_TABLE, /* prose and tables, for a terminal */
    VS_FORMAT_JSON,
    VS_FORMAT_CSV, /* the main list of the JSON */
    VS_FORMAT_MARKDOWN,
    VS_FORMAT_TAP,  /* only for a document with tests */
    VS_FORMAT_HTML, /* one page that works offline */
    VS_FORMAT_SVG,  /* only for a document with one plot; see vs_document_draw */
    VS_FORMAT_COUNT
} vs_output_format;

typedef struct vs_style {
    vs_output_format format;
    bool color;   /* on a terminal */
    size_t width; /* that prose is wrapped to there; 0 is 100 columns */
} vs_style;

/* Writes the document as UTF-8. Text from a trace or a label stays text in every format. The caller
 * releases `*text` with free(). */
VS_API vs_status vs_render(const vs_document *document, const vs_style *style, char **text,
                           vs_error *error);

VS_API void vs_document_free(vs_document *document);

#endif
