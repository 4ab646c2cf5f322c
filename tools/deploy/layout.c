/* The policy's layout, in PyTorch's names for streams and pools. */
#include "replay/layout.h"

#include "base/arith.h"
#include "state.h"

typedef VS_ARRAY(vs_occupant) occupant_list;

static int compare_occupants(const void *a, const void *b)
{
    return vs_compare(((const vs_occupant *)a)->span.address,
                      ((const vs_occupant *)b)->span.address);
}

static bool list_occupants(const vs_live *live, occupant_list *occupants)
{
    for (uint32_t i = 0; i < live->blocks.count; i++) {
        const vs_live_block *block = &live->blocks.items[i];
        if (block->state != VS_LIVE_UNUSED &&
            !VS_PUSH(occupants,
                     (vs_occupant){vs_live_span_of(block), i, block->state != VS_LIVE_HELD}))
            return false;
    }
    VS_SORT(occupants, compare_occupants);
    return true;
}

/* A plugin's walk is not checked, so its numbers may be out of range. */
static vs_live_request place_of(const vs_live *live, vs_span span, vs_stream stream, vs_pool pool)
{
    const uint64_t *id = live->pool_infos[pool % VS_LIVE_POOLS].id;
    void *handle = vs_live_handle_of(live, stream % VS_LIVE_STREAMS);
    return (vs_live_request){span.size, handle, {{id[0], id[1]}}, span.address};
}

static vs_live_part block_part(const vs_live *live, const vs_segment_info *segment,
                               const vs_layout_block *block)
{
    vs_span span = {block->info.address, block->info.size};
    if (block->allocation == VS_NONE)
        return (vs_live_part){place_of(live, span, segment->stream, segment->pool)};
    const vs_request *request = &live->blocks.items[block->allocation].request;
    return (vs_live_part){place_of(live, span, request->stream, request->pool), request->size,
                          .is_active = true, .is_held = block->info.state == VS_BLOCK_LIVE};
}

static void describe(const vs_live *live, const vs_layout *layout, const vs_live_walker *walker)
{
    VS_EACH (segment, &layout->segments) {
        const vs_segment_info *info = &segment->info;
        vs_live_part part = {
            place_of(live, (vs_span){info->address, info->size}, info->stream, info->pool),
            .is_small = info->flags & VS_SEGMENT_SMALL,
            .is_expandable = info->flags & VS_SEGMENT_EXPANDABLE};
        walker->segment(walker->context, &part);
        for (size_t i = 0; i < segment->block_count; i++) {
            part = block_part(live, info, &vs_layout_blocks(layout, segment)[i]);
            walker->block(walker->context, &part);
        }
    }
}

vs_status vs_live_walk(vs_live *live, const vs_live_walker *walker)
{
    if (!live->is_started)
        return VS_OK;
    occupant_list occupants = {0};
    vs_layout layout = {0};
    vs_status status = vs_live_begin(live);
    if (status == VS_OK && !(list_occupants(live, &occupants) &&
                             vs_layout_take(&layout, live->policy, live->state, &live->driver, true,
                                            occupants.items, occupants.count)))
        status = vs_fail_no_memory(&live->error);
    if (status == VS_OK)
        describe(live, &layout, walker);
    vs_layout_clear(&layout);
    free(occupants.items);
    return vs_live_end(live, status);
}
