#include "paged/paged.h"

#define ALIGNMENT 512
#define LARGEST_SMALL VS_MIB

static vs_status create(const vs_policy_config *config, void **state)
{
    vs_paged *self = malloc(sizeof *self);
    vs_paged_pool *pools = vs_zeroed(config->pool_count, sizeof *pools);
    if (!self || !pools) {
        free(self);
        free(pools);
        return vs_fail_no_memory(config->error);
    }
    *self = (vs_paged){.config = *config, .pools = pools, .least_refused = UINT64_MAX};
    pools[0].may_release = true;
    vs_heap_init(&self->heap);
    *state = self;
    return VS_OK;
}

static void destroy(void *state)
{
    vs_paged *self = state;
    VS_EACH (arena, &self->arenas) {
        vs_free_set_clear(&(*arena)->free);
        free(*arena);
    }
    free((void *)self->arenas.items);
    VS_EACH (view, &self->views)
        free(view->pieces.items);
    free(self->views.items);
    vs_map_clear(&self->arena_numbers);
    vs_heap_clear(&self->heap);
    free(self->events.items);
    free(self->pools);
    free(self);
}

/* NULL if the host is out of memory. */
static vs_paged_arena *arena_for(vs_paged *self, const vs_request *request, bool small)
{
    uint64_t key = (uint64_t)request->pool << 32 | (uint64_t)request->stream << 1 | small;
    uint32_t number = vs_map_get(&self->arena_numbers, key);
    if (number != VS_NONE)
        return self->arenas.items[number];
    vs_paged_arena *arena = calloc(1, sizeof *arena);
    if (!arena || !VS_RESERVE(&self->arenas, 1) ||
        !vs_map_put(&self->arena_numbers, key, (uint32_t)self->arenas.count)) {
        free(arena);
        return NULL;
    }
    arena->pool = &self->pools[request->pool];
    arena->info =
        (vs_segment_info){.stream = request->stream,
                          .pool = request->pool,
                          .flags = VS_SEGMENT_EXPANDABLE | (small ? VS_SEGMENT_SMALL : 0)};
    self->arenas.items[self->arenas.count++] = arena;
    return arena;
}

/* Frees */

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    (void)stream;
    if (vs_paged_arena_of(handle.pointer))
        vs_paged_put_back(state, handle.pointer);
    else
        vs_paged_free_view(state, handle.pointer);
    return VS_OK;
}

static vs_status defer_free(void *state, vs_handle handle, vs_stream user, vs_event_id event)
{
    (void)user;
    vs_paged *self = state;
    vs_block *block = handle.pointer;
    block->state = VS_BLOCK_PENDING;
    block->node = (vs_node){.key = event};
    vs_tree_insert(&self->pending, &block->node);
    return VS_OK;
}

static vs_status complete_free(void *state, vs_handle handle)
{
    vs_paged *self = state;
    vs_block *block = handle.pointer;
    vs_tree_remove(&self->pending, &block->node);
    return free_block(self, handle, 0);
}

/* The streams wait, not the host. An unmap that follows waits for them in turn. */
static vs_status wait_for_pending(vs_paged *self)
{
    vs_device *device = self->config.device;
    self->events.count = 0;
    for (vs_node *node = vs_tree_first(&self->pending); node; node = vs_tree_next(node)) {
        if (!VS_PUSH(&self->events, (vs_event_id)node->key))
            return vs_fail_no_memory(self->config.error);
    }
    VS_TRY(device->order_after(device, self->events.items, self->events.count));
    while (self->pending.root)
        VS_TRY(complete_free(self, (vs_handle){vs_block_of(vs_tree_first(&self->pending))}));
    return VS_OK;
}

/* Requests */

static vs_status hand_out(vs_paged *self, vs_block *block, vs_span span, vs_stream stream,
                          vs_placement *placement)
{
    VS_TRY(vs_paged_take(self, &block, span, stream));
    *placement = vs_block_placement(block);
    return VS_OK;
}

static vs_status hand_out_start(vs_paged *self, vs_block *block, const vs_paged_arena *own,
                                uint64_t size, vs_placement *placement)
{
    return hand_out(self, block, (vs_span){block->address, size}, own->info.stream, placement);
}

