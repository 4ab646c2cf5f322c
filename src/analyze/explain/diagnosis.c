/* Why a request failed. */
#include "analyze/explain/state.h"
#include "program/sites.h"

/* With its libraries and kernels loaded, a context takes up to about twice its bare size. */
#define LOADED_CONTEXT_FACTOR 2

/* Of a capacity and a limit, the smaller is the one that binds. */
static void find_bound(const vs_explain_state *state, vs_failure *failure)
{
    const vs_pass *pass = &state->plan.pass;
    failure->bound_is_limit = pass->limit && (pass->capacity == 0 || pass->limit < pass->capacity);
    failure->bound_low = failure->bound_high =
        failure->bound_is_limit ? pass->limit : pass->capacity;
    failure->bound_is_inferred = state->plan.limit_inferred;
    failure->bound_is_given = state->plan.limit_given;
    if (failure->bound_is_inferred) {
        failure->bound_low = vs_min(failure->bound_low, pass->gpu->facts[VS_FACT_CAPACITY_LOW]);
        failure->bound_high = vs_max(failure->bound_high, pass->gpu->facts[VS_FACT_CAPACITY_HIGH]);
    }
}

/* A policy can hold itself to less than the device has, through an option of its own. Then all that
 * is known is that it reached its peak, and would not add the request to what it had. */
static void bound_own_limit(const vs_explain_state *state, vs_failure *failure)
{
    uint64_t wanted = vs_add_saturating(state->explanation->reserved, failure->size);
    failure->bound_low = state->whole.metrics.peak_reserved;
    failure->bound_high = vs_max(failure->bound_low, wanted - 1);
    failure->bound_is_limit = failure->bound_is_inferred = true;
}

static bool could_serve(const vs_segment_info *segment, const vs_allocation *request)
{
    return segment->stream == request->stream && segment->pool == request->pool;
}

static uint64_t find_largest_hole(const vs_explanation *explanation, const vs_allocation *request)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < explanation->segment_count; i++) {
        const vs_map_segment *segment = &explanation->segments[i];
        const vs_map_block *blocks = explanation->blocks + segment->first_block;
        for (size_t j = 0; j < segment->block_count && could_serve(&segment->info, request); j++)
            largest = vs_max(largest, blocks[j].state == VS_BLOCK_FREE ? blocks[j].size : 0);
    }
    return largest;
}

/* Holes in the partly used segments of the request's own private pool are plain fragmentation. */
static uint64_t own_pool_holes(const vs_explanation *explanation, const vs_allocation *request)
{
    uint64_t holes = 0;
    for (size_t i = 0; i < explanation->segment_count && request->pool != 0; i++) {
        const vs_map_segment *segment = &explanation->segments[i];
        if (segment->info.pool == request->pool && segment->in_use > 0)
            holes += segment->info.size - segment->in_use;
    }
    return vs_min(holes, explanation->breakdown[VS_SHARE_PRIVATE_POOLS]);
}

/* The bytes that were waiting for another stream when the request was made. */
static uint64_t pending_before(const vs_gpu *gpu, uint32_t end)
{
    uint64_t pending = 0;
    for (size_t i = 0; i < gpu->initial_blocks.count; i++)
        pending += gpu->initial_blocks.items[i].pending ? gpu->allocations.items[i].size : 0;
    for (uint32_t i = 0; i < end; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (event->kind == VS_EVENT_FREE_REQUESTED)
            pending += gpu->allocations.items[event->subject].size;
        if (event->kind == VS_EVENT_FREE_COMPLETED)
            pending -= gpu->allocations.items[event->subject].size;
    }
    return pending;
}

static void consider_keeper(vs_failure *failure, vs_keeper keeper, uint64_t bytes)
{
    if (bytes > failure->kept) {
        failure->keeper = keeper;
        failure->kept = bytes;
    }
}

