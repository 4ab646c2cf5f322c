#include "paged/paged.h"

#define ROOMY_ARENAS 64

static bool is_unmapped(const vs_block *block)
{
    return block->state == VS_BLOCK_UNMAPPED;
}

static void add_unmapped(vs_block *block)
{
    block->state = VS_BLOCK_UNMAPPED;
    block->node = (vs_node){.key = vs_paged_position(block)};
    vs_tree_insert(&vs_paged_arena_of(block)->unmapped, &block->node);
}

static void unlist(vs_block *block)
{
    if (is_unmapped(block))
        vs_tree_remove(&vs_paged_arena_of(block)->unmapped, &block->node);
    else
        vs_free_set_remove(&vs_paged_arena_of(block)->free, block);
}

static void relist(vs_block *block)
{
    if (is_unmapped(block))
        add_unmapped(block);
    else
        vs_paged_enlist(block);
}

vs_block *vs_paged_cut_out(vs_paged *self, vs_block *block, vs_span span)
{
    unlist(block);
    if (span.address > block->address) {
        vs_block *below = vs_block_split(&self->heap, block, span.address - block->address);
        if (!below)
            return NULL;
        below->stamp = block->stamp;
        relist(below);
    }
    if (span.size == block->size)
        return block;
    vs_block *middle = vs_block_split(&self->heap, block, span.size);
    relist(block);
    return middle;
}

/* Unmapping */

static vs_span whole_pages(vs_span span)
{
    return vs_span_between(vs_round_up(span.address, VS_PAGED_PAGE),
                           vs_round_down(vs_span_end(span), VS_PAGED_PAGE));
}

static vs_span span_of(const vs_block *block)
{
    return (vs_span){block->address, block->size};
}

uint64_t vs_paged_idle_bytes(const vs_block *block)
{
    return vs_paged_arena_of(block)->pool->may_release ? whole_pages(span_of(block)).size : 0;
}

/* Merges a block that is in no set with its unmapped neighbours, and lists it. */
static void give_unmapped(vs_paged *self, vs_block *block)
{
    if (is_unmapped(block->below)) {
        unlist(block->below);
        vs_block_absorb_below(&self->heap, block);
    }
    if (is_unmapped(block->above)) {
        unlist(block->above);
        vs_block_absorb_above(&self->heap, block);
    }
    add_unmapped(block);
}

static vs_status unmap(vs_paged *self, vs_block *block)
{
    vs_span pages = whole_pages(span_of(block));
    VS_TRY(self->config.device->unmap(self->config.device, pages.address, pages.size));
    self->least_refused = UINT64_MAX;
    block = vs_paged_cut_out(self, block, pages);
    if (!block)
        return vs_fail_no_memory(self->config.error);
    give_unmapped(self, block);
    return VS_OK;
}

typedef VS_ARRAY(vs_block *) block_list;

static int compare_idle(const void *a, const void *b)
{
    const vs_block *first = *(vs_block *const *)a;
    const vs_block *second = *(vs_block *const *)b;
    int order = vs_compare(first->stamp, second->stamp);
    return order ? order : vs_compare(vs_paged_position(first), vs_paged_position(second));
}

/* Lists the blocks with idle pages, the longest idle first, and adds up those pages. */
static vs_status list_idle(vs_paged *self, vs_pool pool, block_list *idle, uint64_t *bytes)
{
    VS_EACH (arena, &self->arenas) {
        vs_free_set *set = &(*arena)->free;
        if (!(*arena)->pool->may_release || (pool != 0 && (*arena)->info.pool != pool))
            continue;
        for (vs_block *block = vs_free_set_best_fit(set, VS_PAGED_PAGE); block;
             block = vs_free_set_next(set, block)) {
            *bytes += vs_paged_idle_bytes(block);
            if (vs_paged_idle_bytes(block) > 0 && !VS_PUSH(idle, block))
                return vs_fail_no_memory(self->config.error);
        }
    }
    VS_SORT(idle, compare_idle);
    return VS_OK;
}

/* Unmaps at least `wanted` bytes, or nothing if fewer are idle; 0 is all that are. A block gives
 * all of its pages: the sync is paid for, and those that are not needed now spare a later one. */
static vs_status release(vs_paged *self, vs_pool pool, uint64_t wanted)
{
    block_list idle = {0};
    uint64_t bytes = 0;
    vs_status status = list_idle(self, pool, &idle, &bytes);
    if (status == VS_OK && bytes < wanted)
        status = VS_DEVICE_FULL;
    wanted = wanted ? wanted : bytes;
    if (status == VS_OK && wanted > 0)
        status = vs_paged_drop_views(self);
    for (size_t i = 0; status == VS_OK && wanted > 0; i++) {
        wanted = vs_subtract_saturating(wanted, vs_paged_idle_bytes(idle.items[i]));
        status = unmap(self, idle.items[i]);
    }
    free((void *)idle.items);
    return status;
}

vs_status vs_paged_release_idle(vs_paged *self, vs_pool pool)
{
    return release(self, pool, 0);
}

/* Choosing a place */

/* Adjacent free and unmapped addresses, with whole pages where they are unmapped. */
typedef struct place {
    vs_block *first;
    vs_span span;
    uint64_t missing; /* unmapped bytes; UINT64_MAX if there is no such place */
} place;

