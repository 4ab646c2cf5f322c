/* A history: a line for each step if it follows one workload, and otherwise only the changes. */
#include "base/arith.h"
#include "base/text.h"
#include "model/claims.h"
#include "report/changes/changes.h"

typedef struct history_view {
    vs_document *document;
    const vs_history *history;
    vs_naming naming;
} history_view;

static const vs_history_point *point_at(const history_view *view, size_t series, size_t step)
{
    return &view->history->series[series].points[step];
}

static const char *change_of(const vs_history_step *step)
{
    return step->change ? step->change : "";
}

static size_t count_changes_at(const history_view *view, size_t step)
{
    size_t count = 0;
    for (size_t series = 0; series < view->history->series_count; series++)
        count += point_at(view, series, step)->changed;
    return count;
}

static vs_short_text outcome_text(const history_view *view, const vs_history_point *point)
{
    if (point->is_unknown)
        return (vs_short_text){"unknown"};
    if (!point->run || point->run->oom)
        return point->run ? (vs_short_text){"OOM"} : (vs_short_text){"no run"};
    return vs_value_text(&view->history->quantity, point->value);
}

vs_short_text vs_point_change_text(const vs_quantity *quantity, const vs_history_point *from,
                                   const vs_history_point *to)
{
    if (from->is_unknown || to->is_unknown)
        return (vs_short_text){"unknown"};
    if (from->run->oom != to->run->oom)
        return to->run->oom ? (vs_short_text){"fails"} : (vs_short_text){"fits"};
    /* Under a thousandth, a percentage would read as 0. */
    if (quantity->unit == VS_UNIT_BYTES && from->value > 0 &&
        vs_magnitude(vs_signed_change(from->value, to->value)) >= from->value / 1000)
        return vs_percent_change_text(from->value, to->value);
    return vs_value_change_text(quantity, from->value, to->value);
}

static void cell_change(const history_view *view, const vs_history_point *point)
{
    vs_cell(view->document, "%s%s",
            point->changed
                ? vs_point_change_text(&view->history->quantity, point->previous, point).text
                : "",
            point->depends_on_order ? "*" : "");
}

static void cell_name(const history_view *view, size_t series)
{
    vs_cell(view->document, "%s", "");
    vs_say_run_name(view->document, view->naming, view->history->series[series].first);
}

/* The finding */

/* A run that starts or stops failing outweighs any other change. */
static uint64_t weight_of(const vs_history_point *point)
{
    if (point->run->oom != point->previous->run->oom)
        return UINT64_MAX;
    return vs_magnitude(vs_signed_change(point->previous->value, point->value));
}

static void say_largest_change(const history_view *view)
{
    const vs_history *history = view->history;
    const vs_history_point *largest = NULL;
    uint64_t heaviest = 0;
    size_t where = 0;
    for (size_t series = 0; series < history->series_count; series++) {
        for (size_t step = 0; step < history->step_count; step++) {
            const vs_history_point *point = point_at(view, series, step);
            if (point->changed && weight_of(point) > heaviest) {
                heaviest = weight_of(point);
                largest = point;
                where = series;
            }
        }
    }
    if (!largest)
        return;
    vs_say_more(view->document, ", the most at %s, where ",
                history->steps[largest - history->series[where].points].name);
    vs_say_run_name(view->document, view->naming, history->series[where].first);
    vs_say_more(view->document, " goes from %s to %s", outcome_text(view, largest->previous).text,
                outcome_text(view, largest).text);
}