/* The tensors would fit. Whichever wastes more gets the blame: the holes, or the keepers. */
static vs_diagnosis blame_waste(const vs_explain_state *state, const vs_allocation *request,
                                vs_failure *failure)
{
    const uint64_t *shares = state->explanation->breakdown;
    uint64_t pool_holes = own_pool_holes(state->explanation, request);
    uint64_t pools = shares[VS_SHARE_PRIVATE_POOLS] - pool_holes;
    uint64_t caches = shares[VS_SHARE_CACHE] + shares[VS_SHARE_OTHER_STREAMS];
    uint64_t holes = shares[VS_SHARE_PINNED] + shares[VS_SHARE_ROUNDING] + pool_holes;
    /* A policy may keep a cache whose return would not make room anyway. */
    uint64_t without_keepers =
        state->explanation->reserved - pools - caches - shares[VS_SHARE_PENDING];
    if (vs_add_saturating(without_keepers, request->size) > failure->bound_high)
        caches = 0;
    if (pools + caches + shares[VS_SHARE_PENDING] > holes) {
        consider_keeper(failure, VS_KEEPER_PRIVATE_POOL, pools);
        consider_keeper(failure, VS_KEEPER_PENDING_FREE, shares[VS_SHARE_PENDING]);
        consider_keeper(failure, VS_KEEPER_UNFLUSHED_CACHE, caches);
    } else if (failure->largest_hole >= request->size && !failure->at_start) {
        /* PyTorch's flush completes pending frees, but the cache is not searched again. */
        consider_keeper(failure, VS_KEEPER_PENDING_FREE,
                        pending_before(state->gpu, state->failed_event));
    }
    return failure->keeper ? VS_DIAGNOSIS_HELD_ELSEWHERE : VS_DIAGNOSIS_FRAGMENTED;
}

/* The tensors do not fit, unless more than a context lies outside the allocator. */
static vs_diagnosis blame_excess(const vs_explanation *explanation, uint64_t excess,
                                 vs_failure *failure)
{
    uint64_t strangers = vs_subtract_saturating(explanation->outside,
                                                LOADED_CONTEXT_FACTOR * explanation->usual_context);
    if (failure->bound_is_limit || strangers < excess)
        return VS_DIAGNOSIS_FULL;
    consider_keeper(failure, VS_KEEPER_OUTSIDE, explanation->outside);
    return VS_DIAGNOSIS_HELD_ELSEWHERE;
}

static vs_diagnosis judge(const vs_explain_state *state, const vs_allocation *request,
                          vs_failure *failure)
{
    const vs_explanation *explanation = state->explanation;
    failure->certain = true;
    if (!state->failure_replayed && !failure->at_start)
        return VS_DIAGNOSIS_UNEXPLAINED;
    uint64_t needed = failure->needed;
    if (state->claims.answers && !state->claims.fails && needed <= failure->bound_high) {
        failure->certain = false;
        return VS_DIAGNOSIS_UNKNOWN;
    }
    uint64_t middle = failure->bound_low + (failure->bound_high - failure->bound_low) / 2;
    failure->certain = needed <= failure->bound_low || needed > failure->bound_high;
    return needed > middle ? blame_excess(explanation, needed - middle, failure)
                           : blame_waste(state, request, failure);
}

vs_status vs_diagnose(vs_explain_state *state)
{
    const vs_gpu *gpu = state->gpu;
    vs_explanation *explanation = state->explanation;
    vs_failure *failure = &explanation->failure;
    if (state->failed_event == VS_NONE && !failure->at_start)
        return VS_OK;

    vs_allocation request = {.size = state->whole.oom_size};
    if (!failure->at_start) {
        const vs_event *event = &gpu->events.items[state->failed_event];
        request = gpu->allocations.items[event->subject];
        failure->was_recorded = event->kind == VS_EVENT_FAILED;
        failure->survived = failure->was_recorded && state->failed_event != gpu->final_failure;
    }
    failure->size = request.size;
    failure->needed = failure->at_start
                          ? vs_demand_at_start(gpu)
                          : vs_add_saturating(explanation->breakdown[VS_SHARE_LIVE], request.size);
    failure->largest_hole = find_largest_hole(explanation, &request);
    find_bound(state, failure);
    if (failure->bound_high == 0 && (state->failure_replayed || failure->at_start))
        bound_own_limit(state, failure);
    explanation->diagnosis = judge(state, &request, failure);
    bool ok = failure->at_start ? vs_site_named("the start of the recording", &failure->site)
                                : vs_site_of_stack(&state->trace->stacks, request.stack,
                                                   state->options->with_stacks, &failure->site);
    return ok ? VS_OK : vs_fail_no_memory(state->error);
}
