#include "analyze/fit/score.h"

#include "analyze/fit/setup.h"

static vs_status search_for_score(const vs_setup *setup, vs_capacity_search *search,
                                  vs_score *score, vs_error *error)
{
    VS_TRY(vs_search_open(search, &setup->pass, setup->forecast.floor, error));
    vs_pass_result unlimited;
    vs_status status = vs_pass_run(&search->pass, &unlimited, error);
    const vs_metrics *metrics = &unlimited.metrics;
    *score = (vs_score){metrics->peak_requested, metrics->peak_reserved,
                        .floor = setup->forecast.floor, metrics->syncs, metrics->driver_us};
    vs_pass_result_clear(&unlimited);
    VS_TRY(status);
    if (!search->finishes)
        return VS_OK;
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, VS_BUDGET_LOWEST_FIT, error));
    vs_need need = {0};
    vs_effort effort;
    status = vs_describe_need(setup, search, &need, &effort, error);
    score->min_capacity = need.finishes == VS_FITS_YES ? need.min_capacity : 0;
    score->is_estimate = need.fidelity == VS_FIDELITY_ESTIMATE;
    vs_need_clear(&need);
    return status;
}

vs_status vs_find_score(const vs_trace *trace, const vs_replay_options *options, vs_score *score,
                        vs_error *error)
{
    vs_replay_options unbounded = {.policy = options->policy,
                                   .gpu_index = options->gpu_index,
                                   .conditions.plugin_path = options->conditions.plugin_path,
                                   .profile = options->profile};
    vs_setup setup;
    vs_capacity_search search = {0};
    vs_status status = vs_setup_open(&setup, trace, NULL, &unbounded, error);
    if (status == VS_OK)
        status = search_for_score(&setup, &search, score, error);
    vs_search_close(&search);
    vs_setup_close(&setup);
    return status;
}