static void say_finding(const history_view *view)
{
    const vs_history *history = view->history;
    size_t changing_steps = 0;
    bool continues = false;
    bool is_known = true;
    for (size_t step = 0; step < history->step_count; step++) {
        changing_steps += count_changes_at(view, step) > 0;
        for (size_t series = 0; series < history->series_count; series++) {
            continues |= point_at(view, series, step)->previous != NULL;
            is_known &= !point_at(view, series, step)->is_unknown;
        }
    }
    if (!continues) {
        vs_say(view->document, VS_PART_FINDING,
               "Nothing to follow: no workload has a run at more than one step.");
        return;
    }
    vs_say(view->document, VS_PART_FINDING, "From %s to %s, ", history->steps[0].name,
           history->steps[history->step_count - 1].name);
    if (changing_steps == 0)
        vs_say_more(view->document,
                    is_known ? "there is no change in %s" : "no change in %s can be shown",
                    vs_quantity_words(&history->quantity).text);
    else
        vs_say_more(view->document, "%s of %s steps change%s %s", VS_COUNT(changing_steps),
                    VS_COUNT(history->step_count - 1), changing_steps == 1 ? "s" : "",
                    vs_quantity_words(&history->quantity).text);
    say_largest_change(view);
    vs_say_more(view->document, ".");
}

/* One series */

static void say_every_step(const history_view *view)
{
    const vs_history *history = view->history;
    bool described = false;
    for (size_t step = 0; step < history->step_count; step++)
        described |= *change_of(&history->steps[step]) != '\0';
    vs_table(view->document,
             described ? "Step|>Value|>Change|New in the allocator" : "Step|>Value|>Change");
    for (size_t step = 0; step < history->step_count; step++) {
        vs_cell(view->document, "%s", history->steps[step].name);
        vs_cell(view->document, "%s", outcome_text(view, point_at(view, 0, step)).text);
        cell_change(view, point_at(view, 0, step));
        if (described)
            vs_cell(view->document, "%s", change_of(&history->steps[step]));
    }
}

/* Many series */

static void say_overview(const history_view *view)
{
    const vs_history *history = view->history;
    vs_table(view->document, "Workload|>First|>Last|>Change|>Changes|>Runs");
    for (size_t series = 0; series < history->series_count; series++) {
        const vs_history_point *last = point_at(view, series, history->step_count - 1);
        while (!last->run)
            last--;
        const vs_history_point *first = last;
        size_t runs = 1;
        for (; first->previous; runs++)
            first = first->previous;
        cell_name(view, series);
        vs_cell(view->document, "%s", outcome_text(view, first).text);
        vs_cell(view->document, "%s", outcome_text(view, last).text);
        vs_cell(view->document, "%s",
                vs_point_change_text(&view->history->quantity, first, last).text);
        vs_cell_count(view->document, history->series[series].change_count);
        vs_cell_count(view->document, runs);
    }
}

static void say_changes_at(const history_view *view, size_t step)
{
    const char *change = change_of(&view->history->steps[step]);
    vs_say(view->document, VS_PART_HEADING, "%s%s%s", view->history->steps[step].name,
           *change ? ": " : "", change);
    vs_table(view->document, "Workload|>Before|>After|>Change");
    for (size_t series = 0; series < view->history->series_count; series++) {
        const vs_history_point *point = point_at(view, series, step);
        if (!point->changed)
            continue;
        cell_name(view, series);
        vs_cell(view->document, "%s", outcome_text(view, point->previous).text);
        vs_cell(view->document, "%s", outcome_text(view, point).text);
        cell_change(view, point);
    }
}

/* Releases that changed the allocator to no effect are worth a line each; other steps are not. */
static void say_steady_steps(const history_view *view)
{
    const vs_history *history = view->history;
    bool started = false;
    for (size_t step = 1; step < history->step_count; step++) {
        if (!*change_of(&history->steps[step]) || count_changes_at(view, step) > 0)
            continue;
        if (!started)
            vs_table(view->document, "No change at|New in the allocator");
        started = true;
        vs_cell(view->document, "%s", history->steps[step].name);
        vs_cell(view->document, "%s", change_of(&history->steps[step]));
    }
}

static void say_changes(const history_view *view)
{
    say_overview(view);
    for (size_t step = 1; step < view->history->step_count; step++) {
        if (count_changes_at(view, step) > 0)
            say_changes_at(view, step);
    }
    say_steady_steps(view);
}

/* Both */

