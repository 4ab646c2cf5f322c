#include "base/arith.h"
#include "cli/suite.h"
#include "report/views.h"

static const char *const DEFAULT_POLICIES[] = {
    "recorded",   "torch",       "torch,expandable_segments:True", "torch,max_split_size_mb:128",
    "cuda-async", "cuda-malloc",
};

static vs_status replay_with(vs_cli *cli, const vs_suite *suite)
{
    vs_run_list runs = {0};
    vs_status status = vs_suite_run(cli, suite, &runs);
    if (runs.count > 0) {
        vs_document document;
        vs_document_init(&document, "runs");
        vs_view_replay(&document, &runs);
        status = vs_cli_emit(cli, &document, status);
    }
    vs_run_list_clear(&runs);
    return status;
}

static vs_status run(vs_cli *cli)
{
    VS_TRY(vs_cli_check_policies(cli));
    size_t count = vs_cli_count(cli, &vs_flag_policy);
    if (count == 0)
        return replay_with(
            cli, &(vs_suite){DEFAULT_POLICIES, VS_COUNT_OF(DEFAULT_POLICIES), true, true});

    const char **policies = calloc(count, sizeof *policies);
    if (!policies)
        return vs_fail_no_memory(&cli->error);
    for (size_t i = 0; i < count; i++)
        policies[i] = vs_cli_value_at(cli, &vs_flag_policy, i);
    vs_status status = replay_with(cli, &(vs_suite){policies, count, false, true});
    free(policies);
    return status;
}

const vs_command vs_replay_command = {
    .name = "replay",
    .summary = "show what each policy does with a trace, and store the runs",
    .operands = "TRACE... [-p POLICY]...",
    .description = "Replays each trace against each policy, and stores the runs. With no -p it\n"
                   "compares the recorded allocator with the usual alternatives. A simulated\n"
                   "out-of-memory error is a result, so the exit status is still 0.",
    .example = "vramsim replay snapshot.pickle -p recorded -p torch,expandable_segments:True",
    .flags = (const vs_flag *const[]){&vs_flag_policy, VS_ROOM_FLAGS, &vs_flag_label, &vs_flag_name,
                                      &vs_flag_what_if, &vs_flag_check, VS_DEVICE_FLAGS,
                                      &vs_flag_output, NULL},
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .run = run,
};
