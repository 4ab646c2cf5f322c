/* Links each restored block to the request that first put a block at its address. */
#include "base/arith.h"
#include "trace/trace.h"

#define ALIGNMENT 512

static uint64_t place_key(const vs_allocation *allocation)
{
    return vs_mix(vs_mix(0, allocation->address), vs_round_up(allocation->size, ALIGNMENT));
}

/* Another branch of the graph tree may have used the address since, so the latest block of the same
 * size wins. There is none if the block was larger than its request. */
static uint32_t find_origin(const vs_gpu *gpu, const vs_map *latest, const vs_allocation *restored)
{
    uint32_t origin = vs_map_get(latest, place_key(restored));
    origin = origin != VS_NONE ? origin : vs_map_get(latest, restored->address);
    if (origin == VS_NONE)
        return VS_NONE;
    const vs_allocation *first = &gpu->allocations.items[origin];
    bool is_same = first->pool == restored->pool && first->stream == restored->stream;
    return is_same ? origin : VS_NONE;
}

/* `latest` has two keys for each block of a private pool: its address, and its place_key. */
static bool remember(const vs_gpu *gpu, vs_map *latest, uint32_t number)
{
    const vs_allocation *allocation = &gpu->allocations.items[number];
    if (allocation->pool == 0 || allocation->address == 0)
        return true;
    return vs_map_put(latest, allocation->address, number) &&
           vs_map_put(latest, place_key(allocation), number);
}

static bool link_restores(vs_gpu *gpu, vs_map *latest)
{
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (!remember(gpu, latest, i))
            return false;
    }
    VS_EACH (event, &gpu->events) {
        if (event->kind != VS_EVENT_ALLOCATE || event->mode == VS_MODE_GAP)
            continue;
        uint32_t origin = event->mode == VS_MODE_RESTORED
                              ? find_origin(gpu, latest, &gpu->allocations.items[event->subject])
                              : VS_NONE;
        if (origin != VS_NONE ? !vs_map_put(&gpu->origins, event->subject, origin)
                              : !remember(gpu, latest, event->subject))
            return false;
    }
    return true;
}

vs_status vs_gpu_link_restores(vs_gpu *gpu, vs_error *error)
{
    vs_map latest = {0};
    bool linked = !vs_gpu_has_mode(gpu, VS_MODE_RESTORED) || link_restores(gpu, &latest);
    vs_map_clear(&latest);
    return linked ? VS_OK : vs_fail_no_memory(error);
}
