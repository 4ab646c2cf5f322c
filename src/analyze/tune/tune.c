#include "analyze/tune/state.h"
#include "base/text.h"
#include "model/run.h"
#include "program/demand.h"

static vs_status accepts(const char *release, const vs_loaded_policy *loaded, bool *accepted,
                         vs_error *error)
{
    char canonical[VS_SETTINGS_LENGTH];
    vs_status status =
        loaded->table.canonicalize(release, loaded->settings, canonical, sizeof canonical, error);
    *accepted = status == VS_OK;
    return status == VS_BAD_INPUT ? VS_OK : status;
}

/* A snapshot only bounds its release, and PyTorch refuses to start with an option that it lacks. */
static vs_status find_oldest_release(const vs_tune_state *state, const vs_loaded_policy *loaded,
                                     vs_candidate *candidate)
{
    const char *policy = state->options->replay.policy;
    const char *oldest = vs_trace_property(state->plan.pass.trace, VS_PROPERTY_OLDEST_VERSION);
    bool accepted = candidate->is_current || (policy && strchr(policy, '@'));
    bool was_refused = false;
    vs_release release;
    for (size_t i = 0; !accepted && loaded->table.release(i, &release); i++) {
        if (vs_compare_versions(release.name, oldest) < 0)
            continue;
        VS_TRY(accepts(release.name, loaded, &accepted, state->error));
        if (accepted && was_refused)
            vs_copy_text(candidate->oldest_release, sizeof candidate->oldest_release, release.name);
        was_refused = true;
    }
    return VS_OK;
}

static vs_status describe(const vs_tune_state *state, size_t index, vs_candidate *candidate)
{
    const vs_trial *trial = &state->trials.items[index];
    const vs_setting_set *set = &state->space.sets.items[index];
    *candidate = (vs_candidate){
        .policy = strdup(set->policy->name),
        .conf = strdup(set->policy->settings),
        .is_current = index == VS_CURRENT,
        .finishes = trial->search.finishes,
        .min_capacity = trial->min_capacity,
        .peak_reserved = trial->search.peak_reserved,
        .fits = trial->fits,
        .effort = trial->effort,
        .needs_limit = set->values[VS_TUNABLE_COLLECTION] && state->plan.pass.limit,
    };
    vs_pass_result result;
    VS_TRY(vs_search_replay(&trial->search, trial->min_capacity, &result, state->error));
    if (!candidate->policy || !candidate->conf ||
        !vs_assess_search(&trial->search, &result, &candidate->fidelity, &candidate->notes,
                          &candidate->note_count))
        return vs_fail_no_memory(state->error);
    return find_oldest_release(state, set->policy, candidate);
}

static vs_status publish(vs_tune_state *state, vs_tuning *tuning)
{
    const vs_conditions *given = &state->options->replay.conditions;
    *tuning = (vs_tuning){.gpu = state->plan.pass.gpu->number,
                          .capacity = given->capacity,
                          .limit = given->limit,
                          .floor = state->floor,
                          .settings_tried = state->trials.count,
                          .candidates = calloc(state->shortlist.count, sizeof(vs_candidate))};
    vs_copy_text(tuning->release, sizeof tuning->release, state->space.release);
    if (!tuning->candidates)
        return vs_fail_no_memory(state->error);
    VS_EACH (index, &state->shortlist)
        VS_TRY(describe(state, *index, &tuning->candidates[tuning->candidate_count++]));

    vs_safety safety;
    VS_TRY(vs_find_safety(&state->trials.items[state->shortlist.items[0]].search,
                          VS_BUDGET_HIGHEST_FAILURE, vs_round_down(given->capacity, VS_FIT_STEP),
                          &safety, state->error));
    tuning->candidates[0].safe_capacity = safety.capacity;
    return VS_OK;
}

static vs_status tune(const vs_trace *trace, vs_tune_state *state, vs_tuning *tuning)
{
    const vs_plan *plan = &state->plan;
    VS_TRY(vs_setup_open(trace, &state->options->replay, &state->plan, state->error));
    if (!vs_is_bundled_torch(plan->policy))
        return vs_fail(state->error, VS_BAD_INPUT,
                       "tune searches the options of PyTorch's native allocator, and %s %s; give "
                       "-p torch to tune that one, or compare others with `vramsim fit`",
                       plan->recorded ? "the trace was recorded with" : "the policy is",
                       plan->policy->name);
    state->floor = vs_demand_floor(plan->pass.gpu).bytes;
    VS_TRY(vs_space_open(&state->space, &plan->pass, state->options->without, state->error));
    VS_TRY(vs_search_settings(state));
    return publish(state, tuning);
}

vs_status vs_tune(const vs_trace *trace, const vs_tune_options *options, vs_tuning **tuning,
                  vs_error *error)
{
    *tuning = calloc(1, sizeof **tuning);
    if (!*tuning)
        return vs_fail_no_memory(error);
    vs_tune_state state = {.options = options, .error = error};
    vs_status status = tune(trace, &state, *tuning);
    VS_EACH (trial, &state.trials)
        vs_search_close(&trial->search);
    free(state.trials.items);
    free(state.shortlist.items);
    vs_space_close(&state.space);
    vs_plan_close(&state.plan);
    if (status != VS_OK) {
        vs_tuning_free(*tuning);
        *tuning = NULL;
    }
    return status;
}

void vs_tuning_free(vs_tuning *tuning)
{
    if (!tuning)
        return;
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        vs_candidate *candidate = &tuning->candidates[i];
        vs_notes_free(candidate->notes, candidate->note_count);
        free(candidate->policy);
        free(candidate->conf);
    }
    free(tuning->candidates);
    free(tuning);
}
