#include "cli/cli.h"

vs_status vs_cli_validate_on_gpu(vs_cli *cli, const vs_trace *trace, vs_replay_options options,
                                 vs_document *document)
{
    (void)trace;
    (void)document;
    return vs_fail(&cli->error, VS_ENVIRONMENT, "this build has no support for the device '%s'",
                   options.device);
}
