/* share-pools: each CUDA graph is captured in the pool of the first, for as long as any lives. */
#include "remedy/edits.h"

/* A pool with flags is a MemPool. */
static bool is_graph_pool(const vs_gpu *gpu, uint32_t pool)
{
    return pool != 0 && gpu->pools.items[pool].flags == 0;
}

vs_obstacle vs_check_share_pools(const vs_edit_target *target)
{
    const vs_gpu *gpu = target->program->gpu;
    size_t count = 0;
    for (uint32_t pool = 0; pool < gpu->pools.count; pool++)
        count += is_graph_pool(gpu, pool);
    if (count < 2)
        return vs_changes_nothing("it has no two CUDA graphs with pools of their own");
    if (vs_gpu_has_mode(gpu, VS_MODE_RESTORED))
        return vs_cannot_tell("torch.compile manages the pools of its graphs");
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (is_graph_pool(gpu, gpu->allocations.items[i].pool))
            return vs_cannot_tell(VS_MID_RUN);
    }
    VS_EACH (segment, &gpu->initial_segments) {
        if (is_graph_pool(gpu, segment->pool))
            return vs_cannot_tell(VS_MID_RUN);
    }
    return vs_applies();
}

typedef struct sharing {
    uint16_t *shared; /* by pool: the one that stands in for it, or 0 while it has no owner */
    uint16_t current;
    size_t owners; /* of the current one */
} sharing;

static uint16_t join(sharing *pools, uint32_t pool)
{
    if (pools->shared[pool] == 0) {
        pools->current = pools->owners++ ? pools->current : (uint16_t)pool;
        pools->shared[pool] = pools->current;
    }
    return pools->shared[pool];
}

static void share_event(sharing *pools, vs_event *event)
{
    uint32_t pool = event->subject;
    if (event->kind == VS_EVENT_POOL_ENTER || pools->shared[pool])
        event->subject = join(pools, pool);
    else
        event->kind = VS_EVENT_DROPPED;
    if (event->kind != VS_EVENT_POOL_ABANDON)
        return;
    pools->shared[pool] = 0;
    if (--pools->owners > 0)
        event->kind = VS_EVENT_DROPPED;
}

static bool names_pool(const vs_event *event)
{
    return event->kind == VS_EVENT_POOL_ENTER || event->kind == VS_EVENT_POOL_LEAVE ||
           event->kind == VS_EVENT_POOL_ABANDON || event->kind == VS_EVENT_EMPTY_CACHE;
}

void vs_share_pools(vs_edit_target *target)
{
    vs_editor *editor = &target->editor;
    const vs_gpu *gpu = editor->source;
    sharing pools = {vs_zeroed(gpu->pools.count, sizeof(uint16_t))};
    editor->failed |= !pools.shared;
    for (size_t i = 0; pools.shared && i < gpu->events.count; i++) {
        vs_event *event = &editor->events[i];
        if (names_pool(event) && is_graph_pool(gpu, event->subject))
            share_event(&pools, event);
        if (!vs_event_requests(event))
            continue;
        uint16_t *pool = &editor->allocations.items[event->subject].allocation.pool;
        *pool = is_graph_pool(gpu, *pool) ? join(&pools, *pool) : *pool;
    }
    free(pools.shared);
}
