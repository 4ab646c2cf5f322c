#include "analyze/fit/setup.h"
#include "analyze/recommend/ranking.h"
#include "base/arith.h"
#include "base/text.h"
#include "batch/batch.h"
#include "model/notes.h"

static const char *const USUAL_POLICIES[] = {
    VS_RECORDED,  "torch", "torch,expandable_segments:True", "torch,max_split_size_mb:128",
    "cuda-async",
};

typedef struct fit_task {
    const vs_fit_options *options;
    bool takes_usual_policies;
    vs_fits *fits;
    size_t first_of_gpu;
} fit_task;

/* One policy on one GPU */

static vs_status answer_question(const vs_pass *pass, vs_claims claims, vs_fit_answer *answer,
                                 vs_error *error)
{
    vs_capacity_search bare = {.pass = *pass};
    bool finishes = true;
    for (vs_order order = 0; finishes && order < VS_ORDER_COUNT; order++) {
        vs_pass_result result;
        bare.pass.order = order;
        VS_TRY(vs_search_replay(&bare, answer->capacity, &result, error));
        finishes = !result.oom;
        answer->fits_every_order = vs_verdict_of(claims, finishes);
        if (order == VS_ORDER_MODEL) {
            answer->fits = answer->fits_every_order;
            answer->effort = vs_effort_of(&result);
        }
    }
    return VS_OK;
}

/* The capacity asked about is probed too, so that the edges cannot contradict the answer. */
static vs_status find_need(const vs_setup *setup, vs_capacity_search *search, bool exhaustive,
                           vs_fit *fit, vs_error *error)
{
    uint64_t asked = vs_round_down(fit->answer.capacity, VS_FIT_STEP);
    vs_claims claims = vs_setup_claims(setup, search->pass.policy);
    fit->exhaustive = true;
    if (search->finishes && claims.fails) {
        uint64_t budget = exhaustive ? VS_BUDGET_UNLIMITED : VS_BUDGET_LOWEST_FIT;
        VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, budget, error));
        VS_TRY(vs_search_probe(search, asked, error));
        VS_TRY(vs_search_continue(search, VS_LOWEST_FIT, VS_BUDGET_EDGE_ONLY, error));
        fit->exhaustive = vs_search_is_settled(search, VS_LOWEST_FIT);
    }
    VS_TRY(vs_describe_need(setup, search, &fit->need, &fit->effort, error));
    if (fit->need.finishes != VS_FITS_YES)
        return VS_OK;
    vs_safety safety;
    uint64_t budget = exhaustive ? VS_BUDGET_UNLIMITED : VS_BUDGET_HIGHEST_FAILURE;
    VS_TRY(vs_find_safety(search, budget, asked, &safety, error));
    vs_need_set_safe(setup, &fit->need, safety.capacity);
    fit->exhaustive &= safety.is_settled;
    return VS_OK;
}

/* A recording that began mid-run is its own proof: it ran in what it reserved. */
static vs_status use_recorded_cache(const vs_setup *setup, vs_fit *fit, vs_error *error)
{
    vs_claims claims = vs_claims_of(setup->forecast.coverage, fit->need.policy, true);
    if (!claims.fits || !vs_setup_keeps_cache(setup, 0, fit->limit))
        return VS_OK;
    vs_capacity_search bare = {.pass = setup->pass};
    bare.pass.adopt = setup->plan.pass.adopt;
    bare.pass.limit = fit->limit;
    vs_pass_result result;
    uint64_t proven = vs_round_up(bare.pass.gpu->facts[VS_FACT_PEAK_RESERVED], VS_FIT_STEP);
    VS_TRY(vs_search_replay(&bare, proven, &result, error));
    if (result.oom)
        return VS_OK;
    proven = proven ? proven : vs_round_up(result.metrics.peak_device_used, VS_FIT_STEP);
    vs_need *need = &fit->need;
    need->finishes = VS_FITS_YES;
    need->min_capacity = vs_min(need->min_capacity, proven);
    if (!need->safe_capacity || proven < need->safe_capacity)
        vs_need_set_safe(setup, need, proven);
    vs_fit_answer answer = {fit->answer.capacity};
    claims.fits &= !setup->forecast.leaks;
    if (answer.capacity >= proven)
        VS_TRY(answer_question(&bare.pass, claims, &answer, error));
    fit->answer = answer.fits == VS_FITS_YES ? answer : fit->answer;
    return VS_OK;
}

static bool works_there(const vs_setup *setup)
{
    const vs_loaded_policy *loaded = setup->pass.policy;
    if (vs_equal(loaded->table.name, "cuda-async"))
        return setup->pass.trace->platform != VS_PLATFORM_ROCM;
    return !setup->obstacle || !strstr(loaded->settings, "expandable_segments:True");
}

