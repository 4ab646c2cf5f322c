#include "host.h"

/* Old releases have 65 streams in all. Past this many lanes, a completion may come late. */
#define LANE_LIMIT 24

/* The first lane whose last free completes before this one. That needs the fewest lanes. */
static uint8_t choose_lane(uint32_t *last_completion, uint32_t *count, uint32_t completion)
{
    uint32_t lane = 0;
    while (lane < *count && last_completion[lane] > completion)
        lane++;
    if (lane == LANE_LIMIT)
        return LANE_LIMIT - 1;
    if (lane == *count)
        ++*count;
    last_completion[lane] = completion;
    return (uint8_t)lane;
}

static bool assign(const vs_gpu *gpu, const uint32_t *completion, vs_lanes *lanes)
{
    uint32_t last[LANE_LIMIT] = {0};
    for (size_t i = 0; i < gpu->initial_blocks.count; i++)
        if (gpu->initial_blocks.items[i].pending &&
            !VS_PUSH(&lanes->of_free, choose_lane(last, &lanes->count, completion[i])))
            return false;
    VS_EACH (event, &gpu->events)
        if (event->kind == VS_EVENT_FREE_REQUESTED &&
            !VS_PUSH(&lanes->of_free, choose_lane(last, &lanes->count, completion[event->subject])))
            return false;
    return true;
}

vs_status vs_lanes_plan(const vs_gpu *gpu, vs_lanes *lanes, vs_error *error)
{
    uint32_t *completion = vs_zeroed(gpu->allocations.count, sizeof *completion);
    if (!completion)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < gpu->allocations.count; i++)
        completion[i] = VS_NONE;
    VS_EACH (event, &gpu->events)
        if (event->kind == VS_EVENT_FREE_COMPLETED)
            completion[event->subject] = (uint32_t)(event - gpu->events.items);
    *lanes = (vs_lanes){.first_stream = (uint32_t)gpu->streams.count};
    bool is_planned = assign(gpu, completion, lanes);
    free(completion);
    return is_planned ? VS_OK : vs_fail_no_memory(error);
}

uint32_t vs_lanes_next(vs_lanes *lanes)
{
    return lanes->first_stream + lanes->of_free.items[lanes->next++];
}
