#include "analyze/job/survey.h"

#include "analyze/fit/setup.h"
#include "base/text.h"
#include "batch/folders.h"
#include "model/notes.h"
#include "model/ranks.h"
#include "program/demand.h"
#include "program/trends.h"

typedef struct finding {
    vs_rank rank;
    vs_fits *fits;
} finding;

typedef struct survey {
    const vs_batch *batch; /* the caller's, with its files listed */
    vs_survey_options options;
    vs_job *job;
    VS_ARRAY(vs_rank) ranks;
    vs_rank_file *files; /* by input */
} survey;

/* One GPU of one rank */

static void weigh_tensors(const vs_program *program, vs_rank *rank)
{
    const vs_gpu *gpu = program->gpu;
    vs_demand_peak floor = program->floor;
    rank->floor = floor.bytes;
    rank->requests = gpu->allocations.count;
    for (size_t i = 0; i < gpu->allocations.count; i++) {
        vs_lifetime life = program->lifetimes[i];
        bool is_born =
            life.born == VS_NONE || (life.born < floor.events_done &&
                                     gpu->events.items[life.born].kind == VS_EVENT_ALLOCATE &&
                                     vs_event_is_needed(&gpu->events.items[life.born]));
        uint64_t *bytes = &rank->roles[program->roles[i]];
        if (is_born && life.died >= floor.events_done)
            *bytes = vs_add_saturating(*bytes, gpu->allocations.items[i].size);
    }
}

static vs_status look_at_program(const vs_trace *trace, const vs_gpu *gpu, vs_rank *rank,
                                 vs_error *error)
{
    vs_program program;
    vs_trend trend;
    vs_status status = vs_program_open(&program, trace, gpu, error);
    if (status == VS_OK)
        status = vs_find_trend(&program, &trend, error);
    if (status == VS_OK) {
        weigh_tensors(&program, rank);
        rank->leaks = vs_trend_leaks(&trend);
        rank->has_too_few_steps = !trend.is_judged;
    }
    vs_program_close(&program);
    return status;
}

/* One pass is enough: a rank has no timeline, and no other address orders. */
static vs_status find_peak(const vs_trace *trace, const vs_replay_options *options, vs_rank *rank,
                           vs_error *error)
{
    vs_plan plan;
    vs_pass_result result = {0};
    vs_status status = vs_plan_open(trace, options, &plan, error);
    plan.pass.reserved_only = true;
    if (status == VS_OK && (status = vs_pass_run(&plan.pass, &result, error)) != VS_OK)
        vs_error_prefix(error, "policy '%s': ", vs_plan_name(&plan));
    rank->oom = result.oom || trace->gpus.items[options->gpu_index]->final_failure != VS_NONE;
    rank->peak_reserved = result.metrics.peak_reserved;
    vs_pass_result_clear(&result);
    vs_plan_close(&plan);
    return status;
}

/* False if the host is out of memory. */
static bool name_rank(const survey *surveying, const vs_batch_item *item, vs_rank *rank)
{
    rank->trace = strdup(item->name);
    rank->given = surveying->batch->inputs[item->input].trace;
    rank->gpu = item->trace->gpus.items[item->options.gpu_index]->number;
    rank->gpu_count = item->gpu_count;
    return rank->trace != NULL;
}

static vs_status find_fits(const survey *surveying, const vs_batch_item *item, finding *found,
                           vs_error *error)
{
    vs_batch one = {&(vs_input){.trace = item->trace},
                    1,
                    surveying->batch->policies,
                    surveying->batch->policy_count,
                    .has_gpu = true,
                    .gpu = found->rank.gpu,
                    .replay = surveying->batch->replay,
                    .workers = item->workers};
    VS_TRY(vs_find_fits(&one, surveying->options.fit, &found->fits, error));
    found->rank.min_capacity = found->fits->items[0]->need.min_capacity;
    return VS_OK;
}

static void free_finding(void *result)
{
    finding *found = result;
    free(found->rank.trace);
    vs_fits_free(found->fits);
    free(found);
}

static vs_status look_at(const survey *surveying, const vs_batch_item *item, finding *found,
                         vs_error *error)
{
    const vs_gpu *gpu = item->trace->gpus.items[item->options.gpu_index];
    vs_replay_options options = item->options;
    options.policy = surveying->batch->policy_count ? surveying->batch->policies[0] : NULL;
    if (!name_rank(surveying, item, &found->rank))
        return vs_fail_no_memory(error);
    VS_TRY(find_peak(item->trace, &options, &found->rank, error));
    VS_TRY(look_at_program(item->trace, gpu, &found->rank, error));
    return surveying->options.fit ? find_fits(surveying, item, found, error) : VS_OK;
}

/* A process may touch a GPU besides its own, and ask for nothing there. */
static vs_status run_item(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    const survey *surveying = context;
    if (item->gpu_count > 1 && !surveying->batch->has_gpu &&
        item->trace->gpus.items[item->options.gpu_index]->allocations.count == 0)
        return VS_OK;
    finding *found = calloc(1, sizeof *found);
    vs_status status = found ? look_at(surveying, item, found, error) : vs_fail_no_memory(error);
    if (status == VS_OK)
        *result = found;
    else if (found)
        free_finding(found);
    return status;
}

