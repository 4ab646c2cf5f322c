/* Bytes over events, for every detail of a group. The paths drawn here are what an SVG file
 * shows, and a page until its script redraws them from the samples. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/text.h"
#include "report/page/axis.h"
#include "report/page/sections.h"
#include "report/page/template.h"

enum {
    CANVAS_WIDTH = 1000, /* of the coordinates that paths are written in */
    CANVAS_HEIGHT = 320, /* this and the rest are pixels */
    LANE_GAP = 8,
    LANE_HEIGHT = 17,
    AXIS_HEIGHT = 42,
    COLUMNS = 450,
    MOST_SIZE_STEPS = 6,
    MOST_EVENT_STEPS = 7,
    EARLY_PART = 3 /* in the first of this many, a failure has no room for a label */
};

/* In the order that samples.js reads them. */
typedef enum field {
    EVENT,
    RESERVED,
    ALLOCATED,
    REQUESTED,
    FLUSHES,
    RETRIES,
    FAILURES,
    FIELD_COUNT
} field;

static const char *const FIELD_NAMES[] = {"event",   "reserved", "allocated", "requested",
                                          "flushes", "retries",  "failures"};

/* The highest of each measure, and the sum of each mark, from values[EVENT] up to `end`. */
typedef struct column {
    uint64_t values[FIELD_COUNT];
    uint64_t end;
} column;

typedef struct line {
    const vs_run_detail *detail;
    column columns[COLUMNS + 1];
    size_t column_count;
    json_t *item;
} line;

typedef struct plot {
    const vs_section_context *context;
    vs_axis sizes;
    vs_axis events;
    line lines[VS_MOST_DETAILED_RUNS];
    size_t line_count;
} plot;

static column column_of(const vs_sample *sample)
{
    return (column){{sample->event, sample->reserved, sample->allocated, sample->requested,
                     sample->flushes, sample->retries, sample->failures}};
}

static uint64_t end_of(const vs_run *run)
{
    return run->oom ? run->oom_event + 1 : run->events;
}

static void thin(const plot *drawing, line *run)
{
    const vs_run_detail *detail = run->detail;
    uint64_t stride = drawing->events.top / COLUMNS + 1;
    column *last = NULL;
    VS_EACH (sample, &detail->samples) {
        column next = column_of(sample);
        bool starts_column = !last || sample->event / stride != last->values[EVENT] / stride;
        if (starts_column && run->column_count <= COLUMNS) {
            if (last)
                last->end = sample->event;
            last = &run->columns[run->column_count++];
            *last = next;
            last->end = end_of(detail->run);
            continue;
        }
        for (field which = RESERVED; last && which < FIELD_COUNT; which++)
            last->values[which] = which < FLUSHES ? vs_max(last->values[which], next.values[which])
                                                  : last->values[which] + next.values[which];
    }
}

/* As parseSamples in samples.js describes. */
static void put_samples(vs_document *document, const line *run)
{
    vs_buffer text = {0};
    column previous = {0};
    VS_EACH (sample, &run->detail->samples) {
        column next = column_of(sample);
        size_t skipped = 0;
        vs_buffer_printf(&text, " %" PRId64, (int64_t)(sample->event - previous.values[EVENT]));
        for (field which = RESERVED; which < FIELD_COUNT; which++) {
            skipped++;
            if (next.values[which] == previous.values[which])
                continue;
            vs_buffer_repeat(&text, ',', skipped);
            vs_buffer_printf(&text, "%" PRId64,
                             (int64_t)(next.values[which] - previous.values[which]));
            skipped = 0;
        }
        previous = next;
    }
    vs_put_buffer(document, run->item, "samples", &text);
}

/* Paths */

static void append_command(vs_buffer *path, char command, double coordinate)
{
    vs_buffer_putc(path, command);
    vs_append_decimal(path, (double)(int64_t)(coordinate * 10 + 0.5) / 10);
}

