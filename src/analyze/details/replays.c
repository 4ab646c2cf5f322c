/* A second replay of a run gives its details, which are shown only if it is the same run. */
#include "analyze/details/groups.h"

#include "analyze/details/live_memory.h"
#include "analyze/explain/explain.h"
#include "batch/archive.h"
#include "model/run.h"
#include "program/demand.h"
#include "replay/plan.h"
#include "replay/pool.h"

enum {
    SHORT_HISTORY = 4,     /* runs */
    MOST_GROUPS = 16,      /* that get details */
    SAMPLE_BUDGET = 48000, /* over the whole page, at about 20 bytes each */
    FEWEST_SAMPLES = 1000, /* of one run */
    MOST_SAMPLES = 8000,
    LIVE_BUDGET = 2400, /* spans of live memory over the whole page, and as many sources */
    MOST_LIVE = 600     /* of each, in one group */
};

/* What each detail may add to the page. */
typedef struct allowance {
    size_t samples;
    size_t live;
} allowance;

/* The details of one group that share a trace. */
typedef struct shared_trace {
    const vs_detail_options *options;
    allowance allowed;
    bool is_of_pair;
    const vs_trace *trace;
    vs_run_detail *details[VS_MOST_DETAILED_RUNS];
    size_t count;
    const vs_run *advised; /* the one that a page recommends a setting for, or NULL */
} shared_trace;

/* Choosing the runs */

static bool is_among(const vs_run *run, const vs_run *const *chosen, size_t count, bool or_its_like)
{
    for (size_t i = 0; i < count; i++) {
        if (chosen[i] == run || (or_its_like && chosen[i]->digest == run->digest &&
                                 vs_equal(chosen[i]->spec.device, run->spec.device)))
            return true;
    }
    return false;
}

/* All, unless they are too many or a history: then the first, the last, and the newest that differ.
 */
static void choose_runs(vs_run_group *group)
{
    const vs_run *chosen[VS_MOST_DETAILED_RUNS] = {group->runs.items[0], VS_LAST(&group->runs)};
    size_t count = 2;
    bool takes_all = group->runs.count <= (group->history ? SHORT_HISTORY : VS_MOST_DETAILED_RUNS);
    for (size_t i = group->runs.count; i-- > 0 && count < VS_MOST_DETAILED_RUNS;) {
        if (!is_among(group->runs.items[i], chosen, count, true))
            chosen[count++] = group->runs.items[i];
    }
    VS_EACH (run, &group->runs) {
        if (takes_all || is_among(*run, chosen, count, false))
            group->details[group->detail_count++] = (vs_run_detail){.run = *run};
    }
}

/* Replaying them */

static vs_status note_obstacle(vs_run_detail *detail, const char *text, vs_error *error)
{
    vs_explanation_free(detail->explanation);
    detail->explanation = NULL;
    return vs_replace_text(&detail->obstacle, text) ? VS_OK : vs_fail_no_memory(error);
}

/* What stands in the way of one map is said in the report, and does not stop it. */
static vs_status tolerate(vs_run_detail *detail, vs_status status, vs_error *error)
{
    return status == VS_OK || status == VS_NO_MEMORY ? status
                                                     : note_obstacle(detail, error->message, error);
}

/* Limits that came from the recording are taken from it again, since `explain` then has more to say
 * of them. A run that filled a real card is simulated with what that card had free. */
static void adjust_conditions(const vs_run *run, vs_conditions *conditions)
{
    uint64_t card =
        vs_measured_in(run->measurements, run->measurement_count, VS_MEASURED_CAPACITY).number;
    if (card && (run->oom || run->metrics.retries) &&
        (!run->spec.capacity || card < run->spec.capacity))
        *conditions = (vs_conditions){card, run->spec.limit, conditions->total_memory,
                                      conditions->plugin_path, true};
    else if (run->spec.limit_inferred && !card)
        *conditions = (vs_conditions){0, 0, conditions->total_memory, conditions->plugin_path};
}

