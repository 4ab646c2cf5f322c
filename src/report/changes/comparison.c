/* A comparison for people: the finding, the figures, the worst pairs explained, and what is left.
 */
#include <ctype.h>

#include "base/arith.h"
#include "base/text.h"
#include "report/changes/changes.h"

enum {
    MOST_MARKDOWN_ROWS = 100 /* of a table, so that the whole fits in a comment on a pull request */
};

static size_t rows_shown(const vs_comparison_view *view, size_t count)
{
    return view->style->format == VS_FORMAT_MARKDOWN ? vs_min(count, MOST_MARKDOWN_ROWS) : count;
}

static void say_rows_left_out(const vs_comparison_view *view, size_t count)
{
    if (rows_shown(view, count) < count)
        vs_say(view->document, VS_PART_TEXT, "And %s more, which the other formats list.",
               VS_COUNT(count - rows_shown(view, count)));
}

static void add_figure_rows(vs_document *document, const vs_metrics *base, const vs_metrics *next,
                            bool comparable)
{
    vs_quantity quantity;
    for (size_t i = 0; vs_headline_quantity(i, &quantity); i++) {
        uint64_t before = vs_quantity_of(&quantity, base);
        uint64_t after = vs_quantity_of(&quantity, next);
        vs_short_text words = vs_quantity_words(&quantity);
        vs_cell(document, "%c%s", toupper((unsigned char)words.text[0]), words.text + 1);
        vs_cell(document, "%s", vs_value_text(&quantity, before).text);
        vs_cell(document, "%s", vs_value_text(&quantity, after).text);
        vs_cell(document, "%s",
                comparable ? vs_value_change_text(&quantity, before, after).text : "");
    }
}

static void say_sides(vs_document *document, const vs_pair *pair)
{
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        const vs_run *run = pair->runs[side];
        vs_say(document, VS_PART_BULLET, "%s: ", side == VS_BASE ? "Base" : "New");
        if (run->id)
            vs_say_more(document, "label '%s', ", run->label);
        if (pair->rank_counts[side])
            vs_say_more(document, "the worst of %s ranks, ", VS_COUNT(pair->rank_counts[side]));
        vs_say_more(document, "%s, GPU %d, ", run->trace, run->spec.gpu);
        vs_say_allocator(document, run);
    }
}

static void view_only_pair(const vs_comparison_view *view, const vs_pair *pair)
{
    say_sides(view->document, pair);
    vs_table(view->document, "Figure|>Base|>New|>Change");
    add_figure_rows(view->document, &pair->runs[VS_BASE]->metrics, &pair->runs[VS_NEW]->metrics,
                    pair->comparable);
    vs_say_pair_cause(view, pair);
}

/* Many pairs */

static void say_summary(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    const size_t *counts = comparison->verdict_counts;
    vs_say(view->document, VS_PART_TEXT, "From '%s' to '%s': %s worse, %s better, %s unchanged",
           view->comparison->names[VS_BASE], view->comparison->names[VS_NEW],
           VS_COUNT(counts[VS_TREND_REGRESSION]), VS_COUNT(counts[VS_TREND_IMPROVEMENT]),
           VS_COUNT(counts[VS_TREND_UNCHANGED]));
    if (counts[VS_TREND_UNKNOWN])
        vs_say_more(view->document, ", %s unknown", VS_COUNT(counts[VS_TREND_UNKNOWN]));
    vs_say_more(view->document, "; %s new out-of-memory error%s.", VS_COUNT(comparison->new_ooms),
                vs_plural(comparison->new_ooms));
    if (comparison->finished_pairs == 0)
        return;
    vs_table(view->document, comparison->finished_pairs == comparison->pair_count
                                 ? "Total|>Base|>New|>Change"
                                 : "Total of the comparable pairs|>Base|>New|>Change");
    add_figure_rows(view->document, &comparison->totals[VS_BASE], &comparison->totals[VS_NEW],
                    true);
}

static void add_pair_row(const vs_comparison_view *view, const vs_pair *pair)
{
    vs_document *document = view->document;
    const vs_run *base = pair->runs[VS_BASE];
    const vs_run *next = pair->runs[VS_NEW];
    vs_cell(document, "%s", "");
    vs_say_run_name(document, view->naming, next);
    vs_cell(document, "%s", next->oom ? "OOM" : VS_SIZE(next->metrics.peak_reserved));
    if (!pair->comparable)
        vs_cell(document, "%s", base->oom ? "was OOM" : next->oom ? "new" : "");
    else
        vs_cell(
            document, "%s",
            vs_percent_change_text(base->metrics.peak_reserved, next->metrics.peak_reserved).text);
    vs_quantity quantity;
    for (size_t i = 1; vs_headline_quantity(i, &quantity); i++)
        vs_cell(document, "%s",
                !pair->comparable
                    ? ""
                    : vs_value_change_text(&quantity, vs_quantity_of(&quantity, &base->metrics),
                                           vs_quantity_of(&quantity, &next->metrics))
                          .text);
    vs_cell(document, "%s%s", vs_trend_name(pair->verdict), pair->depends_on_order ? "*" : "");
    vs_cell(document, "%s", pair->cause == VS_CAUSE_NONE ? "" : vs_cause_name(pair->cause));
    if (view->comparison->broken_rules) {
        vs_cell(document, "%s", "");
        vs_say_broken_rules(view, pair->broken_rules);
    }
}

