#include "cli/cli.h"

static const vs_flag without_flag = {"without", 0, "OPTION",
                                     "rule out an option, such as expandable_segments"};

static vs_status answer(vs_cli *cli, vs_tune_options options)
{
    if (vs_cli_is_job(cli)) {
        vs_job *job;
        VS_TRY(vs_tune_job(&cli->batch, &options, &job, &cli->error));
        return vs_cli_print_job(cli, job, 0);
    }
    vs_tunings *tunings;
    vs_document *document;
    VS_TRY(vs_tune(&cli->batch, &options, &tunings, &cli->error));
    vs_status status = vs_tunings_document(tunings, &document, &cli->error);
    vs_tunings_free(tunings);
    return vs_cli_print(cli, document, status);
}

static vs_status run(vs_cli *cli)
{
    vs_buffer without = {0};
    const char *names;
    for (size_t i = 0; (names = vs_cli_value_at(cli, &without_flag, i)); i++)
        vs_buffer_printf(&without, "%s,", names);
    vs_status status = without.failed ? vs_fail_no_memory(&cli->error)
                                      : answer(cli, (vs_tune_options){without.items});
    vs_buffer_clear(&without);
    return status;
}

const vs_command vs_tune_command = {
    .name = "tune",
    .summary = "find the best PyTorch settings, as a line to paste",
    .operands = "TRACE...|FOLDER [--without OPTION]...",
    .description = "Searches PYTORCH_CUDA_ALLOC_CONF for the settings that fit in the least\n"
                   "memory, and shows what they cost in syncs and driver time. It starts from the\n"
                   "recorded release and settings, or from those of -p torch@VERSION,CONF. With\n"
                   "--capacity the costs are those on a card of that size.",
    .example = "vramsim tune snapshot.pickle\n"
               "vramsim tune snapshot.pickle --without expandable_segments --capacity 23GiB",
    .flags = (const vs_flag *const[]){&without_flag, &vs_flag_policy, VS_LIMIT_FLAGS,
                                      &vs_flag_what_if, &vs_flag_profile, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
