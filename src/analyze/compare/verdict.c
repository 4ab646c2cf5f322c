#include "analyze/compare/verdict.h"

#include "base/array.h"
#include "base/text.h"
#include "model/run.h"

/* A change in peak reserved beyond this is a regression or an improvement. */
#define NOTABLE_SHARE (VS_WHOLE / 100)

const char *vs_trend_name(vs_trend trend)
{
    static const char *const names[] = {"unchanged", "improvement", "regression", "unknown"};
    return (size_t)trend < VS_COUNT_OF(names) ? names[trend] : NULL;
}

vs_run_outcome vs_outcome_under(const vs_run *run, vs_order order)
{
    vs_run_outcome outcome = {run->metrics, run->oom, run};
    if (order != VS_ORDER_MODEL) {
        outcome.metrics.peak_reserved = run->orders[order].peak_reserved;
        outcome.oom = run->orders[order].oom;
    }
    return outcome;
}

bool vs_run_shows(const vs_run *run, const vs_quantity *quantity)
{
    vs_claims claims = vs_run_claims(run);
    if (vs_is_min_capacity(quantity))
        return run->metrics.min_capacity != 0;
    return vs_equal(quantity->name, "peak_requested") ? claims.requests : claims.figures;
}

static bool is_cut_short(const vs_run_outcome *outcome)
{
    return outcome->run->coverage & VS_COVERAGE_CUT_SHORT;
}

static bool surely_fails(const vs_run_outcome *outcome)
{
    return outcome->oom && vs_run_claims(outcome->run).fails;
}

/* Rules */

typedef enum finding {
    HOLDS,
    UNPROVEN,
    BROKEN
} finding;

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

/* `base` is NULL for a new run with no partner. The figures of a run that failed stop at the
 * failure, so nothing counts as growth from it. */
static finding check_rule(const vs_rule *rule, const vs_run_outcome *base,
                          const vs_run_outcome *next)
{
    vs_claims claims = vs_run_claims(next->run);
    if (surely_fails(next))
        return BROKEN;
    if (next->oom || is_cut_short(next) || !claims.answers)
        return UNPROVEN;
    if (rule->kind == VS_RULE_FINISHES)
        return claims.fits ? HOLDS : UNPROVEN;
    if (!vs_run_shows(next->run, &rule->quantity))
        return UNPROVEN;
    uint64_t value = vs_quantity_of(&rule->quantity, &next->metrics);
    if (rule->kind == VS_RULE_CEILING)
        return exceeds(rule, value, rule->bound) ? BROKEN : HOLDS;
    if (!base || surely_fails(base) || is_cut_short(base))
        return HOLDS;
    if (base->oom || !vs_run_shows(base->run, &rule->quantity))
        return UNPROVEN;
    return grew_too_much(rule, vs_quantity_of(&rule->quantity, &base->metrics), value) ? BROKEN
                                                                                       : HOLDS;
}

/* A bit for each rule whose finding is at least this bad. */
static uint64_t find_rules(const vs_comparison *comparison, const vs_run_outcome *base,
                           const vs_run_outcome *next, finding least)
{
    uint64_t rules = 0;
    for (size_t i = 0; i < comparison->rule_count; i++)
        rules |= (uint64_t)(check_rule(&comparison->rules[i], base, next) >= least) << i;
    return rules;
}

static uint64_t all_rules(const vs_comparison *comparison)
{
    return comparison->rule_count ? UINT64_MAX >> (VS_RULE_LIMIT - comparison->rule_count) : 0;
}

static uint64_t broken_rules(const vs_comparison *comparison, const vs_run_outcome *base,
                             const vs_run_outcome *next)
{
    return find_rules(comparison, base, next, BROKEN);
}

/* Verdicts */

static bool are_comparable(const vs_run_outcome *base, const vs_run_outcome *next)
{
    return !base->oom && !next->oom && vs_run_claims(base->run).figures &&
           vs_run_claims(next->run).figures;
}

static vs_trend trend_of_peak(const vs_run_outcome *base, const vs_run_outcome *next)
{
    if (surely_fails(next) && base->oom)
        return VS_TREND_UNCHANGED;
    if (surely_fails(next) || (is_cut_short(next) && !is_cut_short(base)))
        return VS_TREND_REGRESSION;
    if (surely_fails(base) && !next->oom && vs_run_claims(next->run).fits)
        return VS_TREND_IMPROVEMENT;
    if (!are_comparable(base, next))
        return VS_TREND_UNKNOWN;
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
    if (!(base.oom && next.oom) && broken_rules(comparison, &base, &next))
        return VS_TREND_REGRESSION;
    vs_trend trend = trend_of_peak(&base, &next);
    /* A rank that is missing may be the worst. */
    if (pair->rank_counts[VS_NEW] < pair->rank_counts[VS_BASE] && trend != VS_TREND_REGRESSION)
        return VS_TREND_UNKNOWN;
    bool mends_a_rule = !next.oom && broken_rules(comparison, &next, &base) != 0;
    return trend == VS_TREND_UNCHANGED && mends_a_rule ? VS_TREND_IMPROVEMENT : trend;
}

