#include "analyze/compare/judge.h"

#include "base/array.h"
#include "model/run.h"

/* A change in peak reserved beyond this is a regression or an improvement. */
#define NOTABLE_SHARE (VS_WHOLE / 100)

const char *vs_trend_name(vs_trend trend)
{
    static const char *const names[] = {"unchanged", "improvement", "regression"};
    return (size_t)trend < VS_COUNT_OF(names) ? names[trend] : NULL;
}

vs_run_outcome vs_outcome_under(const vs_run *run, vs_order order)
{
    vs_run_outcome outcome = {run->metrics, run->oom};
    if (order != VS_ORDER_MODEL) {
        outcome.metrics.peak_reserved = run->orders[order].peak_reserved;
        outcome.oom = run->orders[order].oom;
    }
    return outcome;
}

/* Rules */

static bool exceeds(const vs_rule *rule, vs_wide value, vs_wide bound)
{
    return rule->inclusive ? value >= bound : value > bound;
}

static bool grew_too_much(const vs_rule *rule, uint64_t before, uint64_t after)
{
    if (after <= before)
        return after == before && rule->inclusive && rule->bound == 0;
    if (rule->kind == VS_RULE_GROWTH)
        return exceeds(rule, after - before, rule->bound);
    return exceeds(rule, (vs_wide)(after - before) * VS_WHOLE, (vs_wide)before * rule->bound);
}

/* The figures of a run that failed stop at the failure. So nothing counts as growth from it to one
 * that finishes; and a new failure cannot show that its peak stayed in bounds. */
static bool breaks_growth_rule(const vs_rule *rule, const vs_run_outcome *base,
                               const vs_run_outcome *next)
{
    if (base->oom && !next->oom)
        return false;
    if (next->oom && !base->oom && rule->quantity.field == vs_peak_reserved().field)
        return true;
    return grew_too_much(rule, vs_quantity_of(&rule->quantity, &base->metrics),
                         vs_quantity_of(&rule->quantity, &next->metrics));
}

/* Either outcome may be NULL, for a run with no partner. */
static bool breaks(const vs_rule *rule, const vs_run_outcome *base, const vs_run_outcome *next)
{
    if (!next)
        return rule->kind == VS_RULE_MISSING;
    switch (rule->kind) {
    case VS_RULE_CEILING:
        return exceeds(rule, vs_quantity_of(&rule->quantity, &next->metrics), rule->bound);
    case VS_RULE_GROWTH:
    case VS_RULE_RELATIVE_GROWTH:
        return base && breaks_growth_rule(rule, base, next);
    case VS_RULE_NEW_OOM:
        return next->oom && !(base && base->oom);
    case VS_RULE_ANY_OOM:
        return next->oom;
    case VS_RULE_MISSING:
        break;
    }
    return false;
}

static uint64_t broken_rules(const vs_comparison *comparison, const vs_run_outcome *base,
                             const vs_run_outcome *next)
{
    uint64_t broken = 0;
    for (size_t i = 0; i < comparison->rule_count; i++)
        broken |= (uint64_t)breaks(&comparison->rules[i], base, next) << i;
    return broken;
}

/* Verdicts */

static vs_trend trend_of_peak(const vs_run_outcome *base, const vs_run_outcome *next)
{
    if (base->oom != next->oom)
        return next->oom ? VS_TREND_REGRESSION : VS_TREND_IMPROVEMENT;
    uint64_t before = base->metrics.peak_reserved;
    int64_t change = vs_signed_change(before, next->metrics.peak_reserved);
    if ((vs_wide)vs_magnitude(change) * VS_WHOLE <= (vs_wide)before * NOTABLE_SHARE)
        return VS_TREND_UNCHANGED;
    return change > 0 ? VS_TREND_REGRESSION : VS_TREND_IMPROVEMENT;
}

static vs_trend verdict_under(const vs_comparison *comparison, const vs_pair *pair, vs_order order)
{
    vs_run_outcome base = vs_outcome_under(pair->runs[VS_BASE], order);
    vs_run_outcome next = vs_outcome_under(pair->runs[VS_NEW], order);
    if (broken_rules(comparison, &base, &next))
        return VS_TREND_REGRESSION;
    vs_trend trend = trend_of_peak(&base, &next);
    bool mends_a_rule = broken_rules(comparison, &next, &base) != 0;
    return trend == VS_TREND_UNCHANGED && mends_a_rule ? VS_TREND_IMPROVEMENT : trend;
}

/* With a steady peak, the verdict comes from a rule, and it is that change which wants a cause. */
static vs_quantity quantity_to_explain(const vs_comparison *comparison, const vs_run_outcome *base,
                                       const vs_run_outcome *next)
{
    uint64_t telling = broken_rules(comparison, base, next);
    telling = telling ? telling : broken_rules(comparison, next, base);
    bool steady = trend_of_peak(base, next) == VS_TREND_UNCHANGED;
    for (size_t i = 0; steady && i < comparison->rule_count; i++) {
        const vs_quantity *quantity = &comparison->rules[i].quantity;
        if (telling >> i & 1 && quantity->name &&
            vs_quantity_of(quantity, &base->metrics) != vs_quantity_of(quantity, &next->metrics))
            return *quantity;
    }
    return vs_peak_reserved();
}

