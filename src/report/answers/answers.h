/* The views of explain, fit and tune, and the sentences that they share. */
#ifndef VS_REPORT_ANSWERS_ANSWERS_H
#define VS_REPORT_ANSWERS_ANSWERS_H

#include "report/views.h"

/* explain.c: one screen, with the `top` lines of the program that hold the most. */
void vs_view_explanation(vs_document *document, const vs_explanation *explanation, size_t top);

/* Whether a holder is among the `top` that hold the most, or the few that pin the most. */
bool vs_lists_holder(const vs_explanation *explanation, size_t index, size_t top);

/* Its parts, a file each. */
void vs_put_explanation(vs_document *document, const vs_explanation *explanation);
void vs_say_explain_finding(vs_document *document, const vs_explanation *explanation);
void vs_say_growth(vs_document *document, const vs_explanation *explanation);
void vs_say_advice(vs_document *document, const vs_explanation *explanation);

/* phrases.c */

/* "s", unless there is exactly one. */
const char *vs_plural(uint64_t count);

/* `part` as a percentage of `whole`. */
vs_short_text vs_share_text(uint64_t part, uint64_t whole);

/* The line for a shell that puts these canonical settings in force; "" is PyTorch's defaults. */
void vs_say_export(vs_document *document, const char *conf);

/* A bullet that says how far the answer can be trusted. */
void vs_say_trust(vs_document *document, vs_fidelity fidelity, const char *allocator);

/* "fidelity" and "notes". */
void vs_put_trust(vs_document *document, json_t *item, vs_fidelity fidelity, char *const *notes,
                  size_t note_count);

#endif
