/* Each step's runs are paired with the latest run of every series so far. */
#include <vramsim/history.h>

#include "analyze/compare/judge.h"
#include "analyze/compare/pairing.h"
#include "base/array.h"

typedef struct chronicle {
    vs_history *history;
    VS_ARRAY(vs_history_series) series;
    vs_run_list latest; /* borrowed; one for each series */
} chronicle;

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
    *point = (vs_history_point){run, vs_quantity_of(quantity, &run->metrics)};
    if (!continues)
        return;
    do
        point->previous = &series->points[--step];
    while (!point->previous->run);

    const vs_run *before = point->previous->run;
    int direction = direction_under(quantity, before, run, VS_ORDER_MODEL);
    point->changed = direction != 0;
    series->change_count += point->changed;
    for (vs_order order = 0; order < VS_ORDER_COUNT && vs_orders_matter(before, run); order++)
        point->depends_on_order |= direction_under(quantity, before, run, order) != direction;
}

static bool start_series(chronicle *writing, vs_run *first)
{
    vs_history_point *points = vs_zeroed(writing->history->step_count, sizeof *points);
    if (!points || !VS_PUSH(&writing->series, (vs_history_series){first, points})) {
        free(points);
        return false;
    }
    return VS_PUSH(&writing->latest, first);
}

static bool add_step(chronicle *writing, size_t step)
{
    const vs_run_list *runs = &writing->history->steps[step].runs;
    vs_pairing pairing = {{&writing->latest, runs}, .base_is_current = true};
    bool ok = vs_pair_up(&pairing);
    for (size_t i = 0; ok && i < runs->count; i++) {
        vs_partner partner = pairing.partners[VS_NEW][i];
        if (partner.superseded)
            continue;
        bool continues = partner.index != VS_NO_PARTNER;
        if (!continues) {
            partner.index = writing->series.count;
            ok = start_series(writing, runs->items[i]);
        }
        if (!ok)
            break;
        writing->latest.items[partner.index] = runs->items[i];
        add_point(&writing->history->quantity, &writing->series.items[partner.index], step,
                  runs->items[i], continues);
    }
    vs_pairing_clear(&pairing);
    return ok;
}

vs_status vs_history_make(const vs_history_step *steps, size_t step_count,
                          const vs_quantity *quantity, vs_history **history, vs_error *error)
{
    *history = NULL;
    chronicle writing = {calloc(1, sizeof(vs_history))};
    if (!writing.history)
        return vs_fail_no_memory(error);
    *writing.history = (vs_history){*quantity, steps, step_count};
    bool ok = true;
    for (size_t step = 0; ok && step < step_count; step++)
        ok = add_step(&writing, step);
    writing.history->series = writing.series.items;
    writing.history->series_count = writing.series.count;
    free(writing.latest.items);
    if (!ok) {
        vs_history_free(writing.history);
        return vs_fail_no_memory(error);
    }
    *history = writing.history;
    return VS_OK;
}

void vs_history_free(vs_history *history)
{
    if (!history)
        return;
    for (size_t i = 0; i < history->series_count; i++)
        free(history->series[i].points);
    free(history->series);
    free(history);
}
