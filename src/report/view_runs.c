#include <inttypes.h>

#include "base/arith.h"
#include "base/text.h"
#include "model/claims.h"
#include "model/measured.h"
#include "model/ranks.h"
#include "model/run.h"
#include "report/answers/answers.h"
#include "report/views.h"

static void put_flags(vs_document *document, json_t *item, const char *key, unsigned flags,
                      const char *(*name)(unsigned flag))
{
    json_t *list = vs_put(document, item, key, json_array());
    for (unsigned flag = 1; name(flag); flag <<= 1) {
        if (flags & flag)
            vs_put_text(document, list, NULL, name(flag));
    }
}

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

void vs_put_what_ifs(vs_document *document, json_t *item, const vs_run *run)
{
    json_t *what_ifs = vs_put(document, item, "what_if", json_array());
    vs_edit_word word;
    for (size_t i = 0; vs_edit_word_at(run->spec.edits, i, &word); i++)
        vs_put_text(document, what_ifs, NULL, word.text);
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
    put_flags(document, item, "coverage", run->coverage, vs_coverage_name);
    vs_put_what_ifs(document, item, run);
    vs_put_text(document, item, "profile", *run->spec.profile.gpu ? run->spec.profile.gpu : NULL);
    return item;
}

void vs_say_what_ifs(vs_document *document, const vs_run *run)
{
    vs_edit_word word;
    for (size_t i = 0; vs_edit_word_at(run->spec.edits, i, &word); i++)
        vs_say_more(document, ", what if %s", word.text);
}

void vs_cell_policy(vs_document *document, const vs_run *run)
{
    vs_cell(document, "%s", run->policy);
    if (!vs_equal(run->policy, run->spec.allocator))
        vs_say_more(document, " (%s)", run->spec.allocator);
}

/* Replays */

#define HEADINGS \
    "Policy|>Peak reserved|>Change|>Peak allocated|>Frag.|>Allocs|>Frees|>Syncs|>Retries|Trust"

static void say_limits(vs_document *document, const vs_run *run)
{
    if (run->spec.capacity)
        vs_say_more(document, ", capacity %s", VS_SIZE(run->spec.capacity));
    if (run->spec.limit)
        vs_say_more(document, ", limit %s", VS_SIZE(run->spec.limit));
}

vs_short_text vs_change_text(const vs_run *run, const vs_run *base)
{
    vs_claims claims = vs_run_claims(run);
    if (run->oom)
        return claims.fails ? (vs_short_text){"OOM"} : (vs_short_text){"unknown"};
    if (vs_run_has_note(run, VS_NOTE_REST_FAILS))
        return (vs_short_text){"OOM"};
    if (run == base)
        return (vs_short_text){""};
    claims.fits |= vs_run_has_note(run, VS_NOTE_REST_FITS);
    const vs_run_spec *failed = &base->spec;
    bool stays_within = vs_same_limits(run, base) ||
                        ((!failed->limit || run->metrics.peak_reserved <= failed->limit) &&
                         (!failed->capacity || run->metrics.peak_device_used <= failed->capacity));
    if (base->oom)
        return claims.fits && stays_within ? (vs_short_text){"fits"} : (vs_short_text){"unknown"};
    return claims.figures && vs_run_claims(base).figures
               ? vs_percent_change_text(base->metrics.peak_reserved, run->metrics.peak_reserved)
               : (vs_short_text){"unknown"};
}

static void add_row(vs_document *document, const vs_run *run, const vs_run *first, bool with_limits)
{
    const vs_metrics *metrics = &run->metrics;
    vs_cell_policy(document, run);
    if (with_limits)
        say_limits(document, run);
    vs_cell_size(document, metrics->peak_reserved);
    vs_cell(document, "%s", vs_change_text(run, first).text);
    vs_cell_size(document, metrics->peak_allocated);
    vs_cell(document, "%s", vs_percent_text(vs_fragmentation(metrics)).text);
    vs_cell_count(document, metrics->device_allocs);
    vs_cell_count(document, metrics->device_frees);
    vs_cell_count(document, metrics->syncs);
    vs_cell_count(document, metrics->retries);
    vs_cell(document, "%s", vs_fidelity_name(run->fidelity));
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
            vs_say(document, VS_PART_BULLET, "%s: %s at event %s of %s, asking for %s.",
                   run->policy,
                   vs_run_claims(run).fails ? "Out of memory"
                                            : "The replay, though perhaps not the program, fails",
                   VS_COUNT(run->oom_event), VS_COUNT(run->events), VS_SIZE(run->oom_size));
        for (size_t note = 0; note < run->note_count; note++)
            say_note(document, runs, count, i, run->notes[note]);
        if (run->measurement_count && !vs_is_measured(run))
            say_measurements(document, run);
    }
    if (vs_is_measured(runs[0]))
        vs_view_measured(document, runs, count);
}

static void say_heading(vs_document *document, const vs_run *run, bool with_limits)
{
    vs_say(document, VS_PART_HEADING, "%s, GPU %d: %s event%s", run->trace, run->spec.gpu,
           VS_COUNT(run->events), vs_plural(run->events));
    if (vs_is_measured(run))
        vs_say_more(document, " on %s", run->spec.device);
    vs_say_what_ifs(document, run);
    if (with_limits)
        say_limits(document, run);
}

