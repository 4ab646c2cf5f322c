#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    const char *path = cli->operands.items[0];
    vs_trace *trace;
    vs_document *document;
    VS_TRY(vs_trace_open_with(path, &cli->batch.workers, &trace, &cli->error));
    vs_status status = vs_trace_document(trace, path, cli->batch.has_gpu ? cli->batch.gpu : -1,
                                         &document, &cli->error);
    vs_trace_free(trace);
    return vs_cli_print(cli, document, status);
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
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
