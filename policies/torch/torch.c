#include "torch/torch.h"

static void init_side(const vs_torch *torch, vs_torch_side *side, vs_pool pool, bool small)
{
    uint32_t flags = torch->config.pools[pool].flags;
    bool may_expand = pool == 0 || (vs_torch_has(torch, VS_TORCH_EXPANDABLE_POOLS) &&
                                    !(flags & VS_POOL_CUSTOM_ALLOCATOR));
    bool splits_finely =
        small || (torch->settings.expandable && !(flags & VS_POOL_CUSTOM_ALLOCATOR));
    *side = (vs_torch_side){
        .least_rest = splits_finely ? VS_TORCH_ALIGNMENT : VS_TORCH_LARGEST_SMALL + 1,
        .unsplit_size = splits_finely ? VS_TORCH_UNLIMITED : torch->settings.max_split,
        .page_size = small ? VS_TORCH_SMALL_SEGMENT : torch->settings.large_segment,
        .pool = pool,
        .small = small,
        .expandable = torch->settings.expandable && may_expand,
        .flushable = pool == 0,
    };
    if (flags & VS_POOL_NO_SPLIT && vs_torch_has(torch, VS_TORCH_NO_SPLIT))
        side->unsplit_size = 0;
}

/* A limit set by the program replaces the one in the settings, as it does in PyTorch. */
static void init_cap(vs_torch *torch)
{
    const vs_device_properties *device = &torch->config.device->properties;
    torch->cap = VS_TORCH_UNLIMITED;
    if (torch->config.limit) {
        torch->cap = torch->config.limit;
        if (!vs_torch_has(torch, VS_TORCH_FRACTION))
            torch->counters.caveat = "This release has no memory fraction; the limit is applied as "
                                     "later releases apply it.";
    } else if (torch->settings.fraction < 1) {
        bool capacity_is_better = device->total_is_assumed && device->capacity;
        uint64_t card = capacity_is_better ? device->capacity : device->total_memory;
        torch->cap = (uint64_t)(torch->settings.fraction * (double)card);
        if (device->total_is_assumed)
            torch->counters.caveat = "The memory fraction is taken of an assumed card size; give "
                                     "--total-memory, or --limit in bytes.";
    }
}

static bool rounds_plainly(const vs_torch *torch)
{
    for (size_t slot = 0; slot < VS_TORCH_DIVISION_SLOTS; slot++) {
        if (torch->settings.divisions[slot] != 0)
            return false;
    }
    return vs_torch_has(torch, VS_TORCH_2MIB_SEGMENTS);
}

static vs_status create(const vs_policy_config *config, void **state)
{
    vs_torch_settings settings;
    VS_TRY(vs_torch_parse_settings(config->version, config->settings, &settings, config->error));
    vs_torch *torch = malloc(sizeof *torch);
    vs_torch_pool *pools = vs_zeroed(config->pool_count, sizeof *pools);
    if (!torch || !pools) {
        free(torch);
        free(pools);
        return vs_fail_no_memory(config->error);
    }
    *torch = (vs_torch){.pools = pools,
                        .traits = vs_torch_traits_of(config->version),
                        .settings = settings,
                        .config = *config};
    torch->plain_rounding = rounds_plainly(torch);
    torch->ages_blocks = settings.collection_threshold != 0;
    vs_heap_init(&torch->heap);
    init_cap(torch);
    for (vs_pool pool = 0; pool < config->pool_count; pool++) {
        init_side(torch, &pools[pool].sides[false], pool, false);
        init_side(torch, &pools[pool].sides[true], pool, true);
    }
    if (config->pool_count > 1 && !vs_torch_has(torch, VS_TORCH_PRIVATE_POOLS))
        torch->counters.caveat = "This release has no private pools; their requests go to the "
                                 "default pool.";
    *state = torch;
    return VS_OK;
}

static void destroy(void *state)
{
    vs_torch *torch = state;
    VS_EACH (cache, &torch->caches) {
        vs_free_set_clear(&(*cache)->free);
        free((*cache)->releasable.items);
        free(*cache);
    }
    free((void *)torch->caches.items);
    vs_map_clear(&torch->cache_numbers);
    vs_heap_clear(&torch->heap);
    free(torch->events.items);
    free(torch->pools);
    free(torch);
}

