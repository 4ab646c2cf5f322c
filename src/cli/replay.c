#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    vs_run_list runs = {0};
    vs_document *document = NULL;
    cli->batch.on_failure = vs_cli_on_failure;
    vs_status status =
        vs_replay_batch(&cli->batch, vs_cli_value(cli, &vs_flag_label), &runs, &cli->error);
    if (status == VS_OK && runs.count > 0)
        status = vs_runs_document(&runs, VS_RUNS_SIDE_BY_SIDE, &document, &cli->error);
    vs_run_list_clear(&runs);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_replay_command = {
    .name = "replay",
    .summary = "show what each policy does with a trace, and store the runs",
    .operands = "TRACE...|FOLDER [-p POLICY]...",
    .description = "Replays each trace against each policy, and stores the runs. With no -p it\n"
                   "compares the recorded allocator with the usual alternatives. A simulated\n"
                   "out-of-memory error is a result, so the exit status is still 0.",
    .example = "vramsim replay snapshot.pickle -p recorded -p torch,expandable_segments:True",
    .flags = (const vs_flag *const[]){&vs_flag_policy, VS_LIMIT_FLAGS, &vs_flag_label,
                                      &vs_flag_name, &vs_flag_what_if, &vs_flag_check,
                                      VS_DEVICE_FLAGS, &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .run = run,
};
