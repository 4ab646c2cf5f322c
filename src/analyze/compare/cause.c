/* The cause of a change, from the four corners of a square: each trace under each allocator.
 *
 * The pair's own runs are two of the corners. Where the sides share their requests or their
 * allocator, the other two need no replay.
 */
#include "analyze/compare/pair_analysis.h"
#include "analyze/compare/verdict.h"
#include "base/text.h"
#include "model/measured.h"
#include "model/run.h"

enum {
    NAMED_FROM_ONE_PART_IN = 10
};

typedef struct square {
    vs_pair_analysis *analysis;
    const vs_run *base;
    const vs_run *next;
    bool same_trace;
    bool same_requests;
    bool cut_short;      /* the requests are the same only as far as a failure lets them go */
    bool same_allocator; /* with its limits */

    /* The starting point, and where each of the two changes alone leads from it. */
    vs_run_outcome neither;
    vs_run_outcome new_requests;
    vs_run_outcome new_allocator;
} square;

const char *vs_cause_name(vs_cause cause)
{
    static const char *const names[] = {"none", "requests", "allocator",
                                        "both", "unknown",  "limit"};
    return (size_t)cause < VS_COUNT_OF(names) ? names[cause] : NULL;
}

/* What the sides share */

static bool stays_within(const vs_run *run, const vs_run_spec *limits)
{
    return (!limits->capacity || run->metrics.peak_device_used <= limits->capacity) &&
           (!limits->limit || run->metrics.peak_reserved <= limits->limit);
}

static bool felt_limits(const vs_run *run)
{
    return run->oom || run->metrics.retries || strstr(run->spec.allocator, "garbage_collection");
}

/* A run that never felt its own limits, and stayed within those of its partner, would have been the
 * same under them. Recordings of one card differ a little in what it could give. */
static bool share_limits(const vs_run *base, const vs_run *next)
{
    const vs_run_spec *first = &base->spec;
    const vs_run_spec *second = &next->spec;
    return first->total_memory == second->total_memory &&
           ((first->capacity == second->capacity && first->limit == second->limit) ||
            (!felt_limits(base) && stays_within(base, second)) ||
            (!felt_limits(next) && stays_within(next, first)));
}

static bool share_policy(const vs_run *base, const vs_run *next)
{
    return vs_equal(base->spec.allocator, next->spec.allocator) &&
           vs_equal(base->spec.binary_hash, next->spec.binary_hash);
}

static bool same_allocation(const vs_allocation *first, const vs_allocation *second)
{
    return first->size == second->size && first->stream == second->stream &&
           first->pool == second->pool;
}

/* Whether it failed is the allocator's doing, and a mark asks for nothing. */
static bool same_event(const vs_event *first, const vs_event *second)
{
    int kinds[] = {first->kind == VS_EVENT_FAILED ? VS_EVENT_ALLOCATE : first->kind,
                   second->kind == VS_EVENT_FAILED ? VS_EVENT_ALLOCATE : second->kind};
    return kinds[0] == kinds[1] && first->stream == second->stream &&
           (first->subject == second->subject || first->kind == VS_EVENT_MARK);
}

static bool share_requests(const vs_gpu *base, const vs_gpu *next)
{
    uint32_t failure = (uint32_t)vs_min(base->final_failure, next->final_failure);
    size_t events =
        failure == VS_NONE ? vs_max(base->events.count, next->events.count) : (size_t)failure + 1;
    if (events > vs_min(base->events.count, next->events.count) ||
        base->initial_blocks.count != next->initial_blocks.count)
        return false;
    for (size_t i = 0; i < events; i++) {
        if (!same_event(&base->events.items[i], &next->events.items[i]))
            return false;
    }
    for (size_t i = 0; i < vs_min(base->allocations.count, next->allocations.count); i++) {
        if (!same_allocation(&base->allocations.items[i], &next->allocations.items[i]))
            return false;
    }
    return true;
}

static vs_status compare_requests(square *sides)
{
    vs_pair_analysis *analysis = sides->analysis;
    sides->same_trace = *sides->base->spec.trace_hash &&
                        sides->base->spec.gpu == sides->next->spec.gpu &&
                        vs_equal(sides->base->spec.trace_hash, sides->next->spec.trace_hash);
    sides->same_requests = sides->same_trace;
    if (sides->same_trace)
        return VS_OK;
    VS_TRY(vs_pair_borrow(analysis, VS_BASE));
    VS_TRY(vs_pair_borrow(analysis, VS_NEW));
    const vs_gpu *base = analysis->gpus[VS_BASE];
    const vs_gpu *next = analysis->gpus[VS_NEW];
    sides->same_trace = base == next;
    sides->same_requests = sides->same_trace || share_requests(base, next);
    sides->cut_short = sides->same_requests && base->final_failure != next->final_failure;
    return VS_OK;
}

/* The corners */

