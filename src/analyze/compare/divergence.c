/* Where two allocators part ways: the new trace is replayed under each, and the two passes are
 * walked side by side. */
#include "analyze/compare/pair_analysis.h"
#include "base/arith.h"
#include "base/text.h"
#include "program/sites.h"

/* A segment, or a reservation with the bytes that are mapped in it. */
typedef struct region {
    uint64_t ordinal; /* as `segment` in vs_block_position */
    uint64_t size;
} region;

/* Follows the driver calls of one pass. */
typedef struct tracker {
    vs_pass_result result;
    size_t next_call;
    vs_spans extents; /* of the regions, each a span of its own */
    vs_map region_at; /* by the start of its extent */
    VS_ARRAY(region) regions;
    uint64_t taken; /* regions, since the first event */
    uint64_t held;
    uint64_t granted; /* during the last event */
} tracker;

/* The region that holds an address, which is `offset` bytes into it; or NULL. */
static region *find_region(const tracker *side, uint64_t address, uint64_t *offset)
{
    vs_span extent = vs_spans_at(&side->extents, address);
    uint32_t index = extent.size ? vs_map_get(&side->region_at, extent.address) : VS_NONE;
    *offset = address - extent.address;
    return index == VS_NONE ? NULL : &side->regions.items[index];
}

/* An extent stays until its addresses are given out again: a request that failed in the recording
 * is freed within its own event, and must still be found. */
static bool add_region(tracker *side, const vs_logged_call *call)
{
    vs_span extent = {call->address, call->size};
    region added = {call->event == VS_NONE ? 0 : ++side->taken,
                    call->kind == VS_CALL_ALLOCATE ? call->size : 0};
    return vs_spans_remove(&side->extents, extent) &&
           vs_spans_add_within(&side->extents, extent, extent) &&
           vs_map_put(&side->region_at, extent.address, (uint32_t)side->regions.count) &&
           VS_PUSH(&side->regions, added);
}

static bool follow_call(tracker *side, const vs_logged_call *call)
{
    bool grants = call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP;
    bool returns = call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP;
    side->granted += grants && call->event != VS_NONE ? call->size : 0;
    side->held += grants ? call->size : 0;
    side->held -= returns ? call->size : 0;
    if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_RESERVE)
        return add_region(side, call);
    uint64_t offset;
    region *mapped = find_region(side, call->address, &offset);
    if (mapped && call->kind == VS_CALL_MAP)
        mapped->size += call->size;
    if (mapped && call->kind == VS_CALL_UNMAP)
        mapped->size = vs_subtract_saturating(mapped->size, call->size);
    return true;
}

/* False if the host is out of memory. */
static bool follow_event(tracker *side, uint32_t event)
{
    side->granted = 0;
    for (; side->next_call < side->result.calls.count; side->next_call++) {
        const vs_logged_call *call = &side->result.calls.items[side->next_call];
        if (call->event != VS_NONE && call->event > event)
            break;
        if (!follow_call(side, call))
            return false;
    }
    return true;
}

static vs_block_position position_of(const tracker *side, uint32_t allocation)
{
    if (allocation >= side->result.placements.count)
        return (vs_block_position){0};
    vs_span block = side->result.placements.items[allocation];
    uint64_t offset = 0;
    const region *home = block.size ? find_region(side, block.address, &offset) : NULL;
    return home ? (vs_block_position){block.size, home->ordinal, home->size, offset}
                : (vs_block_position){block.size};
}

static void look_for_difference(const tracker sides[VS_SIDE_COUNT], uint32_t allocation,
                                vs_request_at request, vs_first_difference *difference)
{
    vs_block_position base = position_of(&sides[VS_BASE], allocation);
    vs_block_position next = position_of(&sides[VS_NEW], allocation);
    if (memcmp(&base, &next, sizeof base) != 0)
        *difference = (vs_first_difference){true, request, {base, next}};
}

