/* Replaying a batch, and storing its runs: those of one input in one transaction. */
#include <unistd.h>

#include "base/arith.h"
#include "base/array.h"
#include "base/text.h"
#include "batch/folders.h"
#include "batch/rest_of_step.h"
#include "model/run.h"
#include "model/workload.h"
#include "store/database.h"
#include "trace/trace.h"

static const char *const DEFAULT_POLICIES[] = {
    "recorded",   "torch",       "torch,expandable_segments:True", "torch,max_split_size_mb:128",
    "cuda-async", "cuda-malloc",
};

typedef struct replayer {
    const vs_batch *batch;
    const char *label;
    bool uses_defaults;
    bool stores;
    vs_store *store;
    vs_run_list *runs;
    size_t first_of_input;
} replayer;

/* False if the host is out of memory. */
static bool name_workload(const vs_batch *batch, const vs_batch_item *item, vs_run *run)
{
    run->input = item->input;
    return vs_replace_text(&run->workload,
                           batch->workload ? batch->workload : vs_workload_of(item->name).text);
}

vs_status vs_batch_replay_item(const vs_batch *batch, const vs_batch_item *item, vs_run **run,
                               vs_error *error)
{
    VS_TRY(vs_replay(item->trace, &item->options, run, error));
    if (name_workload(batch, item, *run))
        return VS_OK;
    vs_run_free(*run);
    *run = NULL;
    return vs_fail_no_memory(error);
}

vs_run *vs_batch_copy_run(const vs_batch *batch, const vs_run *run, const vs_batch_item *item)
{
    vs_run *copy = vs_run_copy(run);
    if (copy && vs_replace_text(&copy->trace, item->trace->name ? item->trace->name : "") &&
        name_workload(batch, item, copy)) {
        copy->spec.gpu = item->trace->gpus.items[item->options.gpu_index]->number;
        return copy;
    }
    vs_run_free(copy);
    return NULL;
}

static void *copy_run(void *context, const void *result, const vs_batch_item *item)
{
    return vs_batch_copy_run(((const replayer *)context)->batch, result, item);
}

/* A default that the trace's release lacks is left out. */
static vs_status replay_item(void *context, const vs_batch_item *item, void **result,
                             vs_error *error)
{
    const replayer *replaying = context;
    vs_run *run;
    vs_status status = vs_batch_replay_item(replaying->batch, item, &run, error);
    if (status == VS_OK &&
        (status = vs_note_rest_of_step(item->trace, &item->options, run, error)) != VS_OK) {
        vs_run_free(run);
        return status;
    }
    *result = run;
    return status == VS_BAD_INPUT && replaying->uses_defaults && item->policy > 0 ? VS_OK : status;
}

static bool repeats_earlier(const replayer *replaying, const vs_run *run)
{
    for (size_t i = replaying->first_of_input; i < replaying->runs->count; i++) {
        const vs_run *earlier = replaying->runs->items[i];
        if (earlier->spec.gpu == run->spec.gpu &&
            vs_equal(earlier->spec.allocator, run->spec.allocator))
            return true;
    }
    return false;
}

/* So that memory does not grow with the inputs. */
static void drop_timeline(const replayer *replaying, vs_run *run)
{
    if (replaying->batch->input_count == 1)
        return;
    free(run->samples);
    run->samples = NULL;
    run->sample_count = 0;
}

static vs_status collect_run(void *context, const vs_batch_item *item, void *result,
                             vs_error *error)
{
    replayer *replaying = context;
    vs_run *run = result;
    if (replaying->runs->count > replaying->first_of_input &&
        VS_LAST(replaying->runs)->input != item->input)
        replaying->first_of_input = replaying->runs->count;
    if (!replaying->stores)
        drop_timeline(replaying, run);
    bool repeats = replaying->uses_defaults && repeats_earlier(replaying, run);
    if (!repeats && vs_replace_text(&run->label, replaying->label) && VS_PUSH(replaying->runs, run))
        return VS_OK;
    vs_run_free(run);
    return repeats ? VS_OK : vs_fail_no_memory(error);
}

