#include "base/text.h"
#include "cli/cli.h"
#include "replay/plan.h"
#include "report/views.h"

/* A built-in policy is shown without its options, some of which may be required. */
static vs_status view_named(vs_cli *cli, const char *name, vs_document *document)
{
    const vs_policy *built_in = vs_policy_named(name);
    if (built_in) {
        vs_view_policy(document, built_in);
        return VS_OK;
    }
    vs_loaded_policy *loaded;
    vs_load_options options = {.plugin_path = cli->plugin_path};
    VS_TRY(vs_policy_load(name, &options, &loaded, &cli->error));
    vs_view_policy(document, &loaded->table);
    vs_policy_unload(loaded);
    return VS_OK;
}

static vs_status run(vs_cli *cli)
{
    const char *name = cli->operands.items[0];
    vs_document document;
    vs_document_init(&document, "policies");
    if (name && !vs_equal(name, VS_RECORDED))
        return vs_cli_emit(cli, &document, view_named(cli, name, &document));
    vs_view_policies(&document);
    return vs_cli_emit(cli, &document, VS_OK);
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
