/* The flags that several commands share. */
#include "base/text.h"
#include "cli/cli.h"

const vs_flag vs_flag_help = {"help", 'h', NULL, "show this help"};
const vs_flag vs_flag_format = {"format", 0, "FORMAT",
                                "table (the default), json, csv, markdown or html"};
const vs_flag vs_flag_db = {"db", 0, "FILE", "the database; default $VRAMSIM_DB, else vramsim.db"};
const vs_flag vs_flag_no_db = {"no-db", 0, NULL, "use no database"};
const vs_flag vs_flag_gpu = {"gpu", 0, "N", "only this GPU of the trace; default all"};
const vs_flag vs_flag_jobs = {"jobs", 'j', "N", "threads; default one per processor"};

const vs_flag vs_flag_policy = {"policy", 'p', "POLICY",
                                "NAME[@VERSION][,KEY:VALUE...]; repeatable"};
const vs_flag vs_flag_capacity = {"capacity", 0, "SIZE", "what the device can give the allocator"};
const vs_flag vs_flag_limit = {"limit", 0, "SIZE", "PyTorch's memory fraction, as a size"};
const vs_flag vs_flag_total_memory = {"total-memory", 0, "SIZE",
                                      "the size of the card, with its context"};
const vs_flag vs_flag_device = {"device", 0, "DEVICE", "sim (the default), cuda or cuda:N"};
const vs_flag vs_flag_touch = {"touch", 0, NULL, "on a GPU, write to every block and verify it"};
const vs_flag vs_flag_profile = {"profile", 0, "FILE", "call costs, from `vramsim calibrate`"};
const vs_flag vs_flag_check = {"check", 0, NULL, "verify the policy's invariants at every event"};
const vs_flag vs_flag_what_if = {
    "what-if", 0, "EDIT", "recompute, fused-optimizer, shard:N or another change; repeatable"};
const vs_flag vs_flag_output = {"output", 'o', "FILE", "write to this file"};
const vs_flag vs_flag_label = {"label", 0, "NAME", "file the runs under this label"};
const vs_flag vs_flag_name = {"name", 0, "NAME", "the workload; default from the file's name"};

enum {
    MOST_JOBS = 4096,
    HIGHEST_GPU = 1023
};

static bool speaks(const vs_command *command, vs_output_format format)
{
    if (format == VS_FORMAT_SVG)
        return command->draws;
    return format != VS_FORMAT_TAP || command->speaks_tap;
}

/* Without --format, the name of the output file decides. */
static vs_status read_format(vs_cli *cli)
{
    static const char *const names[] = {"table", "json", "csv", "markdown", "tap", "html", "svg"};
    static const char *const suffixes[] = {".txt", ".json", ".csv", ".md", ".tap", ".html", ".svg"};
    const char *word = vs_cli_value(cli, &vs_flag_format);
    const char *output = vs_cli_value(cli, &vs_flag_output);
    const char *choices[VS_FORMAT_COUNT + 1] = {0};
    vs_output_format formats[VS_FORMAT_COUNT];
    size_t count = 0;
    cli->format = cli->command->usual_format;
    for (vs_output_format format = 0; format < VS_FORMAT_COUNT; format++) {
        bool is_named = !word && output && vs_ends_with(output, suffixes[format]);
        if (is_named && format == VS_FORMAT_SVG && !cli->command->draws)
            return vs_cli_usage(cli, "`%s` cannot write %s; `vramsim report` draws stored runs",
                                cli->command->name, output);
        if (!speaks(cli->command, format))
            continue;
        cli->format = is_named ? format : cli->format;
        formats[count] = format;
        choices[count++] = names[format];
    }
    if (!word)
        return VS_OK;
    size_t index;
    VS_TRY(vs_cli_choose(cli, &vs_flag_format, word, choices, &index));
    cli->format = formats[index];
    return VS_OK;
}

static vs_status read_edits(vs_cli *cli)
{
    const char *word;
    for (size_t i = 0; (word = vs_cli_value_at(cli, &vs_flag_what_if, i)); i++) {
        if (vs_edit_parse(word, &cli->batch.edits, &cli->error) != VS_OK) {
            vs_error_prefix(&cli->error, "--what-if: ");
            return VS_BAD_INPUT;
        }
    }
    return VS_OK;
}