static vs_status explain(const shared_trace *shared, vs_run_detail *detail, vs_error *error)
{
    const vs_run *run = detail->run;
    VS_TRY(vs_check_run_is_safe(run, error));
    vs_batch_item item = {.trace = shared->trace, .workers.threads = 1};
    VS_TRY(
        vs_options_of_run(shared->trace, run, shared->options->plugin_path, &item.options, error));
    adjust_conditions(run, &item.options.conditions);
    /* A simulation is sampled like the measured run that it is drawn beside. */
    item.options.most_samples = vs_is_measured(run) ? 0 : (uint32_t)shared->allowed.samples;
    vs_explain_options options = {.skips_advice = run != shared->advised};
    return vs_explain_gpu(&item, &options, &detail->explanation, error);
}

static vs_status copy_samples(vs_run_detail *detail, const vs_run *source, vs_error *error)
{
    if (!VS_RESERVE(&detail->samples, source->sample_count))
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < source->sample_count; i++)
        detail->samples.items[detail->samples.count++] = source->samples[i];
    return VS_OK;
}

static vs_status replay_run(void *context, size_t index, vs_error *error)
{
    const shared_trace *shared = context;
    vs_run_detail *detail = shared->details[index];
    const vs_run *run = detail->run;
    VS_TRY(tolerate(detail, explain(shared, detail, error), error));
    if (!detail->explanation || vs_is_measured(run))
        return VS_OK;
    const vs_run *again = detail->explanation->run;
    if (again->digest == run->digest && again->metrics.peak_reserved == run->metrics.peak_reserved)
        return copy_samples(detail, again, error);
    return note_obstacle(detail,
                         "this version of vramsim replays it differently; replay the trace "
                         "again to store the new run",
                         error);
}

/* Sampling what the program holds */

static bool sample_program(const shared_trace *shared, const vs_program *program)
{
    vs_run_detail *detail = shared->details[0];
    const vs_explanation *explanation = detail->explanation;
    bool fails = explanation && explanation->at == VS_AT_OOM && explanation->has_event;
    vs_live_options options = {.most_sources = shared->allowed.live,
                               .spans = shared->allowed.live,
                               .failure = fails ? explanation->event : VS_NO_EVENT};
    detail->live = vs_live_memory_find(program, options);
    if (!detail->live || !shared->is_of_pair)
        return detail->live != NULL;
    options = (vs_live_options){MOST_LIVE, .moment = program->floor.events_done};
    detail->live_at_peak = vs_live_memory_find(program, options);
    return detail->live_at_peak != NULL;
}

static vs_status sample_live_memory(const shared_trace *shared, vs_error *error)
{
    const vs_gpu *gpu = NULL;
    VS_EACH (candidate, &shared->trace->gpus)
        gpu = (*candidate)->number == shared->details[0]->run->spec.gpu ? *candidate : gpu;
    if (!gpu || shared->options->plot != VS_PLOT_ALL)
        return VS_OK;
    vs_program program;
    vs_status status = vs_program_open(&program, shared->trace, gpu, error);
    if (status == VS_OK && program.has_stacks && !sample_program(shared, &program))
        status = vs_fail_no_memory(error);
    vs_program_close(&program);
    return status;
}

/* Lending the traces */

static vs_status replay_trace(shared_trace *shared, vs_archive *archive, vs_error *error)
{
    vs_trace *owned;
    vs_status status =
        vs_archive_borrow(archive, shared->details[0]->run, &shared->trace, &owned, error);
    for (size_t i = 0; status != VS_OK && i < shared->count; i++)
        VS_TRY(tolerate(shared->details[i], status, error));
    if (status != VS_OK)
        return VS_OK;
    status = vs_for_each(&shared->options->workers, shared->count, replay_run, shared, error);
    if (status == VS_OK)
        status = sample_live_memory(shared, error);
    vs_trace_free(owned);
    return status;
}

static vs_status use_own_samples(vs_store *store, vs_run_detail *detail, vs_error *error)
{
    if (detail->run->sample_count > 0 || detail->run->id == 0 || !store)
        return copy_samples(detail, detail->run, error);
    vs_run_list found = {0};
    vs_run_filter filter = {.id = detail->run->id, .with_samples = true};
    vs_status status = vs_store_find(store, &filter, &found, error);
    if (status == VS_OK && found.count > 0)
        status = copy_samples(detail, found.items[0], error);
    vs_run_list_clear(&found);
    return status;
}

