/* One answer for the ranks of a job. */
#include "analyze/explain/explain.h"
#include "analyze/fit/setup.h"
#include "analyze/job/survey.h"
#include "analyze/recommend/recommend.h"
#include "base/arith.h"
#include "base/text.h"
#include "batch/folders.h"

/* A rank is read again to judge advice on it. Where no rank is at risk, that is done for as many
 * as have this many requests together, or for one in so many, whichever is more. */
enum {
    REQUESTS_READ_AGAIN = 500000,
    SHARE_READ_AGAIN = 16
};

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

static int compare_fullest_first(const void *a, const void *b)
{
    const vs_rank *first = a;
    const vs_rank *second = b;
    int order = vs_compare(second->peak_reserved / 2 + second->floor / 2,
                           first->peak_reserved / 2 + first->floor / 2);
    return order ? order : strcmp(first->trace, second->trace);
}

/* The batch of the fullest ranks that make `job->judged_ranks` with the worst. The worst's own file
 * is among them if it has other GPUs. Free its inputs; they are NULL if the host is out of memory.
 */
static vs_batch batch_of_peers(const vs_batch *batch, const vs_job *job)
{
    vs_batch peers = *batch;
    vs_rank *order = vs_zeroed(job->rank_count, sizeof *order);
    vs_input *inputs = order ? vs_zeroed(job->rank_count, sizeof *inputs) : NULL;
    peers.inputs = inputs;
    peers.input_count = 0;
    peers.on_failure = NULL;
    size_t count = 0;
    for (size_t i = 0; inputs && i < job->rank_count; i++) {
        if (&job->ranks[i] != job->worst)
            order[count++] = job->ranks[i];
    }
    vs_sort(order, count, sizeof *order, compare_fullest_first);
    for (size_t i = 0; i < count && i + 1 < job->judged_ranks; i++)
        inputs[peers.input_count++] = input_of(&order[i]);
    if (inputs && job->worst->gpu_count > 1 && !batch->has_gpu)
        inputs[peers.input_count++] = input_of(job->worst);
    free(order);
    return peers;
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

static size_t count_judges(const vs_conditions *given, const vs_job *job)
{
    if (job->worst->oom || given->capacity || given->limit || given->total_memory)
        return job->rank_count;
    uint64_t peers = vs_max(REQUESTS_READ_AGAIN / vs_max(job->worst->requests, 1),
                            (job->rank_count + SHARE_READ_AGAIN - 1) / SHARE_READ_AGAIN);
    return vs_min(job->rank_count, peers + 1);
}

static vs_status explain_job(const vs_batch *batch, const vs_explain_options *options, vs_job *job,
                             vs_error *error)
{
    job->judged_ranks = count_judges(&batch->replay.conditions, job);
    vs_peers peers = {batch_of_peers(batch, job), .only_for_a_change = true};
    if (!peers.batch.inputs)
        return vs_fail_no_memory(error);
    vs_input input;
    vs_batch one = batch_of_worst(batch, job, &input);
    vs_status status = vs_explain_with_peers(&one, options, peers.batch.input_count ? &peers : NULL,
                                             &job->explanations, error);
    free((void *)peers.batch.inputs);
    return status;
}

vs_status vs_explain_job(const vs_batch *batch, const vs_explain_options *options, vs_job **job,
                         vs_error *error)
{
    *job = NULL;
    VS_TRY(check_one_policy(batch, "explain", error));
    VS_TRY(finish(vs_survey_job(batch, (vs_survey_options){0}, job, error), job));
    return finish(explain_job(batch, options, *job, error), job);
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

/* The search has settled every figure of the choice but what is safe for the peers. */
static vs_status find_safe_for_peers(vs_batch peers, vs_need *need, vs_error *error)
{
    if (!need->safe_capacity || peers.input_count == 0)
        return VS_OK;
    peers.policies = &(const char *){need->policy};
    peers.policy_count = 1;
    peers.replay.conditions.limit = 0;
    vs_job *others;
    vs_status status =
        vs_survey_job(&peers, (vs_survey_options){&(vs_fit_options){0}}, &others, error);
    if (status == VS_OK) {
        const vs_need *most = &others->fits->items[0]->need;
        need->safe_capacity =
            most->safe_capacity ? vs_max(need->safe_capacity, most->safe_capacity) : 0;
        need->card = most->card ? vs_max(need->card, most->card) : 0;
    }
    vs_job_free(others);
    return status;
}

static vs_status tune_worst(const vs_batch *batch, const vs_tune_options *options, vs_job *job,
                            vs_error *error)
{
    job->judged_ranks = job->rank_count;
    vs_peers peers = {batch_of_peers(batch, job)};
    if (!peers.batch.inputs)
        return vs_fail_no_memory(error);
    vs_input input;
    vs_batch one = batch_of_worst(batch, job, &input);
    vs_status status = vs_tune_with_peers(&one, options, peers.batch.input_count ? &peers : NULL,
                                          &job->tunings, error);
    if (status == VS_OK)
        status = find_safe_for_peers(peers.batch, &job->tunings->items[0]->candidates->need, error);
    free((void *)peers.batch.inputs);
    return status;
}

static vs_status tune_job(const vs_batch *batch, const vs_tune_options *options, vs_job **job,
                          vs_error *error)
{
    vs_batch current = *batch;
    current.policies = batch->policy_count ? batch->policies : &(const char *){VS_RECORDED};
    current.policy_count = 1;
    VS_TRY(vs_survey_job(&current, (vs_survey_options){&(vs_fit_options){0}}, job, error));
    VS_TRY(tune_worst(batch, options, *job, error));
    vs_tuning *tuning = (*job)->tunings->items[0];
    const vs_fit *now = (*job)->fits->items[0];
    tuning->floor = now->floor;
    tuning->terms.doubt = tuning->terms.doubt ? tuning->terms.doubt : now->doubt;
    vs_fits_free((*job)->fits);
    (*job)->fits = NULL;
    return VS_OK;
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