void vs_judge_pair(const vs_comparison *comparison, vs_pair *pair)
{
    vs_run_outcome base = vs_outcome_under(pair->runs[VS_BASE], VS_ORDER_MODEL);
    vs_run_outcome next = vs_outcome_under(pair->runs[VS_NEW], VS_ORDER_MODEL);
    pair->broken_rules = broken_rules(comparison, &base, &next);
    pair->cause_of = quantity_to_explain(comparison, &base, &next);
    pair->verdict = verdict_under(comparison, pair, VS_ORDER_MODEL);
    bool orders_matter = vs_orders_matter(pair->runs[VS_BASE], pair->runs[VS_NEW]);
    for (vs_order order = 0; order < VS_ORDER_COUNT; order++) {
        pair->verdicts[order] =
            orders_matter ? verdict_under(comparison, pair, order) : pair->verdict;
        pair->depends_on_order |= pair->verdicts[order] != pair->verdict;
    }
}

void vs_judge_unpaired(const vs_comparison *comparison, vs_unpaired *lone)
{
    vs_run_outcome outcome = vs_outcome_under(lone->run, VS_ORDER_MODEL);
    if (!lone->superseded)
        lone->broken_rules = lone->side == VS_BASE ? broken_rules(comparison, &outcome, NULL)
                                                   : broken_rules(comparison, NULL, &outcome);
}

/* The summary */

static bool has_new_oom(const vs_pair *pair)
{
    return pair->runs[VS_NEW]->oom && !pair->runs[VS_BASE]->oom;
}

/* Higher is worse. */
static unsigned severity(const vs_pair *pair)
{
    if (has_new_oom(pair))
        return 5;
    if (pair->verdict == VS_TREND_REGRESSION)
        return pair->broken_rules ? 4 : 3;
    if (pair->verdict == VS_TREND_UNCHANGED)
        return 2;
    return pair->runs[VS_BASE]->oom == pair->runs[VS_NEW]->oom;
}

static vs_wide growth_factor(const vs_pair *pair)
{
    uint64_t before = vs_max(pair->runs[VS_BASE]->metrics.peak_reserved, 1);
    return (vs_wide)vs_max(pair->runs[VS_NEW]->metrics.peak_reserved, 1) * VS_WHOLE / before;
}

static int compare_worst_first(const void *a, const void *b)
{
    const vs_pair *first = *(const vs_pair *const *)a;
    const vs_pair *second = *(const vs_pair *const *)b;
    if (severity(first) != severity(second))
        return vs_compare(severity(second), severity(first));
    if (growth_factor(first) != growth_factor(second))
        return growth_factor(first) > growth_factor(second) ? -1 : 1;
    return (first > second) - (first < second);
}

static void add_metrics(vs_metrics *total, const vs_metrics *more)
{
    const vs_metric_field *field;
    for (size_t i = 0; (field = vs_metric_field_at(i)); i++)
        vs_metric_set(total, field,
                      vs_add_saturating(vs_metric_get(total, field), vs_metric_get(more, field)));
}

static void count_pair(vs_comparison *comparison, const vs_pair *pair)
{
    comparison->verdict_counts[pair->verdict]++;
    comparison->new_ooms += has_new_oom(pair);
    comparison->broken_rules |= pair->broken_rules;
    if (pair->runs[VS_BASE]->oom || pair->runs[VS_NEW]->oom)
        return;
    comparison->finished_pairs++;
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        add_metrics(&comparison->totals[side], &pair->runs[side]->metrics);
}

bool vs_sum_up(vs_comparison *comparison)
{
    const vs_pair **outdated = comparison->worst_first;
    *comparison = (vs_comparison){
        .pairs = comparison->pairs,
        .pair_count = comparison->pair_count,
        .unpaired = comparison->unpaired,
        .unpaired_count = comparison->unpaired_count,
        .rules = comparison->rules,
        .rule_count = comparison->rule_count,
    };
    free(outdated);
    comparison->worst_first = vs_zeroed(comparison->pair_count, sizeof(const vs_pair *));
    if (!comparison->worst_first)
        return false;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        comparison->worst_first[i] = &comparison->pairs[i];
        count_pair(comparison, &comparison->pairs[i]);
    }
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        comparison->broken_rules |= comparison->unpaired[i].broken_rules;
    vs_sort(comparison->worst_first, comparison->pair_count, sizeof(const vs_pair *),
            compare_worst_first);
    comparison->gate_failed =
        comparison->rule_count > 0 && (comparison->broken_rules || comparison->pair_count == 0);
    return true;
}
