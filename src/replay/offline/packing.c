#include "replay/offline/packing.h"

#include "base/arith.h"
#include "base/number.h"
#include "replay/offline/packer.h"

/* A quick search takes about a twentieth of a second. One packing takes 50 steps a block or more.
 */
#define QUICK_WORK 4000000
#define QUICK_BLOCK_LIMIT (QUICK_WORK / 80)

/* Time 0 is the start, and event N happens at N + 1. */
typedef struct block {
    uint32_t allocation;
    uint32_t owner; /* the allocation whose offset it takes: itself, unless it is restored */
    uint32_t start;
    uint32_t end; /* 0 if it is left out */
    vs_pool pool;
} block;

typedef struct pool_use {
    uint32_t abandoned; /* when, for the last time; 0 if it lives to the end */
    size_t first;       /* among the sorted blocks */
    size_t count;
} pool_use;

typedef struct planner {
    const vs_gpu *gpu;
    block *blocks; /* by allocation, until they are sorted */
    pool_use *pools;
    vs_timed_block *lifetimes; /* one for each private pool in use, then one for each block */
    uint32_t end;
    uint64_t work_per_block; /* 0 is no limit */
} planner;

static bool pack_blocks(const planner *plan, vs_timed_block *blocks, size_t count, uint64_t step,
                        uint64_t *height)
{
    uint64_t most_work = plan->work_per_block ? plan->work_per_block * count : UINT64_MAX;
    return vs_pack_blocks(blocks, count, step, most_work, height);
}

/* A failure that the program got past is as optional as a trial workspace. */
static bool is_optional(const vs_gpu *gpu, const vs_event *event)
{
    return event->mode == VS_MODE_OPTIONAL ||
           (event->kind == VS_EVENT_FAILED && event - gpu->events.items != gpu->final_failure);
}

static void begin_block(planner *plan, const vs_event *event, uint32_t now)
{
    block *begun = &plan->blocks[event->subject];
    begun->start = now;
    begun->end = event->kind == VS_EVENT_FAILED ? now + 1 : plan->end;
    uint32_t origin = vs_map_get(&plan->gpu->origins, event->subject);
    if (event->mode == VS_MODE_RESTORED && origin < event->subject &&
        plan->blocks[origin].pool == begun->pool)
        begun->owner = plan->blocks[origin].owner;
}

static void find_lifetimes(planner *plan, bool with_optional)
{
    const vs_gpu *gpu = plan->gpu;
    for (uint32_t i = 0; i < gpu->allocations.count; i++)
        plan->blocks[i] = (block){i, i, 0, i < gpu->initial_blocks.count ? plan->end : 0,
                                  gpu->allocations.items[i].pool};
    for (uint32_t now = 1; now <= gpu->events.count; now++) {
        const vs_event *event = &gpu->events.items[now - 1];
        if (event->mode == VS_MODE_GAP || (!with_optional && is_optional(gpu, event)))
            continue;
        if (vs_event_requests(event))
            begin_block(plan, event, now);
        else if (event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_COMPLETED)
            plan->blocks[event->subject].end = now;
        else if (event->kind == VS_EVENT_POOL_ABANDON || event->kind == VS_EVENT_POOL_ENTER)
            plan->pools[event->subject].abandoned = event->kind == VS_EVENT_POOL_ABANDON ? now : 0;
    }
}

/* Those left out come last. */
static int compare_blocks(const void *a, const void *b)
{
    const block *first = a;
    const block *second = b;
    int order = vs_compare(first->end == 0, second->end == 0);
    order = order ? order : vs_compare(first->pool, second->pool);
    order = order ? order : vs_compare(first->owner, second->owner);
    return order ? order : vs_compare(first->allocation, second->allocation);
}

/* Fills in a lifetime for each block that is not left out, pool by pool. */
static void list_lifetimes(planner *plan, vs_timed_block *lifetimes)
{
    const vs_gpu *gpu = plan->gpu;
    vs_sort(plan->blocks, gpu->allocations.count, sizeof(block), compare_blocks);
    for (size_t i = 0; i < gpu->allocations.count && plan->blocks[i].end != 0; i++) {
        const block *next = &plan->blocks[i];
        pool_use *pool = &plan->pools[next->pool];
        pool->first = pool->count++ == 0 ? i : pool->first;
        uint64_t size = gpu->allocations.items[next->allocation].size;
        lifetimes[i] =
            (vs_timed_block){next->start, next->end, vs_round_up(size, VS_PACKING_ALIGNMENT),
                             i > 0 && next[-1].owner == next->owner && next[-1].end <= next->start};
    }
}