/* A rank that equals another */

static bool copy_fit(vs_fits *fits, const vs_fit *original)
{
    vs_fit *fit = malloc(sizeof *fit);
    if (!fit || !VS_PUSH(fits, fit)) {
        free(fit);
        return false;
    }
    *fit = *original;
    fit->need.policy = strdup(original->need.policy);
    return vs_notes_duplicate(&fit->need.notes, &fit->need.note_count) && fit->need.policy;
}

static bool copy_fits(finding *found, const vs_fits *original)
{
    found->fits = calloc(1, sizeof *found->fits);
    bool ok = found->fits && vs_replace_text(&found->fits->trace, found->rank.trace);
    VS_EACH (fit, original)
        ok = ok && copy_fit(found->fits, *fit);
    return ok;
}

static void *copy_finding(void *context, const void *result, const vs_batch_item *item)
{
    const finding *original = result;
    finding *found = calloc(1, sizeof *found);
    if (!found)
        return NULL;
    found->rank = original->rank;
    if (name_rank(context, item, &found->rank) &&
        (!original->fits || copy_fits(found, original->fits)))
        return found;
    free_finding(found);
    return NULL;
}

/* The most that any rank needs */

static vs_fit_verdict worse_verdict(vs_fit_verdict a, vs_fit_verdict b)
{
    return a == VS_FITS_NO || b == VS_FITS_NO ? VS_FITS_NO : a == VS_FITS_YES ? b : a;
}

static bool needs_more(const vs_need *need, const vs_need *other)
{
    if (need->finishes != other->finishes)
        return worse_verdict(need->finishes, other->finishes) == need->finishes;
    return other->min_capacity && (!need->min_capacity || need->min_capacity > other->min_capacity);
}

/* 0 is unknown. */
static uint64_t larger_size(uint64_t a, uint64_t b)
{
    return a && b ? vs_max(a, b) : 0;
}

/* Leaves the job's fit in `*kept`, and the one to free in `*other`. */
static void merge_fit(vs_fit **kept, vs_fit **other)
{
    if (needs_more(&(*other)->need, &(*kept)->need)) {
        vs_fit *lesser = *kept;
        *kept = *other;
        *other = lesser;
    }
    vs_fit *most = *kept;
    const vs_fit *less = *other;
    most->floor = vs_max(most->floor, less->floor);
    most->exhaustive &= less->exhaustive;
    most->doubt = most->doubt ? most->doubt : less->doubt;
    most->need.safe_capacity = larger_size(most->need.safe_capacity, less->need.safe_capacity);
    most->need.card = larger_size(most->need.card, less->need.card);
    most->need.peak_reserved = larger_size(most->need.peak_reserved, less->need.peak_reserved);
    most->answer.fits = worse_verdict(most->answer.fits, less->answer.fits);
    most->answer.fits_every_order =
        worse_verdict(most->answer.fits_every_order, less->answer.fits_every_order);
}

/* The ranks of a job share their release and settings, and so the policies that apply. */
static vs_status merge_fits(vs_job *job, vs_fits **more, vs_error *error)
{
    if (!job->fits) {
        job->fits = *more;
        *more = NULL;
        return VS_OK;
    }
    if (job->fits->count != (*more)->count)
        return vs_fail(error, VS_BAD_INPUT,
                       "%s was recorded under other settings than %s, so they are not one job; "
                       "name the policies with -p",
                       (*more)->trace, job->fits->trace);
    for (size_t i = 0; i < job->fits->count; i++)
        merge_fit(&job->fits->items[i], &(*more)->items[i]);
    return VS_OK;
}

/* The ranks */

/* The peak of a rank that fails says only where it stopped. */
static int compare_severity(const vs_rank *a, const vs_rank *b)
{
    int order = vs_compare(a->oom, b->oom);
    order = order ? order : vs_compare(a->min_capacity, b->min_capacity);
    order = order || !a->oom ? order : vs_compare(a->floor, b->floor);
    order = order ? order : vs_compare(a->peak_reserved, b->peak_reserved);
    return order ? order : vs_compare(a->floor, b->floor);
}

/* With no "rank" in it, the number at which its path first differs from another's. */
static int rank_of(const vs_batch *batch, size_t input)
{
    const char *path = vs_input_name(&batch->inputs[input]);
    if (vs_rank_in(path) >= 0)
        return vs_rank_in(path);
    size_t shared = strlen(path);
    for (size_t i = 0; i < batch->input_count; i++) {
        const char *other = vs_input_name(&batch->inputs[i]);
        size_t same = 0;
        while (same < shared && path[same] == other[same])
            same++;
        shared = same;
    }
    while (shared > 0 && strchr("0123456789", path[shared - 1]))
        shared--;
    size_t digits = strspn(path + shared, "0123456789");
    return digits > 0 && digits < 10 ? (int)strtol(path + shared, NULL, 10) : (int)input;
}

