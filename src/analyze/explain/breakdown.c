/* Sorts every reserved byte into a share, and copies the layout into the map. */
#include "analyze/explain/state.h"

/* The stream of the latest request: a cache on any other is of no use to the program just now. */
static vs_stream working_stream(const vs_explain_state *state)
{
    const vs_gpu *gpu = state->gpu;
    uint64_t end = state->explanation->event + state->explanation->has_event;
    while (end-- > 0) {
        const vs_event *event = &gpu->events.items[end];
        if (vs_event_requests(event))
            return gpu->allocations.items[event->subject].stream;
    }
    return 0;
}

/* A block falls into at most two shares. */
typedef struct division {
    vs_share first;
    uint64_t first_bytes;
    vs_share rest;
} division;

static division divide(const vs_segment_info *segment, const vs_block_info *block,
                       uint64_t requested, vs_stream stream)
{
    if (block->state == VS_BLOCK_LIVE)
        return (division){VS_SHARE_LIVE, requested, VS_SHARE_ROUNDING};
    if (block->state == VS_BLOCK_PENDING)
        return (division){VS_SHARE_PENDING, block->size, VS_SHARE_PENDING};
    return (division){segment->stream == stream ? VS_SHARE_CACHE : VS_SHARE_OTHER_STREAMS,
                      vs_min(block->releasable, block->size),
                      segment->pool ? VS_SHARE_PRIVATE_POOLS : VS_SHARE_PINNED};
}

static uint64_t requested_of(const vs_gpu *gpu, const vs_layout_block *block)
{
    if (block->allocation == VS_NONE)
        return 0;
    return vs_min(gpu->allocations.items[block->allocation].size, block->info.size);
}

static vs_map_segment add_segment(vs_explain_state *state, const vs_layout_segment *source,
                                  vs_stream stream)
{
    vs_explanation *explanation = state->explanation;
    vs_map_segment segment = {source->info, source->first_block, source->block_count,
                              .holder = VS_NO_HOLDER};
    for (size_t i = source->first_block; i < source->first_block + source->block_count; i++) {
        const vs_block_info *info = &state->layout.blocks.items[i].info;
        uint64_t requested = requested_of(state->gpu, &state->layout.blocks.items[i]);
        division parts = divide(&source->info, info, requested, stream);
        uint64_t rest = info->size - parts.first_bytes;
        explanation->breakdown[parts.first] += parts.first_bytes;
        explanation->breakdown[parts.rest] += rest;
        explanation->reserved += info->size;
        segment.in_use += info->state == VS_BLOCK_FREE ? 0 : info->size;
        segment.pinned += parts.rest == VS_SHARE_PINNED ? rest : 0;

        bool first_prevails = info->state != VS_BLOCK_FREE || parts.first_bytes >= rest;
        explanation->blocks[i] = (vs_map_block){info->address,
                                                info->size,
                                                requested,
                                                info->state,
                                                first_prevails ? parts.first : parts.rest,
                                                VS_NO_HOLDER};
    }
    return segment;
}

vs_status vs_break_down(vs_explain_state *state)
{
    vs_explanation *explanation = state->explanation;
    const vs_layout *layout = &state->layout;
    explanation->segments = vs_zeroed(layout->segments.count, sizeof *explanation->segments);
    explanation->blocks = vs_zeroed(layout->blocks.count, sizeof *explanation->blocks);
    if (!explanation->segments || !explanation->blocks)
        return vs_fail_no_memory(state->error);
    explanation->block_count = layout->blocks.count;
    vs_stream stream = working_stream(state);
    VS_EACH (segment, &layout->segments)
        explanation->segments[explanation->segment_count++] = add_segment(state, segment, stream);
    return VS_OK;
}
