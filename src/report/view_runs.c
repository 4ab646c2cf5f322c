#include <inttypes.h>

#include "base/text.h"
#include "model/measured.h"
#include "model/run.h"
#include "report/views.h"

static void put_identity(vs_document *document, json_t *item, const vs_run *run)
{
    vs_put_optional(document, item, "id", (uint64_t)run->id);
    vs_put_text(document, item, "label", run->label ? run->label : "");
    vs_put_text(document, item, "workload", run->workload);
    vs_put_text(document, item, "trace", run->trace);
    vs_put_number(document, item, "gpu", (uint64_t)run->spec.gpu);
    vs_put_text(document, item, "policy", run->policy);
    vs_put_text(document, item, "allocator", run->spec.allocator);
    vs_put_text(document, item, "device", run->spec.device);
    vs_put_optional(document, item, "capacity", run->spec.capacity);
    vs_put_optional(document, item, "limit", run->spec.limit);
}

static void put_outcome(vs_document *document, json_t *item, const vs_run *run)
{
    vs_put_text(document, item, "status", run->oom ? "oom" : "ok");
    if (run->oom) {
        json_t *oom = vs_put(document, item, "oom", json_object());
        vs_put_number(document, oom, "event", run->oom_event);
        vs_put_number(document, oom, "size", run->oom_size);
    }
    vs_put_text(document, item, "fidelity", vs_fidelity_name(run->fidelity));
    json_t *notes = vs_put(document, item, "notes", json_array());
    for (size_t i = 0; i < run->note_count; i++)
        vs_put_text(document, notes, NULL, run->notes[i]);
}

static void put_figures(vs_document *document, json_t *item, const vs_run *run)
{
    const vs_metric_field *field;
    for (size_t i = 0; (field = vs_metric_field_at(i)); i++)
        vs_put_number(document, item, field->name, vs_metric_get(&run->metrics, field));
    uint64_t low;
    uint64_t high;
    vs_run_range(run, &low, &high);
    json_t *range = vs_put(document, item, "peak_reserved_range", json_array());
    vs_put_number(document, range, NULL, low);
    vs_put_number(document, range, NULL, high);
    vs_put(document, item, "fragmentation", json_real(vs_fragmentation(&run->metrics)));

    json_t *measured =
        run->measurement_count ? vs_put(document, item, "measured", json_object()) : NULL;
    for (size_t i = 0; i < run->measurement_count; i++) {
        const vs_measurement *measurement = &run->measurements[i];
        if (*measurement->text)
            vs_put_text(document, measured, measurement->name, measurement->text);
        else
            vs_put_number(document, measured, measurement->name, measurement->number);
    }
}

json_t *vs_put_run(vs_document *document, json_t *parent, const char *key, const vs_run *run)
{
    json_t *item = vs_put(document, parent, key, json_object());
    put_identity(document, item, run);
    put_outcome(document, item, run);
    put_figures(document, item, run);
    char digest[17];
    (void)snprintf(digest, sizeof digest, "%016" PRIx64, run->digest);
    vs_put_text(document, item, "digest", digest);
    vs_put_number(document, item, "events", run->events);
    vs_put_text(document, item, "trace_hash", *run->spec.trace_hash ? run->spec.trace_hash : NULL);
    vs_put_text(document, item, "binary_hash",
                *run->spec.binary_hash ? run->spec.binary_hash : NULL);
    vs_put_number(document, item, "model_version", (uint64_t)run->spec.model_version);
    vs_put_text(document, item, "created", run->created);
    return item;
}

void vs_cell_policy(vs_document *document, const vs_run *run)
{
    vs_cell(document, "%s", run->policy);
    if (!vs_equal(run->policy, run->spec.allocator))
        vs_say_more(document, " (%s)", run->spec.allocator);
}

/* Replays */

static bool is_unlike_change(const vs_run *run, const vs_run *first)
{
    return !run->oom && !vs_start_alike(run, first);
}