static place place_from(vs_block *first, uint64_t size)
{
    place found = {first, {first->address}};
    for (const vs_block *block = first; found.span.size < size; block = block->above) {
        if (!vs_block_is_free(block) && !is_unmapped(block))
            return (place){.missing = UINT64_MAX};
        uint64_t rest = size - found.span.size;
        uint64_t taken =
            vs_min(block->size, is_unmapped(block) ? vs_round_up(rest, VS_PAGED_PAGE) : rest);
        found.span.size += taken;
        found.missing += is_unmapped(block) ? taken : 0;
    }
    return found;
}

/* Of the places that lack the fewest pages, the lowest. */
static place choose_place(const vs_paged_arena *arena, uint64_t size)
{
    place best = {.missing = UINT64_MAX};
    for (vs_node *node = vs_tree_first(&arena->unmapped); node && best.missing > VS_PAGED_PAGE;
         node = vs_tree_next(node)) {
        vs_block *gap = vs_block_of(node);
        place next = place_from(vs_block_is_free(gap->below) ? gap->below : gap, size);
        best = next.missing < best.missing ? next : best;
    }
    return best;
}

/* Twice the card leaves room for gaps, but a process has addresses for only some hundreds of those.
 * An arena that runs out gets another reservation. */
static vs_status reserve(vs_paged *self, vs_paged_arena *arena, uint64_t size)
{
    vs_device *device = self->config.device;
    vs_segment_info info = arena->info;
    uint64_t card = device->properties.total_memory;
    uint64_t usual = self->arenas.count <= ROOMY_ARENAS ? 2 * card : card / 16;
    info.size = vs_round_up(vs_max(usual, size), VS_PAGED_PAGE);
    VS_TRY(device->reserve(device, info.size, &info.address));
    info.reservation = info.address;
    vs_block *block = vs_heap_add_segment(&self->heap, &info, arena);
    if (!block)
        return vs_fail_no_memory(self->config.error);
    add_unmapped(block);
    return VS_OK;
}

/* Mapping */

static vs_status map(vs_paged *self, vs_span pages, bool may_unmap)
{
    vs_device *device = self->config.device;
    for (;;) {
        vs_status status = device->map(device, pages.address, pages.size, VS_PAGED_PAGE);
        if (status == VS_DEVICE_FULL)
            self->least_refused = vs_min(self->least_refused, pages.size);
        else if (pages.size >= self->least_refused)
            self->least_refused = UINT64_MAX;
        if (status != VS_DEVICE_FULL || !may_unmap)
            return status;
        uint64_t available = vs_round_down(device->available(device), VS_PAGED_PAGE);
        VS_TRY(release(self, 0, pages.size > available ? pages.size - available : VS_PAGED_PAGE));
    }
}

/* Cuts a place into blocks of its own and marks them live, so that none of its pages seems idle.
 * `serial` says which are unmapped. */
static bool claim(vs_paged *self, place *chosen)
{
    vs_block *next = chosen->first;
    for (uint64_t done = 0; done < chosen->span.size;) {
        vs_block *piece = vs_paged_cut_out(self, next, vs_span_common(span_of(next), chosen->span));
        if (!piece)
            return false;
        piece->serial = is_unmapped(piece);
        piece->state = VS_BLOCK_LIVE;
        chosen->first = done == 0 ? piece : chosen->first;
        done += piece->size;
        next = piece->above;
    }
    return true;
}

static vs_status fill(vs_paged *self, const place *chosen, bool may_unmap)
{
    vs_block *piece = chosen->first;
    for (uint64_t left = chosen->span.size; left > 0; left -= piece->size, piece = piece->above) {
        if (piece->serial)
            VS_TRY(map(self, span_of(piece), may_unmap));
        piece->serial = false;
    }
    return VS_OK;
}

static void unclaim(vs_paged *self, const place *chosen)
{
    vs_block *next = chosen->first;
    for (uint64_t left = chosen->span.size; left > 0;) {
        vs_block *piece = next;
        next = piece->above;
        left -= piece->size;
        if (piece->serial)
            give_unmapped(self, piece);
        else
            vs_paged_give(self, piece);
    }
}

/* The driver is not asked again for what it has refused, unless nothing else is left to try. */
static vs_status map_place(vs_paged *self, place chosen, bool may_unmap)
{
    if (chosen.missing >= self->least_refused && !may_unmap && self->open_scopes == 0)
        return VS_DEVICE_FULL;
    if (!claim(self, &chosen))
        return vs_fail_no_memory(self->config.error);
    vs_status status = fill(self, &chosen, may_unmap);
    unclaim(self, &chosen);
    return status;
}

vs_status vs_paged_grow(vs_paged *self, vs_paged_arena *arena, uint64_t size, bool may_unmap)
{
    place chosen = choose_place(arena, size);
    if (chosen.missing == UINT64_MAX) {
        VS_TRY(reserve(self, arena, size));
        chosen = choose_place(arena, size);
    }
    return map_place(self, chosen, may_unmap);
}

vs_status vs_paged_add_pages(vs_paged *self, vs_paged_arena *arena, uint64_t size)
{
    for (vs_node *node = vs_tree_first(&arena->unmapped); node; node = vs_tree_next(node)) {
        if (vs_block_of(node)->size >= size)
            return map_place(self, place_from(vs_block_of(node), size), false);
    }
    return VS_DEVICE_FULL;
}
