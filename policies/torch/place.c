/* The common path of a request that hits the cache, and of a free. */
#include "torch/torch.h"

#define FIRST_RELEASE_LARGE_STEP (128 * VS_KIB)
#define FIRST_SLOT_LOG2 20

/* The step, a power of two, that a size is rounded up to. */
static uint64_t rounding_step(const vs_torch *torch, uint64_t size)
{
    if (!vs_torch_has(torch, VS_TORCH_2MIB_SEGMENTS))
        return size < VS_TORCH_LARGEST_SMALL ? VS_TORCH_ALIGNMENT : FIRST_RELEASE_LARGE_STEP;
    unsigned log2 = vs_floor_log2(size);
    size_t slot =
        vs_min(vs_subtract_saturating(log2, FIRST_SLOT_LOG2), VS_TORCH_DIVISION_SLOTS - 1);
    uint64_t divisions = torch->settings.divisions[slot];
    if (divisions == 0 || (size - 1) / VS_TORCH_ALIGNMENT < divisions ||
        size > torch->settings.roundup_bypass)
        return VS_TORCH_ALIGNMENT;
    if (divisions == 1)
        return vs_torch_has(torch, VS_TORCH_ONE_DIVISION_IS_EXACT) ? 1 : VS_TORCH_ALIGNMENT;
    return (UINT64_C(1) << log2) / divisions;
}

static inline uint64_t round_size(const vs_torch *torch, uint64_t size)
{
    uint64_t step = torch->plain_rounding ? VS_TORCH_ALIGNMENT : rounding_step(torch, size);
    return (size + step - 1) & ~(step - 1);
}

/* How large a block could become by mapping more pages. */
static uint64_t reach(const vs_block *block)
{
    return block->size + (vs_torch_is_unmapped(block->above) ? block->above->size : 0);
}

/* Keeps the block that can grow for last. It stops at the first that is no better, so it does not
 * find the smallest reach; and nothing later is better than a block that cannot grow. */
static vs_block *prefer_bounded(const vs_torch_cache *cache, vs_block *block)
{
    while (vs_torch_is_unmapped(block->above)) {
        vs_block *next = vs_free_set_next(&cache->free, block);
        if (!next || reach(next) >= reach(block))
            break;
        block = next;
    }
    return block;
}

static vs_block *skip_expandable(const vs_torch_cache *cache, vs_block *block)
{
    while (block && vs_torch_is_expandable(block))
        block = vs_free_set_next(&cache->free, block);
    return block;
}

/* An oversize block serves only an oversize request, and only one that nearly fills it. */
static inline bool is_wasteful(const vs_torch_settings *settings, uint64_t block, uint64_t size)
{
    return block >= settings->max_split &&
           (size < settings->max_split || block - size >= settings->non_split_rounding);
}

static VS_ALWAYS_INLINE vs_block *look_up(const vs_torch *torch, vs_torch_cache *cache,
                                          uint64_t size)
{
    if (torch->ages_blocks)
        cache->side->lookups++;
    vs_block *block = vs_free_set_best_fit(&cache->free, size);
    if (block && vs_torch_is_expandable(block))
        block =
            cache->side->expandable ? prefer_bounded(cache, block) : skip_expandable(cache, block);
    if (!block || is_wasteful(&torch->settings, block->size, size))
        return NULL;
    vs_free_set_remove(&cache->free, block);
    return block;
}

vs_block *vs_torch_look_up(const vs_torch *torch, vs_torch_cache *cache, uint64_t size)
{
    return look_up(torch, cache, size);
}

static inline bool should_split(const vs_torch_side *side, uint64_t size, uint64_t rest)
{
    return (rest >= side->least_rest) & (size < side->unsplit_size);
}

static inline uint64_t size_if_split(const vs_block *block)
{
    return vs_block_is_split(block) ? block->size : 0;
}

/* PyTorch counts one net change per call, so the peak never sees the steps in between. */
static inline void count_inactive_split(vs_torch *torch, const vs_block *block, uint64_t before,
                                        uint64_t after)
{
    if (vs_torch_is_expandable(block))
        return;
    torch->inactive_split += after - before;
    torch->counters.peak_inactive_split =
        vs_max(torch->counters.peak_inactive_split, torch->inactive_split);
}

/* Gives the low end of a free block, or all of it, to the request. */
static inline vs_status hand_out(vs_torch *torch, vs_torch_cache *cache, vs_block *block,
                                 uint64_t size, vs_placement *placement)
{
    uint64_t inactive_before = size_if_split(block);
    uint64_t rest = block->size - size;
    if (should_split(cache->side, size, rest)) {
        vs_block *remainder = block;
        block = vs_block_split(&torch->heap, remainder, size);
        if (!block)
            return vs_torch_no_memory(torch);
        block->serial = torch->next_serial++;
        vs_torch_cache_block(torch, cache, remainder);
    } else {
        rest = 0;
    }
    count_inactive_split(torch, block, inactive_before, rest);
    block->state = VS_BLOCK_LIVE;
    *placement = vs_block_placement(block);
    return VS_OK;
}

/* NULL if the host is out of memory. */
static inline vs_torch_cache *cache_for(vs_torch *torch, const vs_request *request, bool small)
{
    vs_torch_cache *cache = torch->default_caches[small];
    if (cache && request->stream == 0 && request->pool == 0)
        return cache;
    return vs_torch_make_cache(torch, vs_torch_side_for(torch, request->pool, small),
                               request->stream);
}

vs_status vs_torch_allocate(void *state, const vs_request *request, vs_placement *placement)
{
    vs_torch *torch = state;
    if (torch->worth_polling)
        vs_torch_poll(torch);

    uint64_t size = round_size(torch, request->size);
    vs_torch_cache *cache = cache_for(torch, request, size <= VS_TORCH_LARGEST_SMALL);
    if (!cache)
        return vs_torch_no_memory(torch);

    vs_block *block = look_up(torch, cache, size);
    if (!block) {
        vs_block *recovered;
        VS_TRY(vs_torch_recover(torch, cache, size, &recovered));
        block = recovered;
        cache = vs_torch_cache_of(block);
    }
    return hand_out(torch, cache, block, size, placement);
}

vs_status vs_torch_free(void *state, vs_handle handle, vs_stream stream)
{
    (void)stream;
    vs_torch *torch = state;
    vs_block *block = handle.pointer;
    vs_torch_cache *cache = vs_torch_cache_of(block);
    uint64_t own_size = block->size;
    vs_free_set_coalesce(&cache->free, &torch->heap, block);
    count_inactive_split(torch, block, block->size - own_size, size_if_split(block));
    vs_torch_cache_block(torch, cache, block);
    return VS_OK;
}