/* Packs a private pool, and describes the stretch that it needs. */
static bool pack_pool(const planner *plan, const pool_use *pool, vs_timed_block *blocks,
                      vs_timed_block *stretch)
{
    *stretch = (vs_timed_block){UINT32_MAX, pool->abandoned ? pool->abandoned : plan->end};
    for (size_t i = 0; i < pool->count; i++) {
        stretch->start = (uint32_t)vs_min(stretch->start, blocks[i].start);
        stretch->end = (uint32_t)vs_max(stretch->end, blocks[i].end);
    }
    return pack_blocks(plan, blocks, pool->count, VS_PACKING_ALIGNMENT, &stretch->size);
}

/* The stretches are put just before the default pool's blocks, and packed with them. */
static bool pack(planner *plan, vs_offsets *offsets)
{
    const vs_gpu *gpu = plan->gpu;
    vs_timed_block *lifetimes = plan->lifetimes + gpu->pools.count;
    vs_timed_block *stretch = lifetimes;
    list_lifetimes(plan, lifetimes);
    for (const pool_use *pool = plan->pools + 1; pool < plan->pools + gpu->pools.count; pool++) {
        if (pool->count > 0 && !pack_pool(plan, pool, lifetimes + pool->first, --stretch))
            return false;
    }
    if (!pack_blocks(plan, stretch, (size_t)(lifetimes - stretch) + plan->pools->count,
                     VS_PACKING_PAGE, &offsets->height))
        return false;

    stretch = lifetimes;
    for (size_t i = 0; i < gpu->allocations.count; i++) {
        const block *placed = &plan->blocks[i];
        uint64_t offset = VS_LEFT_OUT;
        if (placed->end != 0) {
            stretch -= placed->pool != 0 && plan->pools[placed->pool].first == i;
            offset = lifetimes[i].offset + (placed->pool != 0 ? stretch->offset : 0);
        }
        offsets->of_allocation[placed->allocation] = offset;
    }
    return true;
}

static bool find_offsets(const vs_gpu *gpu, bool with_optional, uint64_t work_per_block,
                         vs_offsets *offsets)
{
    size_t count = gpu->allocations.count;
    planner plan = {gpu,
                    vs_zeroed(count, sizeof(block)),
                    vs_zeroed(gpu->pools.count, sizeof(pool_use)),
                    vs_zeroed(gpu->pools.count + count, sizeof(vs_timed_block)),
                    (uint32_t)gpu->events.count + 1,
                    work_per_block};
    offsets->of_allocation = vs_zeroed(count, sizeof(uint64_t));
    bool found = plan.blocks && plan.pools && plan.lifetimes && offsets->of_allocation;
    if (found) {
        find_lifetimes(&plan, with_optional);
        found = pack(&plan, offsets);
    }
    free(plan.blocks);
    free(plan.pools);
    free(plan.lifetimes);
    return found;
}

vs_status vs_packing_new(const vs_gpu *gpu, vs_packing **packing, vs_error *error)
{
    *packing = NULL;
    if (gpu->slot_count > VS_PACKING_LIVE_LIMIT)
        return vs_fail(
            error, VS_BAD_INPUT,
            "`offline` packs at most %s blocks that are live at once, and the trace has %s",
            VS_COUNT(VS_PACKING_LIVE_LIMIT), VS_COUNT(gpu->slot_count));
    bool has_optional = false;
    VS_EACH (event, &gpu->events)
        has_optional |= is_optional(gpu, event);
    *packing = calloc(1, sizeof **packing);
    if (*packing)
        (*packing)->gpu = gpu;
    bool found = *packing && find_offsets(gpu, true, 0, &(*packing)->all) &&
                 (!has_optional || find_offsets(gpu, false, 0, &(*packing)->needed));
    return found ? VS_OK : vs_fail_no_memory(error);
}

void vs_packing_free(vs_packing *packing)
{
    if (!packing)
        return;
    free(packing->all.of_allocation);
    free(packing->needed.of_allocation);
    free(packing);
}

vs_status vs_pack_quickly(const vs_gpu *gpu, uint64_t *reserved, vs_error *error)
{
    size_t count = gpu->allocations.count;
    *reserved = 0;
    if (count == 0 || count > QUICK_BLOCK_LIMIT)
        return VS_OK;
    vs_offsets offsets = {0};
    bool had_memory = find_offsets(gpu, false, QUICK_WORK / count, &offsets);
    free(offsets.of_allocation);
    if (!had_memory)
        return vs_fail_no_memory(error);
    if (offsets.height < VS_SIZE_LIMIT)
        *reserved = vs_round_up(offsets.height, VS_PACKING_PAGE);
    return VS_OK;
}
