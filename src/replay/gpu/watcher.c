/* The table in front of a policy on a real GPU. Its state is the bench.
 *
 * Each block is painted with a word that no other has, and checked when it becomes reusable. If two
 * blocks in use ever share a byte, the later one's paint spoils the earlier one's.
 */
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "replay/gpu/bench.h"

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

static vs_status paint(vs_bench *bench, const block *fresh, vs_stream stream)
{
    vs_card *card = bench->card;
    if (bench->pool)
        VS_TRY(vs_card_synchronize(card, stream)); /* its blocks are valid in stream order only */
    else if (!vs_driver_holds(bench->driver, fresh->span))
        return vs_fail(card->error, VS_POLICY_FAULT,
                       "the policy placed %s at 0x%" PRIx64 ", outside the memory that it holds",
                       VS_SIZE(fresh->span.size), fresh->span.address);
    return vs_card_require(card, vs_paint(bench->painter, fresh->span, pattern_of(fresh)));
}

static vs_status check(vs_bench *bench, const block *painted)
{
    if (!bench->painter)
        return VS_OK;
    bool intact = false;
    uint64_t start = vs_nanoseconds();
    VS_TRY(vs_card_require(
        bench->card, vs_paint_check(bench->painter, painted->span, pattern_of(painted), &intact)));
    bench->reading_ns += vs_nanoseconds() - start;
    bench->touched++;
    if (intact)
        return VS_OK;
    return vs_fail(bench->card->error, VS_POLICY_FAULT,
                   "blocks overlap on the GPU: request %s (%s at 0x%" PRIx64
                   ") was overwritten while it was in use",
                   VS_COUNT(painted->in_use.key), VS_SIZE(painted->span.size),
                   painted->span.address);
}

static vs_status retire(vs_bench *bench, block *used)
{
    VS_TRY(check(bench, used));
    vs_tree_remove(&bench->blocks, &used->in_use);
    vs_slab_give(&bench->records, used);
    return VS_OK;
}

vs_status vs_watcher_complete(vs_bench *bench, vs_event_id event)
{
    vs_node *node = vs_tree_find(&bench->pending, event);
    if (!node)
        return VS_OK;
    vs_tree_remove(&bench->pending, node);
    return retire(bench, VS_OWNER(node, block, pending));
}

static vs_status create(const vs_policy_config *config, void **state)
{
    vs_bench *bench = vs_bench_of(config->device);
    bench->records.record_size = sizeof(block);
    bench->driver = VS_OWNER(config->device, vs_driver, device);
    *state = bench;
    return bench->policy->create(config, &bench->state);
}

/* Checks the blocks that were never freed, without disturbing the message of a pass that failed. */
static void destroy(void *state)
{
    vs_bench *bench = state;
    vs_error *error = bench->card->error;
    vs_error before = *error;
    for (vs_node *node = vs_tree_first(&bench->blocks); node && bench->at_end.status == VS_OK;
         node = vs_tree_next(node)) {
        if (check(bench, VS_OWNER(node, block, in_use)) != VS_OK)
            bench->at_end = *error;
    }
    bench->policy->destroy(bench->state);
    *error = before;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    vs_bench *bench = state;
    block *fresh = vs_slab_take(&bench->records);
    if (!fresh || !VS_RESERVE(&bench->latencies, 1))
        return vs_fail_no_memory(bench->card->error);

    uint64_t start = vs_nanoseconds() - bench->reading_ns;
    vs_status status = bench->policy->allocate(bench->state, request, placement);
    bench->latencies.items[bench->latencies.count++] = vs_nanoseconds() - bench->reading_ns - start;
    if (status != VS_OK) {
        vs_slab_give(&bench->records, fresh);
        return status;
    }
    *fresh = (block){.in_use.key = bench->latencies.count,
                     .span = {placement->address, placement->size},
                     .handle = placement->handle};
    placement->handle.pointer = fresh;
    if (bench->pool)
        fresh->span.size = request->size; /* the driver refuses to fill its own padding */
    if (bench->painter)
        VS_TRY(paint(bench, fresh, request->stream));
    vs_tree_insert(&bench->blocks, &fresh->in_use);
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    vs_bench *bench = state;
    block *used = handle.pointer;
    vs_handle inner = used->handle;
    VS_TRY(retire(bench, used));
    return bench->policy->free(bench->state, inner, stream);
}

static vs_status defer_free(void *state, vs_handle handle, vs_stream user, vs_event_id event)
{
    vs_bench *bench = state;
    block *used = handle.pointer;
    used->pending = (vs_node){.key = event};
    vs_tree_insert(&bench->pending, &used->pending);
    return bench->policy->defer_free(bench->state, used->handle, user, event);
}

static vs_status complete_free(void *state, vs_handle handle)
{
    vs_bench *bench = state;
    const block *used = handle.pointer;
    vs_handle inner = used->handle;
    VS_TRY(vs_watcher_complete(bench, (vs_event_id)used->pending.key));
    return bench->policy->complete_free(bench->state, inner);
}

static vs_status synchronize(void *state, vs_stream stream)
{
    vs_bench *bench = state;
    VS_TRY(vs_card_synchronize(bench->card, stream));
    return bench->policy->synchronize ? bench->policy->synchronize(bench->state, stream) : VS_OK;
}

static vs_status flush(void *state, vs_pool pool)
{
    vs_bench *bench = state;
    return bench->policy->flush(bench->state, pool);
}

static vs_status change_pool(void *state, vs_pool pool, vs_pool_change change)
{
    vs_bench *bench = state;
    return bench->policy->change_pool(bench->state, pool, change);
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    vs_bench *bench = state;
    bench->policy->counters(bench->state, counters);
}

static void walk(void *state, const vs_walker *walker)
{
    vs_bench *bench = state;
    bench->policy->walk(bench->state, walker);
}

vs_policy vs_watcher_table(const vs_policy *policy)
{
    vs_policy table = *policy;
    table.create = create;
    table.destroy = destroy;
    table.allocate = allocate;
    table.free = free_block;
    table.synchronize = synchronize;
    table.defer_free = policy->defer_free ? defer_free : NULL;
    table.complete_free = policy->complete_free ? complete_free : NULL;
    table.flush = policy->flush ? flush : NULL;
    table.change_pool = policy->change_pool ? change_pool : NULL;
    table.counters = policy->counters ? read_counters : NULL;
    table.walk = policy->walk ? walk : NULL;
    table.adopt = NULL;
    table.restore = NULL;
    return table;
}