static double x_of(const plot *drawing, uint64_t event)
{
    return vs_across(&drawing->events, vs_min(event, drawing->events.top)) * CANVAS_WIDTH / 100;
}

static double y_of(const plot *drawing, uint64_t size)
{
    return vs_down(&drawing->sizes, vs_min(size, drawing->sizes.top), CANVAS_HEIGHT);
}

static void put_path(const plot *drawing, const line *run, field measure, bool is_area)
{
    vs_buffer path = {0};
    const column *columns = run->columns;
    vs_buffer_puts(&path, "M0");
    append_command(&path, ',', y_of(drawing, is_area ? 0 : columns[0].values[measure]));
    for (size_t i = 0; i < run->column_count; i++) {
        uint64_t size = columns[i].values[measure];
        if (i == 0 || size != columns[i - 1].values[measure])
            append_command(&path, 'V', y_of(drawing, size));
        if (i + 1 == run->column_count || size != columns[i + 1].values[measure])
            append_command(&path, 'H', x_of(drawing, columns[i].end));
    }
    if (is_area)
        append_command(&path, 'V', CANVAS_HEIGHT);
    vs_put_buffer(drawing->context->document, run->item, FIELD_NAMES[measure], &path);
}

static bool are_alike(const line *a, const line *b, field which)
{
    bool alike = a->column_count == b->column_count;
    for (size_t i = 0; alike && i < a->column_count; i++)
        alike = a->columns[i].values[which] == b->columns[i].values[which];
    return alike;
}

static void put_line(const plot *drawing, line *run, json_t *list)
{
    vs_document *document = drawing->context->document;
    const vs_run *stored = run->detail->run;
    run->item = vs_put_object(document, list, NULL);
    vs_put_run_name(drawing->context, run->item, stored);
    vs_put_number(document, run->item, "end", end_of(stored));
    vs_put_real(document, run->item, "end_x", x_of(drawing, end_of(stored)) * 100 / CANVAS_WIDTH);
    put_samples(document, run);
    put_path(drawing, run, RESERVED, false);
    put_path(drawing, run, ALLOCATED, false);
    put_path(drawing, run, REQUESTED, true);
}

/* A measured run and its simulation may be sampled differently, so their peaks have to do. */
static bool are_twins(const line *a, const line *b)
{
    const vs_run *first = a->detail->run;
    const vs_run *second = b->detail->run;
    return are_alike(a, b, RESERVED) ||
           (vs_is_measured(first) != vs_is_measured(second) &&
            vs_equal(first->policy, second->policy) &&
            first->metrics.peak_reserved == second->metrics.peak_reserved);
}

/* The first run is painted last. One that would vanish under it is dashed, and goes on top. */
static void put_layers(const plot *drawing, json_t *item)
{
    vs_document *document = drawing->context->document;
    json_t *layers = vs_put_list(document, item, "layers");
    json_t *twins = vs_put_list(document, item, "twins");
    for (size_t i = drawing->line_count; i-- > 0;) {
        const line *run = &drawing->lines[i];
        bool is_twin = false;
        for (const line *other = drawing->lines; other < run; other++)
            is_twin |= are_twins(other, run);
        vs_put(document, is_twin ? twins : layers, NULL, json_incref(run->item));
    }
    vs_put_flag(document, item, "has_twins", json_array_size(twins) > 0);
}

static uint64_t last_reserved(const line *run)
{
    return run->column_count ? run->columns[run->column_count - 1].values[RESERVED] : 0;
}

/* A cross ends the line of a run that failed, and a tag that of any other. Of several crosses none
 * has a label, since they would collide. */
