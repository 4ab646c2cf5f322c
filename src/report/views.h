/* Views: each puts one kind of result into a document, for programs and for people alike. */
#ifndef VS_REPORT_VIEWS_H
#define VS_REPORT_VIEWS_H

#include <vramsim.h>

#include "report/document.h"

static inline bool vs_same_limits(const vs_run *a, const vs_run *b)
{
    return a->spec.capacity == b->spec.capacity && a->spec.limit == b->spec.limit;
}

/* view_runs.c */
json_t *vs_put_run(vs_document *document, json_t *parent, const char *key, const vs_run *run);

/* What may be said of a run against another of the same trace: "+5.2%", "OOM", "fits" or "unknown";
 * "" against itself. */
vs_short_text vs_change_text(const vs_run *run, const vs_run *base);

void vs_put_what_ifs(vs_document *document, json_t *item, const vs_run *run);

/* Adds ", what if merge-streams" and the like to the last sentence or cell. */
void vs_say_what_ifs(vs_document *document, const vs_run *run);

/* "torch@2.11", or "recorded (torch@2.11)", as the next cell. */
void vs_cell_policy(vs_document *document, const vs_run *run);

/* view_measured.c: what was measured in these runs, which were all on one real GPU. */
void vs_view_measured(vs_document *document, vs_run *const *runs, size_t count);

/* "850 ns", "61.5 us" or "2.3 ms", as the next cell. */
vs_short_text vs_duration_text(uint64_t nanoseconds);
void vs_cell_duration(vs_document *document, uint64_t nanoseconds);

/* view_gpu_checks.c: checks of one GPU of a trace against a real one. */
void vs_view_gpu_checks(vs_document *document, vs_check *const *checks, size_t count);

/* view_sites.c */
json_t *vs_put_site(vs_document *document, json_t *parent, const char *key, const vs_site *site);

/* Adds "file", "line" and "function" to `item`. */
void vs_put_line(vs_document *document, json_t *item, const vs_code_line *frame);

/* Adds "model.py:12 (forward)" to the last sentence or cell. For a site in a library, the user's
 * line follows, as in " via train.py:40". */
void vs_say_line(vs_document *document, const vs_code_line *place);
void vs_say_site(vs_document *document, const vs_site *site);

#endif
