/* Details: what it takes to plot runs. A run keeps its figures and a coarse timeline; its map, its
 * call sites and a finer timeline come from replaying its trace once more. */
#ifndef VRAMSIM_DETAILS_H
#define VRAMSIM_DETAILS_H

#include <vramsim/compare.h>
#include <vramsim/document.h>
#include <vramsim/history.h>

typedef enum vs_plot {
    VS_PLOT_ALL, /* for an HTML page; each of the others is for an SVG file */
    VS_PLOT_TIMELINE,
    VS_PLOT_PEAKS,
    VS_PLOT_MAP,
    VS_PLOT_BREAKDOWN,
    VS_PLOT_HISTORY,
    VS_PLOT_CAUSES,
    VS_PLOT_COUNT
} vs_plot;

/* Such as "timeline". */
VS_API const char *vs_plot_name(vs_plot plot);

typedef struct vs_detail_options {
    /* Set one of these three. It must outlive the details. */
    const vs_run_list *runs;
    const vs_comparison *comparison;
    const vs_history *history;

    vs_plot plot;
    vs_store *store;         /* that `runs` come from */
    const char *plugin_path; /* as in vs_conditions */
    vs_workers workers;
} vs_detail_options;

typedef struct vs_details vs_details;

/* Groups the runs by workload and GPU, or by pair, and replays those that matter most. A single
 * plot of several groups is VS_BAD_INPUT. */
VS_API vs_status vs_find_details(const vs_detail_options *options, vs_details **details,
                                 vs_error *error);
VS_API void vs_details_free(vs_details *details);

/* Adds the plots to the document of the same runs, comparison or history. VS_BAD_INPUT if they lack
 * what a single plot shows. */
VS_API vs_status vs_document_draw(vs_document *document, const vs_details *details,
                                  vs_error *error);

/* For another answer about the same runs, such as an explanation: its page keeps its prose and
 * tables, and the plots follow them. The details are those of VS_PLOT_ALL. */
VS_API vs_status vs_document_append_plots(vs_document *document, const vs_details *details,
                                          vs_error *error);

#endif
