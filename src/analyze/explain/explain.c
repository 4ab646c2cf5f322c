#include "analyze/explain/inquiry.h"
#include "analyze/sites.h"

uint32_t vs_site_key(vs_inquiry *inquiry, uint32_t stack)
{
    const vs_stacks *stacks = &inquiry->trace->stacks;
    uint32_t *key = &inquiry->site_keys[stack];
    if (*key == VS_NONE) {
        const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
        uint32_t level = vs_site_level(stacks, stack);
        *key = level == VS_NONE ? 0 : frames[level] + 1;
    }
    return *key;
}

static vs_status index_trace(vs_inquiry *inquiry)
{
    const vs_gpu *gpu = inquiry->gpu;
    size_t stack_count = vs_stacks_count(&inquiry->trace->stacks);
    inquiry->lifetimes = vs_zeroed(gpu->allocations.count, sizeof *inquiry->lifetimes);
    inquiry->site_keys = vs_zeroed(stack_count, sizeof *inquiry->site_keys);
    if (!inquiry->lifetimes || !inquiry->site_keys)
        return vs_fail_no_memory(inquiry->error);
    for (size_t i = 0; i < stack_count; i++)
        inquiry->site_keys[i] = VS_NONE;
    for (size_t i = 0; i < gpu->allocations.count; i++)
        inquiry->lifetimes[i] = (vs_lifetime){VS_NONE, VS_NONE};
    for (uint32_t i = 0; i < gpu->events.count; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (event->kind == VS_EVENT_ALLOCATE || event->kind == VS_EVENT_FAILED)
            inquiry->lifetimes[event->subject].born = i;
        if (vs_event_frees(event) || event->kind == VS_EVENT_FAILED)
            inquiry->lifetimes[event->subject].died = i;
    }
    return VS_OK;
}

static vs_status replay_whole(vs_inquiry *inquiry)
{
    vs_replay_options options = inquiry->options->replay;
    options.device = NULL;
    options.touch = false;
    VS_TRY(vs_plan_open(inquiry->trace, &options, &inquiry->plan, inquiry->error));
    vs_pass *planned = &inquiry->plan.pass;
    inquiry->gpu = planned->gpu;

    vs_pass pass = *planned;
    pass.keep = VS_KEEP_CALLS | (inquiry->gpu->failure_count ? VS_KEEP_PLACEMENTS : 0);
    VS_TRY(vs_pass_run(&pass, &inquiry->whole, inquiry->error));
    return vs_plan_replay(&inquiry->plan, &inquiry->explanation->run, inquiry->error);
}

/* What was measured outside the allocator says nothing of a card that the caller made up. */
static uint64_t find_outside(const vs_inquiry *inquiry)
{
    const vs_conditions *given = &inquiry->options->replay.conditions;
    uint64_t capacity = inquiry->plan.pass.capacity;
    bool capacity_is_known = capacity && (!inquiry->plan.inferred_room ||
                                          capacity == inquiry->gpu->facts[VS_FACT_CAPACITY_HIGH]);
    if (given->total_memory && capacity_is_known)
        return vs_subtract_saturating(given->total_memory, capacity);
    return given->capacity ? 0 : inquiry->gpu->facts[VS_FACT_OUTSIDE];
}

static vs_status inquire(vs_inquiry *inquiry)
{
    VS_TRY(replay_whole(inquiry));
    VS_TRY(index_trace(inquiry));

    vs_explanation *explanation = inquiry->explanation;
    vs_demand_peak floor = vs_demand_floor(inquiry->gpu);
    explanation->floor = floor.bytes;
    explanation->floor_event = vs_subtract_saturating(floor.events_done, 1);
    explanation->outside = find_outside(inquiry);
    explanation->usual_context = inquiry->plan.pass.profile.context_overhead;

    VS_TRY(vs_find_moment(inquiry));
    VS_TRY(vs_break_down(inquiry));
    VS_TRY(vs_find_holders(inquiry));
    VS_TRY(vs_diagnose(inquiry));
    VS_TRY(vs_find_growth(inquiry));
    return vs_find_advice(inquiry);
}

vs_status vs_explain(const vs_trace *trace, const vs_explain_options *options,
                     vs_explanation **explanation, vs_error *error)
{
    *explanation = calloc(1, sizeof **explanation);
    if (!*explanation)
        return vs_fail_no_memory(error);
    vs_inquiry inquiry = {.options = options,
                          .trace = trace,
                          .failed_event = VS_NONE,
                          .explanation = *explanation,
                          .error = error};
    vs_status status = inquire(&inquiry);
    vs_layout_clear(&inquiry.layout);
    vs_pass_result_clear(&inquiry.whole);
    vs_plan_close(&inquiry.plan);
    free(inquiry.lifetimes);
    free(inquiry.site_keys);
    if (status != VS_OK) {
        vs_explanation_free(*explanation);
        *explanation = NULL;
    }
    return status;
}

void vs_explanation_free(vs_explanation *explanation)
{
    if (!explanation)
        return;
    vs_run_free(explanation->run);
    vs_site_clear(&explanation->failure.site);
    vs_site_clear(&explanation->growth.site);
    for (size_t i = 0; i < explanation->holder_count; i++)
        vs_site_clear(&explanation->holders[i].site);
    for (size_t i = 0; i < explanation->advice_count; i++)
        free(explanation->advice[i].conf);
    free(explanation->holders);
    free(explanation->segments);
    free(explanation->blocks);
    free(explanation->advice);
    free(explanation);
}
