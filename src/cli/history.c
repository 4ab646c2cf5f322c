#include "cli/drawing.h"

static const vs_flag metric_flag = {"metric", 0, "METRIC", "what to follow; default peak_reserved"};
static const vs_flag from_flag = {"from", 0, "STEP", "start at this release or label"};
static const vs_flag to_flag = {"to", 0, "STEP", "end at this release or label"};

static vs_status run(vs_cli *cli)
{
    vs_history_options options = {vs_cli_value(cli, &metric_flag), vs_cli_value(cli, &from_flag),
                                  vs_cli_value(cli, &to_flag), .keeps_traces = vs_cli_draws(cli)};
    vs_history *history;
    vs_document *document = NULL;
    cli->batch.on_failure = vs_cli_on_failure;
    VS_TRY(vs_cli_check_drawing(cli));
    VS_TRY(vs_find_history(&cli->batch, &options, &history, &cli->error));
    vs_status status =
        history->series_count ? vs_history_document(history, &document, &cli->error) : VS_OK;
    if (document)
        status = vs_cli_draw(cli, document, (vs_detail_options){.history = history});
    vs_history_free(history);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_history_command = {
    .name = "history",
    .summary = "follow one metric over labels, or over PyTorch's releases",
    .operands = "[LABEL...] [--metric METRIC]\n"
                "TRACE... [-p POLICY]... [--from RELEASE] [--to RELEASE]",
    .description =
        "Follows one metric of each workload from step to step, and marks where it\n"
        "changed. The steps are the labels given, or else all labels, oldest first. Given\n"
        "trace files, they are PyTorch's releases; one -p gives them settings, and\n"
        "several -p are the steps themselves. Nothing is stored.",
    .example = "vramsim history monday tuesday wednesday --metric fragmentation\n"
               "vramsim history snapshot.pickle --from 2.0",
    .flags = (const vs_flag *const[]){&metric_flag, &from_flag, &to_flag, &vs_flag_policy,
                                      &vs_flag_name, VS_LIMIT_FLAGS, &vs_flag_what_if,
                                      &vs_flag_plot, &vs_flag_output, NULL},
    .most_operands = VS_MANY,
    .draws = true,
    .run = run,
};
