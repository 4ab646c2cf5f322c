/* The screen and the JSON of `tune`. */
#include "base/arith.h"
#include "report/answers/answers.h"

enum {
    GREEDY_SHARE = 2,   /* a peak over the need by one part in this many deserves a warning */
    SLIGHT_SHARE = 100, /* a gain of less than one part in this many is slight */
    NEAR_SHARE = 30,    /* capacities within one part in this many are near, as in `explain` */
    NOTABLE_SYNCS = 20  /* saved; they must also halve */
};

static void put_candidate(vs_document *document, const vs_tuning *tuning,
                          const vs_candidate *candidate)
{
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)tuning->gpu);
    vs_put_text(document, item, "policy", candidate->policy);
    vs_put_text(document, item, "conf", candidate->conf);
    vs_put(document, item, "current", json_boolean(candidate->is_current));
    vs_put_optional(document, item, "capacity", tuning->capacity);
    vs_put_optional(document, item, "limit", tuning->limit);
    vs_put(document, item, "fits", json_boolean(candidate->fits));
    vs_put_number(document, item, "floor", tuning->floor);
    vs_put_optional(document, item, "min_capacity", candidate->min_capacity);
    vs_put_optional(document, item, "safe_capacity", candidate->safe_capacity);
    vs_put_optional(document, item, "peak_reserved", candidate->peak_reserved);
    vs_put_effort(document, item, candidate->finishes ? &candidate->effort : NULL);
    vs_put_text(document, item, "needs_release",
                *candidate->oldest_release ? candidate->oldest_release : NULL);
    vs_put_trust(document, item, candidate->fidelity, candidate->notes, candidate->note_count);
}

/* The conclusion */

static const vs_candidate *current_of(const vs_tuning *tuning)
{
    const vs_candidate *first = &tuning->candidates[0];
    return first->is_current ? first : &tuning->candidates[tuning->candidate_count - 1];
}

static const char *name_of(const vs_candidate *candidate)
{
    return *candidate->conf ? candidate->conf : "the defaults";
}

static void say_gain(vs_document *document, const vs_candidate *first, const vs_candidate *current)
{
    uint64_t before = current->min_capacity;
    uint64_t after = first->min_capacity;
    if (!current->finishes)
        vs_say_more(document, ", where the current settings never finish.");
    else if (after != before)
        vs_say_more(document, " instead of %s (%s)%s.", VS_SIZE(before),
                    vs_percent_change_text(before, after).text,
                    after < before && before - after < before / SLIGHT_SHARE ? ", a slight gain"
                                                                             : "");
    else if (first->peak_reserved < current->peak_reserved)
        vs_say_more(document, ", as now, but peaks at %s instead of %s on an empty card.",
                    VS_SIZE(first->peak_reserved), VS_SIZE(current->peak_reserved));
    else
        vs_say_more(document, ", as now, with %s sync%s against %s.", VS_COUNT(first->effort.syncs),
                    vs_plural(first->effort.syncs), VS_COUNT(current->effort.syncs));
}

static void say_finding(vs_document *document, const vs_tuning *tuning)
{
    const vs_candidate *first = &tuning->candidates[0];
    vs_say(document, VS_PART_FINDING, "%s", "");
    if (!first->finishes && tuning->limit)
        vs_say_more(document, "No setting gets GPU %d through under a limit of %s.", tuning->gpu,
                    VS_SIZE(tuning->limit));
    else if (!first->finishes)
        vs_say_more(document, "No setting gets GPU %d through, in any capacity.", tuning->gpu);
    else if (!first->fits)
        vs_say_more(document, "No setting fits GPU %d in %s. ", tuning->gpu,
                    VS_SIZE(tuning->capacity));
    if (first->finishes && first->is_current) {
        vs_say_more(document, "Nothing beats the current settings");
        if (tuning->capacity && first->fits)
            vs_say_more(document, " in %s", VS_SIZE(tuning->capacity));
        vs_say_more(document, ": GPU %d fits in %s.", tuning->gpu, VS_SIZE(first->min_capacity));
    } else if (first->finishes) {
        vs_say_more(document, "With %s, GPU %d fits in %s", name_of(first), tuning->gpu,
                    VS_SIZE(first->min_capacity));
        say_gain(document, first, current_of(tuning));
    }
    vs_say_more(document, " Its tensors alone need %s.", VS_SIZE(tuning->floor));
}

/* The details */