static vs_status read_replay_options(vs_cli *cli)
{
    vs_replay_options *options = &cli->batch.replay;
    const char *extra_folders = getenv("VRAMSIM_PLUGIN_PATH");
    cli->plugin_path = vs_format("%s:%s", extra_folders ? extra_folders : "", VS_PLUGIN_DIR);
    if (!cli->plugin_path)
        return vs_fail_no_memory(&cli->error);
    options->conditions.plugin_path = cli->plugin_path;
    options->device = vs_cli_value(cli, &vs_flag_device);
    options->profile = &cli->profile;
    VS_TRY(vs_profile_load(vs_cli_value(cli, &vs_flag_profile), &cli->profile, &cli->error));
    options->check = vs_cli_has(cli, &vs_flag_check);
    options->touch = vs_cli_has(cli, &vs_flag_touch);
    if (options->device && vs_equal(options->device, "sim"))
        options->device = NULL;
    if (options->touch && !options->device)
        return vs_cli_usage(cli, "--touch needs real memory; add --device cuda");
    VS_TRY(vs_cli_size(cli, &vs_flag_capacity, &options->conditions.capacity));
    VS_TRY(vs_cli_size(cli, &vs_flag_limit, &options->conditions.limit));
    return vs_cli_size(cli, &vs_flag_total_memory, &options->conditions.total_memory);
}

/* Some commands have a -o of their own. */
static vs_status check_output(vs_cli *cli)
{
    const char *output = NULL;
    VS_EACH (given, &cli->given)
        output = given->flag->letter == vs_flag_output.letter ? given->value : output;
    return output ? vs_cli_protect_inputs(cli, cli->operands.count, output) : VS_OK;
}

static vs_status list_inputs_and_policies(vs_cli *cli)
{
    vs_batch *batch = &cli->batch;
    batch->input_count = cli->operands.count;
    batch->policy_count = vs_cli_count(cli, &vs_flag_policy);
    vs_input *inputs = vs_zeroed(batch->input_count, sizeof *inputs);
    batch->inputs = inputs;
    batch->policies = vs_cli_values(cli, &vs_flag_policy);
    if (!inputs || !batch->policies)
        return vs_fail_no_memory(&cli->error);
    for (size_t i = 0; i < batch->input_count; i++)
        inputs[i].path_or_label = cli->operands.items[i];
    return VS_OK;
}

vs_status vs_cli_read_shared(vs_cli *cli)
{
    uint64_t gpu = 0;
    uint64_t jobs = 0;
    VS_TRY(vs_cli_integer(cli, &vs_flag_gpu, HIGHEST_GPU, &gpu));
    VS_TRY(vs_cli_integer(cli, &vs_flag_jobs, MOST_JOBS, &jobs));
    cli->batch = (vs_batch){.has_gpu = vs_cli_has(cli, &vs_flag_gpu),
                            .gpu = (int)gpu,
                            .workload = vs_cli_value(cli, &vs_flag_name),
                            .database = vs_cli_database(cli),
                            .workers.threads = (unsigned)jobs,
                            .context = cli};
    VS_TRY(read_format(cli));
    VS_TRY(check_output(cli));
    VS_TRY(read_edits(cli));
    VS_TRY(read_replay_options(cli));
    return list_inputs_and_policies(cli);
}

const char *vs_cli_database(const vs_cli *cli)
{
    if (vs_cli_has(cli, &vs_flag_no_db))
        return NULL;
    const char *path = vs_cli_value(cli, &vs_flag_db);
    const char *from_environment = getenv("VRAMSIM_DB");
    if (path)
        return path;
    return from_environment && *from_environment ? from_environment : "vramsim.db";
}

vs_status vs_cli_open_store(vs_cli *cli, vs_store_mode mode, vs_store **store)
{
    *store = NULL;
    if (!cli->batch.database)
        return vs_cli_usage(cli, "this needs a database, so it cannot go with --no-db");
    return vs_store_open(cli->batch.database, mode, store, &cli->error);
}
