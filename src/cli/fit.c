#include "cli/cli.h"

static const vs_flag exhaustive_flag = {"exhaustive", 0, NULL,
                                        "try every capacity that could change an answer"};
static const vs_flag *const FLAGS[] = {&vs_flag_policy,
                                       VS_LIMIT_FLAGS,
                                       &exhaustive_flag,
                                       &vs_flag_what_if,
                                       &vs_flag_profile,
                                       &vs_flag_output,
                                       NULL};

static vs_status run(vs_cli *cli)
{
    vs_fit_options options = {.exhaustive = vs_cli_has(cli, &exhaustive_flag)};
    if (vs_cli_is_job(cli)) {
        vs_job *job;
        VS_TRY(vs_fit_job(&cli->batch, &options, &job, &cli->error));
        return vs_cli_print_job(cli, job, 0);
    }
    vs_fits *fits;
    vs_document *document;
    VS_TRY(vs_find_fits(&cli->batch, &options, &fits, &cli->error));
    vs_status status = vs_fits_document(fits, &document, &cli->error);
    vs_fits_free(fits);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_fit_command = {
    .name = "fit",
    .summary = "find the smallest capacity that a trace fits in",
    .operands = "TRACE...|FOLDER [-p POLICY]... [--capacity SIZE]",
    .description = "Finds, to 2 MiB, the smallest capacity in which each policy finishes, and the\n"
                   "one from which every capacity and address order tried does. With --capacity\n"
                   "it says whether that much is enough; the exit status is 0 either way. With no\n"
                   "-p it tries the recorded allocator and the usual alternatives.",
    .example = "vramsim fit snapshot.pickle\n"
               "vramsim fit snapshot.pickle -p recorded --capacity 23GiB",
    .flags = FLAGS,
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_DATABASE,
    .run = run,
};
