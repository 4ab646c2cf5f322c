/* What a request tries after a miss. The cache is not searched again on the way, so a request can
 * fail although a flush completed a free that would have held it. */
#include "torch/torch.h"

#define LARGEST_SHARING_A_SEGMENT (10 * VS_MIB)
#define LARGE_SEGMENT_STEP (2 * VS_MIB)

static uint64_t segment_size(const vs_torch *torch, uint64_t size)
{
    if (!vs_torch_has(torch, VS_TORCH_2MIB_SEGMENTS))
        return vs_max(size, VS_TORCH_LARGEST_SMALL);
    if (size <= VS_TORCH_LARGEST_SMALL)
        return VS_TORCH_SMALL_SEGMENT;
    if (size < LARGEST_SHARING_A_SEGMENT)
        return torch->settings.large_segment;
    return vs_round_up(size, LARGE_SEGMENT_STEP);
}

static bool passes_cap(const vs_torch *torch, uint64_t size)
{
    return torch->reserved + segment_size(torch, size) > torch->cap;
}

/* throw_on_cudamalloc_oom. The cap is checked first, and a request that passes it is not rejected:
 * it goes on to flush. */
static bool is_rejected(const vs_torch *torch, uint64_t size)
{
    if (!torch->settings.throws_early || passes_cap(torch, size))
        return false;
    double card = (double)torch->config.device->properties.total_memory;
    return torch->reserved + segment_size(torch, size) >
           (uint64_t)(torch->settings.fraction * card);
}

static vs_status add_segment(vs_torch *torch, vs_torch_cache *cache, uint64_t size,
                             vs_block **block)
{
    vs_device *device = torch->config.device;
    uint64_t segment = segment_size(torch, size);
    uint64_t address;
    VS_TRY(device->allocate(device, segment, &address));
    *block = vs_torch_add_segment(torch, cache, address, segment, false);
    return *block ? VS_OK : vs_torch_no_memory(torch);
}

/* The cap is checked against a plain segment even when pages are mapped instead, so with
 * expandable segments the reserved bytes can pass it. */
static vs_status grow(vs_torch *torch, vs_torch_cache *cache, uint64_t size, vs_block **block)
{
    if (passes_cap(torch, size) || is_rejected(torch, size))
        return VS_DEVICE_FULL;
    VS_TRY(cache->side->expandable ? vs_torch_expand(torch, cache, size, block)
                                   : add_segment(torch, cache, size, block));
    vs_torch_pool_of(torch, *block)->tally++;
    return VS_OK;
}

/* Looks in the pools that were made with use_on_oom. */
static vs_status borrow(vs_torch *torch, const vs_torch_cache *own, uint64_t size, vs_block **block)
{
    if (own->side->pool != 0 || !vs_torch_has(torch, VS_TORCH_USE_ON_OOM))
        return VS_DEVICE_FULL;
    for (vs_pool pool = 1; pool < torch->config.pool_count; pool++) {
        const vs_torch_side *side = vs_torch_side_for(torch, pool, own->side->small);
        vs_torch_cache *cache = vs_torch_find_cache(torch, side, own->stream);
        if (!cache || side->flushable || !(torch->config.pools[pool].flags & VS_POOL_USE_ON_OOM))
            continue;
        if (side->expandable && vs_torch_has(torch, VS_TORCH_LENDS_NO_PAGES))
            continue;
        *block = vs_torch_look_up(torch, cache, size);
        if (*block)
            return VS_OK;
    }
    return VS_DEVICE_FULL;
}

static vs_status release_oversize_and_grow(vs_torch *torch, vs_torch_cache *cache, uint64_t size,
                                           vs_block **block)
{
    VS_TRY(vs_torch_release_oversize(torch, cache, size));
    return grow(torch, cache, size, block);
}

static vs_status flush_and_grow(vs_torch *torch, vs_torch_cache *cache, uint64_t size,
                                vs_block **block)
{
    if (vs_torch_flush_is_blocked(torch))
        return VS_DEVICE_FULL;
    VS_TRY(vs_torch_flush(torch, 0));
    torch->counters.retries++;
    return grow(torch, cache, size, block);
}

vs_status vs_torch_recover(vs_torch *torch, vs_torch_cache *cache, uint64_t size, vs_block **block)
{
    bool borrows_early = vs_torch_has(torch, VS_TORCH_BORROWS_EARLY);
    bool may_release =
        torch->blocking_scopes == 0 || !vs_torch_has(torch, VS_TORCH_CAPTURE_KEEPS_ALL);
    VS_TRY(vs_torch_announce_change(torch, cache->side->small));
    if (may_release)
        VS_TRY(vs_torch_collect_garbage(torch));
    if (is_rejected(torch, size))
        return VS_DEVICE_FULL;
    vs_status status = grow(torch, cache, size, block);
    if (status == VS_DEVICE_FULL && borrows_early)
        status = borrow(torch, cache, size, block);
    if (status == VS_DEVICE_FULL && may_release)
        status = release_oversize_and_grow(torch, cache, size, block);
    if (status == VS_DEVICE_FULL)
        status = flush_and_grow(torch, cache, size, block);
    if (status == VS_DEVICE_FULL && !borrows_early)
        status = borrow(torch, cache, size, block);
    return status;
}
