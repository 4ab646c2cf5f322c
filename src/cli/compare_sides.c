#include "cli/compare_sides.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/workload.h"
#include "replay/plan.h"

/* Under each -p; with none, under `recorded`. */
static vs_status replay_as_named(vs_cli *cli, const vs_trace *trace, vs_run_list *runs)
{
    vs_replay_options options = cli->replay;
    for (size_t i = 0; i < vs_max(vs_cli_count(cli, &vs_flag_policy), 1); i++) {
        options.policy = vs_cli_value_at(cli, &vs_flag_policy, i);
        if (!vs_cli_repeats(cli, &vs_flag_policy, i))
            VS_TRY(vs_cli_replay_gpus(cli, trace, options, runs, &cli->error));
    }
    return VS_OK;
}

/* A file against a label */

/* Narrows the label to the file's workload, if it has that. */
static void keep_workload(vs_run_list *runs, const char *workload)
{
    bool present = false;
    VS_EACH (run, runs)
        present |= vs_equal((*run)->workload, workload);
    size_t kept = 0;
    VS_EACH (run, runs) {
        if (!present || vs_equal((*run)->workload, workload))
            runs->items[kept++] = *run;
        else
            vs_run_free(*run);
    }
    runs->count = kept;
}

static bool has_one_workload(const vs_run_list *runs)
{
    VS_EACH (run, runs) {
        if (!vs_equal((*run)->workload, runs->items[0]->workload))
            return false;
    }
    return true;
}

/* `recorded` finds its own room in the new trace. Flags override the room of any policy. */
static vs_replay_options options_like(const vs_cli *cli, const vs_run *stored)
{
    vs_replay_options options = cli->replay;
    vs_conditions *room = &options.conditions;
    options.policy = stored->policy;
    if (!vs_equal(stored->policy, VS_RECORDED) && !room->capacity && !room->limit) {
        room->capacity = stored->spec.capacity;
        room->limit = stored->spec.limit;
    }
    room->total_memory = room->total_memory ? room->total_memory : stored->spec.total_memory;
    return options;
}

static bool was_replayed_before(const vs_cli *cli, const vs_run_list *stored, size_t index)
{
    vs_replay_options wanted = options_like(cli, stored->items[index]);
    for (size_t i = 0; i < index; i++) {
        vs_replay_options earlier = options_like(cli, stored->items[i]);
        if (vs_equal(earlier.policy, wanted.policy) &&
            memcmp(&earlier.conditions, &wanted.conditions, sizeof wanted.conditions) == 0)
            return true;
    }
    return false;
}

/* A policy that only the database names is left out if it would load outside code. */
static vs_status replay_like(vs_cli *cli, const vs_trace *trace, const vs_run_list *stored,
                             vs_run_list *runs)
{
    for (size_t i = 0; i < stored->count; i++) {
        vs_replay_options options = options_like(cli, stored->items[i]);
        if (was_replayed_before(cli, stored, i))
            continue;
        vs_status status = vs_equal(options.policy, VS_RECORDED)
                               ? VS_OK
                               : vs_policy_check_bundled(options.policy, &cli->error);
        if (status == VS_OK)
            VS_TRY(vs_cli_replay_gpus(cli, trace, options, runs, &cli->error));
        else if (status == VS_BAD_INPUT)
            vs_cli_note("left out %s", cli->error.message);
        else
            return status;
    }
    return VS_OK;
}

static vs_status replay_against_label(vs_cli *cli, vs_sides *sides, vs_pair_side file_side,
                                      vs_compare_options *options)
{
    vs_run_list *stored = &sides->runs[file_side == VS_BASE ? VS_NEW : VS_BASE];
    char *workload = cli->batch.workload ? strdup(cli->batch.workload)
                                         : vs_workload_name(cli->operands.items[file_side]);
    if (!workload)
        return vs_fail_no_memory(&cli->error);
    keep_workload(stored, workload);
    free(workload);
    options->one_workload = has_one_workload(stored);
    if (vs_cli_has(cli, &vs_flag_policy) || stored->count == 0 || !options->one_workload)
        return replay_as_named(cli, sides->traces[file_side], &sides->runs[file_side]);
    return replay_like(cli, sides->traces[file_side], stored, &sides->runs[file_side]);
}

/* Gathering */

static vs_status open_side(vs_cli *cli, vs_sides *sides, vs_pair_side side, bool is_label,
                           vs_trace_source *source)
{
    const char *operand = cli->operands.items[side];
    if (is_label) {
        *source = vs_lend_stored(&sides->lender);
        return vs_cli_load_label(cli, sides->lender.store, operand, &sides->runs[side]);
    }
    VS_TRY(vs_cli_open_trace(cli, operand, &sides->traces[side], &cli->error));
    *source = vs_lend_trace(sides->traces[side]);
    return VS_OK;
}

vs_status vs_sides_gather(vs_cli *cli, vs_sides *sides, vs_compare_options *options)
{
    bool is_label[VS_SIDE_COUNT];
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        VS_TRY(
            vs_cli_is_label(cli, cli->operands.items[side], &sides->lender.store, &is_label[side]));
    bool has_file = !is_label[VS_BASE] || !is_label[VS_NEW];
    VS_TRY(has_file ? vs_cli_check_policies(cli) : vs_cli_refuse_replay_flags(cli));
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        VS_TRY(open_side(cli, sides, side, is_label[side], &options->sources[side]));
    if (!has_file)
        return VS_OK;
    if (is_label[VS_BASE] || is_label[VS_NEW])
        return replay_against_label(cli, sides, is_label[VS_BASE] ? VS_NEW : VS_BASE, options);
    options->one_workload = true;
    VS_TRY(replay_as_named(cli, sides->traces[VS_BASE], &sides->runs[VS_BASE]));
    return replay_as_named(cli, sides->traces[VS_NEW], &sides->runs[VS_NEW]);
}

void vs_sides_clear(vs_sides *sides)
{
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        vs_run_list_clear(&sides->runs[side]);
        vs_trace_free(sides->traces[side]);
    }
    vs_store_close(sides->lender.store);
}