/* Makes the simulation of a run on a GPU a run of the group, so that one plot shows both. */
static vs_status add_simulation(vs_run_group *group, const vs_run_detail *measured, vs_error *error)
{
    const vs_run *real = measured->run;
    if (!vs_is_measured(real) || !measured->explanation || group->pair || group->history ||
        group->detail_count == VS_MOST_DETAILED_RUNS || vs_simulation_of(group, real))
        return VS_OK;
    vs_run *simulated = measured->explanation->run;
    if (!vs_run_file_like(simulated, real) || !VS_PUSH(&group->runs, simulated))
        return vs_fail_no_memory(error);
    vs_run_detail *added = &group->details[group->detail_count++];
    *added = (vs_run_detail){.run = simulated};
    return copy_samples(added, simulated, error);
}

static vs_status detail_group(vs_run_group *group, const vs_detail_options *options,
                              allowance allowed, vs_error *error)
{
    vs_archive stored = {options->store, PTHREAD_MUTEX_INITIALIZER};
    vs_archive *archive = options->comparison ? options->comparison->archive
                          : options->history  ? options->history->archive
                                              : &stored;
    vs_run_detail *end = group->details + group->detail_count;
    for (vs_run_detail *first = group->details; first < end; first++) {
        if (first->explanation || first->obstacle)
            continue;
        shared_trace shared = {options, allowed, group->pair != NULL, .details = {first},
                               .count = 1};
        if (options->runs && options->plot == VS_PLOT_ALL)
            shared.advised = group->runs.items[0];
        for (vs_run_detail *other = first + 1; other < end && !group->pair; other++) {
            if (vs_same_trace(other->run, first->run))
                shared.details[shared.count++] = other;
        }
        VS_TRY(replay_trace(&shared, archive, error));
    }
    for (vs_run_detail *detail = group->details; detail < end; detail++) {
        if (detail->samples.count == 0)
            VS_TRY(use_own_samples(archive->store, detail, error));
        VS_TRY(add_simulation(group, detail, error));
    }
    return VS_OK;
}

/* Pairs come worst first, so the best improvement is the last. */
static bool pair_matters_more(const vs_pair *later, const vs_pair *earlier)
{
    return later->verdict == VS_TREND_IMPROVEMENT
               ? earlier->verdict != VS_TREND_REGRESSION
               : later->verdict != VS_TREND_UNKNOWN && later->verdict > earlier->verdict;
}

/* Failures come first, then what loses most to its allocator. */
static bool matters_more(const vs_run_group *later, const vs_run_group *earlier)
{
    if (later->pair)
        return pair_matters_more(later->pair, earlier->pair);
    const vs_run *run = later->runs.items[0];
    const vs_run *other = earlier->runs.items[0];
    return run->oom != other->oom ? run->oom : vs_overhead_of(run) > vs_overhead_of(other);
}

/* Returns the number of details. */
static size_t choose_groups(vs_details *details)
{
    size_t total = 0;
    for (size_t place = 0; place < vs_min(details->groups.count, MOST_GROUPS); place++) {
        vs_run_group *next = NULL;
        VS_EACH (group, &details->groups) {
            if (group->detail_count == 0 && (!next || matters_more(group, next)))
                next = group;
        }
        if (!next)
            break;
        choose_runs(next);
        total += next->detail_count;
    }
    return total;
}

vs_status vs_replay_details(vs_details *details, const vs_detail_options *options, vs_error *error)
{
    size_t share = SAMPLE_BUDGET / vs_max(choose_groups(details), 1);
    size_t drawn = vs_min(vs_max(details->groups.count, 1), MOST_GROUPS);
    allowance allowed = {vs_max(vs_min(share, MOST_SAMPLES), FEWEST_SAMPLES),
                         vs_min(LIVE_BUDGET / drawn, MOST_LIVE)};
    VS_EACH (group, &details->groups)
        VS_TRY(detail_group(group, options, allowed, error));
    return VS_OK;
}
