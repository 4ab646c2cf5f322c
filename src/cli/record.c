#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    return vs_fail(&cli->error, VS_ENVIRONMENT, "this build cannot record");
}

const vs_command vs_record_command = {
    .name = "record",
    .summary = "not in this build",
    .operands = "",
    .description = "Not in this build.",
    .example = "vramsim record",
    .most_operands = VS_MANY,
    .run = run,
};
