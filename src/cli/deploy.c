/* tools/deploy/vramsim_deploy.py reads the variables that are set here. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/wrapped.h"

static vs_status prepare(vs_cli *cli, const char *policy)
{
    char *portable;
    VS_TRY(vs_policy_for_deploy(policy, cli->plugin_path, &portable, &cli->error));
    VS_TRY(vs_export("VRAMSIM_DEPLOY_POLICY", portable, &cli->error));
    VS_TRY(vs_check_driver(false, &cli->error));
    return vs_export_python_hook("VRAMSIM_RECORD_STACKS", &cli->error);
}

/* Each process that starts CUDA on the policy, or says why it cannot, adds to the file `mark`. */
static vs_status run_marked(vs_cli *cli, char *const *command, char *mark, int *ending)
{
    int file = mkostemp(mark, O_CLOEXEC);
    if (file < 0)
        return vs_fail(&cli->error, VS_ENVIRONMENT, "cannot make a file in %s: %s",
                       vs_temporary_folder(), strerror(errno));
    vs_status status = vs_export("VRAMSIM_DEPLOY_MARK", strdup(mark), &cli->error);
    if (status == VS_OK)
        status = vs_run_command(command, ending, &cli->error);
    if (status == VS_OK && lseek(file, 0, SEEK_END) == 0)
        status = vs_fail(
            &cli->error, VS_ENVIRONMENT,
            "the policy was not used on this machine: PyTorch never started CUDA, or the command "
            "replaced PYTHONPATH instead of adding to it, or Python ran with -E, -I or -S");
    (void)close(file);
    (void)unlink(mark);
    return status;
}

static vs_status run(vs_cli *cli)
{
    char *const *command = cli->operands.items + 1;
    command += *command && vs_equal(*command, "--");
    if (!*command || **command == '-')
        return vs_cli_usage(cli, "name a policy and then the command, with no flags between, as in "
                                 "`vramsim deploy paged -- python train.py`");
    VS_TRY(prepare(cli, cli->operands.items[0]));
    char *mark = vs_format("%s/vramsim-deploy-XXXXXX", vs_temporary_folder());
    int ending = 0;
    vs_status status =
        mark ? run_marked(cli, command, mark, &ending) : vs_fail_no_memory(&cli->error);
    free(mark);
    return vs_end_like_command(cli, ending, status);
}

const vs_command vs_deploy_command = {
    .name = "deploy",
    .summary = "run an unmodified PyTorch program on a policy",
    .operands = "POLICY -- COMMAND...",
    .description =
        "Replaces PyTorch's allocator, in every Python process of the command, with the\n"
        "code that `replay` runs: paged, another bundled policy, or a plugin. It needs\n"
        "PyTorch " VS_DEPLOY_OLDEST_RELEASE " to " VS_DEPLOY_NEWEST_RELEASE
        " and, on first use, a C++ compiler. Signals are passed on,\n"
        "and the exit status is the command's.",
    .example = "vramsim deploy paged -- python train.py\n"
               "vramsim deploy ./tlsf.so,region:16MiB -- torchrun --nproc-per-node 8 train.py",
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .wraps_command = true,
    .run = run,
};
