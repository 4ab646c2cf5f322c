#include "cli/cli.h"
#include "report/views.h"
#include "trace/trace.h"

static vs_status validate_policy(vs_cli *cli, const vs_trace *trace, vs_replay_options options,
                                 vs_document *document)
{
    vs_check *check;
    VS_TRY(vs_validate(trace, &options, &check, &cli->error));
    vs_view_check(document, check);
    if (!check->passed)
        cli->exit_status = VS_EXIT_CHECK_FAILED;
    vs_check_free(check);
    return VS_OK;
}

/* A state alone is taken as it is, so checking it would prove nothing. */
static bool has_evidence(const vs_cli *cli, const vs_trace *trace)
{
    for (size_t i = 0; i < trace->gpus.count; i++) {
        if (vs_cli_wants_gpu(cli, trace, i) && trace->gpus.items[i]->addressed_count > 0)
            return true;
    }
    return false;
}

static vs_status validate_gpu(vs_cli *cli, const vs_trace *trace, vs_replay_options options,
                              vs_document *document)
{
    if (options.device)
        return vs_cli_validate_on_gpu(cli, trace, options, document);
    if (!has_evidence(cli, trace))
        return vs_cli_usage(cli,
                            "%s records no allocation with its address, so there is nothing to "
                            "validate against",
                            cli->operands.items[0]);
    if (!options.policy)
        return validate_policy(cli, trace, options, document);
    for (size_t i = 0; (options.policy = vs_cli_value_at(cli, &vs_flag_policy, i)); i++)
        VS_TRY(validate_policy(cli, trace, options, document));
    return VS_OK;
}

static vs_status run(vs_cli *cli)
{
    return vs_cli_for_each_gpu(cli, "checks", validate_gpu);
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
    .flags = (const vs_flag *const[]){&vs_flag_policy, VS_ROOM_FLAGS, VS_DEVICE_FLAGS,
                                      &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_JOBS,
    .run = run,
};
