/* A report: runs and what is known about them, drawn as one HTML page or as a plot in SVG.
 *
 * The caller gathers the data. The files of this folder turn it into sentences and coordinates, and
 * the templates in assets/ turn those into markup, so a page and an SVG file draw the same shapes.
 */
#ifndef VS_REPORT_PAGE_PAGE_H
#define VS_REPORT_PAGE_PAGE_H

#include <vramsim.h>

#include "base/arith.h"
#include "base/array.h"
#include "base/measured.h"
#include "base/text.h"

/* The most runs on one plot: no more colours can be told apart. */
#define VS_MOST_DETAILED_RUNS 8

/* A close look at one run. It owns all but the run. */
typedef struct vs_run_detail {
    const vs_run *run;
    VS_ARRAY(vs_sample) samples;
    vs_explanation *explanation; /* of the run, or of its simulation if it ran on a GPU; or NULL */
    char *obstacle;              /* why there is no explanation, if it is to be said */
} vs_run_detail;

/* The runs of one workload on one GPU, or the two of a pair. */
typedef struct vs_run_group {
    VS_ARRAY(const vs_run *) runs; /* at least one; changes are counted from the first */
    vs_run_detail details[VS_MOST_DETAILED_RUNS];
    size_t detail_count; /* with none, the group is only a row of the overview */
    const vs_pair *pair;
    const vs_history *history; /* its series of this workload and GPU are drawn */
} vs_run_group;

typedef struct vs_report {
    VS_ARRAY(vs_run_group) groups;

    /* At most one of these is set, by the command that it is named after. */
    const vs_comparison *comparison;
    const vs_history *history;

    /* That command's own answer, whose sentences open the page; NULL for a report of runs. */
    const struct vs_document *answer;
} vs_report;

/* A run that was never stored has no hash. */
static inline bool vs_same_trace(const vs_run *a, const vs_run *b)
{
    return vs_equal(a->trace_hash, b->trace_hash) &&
           (*a->trace_hash || vs_equal(a->trace, b->trace));
}

/* The group's run that simulates this one from a GPU, or NULL. */
const vs_run *vs_simulation_of(const vs_run_group *group, const vs_run *run);

/* What the allocator adds to the peak. */
static inline uint64_t vs_overhead_of(const vs_run *run)
{
    return vs_subtract_saturating(run->metrics.peak_reserved, run->metrics.peak_requested);
}

typedef enum vs_plot {
    VS_PLOT_TIMELINE,
    VS_PLOT_PEAKS,
    VS_PLOT_MAP,
    VS_PLOT_BREAKDOWN,
    VS_PLOT_HISTORY,
    VS_PLOT_CAUSES
} vs_plot;

/* In that order, followed by NULL. */
extern const char *const VS_PLOT_NAMES[];

vs_status vs_render_page(const vs_report *report, vs_buffer *out, vs_error *error);

/* VS_BAD_INPUT if the group lacks what the plot shows. */
vs_status vs_render_plot(const vs_run_group *group, vs_plot plot, vs_buffer *out, vs_error *error);

#endif
