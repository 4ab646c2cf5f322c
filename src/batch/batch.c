/* With many inputs the threads take one each, and with few they share the items of one. An input's
 * results are collected as soon as its turn has come. */
#include "batch/batch.h"

#include <pthread.h>

#include "base/arith.h"
#include "base/text.h"
#include "batch/reuse.h"
#include "device/cuda/card.h"
#include "replay/plan.h"
#include "replay/pool.h"
#include "trace/binary.h"

typedef struct outcome {
    vs_batch_item item;
    vs_fingerprint fingerprint; /* if results are reused */
    void *result;
    vs_error error;
} outcome;

/* The work on one input. */
typedef struct job {
    const vs_batch_task *task;
    vs_reuse *reuse; /* or NULL */
    const vs_trace *trace;
    vs_encoded_trace encoded;
    VS_ARRAY(outcome) outcomes;
    vs_error error;
    bool done;
} job;

typedef struct loop {
    const vs_batch *batch;
    vs_workers within_input;
    job *jobs;

    pthread_mutex_t lock; /* guards the rest, and each job's `done` */
    size_t next_to_collect;
    vs_error failure;
} loop;

vs_status vs_batch_check(const vs_batch *batch, vs_error *error)
{
    const char *device = batch->replay.device;
    VS_TRY(vs_device_check(device, error));
    for (size_t i = 0; i < batch->policy_count; i++)
        VS_TRY(vs_policy_check(batch->policies[i], &batch->replay.conditions, error));
    return device && !vs_equal(device, "sim") ? vs_card_check(device, error) : VS_OK;
}

static bool is_simulated(const vs_batch *batch)
{
    return !batch->replay.device || vs_equal(batch->replay.device, "sim");
}

bool vs_batch_is_repeatable(const vs_batch *batch)
{
    for (size_t i = 0; i < batch->policy_count; i++) {
        if (!vs_policy_is_recorded(batch->policies[i]) &&
            vs_policy_check_bundled(batch->policies[i], &(vs_error){0}) != VS_OK)
            return false;
    }
    return is_simulated(batch);
}

vs_status vs_batch_tolerate(const vs_batch *batch, vs_status status, const vs_error *error)
{
    if (status == VS_OK || status == VS_NO_MEMORY || !batch->on_failure)
        return status;
    batch->on_failure(batch->context, error);
    return VS_OK;
}

typedef struct copier {
    const vs_batch_task *task;
    const vs_batch_item *item;
} copier;

static void *copy_for_item(void *context, const void *result)
{
    const copier *wanted = context;
    return wanted->task->copy(wanted->task->context, result, wanted->item);
}

static vs_status run_or_reuse(const job *work, outcome *next)
{
    const vs_batch_task *task = work->task;
    copier wanted = {task, &next->item};
    vs_reuse_key key = {next->fingerprint, next->item.policy};
    vs_reuse_entry *claimed = NULL;
    if (work->reuse)
        next->result = vs_reuse_look_up(work->reuse, &key, copy_for_item, &wanted, &claimed);
    if (next->result)
        return VS_OK;
    vs_status status = task->run(task->context, &next->item, &next->result, &next->error);
    if (claimed)
        vs_reuse_keep(work->reuse, claimed,
                      status == VS_OK && next->result ? copy_for_item(&wanted, next->result)
                                                      : NULL);
    return status;
}

/* Encoding a trace takes as long as several replays, so it goes first. */
static vs_status run_item(void *context, size_t index, vs_error *error)
{
    job *work = context;
    const vs_batch_task *task = work->task;
    bool encodes = task->keep_trace != NULL;
    if (encodes && index == 0)
        return vs_binary_write_quickly(work->trace, &work->encoded.bytes, work->encoded.hash,
                                       error);
    outcome *next = &work->outcomes.items[index - encodes];
    next->error.status = run_or_reuse(work, next);
    return VS_OK;
}

