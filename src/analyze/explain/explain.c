#include "analyze/explain/state.h"
#include "program/sites.h"

static vs_status replay_whole(vs_explain_state *state)
{
    vs_replay_options options = state->options->replay;
    options.device = NULL;
    options.touch = false;
    VS_TRY(vs_plan_open(state->trace, &options, &state->plan, state->error));
    vs_pass *planned = &state->plan.pass;
    state->gpu = planned->gpu;

    vs_pass pass = *planned;
    pass.keep = VS_KEEP_CALLS | (state->gpu->failure_count ? VS_KEEP_PLACEMENTS : 0);
    VS_TRY(vs_pass_run(&pass, &state->whole, state->error));
    return vs_plan_replay(&state->plan, &state->explanation->run, state->error);
}

/* What was measured outside the allocator says nothing of a card that the caller made up. */
static uint64_t find_outside(const vs_explain_state *state)
{
    const vs_conditions *given = &state->options->replay.conditions;
    uint64_t capacity = state->plan.pass.capacity;
    bool capacity_is_known = capacity && (!state->plan.limit_inferred ||
                                          capacity == state->gpu->facts[VS_FACT_CAPACITY_HIGH]);
    if (given->total_memory && capacity_is_known)
        return vs_subtract_saturating(given->total_memory, capacity);
    return given->capacity ? 0 : state->gpu->facts[VS_FACT_OUTSIDE];
}

static vs_status explain(vs_explain_state *state)
{
    VS_TRY(replay_whole(state));
    VS_TRY(vs_program_open(&state->program, state->trace, state->gpu, state->error));

    vs_explanation *explanation = state->explanation;
    vs_demand_peak floor = vs_demand_floor(state->gpu);
    explanation->floor = floor.bytes;
    explanation->floor_event = vs_subtract_saturating(floor.events_done, 1);
    explanation->outside = find_outside(state);
    explanation->usual_context = state->plan.pass.profile.context_overhead;

    VS_TRY(vs_find_moment(state));
    VS_TRY(vs_break_down(state));
    VS_TRY(vs_find_holders(state));
    VS_TRY(vs_diagnose(state));
    VS_TRY(vs_find_growth(state));
    return vs_find_advice(state);
}

vs_status vs_explain(const vs_trace *trace, const vs_explain_options *options,
                     vs_explanation **explanation, vs_error *error)
{
    *explanation = calloc(1, sizeof **explanation);
    if (!*explanation)
        return vs_fail_no_memory(error);
    vs_explain_state state = {.options = options,
                              .trace = trace,
                              .failed_event = VS_NONE,
                              .explanation = *explanation,
                              .error = error};
    vs_status status = explain(&state);
    vs_layout_clear(&state.layout);
    vs_pass_result_clear(&state.whole);
    vs_plan_close(&state.plan);
    vs_program_close(&state.program);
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