vs_torch_cache *vs_torch_make_cache(vs_torch *torch, vs_torch_side *side, vs_stream stream)
{
    vs_torch_cache *cache = vs_torch_find_cache(torch, side, stream);
    if (cache)
        return cache;
    uint32_t number = (uint32_t)torch->caches.count;
    cache = calloc(1, sizeof *cache);
    if (!cache || !VS_RESERVE(&torch->caches, 1) ||
        !vs_map_put(&torch->cache_numbers, vs_torch_cache_key(side, stream), number)) {
        free(cache);
        return NULL;
    }
    torch->caches.items[torch->caches.count++] = cache;
    cache->side = side;
    cache->stream = stream;
    vs_torch_mark_cache(torch, cache);
    if (side->pool == 0 && stream == 0)
        torch->default_caches[side->small] = cache;
    return cache;
}

vs_block *vs_torch_add_segment(vs_torch *torch, vs_torch_cache *cache, uint64_t address,
                               uint64_t size, bool expandable)
{
    vs_segment_info info = {
        .address = address,
        .size = size,
        .reservation = expandable ? address : 0,
        .stream = cache->stream,
        .pool = cache->side->pool,
        .flags = (cache->side->small ? VS_SEGMENT_SMALL : 0U) |
                 (expandable ? VS_SEGMENT_EXPANDABLE : 0U),
    };
    vs_block *block = vs_heap_add_segment(&torch->heap, &info, cache);
    if (!block)
        return NULL;
    block->serial = torch->next_serial++;
    vs_torch_gain(torch, block, expandable ? 0 : size);
    vs_segment *segment = block->segment;
    segment->edge.node.key =
        vs_torch_has(torch, VS_TORCH_TIES_BY_SEGMENT) ? segment->rank : address;
    vs_tree_insert(&torch->segments[cache->side->small], &segment->edge.node);
    return block;
}

void vs_torch_drop_segment(vs_torch *torch, vs_block *block)
{
    vs_tree_remove(&torch->segments[vs_torch_cache_of(block)->side->small],
                   &block->segment->edge.node);
    vs_heap_drop_segment(&torch->heap, block);
}

/* A trace does not say which scopes are captures, so only a graph's own pool counts as one. */
static bool scope_blocks(const vs_torch *torch, vs_pool pool)
{
    return !vs_torch_has(torch, VS_TORCH_ONLY_CAPTURES_BLOCK) || torch->config.pools[pool].id[0];
}

static vs_status change_pool(void *state, vs_pool number, vs_pool_change change)
{
    vs_torch *torch = state;
    vs_torch_pool *pool = &torch->pools[number];
    if (number == 0 || !vs_torch_has(torch, VS_TORCH_PRIVATE_POOLS))
        return VS_OK;
    vs_torch_mark_pool(torch, number);
    if (change == VS_POOL_ENTER) {
        pool->open_scopes++;
        torch->blocking_scopes += scope_blocks(torch, number);
    }
    if (change == VS_POOL_LEAVE && pool->open_scopes > 0) {
        pool->open_scopes--;
        torch->blocking_scopes -= scope_blocks(torch, number);
    }
    if (change != VS_POOL_LEAVE)
        pool->sides[false].flushable = pool->sides[true].flushable = change == VS_POOL_ABANDON;
    return VS_OK;
}

static void counters(void *state, vs_policy_counters *result)
{
    *result = ((const vs_torch *)state)->counters;
}

static void walk(void *state, const vs_walker *walker)
{
    vs_heap_walk(&((const vs_torch *)state)->heap, vs_torch_releasable, walker);
}

const vs_policy vs_torch_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_CHECKS_LIMIT,
    .name = "torch",
    .summary = "PyTorch's native caching allocator; options as in PYTORCH_CUDA_ALLOC_CONF",
    .checked_against =
        "recordings of 2.11 on an H200, and every release's own binary, address for address",
    .options = vs_torch_options,
    .create = create,
    .destroy = destroy,
    .allocate = vs_torch_allocate,
    .free = vs_torch_free,
    .defer_free = vs_torch_defer_free,
    .complete_free = vs_torch_complete_free,
    .flush = vs_torch_flush,
    .change_pool = change_pool,
    .counters = counters,
    .walk = walk,
    .adopt = vs_torch_adopt,
    .restore = vs_torch_restore,
    .release = vs_torch_release,
    .canonicalize = vs_torch_canonicalize,
};
