/* The document of `tune`. */
#include "base/text.h"
#include "report/answers/answers.h"

enum {
    GREEDY_SHARE = 2 /* a peak over the need by one part in this many deserves a warning */
};

static bool has_effort(const vs_tuning *tuning, const vs_candidate *candidate)
{
    return candidate->need.peak_reserved &&
           (candidate->gets_through || !tuning->candidates->gets_through);
}

static void put_candidate(vs_document *document, const vs_tuning *tuning,
                          const vs_candidate *candidate)
{
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)tuning->gpu);
    vs_put_text(document, item, "conf", candidate->conf);
    vs_put_text(document, item, "variable", tuning->terms.variable);
    vs_put(document, item, "current", json_boolean(candidate->is_current));
    vs_put_optional(document, item, "capacity", tuning->terms.capacity);
    vs_put_optional(document, item, "limit", tuning->terms.limit);
    vs_put_verdict(document, item, "fits", candidate->fits);
    vs_put_number(document, item, "floor", tuning->floor);
    vs_put_effort(document, item, candidate->need.peak_reserved ? &candidate->effort : NULL);
    vs_put_text(document, item, "needs_release", candidate->oldest_release);
    vs_put_text(document, item, "ruled_out", tuning->terms.obstacle);
    vs_put_need(document, item, &candidate->need, tuning->terms.doubt);
}

/* The conclusion */

static const char *name_of(const vs_candidate *candidate)
{
    const char *settings = strchr(candidate->need.policy, ',');
    return settings ? settings + 1 : "the defaults";
}

static void say_gain(vs_document *document, const vs_candidate *first, const vs_candidate *current)
{
    uint64_t before = current->need.min_capacity;
    uint64_t after = first->need.min_capacity;
    uint64_t peak = current->need.peak_reserved;
    if (before && after != before)
        vs_say_more(document, " instead of %s", VS_SIZE(before));
    if (before && after != before && first->need.finishes == VS_FITS_YES)
        vs_say_more(document, " (%s)", vs_percent_change_text(before, after).text);
    if (before && after < before)
        return;
    vs_say_more(document, after == before ? ", as now" : "");
    if (first->need.peak_reserved < peak)
        vs_say_more(document, ", and peaks at %s instead of %s", VS_SIZE(first->need.peak_reserved),
                    VS_SIZE(peak));
    else if (peak)
        vs_say_more(document, ", with %s sync%s against %s", VS_COUNT(first->effort.syncs),
                    vs_plural(first->effort.syncs), VS_COUNT(current->effort.syncs));
}

static void say_finding(vs_document *document, const vs_tuning *tuning)
{
    const vs_candidate *first = tuning->candidates;
    const vs_need *need = &first->need;
    bool has_terms = tuning->terms.capacity || tuning->terms.limit;
    vs_say(document, VS_PART_FINDING, "%s", "");
    if (first->fits == VS_FITS_NO) {
        vs_say_more(document, "No setting fits %s in %s", vs_gpu_text(document, tuning->gpu).text,
                    has_terms ? "" : "any capacity");
        vs_say_terms(document, &tuning->terms);
        vs_say_more(document, ". ");
    } else if (first->fits == VS_FITS_UNKNOWN) {
        vs_say_more(document, "Whether any setting gets %s through is unknown. ",
                    vs_gpu_text(document, tuning->gpu).text);
    }
    if (first->is_current) {
        bool is_bound = has_terms && first->fits == VS_FITS_YES;
        vs_say_more(document, "Nothing %s the current settings%s",
                    tuning->terms.doubt ? "is shown to beat" : "beats", is_bound ? " in " : "");
        if (is_bound)
            vs_say_terms(document, &tuning->terms);
        vs_say_more(document, "%s", need->min_capacity ? ":" : "");
    } else {
        vs_say_more(document, "With %s,", name_of(first));
    }
    if (need->min_capacity)
        vs_say_more(document,
                    !tuning->terms.doubt ? " %s fits in %s" : " the part recorded on %s needs %s",
                    vs_gpu_text(document, tuning->gpu).text, VS_SIZE(need->min_capacity));
    if (!first->is_current)
        say_gain(document, first, &tuning->candidates[tuning->candidate_count - 1]);
    vs_say_more(document, ".");
    vs_say_card(document, need, tuning->terms.doubt);
    vs_say_more(document, " Its tensors alone need %s%s.",
                need->fidelity == VS_FIDELITY_LOWER_BOUND ? "at least " : "",
                VS_SIZE(tuning->floor));
    if (first->fits == VS_FITS_NO && !tuning->terms.doubt)
        vs_point_to_paged(document, &tuning->terms, tuning->floor);
}

