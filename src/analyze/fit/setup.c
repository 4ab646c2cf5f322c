#include "analyze/fit/setup.h"

#include "base/number.h"
#include "base/text.h"
#include "model/run.h"

#include "program/demand.h"
#include "program/platform.h"
#include "replay/fidelity.h"

vs_status vs_check_one_input(const vs_batch *batch, const char *command, size_t most_policies,
                             vs_error *error)
{
    if (batch->input_count != 1)
        return vs_fail(error, VS_BAD_INPUT, "%s takes one trace", command);
    if (batch->policy_count > most_policies)
        return vs_fail(error, VS_BAD_INPUT, "%s takes one policy; `vramsim fit` compares several",
                       command);
    return VS_OK;
}

static vs_status make_forecast(vs_setup *setup, const vs_trace *trace, const vs_gpu *gpu,
                               vs_error *error)
{
    vs_program program;
    vs_status status = vs_program_open(&program, trace, gpu, error);
    if (status == VS_OK)
        status = vs_make_forecast(&program, &setup->forecast, error);
    vs_program_close(&program);
    return status;
}

vs_status vs_setup_open(vs_setup *setup, const vs_trace *trace, const vs_forecast *forecast,
                        const vs_replay_options *options, vs_error *error)
{
    const vs_conditions *given = &options->conditions;
    const vs_gpu *gpu = trace->gpus.items[options->gpu_index];
    *setup = (vs_setup){
        .limit = given->limit, .gpu_index = options->gpu_index, .owns_forecast = !forecast};
    if ((given->capacity | given->limit) >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "the capacity or the limit is too large");
    if (trace->platform == VS_PLATFORM_ASCEND)
        return vs_fail(error, VS_BAD_INPUT,
                       "nothing is predicted for an Ascend NPU, whose allocator no policy models. "
                       "As recorded, it reserved at most %s, for at most %s of tensors",
                       VS_SIZE(gpu->facts[VS_FACT_PEAK_RESERVED]),
                       VS_SIZE(vs_demand_floor(gpu).bytes));
    VS_TRY(vs_check_coverage(vs_gpu_coverage(trace, gpu), error));
    if (forecast)
        setup->forecast = *forecast;
    else
        VS_TRY(make_forecast(setup, trace, gpu, error));

    /* The release is told by its addresses, which only the recorded conditions reproduce. */
    vs_replay_options as_recorded = {.policy = options->policy,
                                     .gpu_index = options->gpu_index,
                                     .conditions.plugin_path = given->plugin_path,
                                     .profile = options->profile};
    VS_TRY(vs_plan_open(trace, &as_recorded, &setup->plan, error));
    bool names_release = options->policy && strchr(options->policy, '@');
    setup->oldest_release = names_release ? setup->plan.policy->version
                                          : vs_trace_property(trace, VS_PROPERTY_OLDEST_VERSION);
    setup->obstacle = vs_expandable_obstacle(trace, setup->oldest_release);
    vs_pass *pass = &setup->pass;
    *pass = setup->plan.pass;
    if (setup->forecast.trace) {
        pass->trace = setup->forecast.trace;
        pass->gpu = pass->trace->gpus.items[0];
        setup->gpu_index = 0;
    }
    pass->room_varies = pass->adopt = false;
    pass->total_memory = given->total_memory;
    pass->limit = pass->capacity = 0;
    vs_plan on_card = {.pass = *pass, .limit_given = true};
    on_card.pass.capacity = given->capacity;
    if (given->total_memory)
        VS_TRY(vs_plan_bound_by_card(&on_card, error));
    setup->capacity = on_card.pass.capacity;
    return VS_OK;
}

void vs_setup_close(vs_setup *setup)
{
    vs_plan_close(&setup->plan);
    if (setup->owns_forecast)
        vs_trace_free(setup->forecast.trace);
}

const char *vs_setup_doubt(const vs_setup *setup, const vs_loaded_policy *policy)
{
    if (setup->forecast.leaks)
        return "Every step leaves more tensors behind, so these figures hold only for the steps "
               "recorded. `vramsim explain` names the line.";
    return vs_setup_claims(setup, policy).reason;
}

bool vs_setup_keeps_cache(const vs_setup *setup, uint64_t capacity, uint64_t limit)
{
    const vs_gpu *gpu = setup->pass.gpu;
    uint64_t peak = gpu->facts[VS_FACT_PEAK_RESERVED];
    uint64_t cache = 0;
    VS_EACH (segment, &gpu->initial_segments)
        cache = vs_add_saturating(cache, segment->size);
    peak = vs_max(peak, cache);
    return setup->forecast.coverage & VS_COVERAGE_MID_RUN &&
           vs_plan_starts_as_recorded(&setup->plan) && (!capacity || capacity >= peak) &&
           (!limit || limit >= peak);
}

vs_fit_verdict vs_verdict_of(vs_claims claims, bool finishes)
{
    if (finishes)
        return claims.fits ? VS_FITS_YES : VS_FITS_UNKNOWN;
    return claims.fails ? VS_FITS_NO : VS_FITS_UNKNOWN;
}

bool vs_note_known_rest(vs_run *run, const vs_forecast *forecast)
{
    const char *outdated = vs_claims_of(VS_COVERAGE_CUT_SHORT, "", false).reason;
    for (size_t i = 0; forecast->coverage & VS_COVERAGE_REST_IS_KNOWN && i < run->note_count; i++) {
        if (vs_equal(run->notes[i], outdated))
            return vs_replace_text(&run->notes[i], forecast->note);
    }
    return true;
}

vs_status vs_describe_need(const vs_setup *setup, const vs_capacity_search *search, vs_need *need,
                           vs_effort *effort, vs_error *error)
{
    const vs_pass *pass = &search->pass;
    vs_claims claims = vs_setup_claims(setup, pass->policy);
    need->policy = strdup(pass->policy->name);
    need->finishes = vs_verdict_of(claims, search->finishes);
    if (claims.fails && search->finishes) {
        need->min_capacity = vs_search_edge(search, VS_LOWEST_FIT);
        need->peak_reserved = search->unlimited.peak_reserved;
    }
    vs_pass_result result;
    VS_TRY(vs_search_replay(search, need->min_capacity, &result, error));
    *effort = vs_effort_of(&result);

    /* Where an edge lies is a prediction, even if the pass there happens to match the recording. */
    result.match.has_mismatch = true;
    vs_plan plan = {.pass = *pass, .policy = (vs_loaded_policy *)pass->policy};
    vs_run run = {0};
    bool ok = vs_run_assess(&run, &plan, &result) && vs_note_known_rest(&run, &setup->forecast);
    need->fidelity = run.fidelity;
    if (setup->forecast.trace) {
        need->fidelity = vs_claims_of(setup->forecast.coverage, pass->policy->name, true).fits
                             ? VS_FIDELITY_ESTIMATE
                             : VS_FIDELITY_LOWER_BOUND;
        ok &= vs_run_add_note(&run, "%s", setup->forecast.note);
    }
    need->notes = run.notes;
    need->note_count = run.note_count;
    return ok && need->policy ? VS_OK : vs_fail_no_memory(error);
}

void vs_need_set_safe(const vs_setup *setup, vs_need *need, uint64_t safe_capacity)
{
    uint64_t context = vs_context_size(setup->pass.gpu, &setup->pass.profile);
    need->safe_capacity = safe_capacity;
    need->card = safe_capacity ? vs_round_up(safe_capacity + context, VS_MIB) : 0;
}

void vs_need_clear(vs_need *need)
{
    vs_notes_free(need->notes, need->note_count);
    free(need->policy);
}
