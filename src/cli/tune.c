#include "cli/cli.h"

static const vs_flag without_flag = {"without", 0, "OPTION",
                                     "rule out an option, such as expandable_segments"};

static vs_status run(vs_cli *cli)
{
    vs_buffer without = {0};
    const char *names;
    for (size_t i = 0; (names = vs_cli_value_at(cli, &without_flag, i)); i++)
        vs_buffer_printf(&without, "%s,", names);
    vs_tunings *tunings = NULL;
    vs_document *document = NULL;
    vs_status status = without.failed ? vs_fail_no_memory(&cli->error)
                                      : vs_tune(&cli->batch, &(vs_tune_options){without.items},
                                                &tunings, &cli->error);
    if (status == VS_OK)
        status = vs_tunings_document(tunings, &document, &cli->error);
    vs_tunings_free(tunings);
    vs_buffer_clear(&without);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_tune_command = {
    .name = "tune",
    .summary = "find the best PyTorch settings, as a line to paste",
    .operands = "TRACE [--without OPTION]...",
    .description = "Searches PYTORCH_CUDA_ALLOC_CONF for the settings that fit in the least\n"
                   "memory, and shows what they cost in syncs and driver time. It starts from the\n"
                   "recorded release and settings, or from those of -p torch@VERSION,CONF. With\n"
                   "--capacity the costs are those on a card of that size.",
    .example = "vramsim tune snapshot.pickle\n"
               "vramsim tune snapshot.pickle --without expandable_segments --capacity 23GiB",
    .flags = (const vs_flag *const[]){&without_flag, &vs_flag_policy, VS_LIMIT_FLAGS,
                                      &vs_flag_what_if, &vs_flag_profile, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
