#include "analyze/details/groups.h"

#include "analyze/details/live_memory.h"
#include "analyze/explain/explain.h"
#include "base/intern.h"
#include "model/ranks.h"

const char *vs_plot_name(vs_plot plot)
{
    static const char *const names[VS_PLOT_COUNT] = {"all",       "timeline", "peaks", "map",
                                                     "breakdown", "history",  "causes"};
    return (size_t)plot < VS_PLOT_COUNT ? names[plot] : "unknown";
}

static bool add_run(vs_details *details, vs_interner *seen, const vs_run *run, bool is_job)
{
    const char *name = run->workload ? run->workload : run->trace;
    char *key =
        is_job ? strdup(vs_without_rank(name).text) : vs_format("%d %s", run->spec.gpu, name);
    uint32_t number = key ? vs_intern(seen, key, strlen(key)) : VS_NONE;
    free(key);
    return number != VS_NONE &&
           (number < details->groups.count ||
            VS_PUSH(&details->groups, (vs_run_group){.history = details->history})) &&
           VS_PUSH(&details->groups.items[number].runs, run);
}

/* A group for each workload and GPU, or for the worst ranks of a job, in order of first appearance.
 * `seen` numbers them. */
static bool add_runs(vs_details *details, vs_interner *seen, const vs_run_list *runs)
{
    vs_job_place *places = vs_find_jobs(runs);
    bool *is_added = vs_zeroed(runs->count, sizeof *is_added);
    bool ok = places && is_added;
    for (size_t i = 0; ok && i < runs->count; i++) {
        size_t worst = places[i].worst;
        size_t known = details->groups.count;
        bool is_job = places[i].rank_count > 0;
        ok = is_added[worst] || add_run(details, seen, runs->items[worst], is_job);
        if (ok && is_job && details->groups.count > known)
            ok = vs_outline_job(runs, places, worst, &VS_LAST(&details->groups).job);
        is_added[worst] = true;
    }
    free(places);
    free(is_added);
    return ok;
}

static bool add_pair(vs_details *details, const vs_pair *pair)
{
    return VS_PUSH(&details->groups, (vs_run_group){.pair = pair}) &&
           VS_PUSH(&VS_LAST(&details->groups).runs, pair->runs[VS_BASE]) &&
           VS_PUSH(&VS_LAST(&details->groups).runs, pair->runs[VS_NEW]);
}

static bool add_groups(vs_details *details, const vs_detail_options *options)
{
    vs_interner seen = {0};
    bool ok = !options->runs || add_runs(details, &seen, options->runs);
    for (size_t i = 0; ok && options->history && i < options->history->step_count; i++)
        ok = add_runs(details, &seen, &options->history->steps[i].runs);
    for (size_t i = 0; ok && options->comparison && i < options->comparison->pair_count; i++)
        ok = add_pair(details, options->comparison->worst_first[i]);
    vs_interner_clear(&seen);
    return ok;
}

static vs_status find_details(vs_details *details, const vs_detail_options *options,
                              vs_error *error)
{
    if (!add_groups(details, options))
        return vs_fail_no_memory(error);
    size_t count = details->groups.count;
    if (count == 0 && (options->runs || options->plot != VS_PLOT_ALL))
        return vs_fail(error, VS_BAD_INPUT, "there is nothing to draw");
    if (count > 1 && options->plot != VS_PLOT_ALL)
        return vs_fail(error, VS_BAD_INPUT,
                       "an SVG file shows one %s, and there are %zu; narrow them down to one, "
                       "as with --name or --gpu, or write HTML",
                       options->comparison ? "pair" : "workload on one GPU", count);
    for (size_t i = 0; options->runs && i < count; i++) {
        vs_run_group *group = &details->groups.items[i];
        VS_TRY(vs_series_find(&group->own_series, group, error));
        group->history = group->own_series.history;
    }
    return options->plot == VS_PLOT_HISTORY ? VS_OK : vs_replay_details(details, options, error);
}

vs_status vs_find_details(const vs_detail_options *options, vs_details **details, vs_error *error)
{
    *details = malloc(sizeof **details);
    if (!*details)
        return vs_fail_no_memory(error);
    **details = (vs_details){
        .plot = options->plot, .comparison = options->comparison, .history = options->history};
    vs_status status = find_details(*details, options, error);
    if (status != VS_OK) {
        vs_details_free(*details);
        *details = NULL;
    }
    return status;
}

void vs_details_free(vs_details *details)
{
    if (!details)
        return;
    VS_EACH (group, &details->groups) {
        for (size_t i = 0; i < group->detail_count; i++) {
            free(group->details[i].samples.items);
            free(group->details[i].obstacle);
            vs_explanation_free(group->details[i].explanation);
            vs_live_memory_free(group->details[i].live);
            vs_live_memory_free(group->details[i].live_at_peak);
        }
        vs_series_clear(&group->own_series);
        free(group->runs.items);
    }
    free(details->groups.items);
    free(details);
}
