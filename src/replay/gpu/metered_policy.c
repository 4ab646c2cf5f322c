/* The table in front of a policy on a real GPU. Its state is the meter.
 *
 * Each block is painted with a word that no other has, and checked when it becomes reusable. If two
 * blocks in use ever share a byte, the later one's paint spoils the earlier one's.
 */
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "replay/gpu/gpu_meter.h"

typedef struct block {
    vs_node in_use;
    vs_node pending;
    vs_span span;
    vs_handle handle; /* the policy's */
} block;

/* Multiplying by an odd number keeps them distinct, and makes neighbours differ in every byte. */
static uint32_t pattern_of(const block *painted)
{
    return (uint32_t)painted->in_use.key * 0x9e3779b1U;
}

static vs_status paint(vs_gpu_meter *meter, const block *fresh, vs_stream stream)
{
    vs_card *card = meter->card;
    if (meter->pool)
        VS_TRY(vs_card_synchronize(card, stream)); /* its blocks are valid in stream order only */
    else if (!vs_driver_holds(meter->driver, fresh->span))
        return vs_fail(card->error, VS_POLICY_FAULT,
                       "the policy placed %s at 0x%" PRIx64 ", outside the memory that it holds",
                       VS_SIZE(fresh->span.size), fresh->span.address);
    return vs_card_require(card, vs_paint(meter->painter, fresh->span, pattern_of(fresh)));
}

static vs_status check(vs_gpu_meter *meter, const block *painted)
{
    if (!meter->painter)
        return VS_OK;
    bool intact = false;
    uint64_t start = vs_nanoseconds();
    VS_TRY(vs_card_require(
        meter->card, vs_paint_check(meter->painter, painted->span, pattern_of(painted), &intact)));
    meter->reading_ns += vs_nanoseconds() - start;
    meter->touched++;
    if (intact)
        return VS_OK;
    return vs_fail(meter->card->error, VS_POLICY_FAULT,
                   "blocks overlap on the GPU: request %s (%s at 0x%" PRIx64
                   ") was overwritten while it was in use",
                   VS_COUNT(painted->in_use.key), VS_SIZE(painted->span.size),
                   painted->span.address);
}

static vs_status retire(vs_gpu_meter *meter, block *used)
{
    VS_TRY(check(meter, used));
    vs_tree_remove(&meter->blocks, &used->in_use);
    vs_slab_give(&meter->records, used);
    return VS_OK;
}

vs_status vs_metered_complete(vs_gpu_meter *meter, vs_event_id event)
{
    vs_node *node = vs_tree_find(&meter->pending, event);
    if (!node)
        return VS_OK;
    vs_tree_remove(&meter->pending, node);
    return retire(meter, VS_OWNER(node, block, pending));
}

static vs_status create(const vs_policy_config *config, void **state)
{
    vs_gpu_meter *meter = vs_gpu_meter_of(config->device);
    meter->records.record_size = sizeof(block);
    meter->driver = VS_OWNER(config->device, vs_driver, device);
    *state = meter;
    return meter->policy->create(config, &meter->state);
}

/* Checks the blocks that were never freed, without disturbing the message of a pass that failed. */
static void destroy(void *state)
{
    vs_gpu_meter *meter = state;
    vs_error *error = meter->card->error;
    vs_error before = *error;
    for (vs_node *node = vs_tree_first(&meter->blocks); node && meter->at_end.status == VS_OK;
         node = vs_tree_next(node)) {
        if (check(meter, VS_OWNER(node, block, in_use)) != VS_OK)
            meter->at_end = *error;
    }
    meter->policy->destroy(meter->state);
    *error = before;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    vs_gpu_meter *meter = state;
    block *fresh = vs_slab_take(&meter->records);
    if (!fresh || !VS_RESERVE(&meter->latencies, 1))
        return vs_fail_no_memory(meter->card->error);

    uint64_t start = vs_nanoseconds() - meter->reading_ns;
    vs_status status = meter->policy->allocate(meter->state, request, placement);
    meter->latencies.items[meter->latencies.count++] = vs_nanoseconds() - meter->reading_ns - start;
    if (status != VS_OK) {
        vs_slab_give(&meter->records, fresh);
        return status;
    }
    *fresh = (block){.in_use.key = meter->latencies.count,
                     .span = {placement->address, placement->size},
                     .handle = placement->handle};
    placement->handle.pointer = fresh;
    if (meter->pool)
        fresh->span.size = request->size; /* the driver refuses to fill its own padding */
    if (meter->painter)
        VS_TRY(paint(meter, fresh, request->stream));
    vs_tree_insert(&meter->blocks, &fresh->in_use);
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    vs_gpu_meter *meter = state;
    block *used = handle.pointer;
    vs_handle inner = used->handle;
    VS_TRY(retire(meter, used));
    return meter->policy->free(meter->state, inner, stream);
}

static vs_status defer_free(void *state, vs_handle handle, vs_stream user, vs_event_id event)
{
    vs_gpu_meter *meter = state;
    block *used = handle.pointer;
    used->pending = (vs_node){.key = event};
    vs_tree_insert(&meter->pending, &used->pending);
    return meter->policy->defer_free(meter->state, used->handle, user, event);
}

static vs_status complete_free(void *state, vs_handle handle)
{
    vs_gpu_meter *meter = state;
    const block *used = handle.pointer;
    vs_handle inner = used->handle;
    VS_TRY(vs_metered_complete(meter, (vs_event_id)used->pending.key));
    return meter->policy->complete_free(meter->state, inner);
}

static vs_status synchronize(void *state, vs_stream stream)
{
    vs_gpu_meter *meter = state;
    VS_TRY(vs_card_synchronize(meter->card, stream));
    return meter->policy->synchronize ? meter->policy->synchronize(meter->state, stream) : VS_OK;
}

static vs_status flush(void *state, vs_pool pool)
{
    vs_gpu_meter *meter = state;
    return meter->policy->flush(meter->state, pool);
}

static vs_status trim(void *state, uint64_t keep)
{
    vs_gpu_meter *meter = state;
    return meter->policy->trim(meter->state, keep);
}

static vs_status change_pool(void *state, vs_pool pool, vs_pool_change change)
{
    vs_gpu_meter *meter = state;
    return meter->policy->change_pool(meter->state, pool, change);
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    vs_gpu_meter *meter = state;
    meter->policy->counters(meter->state, counters);
}

static void walk(void *state, const vs_walker *walker)
{
    vs_gpu_meter *meter = state;
    meter->policy->walk(meter->state, walker);
}

vs_policy vs_metered_policy(const vs_policy *policy)
{
    vs_policy table = *policy;
    table.create = create;
    table.destroy = destroy;
    table.allocate = allocate;
    table.free = free_block;
    table.synchronize = synchronize;
    table.defer_free = policy->defer_free ? defer_free : NULL;
    table.complete_free = policy->complete_free ? complete_free : NULL;
    table.trim = policy->trim ? trim : NULL;
    table.flush = policy->flush ? flush : NULL;
    table.change_pool = policy->change_pool ? change_pool : NULL;
    table.counters = policy->counters ? read_counters : NULL;
    table.walk = policy->walk ? walk : NULL;
    table.adopt = NULL;
    table.restore = NULL;
    return table;
}
