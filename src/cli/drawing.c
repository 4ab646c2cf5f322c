#include "cli/drawing.h"

#include "base/arith.h"
#include "base/text.h"

const vs_flag vs_flag_plot = {"plot", 0, "PLOT",
                              "for SVG: timeline, peaks, map, breakdown, history or causes"};

/* Leaves `*plot` alone if --plot was not given. */
static vs_status read_plot(vs_cli *cli, vs_plot *plot)
{
    const char *word = vs_cli_value(cli, &vs_flag_plot);
    if (!word)
        return VS_OK;
    if (cli->format != VS_FORMAT_SVG)
        return vs_cli_usage(cli, "--plot chooses what an SVG file shows; add -o FILE.svg");
    const char *names[VS_PLOT_COUNT] = {0};
    size_t index;
    for (index = 0; VS_PLOT_TIMELINE + index < VS_PLOT_COUNT; index++)
        names[index] = vs_plot_name((vs_plot)(VS_PLOT_TIMELINE + index));
    VS_TRY(vs_cli_choose(cli, &vs_flag_plot, word, names, &index));
    *plot = (vs_plot)(VS_PLOT_TIMELINE + index);
    return VS_OK;
}

vs_status vs_cli_check_drawing(vs_cli *cli)
{
    static const char *const pictures[] = {".png", ".jpg", ".jpeg", ".pdf"};
    const char *output = vs_cli_value(cli, &vs_flag_output);
    for (size_t i = 0; output && i < VS_COUNT_OF(pictures); i++) {
        if (vs_ends_with(output, pictures[i]))
            return vs_cli_usage(
                cli, "%s: pictures are written as .html or .svg; a browser can print either",
                output);
    }
    vs_plot unused;
    return read_plot(cli, &unused);
}

vs_status vs_cli_draw(vs_cli *cli, vs_document *document, vs_detail_options options)
{
    if (!vs_cli_draws(cli))
        return VS_OK;
    if (cli->format == VS_FORMAT_SVG)
        options.plot = options.history ? VS_PLOT_HISTORY : VS_PLOT_TIMELINE;
    options.plugin_path = cli->batch.replay.conditions.plugin_path;
    options.workers = cli->batch.workers;
    vs_details *details;
    VS_TRY(read_plot(cli, &options.plot));
    VS_TRY(vs_find_details(&options, &details, &cli->error));
    vs_status status = vs_document_draw(document, details, &cli->error);
    vs_details_free(details);
    return status;
}
