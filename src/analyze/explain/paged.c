/* Whether to offer `paged`: where it fits and no setting does, or where it saves much more than any
 * setting and the plan would otherwise have the user change the program. Where the rest of a
 * failed run is unknown, it is one more thing to try if it gets past the failure. */
#include "analyze/explain/state.h"
#include "analyze/recommend/peers.h"
#include "base/text.h"
#include "program/deployable.h"

enum {
    SPARE_PERCENT = 1 /* of the memory; its need is exact to the page, and a real run varies */
};

static uint64_t tighter(uint64_t a, uint64_t b)
{
    return a && b ? vs_min(a, b) : a | b;
}

/* The capacity or limit; of an inferred one, the least that it can have been. 0 is none. */
static uint64_t find_room(const vs_recommender *recommender)
{
    const vs_setup *setup = &recommender->setup;
    uint64_t room = tighter(recommender->terms.capacity, recommender->terms.limit);
    bool is_inferred = setup->plan.limit_inferred && !setup->capacity && !setup->limit;
    return is_inferred ? tighter(room, setup->plan.pass.gpu->facts[VS_FACT_CAPACITY_LOW]) : room;
}

static bool plan_changes_program(const vs_explanation *explanation)
{
    return explanation->advice_count && explanation->advice[explanation->advice_count - 1].edit;
}

/* The least that any setting needs, which is not always the one advised; 0 if unknown. */
static uint64_t least_with_a_setting(const vs_recommender *recommender)
{
    uint64_t least = 0;
    for (size_t i = 0; i < recommender->trials.count; i++) {
        if (recommender->standings.items[i].need)
            least = tighter(least, recommender->trials.items[i].min_capacity);
    }
    return least;
}

/* The run fails, and no replay can show that a change gets the whole program through. */
static bool is_cure_unknown(const vs_recommender *recommender)
{
    const vs_trial *current = &recommender->trials.items[VS_CURRENT];
    return vs_outcome_of(current).fits == VS_FITS_NO && !current->claims.fits;
}

/* Whether an allocator that needs this much would be worth the offer. */
static bool is_good_enough(const vs_explain_state *state, const vs_recommender *recommender,
                           uint64_t need)
{
    uint64_t room = find_room(recommender);
    if (room && need > vs_less_percent(room, SPARE_PERCENT))
        return false;
    return state->nothing_fits || is_cure_unknown(recommender) ||
           (plan_changes_program(state->explanation) &&
            vs_is_notably_less(need, least_with_a_setting(recommender)));
}

static vs_status try_paged(const vs_recommender *recommender, vs_capacity_search *search,
                           vs_outcome *outcome, vs_error *error)
{
    if (!search->finishes)
        return VS_OK;
    vs_trial trial = {.claims = vs_setup_claims(&recommender->setup, search->pass.policy)};
    vs_pass_result result;
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, VS_BUDGET_QUICK, error));
    trial.min_capacity = vs_search_edge(search, VS_LOWEST_FIT);
    VS_TRY(vs_search_replay(search, trial.min_capacity, &result, error));
    trial.syncs_in_min_capacity = result.metrics.syncs;
    VS_TRY(vs_search_replay(search, find_room(recommender), &result, error));
    trial.gets_through = !result.oom;
    trial.metrics = result.metrics;
    if (trial.gets_through)
        VS_TRY(
            vs_try_on_peers(recommender, &(vs_proposal){search->pass.policy, 0, &trial}, 1, error));
    *outcome = vs_outcome_of(&trial);
    return VS_OK;
}

static vs_status replay_paged(const vs_recommender *recommender, vs_outcome *outcome,
                              vs_error *error)
{
    vs_loaded_policy *paged;
    VS_TRY(vs_policy_load("paged", &(vs_load_options){.built_in_only = true}, &paged, error));
    vs_pass pass = recommender->setup.pass;
    pass.policy = paged;
    vs_capacity_search search;
    vs_status status = vs_search_open(&search, &pass, recommender->setup.forecast.floor, error);
    if (status == VS_OK)
        status = try_paged(recommender, &search, outcome, error);
    vs_search_close(&search);
    vs_policy_unload(paged);
    return status;
}

/* The release is the one that -p names, or else any that the recording may be from. */
static bool can_deploy(const vs_explain_state *state, const vs_setup *setup)
{
    const char *policy = state->replay->policy;
    const char *newest = policy && strchr(policy, '@')
                             ? setup->oldest_release
                             : vs_trace_property(state->trace, VS_PROPERTY_NEWEST_VERSION);
    return vs_is_deployable(&state->program, setup->oldest_release, newest);
}

vs_status vs_consider_paged(vs_explain_state *state, const vs_recommender *recommender)
{
    const vs_forecast *forecast = &state->forecast;
    vs_claims claims = vs_claims_of(forecast->coverage, "paged", false);
    bool is_a_try = is_cure_unknown(recommender);
    if (!vs_is_bundled_torch(recommender->setup.pass.policy) || forecast->leaks ||
        !(is_a_try ? claims.fails : claims.fits) ||
        !is_good_enough(state, recommender, forecast->floor) ||
        !can_deploy(state, &recommender->setup))
        return VS_OK;
    vs_outcome after = {.fits = VS_FITS_NO};
    VS_TRY(replay_paged(recommender, &after, state->error));
    if (after.fits == (is_a_try ? VS_FITS_UNKNOWN : VS_FITS_YES) &&
        is_good_enough(state, recommender, after.min_capacity))
        state->explanation->paged = (vs_paged_offer){
            .is_made = true,
            .no_setting_fits = state->nothing_fits && !is_a_try,
            .before = vs_outcome_of(&recommender->trials.items[VS_CURRENT]),
            .after = after,
            .setting_needs = least_with_a_setting(recommender),
        };
    return VS_OK;
}