static void put_endings(const plot *drawing, json_t *item)
{
    vs_document *document = drawing->context->document;
    vs_tag tags[VS_MOST_DETAILED_RUNS];
    size_t tag_count = 0;
    for (const line *run = drawing->lines; run < drawing->lines + drawing->line_count; run++) {
        double y = y_of(drawing, last_reserved(run));
        if (!run->detail->run->oom) {
            tags[tag_count++] = (vs_tag){run->item, y};
            continue;
        }
        json_t *failure = vs_put_object(document, run->item, "failure");
        vs_put_real(document, failure, "y", y);
        vs_put_flag(document, failure, "early",
                    end_of(run->detail->run) < drawing->events.top / EARLY_PART);
        vs_put_tags(document, &(vs_tag){run->item, y}, 1, CANVAS_HEIGHT);
    }
    vs_put_tags(document, tags, tag_count, CANVAS_HEIGHT);
    vs_put_flag(document, item, "has_failures", tag_count < drawing->line_count);
    vs_put_flag(document, item, "one_failure", tag_count + 1 == drawing->line_count);
}

/* Lanes of marks, below the plot */

/* Flushes are the program's own calls, so runs of one trace share a lane for them. */
static bool shares_lane(const plot *drawing, field mark)
{
    bool shares = mark == FLUSHES;
    for (size_t i = 1; shares && i < drawing->line_count; i++)
        shares = are_alike(&drawing->lines[0], &drawing->lines[i], mark);
    return shares;
}

static void put_lane(const plot *drawing, const line *run, field mark, json_t *lanes)
{
    vs_document *document = drawing->context->document;
    vs_buffer path = {0};
    for (const column *at = run->columns; at < run->columns + run->column_count; at++) {
        if (at->values[mark] == 0)
            continue;
        append_command(&path, 'M', (x_of(drawing, at->values[EVENT]) + x_of(drawing, at->end)) / 2);
        vs_buffer_puts(&path, ",0v1");
    }
    if (path.count == 0 && !path.failed)
        return;
    size_t above = json_array_size(lanes);
    json_t *lane = vs_put_object(document, lanes, NULL);
    vs_put_run_name(drawing->context, lane, run->detail->run);
    vs_put_text(document, lane, "kind", FIELD_NAMES[mark]);
    vs_put_flag(document, lane, "shared", shares_lane(drawing, mark) || drawing->line_count == 1);
    vs_put_number(document, lane, "y", CANVAS_HEIGHT + LANE_GAP + LANE_HEIGHT * above);
    vs_put_buffer(document, lane, "marks", &path);
}

/* Returns the height that they take. */
static uint64_t put_lanes(const plot *drawing, json_t *item)
{
    json_t *lanes = vs_put_list(drawing->context->document, item, "lanes");
    for (field mark = FLUSHES; mark < FIELD_COUNT; mark++) {
        size_t count = shares_lane(drawing, mark) ? 1 : drawing->line_count;
        for (size_t i = 0; i < count; i++)
            put_lane(drawing, &drawing->lines[i], mark, lanes);
    }
    size_t count = json_array_size(lanes);
    return count ? LANE_GAP + LANE_HEIGHT * count : 0;
}

/* The capacity or limit that binds a run; 0 if it has none, or one so far above its peak that
 * showing it would flatten the plot. */
static uint64_t ceiling_of(const vs_run *run)
{
    bool limit_binds =
        run->spec.limit && (!run->spec.capacity || run->spec.limit < run->spec.capacity);
    uint64_t ceiling = limit_binds ? run->spec.limit : run->spec.capacity;
    return run->oom || ceiling / 2 <= run->metrics.peak_reserved ? ceiling : 0;
}

/* It names the runs that it binds, unless it binds them all. */
static void put_ceiling_label(const plot *drawing, json_t *item, const vs_run *run)
{
    uint64_t size = ceiling_of(run);
    vs_buffer label = {0};
    vs_buffer_printf(&label, "%s %s", size == run->spec.limit ? "limit" : "capacity",
                     VS_SIZE(size));
    bool binds_all = true;
    for (size_t i = 0; i < drawing->line_count; i++)
        binds_all &= vs_same_limits(drawing->lines[i].detail->run, run);
    const char *separator = ", for";
    for (size_t i = 0; !binds_all && i < drawing->line_count; i++) {
        if (ceiling_of(drawing->lines[i].detail->run) != size)
            continue;
        vs_buffer_printf(&label, "%s %c", separator, vs_letter_of(i));
        separator = "";
    }
    vs_put_buffer(drawing->context->document, item, "label", &label);
}

