/* What the program does and holds at the moment, and whether a failure has a cure. */
#include "analyze/explain/state.h"
#include "program/projection.h"

static void add_up_roles(const vs_explain_state *state, vs_role_usage *roles)
{
    const vs_gpu *gpu = state->gpu;
    const uint8_t *role_of = state->program.roles;
    uint64_t live[VS_ROLE_COUNT] = {0};
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        live[role_of[i]] +=
            gpu->initial_blocks.items[i].pending ? 0 : gpu->allocations.items[i].size;
        roles[role_of[i]].most = live[role_of[i]];
    }
    VS_EACH (event, &gpu->events) {
        if (!vs_event_names_allocation(event) || event->mode == VS_MODE_GAP)
            continue;
        vs_role role = role_of[event->subject];
        live[role] = vs_demand_after(gpu, event, live[role]);
        roles[role].most = vs_max(roles[role].most, live[role]);
    }
    for (size_t i = 0; i < state->explanation->block_count; i++) {
        const vs_map_block *block = &state->explanation->blocks[i];
        uint32_t allocation = state->layout.blocks.items[i].allocation;
        if (block->state == VS_BLOCK_LIVE && allocation != VS_NONE)
            roles[role_of[allocation]].bytes += block->requested;
    }
}

vs_status vs_find_outline(vs_explain_state *state)
{
    const vs_program *program = &state->program;
    const vs_loop *loop = vs_main_loop(program);
    vs_explanation *explanation = state->explanation;
    vs_outline *outline = &explanation->program;
    outline->steps = vs_loop_count(loop);
    outline->has_steps = outline->steps || program->has_stacks || state->gpu->mark_count;
    outline->trains = loop == &program->steps;
    if (explanation->has_event)
        outline->phase = vs_phase_at(program, (uint32_t)explanation->event);
    VS_EACH (bound, &loop->bounds)
        outline->step += explanation->has_event && *bound <= explanation->event;
    add_up_roles(state, explanation->roles);
    if (state->gpu->final_failure != VS_NONE)
        return VS_OK;
    vs_projection next;
    VS_TRY(vs_add_step(program, &next, state->error));
    outline->next_step_needs = next.needs;
    vs_trace_free(next.trace);
    return VS_OK;
}

/* Within the range that the capacity or limit lay in, only the diagnosis can say that it was full.
 */
void vs_weigh_failure(vs_explain_state *state)
{
    vs_explanation *explanation = state->explanation;
    vs_failure *failure = &explanation->failure;
    const vs_forecast *forecast = &state->forecast;
    if (explanation->diagnosis == VS_DIAGNOSIS_OK || failure->survived)
        return;
    bool is_cut_short = forecast->coverage & VS_COVERAGE_CUT_SHORT;
    failure->least_need = forecast->floor;
    if (!is_cut_short || forecast->note)
        failure->needs =
            failure->was_recorded && forecast->trace ? forecast->step_needs : forecast->floor;
    failure->growth = failure->was_recorded && forecast->trace ? forecast->growth : 0;
    bool is_too_much = failure->bound_high && forecast->floor > failure->bound_high &&
                       failure->keeper != VS_KEEPER_OUTSIDE;
    if (explanation->diagnosis == VS_DIAGNOSIS_FULL || is_too_much ||
        (is_cut_short && vs_growth_leaks(&explanation->growth)))
        failure->outlook = VS_OUTLOOK_SHRINK;
}

void vs_settle_outlook(vs_explain_state *state)
{
    vs_explanation *explanation = state->explanation;
    vs_failure *failure = &explanation->failure;
    if (!failure->needs || failure->outlook != VS_OUTLOOK_UNKNOWN || !state->claims.answers)
        return;
    const vs_advice *best = explanation->advice_count ? explanation->advice : NULL;
    if (best && !best->edit && best->before.fits == VS_FITS_NO)
        failure->outlook = VS_OUTLOOK_SETTING;
    else if (state->nothing_fits && explanation->diagnosis == VS_DIAGNOSIS_FRAGMENTED &&
             failure->certain)
        failure->outlook = VS_OUTLOOK_SHRINK;
}