#define PAIR_HEADINGS \
    "Workload|>Reserved|>Change|>Allocated|>Frag.|>Syncs|>Retries|>Calls|Verdict|Cause"

static void say_pairs(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_table(view->document, comparison->broken_rules ? PAIR_HEADINGS "|Breaks" : PAIR_HEADINGS);
    for (size_t i = 0; i < rows_shown(view, comparison->pair_count); i++)
        add_pair_row(view, comparison->worst_first[i]);
    say_rows_left_out(view, comparison->pair_count);
}

/* The regressions from the worst on, those that cannot be told, and then the improvements from the
 * best on. */
static void explain_pairs(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    size_t worse = comparison->verdict_counts[VS_TREND_REGRESSION] +
                   comparison->verdict_counts[VS_TREND_UNKNOWN];
    size_t changed = worse + comparison->verdict_counts[VS_TREND_IMPROVEMENT];
    size_t explained = vs_min(changed, view->style->most_explained);
    for (size_t i = 0; i < explained; i++) {
        const vs_pair *pair =
            comparison->worst_first[i < worse ? i : comparison->pair_count - 1 - (i - worse)];
        vs_say(view->document, VS_PART_HEADING, "%s", "");
        vs_say_run_name(view->document, view->naming, pair->runs[VS_NEW]);
        vs_say_more(view->document, ": ");
        vs_say_pair_change(view->document, pair);
        say_sides(view->document, pair);
        vs_say_pair_cause(view, pair);
    }
    if (explained > 0 && explained < changed)
        vs_say(view->document, VS_PART_TEXT, "--top %zu explains every pair that changed.",
               changed);
}

/* What is left */

static void add_unpaired_row(const vs_comparison_view *view, const vs_unpaired *lone)
{
    vs_document *document = view->document;
    const vs_run *run = lone->run;
    vs_cell(document, "%s", lone->side == VS_BASE ? "base" : "new");
    vs_cell(document, "%s", run->workload ? run->workload : "");
    vs_cell(document, "%s", run->trace);
    vs_cell(document, "%d", run->spec.gpu);
    vs_cell(document, "%s", "");
    vs_say_allocator(document, run);
    vs_cell(document, "%s", run->oom ? "OOM" : VS_SIZE(run->metrics.peak_reserved));
    vs_cell(document, "%s",
            lone->superseded     ? "a later run took its place"
            : lone->broken_rules ? "breaks "
                                 : "");
    vs_say_broken_rules(view, lone->broken_rules);
}

static void say_unpaired(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    size_t count = comparison->unpaired_count;
    vs_say(view->document, VS_PART_HEADING, "%s run%s with no partner", VS_COUNT(count),
           vs_plural(count));
    vs_table(view->document, "Side|Workload|Trace|>GPU|Policy|>Reserved|");
    for (size_t i = 0; i < rows_shown(view, count); i++)
        add_unpaired_row(view, &comparison->unpaired[i]);
    say_rows_left_out(view, count);
    uint64_t broken = 0;
    for (size_t i = 0; i < count; i++)
        broken |= comparison->unpaired[i].broken_rules;
    if (comparison->pair_count == 0 || broken)
        vs_say(view->document, VS_PART_TEXT,
               "Runs pair by workload, GPU and policy. `vramsim replay --name` sets the workload; "
               "here, --name, --gpu and -p select runs.");
}

static void say_trust(const vs_comparison_view *view)
{
    vs_fidelity_counts counts = {0};
    for (size_t i = 0; i < view->comparison->pair_count; i++) {
        for (int side = 0; side < VS_SIDE_COUNT; side++)
            counts[view->comparison->pairs[i].runs[side]->fidelity]++;
    }
    vs_say_fidelities(view->document, counts);
}

static void say_comparison(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_say_comparison_finding(view);
    if (comparison->pair_count == 1) {
        view_only_pair(view, comparison->pairs);
        say_trust(view);
    } else if (comparison->pair_count > 1) {
        say_summary(view);
        say_pairs(view);
        say_trust(view);
        explain_pairs(view);
    }
    if (comparison->unpaired_count > 0)
        say_unpaired(view);
    for (size_t i = 0; i < comparison->note_count; i++)
        vs_say(view->document, VS_PART_BULLET, "%s", comparison->notes[i]);
}

static vs_naming name_pairs(vs_document *document, const vs_comparison *comparison)
{
    const vs_run **runs = vs_zeroed(comparison->pair_count, sizeof(const vs_run *));
    document->failed |= !runs;
    for (size_t i = 0; runs && i < comparison->pair_count; i++)
        runs[i] = comparison->pairs[i].runs[VS_NEW];
    vs_naming naming = runs ? vs_naming_for(document, runs, comparison->pair_count) : 0;
    free(runs);
    return naming;
}

vs_status vs_comparison_document(const vs_comparison *comparison, const vs_comparison_style *style,
                                 vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_new("pairs");
    if (made) {
        vs_comparison_view view = {made, comparison, style, name_pairs(made, comparison)};
        vs_put_comparison(&view);
        vs_add_comparison_tests(&view);
        say_comparison(&view);
    }
    return vs_document_finish(made, document, error);
}
