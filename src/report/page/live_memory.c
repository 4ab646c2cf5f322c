/* What the program holds, as data for assets/live-data.js, which describes its form. */
#include "report/page/sections.h"

enum {
    LONGEST_PATH = 300, /* characters */
    LONGEST_FUNCTION = 120,
    PHASE_COLUMNS = 1500, /* about a pixel each */
    MOST_TURNS = 500
};

/* Adds a row of numbers to a list of them, in JSON. */
static void append_row(vs_buffer *out, const uint64_t *numbers, size_t count)
{
    vs_buffer_puts(out, out->count ? ",[" : "[");
    for (size_t i = 0; i < count; i++)
        vs_buffer_printf(out, "%s%llu", i ? "," : "", (unsigned long long)numbers[i]);
    vs_buffer_putc(out, ']');
}

#define APPEND_ROW(out, ...) \
    append_row(out, (uint64_t[]){__VA_ARGS__}, VS_COUNT_OF(((uint64_t[]){__VA_ARGS__})))

static void put_calls(vs_document *document, json_t *item, const vs_live_memory *memory)
{
    static const char *const owners[] = {"user", "library", "torch", "native", "none"};
    json_t *frames = vs_put_list(document, item, "frames");
    VS_EACH (frame, &memory->calls.frames) {
        json_t *entry = vs_put_object(document, frames, NULL);
        vs_put_shortened(document, entry, "file", frame->place.file, LONGEST_PATH);
        vs_put_shortened(document, entry, "function", frame->place.function, LONGEST_FUNCTION);
        vs_put_number(document, entry, "line", frame->place.line);
        vs_put_text(document, entry, "owner", owners[frame->owner]);
        vs_put_flag(document, entry, "glue", frame->is_glue);
    }
    vs_buffer rows = {0};
    VS_EACH (node, &memory->calls.nodes)
        APPEND_ROW(&rows, node->frame, node->caller == VS_NO_CALLER ? 0 : node->caller + 1);
    vs_put_buffer(document, item, "nodes", &rows);
    VS_EACH (source, &memory->sources)
        APPEND_ROW(&rows, source->node, source->role);
    vs_put_buffer(document, item, "sources", &rows);
}

static void put_sizes(vs_document *document, json_t *item, const vs_live_memory *memory)
{
    size_t count = memory->sources.count;
    uint64_t *changes = vs_zeroed(2 * count, sizeof *changes);
    vs_buffer rows = {.failed = !changes};
    for (size_t moment = 0; changes && moment < memory->moments.count; moment++) {
        const uint64_t *bytes = memory->bytes + moment * count;
        size_t used = 0;
        for (size_t source = 0; source < count; source++) {
            if (bytes[source] == (moment ? (bytes - count)[source] : 0))
                continue;
            changes[used++] = source;
            changes[used++] = bytes[source];
        }
        append_row(&rows, changes, used);
    }
    vs_put_buffer(document, item, "sizes", &rows);
    free(changes);
}

static void put_moments(vs_document *document, json_t *item, const vs_live_memory *memory)
{
    vs_buffer rows = {0};
    size_t next = 0;
    VS_EACH (moment, &memory->moments) {
        while (next < memory->turns.count && memory->turns.items[next].end <= moment->event)
            next++;
        vs_turn turn = {0};
        if (next < memory->turns.count && memory->turns.items[next].first <= moment->event)
            turn = memory->turns.items[next];
        APPEND_ROW(&rows, moment->first, moment->events_done, moment->event, moment->phase,
                   turn.kind, turn.number);
    }
    vs_put_buffer(document, item, "moments", &rows);
    put_sizes(document, item, memory);
}

static void put_phases(vs_document *document, json_t *item, const vs_live_memory *memory)
{
    vs_buffer rows = {0};
    size_t next = 0;
    vs_phase shown = VS_PHASE_COUNT;
    for (uint64_t column = 0; memory->phases.count > 0 && column < PHASE_COLUMNS; column++) {
        uint64_t event = column * memory->events / PHASE_COLUMNS;
        while (next < memory->phases.count && memory->phases.items[next].event <= event)
            next++;
        vs_phase phase = next ? memory->phases.items[next - 1].phase : VS_PHASE_UNKNOWN;
        if (phase != shown)
            APPEND_ROW(&rows, event, phase);
        shown = phase;
    }
    vs_put_buffer(document, item, "phases", &rows);
}

