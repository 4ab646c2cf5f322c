#include "analyze/details/groups.h"

#include "analyze/compare/history.h"
#include "base/text.h"
#include "model/policy_name.h"
#include "replay/loaded_policy.h"

enum {
    FEWEST_STEPS = 2
};

static bool add_to_step(vs_series *series, const char *name, const vs_run *run)
{
    size_t index = series->steps.count;
    while (index > 0 && !vs_equal(series->steps.items[index - 1].name, name))
        index--;
    if (index == 0 && !VS_PUSH(&series->steps, (vs_history_step){name}))
        return false;
    vs_history_step *step = index ? &series->steps.items[index - 1] : &VS_LAST(&series->steps);
    return VS_PUSH(&step->runs, (vs_run *)run);
}

static bool step_by_label(vs_series *series, const vs_run_group *group)
{
    VS_EACH (run, &group->runs) {
        if (*(*run)->label && !add_to_step(series, (*run)->label, *run))
            return false;
    }
    return true;
}

/* Whether the runs differ in nothing but the release of their policy. */
static bool differ_in_release(const vs_run *a, const vs_run *b)
{
    size_t name = vs_policy_name_length(a->policy);
    return a->policy[name] == '@' && strncmp(a->policy, b->policy, name + 1) == 0 &&
           vs_equal(vs_policy_settings(a->policy), vs_policy_settings(b->policy)) &&
           vs_equal(a->spec.trace_hash, b->spec.trace_hash) &&
           vs_equal(a->spec.device, b->spec.device) && a->spec.capacity == b->spec.capacity &&
           a->spec.limit == b->spec.limit;
}

static int compare_releases(const void *a, const void *b)
{
    const char *first = ((const vs_history_step *)a)->name;
    const char *second = ((const vs_history_step *)b)->name;
    int order = vs_compare_versions(strchr(first, '@') + 1, strchr(second, '@') + 1);
    return order ? order : strcmp(first, second);
}

/* What the release in "torch@2.1,..." changed; NULL if that is not known. */
static const char *change_in(const char *policy)
{
    char name[64];
    vs_copy_text(name, vs_min(sizeof name, vs_policy_name_length(policy) + 1), policy);
    const vs_policy *table = vs_policy_named(name);
    vs_release release;
    for (size_t i = 0; table && table->release && table->release(i, &release); i++) {
        if (vs_compare_versions(release.name, strchr(policy, '@') + 1) == 0)
            return release.change;
    }
    return NULL;
}

/* Takes the first policy that is there in several releases. */
static bool step_by_release(vs_series *series, const vs_run_group *group)
{
    for (size_t i = 0; i < group->runs.count && series->steps.count < FEWEST_STEPS; i++) {
        vs_series_clear(series);
        VS_EACH (run, &group->runs) {
            if (differ_in_release(group->runs.items[i], *run) &&
                !add_to_step(series, (*run)->policy, *run))
                return false;
        }
    }
    VS_SORT(&series->steps, compare_releases);
    VS_EACH (step, &series->steps)
        step->change = change_in(step->name);
    return true;
}

static bool follows_anything(const vs_history *history)
{
    for (size_t i = 0; i < history->series_count; i++) {
        for (size_t step = 0; step < history->step_count; step++) {
            if (history->series[i].points[step].previous)
                return true;
        }
    }
    return false;
}

/* Clears the series unless some run of its steps has a successor. */
static vs_status make_history(vs_series *series, vs_error *error)
{
    vs_quantity quantity;
    VS_TRY(vs_quantity_find("peak_reserved", &quantity, error));
    VS_TRY(vs_history_make(series->steps.items, series->steps.count, &quantity, &series->history,
                           error));
    if (!follows_anything(series->history))
        vs_series_clear(series);
    return VS_OK;
}

vs_status vs_series_find(vs_series *series, const vs_run_group *group, vs_error *error)
{
    if (!step_by_label(series, group))
        return vs_fail_no_memory(error);
    VS_TRY(make_history(series, error));
    if (series->history)
        return VS_OK;
    return step_by_release(series, group) ? make_history(series, error) : vs_fail_no_memory(error);
}

void vs_series_clear(vs_series *series)
{
    vs_history_free(series->history);
    VS_EACH (step, &series->steps)
        free(step->runs.items);
    free(series->steps.items);
    *series = (vs_series){0};
}