static void add_row(vs_document *document, const vs_tuning *tuning, const vs_candidate *candidate)
{
    bool finishes = candidate->finishes;
    bool has_costs = finishes && (candidate->fits || !tuning->candidates[0].fits);
    vs_cell(document, "%s", finishes ? VS_SIZE(candidate->min_capacity) : "never");
    vs_cell(document, "%s", has_costs ? VS_COUNT(candidate->effort.syncs) : "OOM");
    vs_cell(document, "%s", has_costs ? VS_COUNT((candidate->effort.driver_us + 500) / 1000) : "");
    vs_say_more(document, "%s", has_costs ? " ms" : "");
    vs_cell(document, "%s", finishes ? VS_SIZE(candidate->peak_reserved) : "");
    vs_cell(document, "%s%s", *candidate->conf ? candidate->conf : "defaults",
            candidate->is_current ? " (current)" : "");
}

static void say_line_to_paste(vs_document *document, const vs_tuning *tuning)
{
    const vs_candidate *first = &tuning->candidates[0];
    if (first->is_current)
        return;
    vs_say_export(document, first->conf);
    if (first->needs_limit)
        vs_say_collection_needs_limit(document, tuning->limit);
    if (*first->oldest_release)
        vs_say(document, VS_PART_BULLET,
               "That line needs PyTorch %s or later. For an older one, give -p torch@VERSION.",
               first->oldest_release);
}

static bool is_near_and_cheaper(const vs_candidate *other, const vs_candidate *first)
{
    uint64_t syncs = other->effort.syncs;
    return other->finishes && other->fits == first->fits &&
           other->min_capacity >= first->min_capacity &&
           other->min_capacity - first->min_capacity <= first->min_capacity / NEAR_SHARE &&
           first->effort.syncs >= syncs + vs_max(syncs, NOTABLE_SYNCS);
}

/* The choice goes by capacity, but few users need the last of it at any price. */
static void say_cheaper_rivals(vs_document *document, const vs_tuning *tuning)
{
    const vs_candidate *first = &tuning->candidates[0];
    bool any = false;
    for (const vs_candidate *other = first + 1; other < first + tuning->candidate_count; other++) {
        if (!is_near_and_cheaper(other, first))
            continue;
        if (!any)
            vs_say(document, VS_PART_TEXT,
                   "Nearly as small, and much cheaper than the first row's %s syncs",
                   VS_COUNT(first->effort.syncs));
        vs_say_more(document, "%s %s has %s, and needs %s more", any ? ";" : ":", name_of(other),
                    other->effort.syncs ? VS_COUNT(other->effort.syncs) : "none",
                    VS_SIZE(other->min_capacity - first->min_capacity));
        any = true;
    }
    if (any)
        vs_say_more(document,
                    ". If the card has the room, take the cheapest, as `vramsim explain` does.");
}

static void say_method(vs_document *document, const vs_tuning *tuning)
{
    const vs_candidate *first = &tuning->candidates[0];
    if (first->safe_capacity > first->min_capacity)
        vs_say(document, VS_PART_BULLET,
               "The first row is safe from %s; below that, some capacities or addresses fail.",
               VS_SIZE(first->safe_capacity));
    if (first->peak_reserved > first->min_capacity + first->min_capacity / GREEDY_SHARE)
        vs_say(document, VS_PART_BULLET,
               "Given room, the first row caches up to %s, which other processes then cannot use.",
               VS_SIZE(first->peak_reserved));
    if (first->finishes) {
        vs_say(document, VS_PART_BULLET, "Syncs and driver time are those in %s",
               tuning->capacity && first->fits ? VS_SIZE(tuning->capacity)
                                               : "the smallest capacity that fits");
        vs_say_more(document, "; the peak is that on an empty card.");
    }
    vs_say_trust(document, first->fidelity);
    vs_say_more(document, "%s setting%s of PyTorch %s.", VS_COUNT(tuning->settings_tried),
                vs_plural(tuning->settings_tried), tuning->release);
}

static void say_notes(vs_document *document, const vs_tuning *tuning)
{
    vs_remarks remarks = {0};
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        const vs_candidate *candidate = &tuning->candidates[i];
        for (size_t note = 0; note < candidate->note_count; note++)
            vs_remark(&remarks, name_of(candidate), candidate->notes[note]);
    }
    vs_say_remarks(document, &remarks, tuning->candidate_count);
}

void vs_view_tuning(vs_document *document, const vs_tuning *tuning)
{
    say_finding(document, tuning);
    vs_table(document, ">Fits in|>Syncs|>Driver time|>Peak reserved|Settings");
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        put_candidate(document, tuning, &tuning->candidates[i]);
        add_row(document, tuning, &tuning->candidates[i]);
    }
    say_line_to_paste(document, tuning);
    say_cheaper_rivals(document, tuning);
    say_method(document, tuning);
    say_notes(document, tuning);
}
