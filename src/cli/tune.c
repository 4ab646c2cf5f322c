#include "cli/cli.h"
#include "report/answers/answers.h"

static const vs_flag without_flag = {"without", 0, "OPTION",
                                     "rule out an option, such as expandable_segments"};

static vs_status tune_gpu(vs_cli *cli, const vs_trace *trace, vs_replay_options replay,
                          vs_document *document)
{
    vs_buffer without = {0};
    const char *names;
    for (size_t i = 0; (names = vs_cli_value_at(cli, &without_flag, i)); i++)
        vs_buffer_printf(&without, "%s,", names);
    vs_tune_options options = {replay, without.items, cli->workers};
    vs_tuning *tuning = NULL;
    vs_status status = without.failed ? vs_fail_no_memory(&cli->error)
                                      : vs_tune(trace, &options, &tuning, &cli->error);
    if (status == VS_OK)
        vs_view_tuning(document, tuning);
    vs_tuning_free(tuning);
    vs_buffer_clear(&without);
    return status;
}

static vs_status run(vs_cli *cli)
{
    if (vs_cli_count(cli, &vs_flag_policy) > 1)
        return vs_cli_usage(cli, "tune starts from one policy; `vramsim fit` compares several");
    return vs_cli_for_each_gpu(cli, "candidates", tune_gpu);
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
    .flags = (const vs_flag *const[]){&without_flag, &vs_flag_policy, VS_ROOM_FLAGS,
                                      &vs_flag_what_if, &vs_flag_profile, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
