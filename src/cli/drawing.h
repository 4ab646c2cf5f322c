/* Writing an answer as an HTML page or an SVG plot, for the commands that draw. */
#ifndef VS_CLI_DRAWING_H
#define VS_CLI_DRAWING_H

#include "cli/cli.h"
#include "report/page/page.h"

#define VS_USUAL_PAGE "vramsim-report.html"

extern const vs_flag vs_flag_plot;

/* Where the traces and the timelines of a report's runs are to be had. */
typedef struct vs_archive {
    vs_store *store;                        /* may be NULL if no run comes from it */
    vs_trace_source sources[VS_SIDE_COUNT]; /* a run that is in no pair counts as a base */
} vs_archive;

static inline bool vs_cli_draws(const vs_cli *cli)
{
    return cli->format == VS_FORMAT_HTML || cli->format == VS_FORMAT_SVG;
}

/* drawing.c */

/* Checks -o and --plot, so that a mistake is found before the work. */
vs_status vs_cli_check_drawing(vs_cli *cli);

/* Each of these draws in the chosen format, and writes the result. `answer` is the command's own
 * view for people, whose first sentences open the page. */
vs_status vs_cli_draw_runs(vs_cli *cli, const vs_run_list *runs, const vs_archive *archive);
vs_status vs_cli_draw_comparison(vs_cli *cli, const vs_comparison *comparison,
                                 const vs_document *answer, const vs_archive *archive);
vs_status vs_cli_draw_history(vs_cli *cli, const vs_history *history, const vs_document *answer,
                              const vs_archive *archive);

/* portraits.c: chooses the runs to look at closely in the groups that matter most, and replays
 * them. */
vs_status vs_add_run_details(vs_cli *cli, vs_report *report, const vs_archive *archive);

#endif
