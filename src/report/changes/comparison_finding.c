/* The sentence that a comparison opens with, and the outcome of its gate. */
#include "base/arith.h"
#include "base/text.h"
#include "model/claims.h"
#include "report/changes/changes.h"

static const char *const OPENINGS[] = {[VS_TREND_UNCHANGED] = "Unchanged",
                                       [VS_TREND_IMPROVEMENT] = "Improvement",
                                       [VS_TREND_REGRESSION] = "Regression",
                                       [VS_TREND_UNKNOWN] = "Unknown"};

static void say_movement(vs_document *document, const vs_pair *pair)
{
    const vs_quantity *quantity = &pair->cause_of;
    uint64_t before = vs_quantity_of(quantity, &pair->runs[VS_BASE]->metrics);
    uint64_t after = vs_quantity_of(quantity, &pair->runs[VS_NEW]->metrics);
    vs_say_more(document, "%s ", vs_quantity_words(quantity).text);
    if (before == after) {
        vs_say_more(document, "stays at %s", vs_value_text(quantity, after).text);
        return;
    }
    vs_say_more(document, "%s", after > before ? "rose" : "fell");
    if (quantity->unit == VS_UNIT_BYTES && before > 0)
        vs_say_more(document, " %s,", vs_amount_of_change(before, after).text);
    vs_say_more(document, " from %s to %s", vs_value_text(quantity, before).text,
                vs_value_text(quantity, after).text);
}

/* Under VS_CAUSE_BOTH the rest is what the two do together, so it is named already. */
static bool is_mostly_rest(const vs_pair *pair, int64_t change)
{
    int64_t rest = pair->split.rest;
    return (pair->cause == VS_CAUSE_REQUESTS || pair->cause == VS_CAUSE_ALLOCATOR) &&
           pair->split.known && vs_equal(pair->cause_of.name, "peak_reserved") &&
           (rest > 0) == (change > 0) && vs_magnitude(rest) > vs_magnitude(change) / 2;
}

static void say_reason(vs_document *document, const vs_pair *pair)
{
    const char *limit = pair->runs[VS_BASE]->spec.limit != pair->runs[VS_NEW]->spec.limit
                            ? "the changed limit"
                            : "the changed capacity";
    const char *const reasons[] = {
        [VS_CAUSE_REQUESTS] = "what the program requests",
        [VS_CAUSE_ALLOCATOR] = "the allocator",
        [VS_CAUSE_BOTH] = pair->only_limits_differ
                              ? "both the program's requests and a changed capacity or limit"
                              : "both the program's requests and the allocator",
        [VS_CAUSE_LIMIT] = limit,
    };
    if (pair->cause == VS_CAUSE_NONE || pair->cause == VS_CAUSE_UNKNOWN)
        return;
    int64_t change = pair->split.requests + pair->split.allocator + pair->split.rest;
    if (is_mostly_rest(pair, change))
        vs_say_more(document,
                    ", only partly because of %s: %s of the change comes from neither the "
                    "requests nor the allocator alone",
                    reasons[pair->cause], VS_SIZE(vs_magnitude(pair->split.rest)));
    else
        vs_say_more(document, ", because of %s", reasons[pair->cause]);
}

static const char *why_unknown(const vs_pair *pair)
{
    const vs_run *next = pair->runs[VS_NEW];
    unsigned coverage = next->coverage | pair->runs[VS_BASE]->coverage;
    if (pair->rank_counts[VS_NEW] < pair->rank_counts[VS_BASE])
        return "the new side has fewer ranks, and one that is missing may need the most";
    if (coverage & VS_COVERAGE_NO_HISTORY)
        return "a recording has no history of requests";
    if (coverage & VS_COVERAGE_BELOW_CACHE)
        return "a recording holds the driver calls of a cache, not tensors";
    if (coverage & VS_COVERAGE_OPEN_LIMIT)
        return "whether it runs out of memory depends on a limit that the recording shows only as "
               "a range";
    if (coverage & VS_COVERAGE_CUT_SHORT)
        return "a recording ends in an out-of-memory error, and does not show what the rest needs";
    return "a recording starts mid-run, and does not show what this policy would have cached";
}

