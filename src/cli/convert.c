#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    return vs_fail(&cli->error, VS_ENVIRONMENT, "this build cannot convert");
}

const vs_command vs_convert_command = {
    .name = "convert",
    .summary = "not in this build",
    .operands = "",
    .description = "Not in this build.",
    .example = "vramsim convert",
    .most_operands = VS_MANY,
    .run = run,
};
