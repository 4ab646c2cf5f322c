/* Writing an answer with its plots, for the commands that draw. */
#ifndef VS_CLI_DRAWING_H
#define VS_CLI_DRAWING_H

#include "cli/cli.h"

extern const vs_flag vs_flag_plot;

static inline bool vs_cli_draws(const vs_cli *cli)
{
    return cli->format == VS_FORMAT_HTML || cli->format == VS_FORMAT_SVG;
}

/* Checks -o and --plot, so that a mistake is found before the work. */
vs_status vs_cli_check_drawing(vs_cli *cli);

/* Adds plots to the document if the format has any. The options need only their subject, store and
 * sources. */
vs_status vs_cli_draw(vs_cli *cli, vs_document *document, vs_detail_options options);

#endif
