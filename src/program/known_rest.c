/* The failed pass is laid over completed ones, request by request. One that makes the same calls
 * shows the rest if it was at least as large, or if its tensors only shrank from that point on. */
#include "program/demand.h"
#include "program/forecast.h"

#define NEGLIGIBLE VS_MIB /* such as a list of losses */

enum {
    STEPS_COMPARED = 16 /* the latest */
};

/* A place in the events, and the bytes that are live before it. */
typedef struct cursor {
    uint32_t event;
    uint64_t live;
} cursor;

/* Returns the most that is live on the way. */
static uint64_t advance_to(const vs_gpu *gpu, cursor *at, uint32_t end)
{
    uint64_t most = at->live;
    for (; at->event < end; at->event++) {
        at->live = vs_need_after(gpu, &gpu->events.items[at->event], at->live);
        most = vs_max(most, at->live);
    }
    return most;
}

/* Moves past the next request that the program needs; NULL if there is none before `end`. */
static const vs_allocation *next_request(const vs_gpu *gpu, cursor *at, uint32_t end)
{
    while (at->event < end) {
        const vs_event *event = &gpu->events.items[at->event];
        advance_to(gpu, at, at->event + 1);
        if (vs_event_is_needed(event) && vs_event_requests(event))
            return &gpu->allocations.items[event->subject];
    }
    return NULL;
}

static bool shows_the_rest(const vs_program *program, const vs_bounds *starts, cursor earlier,
                           cursor failed)
{
    const vs_gpu *gpu = program->gpu;
    bool is_no_larger = true;
    const vs_allocation *request = NULL;
    while (failed.event <= gpu->final_failure) {
        request = next_request(gpu, &failed, gpu->final_failure + 1);
        const vs_allocation *twin = next_request(gpu, &earlier, VS_LAST(starts));
        if (!request || !twin || request->stack != twin->stack)
            return false;
        is_no_larger &= request->size <= twin->size;
    }
    if (request && is_no_larger && failed.live + request->size <= earlier.live + NEGLIGIBLE)
        return true;
    const uint32_t *end = starts->items;
    while (*end < earlier.event)
        end++;
    uint64_t live = earlier.live;
    return vs_stacks_count(&program->trace->stacks) > 1 &&
           advance_to(gpu, &earlier, *end) <= live + NEGLIGIBLE;
}

/* If every step after the first has needed more, or left more behind, later ones will too. */
static bool keeps_growing(const vs_gpu *gpu, const vs_bounds *starts)
{
    cursor at = {0, vs_demand_at_start(gpu)};
    advance_to(gpu, &at, starts->items[1]);
    uint64_t peak = 0;
    bool peaks_rise = true;
    bool leftovers_rise = true;
    for (size_t step = 2; step < starts->count; step++) {
        uint64_t before = at.live;
        uint64_t own = advance_to(gpu, &at, starts->items[step]);
        peaks_rise &= own > peak + NEGLIGIBLE;
        leftovers_rise &= at.live > before + NEGLIGIBLE;
        peak = own;
    }
    return leftovers_rise || (peaks_rise && vs_demand_floor(gpu).bytes > peak + NEGLIGIBLE);
}

static bool rest_is_known(const vs_program *program, const vs_bounds *starts)
{
    const vs_gpu *gpu = program->gpu;
    cursor at = {0, vs_demand_at_start(gpu)};
    cursor failed = at;
    advance_to(gpu, &failed, VS_LAST(starts));
    for (size_t step = vs_subtract_saturating(starts->count, STEPS_COMPARED);
         step + 1 < starts->count; step++) {
        advance_to(gpu, &at, starts->items[step]);
        if (shows_the_rest(program, starts, at, failed))
            return !keeps_growing(gpu, starts);
    }
    return false;
}

bool vs_rest_of_pass_is_known(const vs_program *program)
{
    return vs_loop_count(&program->passes) > 1 && rest_is_known(program, &program->passes.bounds);
}