static vs_status run_items(const loop *shared, size_t input, job *work)
{
    const vs_batch *batch = shared->batch;
    vs_batch_item item = {.input = input,
                          .name = vs_input_name(&batch->inputs[input]),
                          .gpu_count = work->trace->gpus.count,
                          .options = batch->replay,
                          .trace = work->trace};
    for (size_t gpu = 0; gpu < item.gpu_count; gpu++) {
        if (!vs_batch_selects(batch, work->trace, gpu))
            continue;
        vs_fingerprint fingerprint = {0};
        if (work->reuse)
            fingerprint = vs_fingerprint_of(work->trace, gpu, work->task->sameness);
        for (item.policy = 0; item.policy < vs_max(batch->policy_count, 1); item.policy++) {
            item.options.gpu_index = gpu;
            item.options.policy = batch->policy_count ? batch->policies[item.policy] : NULL;
            if (!VS_PUSH(&work->outcomes, (outcome){item, fingerprint}))
                return vs_fail_no_memory(&work->error);
        }
    }
    size_t count = work->outcomes.count;
    VS_EACH (next, &work->outcomes)
        next->item.workers = vs_workers_share(&shared->within_input, count);
    vs_workers workers = shared->within_input;
    workers.progress = count > 1 ? workers.progress : NULL;
    return vs_for_each(&workers, count + (work->task->keep_trace != NULL), run_item, work,
                       &work->error);
}

static void note_failure(loop *shared, vs_status status, vs_error *error)
{
    error->status = status;
    if (shared->failure.status == VS_OK && vs_batch_tolerate(shared->batch, status, error) != VS_OK)
        shared->failure = *error;
}

static void collect(loop *shared, job *work)
{
    const vs_batch_task *task = work->task;
    note_failure(shared, work->error.status, &work->error);
    VS_EACH (next, &work->outcomes) {
        vs_status status = next->error.status;
        next->item.trace = NULL;
        if (next->result && (status || work->error.status || shared->failure.status))
            task->discard(next->result);
        else if (next->result)
            status = task->collect(task->context, &next->item, next->result, &next->error);
        if (next->error.status != VS_OK && next->error.status != VS_NO_MEMORY && !next->result)
            vs_error_prefix(&next->error, "%s: ", next->item.name);
        note_failure(shared, status, &next->error);
    }
    if (task->keep_trace && work->error.status == VS_OK && shared->failure.status == VS_OK)
        note_failure(
            shared,
            task->keep_trace(task->context, shared->next_to_collect, &work->encoded, &work->error),
            &work->error);
    free(work->outcomes.items);
    vs_buffer_clear(&work->encoded.bytes);
}

static vs_status run_job(void *context, size_t input, vs_error *error)
{
    loop *shared = context;
    job *work = &shared->jobs[input];
    vs_trace *owned;
    vs_status status = vs_batch_open(shared->batch, &shared->batch->inputs[input], &work->trace,
                                     &owned, &work->error);
    work->error.status = status == VS_OK ? run_items(shared, input, work) : status;
    vs_trace_free(owned);

    pthread_mutex_lock(&shared->lock);
    work->done = true;
    for (size_t *next = &shared->next_to_collect;
         *next < shared->batch->input_count && shared->jobs[*next].done; ++*next)
        collect(shared, &shared->jobs[*next]);
    *error = shared->failure;
    pthread_mutex_unlock(&shared->lock);
    return error->status;
}

vs_status vs_batch_run(const vs_batch *batch, const vs_batch_task *task, vs_error *error)
{
    VS_TRY(vs_batch_check(batch, error));
    vs_workers workers = batch->workers;
    /* Runs on a real GPU would disturb each other's measurements. */
    if (!is_simulated(batch))
        workers.threads = 1;
    loop shared = {batch, vs_workers_share(&workers, batch->input_count),
                   vs_zeroed(batch->input_count, sizeof(job)), PTHREAD_MUTEX_INITIALIZER};
    if (!shared.jobs)
        return vs_fail_no_memory(error);
    vs_reuse *reuse = task->sameness && batch->input_count > 1 ? vs_reuse_new(task->discard) : NULL;
    for (size_t i = 0; i < batch->input_count; i++)
        shared.jobs[i] = (job){task, reuse};
    workers.progress = batch->input_count > 1 ? workers.progress : NULL;
    vs_status status = vs_for_each(&workers, batch->input_count, run_job, &shared, error);
    vs_reuse_free(reuse);
    free(shared.jobs);
    return status;
}
