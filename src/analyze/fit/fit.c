#include <string.h>

#include "analyze/fit/setup.h"
#include "model/run.h"
#include "program/demand.h"

static vs_status answer_question(const vs_capacity_search *search, vs_fit_answer *answer,
                                 vs_error *error)
{
    vs_pass_result result;
    VS_TRY(vs_search_replay(search, answer->capacity, &result, error));
    answer->fits = answer->fits_every_order = !result.oom;
    answer->oom_event = result.oom_event;
    answer->effort = answer->fits ? vs_effort_of(&result) : (vs_effort){0};

    vs_capacity_search other = {.pass = search->pass};
    for (int order = VS_ORDER_MODEL + 1; answer->fits_every_order && order < VS_ORDER_COUNT;
         order++) {
        other.pass.order = (vs_order)order;
        VS_TRY(vs_search_replay(&other, answer->capacity, &result, error));
        answer->fits_every_order = !result.oom;
    }
    return VS_OK;
}

/* The capacity asked about is covered too, so that the edges cannot contradict the answer. */
static vs_status find_edges(vs_capacity_search *search, bool exhaustive, vs_fit *fit,
                            vs_error *error)
{
    uint64_t asked = vs_round_down(fit->answer.capacity, VS_FIT_STEP);
    uint64_t budget = exhaustive ? VS_BUDGET_UNLIMITED : VS_BUDGET_LOWEST_FIT;
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, budget, error));
    VS_TRY(vs_search_probe(search, asked, error));
    VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, VS_BUDGET_EDGE_ONLY, error));
    fit->min_capacity = vs_search_edge(search, VS_LOWEST_FIT);

    vs_safety safety;
    budget = exhaustive ? VS_BUDGET_UNLIMITED : VS_BUDGET_HIGHEST_FAILURE;
    VS_TRY(vs_find_safety(search, budget, asked, &safety, error));
    fit->safe_capacity = safety.capacity;
    fit->exhaustive = safety.is_settled && vs_search_is_settled(search, VS_LOWEST_FIT);
    return VS_OK;
}

static vs_status fill_fit(vs_capacity_search *search, const vs_fit_options *options, vs_fit *fit,
                          vs_error *error)
{
    fit->finishes = search->finishes;
    fit->peak_reserved = search->peak_reserved;
    fit->answer.capacity = options->replay.conditions.capacity;
    if (fit->answer.capacity)
        VS_TRY(answer_question(search, &fit->answer, error));
    if (fit->finishes)
        VS_TRY(find_edges(search, options->exhaustive, fit, error));

    vs_pass_result result;
    VS_TRY(vs_search_replay(search, fit->min_capacity, &result, error));
    fit->effort = fit->finishes ? vs_effort_of(&result) : (vs_effort){0};
    return vs_assess_search(search, &result, &fit->fidelity, &fit->notes, &fit->note_count)
               ? VS_OK
               : vs_fail_no_memory(error);
}

static vs_status fit_plan(const vs_plan *plan, const vs_fit_options *options, vs_fit *fit,
                          vs_error *error)
{
    const vs_pass *pass = &plan->pass;
    *fit = (vs_fit){.gpu = pass->gpu->number,
                    .policy = strdup(plan->policy->name),
                    .was_recorded = plan->recorded,
                    .limit = pass->limit,
                    .floor = vs_demand_floor(pass->gpu).bytes,
                    .outside = pass->gpu->facts[VS_FACT_OUTSIDE],
                    .usual_context = pass->profile.context_overhead};
    if (!fit->policy)
        return vs_fail_no_memory(error);
    vs_capacity_search search;
    vs_status status = vs_search_open(&search, pass, fit->floor, error);
    if (status == VS_OK)
        status = fill_fit(&search, options, fit, error);
    vs_search_close(&search);
    return status;
}

vs_status vs_find_fit(const vs_trace *trace, const vs_fit_options *options, vs_fit **fit,
                      vs_error *error)
{
    *fit = calloc(1, sizeof **fit);
    if (!*fit)
        return vs_fail_no_memory(error);
    vs_plan plan;
    vs_status status = vs_setup_open(trace, &options->replay, &plan, error);
    if (status == VS_OK)
        status = fit_plan(&plan, options, *fit, error);
    vs_plan_close(&plan);
    if (status != VS_OK) {
        vs_fit_free(*fit);
        *fit = NULL;
    }
    return status;
}

void vs_fit_free(vs_fit *fit)
{
    if (!fit)
        return;
    vs_notes_free(fit->notes, fit->note_count);
    free(fit->policy);
    free(fit);
}