void vs_say_pair_change(vs_document *document, const vs_pair *pair)
{
    const vs_run *base = pair->runs[VS_BASE];
    const vs_run *next = pair->runs[VS_NEW];
    if (pair->verdict == VS_TREND_UNKNOWN)
        vs_say_more(document, "%s", why_unknown(pair));
    else if (next->oom && vs_run_claims(next).fails)
        vs_say_more(document, "it %s runs out of memory, asking for %s",
                    base->oom ? "still" : "now", VS_SIZE(next->oom_size));
    else if (next->coverage & VS_COVERAGE_CUT_SHORT)
        vs_say_more(document, "its recording now ends in an out-of-memory error");
    else if (base->oom)
        vs_say_more(document, "it no longer runs out of memory, and peaks at %s",
                    VS_SIZE(next->metrics.peak_reserved));
    else
        say_movement(document, pair);
    if (!base->oom || !next->oom)
        say_reason(document, pair);
}

void vs_say_broken_rules(const vs_comparison_view *view, uint64_t broken)
{
    const char *separator = "";
    for (size_t i = 0; i < view->comparison->rule_count; i++) {
        if (!(broken >> i & 1))
            continue;
        vs_say_more(view->document, "%s%s", separator, view->comparison->rules[i].text);
        separator = ", ";
    }
}

static void say_pair(const vs_comparison_view *view, const vs_pair *pair)
{
    vs_say_pair_change(view->document, pair);
    vs_say_more(view->document, "%s",
                !pair->broken_rules                 ? ""
                : pair->verdict == VS_TREND_UNKNOWN ? "; so it cannot pass "
                                                    : "; it breaks ");
    vs_say_broken_rules(view, pair->broken_rules);
    vs_say_more(view->document, ".");
}

static void say_many(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_document *document = view->document;
    size_t worse = comparison->verdict_counts[VS_TREND_REGRESSION];
    size_t better = comparison->verdict_counts[VS_TREND_IMPROVEMENT];
    worse = worse ? worse : comparison->verdict_counts[VS_TREND_UNKNOWN];
    if (worse + better == 0) {
        size_t failing = comparison->pair_count - comparison->finished_pairs;
        vs_say(document, VS_PART_FINDING,
               "Unchanged: in %s%s pairs, peak reserved stays within 1%%", failing ? "" : "all ",
               VS_COUNT(comparison->finished_pairs));
        if (failing)
            vs_say_more(document, ", and in %s both runs are out of memory", VS_COUNT(failing));
        vs_say_more(document, ".");
        return;
    }
    const vs_pair *pair = comparison->worst_first[worse ? 0 : comparison->pair_count - 1];
    size_t count = worse ? worse : better;
    vs_say(document, VS_PART_FINDING, "%s in %s of %s pairs%s", OPENINGS[pair->verdict],
           VS_COUNT(count), VS_COUNT(comparison->pair_count),
           count == 1                          ? ", namely "
           : pair->verdict == VS_TREND_UNKNOWN ? ", such as "
           : worse                             ? ", the worst in "
                                               : ", the best in ");
    vs_say_run_name(document, view->naming, pair->runs[VS_NEW]);
    vs_say_more(document, ": ");
    say_pair(view, pair);
}

static size_t count_breaches(const vs_comparison *comparison, size_t rule)
{
    size_t count = 0;
    for (size_t i = 0; i < comparison->pair_count; i++)
        count += comparison->pairs[i].broken_rules >> rule & 1;
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        count += comparison->unpaired[i].broken_rules >> rule & 1;
    return count;
}

