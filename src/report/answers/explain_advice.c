/* The changes that help in a replay. */
#include <string.h>

#include "base/arith.h"
#include "report/answers/answers.h"

static void say_scope(vs_document *document, const vs_explanation *explanation)
{
    if (explanation->run->coverage & VS_COVERAGE_CUT_SHORT)
        vs_say_more(document, " for the steps recorded");
}

/* By luck a trace can fit in less than it failed in; that would only confuse. */
static void say_rescue(vs_document *document, const vs_explanation *explanation,
                       const vs_advice *advice)
{
    const vs_trial_terms *terms = &explanation->terms;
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
    if (after)
        say_scope(document, explanation);
}

/* A tight fit can be dear where a roomy one is free. */
static void say_capacities(vs_document *document, const vs_outcome *before, const vs_outcome *after)
{
    vs_say_more(document, " needs a capacity of %s instead of %s", VS_SIZE(after->min_capacity),
                VS_SIZE(before->min_capacity));
    if (after->syncs_in_min_capacity > before->syncs_in_min_capacity)
        vs_say_more(document, " (at %s syncs instead of %s)",
                    VS_COUNT(after->syncs_in_min_capacity),
                    VS_COUNT(before->syncs_in_min_capacity));
    vs_say_more(document, ". With more memory it");
}

void vs_say_gain(vs_document *document, const vs_explanation *explanation, const vs_advice *advice)
{
    const vs_outcome *before = &advice->before;
    const vs_outcome *after = &advice->after;
    if (before->fits == VS_FITS_NO) {
        say_rescue(document, explanation, advice);
        return;
    }
    if (after->min_capacity && before->min_capacity && after->min_capacity != before->min_capacity)
        say_capacities(document, before, after);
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

static void say_subject(vs_document *document, const vs_advice *advice, bool is_terse)
{
    if (!advice->edit) {
        vs_say_more(document, "%s", *advice->conf ? "This setting" : "Going back to the defaults");
        return;
    }
    vs_edit_word word;
    vs_say_more(document, "If %s (", is_terse ? "the program changes as below" : advice->premise);
    for (size_t i = 0; vs_edit_word_at(advice->edit, i, &word); i++)
        vs_say_more(document, "%s--what-if %s", i ? " " : "", word.text);
    vs_say_more(document, "), %s", advice->conf ? "with this setting, that" : "that");
}

/* A terse entry leaves its premises and costs to the full answer. */
static void say_one(vs_document *document, const vs_explanation *explanation,
                    const vs_advice *advice, bool is_terse)
{
    const vs_trial_terms *terms = &explanation->terms;
    vs_say(document, VS_PART_TEXT, "%s", "");
    if (advice == explanation->advice) {
        vs_say_more(document, "Advice, from replays%s",
                    terms->capacity || terms->limit ? " in " : "");
        vs_say_terms(document, terms);
        vs_say_more(document, ". ");
    }
    say_subject(document, advice, is_terse);
    vs_say_gain(document, explanation, advice);
    say_cost(document, advice);
    if (advice->stale_bytes) {
        vs_say_more(document, ". The largest outputs to drop are the %s from ",
                    VS_SIZE(advice->stale_bytes));
        vs_say_site(document, &advice->stale_site);
    }
    if (advice->edit && !is_terse)
        vs_say_more(document, ". The cost: %s", advice->cost);
    vs_say_more(document, ":");
    for (const char *line = advice->edit ? advice->code : ""; *line; line += *line == '\n') {
        int length = (int)strcspn(line, "\n");
        vs_say(document, VS_PART_CODE, "%.*s", length, line);
        line += length;
    }
    if (advice->conf)
        vs_say_line_to_paste(document, terms, advice->conf);
}

static void say_paged_fit(vs_document *document, const vs_explanation *explanation)
{
    const vs_paged_offer *offer = &explanation->paged;
    const vs_outcome *after = &offer->after;
    vs_say(document, VS_PART_TEXT,
           "Unchanged, on vramsim's own allocator `paged`, the program replays in a capacity of %s",
           VS_SIZE(after->min_capacity));
    say_scope(document, explanation);
    vs_say_more(document, " (with %s sync%s there)",
                after->syncs_in_min_capacity ? VS_COUNT(after->syncs_in_min_capacity) : "no",
                vs_plural(after->syncs_in_min_capacity));
    if (offer->setting_needs > after->min_capacity)
        vs_say_more(document, ", against %s with the best setting", VS_SIZE(offer->setting_needs));
    vs_say_more(document, "%s.", offer->before.fits == VS_FITS_NO ? ". That avoids the error" : "");
}

void vs_say_paged_offer(vs_document *document, const vs_explanation *explanation)
{
    if (!explanation->paged.is_made)
        return;
    if (explanation->paged.after.fits == VS_FITS_YES)
        say_paged_fit(document, explanation);
    else
        vs_say(document, VS_PART_TEXT,
               "You can also try vramsim's own allocator, `paged`. It gets past the failed request "
               "in a replay, but whether the program then finishes is unknown.");
    vs_say_more(document, " docs/deploy.md says what this needs and refuses:");
    vs_say(document, VS_PART_CODE, VS_PAGED_COMMAND);
}

static void say_no_advice(vs_document *document, const vs_explanation *explanation)
{
    size_t tried = explanation->changes_tried;
    bool fails = explanation->run->oom;
    vs_say(document, VS_PART_TEXT, "No advice: of %s change%s considered, none is shown to %s.",
           VS_COUNT(tried), vs_plural(tried),
           fails                                  ? "avoid the error"
           : explanation->program.next_step_fails ? "get a second step through"
                                                  : "save much memory or many syncs");
    if (fails && explanation->failure.needs && vs_ran_on_torch(explanation))
        vs_point_to_paged(document, &explanation->terms, explanation->failure.least_need);
}

static void say_plan(vs_document *document, const vs_explanation *explanation, bool is_brief)
{
    const vs_trial_terms *terms = &explanation->terms;
    bool paged_leads = explanation->paged.no_setting_fits;
    size_t count =
        is_brief ? vs_min(explanation->advice_count, !paged_leads) : explanation->advice_count;
    if (paged_leads)
        vs_say_paged_offer(document, explanation);
    for (size_t i = 0; i < count; i++) {
        const vs_advice *advice = &explanation->advice[i];
        vs_edit_word second;
        say_one(document, explanation, advice,
                is_brief && vs_edit_word_at(advice->edit, 1, &second));
    }
    if (!is_brief && !paged_leads)
        vs_say_paged_offer(document, explanation);
    if (explanation->advice_count == 0 && !explanation->paged.is_made && explanation->changes_tried)
        say_no_advice(document, explanation);
    if (terms->obstacle)
        vs_say(document, VS_PART_BULLET, "%s", terms->obstacle);
    if (terms->doubt && !vs_has_said(document, terms->doubt) &&
        (explanation->advice_count > 0 || !explanation->doubt))
        vs_say(document, VS_PART_BULLET, "%s", terms->doubt);
}

void vs_say_advice(vs_document *document, const vs_explanation *explanation)
{
    say_plan(document, explanation, false);
}

void vs_say_first_advice(vs_document *document, const vs_explanation *explanation)
{
    say_plan(document, explanation, true);
}
