/* The document of `fit`. */
#include "base/arith.h"
#include "base/text.h"
#include "report/answers/answers.h"

static int64_t headroom(const vs_fit *fit)
{
    return (int64_t)fit->answer.capacity - (int64_t)fit->need.min_capacity;
}

/* A capacity that fails above the smallest has neither memory to spare nor a shortfall. */
static bool has_headroom(const vs_fit *fit)
{
    return fit->need.min_capacity &&
           fit->answer.fits == (headroom(fit) < 0 ? VS_FITS_NO : VS_FITS_YES);
}

static void put_fit(vs_document *document, const vs_fit *fit)
{
    const vs_fit_answer *answer = &fit->answer;
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)fit->gpu);
    vs_put_need(document, item, &fit->need, fit->doubt);
    vs_put(document, item, "recorded", json_boolean(fit->was_recorded));
    vs_put_optional(document, item, "limit", fit->limit);
    vs_put_number(document, item, "floor", fit->floor);
    vs_put_effort(document, item, fit->need.min_capacity ? &fit->effort : NULL);
    vs_put(document, item, "exhaustive", json_boolean(fit->exhaustive));
    if (!answer->capacity)
        return;
    vs_put_number(document, item, "capacity", answer->capacity);
    vs_put_verdict(document, item, "fits", answer->fits);
    vs_put_verdict(document, item, "fits_every_order", answer->fits_every_order);
    vs_put(document, item, "headroom",
           has_headroom(fit) && !document->lacks_rank ? json_integer(headroom(fit)) : json_null());
    vs_put_effort(document, vs_put(document, item, "at_capacity", json_object()),
                  answer->fits == VS_FITS_YES ? &answer->effort : NULL);
}

/* The conclusion */

static const char *name_of(const vs_fit *fit)
{
    return fit->was_recorded ? "the recorded allocator" : fit->need.policy;
}

static void say_need(vs_document *document, const vs_fit *fit)
{
    const vs_need *need = &fit->need;
    if (need->finishes == VS_FITS_NO) {
        vs_say(document, VS_PART_FINDING, "%s does not finish in any capacity with %s",
               vs_capital_gpu_text(document, fit->gpu).text, name_of(fit));
        if (fit->limit)
            vs_say_more(document, " under a limit of %s", VS_SIZE(fit->limit));
    } else if (need->finishes == VS_FITS_UNKNOWN) {
        vs_say(document, VS_PART_FINDING, "What %s needs with %s is unknown",
               vs_gpu_text(document, fit->gpu).text, name_of(fit));
        if (need->min_capacity)
            vs_say_more(document, ", but at least %s", VS_SIZE(need->min_capacity));
    } else {
        vs_say(document, VS_PART_FINDING, "%s fits in %s with %s",
               vs_capital_gpu_text(document, fit->gpu).text,
               VS_SIZE(need->min_capacity ? need->min_capacity : need->safe_capacity),
               name_of(fit));
        if (!need->min_capacity)
            vs_say_more(document, ", as recorded; whether less would do is unknown");
        else if (need->safe_capacity > need->min_capacity)
            vs_say_more(document, ", and safely from %s", VS_SIZE(need->safe_capacity));
    }
    vs_say_more(document, ".");
}

static void say_answer(vs_document *document, const vs_fit *fit)
{
    static const char *const openings[] = {[VS_FITS_UNKNOWN] =
                                               "Unknown: the recording cannot tell whether",
                                           [VS_FITS_NO] = "No:",
                                           [VS_FITS_YES] = "Yes:"};
    const vs_fit_answer *answer = &fit->answer;
    const vs_need *need = &fit->need;
    bool is_open = document->lacks_rank && answer->fits == VS_FITS_YES;
    vs_say(document, VS_PART_FINDING, "%s %s %s in %s with %s",
           is_open ? "Unknown for the whole job, but" : openings[answer->fits],
           vs_gpu_text(document, fit->gpu).text,
           answer->fits == VS_FITS_NO ? "does not fit" : "fits", VS_SIZE(answer->capacity),
           name_of(fit));
    if (need->finishes == VS_FITS_NO && fit->limit)
        vs_say_more(document, " under this limit");
    else if (has_headroom(fit) && answer->fits == VS_FITS_YES)
        vs_say_more(document, ", with %s to spare", VS_SIZE((uint64_t)headroom(fit)));
    else if (has_headroom(fit))
        vs_say_more(document, "; it is %s%s short",
                    need->finishes == VS_FITS_YES ? "" : "at least ",
                    VS_SIZE((uint64_t)-headroom(fit)));
    else if (answer->fits == VS_FITS_NO && need->min_capacity && need->finishes == VS_FITS_YES)
        vs_say_more(document, ", though by luck it fits in %s", VS_SIZE(need->min_capacity));
    vs_say_more(document, ".");
    if (answer->capacity < need->safe_capacity && headroom(fit) >= 0)
        vs_say_more(document, need->min_capacity ? " It is safe only from %s." : " It ran in %s.",
                    VS_SIZE(need->safe_capacity));
}

/* The recorded allocator is PyTorch's, and no policy fits. */
static bool is_paged_worth_a_try(vs_fit *const *fits, size_t count)
{
    bool is_worth = fits[0]->was_recorded && vs_starts_with(fits[0]->need.policy, "torch@");
    for (size_t i = 0; i < count; i++)
        is_worth &= !vs_starts_with(fits[i]->need.policy, "paged") &&
                    (fits[i]->answer.fits == VS_FITS_NO || fits[i]->need.finishes == VS_FITS_NO);
    return is_worth;
}