static vs_status replay_corner(square *sides, vs_pair_side requests, vs_pair_side allocator,
                               vs_run_outcome *corner)
{
    vs_plan plan;
    vs_run *run = NULL;
    VS_TRY(vs_pair_borrow(sides->analysis, requests));
    vs_status status = vs_pair_plan(sides->analysis, requests, allocator, &plan);
    if (status == VS_OK)
        status = vs_plan_replay(&plan, &run, sides->analysis->error);
    if (status == VS_OK)
        *corner = (vs_run_outcome){run->metrics, run->oom};
    vs_run_free(run);
    vs_plan_close(&plan);
    if (status != VS_OK || !vs_is_min_capacity(&sides->analysis->pair->cause_of))
        return status;
    return vs_pair_find_min_capacity(sides->analysis, requests, allocator,
                                     &corner->metrics.min_capacity);
}

/* One side under its own allocator, like the other corners: simulated, and by today's model. */
static vs_status own_corner(square *sides, vs_pair_side side, vs_run_outcome *corner)
{
    const vs_run *run = sides->analysis->pair->runs[side];
    if (!(run->coverage & VS_COVERAGE_MID_RUN) &&
        (run->spec.model_version != VS_MODEL_VERSION || vs_is_measured(run)))
        return replay_corner(sides, side, side, corner);
    *corner = vs_outcome_under(run, VS_ORDER_MODEL);
    return VS_OK;
}

/* Whether a replay of either trace under either allocator would need a cache that is unknown. */
static bool corners_lack_cache(const square *sides)
{
    unsigned coverage = (sides->base->coverage | sides->next->coverage) & VS_COVERAGE_MID_RUN;
    return !vs_claims_of(coverage, sides->base->spec.allocator, false).figures ||
           !vs_claims_of(coverage, sides->next->spec.allocator, false).figures;
}

static vs_status find_corners(square *sides)
{
    sides->neither = vs_outcome_under(sides->base, VS_ORDER_MODEL);
    if (!sides->same_requests || !sides->same_allocator)
        VS_TRY(own_corner(sides, VS_BASE, &sides->neither));
    sides->new_requests = sides->new_allocator = sides->neither;
    if (sides->same_allocator)
        return sides->same_requests ? VS_OK : own_corner(sides, VS_NEW, &sides->new_requests);
    if (sides->same_trace || sides->cut_short)
        return own_corner(sides, VS_NEW, &sides->new_allocator);
    if (!sides->same_requests)
        VS_TRY(replay_corner(sides, VS_NEW, VS_BASE, &sides->new_requests));
    return replay_corner(sides, VS_BASE, VS_NEW, &sides->new_allocator);
}

/* Naming the cause */

static int64_t change_in(const vs_quantity *quantity, const vs_metrics *from, const vs_metrics *to)
{
    return vs_signed_change(vs_quantity_of(quantity, from), vs_quantity_of(quantity, to));
}

static vs_split split_change(const square *sides, const vs_quantity *quantity)
{
    const vs_metrics *start = &sides->neither.metrics;
    vs_split split = {true, change_in(quantity, start, &sides->new_requests.metrics),
                      change_in(quantity, start, &sides->new_allocator.metrics)};
    split.rest = change_in(quantity, &sides->base->metrics, &sides->next->metrics) -
                 split.requests - split.allocator;
    return split;
}

/* A part that works against the change makes none of it. */
static bool is_worth_naming(int64_t part, int64_t change)
{
    return part != 0 && (part > 0) == (change > 0) &&
           (vs_wide)vs_magnitude(part) * NAMED_FROM_ONE_PART_IN >= vs_magnitude(change);
}

static vs_cause cause_from(bool requests, bool allocator)
{
    return (vs_cause)((requests ? VS_CAUSE_REQUESTS : 0) | (allocator ? VS_CAUSE_ALLOCATOR : 0));
}

/* Whether one change alone leads to a corner that accounts for the pair's change, or part of it. */
static bool is_enough(const square *sides, const vs_run_outcome *corner, int64_t part,
                      int64_t change)
{
    if (sides->base->oom != sides->next->oom)
        return corner->oom == sides->next->oom;
    return corner->oom != sides->next->oom || is_worth_naming(part, change);
}

/* If neither change is enough alone, a new allocator had a part in it all the same. */
static vs_cause name_cause(const square *sides)
{
    vs_split split = split_change(sides, &sides->analysis->pair->cause_of);
    int64_t change = split.requests + split.allocator + split.rest;
    if (change == 0 && sides->base->oom == sides->next->oom)
        return VS_CAUSE_NONE;
    vs_cause differences = cause_from(!sides->same_requests, !sides->same_allocator);
    vs_cause enough = cause_from(is_enough(sides, &sides->new_requests, split.requests, change),
                                 is_enough(sides, &sides->new_allocator, split.allocator, change));
    return enough & differences || sides->same_allocator ? enough & differences : differences;
}

