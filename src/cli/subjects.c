#include "cli/subjects.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "cli/filter.h"
#include "model/workload.h"
#include "replay/pool.h"

/* Labels */

static bool is_file(const char *operand)
{
    struct stat file;
    return vs_equal(operand, "-") || (stat(operand, &file) == 0 && !S_ISDIR(file.st_mode));
}

static vs_status look_for_label(vs_cli *cli, const char *operand, vs_store **store)
{
    const char *database = vs_cli_database(cli);
    if (!database)
        return vs_cli_usage(cli, "--no-db rules out labels");
    if (access(database, F_OK) != 0)
        return vs_cli_usage(cli, "there is no database %s to hold such a label", database);
    if (!*store)
        VS_TRY(vs_cli_open_store(cli, VS_STORE_READ, store));
    return vs_store_check_label(*store, operand, &cli->error);
}

vs_status vs_cli_is_label(vs_cli *cli, const char *operand, vs_store **store, bool *is_label)
{
    *is_label = false;
    bool exists = is_file(operand);
    if (exists && (strchr(operand, '/') || vs_equal(operand, "-")))
        return VS_OK;
    vs_status status = look_for_label(cli, operand, store);
    *is_label = status == VS_OK;
    if (status != VS_BAD_INPUT)
        return status;
    if (!exists)
        vs_error_prefix(&cli->error, "'%s' is not a file, and ", operand);
    return exists ? VS_OK : VS_BAD_INPUT;
}

vs_status vs_cli_load_label(vs_cli *cli, vs_store *store, const char *label, vs_run_list *runs)
{
    vs_run_filter filter = {.label = label,
                            .workload = vs_cli_value(cli, &vs_flag_name),
                            .has_gpu = cli->gpu >= 0,
                            .gpu = cli->gpu};
    for (size_t i = 0; i < vs_max(vs_cli_count(cli, &vs_flag_policy), 1); i++) {
        filter.policy = vs_cli_value_at(cli, &vs_flag_policy, i);
        if (!vs_cli_repeats(cli, &vs_flag_policy, i))
            VS_TRY(vs_store_find(store, &filter, runs, &cli->error));
    }
    return VS_OK;
}

vs_status vs_cli_refuse_replay_flags(vs_cli *cli)
{
    const vs_flag *const flags[] = {VS_ROOM_FLAGS, &vs_flag_what_if};
    for (size_t i = 0; i < VS_COUNT_OF(flags); i++) {
        if (vs_cli_has(cli, flags[i]))
            return vs_cli_usage(cli,
                                "--%s is for trace files; the runs of a label keep what they were "
                                "replayed with",
                                flags[i]->name);
    }
    return VS_OK;
}

/* Trace files */

vs_status vs_cli_replay_plan(const vs_cli *cli, const vs_plan *plan, vs_run_list *runs,
                             vs_error *error)
{
    vs_run *run;
    if (!VS_RESERVE(runs, 1))
        return vs_fail_no_memory(error);
    VS_TRY(vs_plan_replay(plan, &run, error));
    runs->items[runs->count++] = run;
    run->workload =
        cli->batch.workload ? strdup(cli->batch.workload) : vs_workload_name(run->trace);
    return run->workload ? VS_OK : vs_fail_no_memory(error);
}

static vs_status replay_gpu(const vs_cli *cli, const vs_trace *trace,
                            const vs_replay_options *options, vs_run_list *runs, vs_error *error)
{
    vs_plan plan;
    vs_status status = vs_plan_open(trace, options, &plan, error);
    if (status == VS_OK)
        status = vs_cli_replay_plan(cli, &plan, runs, error);
    vs_plan_close(&plan);
    return status;
}

vs_status vs_cli_replay_gpus(const vs_cli *cli, const vs_trace *trace, vs_replay_options options,
                             vs_run_list *runs, vs_error *error)
{
    for (options.gpu_index = 0; options.gpu_index < vs_trace_describe(trace).gpu_count;
         options.gpu_index++) {
        if (vs_cli_wants_gpu(cli, trace, options.gpu_index))
            VS_TRY(replay_gpu(cli, trace, &options, runs, error));
    }
    return VS_OK;
}

typedef struct errand {
    const vs_cli *cli;
    vs_trace_task *task;
    void *context;
    vs_workers within_trace;
    vs_error *errors; /* one for each operand */
} errand;

static vs_status work_on_operand(void *context, size_t index, vs_error *error)
{
    const errand *shared = context;
    const char *path = shared->cli->operands.items[index];
    vs_trace *trace;
    vs_status status = vs_cli_open_trace(shared->cli, path, &trace, error);
    if (status == VS_OK) {
        status = shared->task(shared->context, index, trace, &shared->within_trace, error);
        vs_error_prefix(error, "%s: ", path);
    }
    vs_trace_free(trace);
    shared->errors[index] = *error;
    shared->errors[index].status = status;
    return status == VS_NO_MEMORY ? status : VS_OK;
}

vs_status vs_cli_for_each_trace(vs_cli *cli, vs_trace_task *task, void *context)
{
    size_t count = cli->operands.count;
    errand shared = {cli, task, context, vs_workers_share(&cli->workers, count),
                     vs_zeroed(count, sizeof(vs_error))};
    if (!shared.errors)
        return vs_fail_no_memory(&cli->error);
    vs_status status = vs_for_each(&cli->workers, count, work_on_operand, &shared, &cli->error);
    for (size_t i = 0; status == VS_OK && i < count; i++) {
        if (shared.errors[i].status != VS_OK)
            vs_cli_report(cli, shared.errors[i].status, &shared.errors[i]);
    }
    free(shared.errors);
    return status;
}
