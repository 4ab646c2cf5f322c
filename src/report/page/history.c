/* One quantity over a series of labels or releases: a line for each policy of the group. */
#include "base/arith.h"
#include "model/policy_name.h"
#include "report/page/axis.h"
#include "report/page/sections.h"

enum {
    CANVAS_HEIGHT = 220, /* pixels */
    LEVEL_AXIS_HEIGHT = 28,
    SLANTED_AXIS_HEIGHT = 84,
    MOST_VALUE_STEPS = 5,
    MOST_STEP_LABELS = 32,
    LONGEST_STEP_LABEL = 18, /* characters */
    MOST_LEVEL_CHARACTERS = 100
};

typedef struct chart {
    const vs_section_context *context;
    const vs_history *history;
    const vs_history_series *series[VS_MOST_DETAILED_RUNS];
    size_t series_count;
    vs_axis axis;
    json_t *changes;
} chart;

bool vs_group_has_series(const vs_run_group *group, const vs_history_series *series)
{
    const vs_run *run = group->runs.items[0];
    return series->first->spec.gpu == run->spec.gpu &&
           vs_equal(vs_name_of_run(series->first), vs_name_of_run(run));
}

static vs_axis choose_axis(const chart *drawing)
{
    const vs_history *history = drawing->history;
    uint64_t highest = 0;
    for (size_t i = 0; i < drawing->series_count; i++) {
        for (size_t step = 0; step < history->step_count; step++)
            highest = vs_max(highest, drawing->series[i]->points[step].value);
    }
    if (history->quantity.unit == VS_UNIT_BYTES)
        return vs_size_axis(highest, MOST_VALUE_STEPS);
    if (history->quantity.unit == VS_UNIT_SHARE)
        return vs_axis_of("%", VS_WHOLE / 100, highest, MOST_VALUE_STEPS);
    return vs_axis_of(vs_ends_with(history->quantity.name, "_us") ? "µs" : "count", 1, highest,
                      MOST_VALUE_STEPS);
}

static double x_of(const vs_history *history, size_t step)
{
    return vs_percent_of(2 * step + 1, 2 * history->step_count);
}

/* "torch@2.1" is "2.1" on an axis of releases. */
static const char *tick_label(const vs_history *history, size_t step)
{
    size_t length = strcspn(history->steps[0].name, "@") + 1;
    for (size_t i = 0; i < history->step_count; i++) {
        const char *name = history->steps[i].name;
        if (strlen(name) <= length || strncmp(name, history->steps[0].name, length) != 0)
            return history->steps[step].name;
    }
    return history->steps[step].name + length;
}

/* Returns the height of the labels. */
static uint64_t put_steps(vs_document *document, json_t *item, const vs_history *history)
{
    json_t *steps = vs_put_list(document, item, "steps");
    size_t stride = (history->step_count - 1) / MOST_STEP_LABELS + 1;
    size_t longest = 0;
    for (size_t step = 0; step < history->step_count; step += stride) {
        json_t *tick = vs_put_object(document, steps, NULL);
        vs_put_real(document, tick, "x", x_of(history, step));
        vs_put_shortened(document, tick, "label", tick_label(history, step), LONGEST_STEP_LABEL);
        longest = vs_max(longest, vs_min(strlen(tick_label(history, step)), LONGEST_STEP_LABEL));
    }
    bool slanted = longest * json_array_size(steps) > MOST_LEVEL_CHARACTERS;
    vs_put_flag(document, item, "slanted", slanted);
    return slanted ? vs_min(SLANTED_AXIS_HEIGHT, LEVEL_AXIS_HEIGHT + 4 * longest)
                   : LEVEL_AXIS_HEIGHT;
}

static vs_short_text outcome_text(const vs_history *history, const vs_history_point *point)
{
    return point->run->oom ? (vs_short_text){"out of memory"}
                           : vs_value_text(&history->quantity, point->value);
}

static void put_change(const chart *drawing, const vs_history_series *series, size_t step)
{
    vs_document *document = drawing->context->document;
    const vs_history *history = drawing->history;
    const vs_history_point *point = &series->points[step];
    const vs_history_point *previous = point->previous;
    bool is_worse =
        point->run->oom != previous->run->oom ? point->run->oom : point->value > previous->value;
    json_t *row = vs_put_object(document, drawing->changes, NULL);
    vs_put_text(document, row, "step", history->steps[step].name);
    vs_put_text(document, row, "reason", history->steps[step].change);
    vs_put_text(document, row, "policy", point->run->policy);
    vs_put_text(document, row, "before", outcome_text(history, previous).text);
    vs_put_text(document, row, "after", outcome_text(history, point).text);
    vs_put_text(document, row, "change",
                vs_point_change_text(&history->quantity, previous, point).text);
    vs_put_text(document, row, "mood", is_worse ? "worse" : "better");
    vs_put_flag(document, row, "depends_on_order", point->depends_on_order);
}

