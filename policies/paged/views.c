#include "paged/paged.h"

/* Bounds the driver's tables, and the search for a view. */
#define MOST_VIEWS 256

/* Choosing the pieces */

static vs_span pages_from(const vs_block *block)
{
    return vs_span_between(vs_round_up(block->address, VS_PAGED_PAGE),
                           block->address + block->size);
}

static int compare_pieces(const void *a, const void *b)
{
    const vs_paged_piece *first = a;
    const vs_paged_piece *second = b;
    int order = vs_compare(second->span.size, first->span.size);
    return order ? order
                 : vs_compare(vs_paged_position(first->block), vs_paged_position(second->block));
}

/* The largest first, so that a view has few pieces. */
static bool list_candidates(const vs_paged *self, const vs_paged_arena *own, vs_paged_view *view)
{
    view->pieces.count = 0;
    VS_EACH (arena, &self->arenas) {
        vs_free_set *set = &(*arena)->free;
        if (!vs_paged_may_lend(self, *arena, own))
            continue;
        for (vs_block *block = vs_free_set_best_fit(set, VS_PAGED_PAGE); block;
             block = vs_free_set_next(set, block)) {
            vs_span span = pages_from(block);
            if (span.size >= VS_PAGED_PAGE &&
                !VS_PUSH(&view->pieces, (vs_paged_piece){span, block}))
                return false;
        }
    }
    VS_SORT(&view->pieces, compare_pieces);
    return true;
}

/* Keeps as many candidates as `size` takes, and gives the bytes that they lack. All but the last
 * end where a page does. */
static uint64_t cut_to_size(vs_paged_view *view, uint64_t size)
{
    size_t count = 0;
    while (size > 0 && count < view->pieces.count) {
        vs_span *span = &view->pieces.items[count++].span;
        span->size = span->size >= size ? size : vs_round_down(span->size, VS_PAGED_PAGE);
        size -= span->size;
    }
    view->pieces.count = count;
    return size;
}

static vs_status choose_pieces(vs_paged *self, vs_paged_arena *own, uint64_t size,
                               vs_paged_view *view)
{
    for (;;) {
        if (!list_candidates(self, own, view))
            return vs_fail_no_memory(self->config.error);
        uint64_t lacking = cut_to_size(view, size);
        if (lacking == 0)
            return VS_OK;
        VS_TRY(vs_paged_add_pages(self, own, lacking));
    }
}

/* Finding or making the view */

static bool shows_the_same(const vs_paged_view *a, const vs_paged_view *b)
{
    bool same = a->pieces.count == b->pieces.count;
    for (size_t i = 0; same && i < a->pieces.count; i++) {
        vs_span first = a->pieces.items[i].span;
        vs_span second = b->pieces.items[i].span;
        same = first.address == second.address && first.size == second.size;
    }
    return same;
}

/* Unmaps the first `count` pieces at `start`, and gives those addresses back. */
static vs_status unmap_pieces(vs_paged *self, const vs_paged_piece *pieces, size_t count,
                              uint64_t start)
{
    vs_device *device = self->config.device;
    uint64_t address = start;
    for (size_t i = 0; i < count; address += pieces[i++].span.size)
        VS_TRY(device->unmap(device, address, vs_round_up(pieces[i].span.size, VS_PAGED_PAGE)));
    return device->release(device, start);
}

static vs_status map_view(vs_paged *self, vs_paged_view *view, uint64_t size)
{
    vs_device *device = self->config.device;
    const vs_paged_piece *pieces = view->pieces.items;
    vs_segment_info info = {.size = size, .flags = VS_SEGMENT_EXPANDABLE};
    VS_TRY(device->reserve(device, vs_round_up(size, VS_PAGED_PAGE), &info.address));
    uint64_t address = info.reservation = info.address;
    for (size_t i = 0; i < view->pieces.count; address += pieces[i++].span.size) {
        vs_status status =
            device->alias(device, address, vs_round_up(pieces[i].span.size, VS_PAGED_PAGE),
                          pieces[i].span.address);
        if (status == VS_DEVICE_FULL)
            VS_TRY(unmap_pieces(self, pieces, i, info.address));
        VS_TRY(status);
    }
    view->block = vs_heap_add_segment(&self->heap, &info, NULL);
    return view->block ? VS_OK : vs_fail_no_memory(self->config.error);
}

/* Swaps `wanted` with the entry of `views` that shows the same, or with a new one. */
static vs_status find_view(vs_paged *self, vs_paged_view *wanted, uint64_t size, size_t *index)
{
    *index = 0;
    while (*index < self->views.count && !shows_the_same(&self->views.items[*index], wanted))
        ++*index;
    if (*index == MOST_VIEWS)
        return VS_DEVICE_FULL;
    if (*index == self->views.count) {
        if (!VS_RESERVE(&self->views, 1))
            return vs_fail_no_memory(self->config.error);
        VS_TRY(map_view(self, wanted, size));
        self->views.items[self->views.count++] = (vs_paged_view){wanted->block};
    }
    vs_paged_view known = self->views.items[*index];
    self->views.items[*index] = (vs_paged_view){known.block, wanted->pieces};
    *wanted = known;
    return VS_OK;
}

static vs_status occupy(vs_paged *self, size_t index, vs_stream stream, vs_placement *placement)
{
    vs_paged_view *view = &self->views.items[index];
    VS_EACH (piece, &view->pieces) {
        VS_TRY(vs_paged_take(self, &piece->block, piece->span, stream));
        piece->block->state = VS_BLOCK_ALIASED;
    }
    view->block->segment->info.stream = stream;
    view->block->state = VS_BLOCK_LIVE;
    view->block->stamp = index;
    *placement = vs_block_placement(view->block);
    return VS_OK;
}

vs_status vs_paged_place_in_view(vs_paged *self, vs_paged_arena *own, uint64_t size,
                                 vs_placement *placement)
{
    if (own->info.pool != 0)
        return VS_DEVICE_FULL;
    vs_paged_view wanted = {0};
    size_t index = 0;
    vs_status status = choose_pieces(self, own, size, &wanted);
    if (status == VS_OK)
        status = find_view(self, &wanted, size, &index);
    free(wanted.pieces.items);
    return status == VS_OK ? occupy(self, index, own->info.stream, placement) : status;
}

void vs_paged_free_view(vs_paged *self, vs_block *block)
{
    VS_EACH (piece, &self->views.items[block->stamp].pieces)
        vs_paged_put_back(self, piece->block);
    block->state = VS_BLOCK_UNMAPPED;
}

vs_status vs_paged_drop_views(vs_paged *self)
{
    for (size_t i = self->views.count; i-- > 0;) {
        vs_paged_view *view = &self->views.items[i];
        if (view->block->state != VS_BLOCK_UNMAPPED)
            continue;
        VS_TRY(unmap_pieces(self, view->pieces.items, view->pieces.count, view->block->address));
        vs_heap_drop_segment(&self->heap, view->block);
        free(view->pieces.items);
        *view = self->views.items[--self->views.count];
        if (i < self->views.count)
            view->block->stamp = i;
    }
    return VS_OK;
}
