#include "analyze/recommend/recommend.h"
#include "base/arith.h"
#include "base/text.h"
#include "batch/batch.h"

typedef struct tune_task {
    const vs_tune_options *options;
    const vs_peers *peers;
    vs_tunings *tunings;
} tune_task;

static vs_status describe(const vs_recommender *recommender, size_t index, vs_candidate *candidate,
                          vs_error *error)
{
    const vs_trial *trial = &recommender->trials.items[index];
    const vs_trial_terms *terms = &recommender->terms;
    uint64_t floor = recommender->setup.forecast.floor;
    bool is_too_small =
        (terms->capacity && terms->capacity < floor) || (terms->limit && terms->limit < floor);
    *candidate = (vs_candidate){
        .conf = vs_space_conf(&recommender->space, index),
        .is_current = index == VS_CURRENT,
        .fits = is_too_small ? VS_FITS_NO : vs_verdict_of(trial->claims, trial->gets_through),
        .gets_through = trial->gets_through,
        .effort = trial->effort,
    };
    vs_effort unused;
    VS_TRY(vs_describe_need(&recommender->setup, &trial->search, &candidate->need, &unused, error));
    if (trial->is_for_job && candidate->need.min_capacity) {
        candidate->need.min_capacity = trial->min_capacity;
        candidate->need.peak_reserved = trial->unlimited_peak;
    }
    if (candidate->is_current && recommender->keeps_cache)
        candidate->need.peak_reserved = trial->metrics.peak_reserved;
    return candidate->conf
               ? vs_find_oldest_release(recommender, index, &candidate->oldest_release, error)
               : vs_fail_no_memory(error);
}

static vs_status publish(vs_recommender *recommender, vs_tuning *tuning, vs_error *error)
{
    const vs_setup *setup = &recommender->setup;
    if (!vs_is_bundled_torch(setup->pass.policy))
        return vs_fail(error, VS_BAD_INPUT,
                       "tune searches the options of PyTorch's native allocator, and %s %s; give "
                       "-p torch to tune that one, or compare others with `vramsim fit`",
                       setup->plan.recorded ? "the trace was recorded with" : "the policy is",
                       setup->pass.policy->name);
    *tuning = (vs_tuning){.gpu = setup->pass.gpu->number,
                          .terms = recommender->terms,
                          .floor = setup->forecast.floor,
                          .settings_tried = recommender->trials.count,
                          .candidates = calloc(VS_MOST_SHOWN, sizeof(vs_candidate))};
    vs_copy_text(tuning->release, sizeof tuning->release, setup->pass.policy->version);
    if (!tuning->candidates)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < recommender->shown_count; i++) {
        vs_candidate *candidate = &tuning->candidates[tuning->candidate_count++];
        VS_TRY(describe(recommender, recommender->shown[i], candidate, error));
    }
    if (tuning->candidates->need.finishes != VS_FITS_YES)
        return VS_OK;
    vs_safety safety;
    VS_TRY(vs_find_safety(&recommender->trials.items[recommender->shown[0]].search,
                          VS_BUDGET_HIGHEST_FAILURE, vs_round_down(setup->capacity, VS_FIT_STEP),
                          &safety, error));
    vs_need_set_safe(setup, &tuning->candidates->need, safety.capacity);
    return VS_OK;
}

static void free_tuning(void *result)
{
    vs_tuning *tuning = result;
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        vs_need_clear(&tuning->candidates[i].need);
        free(tuning->candidates[i].conf);
    }
    free(tuning->candidates);
    free(tuning);
}

static vs_status run_item(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    const tune_task *task = context;
    vs_recommender recommender;
    vs_status status = vs_recommend(&recommender, item->trace, NULL, &item->options,
                                    task->options->without, task->peers, &item->workers, error);
    if (status == VS_OK) {
        *result = calloc(1, sizeof(vs_tuning));
        status = *result ? publish(&recommender, *result, error) : vs_fail_no_memory(error);
    }
    vs_recommender_close(&recommender);
    return status;
}

static vs_status collect(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    vs_tunings *tunings = ((tune_task *)context)->tunings;
    tunings->gpu_count = item->gpu_count;
    if (VS_PUSH(tunings, result))
        return VS_OK;
    free_tuning(result);
    return vs_fail_no_memory(error);
}

vs_status vs_tune_with_peers(const vs_batch *batch, const vs_tune_options *options,
                             const vs_peers *peers, vs_tunings **tunings, vs_error *error)
{
    *tunings = NULL;
    VS_TRY(vs_check_one_input(batch, "tune", 1, error));
    tune_task task = {options, peers, calloc(1, sizeof(vs_tunings))};
    vs_status status =
        task.tunings && vs_replace_text(&task.tunings->trace, vs_input_name(batch->inputs))
            ? vs_batch_run(batch, &(vs_batch_task){run_item, collect, free_tuning, &task}, error)
            : vs_fail_no_memory(error);
    if (status == VS_OK)
        *tunings = task.tunings;
    else
        vs_tunings_free(task.tunings);
    return status;
}

vs_status vs_tune(const vs_batch *batch, const vs_tune_options *options, vs_tunings **tunings,
                  vs_error *error)
{
    return vs_tune_with_peers(batch, options, NULL, tunings, error);
}

void vs_tunings_free(vs_tunings *tunings)
{
    if (!tunings)
        return;
    VS_EACH (tuning, tunings)
        free_tuning(*tuning);
    free(tunings->items);
    free(tunings->trace);
    free(tunings);
}
