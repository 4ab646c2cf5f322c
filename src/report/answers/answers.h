/* The views of explain, fit and tune, and the sentences that they share. */
#ifndef VS_REPORT_ANSWERS_ANSWERS_H
#define VS_REPORT_ANSWERS_ANSWERS_H

#include "report/views.h"

/* explain.c: one screen, with the `top` lines of the program that hold the most. */
void vs_view_explanation(vs_document *document, const vs_explanation *explanation, size_t top);

/* Whether a holder is among the `top` that hold the most, or the few that pin the most. */
bool vs_lists_holder(const vs_explanation *explanation, size_t index, size_t top);

/* Whether small blocks keep a notable share of the reserved bytes in this segment. */
bool vs_is_pinned_by_little(const vs_explanation *explanation, const vs_map_segment *segment);

/* Its parts, a file each. */
void vs_put_explanation(vs_document *document, const vs_explanation *explanation);
void vs_say_explain_finding(vs_document *document, const vs_explanation *explanation);
void vs_say_growth(vs_document *document, const vs_explanation *explanation);
void vs_say_advice(vs_document *document, const vs_explanation *explanation);

/* fit.c: the policies of one GPU, at least one. The conclusion is about the first. */
void vs_view_fits(vs_document *document, vs_fit *const *fits, size_t count);

/* tune.c */
void vs_view_tuning(vs_document *document, const vs_tuning *tuning);

/* phrases.c */

/* `part` as a percentage of `whole`. */
vs_short_text vs_share_text(uint64_t part, uint64_t whole);

/* The line for a shell that puts these canonical settings in force; "" is PyTorch's defaults. */
void vs_say_export(vs_document *document, const char *conf);

/* Ends a document on a trace with a caveat, unless its GPUs all got the same such line, or none. */
void vs_say_export_scope(vs_document *document, size_t gpu_count);

/* A bullet for settings whose garbage collection relies on a limit that the program sets. */
void vs_say_collection_needs_limit(vs_document *document, uint64_t limit);

/* The size of a context, rounded so that it does not pass for a measurement. */
uint64_t vs_rough_context(uint64_t size);

/* Starts a bullet that says how far the answer can be trusted. What was replayed comes next. */
void vs_say_trust(vs_document *document, vs_fidelity fidelity);

/* "fidelity" and "notes". */
void vs_put_trust(vs_document *document, json_t *item, vs_fidelity fidelity, char *const *notes,
                  size_t note_count);

/* "retries", "syncs" and "driver_us"; null if `effort` is NULL. */
void vs_put_effort(vs_document *document, json_t *item, const vs_effort *effort);

/* Notes on the rows of a table. The texts are borrowed. */
typedef struct vs_remark_item {
    const char *owner;
    const char *text;
} vs_remark_item;

typedef struct vs_remarks {
    VS_ARRAY(vs_remark_item) list;
    bool failed;
} vs_remarks;

void vs_remark(vs_remarks *remarks, const char *owner, const char *text);

/* A bullet for each text, which names its owners unless all have it. Clears the remarks. */
void vs_say_remarks(vs_document *document, vs_remarks *remarks, size_t owner_count);

#endif