/* With a steady peak, the verdict comes from a rule, and it is that change which wants a cause. */
static vs_quantity quantity_to_explain(const vs_comparison *comparison, const vs_run_outcome *base,
                                       const vs_run_outcome *next)
{
    uint64_t telling = broken_rules(comparison, base, next);
    telling = telling ? telling : broken_rules(comparison, next, base);
    vs_trend trend = trend_of_peak(base, next);
    bool steady = !next->oom && (trend == VS_TREND_UNCHANGED || trend == VS_TREND_UNKNOWN);
    for (size_t i = 0; steady && i < comparison->rule_count; i++) {
        const vs_quantity *quantity = &comparison->rules[i].quantity;
        bool is_known = !vs_is_min_capacity(quantity) ||
                        (base->metrics.min_capacity && next->metrics.min_capacity);
        if (telling >> i & 1 && quantity->name && is_known &&
            vs_quantity_of(quantity, &base->metrics) != vs_quantity_of(quantity, &next->metrics))
            return *quantity;
    }
    return vs_peak_reserved();
}

void vs_decide_pair(const vs_comparison *comparison, vs_pair *pair)
{
    vs_run_outcome base = vs_outcome_under(pair->runs[VS_BASE], VS_ORDER_MODEL);
    vs_run_outcome next = vs_outcome_under(pair->runs[VS_NEW], VS_ORDER_MODEL);
    pair->comparable = are_comparable(&base, &next);
    pair->broken_rules = find_rules(comparison, &base, &next, UNPROVEN);
    if (pair->rank_counts[VS_NEW] < pair->rank_counts[VS_BASE])
        pair->broken_rules = all_rules(comparison);
    pair->cause_of = quantity_to_explain(comparison, &base, &next);
    pair->verdict = verdict_under(comparison, pair, VS_ORDER_MODEL);
    bool orders_matter = vs_orders_matter(pair->runs[VS_BASE], pair->runs[VS_NEW]);
    for (vs_order order = 0; order < VS_ORDER_COUNT; order++) {
        pair->verdicts[order] =
            orders_matter ? verdict_under(comparison, pair, order) : pair->verdict;
        pair->depends_on_order |= pair->verdicts[order] != pair->verdict;
    }
}

void vs_decide_unpaired(const vs_comparison *comparison, vs_unpaired *lone, bool is_covered)
{
    vs_run_outcome outcome = vs_outcome_under(lone->run, VS_ORDER_MODEL);
    /* A what-if is a question about the program, not a run of it. */
    if (lone->superseded || is_covered || lone->run->spec.edits)
        return;
    lone->broken_rules = lone->side == VS_BASE ? all_rules(comparison)
                                               : find_rules(comparison, NULL, &outcome, UNPROVEN);
}

/* The summary */

static bool has_new_oom(const vs_pair *pair)
{
    return pair->verdict == VS_TREND_REGRESSION && pair->runs[VS_NEW]->oom &&
           !pair->runs[VS_BASE]->oom;
}

/* Higher is worse. */
static unsigned severity(const vs_pair *pair)
{
    if (has_new_oom(pair))
        return 6;
    if (pair->verdict == VS_TREND_REGRESSION)
        return pair->broken_rules ? 5 : 4;
    if (pair->verdict == VS_TREND_UNKNOWN)
        return 3;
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
    if (!pair->comparable)
        return;
    comparison->finished_pairs++;
    for (int side = 0; side < VS_SIDE_COUNT; side++)
        add_metrics(&comparison->totals[side], &pair->runs[side]->metrics);
}

bool vs_sum_up(vs_comparison *comparison)
{
    comparison->worst_first = vs_zeroed(comparison->pair_count, sizeof(const vs_pair *));
    if (!comparison->worst_first)
        return false;
    for (size_t i = 0; i < comparison->pair_count; i++) {
        comparison->worst_first[i] = &comparison->pairs[i];
        count_pair(comparison, &comparison->pairs[i]);
    }
    for (size_t i = 0; i < comparison->unpaired_count; i++)
        comparison->broken_rules |= comparison->unpaired[i].broken_rules;
    if (comparison->unread)
        comparison->broken_rules = all_rules(comparison);
    vs_sort(comparison->worst_first, comparison->pair_count, sizeof(const vs_pair *),
            compare_worst_first);
    comparison->gate_failed =
        comparison->rule_count > 0 && (comparison->broken_rules || comparison->pair_count == 0);
    return true;
}