/* The details */

static void add_row(vs_document *document, const vs_tuning *tuning, const vs_candidate *candidate)
{
    const vs_need *need = &candidate->need;
    bool has_costs = has_effort(tuning, candidate);
    vs_cell(document, "%s", vs_need_text(need, need->min_capacity).text);
    vs_cell(document, "%s",
            has_costs                       ? VS_COUNT(candidate->effort.syncs)
            : candidate->fits == VS_FITS_NO ? "OOM"
                                            : "");
    vs_cell(document, "%s%s", has_costs ? VS_COUNT((candidate->effort.driver_us + 500) / 1000) : "",
            has_costs ? " ms" : "");
    vs_cell(document, "%s", need->peak_reserved ? VS_SIZE(need->peak_reserved) : "");
    vs_cell(document, "%s%s", name_of(candidate), candidate->is_current ? " (current)" : "");
}

static void say_method(vs_document *document, const vs_tuning *tuning)
{
    const vs_candidate *first = tuning->candidates;
    const vs_need *need = &first->need;
    if (tuning->terms.obstacle)
        vs_say(document, VS_PART_BULLET, "%s", tuning->terms.obstacle);
    if (tuning->terms.doubt)
        vs_say(document, VS_PART_BULLET, "%s", tuning->terms.doubt);
    if (need->min_capacity &&
        need->peak_reserved > need->min_capacity + need->min_capacity / GREEDY_SHARE)
        vs_say(document, VS_PART_BULLET,
               "On a large card the first row caches up to %s, which other processes cannot use.",
               VS_SIZE(need->peak_reserved));
    vs_say(document, VS_PART_BULLET,
           "The goal is the smallest capacity; a large cache and each further option count against "
           "a setting.");
    if (need->min_capacity) {
        vs_say_more(document, " Syncs and driver time are those in ");
        if (first->gets_through && (tuning->terms.capacity || tuning->terms.limit))
            vs_say_terms(document, &tuning->terms);
        else
            vs_say_more(document, "that capacity");
        vs_say_more(document, "; the peak is that on an empty card.");
    }
    vs_say_trust(document, need->fidelity);
    vs_say_more(document, "%s setting%s of PyTorch %s.", VS_COUNT(tuning->settings_tried),
                vs_plural(tuning->settings_tried), tuning->release);
}

static void view_gpu(vs_document *document, const vs_tuning *tuning)
{
    vs_remarks remarks = {0};
    say_finding(document, tuning);
    vs_table(document, ">Smallest|>Syncs|>Driver time|>Peak reserved|Settings");
    for (size_t i = 0; i < tuning->candidate_count; i++) {
        const vs_candidate *candidate = &tuning->candidates[i];
        put_candidate(document, tuning, candidate);
        add_row(document, tuning, candidate);
        for (size_t note = 0; note < candidate->need.note_count; note++)
            vs_remark(&remarks, name_of(candidate), candidate->need.notes[note]);
    }
    if (!tuning->candidates->is_current)
        vs_say_line_to_paste(document, &tuning->terms, tuning->candidates->conf);
    say_method(document, tuning);
    vs_say_remarks(document, &remarks, tuning->candidate_count);
}

void vs_view_tunings(vs_document *document, const vs_tunings *tunings)
{
    vs_agreement agreement = {0};
    for (size_t i = 0; i < tunings->count; i++) {
        const vs_candidate *first = tunings->items[i]->candidates;
        view_gpu(document, tunings->items[i]);
        vs_agree(&agreement, first->is_current ? NULL : first->conf);
    }
    vs_say_disagreement(document, &agreement, tunings->gpu_count);
}

vs_status vs_tunings_document(const vs_tunings *tunings, vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_about(tunings->trace, "candidates");
    if (made)
        vs_view_tunings(made, tunings);
    return vs_document_finish(made, document, error);
}
