#include "analyze/recommend/trial.h"

#include "base/arith.h"
#include "program/demand.h"
#include "program/platform.h"

/* A capacity that the recording never ran short of says nothing about what to choose. */
static void settle_terms(vs_recommender *recommender)
{
    const vs_setup *setup = &recommender->setup;
    const vs_trace *trace = setup->pass.trace;
    const vs_gpu *gpu = setup->plan.pass.gpu;
    const vs_pass *recorded = &setup->plan.pass;
    bool is_given = setup->capacity || setup->limit;
    bool ran_short = gpu->facts[VS_FACT_CAPACITY_LOW] || gpu->failure_count;
    recommender->terms = (vs_trial_terms){
        .capacity = is_given || !ran_short ? setup->capacity : recorded->capacity,
        .limit = is_given ? setup->limit : recorded->limit,
        .variable = vs_settings_variable(trace),
        .on_windows = trace->platform == VS_PLATFORM_WINDOWS,
        .obstacle = vs_is_bundled_torch(setup->pass.policy) ? setup->obstacle : NULL,
    };
    recommender->keeps_cache = !vs_setup_claims(setup, setup->pass.policy).fails &&
                               vs_setup_keeps_cache(setup, setup->capacity, setup->limit);
}

vs_status vs_recommender_open(vs_recommender *recommender, const vs_trace *trace,
                              const vs_forecast *forecast, const vs_replay_options *options,
                              vs_error *error)
{
    *recommender = (vs_recommender){0};
    VS_TRY(vs_setup_open(&recommender->setup, trace, forecast, options, error));
    settle_terms(recommender);
    return VS_OK;
}

void vs_recommender_close(vs_recommender *recommender)
{
    VS_EACH (trial, &recommender->trials)
        vs_search_close(&trial->search);
    free(recommender->trials.items);
    free(recommender->standings.items);
    vs_space_close(&recommender->space);
    vs_setup_close(&recommender->setup);
}

static bool has_terms(const vs_recommender *recommender)
{
    return recommender->terms.capacity || recommender->terms.limit;
}

vs_pass vs_trial_pass(const vs_recommender *recommender, const vs_loaded_policy *loaded)
{
    vs_pass pass = recommender->setup.pass;
    pass.policy = loaded;
    pass.limit = vs_policy_collects_garbage(loaded) ? recommender->terms.limit : 0;
    return pass;
}

vs_status vs_start_trial(const vs_recommender *recommender, vs_pass pass, bool keeps_cache,
                         vs_trial *trial, vs_error *error)
{
    const vs_setup *setup = &recommender->setup;
    trial->claims = vs_claims_of(setup->forecast.coverage, pass.policy->name, keeps_cache);
    uint64_t floor =
        pass.trace == setup->pass.trace ? setup->forecast.floor : vs_demand_floor(pass.gpu).bytes;
    VS_TRY(vs_search_open(&trial->search, &pass, floor, error));
    vs_capacity_search bare = {.pass = pass};
    bare.pass.limit = recommender->terms.limit;
    bare.pass.adopt = keeps_cache && setup->plan.pass.adopt;
    vs_pass_result result = {.metrics = trial->search.unlimited, .oom = !trial->search.finishes};
    if (has_terms(recommender) || bare.pass.adopt)
        VS_TRY(vs_search_replay(&bare, recommender->terms.capacity, &result, error));
    trial->gets_through = !result.oom;
    trial->metrics = result.metrics;
    trial->unlimited_peak = trial->search.unlimited.peak_reserved;
    trial->effort = vs_effort_of(&result);
    return VS_OK;
}

vs_status vs_search_trial(const vs_recommender *recommender, vs_trial *trial, uint64_t budget,
                          vs_error *error)
{
    vs_capacity_search *search = &trial->search;
    if (!search->finishes || !vs_setup_claims(&recommender->setup, search->pass.policy).fails)
        return VS_OK;
    /* It may fit in the capacity in force although the search missed that range. */
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, budget, error));
    VS_TRY(vs_search_probe(search, recommender->terms.capacity, error));
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, VS_BUDGET_EDGE_ONLY, error));
    uint64_t before = trial->min_capacity;
    trial->min_capacity = vs_search_edge(search, VS_LOWEST_FIT);
    if (trial->min_capacity == before || recommender->keeps_cache)
        return VS_OK;
    vs_pass_result result;
    VS_TRY(vs_search_replay(search, trial->min_capacity, &result, error));
    trial->syncs_in_min_capacity = result.metrics.syncs;
    if (!has_terms(recommender) || !trial->gets_through)
        trial->effort = vs_effort_of(&result);
    return VS_OK;
}

vs_status vs_try_edited(const vs_recommender *recommender, size_t index, const vs_trace *edited,
                        vs_trial *trial, vs_error *error)
{
    vs_pass pass = recommender->trials.items[index].search.pass;
    pass.trace = edited;
    pass.gpu = edited->gpus.items[recommender->setup.gpu_index];
    vs_status status = vs_start_trial(
        recommender, pass, index == VS_CURRENT && recommender->keeps_cache, trial, error);
    if (status == VS_OK && has_terms(recommender) && trial->gets_through)
        status = vs_search_trial(recommender, trial, VS_BUDGET_QUICK, error);
    vs_search_close(&trial->search);
    return status;
}

static vs_status search_above(const vs_recommender *recommender, uint64_t enough, vs_trial *trial,
                              vs_error *error)
{
    vs_pass_result result;
    VS_TRY(vs_search_replay(&trial->search, enough, &result, error));
    if (result.oom)
        return vs_search_trial(recommender, trial, VS_BUDGET_LOWEST_FIT, error);
    trial->min_capacity = enough;
    if (!has_terms(recommender) || !trial->gets_through)
        trial->effort = vs_effort_of(&result);
    return VS_OK;
}

vs_status vs_try_as_peer(const vs_recommender *recommender, const vs_loaded_policy *policy,
                         const vs_trace *edited, uint64_t enough, vs_trial *trial, vs_error *error)
{
    vs_pass pass = vs_trial_pass(recommender, policy ? policy : recommender->setup.pass.policy);
    if (edited) {
        pass.trace = edited;
        pass.gpu = edited->gpus.items[recommender->setup.gpu_index];
    }
    vs_status status =
        vs_start_trial(recommender, pass, !policy && recommender->keeps_cache, trial, error);
    if (status == VS_OK && enough)
        status = search_above(recommender, enough, trial, error);
    vs_search_close(&trial->search);
    return status;
}