static void add_change(vs_document *document, const vs_run *run, const vs_run *first)
{
    if (run->oom || run == first)
        vs_cell(document, "%s", run->oom ? "OOM" : "");
    else if (first->oom)
        vs_cell(document, "%s", vs_fits_room_of(run, first) ? "fits" : "had more room");
    else
        vs_cell(
            document, "%s",
            vs_percent_change_text(first->metrics.peak_reserved, run->metrics.peak_reserved).text);
    vs_say_more(document, "%s", is_unlike_change(run, first) ? "*" : "");
}

static void add_row(vs_document *document, const vs_run *run, const vs_run *first)
{
    const vs_metrics *metrics = &run->metrics;
    vs_cell_policy(document, run);
    vs_cell_size(document, metrics->peak_reserved);
    add_change(document, run, first);
    vs_cell_size(document, metrics->peak_allocated);
    vs_cell(document, "%s", vs_percent_text(vs_fragmentation(metrics)).text);
    vs_cell_count(document, metrics->device_allocs);
    vs_cell_count(document, metrics->device_frees);
    vs_cell_count(document, metrics->syncs);
    vs_cell_count(document, metrics->retries);
    vs_cell(document, "%s", vs_fidelity_name(run->fidelity));
}

/* What keeps the Change column from being like for like. */
static void say_terms(vs_document *document, vs_run *const *runs, size_t count)
{
    const vs_run *first = runs[0];
    bool unlike_starts = false;
    bool more_room = false;
    for (size_t i = 1; i < count; i++) {
        unlike_starts |= is_unlike_change(runs[i], first);
        more_room |= !runs[i]->oom && !vs_fits_room_of(runs[i], first);
    }
    if (unlike_starts)
        vs_say(document, VS_PART_BULLET,
               "Changes marked * are not the policy's alone: only `recorded` starts with the cache "
               "that the recording had. `vramsim compare TRACE --new POLICY` starts both alike.");
    if (more_room) {
        vs_say(document, VS_PART_BULLET,
               "Other rows had more room than the first, and used it. To give them the same, add ");
        vs_say_room_flags(document, first);
        vs_say_more(document, ".");
    }
}

/* A note that several runs share is said once, and without their names. */
static void say_note(vs_document *document, vs_run *const *runs, size_t count, size_t owner,
                     const char *note)
{
    size_t sharers = 0;
    for (size_t i = 0; i < count; i++) {
        bool shares = vs_run_has_note(runs[i], note);
        if (shares && i < owner)
            return;
        sharers += shares;
    }
    bool general = sharers == count || (sharers > 1 && sharers + 1 == count);
    vs_say(document, VS_PART_BULLET, "%s", "");
    for (size_t i = owner; i < count && !general; i++) {
        if (vs_run_has_note(runs[i], note))
            vs_say_more(document, "%s%s", runs[i]->policy, --sharers ? "; " : ": ");
    }
    vs_say_more(document, "%s", note);
}

static vs_short_text measurement_text(const vs_measurement *measurement)
{
    return vs_ends_with(measurement->name, "_bytes") ? vs_size_text(measurement->number)
                                                     : vs_count_text(measurement->number);
}

static void say_measurements(vs_document *document, const vs_run *run)
{
    vs_say(document, VS_PART_BULLET, "%s, measured:", run->policy);
    for (size_t i = 0; i < run->measurement_count; i++) {
        const vs_measurement *measurement = &run->measurements[i];
        vs_say_more(document, "%s %s %s", i ? ";" : "", measurement->name,
                    *measurement->text ? measurement->text : measurement_text(measurement).text);
    }
}

static void say_details(vs_document *document, vs_run *const *runs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const vs_run *run = runs[i];
        if (run->oom)
            vs_say(document, VS_PART_BULLET, "%s: Out of memory at event %s of %s, asking for %s.",
                   run->policy, VS_COUNT(run->oom_event), VS_COUNT(run->events),
                   VS_SIZE(run->oom_size));
        for (size_t note = 0; note < run->note_count; note++)
            say_note(document, runs, count, i, run->notes[note]);
        if (run->measurement_count && !vs_is_measured(run))
            say_measurements(document, run);
    }
    if (vs_is_measured(runs[0]))
        vs_view_measured(document, runs, count);
}

