#include "cli/cli.h"
#include "report/views.h"

static vs_status run(vs_cli *cli)
{
    const char *path = cli->operands.items[0];
    vs_trace *trace;
    VS_TRY(vs_cli_open_trace(cli, path, &trace, &cli->error));
    vs_document document;
    vs_document_init(&document, "gpus");
    vs_view_info(&document, path, trace, cli->gpu);
    vs_trace_free(trace);
    return vs_cli_emit(cli, &document, VS_OK);
}

const vs_command vs_info_command = {
    .name = "info",
    .summary = "say what a file holds",
    .operands = "TRACE",
    .description = "Shows a trace's format, allocator, settings, GPUs, streams and pools, and\n"
                   "whether it is complete. Every figure is as recorded; nothing is simulated.",
    .example = "vramsim info snapshot.pickle",
    .flags = (const vs_flag *const[]){&vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_JOBS,
    .run = run,
};
