/* The changes that help in a replay. */
#include "base/text.h"
#include "report/answers/answers.h"

static const char *subject_of(const vs_advice *advice)
{
    if (advice->conf)
        return *advice->conf ? "This setting" : "Going back to the defaults";
    if (advice->edit == VS_EDIT_MERGE_STREAMS)
        return "Allocating everything on one stream";
    if (advice->edit == VS_EDIT_IMMEDIATE_FREES)
        return "Ordering the streams with events instead of record_stream";
    return "Dropping the empty_cache calls";
}

/* By luck a trace can fit in less than it failed in; that would only confuse. */
static void say_rescue(vs_document *document, const vs_trial_terms *terms, const vs_advice *advice)
{
    uint64_t before = advice->before.min_capacity;
    uint64_t after = advice->after.min_capacity;
    if (advice->after.fits != VS_FITS_YES) {
        vs_say_more(
            document,
            " gets past the failed request, but whether the program then finishes is unknown");
        return;
    }
    vs_say_more(document, " avoids the error");
    if (after)
        vs_say_more(document, ", and needs %s", VS_SIZE(after));
    if (after && before > after && before > (terms->limit ? terms->limit : terms->capacity))
        vs_say_more(document, " instead of %s", VS_SIZE(before));
}

void vs_say_gain(vs_document *document, const vs_explanation *explanation, const vs_advice *advice)
{
    const vs_outcome *before = &advice->before;
    const vs_outcome *after = &advice->after;
    if (before->fits == VS_FITS_NO) {
        say_rescue(document, &explanation->terms, advice);
        return;
    }
    if (after->min_capacity && before->min_capacity && after->min_capacity != before->min_capacity)
        vs_say_more(document, " needs a capacity of %s instead of %s, and",
                    VS_SIZE(after->min_capacity), VS_SIZE(before->min_capacity));
    if (after->peak_reserved == before->peak_reserved)
        vs_say_more(document, " leaves peak reserved at %s", VS_SIZE(after->peak_reserved));
    else
        vs_say_more(document, " takes peak reserved from %s to %s", VS_SIZE(before->peak_reserved),
                    VS_SIZE(after->peak_reserved));
    if (after->peak_reserved != before->peak_reserved && after->fits == VS_FITS_YES)
        vs_say_more(document, " (%s)",
                    vs_percent_change_text(before->peak_reserved, after->peak_reserved).text);
}

/* A run that failed part of the way has no count of syncs to compare with. */
static void say_cost(vs_document *document, const vs_advice *advice)
{
    uint64_t before = advice->before.syncs;
    uint64_t after = advice->after.syncs;
    if (advice->after.fits != VS_FITS_YES)
        return;
    if (after == before && advice->before.fits != VS_FITS_NO)
        vs_say_more(document, ", with no extra syncs");
    else
        vs_say_more(document, ", with %s sync%s", after ? VS_COUNT(after) : "no", vs_plural(after));
    if (after != before && advice->before.fits != VS_FITS_NO)
        vs_say_more(document, " instead of %s", VS_COUNT(before));
}

static void say_one(vs_document *document, const vs_explanation *explanation,
                    const vs_advice *advice)
{
    const vs_trial_terms *terms = &explanation->terms;
    vs_say(document, VS_PART_TEXT, "%s", "");
    if (advice == explanation->advice) {
        vs_say_more(document, "Advice, from replays%s",
                    terms->capacity || terms->limit ? " in " : "");
        vs_say_terms(document, terms);
        vs_say_more(document, ". ");
    }
    vs_say_more(document, "%s", subject_of(advice));
    if (!advice->conf)
        vs_say_more(document, " (--what-if %s)", vs_edit_name(advice->edit));
    vs_say_gain(document, explanation, advice);
    say_cost(document, advice);
    vs_say_more(document, advice->conf ? ":" : ".");
    if (advice->conf)
        vs_say_line_to_paste(document, terms, advice->conf);
}

void vs_say_advice(vs_document *document, const vs_explanation *explanation)
{
    const vs_trial_terms *terms = &explanation->terms;
    for (size_t i = 0; i < explanation->advice_count; i++)
        say_one(document, explanation, &explanation->advice[i]);
    size_t tried = explanation->changes_tried;
    if (explanation->advice_count == 0 && tried > 0)
        vs_say(document, VS_PART_TEXT, "No advice: of %s change%s considered, none is shown to %s.",
               VS_COUNT(tried), vs_plural(tried),
               explanation->run->oom ? "avoid the error" : "save much memory or many syncs");
    if (terms->obstacle)
        vs_say(document, VS_PART_BULLET, "%s", terms->obstacle);
    if (terms->doubt && !vs_has_said(document, terms->doubt) &&
        (explanation->advice_count > 0 || !explanation->doubt))
        vs_say(document, VS_PART_BULLET, "%s", terms->doubt);
}