static void say_alternative(vs_document *document, const vs_fit *fit)
{
    vs_say_more(document, " With %s %s needs %s", name_of(fit),
                fit->doubt ? "the part recorded" : "it", VS_SIZE(fit->need.min_capacity));
    if (fit->limit && fit->need.min_capacity > fit->limit && fit->need.peak_reserved > fit->limit)
        vs_say_more(document, ", as that allocator reserves beyond the limit");
    vs_say_more(document, ".");
}

static void say_finding(vs_document *document, vs_fit *const *fits, size_t count)
{
    if (fits[0]->answer.capacity)
        say_answer(document, fits[0]);
    else
        say_need(document, fits[0]);
    if (fits[0]->doubt && fits[0]->need.min_capacity && fits[0]->need.finishes == VS_FITS_YES)
        vs_say_more(document, " %s", fits[0]->doubt);
    vs_say_card(document, &fits[0]->need, fits[0]->doubt);
    for (size_t i = 1; i < count; i++) {
        const vs_need *need = &fits[i]->need;
        uint64_t first = fits[0]->need.min_capacity;
        if (fits[i]->is_best && need->min_capacity && need->finishes == VS_FITS_YES &&
            (!first || need->min_capacity < first))
            say_alternative(document, fits[i]);
    }
    vs_say_more(document, " Its tensors alone need %s%s.",
                fits[0]->need.fidelity == VS_FIDELITY_LOWER_BOUND ? "at least " : "",
                VS_SIZE(fits[0]->floor));
    if (!fits[0]->doubt && is_paged_worth_a_try(fits, count))
        vs_point_to_paged(document, &(vs_trial_terms){fits[0]->answer.capacity, fits[0]->limit},
                          fits[0]->floor);
}

/* The details */

static const char *answer_text(const vs_document *document, const vs_fit *fit)
{
    const vs_fit_answer *answer = &fit->answer;
    if (answer->fits != VS_FITS_YES)
        return answer->fits == VS_FITS_NO ? "no" : "unknown";
    if (document->lacks_rank)
        return "unknown";
    bool is_safe = answer->fits_every_order == VS_FITS_YES && fit->need.safe_capacity &&
                   answer->capacity >= fit->need.safe_capacity;
    return is_safe ? "yes" : "yes, not safely";
}

static void add_row(vs_document *document, const vs_fit *fit)
{
    const vs_need *need = &fit->need;
    vs_cell(document, fit->was_recorded ? "recorded (%s)" : "%s", need->policy);
    if (fit->answer.capacity) {
        vs_cell(document, "%s", answer_text(document, fit));
        vs_cell(document, "%s",
                has_headroom(fit) && !document->lacks_rank ? vs_size_change_text(headroom(fit)).text
                                                           : "");
        vs_cell(document, "%s",
                fit->answer.fits == VS_FITS_YES ? VS_COUNT(fit->answer.effort.retries) : "");
    } else {
        vs_cell(document, "%s", need->min_capacity ? VS_COUNT(fit->effort.retries) : "");
    }
    vs_cell(document, "%s", vs_need_text(need, need->min_capacity).text);
    vs_cell(document, "%s", vs_need_text(need, need->safe_capacity).text);
    if (!fit->answer.capacity)
        vs_cell(document, "%s", vs_need_text(need, need->card).text);
    vs_cell(document, "%s", vs_fidelity_name(need->fidelity));
}

static void say_notes(vs_document *document, vs_fit *const *fits, size_t count)
{
    vs_remarks remarks = {0};
    for (size_t i = 0; i < count; i++) {
        const vs_need *need = &fits[i]->need;
        if (fits[i]->doubt)
            vs_remark(&remarks, need->policy, fits[i]->doubt);
        if (!fits[i]->exhaustive)
            vs_remark(&remarks, need->policy,
                      "Capacities were sampled; --exhaustive tries all that could matter.");
        for (size_t note = 0; note < need->note_count; note++)
            vs_remark(&remarks, need->policy, need->notes[note]);
    }
    vs_say_remarks(document, &remarks, count);
}

/* The conclusion is about the first policy. */
static void view_gpu(vs_document *document, vs_fit *const *fits, size_t count)
{
    say_finding(document, fits, count);
    vs_table(document, fits[0]->answer.capacity
                           ? "Policy|Fits|>Headroom|>Retries|>Smallest|>Safe from|Trust"
                           : "Policy|>Retries|>Smallest|>Safe from|>Card|Trust");
    for (size_t i = 0; i < count; i++) {
        put_fit(document, fits[i]);
        add_row(document, fits[i]);
    }
    say_notes(document, fits, count);
}

void vs_view_fits(vs_document *document, const vs_fits *fits)
{
    for (size_t first = 0, end = 0; first < fits->count; first = end) {
        while (end < fits->count && fits->items[end]->gpu == fits->items[first]->gpu)
            end++;
        view_gpu(document, fits->items + first, end - first);
    }
}

vs_status vs_fits_document(const vs_fits *fits, vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_about(fits->trace, "fits");
    if (made)
        vs_view_fits(made, fits);
    return vs_document_finish(made, document, error);
}