static void put_turns(vs_document *document, json_t *item, const vs_live_memory *memory)
{
    vs_buffer rows = {0};
    size_t stride = memory->turns.count / MOST_TURNS + 1;
    VS_EACH (turn, &memory->turns) {
        if ((turn->number - 1) % stride == 0)
            APPEND_ROW(&rows, turn->first, turn->end, turn->kind, turn->number);
    }
    vs_put_buffer(document, item, "turns", &rows);
}

static json_t *put_data(vs_document *document, json_t *list, const vs_live_memory *memory)
{
    json_t *item = vs_put_object(document, list, NULL);
    vs_put_number(document, item, "events", memory->events);
    put_calls(document, item, memory);
    put_moments(document, item, memory);
    return item;
}

static void put_names(vs_document *document, json_t *section)
{
    json_t *roles = vs_put_list(document, section, "roles");
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++) {
        json_t *item = vs_put_object(document, roles, NULL);
        vs_put_text(document, item, "role", vs_role_name(role));
        vs_put_text(document, item, "label", vs_role_label(role));
    }
    json_t *phases = vs_put_list(document, section, "phase_names");
    for (vs_phase phase = 0; phase < VS_PHASE_COUNT; phase++)
        vs_put_text(document, phases, NULL, vs_phase_name(phase));
}

/* The detail that has sampled the trace of the group's subject; NULL if none has. */
static const vs_run_detail *find_sampled(const vs_run_group *group)
{
    const vs_run *subject = vs_subject_of(group);
    const vs_run_detail *found = NULL;
    for (const vs_run_detail *detail = group->details;
         detail < group->details + group->detail_count; detail++) {
        if (detail->live && vs_same_trace(detail->run, subject) &&
            (!found || detail->run == subject))
            found = detail;
    }
    return found;
}

void vs_put_live_memory(const vs_section_context *context, json_t *parent)
{
    vs_document *document = context->document;
    const vs_run_detail *detail = find_sampled(context->group);
    if (!detail || detail->live->sources.count == 0)
        return;
    const vs_live_memory *memory = detail->live;
    json_t *section = vs_put_object(document, parent, "live_memory");
    put_names(document, section);
    json_t *data = put_data(document, vs_put_list(document, section, "data"), memory);
    put_phases(document, data, memory);
    put_turns(document, data, memory);
    vs_put_number(document, section, "peak", memory->peak);
    if (memory->failure != SIZE_MAX)
        vs_put_format(document, section, "failure_moment", "%zu", memory->failure);

    uint64_t longest = 0;
    for (size_t i = 0; i < memory->moments.count; i++) {
        const vs_live_moment *moment = &memory->moments.items[i];
        uint64_t end = i + 1 < memory->moments.count ? moment[1].first : memory->events + 1;
        longest = vs_max(longest, end - moment->first);
    }
    vs_put_text(document, section, "span", longest > 1 ? VS_COUNT(longest) : NULL);
    vs_put_flag(document, section, "has_events", memory->events > 0);
    bool has_other_traces = false;
    VS_EACH (run, &context->group->runs)
        has_other_traces |= !vs_same_trace(*run, detail->run);
    if (has_other_traces)
        vs_put_run_name(context, vs_put_object(document, section, "of_run"), detail->run);
}

void vs_put_live_difference(const vs_section_context *context, json_t *parent)
{
    const vs_pair *pair = context->group->pair;
    const vs_live_memory *sides[VS_SIDE_COUNT];
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_run_detail *detail = pair ? vs_detail_of(context->group, pair->runs[side]) : NULL;
        if (!detail || !detail->live_at_peak)
            return;
        sides[side] = detail->live_at_peak;
    }
    /* A recording that a failure cut short may never have reached the other's peak. */
    if (pair->site_count == 0 || sides[VS_BASE]->is_cut_short != sides[VS_NEW]->is_cut_short)
        return;
    json_t *section = vs_put_object(context->document, parent, "live_difference");
    put_names(context->document, section);
    json_t *list = vs_put_list(context->document, section, "data");
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++)
        put_data(context->document, list, sides[side]);
}