static vs_status grow(vs_paged *self, vs_paged_arena *arena, uint64_t size, bool may_unmap,
                      vs_placement *placement)
{
    VS_TRY(vs_paged_grow(self, arena, size, may_unmap));
    return hand_out_start(self, vs_free_set_best_fit(&arena->free, size), arena, size, placement);
}

static vs_status use_idle_memory(vs_paged *self, vs_paged_arena *arena, uint64_t size,
                                 vs_placement *placement)
{
    vs_block *block = vs_free_set_best_fit(&arena->free, size);
    block = block ? block : vs_paged_find_loan(self, arena, size);
    return block ? hand_out_start(self, block, arena, size, placement)
                 : vs_paged_place_in_view(self, arena, size, placement);
}

/* What a request tries after a miss, from the cheapest up. */
static vs_status recover(vs_paged *self, vs_paged_arena *arena, uint64_t size,
                         vs_placement *placement)
{
    vs_status status = grow(self, arena, size, false, placement);
    if (status != VS_DEVICE_FULL || self->open_scopes > 0)
        return status;
    status = use_idle_memory(self, arena, size, placement);
    if (status == VS_DEVICE_FULL && self->pending.root) {
        VS_TRY(wait_for_pending(self));
        status = use_idle_memory(self, arena, size, placement);
    }
    if (status != VS_DEVICE_FULL)
        return status;
    self->counters.retries++;
    return grow(self, arena, size, true, placement);
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    vs_paged *self = state;
    uint64_t size = vs_round_up(request->size, ALIGNMENT);
    vs_paged_arena *arena = arena_for(self, request, size <= LARGEST_SMALL);
    if (!arena)
        return vs_fail_no_memory(self->config.error);
    vs_block *block = vs_free_set_best_fit(&arena->free, size);
    return block ? hand_out_start(self, block, arena, size, placement)
                 : recover(self, arena, size, placement);
}

static vs_status restore(void *state, const vs_request *request, uint64_t address,
                         vs_placement *placement)
{
    vs_paged *self = state;
    vs_span span = {address, vs_round_up(request->size, ALIGNMENT)};
    vs_paged_arena *arena = arena_for(self, request, span.size <= LARGEST_SMALL);
    if (!arena)
        return vs_fail_no_memory(self->config.error);
    for (vs_block *block = vs_free_set_best_fit(&arena->free, span.size); block;
         block = vs_free_set_next(&arena->free, block)) {
        if (address >= block->address && address - block->address <= block->size - span.size)
            return hand_out(self, block, span, request->stream, placement);
    }
    return VS_DEVICE_FULL;
}

/* The rest */

static vs_status flush(void *state, vs_pool pool)
{
    vs_paged *self = state;
    if (self->open_scopes > 0)
        return VS_OK;
    VS_TRY(wait_for_pending(self));
    return vs_paged_release_idle(self, pool);
}

static vs_status change_pool(void *state, vs_pool number, vs_pool_change change)
{
    vs_paged *self = state;
    vs_paged_pool *pool = &self->pools[number];
    if (number == 0 || (change == VS_POOL_LEAVE && pool->open_scopes == 0))
        return VS_OK;
    if (change == VS_POOL_LEAVE) {
        pool->open_scopes--;
        self->open_scopes--;
        return VS_OK;
    }
    self->living_pools -= pool->is_living;
    pool->is_living = change == VS_POOL_ENTER;
    self->living_pools += pool->is_living;
    pool->may_release = change == VS_POOL_ABANDON;
    pool->open_scopes += change == VS_POOL_ENTER;
    self->open_scopes += change == VS_POOL_ENTER;
    return VS_OK;
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    *counters = ((const vs_paged *)state)->counters;
}

static void walk(void *state, const vs_walker *walker)
{
    vs_heap_walk(&((const vs_paged *)state)->heap, vs_paged_idle_bytes, walker);
}

const vs_policy vs_paged_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_IGNORES_ADDRESSES,
    .name = "paged",
    .summary = "vramsim's own allocator: on a full card it joins idle pages into new blocks",
    .checked_against = "nothing to check: it is no model, but the allocator itself",
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .defer_free = defer_free,
    .complete_free = complete_free,
    .flush = flush,
    .change_pool = change_pool,
    .counters = read_counters,
    .walk = walk,
    .restore = restore,
};
