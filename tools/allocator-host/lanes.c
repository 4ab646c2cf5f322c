#include "host.h"

/* Old releases have 65 streams in all. Past this many lanes, a completion may come late. */
#define LANE_LIMIT 24

typedef struct planner {
    vs_lanes *lanes;
    uint32_t last_completion[LANE_LIMIT];
    uint32_t open_scopes;

    /* A bit per lane. PyTorch records the event of a free inside a scope only at its first request
     * after the scope. Until then a later free on that lane would get ahead of it. */
    uint32_t deferring;
} planner;

static bool keeps_order(const planner *plan, uint32_t lane, uint32_t completion)
{
    return plan->last_completion[lane] <= completion &&
           (plan->open_scopes > 0 || !(plan->deferring >> lane & 1));
}

/* Takes the first lane that keeps the order. That needs the fewest lanes. */
static bool add_free(planner *plan, uint32_t completion)
{
    uint32_t lane = 0;
    while (lane < plan->lanes->count && !keeps_order(plan, lane, completion))
        lane++;
    if (lane == LANE_LIMIT)
        return VS_PUSH(&plan->lanes->of_free, LANE_LIMIT - 1);
    plan->lanes->count += lane == plan->lanes->count;
    plan->last_completion[lane] = completion;
    plan->deferring |= (uint32_t)(plan->open_scopes > 0) << lane;
    return VS_PUSH(&plan->lanes->of_free, (uint8_t)lane);
}

static void follow_scopes(planner *plan, const vs_event *event)
{
    if (event->kind == VS_EVENT_POOL_ENTER)
        plan->open_scopes++;
    if (event->kind == VS_EVENT_POOL_LEAVE && plan->open_scopes > 0)
        plan->open_scopes--;
    if ((event->kind == VS_EVENT_ALLOCATE || event->kind == VS_EVENT_FAILED) && !plan->open_scopes)
        plan->deferring = 0;
}

static bool assign(const vs_gpu *gpu, const uint32_t *completion, vs_lanes *lanes)
{
    planner plan = {lanes};
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (gpu->initial_blocks.items[i].pending && !add_free(&plan, completion[i]))
            return false;
    }
    VS_EACH (event, &gpu->events) {
        follow_scopes(&plan, event);
        if (event->kind == VS_EVENT_FREE_REQUESTED && !add_free(&plan, completion[event->subject]))
            return false;
    }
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