/* The worst GPU of a file stands for its rank, which leaks if any does. Leaves the other in `gpu`.
 */
static void merge_gpu(vs_rank *kept, vs_rank *gpu)
{
    bool leaks = kept->leaks || gpu->leaks;
    bool has_too_few_steps = kept->has_too_few_steps || gpu->has_too_few_steps;
    if (!kept->trace || compare_severity(gpu, kept) > 0) {
        vs_rank lesser = *kept;
        *kept = *gpu;
        *gpu = lesser;
    }
    kept->leaks = leaks;
    kept->has_too_few_steps = has_too_few_steps;
}

static vs_status collect(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    survey *surveying = context;
    finding *found = result;
    vs_rank_file *file = &surveying->files[item->input];
    vs_status status = found->fits ? merge_fits(surveying->job, &found->fits, error) : VS_OK;
    if (status == VS_OK && !file->is_read && !VS_PUSH(&surveying->ranks, (vs_rank){0}))
        status = vs_fail_no_memory(error);
    if (status == VS_OK) {
        found->rank.rank = file->rank;
        merge_gpu(&VS_LAST(&surveying->ranks), &found->rank);
        file->is_read = true;
    }
    free_finding(found);
    return status;
}

static int compare_numbers(const void *a, const void *b)
{
    const vs_rank *first = a;
    const vs_rank *second = b;
    return first->rank != second->rank ? (first->rank > second->rank) - (first->rank < second->rank)
                                       : strcmp(first->trace, second->trace);
}

/* Of equals, the lowest rank comes last. */
static int compare_worst_last(const void *a, const void *b)
{
    const vs_rank *first = *(const vs_rank *const *)a;
    const vs_rank *second = *(const vs_rank *const *)b;
    int order = compare_severity(first, second);
    return order ? order : (first < second) - (first > second);
}

static vs_status order_ranks(vs_job *job, vs_error *error)
{
    if (job->rank_count == 0)
        return vs_fail(error, VS_BAD_INPUT, "no rank of the job could be read");
    vs_sort(job->ranks, job->rank_count, sizeof(vs_rank), compare_numbers);
    const vs_rank **order = vs_zeroed(job->rank_count, sizeof(const vs_rank *));
    if (!order)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < job->rank_count; i++)
        order[i] = &job->ranks[i];
    vs_sort(order, job->rank_count, sizeof(const vs_rank *), compare_worst_last);
    job->worst = order[job->rank_count - 1];
    job->median = order[(job->rank_count - 1) / 2];
    free(order);
    return VS_OK;
}

static void count_failure(void *context, const vs_error *error)
{
    const survey *surveying = context;
    surveying->job->unread++;
    surveying->batch->on_failure(surveying->batch->context, error);
}

static vs_status run_survey(survey *surveying, vs_error *error)
{
    vs_batch each = *surveying->batch;
    for (size_t i = 0; i < each.input_count; i++) {
        if (!each.inputs[i].trace && vs_equal(vs_input_name(&each.inputs[i]), "-"))
            return vs_fail(error, VS_BAD_INPUT, "the ranks of a job must be files");
    }
    surveying->files = vs_zeroed(each.input_count, sizeof(vs_rank_file));
    if (!surveying->files)
        return vs_fail_no_memory(error);
    bool are_named = true;
    for (size_t i = 0; i < each.input_count; i++) {
        surveying->files[i].rank = rank_of(&each, i);
        are_named &= vs_rank_in(vs_input_name(&each.inputs[i])) >= 0;
    }
    bool reuses = !surveying->options.repeats_equal_ranks && vs_batch_is_repeatable(&each);
    vs_batch_task task = {run_item,
                          collect,
                          free_finding,
                          surveying,
                          .sameness = reuses ? VS_SAME_FIGURES : VS_NEVER_THE_SAME,
                          copy_finding};
    each.policy_count = 0;
    each.on_failure = each.on_failure ? count_failure : NULL;
    each.context = surveying;
    vs_status status = vs_batch_run(&each, &task, error);
    surveying->job->ranks = surveying->ranks.items;
    surveying->job->rank_count = surveying->ranks.count;
    surveying->job->tally = vs_tally_ranks(surveying->files, each.input_count, are_named);
    free(surveying->files);
    VS_TRY(status);
    return order_ranks(surveying->job, error);
}

vs_status vs_survey_job(const vs_batch *batch, vs_survey_options options, vs_job **job,
                        vs_error *error)
{
    *job = NULL;
    VS_TRY(vs_batch_check(batch, error));
    vs_batch strict = *batch;
    strict.on_failure = NULL;
    vs_file_batch files;
    vs_status status = vs_batch_list_files(&strict, &files, error);
    files.batch.on_failure = batch->on_failure;
    if (status == VS_OK) {
        *job = calloc(1, sizeof **job);
        status = *job ? run_survey(&(survey){&files.batch, options, *job}, error)
                      : vs_fail_no_memory(error);
    }
    vs_file_batch_clear(&files);
    return status;
}
