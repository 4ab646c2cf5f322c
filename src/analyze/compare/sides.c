#include "analyze/compare/sides.h"

#include "base/arith.h"
#include "base/text.h"
#include "batch/archive.h"
#include "batch/folders.h"
#include "model/run.h"
#include "model/workload.h"
#include "replay/plan.h"

typedef struct gatherer {
    const vs_batch *batch;
    vs_comparison *comparison;
    vs_sides *sides;
    vs_input inputs[VS_SIDE_COUNT];
    vs_error *error;
} gatherer;

/* A rank that fails is left out, and the others go on. */

typedef struct failure_log {
    const vs_batch *batch;
    vs_comparison *comparison;
    bool failed;
} failure_log;

/* A file is read once for each policy, but named only once. */
static void log_failure(void *context, const vs_error *error)
{
    failure_log *log = context;
    vs_comparison *comparison = log->comparison;
    char *note = vs_format("Left out %s.", error->message);
    if (note && vs_notes_contain(comparison->notes, comparison->note_count, note)) {
        free(note);
        return;
    }
    log->failed |= !vs_notes_append(&comparison->notes, &comparison->note_count, note);
    comparison->unread++;
    log->batch->on_failure(log->batch->context, error);
}

static vs_status replay_files(const vs_batch *batch, vs_comparison *comparison, vs_run_list *runs,
                              vs_error *error)
{
    failure_log log = {batch, comparison};
    vs_batch logged = *batch;
    bool has_ranks = batch->input_count > 1 || vs_input_is_folder(batch->inputs);
    logged.database = NULL;
    logged.on_failure = has_ranks && batch->on_failure ? log_failure : NULL;
    logged.context = &log;
    VS_TRY(vs_replay_batch(&logged, NULL, runs, error));
    return log.failed ? vs_fail_no_memory(error) : VS_OK;
}

/* Appends a run for each selected GPU of a side's trace. */
static vs_status replay_side(const gatherer *gathering, vs_pair_side side,
                             const vs_replay_options *options)
{
    const char *policy = options->policy ? options->policy : VS_RECORDED;
    vs_run_list *runs = &gathering->sides->runs[side];
    vs_batch one = *gathering->batch;
    const vs_trace *trace = gathering->comparison->archive->inputs[side].trace;
    one.inputs = trace ? &(vs_input){.trace = trace} : &gathering->inputs[side];
    one.policies = &policy;
    one.input_count = one.policy_count = 1;
    one.replay = *options;
    if (trace)
        one.edits = 0;
    vs_status status = replay_files(&one, gathering->comparison, runs, gathering->error);
    VS_EACH (run, runs)
        (*run)->input = side;
    return status;
}

/* Under each policy of the batch; with none, under `recorded`. */
static vs_status replay_as_named(const gatherer *gathering, vs_pair_side side)
{
    const vs_batch *batch = gathering->batch;
    vs_replay_options options = batch->replay;
    for (size_t i = 0; i < vs_max(batch->policy_count, 1); i++) {
        options.policy = batch->policy_count ? batch->policies[i] : NULL;
        if (!vs_batch_repeats_policy(batch, i))
            VS_TRY(replay_side(gathering, side, &options));
    }
    return VS_OK;
}

/* A trace against a label */

typedef bool run_test(const vs_run *run, const void *wanted);

static bool has_workload(const vs_run *run, const void *name)
{
    return vs_equal(run->workload, name) || vs_equal(vs_run_workload(run).text, name);
}

static bool has_file_name(const vs_run *run, const void *path)
{
    return vs_equal(vs_base_name(run->trace), vs_base_name(path));
}

static bool has_edits(const vs_run *run, const void *edits)
{
    return run->spec.edits == *(const unsigned *)edits;
}

static size_t count_passing(const vs_run_list *runs, run_test *test, const void *wanted)
{
    size_t count = 0;
    VS_EACH (run, runs)
        count += test(*run, wanted);
    return count;
}

/* Keeps the runs that pass the test, unless none does. */
static void narrow(vs_run_list *runs, run_test *test, const void *wanted)
{
    if (count_passing(runs, test, wanted) == 0)
        return;
    size_t kept = 0;
    VS_EACH (run, runs) {
        if (test(*run, wanted))
            runs->items[kept++] = *run;
        else
            vs_run_free(*run);
    }
    runs->count = kept;
}

/* The caller's own conditions go before those of the stored run. */
static vs_replay_options options_like(const vs_batch *batch, const vs_run *stored)
{
    const vs_conditions *given = &batch->replay.conditions;
    vs_replay_options options = vs_options_like(stored, given->plugin_path);
    if (given->capacity || given->limit) {
        options.conditions.capacity = given->capacity;
        options.conditions.limit = given->limit;
    }
    if (given->total_memory)
        options.conditions.total_memory = given->total_memory;
    return options;
}

