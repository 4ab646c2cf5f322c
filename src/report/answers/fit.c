/* The screen and the JSON of `fit`. */
#include "base/arith.h"
#include "base/text.h"
#include "report/answers/answers.h"

static int64_t headroom(const vs_fit *fit)
{
    return (int64_t)fit->answer.capacity - (int64_t)fit->min_capacity;
}

/* A capacity that fails above the smallest has neither room to spare nor a shortfall. */
static bool has_headroom(const vs_fit *fit)
{
    return fit->finishes && (fit->answer.fits || headroom(fit) < 0);
}

/* For programs */

static void put_answer(vs_document *document, json_t *item, const vs_fit *fit)
{
    const vs_fit_answer *answer = &fit->answer;
    vs_put_number(document, item, "capacity", answer->capacity);
    vs_put(document, item, "fits", json_boolean(answer->fits));
    vs_put(document, item, "fits_every_order", json_boolean(answer->fits_every_order));
    vs_put(document, item, "headroom",
           has_headroom(fit) ? json_integer(headroom(fit)) : json_null());
    vs_put_effort(document, vs_put(document, item, "at_capacity", json_object()),
                  answer->fits ? &answer->effort : NULL);
}

static void put_fit(vs_document *document, const vs_fit *fit)
{
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)fit->gpu);
    vs_put_text(document, item, "policy", fit->policy);
    vs_put(document, item, "recorded", json_boolean(fit->was_recorded));
    vs_put_optional(document, item, "limit", fit->limit);
    vs_put_number(document, item, "floor", fit->floor);
    vs_put_optional(document, item, "min_capacity", fit->min_capacity);
    vs_put_optional(document, item, "safe_capacity", fit->safe_capacity);
    vs_put_optional(document, item, "peak_reserved", fit->peak_reserved);
    vs_put_effort(document, item, fit->finishes ? &fit->effort : NULL);
    vs_put(document, item, "exhaustive", json_boolean(fit->exhaustive));
    if (fit->answer.capacity)
        put_answer(document, item, fit);
    vs_put_trust(document, item, fit->fidelity, fit->notes, fit->note_count);
}

/* The conclusion */

static void say_policy(vs_document *document, const vs_fit *fit)
{
    vs_say_more(document, "%s", fit->was_recorded ? "the recorded allocator" : fit->policy);
}

static void say_need(vs_document *document, const vs_fit *fit)
{
    if (!fit->finishes) {
        vs_say(document, VS_PART_FINDING, "GPU %d does not finish in any capacity with ", fit->gpu);
        say_policy(document, fit);
        if (fit->limit)
            vs_say_more(document, " under a limit of %s", VS_SIZE(fit->limit));
        vs_say_more(document, ".");
        return;
    }
    vs_say(document, VS_PART_FINDING, "GPU %d fits in %s%s with ", fit->gpu,
           fit->fidelity == VS_FIDELITY_LOWER_BOUND ? "no less than " : "",
           VS_SIZE(fit->min_capacity));
    say_policy(document, fit);
    if (fit->safe_capacity > fit->min_capacity)
        vs_say_more(document, ", and safely from %s", VS_SIZE(fit->safe_capacity));
    vs_say_more(document, ".");
}

static void say_yes_or_no(vs_document *document, const vs_fit *fit)
{
    const vs_fit_answer *answer = &fit->answer;
    vs_say(document, VS_PART_FINDING, "%s GPU %d %s in %s with ",
           answer->fits ? "Yes:" : "No:", fit->gpu, answer->fits ? "fits" : "does not fit",
           VS_SIZE(answer->capacity));
    say_policy(document, fit);
    if (!fit->finishes)
        vs_say_more(document, "%s", fit->limit ? " under this limit" : "");
    else if (answer->fits)
        vs_say_more(document, ", with %s to spare",
                    VS_SIZE(vs_subtract_saturating(answer->capacity, fit->min_capacity)));
    else if (headroom(fit) < 0)
        vs_say_more(document, "; it is %s short", VS_SIZE((uint64_t)-headroom(fit)));
    else
        vs_say_more(document, ", though by luck it fits in %s", VS_SIZE(fit->min_capacity));
    vs_say_more(document, ".");
    if (answer->capacity < fit->safe_capacity && (answer->fits || headroom(fit) >= 0))
        vs_say_more(document, " It is safe only from %s.", VS_SIZE(fit->safe_capacity));
}

