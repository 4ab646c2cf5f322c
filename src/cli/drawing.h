/* Writing an answer as an HTML page or an SVG plot, for the commands that draw. */
#ifndef VS_CLI_DRAWING_H
#define VS_CLI_DRAWING_H

#include "cli/cli.h"
#include "report/page/page.h"

#define VS_USUAL_PAGE "vramsim-report.html"

extern const vs_flag vs_flag_plot;

/* Where the traces and the timelines of a report's runs are to be had. */
typedef struct vs_archive {
    vs_store *store;                /* may be NULL if no run comes from it */
    const vs_trace_source *sources; /* one for each side of a pair; NULL if the store has all */
} vs_archive;

/* drawing.c */

static inline bool vs_cli_draws(const vs_cli *cli)
{
    return cli->format == VS_FORMAT_HTML || cli->format == VS_FORMAT_SVG;
}

/* Checks --plot, so that a mistake is found before the work. */
vs_status vs_cli_check_plot(vs_cli *cli);

/* Adds a chapter for each workload and GPU among the runs, in order of first appearance. */
vs_status vs_report_add_runs(vs_report *report, const vs_run_list *runs, vs_error *error);

/* Completes the report from the archive, if there is one, and writes it. An SVG file shows --plot,
 * or else `usual`. */
vs_status vs_cli_draw(vs_cli *cli, vs_report *report, const vs_archive *archive, vs_plot usual);

/* Frees the chapters, but not the runs and results that they point to. */
void vs_report_clear(vs_report *report);

/* portraits.c: chooses the runs to look at closely in the chapters that matter most, and replays
 * them. */
vs_status vs_portray(vs_cli *cli, vs_report *report, const vs_archive *archive);

#endif