static void put_point(const chart *drawing, json_t *item, const vs_history_series *series,
                      size_t step)
{
    vs_document *document = drawing->context->document;
    const vs_history *history = drawing->history;
    const vs_history_point *point = &series->points[step];
    vs_put_real(document, item, "x", x_of(history, step));
    vs_put_real(document, item, "y", vs_down(&drawing->axis, point->value, CANVAS_HEIGHT));
    vs_put_flag(document, item, "changed", point->changed);
    vs_put_flag(document, item, "failed", point->run->oom);
    vs_put_format(document, item, "tip", "%s: %s%s", history->steps[step].name,
                  vs_value_text(&history->quantity, point->value).text,
                  point->run->oom ? ", out of memory" : "");
    if (!point->previous)
        return;
    json_t *from = vs_put_object(document, item, "from");
    vs_put_real(document, from, "from_x",
                x_of(history, (size_t)(point->previous - series->points)));
    vs_put_real(document, from, "from_y",
                vs_down(&drawing->axis, point->previous->value, CANVAS_HEIGHT));
}

/* A series of releases is named without the release that it starts with. */
static void put_series_name(const chart *drawing, json_t *item, const vs_history_series *series)
{
    const char *policy = series->first->policy;
    bool same_policy = true;
    for (size_t step = 0; step < drawing->history->step_count; step++)
        same_policy &=
            !series->points[step].run || vs_equal(series->points[step].run->policy, policy);
    vs_buffer name = {0};
    size_t bare = vs_policy_name_length(policy);
    vs_buffer_append(&name, policy, same_policy ? strlen(policy) : bare);
    vs_buffer_puts(&name, same_policy ? "" : vs_policy_settings(policy));
    if (vs_is_measured(series->first))
        vs_buffer_printf(&name, " on %s", series->first->spec.device);
    bool files_differ = false;
    for (size_t i = 0; i < drawing->series_count; i++)
        files_differ |= !vs_equal(drawing->series[i]->first->trace, series->first->trace);
    if (files_differ)
        vs_buffer_printf(&name, " · %s", vs_base_name(series->first->trace));
    vs_put_name(drawing->context->document, item, &name);
}

static vs_tag put_series(const chart *drawing, json_t *item, size_t index)
{
    vs_document *document = drawing->context->document;
    const vs_history_series *series = drawing->series[index];
    put_series_name(drawing, item, series);
    vs_put_format(document, item, "colour", "colour-%zu", index + 1);
    vs_put_format(document, item, "letter", "%zu", index + 1);
    json_t *points = vs_put_list(document, item, "points");
    size_t last = 0;
    for (size_t step = 0; step < drawing->history->step_count; step++) {
        if (!series->points[step].run)
            continue;
        put_point(drawing, vs_put_object(document, points, NULL), series, step);
        if (series->points[step].changed)
            put_change(drawing, series, step);
        last = step;
    }
    vs_put_real(document, item, "end_x", x_of(drawing->history, last));
    return (vs_tag){item, vs_down(&drawing->axis, series->points[last].value, CANVAS_HEIGHT)};
}

void vs_put_history(const vs_section_context *context, json_t *parent)
{
    vs_document *document = context->document;
    const vs_history *history = context->group->history;
    chart drawing = {context, history};
    size_t total = 0;
    for (size_t i = 0; history && i < history->series_count; i++) {
        if (vs_group_has_series(context->group, &history->series[i]) &&
            total++ < VS_MOST_DETAILED_RUNS)
            drawing.series[drawing.series_count++] = &history->series[i];
    }
    if (!history || total == 0)
        return;
    drawing.axis = choose_axis(&drawing);

    json_t *item = vs_put_object(document, parent, "history");
    drawing.changes = vs_put_list(document, item, "changes");
    json_t *lines = vs_put_list(document, item, "lines");
    vs_tag tags[VS_MOST_DETAILED_RUNS];
    for (size_t i = 0; i < drawing.series_count; i++)
        tags[i] = put_series(&drawing, vs_put_object(document, lines, NULL), i);
    vs_put_tags(document, tags, drawing.series_count, CANVAS_HEIGHT);
    vs_put_text(document, item, "quantity", vs_quantity_words(&history->quantity).text);
    vs_put_axis(document, item, "y_axis", &drawing.axis, CANVAS_HEIGHT);
    vs_put_number(document, item, "bottom", CANVAS_HEIGHT);
    vs_put_number(document, item, "height", CANVAS_HEIGHT + put_steps(document, item, history));
    vs_put_flag(document, item, "has_changes", json_array_size(drawing.changes) > 0);
    vs_put_flag(document, item, "several", total > 1);
    vs_put_text(document, item, "undrawn",
                total > drawing.series_count ? VS_COUNT(total - drawing.series_count) : NULL);
}