static void say_heading(vs_document *document, vs_run *const *runs, size_t count)
{
    const vs_run *first = runs[0];
    bool same_room = true;
    for (size_t i = 1; i < count; i++)
        same_room &= vs_same_room(runs[i], first);
    vs_say(document, VS_PART_HEADING, "%s, GPU %d: %s event%s", first->trace, first->spec.gpu,
           VS_COUNT(first->events), vs_plural(first->events));
    if (vs_is_measured(first))
        vs_say_more(document, " on %s", first->spec.device);
    if (same_room && first->spec.capacity)
        vs_say_more(document, ", capacity %s", VS_SIZE(first->spec.capacity));
    if (same_room && first->spec.limit)
        vs_say_more(document, ", limit %s", VS_SIZE(first->spec.limit));
}

static void view_group(vs_document *document, vs_run *const *runs, size_t count)
{
    say_heading(document, runs, count);
    vs_table(document, "Policy|>Peak reserved|>Change|>Peak allocated|>Frag.|>Allocs|>Frees|>Syncs|"
                       ">Retries|Trust");
    for (size_t i = 0; i < count; i++) {
        vs_put_run(document, document->list, NULL, runs[i]);
        add_row(document, runs[i], runs[0]);
    }
    say_terms(document, runs, count);
    say_details(document, runs, count);
}

void vs_view_replay(vs_document *document, const vs_run_list *runs)
{
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        const vs_run *leader = runs->items[first];
        while (end < runs->count && runs->items[end]->spec.gpu == leader->spec.gpu &&
               vs_equal(runs->items[end]->trace, leader->trace))
            end++;
        view_group(document, runs->items + first, end - first);
    }
}

/* Stored runs */

void vs_view_stored(vs_document *document, const vs_run_list *runs)
{
    if (runs->count == 0) {
        vs_say(document, VS_PART_TEXT, "No stored run matches.");
        return;
    }
    vs_table(document,
             ">Id|Label|Workload|>GPU|Policy|Device|>Peak reserved|>Frag.|>Syncs|Status|Trust");
    VS_EACH (item, runs) {
        const vs_run *run = *item;
        vs_put_run(document, document->list, NULL, run);
        vs_cell(document, "%" PRId64, run->id);
        vs_cell(document, "%s", run->label);
        vs_cell(document, "%s", run->workload);
        vs_cell(document, "%d", run->spec.gpu);
        vs_cell_policy(document, run);
        vs_cell(document, "%s", run->spec.device);
        vs_cell_size(document, run->metrics.peak_reserved);
        vs_cell(document, "%s", vs_percent_text(vs_fragmentation(&run->metrics)).text);
        vs_cell_count(document, run->metrics.syncs);
        vs_cell(document, "%s", run->oom ? "oom" : "ok");
        vs_cell(document, "%s", vs_fidelity_name(run->fidelity));
    }
}

void vs_view_run(vs_document *document, const vs_run *run)
{
    vs_run *const alone[] = {(vs_run *)run};
    vs_put_run(document, document->list, NULL, run);
    say_heading(document, alone, 1);
    vs_say(document, VS_PART_TEXT,
           "Run %" PRId64 " of workload %s, label '%s', stored %s. Policy %s, %s.", run->id,
           run->workload, run->label, run->created, run->spec.allocator,
           vs_fidelity_name(run->fidelity));
    vs_table(document, "Metric|>Value|>Exactly");
    const vs_metric_field *field;
    for (size_t i = 0; (field = vs_metric_field_at(i)); i++) {
        uint64_t value = vs_metric_get(&run->metrics, field);
        vs_cell(document, "%s", field->name);
        vs_cell(document, "%s", field->is_size ? VS_SIZE(value) : VS_COUNT(value));
        vs_cell(document, "%" PRIu64, value);
    }
    say_details(document, alone, 1);
}