static void say_gate(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    vs_document *document = view->document;
    if (!comparison->gate_failed) {
        vs_say(document, VS_PART_TEXT, "The gate passes: nothing breaks ");
        vs_say_broken_rules(view, UINT64_MAX);
        vs_say_more(document, ".");
        return;
    }
    const char *separator = " ";
    vs_say(document, VS_PART_TEXT, "The gate fails:");
    if (comparison->pair_count == 0) {
        vs_say_more(document, " it found nothing to compare");
        separator = "; ";
    }
    if (comparison->unread) {
        vs_say_more(document, "%sit could not check every rank", separator);
        separator = "; ";
    }
    for (size_t i = 0; i < comparison->rule_count; i++) {
        size_t count = count_breaches(comparison, i);
        if (count == 0)
            continue;
        vs_say_more(document, "%s%s run%s %s", separator, VS_COUNT(count),
                    count == 1 ? " breaks" : "s break", comparison->rules[i].text);
        separator = "; ";
    }
    vs_say_more(document, ".");
}

static void say_dependence(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    size_t count = 0;
    for (size_t i = 0; i < comparison->pair_count; i++)
        count += comparison->pairs[i].depends_on_order;
    if (count == 0)
        return;
    vs_say(view->document, VS_PART_TEXT, "The verdict");
    if (comparison->pair_count > 1)
        vs_say_more(view->document, " of %s pair%s, marked *,", VS_COUNT(count), vs_plural(count));
    vs_say_more(view->document,
                " depends on the order in which the driver hands out addresses. It "
                "is given here for the default order%s.",
                comparison->rule_count ? ", which the gate follows" : "");
}

static void say_limit_dependence(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        const vs_run *run = comparison->pairs[i].runs[VS_NEW];
        if (!comparison->pairs[i].depends_on_limit)
            continue;
        const char *flag = run->spec.limit ? "limit" : "capacity";
        vs_say(view->document, VS_PART_TEXT, "The verdict%s",
               comparison->pair_count > 1 ? " of " : "");
        if (comparison->pair_count > 1)
            vs_say_run_name(view->document, view->naming, run);
        vs_say_more(view->document,
                    " depends on the %s, which the recording shows only as a range. It is given "
                    "here for %s; --%s settles it.",
                    flag, VS_SIZE(run->spec.limit ? run->spec.limit : run->spec.capacity), flag);
    }
}

/* A run that the gate misses matters more than that the others did no worse. */
static void say_missing(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    const vs_run *first = NULL;
    size_t count = 0;
    for (size_t i = comparison->unpaired_count; i-- > 0;) {
        const vs_unpaired *lone = &comparison->unpaired[i];
        if (lone->side == VS_BASE && lone->broken_rules) {
            first = lone->run;
            count++;
        }
    }
    if (!first)
        return;
    vs_say(view->document, VS_PART_FINDING, "Missing: '%s' lacks the run of %s under %s",
           comparison->names[VS_NEW], first->workload, first->policy);
    if (count > 1)
        vs_say_more(view->document, ", and %s more", VS_COUNT(count - 1));
    vs_say_more(view->document, ".");
}

void vs_say_comparison_finding(const vs_comparison_view *view)
{
    const vs_comparison *comparison = view->comparison;
    if (comparison->pair_count > 0 && comparison->verdict_counts[VS_TREND_REGRESSION] == 0)
        say_missing(view);
    if (comparison->pair_count == 0) {
        vs_say(view->document, VS_PART_FINDING,
               "Nothing to compare: no run of '%s' has a partner in '%s'.",
               view->comparison->names[VS_BASE], view->comparison->names[VS_NEW]);
    } else if (comparison->pair_count == 1) {
        vs_say(view->document, VS_PART_FINDING, "%s: ", OPENINGS[comparison->pairs->verdict]);
        say_pair(view, comparison->pairs);
    } else {
        say_many(view);
    }
    if (comparison->unread)
        vs_say_more(view->document, " That is without the ranks left out, which may need more.");
    if (comparison->rule_count > 0)
        say_gate(view);
    say_dependence(view);
    say_limit_dependence(view);
}