/* True once the search is over: the other allocator needed no driver call. */
static bool look_for_extra_segment(const tracker sides[VS_SIDE_COUNT], vs_request_at request,
                                   vs_extra_segment *extra)
{
    uint64_t base_peak = sides[VS_BASE].result.metrics.peak_reserved;
    uint64_t new_peak = sides[VS_NEW].result.metrics.peak_reserved;
    vs_pair_side higher = new_peak > base_peak ? VS_NEW : VS_BASE;
    const tracker *taker = &sides[higher];
    const tracker *other = &sides[higher == VS_NEW ? VS_BASE : VS_NEW];
    /* Holding more than an allocator that ran out of memory is no fault. */
    if (base_peak == new_peak || (other->result.oom && !taker->result.oom))
        return true;
    if (taker->granted == 0 || taker->held <= other->held || (extra->found && other->granted))
        return false;
    *extra = (vs_extra_segment){
        true, higher, request, taker->granted, {sides[VS_BASE].held, sides[VS_NEW].held}};
    return other->granted == 0;
}

static bool walk(const vs_gpu *gpu, tracker sides[VS_SIDE_COUNT], vs_pair *pair)
{
    uint64_t end = vs_min(sides[VS_BASE].result.events_done, sides[VS_NEW].result.events_done);
    bool extra_is_settled = false;
    for (uint32_t i = 0; i < end && !(extra_is_settled && pair->first_difference.found); i++) {
        const vs_event *event = &gpu->events.items[i];
        if (!follow_event(&sides[VS_BASE], i) || !follow_event(&sides[VS_NEW], i))
            return false;
        if ((event->kind != VS_EVENT_ALLOCATE && event->kind != VS_EVENT_FAILED) ||
            !vs_event_is_needed(event))
            continue;
        vs_request_at request = {i, gpu->allocations.items[event->subject].size};
        if (!pair->first_difference.found)
            look_for_difference(sides, event->subject, request, &pair->first_difference);
        bool both_placed = position_of(&sides[VS_BASE], event->subject).size > 0 &&
                           position_of(&sides[VS_NEW], event->subject).size > 0;
        if (!extra_is_settled && both_placed)
            extra_is_settled = look_for_extra_segment(sides, request, &pair->extra_segment);
    }
    return true;
}

static bool name_site(const vs_pair_analysis *analysis, vs_request_at *request)
{
    const vs_gpu *gpu = analysis->gpus[VS_NEW];
    uint32_t stack = gpu->allocations.items[gpu->events.items[request->event].subject].stack;
    return vs_site_of_stack(&analysis->traces[VS_NEW]->stacks, stack, false, &request->site);
}

static vs_status run_pass(const vs_pair_analysis *analysis, vs_pair_side allocator,
                          vs_pass_result *result)
{
    vs_plan plan;
    vs_status status = vs_pair_plan(analysis, VS_NEW, allocator, &plan);
    plan.pass.keep = VS_KEEP_PLACEMENTS | VS_KEEP_CALLS;
    if (status == VS_OK)
        status = vs_pass_run(&plan.pass, result, analysis->error);
    vs_plan_close(&plan);
    return status;
}

static vs_status replay_and_walk(const vs_pair_analysis *analysis, tracker sides[VS_SIDE_COUNT])
{
    vs_pair *pair = analysis->pair;
    VS_TRY(run_pass(analysis, VS_BASE, &sides[VS_BASE].result));
    VS_TRY(run_pass(analysis, VS_NEW, &sides[VS_NEW].result));
    bool ok =
        walk(analysis->gpus[VS_NEW], sides, pair) &&
        (!pair->first_difference.found || name_site(analysis, &pair->first_difference.request)) &&
        (!pair->extra_segment.found || name_site(analysis, &pair->extra_segment.request));
    return ok ? VS_OK : vs_fail_no_memory(analysis->error);
}

vs_status vs_find_divergence(const vs_pair_analysis *analysis)
{
    tracker sides[VS_SIDE_COUNT] = {0};
    vs_status status = replay_and_walk(analysis, sides);
    for (tracker *side = sides; side < sides + VS_SIDE_COUNT; side++) {
        vs_pass_result_clear(&side->result);
        vs_spans_clear(&side->extents);
        vs_map_clear(&side->region_at);
        free(side->regions.items);
    }
    return status;
}