/* With `rank_count`, each run is the worst of so many ranks. */
static void view_group(vs_document *document, vs_run *const *runs, size_t count, size_t rank_count)
{
    bool same_limits = true;
    bool limits_matter = !runs[0]->spec.limit_inferred || runs[0]->spec.limit;
    for (size_t i = 0; i < count; i++) {
        same_limits &= vs_same_limits(runs[i], runs[0]);
        limits_matter |= runs[i]->oom || runs[i]->metrics.retries;
    }
    if (rank_count) {
        vs_say(document, VS_PART_HEADING, "%s: the worst of %s ranks under each policy",
               vs_without_rank(runs[0]->trace).text, VS_COUNT(rank_count));
        vs_say_what_ifs(document, runs[0]);
        if (same_limits && limits_matter)
            say_limits(document, runs[0]);
    } else {
        say_heading(document, runs[0], same_limits && limits_matter);
    }
    vs_table(document, rank_count ? HEADINGS "|>Rank" : HEADINGS);
    for (size_t i = 0; i < count; i++) {
        add_row(document, runs[i], runs[0], !same_limits && (limits_matter || !rank_count));
        if (rank_count)
            vs_cell(document, "%d", vs_rank_in(runs[i]->trace));
    }
    say_details(document, runs, count);
}

/* Under the policy of the first row. */
static void say_spread(vs_document *document, const vs_run_list *runs, const vs_job_place *places,
                       size_t worst)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < runs->count; i++) {
        uint64_t peak = runs->items[i]->metrics.peak_reserved;
        low = places[i].worst == worst && peak ? vs_min(low, peak) : low;
        high = places[i].worst == worst ? vs_max(high, peak) : high;
    }
    vs_say(document, VS_PART_BULLET,
           "Under %s the ranks reserve from %s to %s; `vramsim explain` says why they differ.",
           runs->items[worst]->policy, VS_SIZE(vs_min(low, high)), VS_SIZE(high));
    vs_job_outline outline;
    if (vs_outline_job(runs, places, worst, &outline))
        vs_say_absent_ranks(document, &outline.tally);
    else
        document->failed = true;
    if (json_object_get(document->json, "worst"))
        return;
    json_t *item = vs_put_run(document, document->json, "worst", runs->items[worst]);
    vs_put_number(document, item, "rank", (uint64_t)vs_rank_in(runs->items[worst]->trace));
}

static bool share_table(const vs_run *a, const vs_run *b, bool is_job)
{
    if (a->spec.edits != b->spec.edits)
        return false;
    return is_job ? vs_equal(vs_without_rank(a->trace).text, vs_without_rank(b->trace).text)
                  : a->spec.gpu == b->spec.gpu && vs_equal(a->trace, b->trace);
}

/* `rows` has space for every run. A job's row stands where the first run of its policy does. */
static void view_tables(vs_document *document, const vs_run_list *runs, const vs_job_place *places,
                        vs_run **rows, bool *is_shown)
{
    for (size_t first = 0, end = 0; first < runs->count; first = end) {
        size_t rank_count = places[first].rank_count;
        size_t count = 0;
        for (;
             end < runs->count && share_table(runs->items[first], runs->items[end], rank_count > 0);
             end++) {
            vs_put_run(document, document->list, NULL, runs->items[end]);
            if (!is_shown[places[end].worst])
                rows[count++] = runs->items[places[end].worst];
            is_shown[places[end].worst] = true;
        }
        if (count > 0)
            view_group(document, rows, count, rank_count);
        if (count > 0 && rank_count)
            say_spread(document, runs, places, places[first].worst);
    }
}

static void view_side_by_side(vs_document *document, const vs_run_list *runs)
{
    vs_job_place *places = vs_find_jobs(runs);
    vs_run **rows = vs_zeroed(runs->count, sizeof(vs_run *));
    bool *is_shown = vs_zeroed(runs->count, sizeof *is_shown);
    document->failed |= !places || !rows || !is_shown;
    if (places && rows && is_shown)
        view_tables(document, runs, places, rows, is_shown);
    free(places);
    free(rows);
    free(is_shown);
}

/* Stored runs */

static void view_list(vs_document *document, const vs_run_list *runs)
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
        vs_say_what_ifs(document, run);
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

static void view_in_full(vs_document *document, const vs_run *run)
{
    vs_run *const alone[] = {(vs_run *)run};
    vs_put_run(document, document->list, NULL, run);
    say_heading(document, run, true);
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

static void view_deleted(vs_document *document, const vs_run_list *runs)
{
    VS_EACH (run, runs)
        vs_put_run(document, document->list, NULL, *run);
    vs_put_number(document, document->json, "deleted", runs->count);
    vs_say(document, VS_PART_TEXT, "Deleted %s run%s.", VS_COUNT(runs->count),
           vs_plural(runs->count));
}

vs_status vs_runs_document(const vs_run_list *runs, vs_runs_view view, vs_document **document,
                           vs_error *error)
{
    vs_document *made = vs_document_new("runs");
    if (made && view == VS_RUNS_SIDE_BY_SIDE)
        view_side_by_side(made, runs);
    if (made && view == VS_RUNS_LISTED)
        view_list(made, runs);
    for (size_t i = 0; made && view == VS_RUNS_IN_FULL && i < runs->count; i++)
        view_in_full(made, runs->items[i]);
    if (made && view == VS_RUNS_DELETED)
        view_deleted(made, runs);
    return vs_document_finish(made, document, error);
}

vs_status vs_merges_document(const char *const *paths, const vs_merge_counts *counts, size_t count,
                             vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_new("merged");
    if (made)
        vs_table(made, "From|>Runs added|>Already there");
    for (size_t i = 0; made && i < count; i++) {
        json_t *item = vs_put(made, made->list, NULL, json_object());
        vs_put_text(made, item, "database", paths[i]);
        vs_put_number(made, item, "added", counts[i].added);
        vs_put_number(made, item, "present", counts[i].present);
        vs_put_number(made, item, "damaged", counts[i].damaged);
        vs_cell(made, "%s", paths[i]);
        vs_cell_count(made, counts[i].added);
        vs_cell_count(made, counts[i].present);
    }
    return vs_document_finish(made, document, error);
}