static vs_status fill_fit(const vs_setup *setup, const vs_fit_options *options, vs_fit *fit,
                          vs_error *error)
{
    vs_pass pass = setup->pass;
    pass.limit = setup->limit;
    vs_claims claims = vs_setup_claims(setup, pass.policy);
    *fit = (vs_fit){.gpu = pass.gpu->number,
                    .was_recorded = setup->plan.recorded,
                    .works_there = setup->plan.recorded || works_there(setup),
                    .limit = pass.limit,
                    .floor = setup->forecast.floor,

                    .answer.capacity = setup->capacity,
                    .doubt = vs_setup_doubt(setup, pass.policy)};
    claims.fits &= !setup->forecast.leaks;
    if (setup->capacity)
        VS_TRY(answer_question(&pass, claims, &fit->answer, error));
    if (setup->capacity && setup->capacity < setup->forecast.floor)
        fit->answer.fits = fit->answer.fits_every_order = VS_FITS_NO;
    vs_capacity_search search;
    vs_status status = vs_search_open(&search, &pass, setup->forecast.floor, error);
    if (status == VS_OK)
        status = find_need(setup, &search, options->exhaustive, fit, error);
    vs_search_close(&search);
    VS_TRY(status);
    if (setup->obstacle && vs_equal(pass.policy->table.name, "torch") &&
        !vs_notes_append(&fit->need.notes, &fit->need.note_count, strdup(setup->obstacle)))
        return vs_fail_no_memory(error);
    return use_recorded_cache(setup, fit, error);
}

static void free_fit(void *result)
{
    vs_need_clear(&((vs_fit *)result)->need);
    free(result);
}

/* The batch */

/* Of the usual alternatives, those that the release or the platform lacks are left out. */
static vs_status run_item(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    const fit_task *task = context;
    bool is_optional = task->takes_usual_policies && item->policy > 0;
    vs_setup setup;
    vs_status status = vs_setup_open(&setup, item->trace, NULL, &item->options, error);
    if (status == VS_OK && (!is_optional || works_there(&setup))) {
        *result = calloc(1, sizeof(vs_fit));
        status =
            *result ? fill_fit(&setup, task->options, *result, error) : vs_fail_no_memory(error);
    }
    vs_setup_close(&setup);
    if (status != VS_OK && *result) {
        free_fit(*result);
        *result = NULL;
    }
    return status == VS_BAD_INPUT && is_optional ? VS_OK : status;
}

static vs_standing standing_of(const vs_fit *fit)
{
    return (vs_standing){.fits = !fit->answer.capacity || fit->answer.fits != VS_FITS_NO,
                         .need = fit->need.min_capacity ? fit->need.min_capacity
                                                        : fit->need.safe_capacity,
                         .peak = fit->need.peak_reserved,
                         .effort = fit->effort};
}

vs_status vs_mark_best_fit(vs_fit *const *fits, size_t count, vs_error *error)
{
    vs_standing *standings = vs_zeroed(count, sizeof *standings);
    if (!standings)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        standings[i] = fits[i]->works_there ? standing_of(fits[i]) : (vs_standing){0};
    size_t best = vs_choose(standings, count, 0);
    for (size_t i = 0; i < count; i++)
        fits[i]->is_best = i == best;
    free(standings);
    return VS_OK;
}

static vs_status collect(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    fit_task *task = context;
    vs_fits *fits = task->fits;
    vs_fit *fit = result;
    if (fits->count > 0 && VS_LAST(fits)->gpu != fit->gpu)
        task->first_of_gpu = fits->count;
    bool repeats = task->takes_usual_policies && item->policy > 0 &&
                   task->first_of_gpu < fits->count &&
                   vs_equal(fit->need.policy, fits->items[task->first_of_gpu]->need.policy);
    if (!repeats && VS_PUSH(fits, fit))
        return vs_mark_best_fit(fits->items + task->first_of_gpu, fits->count - task->first_of_gpu,
                                error);
    free_fit(fit);
    return repeats ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_find_fits(const vs_batch *batch, const vs_fit_options *options, vs_fits **fits,
                       vs_error *error)
{
    *fits = NULL;
    VS_TRY(vs_check_one_input(batch, "fit", SIZE_MAX, error));
    fit_task task = {options, batch->policy_count == 0, calloc(1, sizeof(vs_fits))};
    vs_batch own = *batch;
    if (task.takes_usual_policies) {
        own.policies = USUAL_POLICIES;
        own.policy_count = VS_COUNT_OF(USUAL_POLICIES);
    }
    vs_status status =
        task.fits && vs_replace_text(&task.fits->trace, vs_input_name(batch->inputs))
            ? vs_batch_run(&own, &(vs_batch_task){run_item, collect, free_fit, &task}, error)
            : vs_fail_no_memory(error);
    if (status == VS_OK)
        *fits = task.fits;
    else
        vs_fits_free(task.fits);
    return status;
}

void vs_fits_free(vs_fits *fits)
{
    if (!fits)
        return;
    VS_EACH (fit, fits)
        free_fit(*fit);
    free(fits->items);
    free(fits->trace);
    free(fits);
}
