#include "base/text.h"
#include "cli/cli.h"

static vs_status run(vs_cli *cli)
{
    const char *name = cli->operands.items[0];
    const vs_policy *table = NULL;
    vs_loaded_policy *loaded = NULL;
    vs_document *document;
    if (name && !vs_equal(name, "recorded"))
        VS_TRY(vs_policy_find(name, cli->plugin_path, &table, &loaded, &cli->error));
    vs_status status = vs_policies_document(table, &document, &cli->error);
    vs_policy_unload(loaded);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_policies_command = {
    .name = "policies",
    .summary = "list the policies, or one policy's options and releases",
    .operands = "[POLICY]",
    .description = "Lists the policies. Given one, or the path of a plugin, it shows its options,\n"
                   "its releases, and what it was checked against.",
    .example = "vramsim policies torch",
    .flags = (const vs_flag *const[]){&vs_flag_output, NULL},
    .most_operands = 1,
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_GPU | VS_IGNORES_JOBS,
    .run = run,
};