static void put_ceilings(const plot *drawing, json_t *item)
{
    vs_document *document = drawing->context->document;
    json_t *ceilings = vs_put_list(document, item, "ceilings");
    for (size_t i = 0; i < drawing->line_count; i++) {
        const vs_run *run = drawing->lines[i].detail->run;
        uint64_t size = ceiling_of(run);
        for (size_t earlier = 0; earlier < i; earlier++)
            size = ceiling_of(drawing->lines[earlier].detail->run) == size ? 0 : size;
        if (size == 0)
            continue;
        json_t *ceiling = vs_put_object(document, ceilings, NULL);
        vs_put_number(document, ceiling, "size", size);
        vs_put_real(document, ceiling, "y", y_of(drawing, size));
        put_ceiling_label(drawing, ceiling, run);
    }
}

/* Returns whether all the lines are of one trace. */
static bool measure_lines(plot *drawing)
{
    const vs_run_group *group = drawing->context->group;
    uint64_t highest = 0;
    uint64_t longest = 1;
    bool one_trace = true;
    drawing->line_count = group->detail_count;
    for (size_t i = 0; i < drawing->line_count; i++) {
        const vs_run *run = group->details[i].run;
        drawing->lines[i].detail = &group->details[i];
        highest = vs_max(highest, vs_max(run->metrics.peak_reserved, ceiling_of(run)));
        longest = vs_max(longest, run->events);
        one_trace &= vs_same_trace(run, group->details[0].run);
    }
    drawing->sizes = vs_size_axis(highest, MOST_SIZE_STEPS);
    drawing->events = vs_axis_of("Events", 1, longest, MOST_EVENT_STEPS);
    drawing->events.top = vs_min(longest, drawing->events.top);
    return one_trace;
}

static void put_plot(plot *drawing, json_t *item)
{
    vs_document *document = drawing->context->document;
    bool one_trace = measure_lines(drawing);
    vs_put_flag(document, item, "several", drawing->line_count > 1);
    /* Tinted areas turn to mud where they lie on one another. */
    vs_put_flag(document, item, "grey_areas", drawing->line_count > (one_trace ? 1 : 2));
    vs_put_axis(document, item, "y_axis", &drawing->sizes, CANVAS_HEIGHT);
    vs_put_axis(document, item, "x_axis", &drawing->events, 0);
    vs_put_number(document, item, "events", drawing->events.top);

    json_t *lines = vs_put_list(document, item, "lines");
    for (line *run = drawing->lines; run < drawing->lines + drawing->line_count; run++) {
        thin(drawing, run);
        put_line(drawing, run, lines);
    }
    put_layers(drawing, item);
    put_endings(drawing, item);
    put_ceilings(drawing, item);
    uint64_t bottom = CANVAS_HEIGHT + put_lanes(drawing, item);
    vs_put_number(document, item, "canvas_height", CANVAS_HEIGHT);
    vs_put_number(document, item, "bottom", bottom);
    vs_put_number(document, item, "height", bottom + AXIS_HEIGHT);
}

void vs_put_timeline(const vs_section_context *context, json_t *parent)
{
    bool has_events = false;
    for (size_t i = 0; i < context->group->detail_count; i++)
        has_events |= context->group->details[i].run->events > 0;
    if (!has_events)
        return;
    plot *drawing = calloc(1, sizeof *drawing);
    context->document->failed |= !drawing;
    if (!drawing)
        return;
    drawing->context = context;
    put_plot(drawing, vs_put_object(context->document, parent, "timeline"));
    free(drawing);
}