static void say_trust(const history_view *view)
{
    const vs_history *history = view->history;
    vs_fidelity_counts counts = {0};
    const char *reason = NULL;
    size_t marked = 0;
    size_t unmarked = 0;
    for (size_t series = 0; series < history->series_count; series++) {
        for (size_t step = 0; step < history->step_count; step++) {
            const vs_history_point *point = point_at(view, series, step);
            if (point->run)
                counts[point->run->fidelity]++;
            if (point->run && point->is_unknown)
                reason = vs_run_claims(point->run).reason;
            bool is_listed = point->changed || history->series_count == 1;
            marked += point->depends_on_order && is_listed;
            unmarked += point->depends_on_order && !is_listed;
        }
    }
    if (reason)
        vs_say(view->document, VS_PART_BULLET, "Where a value is unknown: %s", reason);
    if (marked)
        vs_say(view->document, VS_PART_BULLET,
               "A step marked * goes another way if the driver hands out addresses in another "
               "order.");
    if (unmarked)
        vs_say(view->document, VS_PART_BULLET,
               "Under another address order, %s value%s that held steady would change.",
               VS_COUNT(unmarked), vs_plural(unmarked));
    vs_say_fidelities(view->document, counts);
}

static void put_point(const history_view *view, size_t series, size_t step)
{
    vs_document *document = view->document;
    const vs_history_point *point = point_at(view, series, step);
    const vs_run *run = point->run;
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "series", series);
    vs_put_text(document, item, "step", view->history->steps[step].name);
    vs_put_text(document, item, "workload", run->workload);
    vs_put_text(document, item, "trace", run->trace);
    vs_put_number(document, item, "gpu", (uint64_t)run->spec.gpu);
    vs_put_text(document, item, "policy", run->policy);
    vs_put_what_ifs(document, item, run);
    vs_put_text(document, item, "status", run->oom ? "oom" : "ok");
    if (point->is_unknown)
        vs_put(document, item, "value", json_null());
    else
        vs_put_value(document, item, "value", &view->history->quantity, point->value);
    vs_put(document, item, "changed", json_boolean(point->changed));
    vs_put(document, item, "depends_on_order", json_boolean(point->depends_on_order));
    vs_put_text(document, item, "fidelity", vs_fidelity_name(run->fidelity));
    vs_put_optional(document, item, "id", (uint64_t)run->id);
}

static void put_history(const history_view *view)
{
    const vs_history *history = view->history;
    vs_document *document = view->document;
    vs_put_text(document, document->json, "metric", history->quantity.name);
    json_t *steps = vs_put(document, document->json, "steps", json_array());
    for (size_t step = 0; step < history->step_count; step++) {
        json_t *item = vs_put(document, steps, NULL, json_object());
        vs_put_text(document, item, "name", history->steps[step].name);
        vs_put_text(document, item, "change", change_of(&history->steps[step]));
    }
    for (size_t series = 0; series < history->series_count; series++) {
        for (size_t step = 0; step < history->step_count; step++) {
            if (point_at(view, series, step)->run)
                put_point(view, series, step);
        }
    }
}

static vs_naming name_series(vs_document *document, const vs_history *history)
{
    const vs_run **runs = vs_zeroed(history->series_count, sizeof(const vs_run *));
    document->failed |= !runs;
    for (size_t i = 0; runs && i < history->series_count; i++)
        runs[i] = history->series[i].first;
    vs_naming naming = runs ? vs_naming_for(document, runs, history->series_count) : 0;
    free(runs);
    return naming;
}

static void view_history(vs_document *document, const vs_history *history)
{
    history_view view = {document, history, name_series(document, history)};
    put_history(&view);
    say_finding(&view);
    if (history->series_count == 0)
        return;
    if (history->series_count == 1)
        say_every_step(&view);
    else
        say_changes(&view);
    say_trust(&view);
}

vs_status vs_history_document(const vs_history *history, vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_new("points");
    if (made)
        view_history(made, history);
    return vs_document_finish(made, document, error);
}
