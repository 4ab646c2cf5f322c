/* The sections of a page. Each function turns a group of runs into the sentences and coordinates
 * for one template of assets/, so a page and an SVG file draw the same shapes. */
#ifndef VS_REPORT_PAGE_SECTIONS_H
#define VS_REPORT_PAGE_SECTIONS_H

#include "base/text.h"
#include "model/details.h"
#include "report/changes/changes.h"
#include "report/page/values.h"

typedef struct vs_section_context {
    vs_document *document;
    const vs_run_group *group;
    unsigned traits; /* from vs_telling_traits */
} vs_section_context;

static inline const char *vs_label_of(const vs_run *run)
{
    return run->label ? run->label : "";
}

static inline const char *vs_name_of_run(const vs_run *run)
{
    return run->workload ? run->workload : vs_base_name(run->trace);
}

static inline char vs_letter_of(size_t detail)
{
    return (char)('A' + detail);
}

/* NULL if the run has none. */
static inline const vs_run_detail *vs_detail_of(const vs_run_group *group, const vs_run *run)
{
    for (size_t i = 0; i < group->detail_count; i++) {
        if (group->details[i].run == run)
            return &group->details[i];
    }
    return NULL;
}

/* Whether the group has sections of its own, and not only a row of the overview. */
static inline bool vs_is_drawn(const vs_details *all, const vs_run_group *group)
{
    return group->detail_count > 0 || all->history;
}

/* names.c */

/* What names must give to tell the group's runs apart, as a set of bits. */
unsigned vs_telling_traits(const vs_run_group *group);
void vs_append_run_name(vs_buffer *out, const vs_section_context *context, const vs_run *run);
void vs_append_limits(vs_buffer *out, const vs_run *run);

/* Adds the name, whole and in the pieces that a line may break between. Clears the buffer. */
void vs_put_name(vs_document *document, json_t *item, vs_buffer *name);

/* Adds name, aside, letter and colour to `item`. */
void vs_put_run_name(const vs_section_context *context, json_t *item, const vs_run *run);

/* subject.c */

/* The first series that has two runs, if the group is mostly a history; otherwise NULL. */
const vs_history_series *vs_main_series(const vs_run_group *group);

/* Finds the two runs of a pair, or those at the ends of the main series. */
bool vs_find_change(const vs_run_group *group, const vs_run *ends[VS_SIDE_COUNT]);

/* The run that the finding is about, and whose map shows first. */
const vs_run *vs_subject_of(const vs_run_group *group);

/* The run that the subject has changed from; with no change to tell of, the first. */
const vs_run *vs_origin_of(const vs_run_group *group);

/* finding.c: adds the opening of a group, and its trust, to `item`. */
void vs_put_finding(const vs_section_context *context, json_t *item);

/* opening.c */

/* Likewise for a whole page. The sentences of `answer` open it, unless that is NULL. */
void vs_put_overall_finding(vs_document *document, json_t *item, const vs_details *all,
                            const vs_document *answer);

/* Adds the sentences that open an answer as finding and details, and a line for a shell among them
 * as paste. */
void vs_put_opening(vs_document *document, json_t *item, const vs_document *answer);

/* What the groups of a report are, in the plural. */
const char *vs_groups_noun(const vs_details *all);

/* trust.c: adds `trust`, for the least certain of the runs that a finding rests on. */
void vs_put_grade(vs_document *document, json_t *item, const vs_run *const *runs, size_t count);
const char *vs_trust_name(const vs_run *run);
bool vs_depends_on_order(const vs_run *run);
void vs_put_notes(const vs_section_context *context, json_t *parent);

/* tables.c */
void vs_put_run_table(const vs_section_context *context, json_t *parent);
void vs_put_overview(vs_document *document, json_t *parent, const vs_details *all);

/* bars.c */

typedef struct vs_bar {
    const char *label;
    const char *value;
    const char *colour; /* a class of plots.css */
    uint64_t from;      /* bytes */
    uint64_t to;
} vs_bar;

void vs_put_bars(vs_document *document, json_t *parent, const vs_bar *bars, size_t count);
void vs_put_peak_bars(const vs_section_context *context, json_t *parent);

/* inside.c */
void vs_put_insides(const vs_section_context *context, json_t *parent);
void vs_put_breakdown(vs_document *document, json_t *parent, const vs_explanation *explanation);

/* "model.py:12 (forward)" as the pieces of `place`, and its whole path as `path`. */
void vs_put_place(vs_document *document, json_t *item, const vs_site *site);

/* Each of these has a file of its name, and puts nothing if the group lacks what it shows. */
void vs_put_timeline(const vs_section_context *context, json_t *parent);
void vs_put_map(vs_document *document, json_t *parent, const vs_explanation *explanation);
void vs_put_causes(const vs_section_context *context, json_t *parent);
void vs_put_history(const vs_section_context *context, json_t *parent);
void vs_put_measured(const vs_section_context *context, json_t *parent);

/* live_memory.c: what the subject's program holds over time, and how that differs in a pair. */
void vs_put_live_memory(const vs_section_context *context, json_t *parent);
void vs_put_live_difference(const vs_section_context *context, json_t *parent);

/* history.c: whether the group draws this series of its history. */
bool vs_group_has_series(const vs_run_group *group, const vs_history_series *series);

#endif
