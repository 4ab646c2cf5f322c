#include "device/cuda/calibrate.h"

#include "base/file.h"
#include "base/text.h"
#include "cli/cli.h"
#include "report/views.h"

static const vs_flag flag_gpu = {"device", 0, "DEVICE", "cuda (the default) or cuda:N"};
static const vs_flag flag_profile = {"output", 'o', "FILE", "write the profile to this file"};

static vs_status save(vs_cli *cli, const vs_profile *profile, const char *path)
{
    json_t *json = vs_profile_json(profile);
    char *text = json ? json_dumps(json, JSON_INDENT(2)) : NULL;
    char *lines = text ? vs_format("%s\n", text) : NULL;
    vs_status status = lines ? vs_replace_file(path, lines, strlen(lines), &cli->error)
                             : vs_fail_no_memory(&cli->error);
    free(lines);
    free(text);
    json_decref(json);
    return status;
}

static void view_profile(vs_document *document, const vs_profile *profile)
{
    vs_put(document, document->list, NULL, vs_profile_json(profile));
    vs_say(document, VS_PART_FINDING,
           "%s (driver %s): %s, of which %s were in use with an empty context; pages of %s.",
           profile->gpu, profile->driver, VS_SIZE(profile->total_memory),
           VS_SIZE(profile->context_overhead), VS_SIZE(profile->granularity));
    vs_table(document, "Call|>Fixed cost|>Per GiB");
    for (vs_call_kind kind = 0; kind <= VS_CALL_WAIT; kind++) {
        vs_cell(document, "%s", vs_call_name(kind));
        vs_cell_duration(document, profile->costs[kind].fixed_ns);
        vs_cell_duration(document, profile->costs[kind].per_gib_ns);
    }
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

    vs_document document;
    vs_document_init(&document, "profiles");
    view_profile(&document, &profile);
    if (path)
        vs_say(&document, VS_PART_TEXT, "Wrote %s; give it to --profile.", path);
    return vs_cli_emit(cli, &document, VS_OK);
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