static vs_status note_gaps(const square *sides)
{
    const vs_pair_analysis *analysis = sides->analysis;
    bool finished = !sides->base->oom && !sides->next->oom;
    if (finished && sides->new_requests.oom)
        VS_TRY(vs_pair_note(analysis, "The new requests do not fit under the base allocator, so "
                                      "the change cannot be split."));
    if (finished && sides->new_allocator.oom)
        VS_TRY(vs_pair_note(analysis, "The base requests do not fit under the new allocator, so "
                                      "the change cannot be split."));
    bool differ = sides->base->metrics.peak_reserved != sides->next->metrics.peak_reserved ||
                  sides->base->oom != sides->next->oom;
    if (differ && sides->same_requests && sides->same_allocator)
        return vs_pair_note(analysis,
                            "The requests and the allocator are the same; the difference lies in "
                            "the driver's addresses, the device or the starting layout.");
    return VS_OK;
}

/* Two recordings that began mid-run differ in their caches too. Only what is live can be blamed. */
static vs_status name_without_corners(const square *sides)
{
    vs_pair *pair = sides->analysis->pair;
    const vs_metrics *base = &sides->base->metrics;
    const vs_metrics *next = &sides->next->metrics;
    int64_t live = vs_signed_change(base->peak_requested, next->peak_requested);
    int64_t change = vs_signed_change(base->peak_reserved, next->peak_reserved);
    if (pair->cause == VS_CAUSE_NONE)
        return VS_OK;
    if (sides->same_allocator && (live > 0) == (change >= 0) &&
        vs_magnitude(live) > vs_magnitude(change) / 2)
        pair->cause = VS_CAUSE_REQUESTS;
    return vs_pair_note(sides->analysis,
                        "A recording starts mid-run, with a cache that is neither requests nor "
                        "allocator, so the change cannot be split.");
}

static vs_status split_and_name(square *sides)
{
    vs_pair *pair = sides->analysis->pair;
    if (!sides->same_trace && corners_lack_cache(sides))
        return name_without_corners(sides);
    VS_TRY(find_corners(sides));
    vs_quantity peak = vs_peak_reserved();
    if (pair->comparable && !sides->neither.oom && !sides->new_requests.oom &&
        !sides->new_allocator.oom)
        pair->split = split_change(sides, &peak);
    pair->cause = name_cause(sides);
    if (pair->cause == VS_CAUSE_ALLOCATOR && pair->only_limits_differ)
        pair->cause = VS_CAUSE_LIMIT;
    return note_gaps(sides);
}

static vs_status find_divergence(square *sides)
{
    bool placed_alike = sides->same_trace && sides->base->digest == sides->next->digest &&
                        sides->base->metrics.peak_reserved == sides->next->metrics.peak_reserved &&
                        sides->base->oom == sides->next->oom;
    if (share_policy(sides->base, sides->next) || placed_alike || corners_lack_cache(sides))
        return VS_OK;
    VS_TRY(vs_pair_borrow(sides->analysis, VS_NEW));
    return vs_find_divergence(sides->analysis);
}

vs_status vs_find_cause(vs_pair_analysis *analysis)
{
    vs_pair *pair = analysis->pair;
    square sides = {analysis, pair->runs[VS_BASE], pair->runs[VS_NEW]};
    bool same_limits = share_limits(sides.base, sides.next);
    sides.same_allocator = same_limits && share_policy(sides.base, sides.next);
    pair->only_limits_differ = !same_limits && share_policy(sides.base, sides.next);
    if (!same_limits && !pair->only_limits_differ)
        VS_TRY(vs_pair_note(analysis, "The capacity or the limit changed too, and counts with the "
                                      "allocator."));
    if (!vs_same_profile(vs_run_profile(sides.base), vs_run_profile(sides.next)))
        VS_TRY(vs_pair_note(analysis, "The runs have different profiles, so their driver_us are "
                                      "those of different cards."));
    bool changed = sides.base->oom != sides.next->oom ||
                   change_in(&pair->cause_of, &sides.base->metrics, &sides.next->metrics) != 0;
    pair->cause = changed ? VS_CAUSE_UNKNOWN : VS_CAUSE_NONE;

    vs_status status = compare_requests(&sides);
    if (status != VS_OK)
        return vs_pair_tolerate(analysis, status, "the cause");
    if (!sides.same_trace)
        VS_TRY(vs_find_site_changes(analysis));
    if (pair->verdict == VS_TREND_UNKNOWN) {
        pair->cause = VS_CAUSE_UNKNOWN;
        return VS_OK;
    }
    status = split_and_name(&sides);
    if (status != VS_OK)
        return vs_pair_tolerate(analysis, status, "the cause");
    return vs_pair_tolerate(analysis, find_divergence(&sides), "where the allocators part");
}
