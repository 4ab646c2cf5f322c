#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    return vs_fail(&cli->error, VS_ENVIRONMENT, "this build cannot calibrate");
}

const vs_command vs_calibrate_command = {
    .name = "calibrate",
    .summary = "not in this build",
    .operands = "",
    .description = "Not in this build.",
    .example = "vramsim calibrate",
    .most_operands = VS_MANY,
    .run = run,
};