/* After a failure nothing more is stored, but the replays go on. */
static vs_status give_up_storing(replayer *replaying, vs_status status, vs_error *error)
{
    replaying->stores = status == VS_OK;
    if (status != VS_OK && status != VS_NO_MEMORY) {
        vs_error cause = *error;
        vs_error_set(error, status,
                     "%s; the runs are not stored. Name another file with --db, or use --no-db",
                     cause.message);
    }
    return status;
}

static vs_status store_input(void *context, size_t input, const vs_encoded_trace *trace,
                             vs_error *error)
{
    (void)input;
    replayer *replaying = context;
    size_t first = replaying->first_of_input;
    size_t end = replaying->first_of_input = replaying->runs->count;
    if (!replaying->stores || first == end)
        return VS_OK;
    vs_status status = replaying->store ? VS_OK
                                        : vs_store_open(replaying->batch->database, VS_STORE_CREATE,
                                                        &replaying->store, error);
    if (status == VS_OK)
        status = vs_store_put(replaying->store, trace->hash, &trace->bytes,
                              replaying->runs->items + first, end - first, error);
    for (size_t i = first; i < end; i++)
        drop_timeline(replaying, replaying->runs->items[i]);
    return give_up_storing(replaying, status, error);
}

/* A file that is no database is refused before the work. A new one is made only for a first run. */
static vs_status check_database(replayer *replaying, vs_error *error)
{
    const char *path = replaying->batch->database;
    if (!path || access(path, F_OK) != 0)
        return VS_OK;
    vs_status status = vs_store_open(path, VS_STORE_CREATE, &replaying->store, error);
    if (status != VS_ENVIRONMENT)
        return status;
    return vs_batch_tolerate(replaying->batch, give_up_storing(replaying, status, error), error);
}

void vs_discard_run(void *run)
{
    vs_run_free(run);
}

/* The runs of the batch start at `next`, in the order of its inputs. */
static vs_status list_unread(const vs_batch *batch, vs_run_list *runs, size_t next, vs_error *error)
{
    for (size_t input = 0; input < batch->input_count; input++) {
        size_t first = next;
        while (next < runs->count && runs->items[next]->input == input)
            next++;
        const char *name = vs_input_name(&batch->inputs[input]);
        if (next == first && !vs_notes_contain(runs->unread, runs->unread_count, name) &&
            !vs_notes_append(&runs->unread, &runs->unread_count, strdup(name)))
            return vs_fail_no_memory(error);
    }
    return VS_OK;
}

vs_status vs_replay_batch(const vs_batch *batch, const char *label, vs_run_list *runs,
                          vs_error *error)
{
    VS_TRY(vs_batch_check(batch, error));
    vs_file_batch files;
    vs_status status = vs_batch_list_files(batch, &files, error);
    vs_batch filled = files.batch;
    size_t first = runs->count;
    if (batch->policy_count == 0) {
        filled.policies = DEFAULT_POLICIES;
        filled.policy_count = VS_COUNT_OF(DEFAULT_POLICIES);
    }
    replayer replaying = {&filled,
                          label ? label : "",
                          batch->policy_count == 0,
                          batch->database != NULL,
                          .runs = runs,
                          .first_of_input = runs->count};
    if (status == VS_OK)
        status = check_database(&replaying, error);
    vs_batch_task task = {replay_item,
                          collect_run,
                          vs_discard_run,
                          &replaying,
                          replaying.stores ? store_input : NULL,
                          vs_batch_is_repeatable(&filled) ? VS_SAME_RUNS : VS_NEVER_THE_SAME,
                          copy_run};
    if (status == VS_OK)
        status = vs_batch_run(&filled, &task, error);
    if (status == VS_OK && batch->on_failure)
        status = list_unread(&filled, runs, first, error);
    vs_store_close(replaying.store);
    vs_file_batch_clear(&files);
    return status;
}