/* The policy that needs least, of those that give the better answer. */
static const vs_fit *find_best(vs_fit *const *fits, size_t count)
{
    const vs_fit *best = fits[0];
    for (size_t i = 1; i < count; i++) {
        const vs_fit *fit = fits[i];
        bool is_smaller = !best->finishes || fit->min_capacity < best->min_capacity;
        if (fit->finishes &&
            (fit->answer.fits == best->answer.fits ? is_smaller : fit->answer.fits))
            best = fit;
    }
    return best;
}

static void say_finding(vs_document *document, vs_fit *const *fits, size_t count)
{
    const vs_fit *best = find_best(fits, count);
    if (best->answer.capacity)
        say_yes_or_no(document, fits[0]);
    else
        say_need(document, fits[0]);
    if (best != fits[0]) {
        vs_say_more(document, " With ");
        say_policy(document, best);
        vs_say_more(document, " it needs %s.", VS_SIZE(best->min_capacity));
    }
    vs_say_more(document, " The floor, what its tensors need at their peak, is %s.",
                VS_SIZE(best->floor));
}

/* The details */

static void add_answer(vs_document *document, const vs_fit *fit)
{
    const vs_fit_answer *answer = &fit->answer;
    bool is_safe =
        answer->fits_every_order && fit->safe_capacity && answer->capacity >= fit->safe_capacity;
    vs_cell(document, "%s", !answer->fits ? "no" : is_safe ? "yes" : "yes, not safely");
    vs_cell(document, "%s", has_headroom(fit) ? vs_size_change_text(headroom(fit)).text : "");
    vs_cell(document, "%s", answer->fits ? VS_COUNT(answer->effort.retries) : "");
}

static void add_row(vs_document *document, const vs_fit *fit)
{
    vs_cell(document, fit->was_recorded ? "recorded (%s)" : "%s", fit->policy);
    if (fit->answer.capacity)
        add_answer(document, fit);
    vs_cell(document, "%s", fit->finishes ? VS_SIZE(fit->min_capacity) : "never");
    if (!fit->answer.capacity) {
        vs_cell(document, "%s",
                fit->finishes && fit->floor
                    ? vs_percent_change_text(fit->floor, fit->min_capacity).text
                    : "");
        vs_cell(document, "%s", fit->finishes ? VS_COUNT(fit->effort.retries) : "");
    }
    vs_cell(document, "%s", fit->safe_capacity ? VS_SIZE(fit->safe_capacity) : "never");
    vs_cell(document, "%s", vs_fidelity_name(fit->fidelity));
}

static void say_context(vs_document *document, const vs_fit *fit)
{
    vs_say(document, VS_PART_BULLET,
           "A capacity is what the allocator gets. The card must also hold the CUDA context and "
           "libraries: ");
    if (fit->outside)
        vs_say_more(document, "%s in this recording, with any other processes.",
                    VS_SIZE(fit->outside));
    else
        vs_say_more(document, "add %s or more.", VS_SIZE(vs_rough_context(fit->usual_context)));
}

static void say_notes(vs_document *document, vs_fit *const *fits, size_t count)
{
    vs_remarks remarks = {0};
    for (size_t i = 0; i < count; i++) {
        const vs_fit *fit = fits[i];
        if (fit->finishes && !fit->exhaustive)
            vs_remark(&remarks, fit->policy,
                      "Capacities were sampled; --exhaustive tries all that could matter.");
        for (size_t note = 0; note < fit->note_count; note++)
            vs_remark(&remarks, fit->policy, fit->notes[note]);
    }
    vs_say_remarks(document, &remarks, count);
}

void vs_view_fits(vs_document *document, vs_fit *const *fits, size_t count)
{
    say_finding(document, fits, count);
    vs_table(document, fits[0]->answer.capacity
                           ? "Policy|Fits|>Headroom|>Retries|>Smallest|>Safe from|Trust"
                           : "Policy|>Smallest|>Over floor|>Retries|>Safe from|Trust");
    for (size_t i = 0; i < count; i++) {
        put_fit(document, fits[i]);
        add_row(document, fits[i]);
    }
    say_context(document, fits[0]);
    say_notes(document, fits, count);
}