static bool was_replayed_before(const vs_batch *batch, const vs_run_list *stored, size_t index)
{
    vs_replay_options wanted = options_like(batch, stored->items[index]);
    for (size_t i = 0; i < index; i++) {
        vs_replay_options earlier = options_like(batch, stored->items[i]);
        if (vs_equal(earlier.policy, wanted.policy) &&
            earlier.conditions.capacity == wanted.conditions.capacity &&
            earlier.conditions.limit == wanted.conditions.limit &&
            earlier.conditions.total_memory == wanted.conditions.total_memory &&
            vs_same_profile(earlier.profile, wanted.profile))
            return true;
    }
    return false;
}

/* A policy that only the database names is left out if it would load outside code. */
static vs_status replay_like(const gatherer *gathering, vs_pair_side side,
                             const vs_run_list *stored)
{
    vs_comparison *comparison = gathering->comparison;
    for (size_t i = 0; i < stored->count; i++) {
        if (was_replayed_before(gathering->batch, stored, i))
            continue;
        vs_replay_options options = options_like(gathering->batch, stored->items[i]);
        vs_status status = vs_check_run_is_safe(stored->items[i], gathering->error);
        if (status == VS_OK)
            status = replay_side(gathering, side, &options);
        else if (status == VS_BAD_INPUT)
            status = vs_notes_append(&comparison->notes, &comparison->note_count,
                                     vs_format("Left out %s.", gathering->error->message))
                         ? VS_OK
                         : vs_fail_no_memory(gathering->error);
        VS_TRY(status);
    }
    return VS_OK;
}

static vs_status replay_against_label(const gatherer *gathering, vs_pair_side side)
{
    const vs_batch *batch = gathering->batch;
    vs_run_list *stored = &gathering->sides->runs[side == VS_BASE ? VS_NEW : VS_BASE];
    const char *name = vs_input_name(&gathering->inputs[side]);
    if (vs_input_is_folder(&gathering->inputs[side]))
        return batch->policy_count || stored->count == 0 ? replay_as_named(gathering, side)
                                                         : replay_like(gathering, side, stored);
    narrow(stored, has_workload, batch->workload ? batch->workload : vs_workload_of(name).text);
    narrow(stored, has_file_name, name);
    narrow(stored, has_edits, &batch->edits);
    narrow(stored, has_edits, &(unsigned){0});
    gathering->sides->one_workload =
        stored->count == 0 ||
        count_passing(stored, has_workload, vs_run_workload(stored->items[0]).text) ==
            stored->count;
    if (batch->policy_count || stored->count == 0 || !gathering->sides->one_workload)
        return replay_as_named(gathering, side);
    return replay_like(gathering, side, stored);
}

static vs_status open_side(const gatherer *gathering, vs_pair_side side)
{
    vs_archive *archive = gathering->comparison->archive;
    const vs_input *input = &gathering->inputs[side];
    vs_kept_trace *kept = &archive->inputs[side];
    if (vs_input_is_folder(input))
        return VS_OK;
    return input->label ? vs_archive_load_label(archive, gathering->batch, input->label,
                                                &gathering->sides->runs[side], gathering->error)
                        : vs_batch_open(gathering->batch, input, &kept->trace, &kept->owned,
                                        gathering->error);
}

vs_status vs_sides_gather(const vs_batch *batch, vs_comparison *comparison, vs_sides *sides,
                          vs_error *error)
{
    gatherer gathering = {batch, comparison, sides, {batch->inputs[0], batch->inputs[1]}, error};
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        VS_TRY(vs_archive_resolve(comparison->archive, batch, &gathering.inputs[side], error));
    bool base_is_label = gathering.inputs[VS_BASE].label != NULL;
    bool new_is_label = gathering.inputs[VS_NEW].label != NULL;
    VS_TRY(base_is_label && new_is_label ? vs_batch_check_for_labels(batch, error)
                                         : vs_batch_check(batch, error));
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        VS_TRY(open_side(&gathering, side));
    if (base_is_label != new_is_label)
        return replay_against_label(&gathering, base_is_label ? VS_NEW : VS_BASE);
    sides->one_workload = !base_is_label && !vs_input_is_folder(&gathering.inputs[VS_BASE]) &&
                          !vs_input_is_folder(&gathering.inputs[VS_NEW]);
    for (vs_pair_side side = 0; !base_is_label && side < VS_SIDE_COUNT; side++)
        VS_TRY(replay_as_named(&gathering, side));
    return VS_OK;
}

vs_status vs_sides_replay_policies(const vs_batch *batch, vs_comparison *comparison,
                                   vs_sides *sides, vs_error *error)
{
    vs_batch one = *batch;
    one.policy_count = 1;
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        one.policies = (const char *const *)&comparison->names[side];
        VS_TRY(replay_files(&one, comparison, &sides->runs[side], error));
    }
    return VS_OK;
}
