/* One answer for the ranks of a job. */
#include "analyze/fit/setup.h"
#include "analyze/job/survey.h"
#include "analyze/recommend/recommend.h"
#include "base/text.h"
#include "batch/folders.h"

bool vs_is_job(const vs_batch *batch)
{
    return batch->input_count > 1 || (batch->input_count == 1 && vs_input_is_folder(batch->inputs));
}

static vs_input input_of(const vs_rank *rank)
{
    return rank->given ? (vs_input){.trace = rank->given} : (vs_input){rank->trace};
}

/* The batch of the worst rank alone. It points to `input`. */
static vs_batch batch_of_worst(const vs_batch *batch, const vs_job *job, vs_input *input)
{
    vs_batch one = *batch;
    *input = input_of(job->worst);
    one.inputs = input;
    one.input_count = 1;
    one.has_gpu = true;
    one.gpu = job->worst->gpu;
    one.on_failure = NULL;
    return one;
}

static vs_status finish(vs_status status, vs_job **job)
{
    if (status != VS_OK) {
        vs_job_free(*job);
        *job = NULL;
    }
    return status;
}

static vs_status check_one_policy(const vs_batch *batch, const char *command, vs_error *error)
{
    return vs_check_one_input(&(vs_batch){.input_count = 1, .policy_count = batch->policy_count},
                              command, 1, error);
}

vs_status vs_explain_job(const vs_batch *batch, const vs_explain_options *options, vs_job **job,
                         vs_error *error)
{
    *job = NULL;
    VS_TRY(check_one_policy(batch, "explain", error));
    VS_TRY(finish(vs_survey_job(batch, (vs_survey_options){0}, job, error), job));
    vs_input input;
    vs_batch one = batch_of_worst(batch, *job, &input);
    return finish(vs_explain(&one, options, &(*job)->explanations, error), job);
}

/* fit */

vs_status vs_fit_job(const vs_batch *batch, const vs_fit_options *options, vs_job **job,
                     vs_error *error)
{
    VS_TRY(finish(vs_survey_job(batch, (vs_survey_options){options}, job, error), job));
    vs_fits *fits = (*job)->fits;
    VS_EACH (fit, fits)
        (*fit)->gpu = (*job)->worst->gpu;
    return finish(vs_replace_text(&fits->trace, (*job)->worst->trace)
                      ? vs_mark_best_fit(fits->items, fits->count, error)
                      : vs_fail_no_memory(error),
                  job);
}

/* tune */

/* Gives a candidate the job's need, if some rank needs more under it than the one it was tried on.
 */
static void take_job_need(vs_candidate *candidate, const vs_trial_terms *terms, vs_need *most)
{
    vs_need own = candidate->need;
    candidate->need = *most;
    *most = own;
    if (candidate->need.min_capacity <= own.min_capacity)
        return;
    uint64_t need = candidate->need.min_capacity;
    bool is_too_much =
        (terms->capacity && need > terms->capacity) || (terms->limit && need > terms->limit);
    candidate->gets_through &= !is_too_much;
    candidate->fits = is_too_much ? VS_FITS_NO : candidate->fits;
}

/* The current settings stay last, unless they are the choice. */
static void choose_again(vs_tuning *tuning, uint64_t capacity)
{
    vs_candidate *all = tuning->candidates;
    size_t count = tuning->candidate_count;
    if (count < 2)
        return;
    size_t current = all[0].is_current ? 0 : count - 1;
    vs_standing standings[VS_MOST_SHOWN];
    for (size_t place = 0; place < count; place++) {
        const vs_candidate *candidate = &all[(current + place) % count];
        unsigned options = 0;
        for (const char *byte = candidate->need.policy; *byte; byte++)
            options += *byte == ',';
        standings[place] =
            (vs_standing){candidate->gets_through, options, candidate->need.min_capacity,
                          candidate->need.peak_reserved, candidate->effort};
    }
    size_t chosen = (current + vs_choose(standings, count, capacity)) % count;
    vs_candidate choice = all[chosen];
    all[chosen] = all[0];
    all[0] = choice;
    if (chosen != 0 && all[chosen].is_current) {
        vs_candidate last = all[count - 1];
        all[count - 1] = all[chosen];
        all[chosen] = last;
    }
    tuning->terms.oldest_release = choice.oldest_release;
}

/* Where the recording leaves a need unknown, the other ranks cannot settle it either. */
static bool can_search_on_all(const vs_tuning *tuning)
{
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        if (!tuning->candidates[i].need.min_capacity)
            return false;
    }
    return tuning->candidate_count > 1;
}

/* A setting that suits one rank may cost another more than it saves. */
static vs_status try_on_every_rank(const vs_batch *batch, vs_job *job, vs_error *error)
{
    vs_tuning *tuning = job->tunings->items[0];
    if (!can_search_on_all(tuning))
        return VS_OK;
    vs_input *inputs = vs_zeroed(job->rank_count, sizeof *inputs);
    if (!inputs)
        return vs_fail_no_memory(error);
    const char *policies[VS_MOST_SHOWN];
    for (size_t i = 0; i < job->rank_count; i++)
        inputs[i] = input_of(&job->ranks[i]);
    for (size_t i = 0; i < tuning->candidate_count; i++)
        policies[i] = tuning->candidates[i].need.policy;
    vs_batch all = {inputs,
                    job->rank_count,
                    policies,
                    tuning->candidate_count,
                    batch->has_gpu,
                    batch->gpu,
                    .edits = batch->edits,
                    .replay = batch->replay,
                    .workers = batch->workers};
    all.replay.conditions.limit = 0;
    vs_job *tried;
    vs_status status =
        vs_survey_job(&all, (vs_survey_options){&(vs_fit_options){0}}, &tried, error);
    for (size_t i = 0; status == VS_OK && i < tuning->candidate_count; i++)
        take_job_need(&tuning->candidates[i], &tuning->terms, &tried->fits->items[i]->need);
    if (status == VS_OK)
        choose_again(tuning, batch->replay.conditions.capacity);
    vs_job_free(tried);
    free(inputs);
    return status;
}

static vs_status tune_job(const vs_batch *batch, const vs_tune_options *options, vs_job **job,
                          vs_error *error)
{
    vs_batch current = *batch;
    current.policies = batch->policy_count ? batch->policies : &(const char *){VS_RECORDED};
    current.policy_count = 1;
    VS_TRY(vs_survey_job(&current, (vs_survey_options){&(vs_fit_options){0}}, job, error));
    vs_fits_free((*job)->fits);
    (*job)->fits = NULL;
    vs_input input;
    vs_batch one = batch_of_worst(batch, *job, &input);
    VS_TRY(vs_tune(&one, options, &(*job)->tunings, error));
    return try_on_every_rank(batch, *job, error);
}

vs_status vs_tune_job(const vs_batch *batch, const vs_tune_options *options, vs_job **job,
                      vs_error *error)
{
    *job = NULL;
    VS_TRY(check_one_policy(batch, "tune", error));
    return finish(tune_job(batch, options, job, error), job);
}

void vs_job_free(vs_job *job)
{
    if (!job)
        return;
    for (size_t i = 0; i < job->rank_count; i++)
        free(job->ranks[i].trace);
    free(job->ranks);
    vs_explanations_free(job->explanations);
    vs_fits_free(job->fits);
    vs_tunings_free(job->tunings);
    free(job);
}
