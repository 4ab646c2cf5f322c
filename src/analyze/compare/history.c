/* Each step's runs are paired with the latest run of every series so far. */
#include "analyze/compare/history.h"

#include "analyze/compare/pairing.h"
#include "analyze/compare/verdict.h"
#include "base/array.h"
#include "batch/archive.h"

typedef struct history_builder {
    vs_history *history;
    VS_ARRAY(vs_history_series) series;
    vs_run_list latest; /* borrowed; one for each series */
} history_builder;

/* -1, 0 or 1. A failure is above every value. */
static int direction_under(const vs_quantity *quantity, const vs_run *before, const vs_run *after,
                           vs_order order)
{
    vs_run_outcome base = vs_outcome_under(before, order);
    vs_run_outcome next = vs_outcome_under(after, order);
    if (base.oom != next.oom)
        return vs_compare(next.oom, base.oom);
    return vs_compare(vs_quantity_of(quantity, &next.metrics),
                      vs_quantity_of(quantity, &base.metrics));
}

static void add_point(const vs_quantity *quantity, vs_history_series *series, size_t step,
                      const vs_run *run, bool continues)
{
    vs_history_point *point = &series->points[step];
    *point =
        (vs_history_point){run, vs_quantity_of(quantity, &run->metrics),
                           run->oom ? !vs_run_claims(run).fails : !vs_run_shows(run, quantity)};
    if (!continues)
        return;
    do
        point->previous = &series->points[--step];
    while (!point->previous->run);

    if (point->is_unknown || point->previous->is_unknown)
        return;
    const vs_run *before = point->previous->run;
    int direction = direction_under(quantity, before, run, VS_ORDER_MODEL);
    point->changed = direction != 0;
    series->change_count += point->changed;
    for (vs_order order = 0; order < VS_ORDER_COUNT && vs_orders_matter(before, run); order++)
        point->depends_on_order |= direction_under(quantity, before, run, order) != direction;
}

static bool start_series(history_builder *building, vs_run *first)
{
    vs_history_point *points = vs_zeroed(building->history->step_count, sizeof *points);
    if (!points || !VS_PUSH(&building->series, (vs_history_series){first, points})) {
        free(points);
        return false;
    }
    return VS_PUSH(&building->latest, first);
}

static bool add_step(history_builder *building, size_t step)
{
    const vs_run_list *runs = &building->history->steps[step].runs;
    vs_pairing pairing = {{&building->latest, runs}, .base_is_current = true};
    bool ok = vs_pair_up(&pairing);
    for (size_t i = 0; ok && i < runs->count; i++) {
        vs_partner partner = pairing.partners[VS_NEW][i];
        if (partner.superseded || partner.is_lesser_rank)
            continue;
        bool continues = partner.index != VS_NO_PARTNER;
        if (!continues) {
            partner.index = building->series.count;
            ok = start_series(building, runs->items[i]);
        }
        if (!ok)
            break;
        building->latest.items[partner.index] = runs->items[i];
        add_point(&building->history->quantity, &building->series.items[partner.index], step,
                  runs->items[i], continues);
    }
    vs_pairing_clear(&pairing);
    return ok;
}

vs_status vs_history_make(const vs_history_step *steps, size_t step_count,
                          const vs_quantity *quantity, vs_history **history, vs_error *error)
{
    *history = NULL;
    history_builder building = {calloc(1, sizeof(vs_history))};
    if (!building.history)
        return vs_fail_no_memory(error);
    *building.history = (vs_history){*quantity, steps, step_count};
    bool ok = true;
    for (size_t step = 0; ok && step < step_count; step++)
        ok = add_step(&building, step);
    building.history->series = building.series.items;
    building.history->series_count = building.series.count;
    free(building.latest.items);
    if (!ok) {
        vs_history_free(building.history);
        return vs_fail_no_memory(error);
    }
    *history = building.history;
    return VS_OK;
}

void vs_history_steps_free(vs_history_step *steps, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        free((char *)steps[i].name);
        vs_run_list_clear(&steps[i].runs);
    }
    free(steps);
}

/* Only a history with an archive owns its steps. */
void vs_history_free(vs_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->series_count; i++)
        free(history->series[i].points);
    if (history->archive)
        vs_history_steps_free((vs_history_step *)history->steps, history->step_count);
    vs_archive_free(history->archive);
    free(history->series);
    free(history);
}
