#include "analyze/recommend/peers.h"

#include <string.h>

#include "base/arith.h"
#include "batch/batch.h"

typedef struct peer_task {
    const vs_proposal *proposals;
    size_t count;
    vs_trial *worst; /* by proposal, of the peers so far */
} peer_task;

/* A rank whose recording cannot show a change's effect leaves its trial zeroed: it claims nothing.
 */
static vs_status try_proposal(const vs_recommender *peer, const vs_proposal *proposal,
                              vs_trial *trial, vs_error *error)
{
    vs_trace *edited = NULL;
    vs_status status = proposal->edit
                           ? vs_trace_edit(peer->setup.pass.trace, proposal->edit, &edited, error)
                           : VS_OK;
    if (status != VS_OK)
        return status == VS_BAD_INPUT ? VS_OK : status;
    status =
        vs_try_as_peer(peer, proposal->policy, edited, proposal->trial->min_capacity, trial, error);
    vs_trace_free(edited);
    return status;
}

static vs_status run_item(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    const peer_task *task = context;
    if (item->trace->gpus.items[item->options.gpu_index]->allocations.count == 0)
        return VS_OK;
    vs_trial *trials = vs_zeroed(task->count, sizeof *trials);
    if (!trials)
        return vs_fail_no_memory(error);
    vs_recommender peer;
    vs_status opened = vs_recommender_open(&peer, item->trace, NULL, &item->options, error);
    vs_status status = opened == VS_BAD_INPUT ? VS_OK : opened;
    for (size_t i = 0; opened == VS_OK && status == VS_OK && i < task->count; i++)
        status = try_proposal(&peer, &task->proposals[i], &trials[i], error);
    vs_recommender_close(&peer);
    if (status == VS_OK)
        *result = trials;
    else
        free(trials);
    return status;
}

static void *copy_trials(void *context, const void *result, const vs_batch_item *item)
{
    (void)item;
    size_t size = ((const peer_task *)context)->count * sizeof(vs_trial);
    void *copy = malloc(size);
    return copy ? memcpy(copy, result, size) : NULL;
}

/* A smallest capacity of 0 is unknown, and stays so. */
static void take_worse(vs_trial *kept, const vs_trial *other)
{
    kept->claims.fits &= other->claims.fits && (other->gets_through || other->claims.fails);
    kept->metrics.peak_reserved = vs_max(kept->metrics.peak_reserved, other->metrics.peak_reserved);
    kept->metrics.syncs = vs_max(kept->metrics.syncs, other->metrics.syncs);
    if (!other->claims.fails)
        return;
    kept->gets_through &= other->gets_through;
    kept->effort = (vs_effort){vs_max(kept->effort.retries, other->effort.retries),
                               vs_max(kept->effort.syncs, other->effort.syncs),
                               vs_max(kept->effort.driver_us, other->effort.driver_us)};
    kept->unlimited_peak = vs_max(kept->unlimited_peak, other->unlimited_peak);
    if (kept->min_capacity && (!other->min_capacity || other->min_capacity > kept->min_capacity)) {
        kept->min_capacity = other->min_capacity;
        kept->syncs_in_min_capacity = other->syncs_in_min_capacity;
    }
}

static vs_status collect(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    (void)item;
    (void)error;
    const peer_task *task = context;
    const vs_trial *trials = result;
    for (size_t i = 0; i < task->count; i++)
        take_worse(&task->worst[i], &trials[i]);
    free(result);
    return VS_OK;
}

vs_status vs_try_on_peers(const vs_recommender *recommender, const vs_proposal *proposals,
                          size_t count, vs_error *error)
{
    if (!recommender->peers || count == 0)
        return VS_OK;
    peer_task task = {proposals, count, vs_zeroed(count, sizeof(vs_trial))};
    if (!task.worst)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        task.worst[i] = *proposals[i].trial;
    const vs_batch *batch = &recommender->peers->batch;
    vs_sameness sameness = vs_batch_is_repeatable(batch) ? VS_SAME_FIGURES : VS_NEVER_THE_SAME;
    vs_status status = vs_batch_run(
        batch, &(vs_batch_task){run_item, collect, free, &task, .sameness = sameness, copy_trials},
        error);
    for (size_t i = 0; i < count; i++)
        *proposals[i].trial = task.worst[i];
    free(task.worst);
    return status;
}
