#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"

static const vs_flag flag_gpu = {"device", 0, "DEVICE", "cuda (the default) or cuda:N"};
static const vs_flag flag_profile = {"output", 'o', "FILE", "write the profile to this file"};

static vs_status save(vs_cli *cli, const vs_profile *profile, const char *path)
{
    char *text = vs_profile_text(profile);
    char *lines = text ? vs_format("%s\n", text) : NULL;
    vs_status status = lines ? vs_replace_file(path, lines, strlen(lines), &cli->error)
                             : vs_fail_no_memory(&cli->error);
    free(lines);
    free(text);
    return status;
}

static vs_status run(vs_cli *cli)
{
    const char *device = vs_cli_value(cli, &flag_gpu);
    const char *path = vs_cli_value(cli, &flag_profile);
    if (path && vs_equal(path, "-"))
        path = "/dev/stdout";
    vs_profile profile;
    VS_TRY(vs_calibrate(device ? device : "cuda", &profile, &cli->error));
    if (path)
        VS_TRY(save(cli, &profile, path));
    if (path && vs_equal(path, "/dev/stdout"))
        return VS_OK;

    vs_document *document;
    VS_TRY(vs_profile_document(&profile, path, &document, &cli->error));
    return vs_cli_print(cli, document, VS_OK);
}

const vs_command vs_calibrate_command = {
    .name = "calibrate",
    .summary = "measure a GPU's context and the cost of its driver calls",
    .operands = "[-o FILE] [--device cuda:N]",
    .description = "Measures a real GPU's context overhead, page size and driver calls, which\n"
                   "takes a few seconds and up to 2 GiB. With --profile FILE, the simulator then\n"
                   "computes driver_us for that GPU. The GPU should be idle.",
    .example = "vramsim calibrate -o a100.json\n"
               "vramsim replay snapshot.pickle --profile a100.json",
    .flags = (const vs_flag *const[]){&flag_profile, &flag_gpu, NULL},
    .ignores = VS_IGNORES_DATABASE | VS_IGNORES_GPU | VS_IGNORES_JOBS,
    .run = run,
};
