#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    vs_checks *checks;
    vs_document *document = NULL;
    /* Time on a GPU is dear, so a faulty policy costs only its own row. */
    cli->batch.on_failure = cli->batch.replay.device ? vs_cli_on_failure : NULL;
    VS_TRY(vs_validate(&cli->batch, &checks, &cli->error));
    if (checks->any_failed && cli->exit_status == VS_EXIT_DONE)
        cli->exit_status = VS_EXIT_CHECK_FAILED;
    vs_status status = checks->count ? vs_checks_document(checks, &document, &cli->error) : VS_OK;
    vs_checks_free(checks);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_validate_command = {
    .name = "validate",
    .summary = "check the simulation against the recording, or against a GPU",
    .operands = "TRACE [-p POLICY]... [--device cuda]",
    .description =
        "Replays the trace, by default under `recorded`, and compares every address and\n"
        "the reserved bytes with the recording. With --device cuda it compares the\n"
        "simulation with a replay on a real GPU instead. Exits with 1 on a difference,\n"
        "and shows the first.",
    .example = "vramsim validate snapshot.pickle",
    .flags = (const vs_flag *const[]){&vs_flag_policy, VS_LIMIT_FLAGS, VS_DEVICE_FLAGS,
                                      &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_JOBS,
    .run = run,
};
