#include "analyze/fit/capacity_search.h"

#include "base/arith.h"
#include "base/text.h"

#define NO_END UINT64_MAX
#define LAST_STEP (VS_SIZE_LIMIT / VS_FIT_STEP - 1)
#define NO_GAP SIZE_MAX

/* What a pass costs beside its events, in events. */
enum {
    WORK_OF_STARTING = 1000,
    WORK_OF_A_PROCESS = 1000000,
    WORK_OF_A_DRIVER_CALL = 10
};

/* Gaps within about this many steps of the edge all count as near it. */
#define NEAR_STEPS 16.0

static uint64_t steps_to_hold(uint64_t size)
{
    return vs_min(size / VS_FIT_STEP + (size % VS_FIT_STEP != 0), LAST_STEP);
}

/* For a pass to have `size` to use, with the margin of its what-ifs to spare. */
static uint64_t steps_to_give(const vs_pass *pass, uint64_t size)
{
    uint64_t margin = pass->gpu->facts[VS_FACT_MARGIN];
    uint64_t steps = steps_to_hold(vs_plus_percent(size, margin));
    return steps + (steps < LAST_STEP && vs_less_percent(steps * VS_FIT_STEP, margin) < size);
}

/* Outside code may read the capacity, as bfc and cuda-async do. Where the size of the card is
 * assumed, a memory fraction follows the capacity, and so does the card once it is outgrown. */
static uint64_t find_blind_range(const vs_pass *pass)
{
    const vs_loaded_policy *loaded = pass->policy;
    const char *name = loaded->table.name;
    if (loaded->library || strstr(loaded->settings, "preallocate") ||
        !(vs_equal(name, "torch") || vs_equal(name, "cuda-malloc") || vs_equal(name, "rmm-pool")))
        return 0;
    vs_device_properties device = vs_pass_properties(pass);
    if (!device.total_is_assumed)
        return LAST_STEP;
    return strstr(loaded->settings, "memory_fraction") ? 0 : device.total_memory / VS_FIT_STEP;
}

vs_status vs_search_replay(const vs_capacity_search *search, uint64_t capacity,
                           vs_pass_result *result, vs_error *error)
{
    vs_pass pass = search->pass;
    pass.capacity = capacity;
    pass.reserved_only = true;
    vs_status status = vs_pass_run(&pass, result, error);
    if (status != VS_OK)
        vs_error_prefix(error, "policy '%s': ", pass.policy->name);
    free(result->measurements.items);
    result->measurements.items = NULL;
    result->measurements.count = result->measurements.capacity = 0;
    return status;
}

static vs_status work_at(vs_capacity_search *search, uint64_t step, vs_pass_result *result,
                         vs_error *error)
{
    VS_TRY(vs_search_replay(search, step * VS_FIT_STEP, result, error));
    search->work += (search->pass.policy->runner ? WORK_OF_A_PROCESS : WORK_OF_STARTING) +
                    result->events_done + search->pass.gpu->initial_blocks.count +
                    (result->metrics.device_allocs + result->metrics.syncs) * WORK_OF_A_DRIVER_CALL;
    return VS_OK;
}

/* Opening */

/* A policy that reads the capacity may need more than it took on an unlimited device. */
static vs_status find_top(vs_capacity_search *search, uint64_t *top, vs_error *error)
{
    vs_pass_result result;
    while (*top > search->blind_up_to) {
        VS_TRY(work_at(search, *top, &result, error));
        if (!result.oom)
            break;
        search->finishes = *top < LAST_STEP;
        if (!search->finishes)
            break;
        *top = vs_min(*top * 2, LAST_STEP);
    }
    return VS_OK;
}

vs_status vs_search_open(vs_capacity_search *search, const vs_pass *pass, uint64_t least,
                         vs_error *error)
{
    *search = (vs_capacity_search){.pass = *pass};
    search->pass.capacity = 0;
    search->blind_up_to = find_blind_range(&search->pass);
    vs_pass_result unlimited;
    VS_TRY(work_at(search, 0, &unlimited, error));
    search->finishes = !unlimited.oom;
    search->unlimited = unlimited.metrics;
    if (!search->finishes)
        return VS_OK;

    /* A capacity of 0 means none, so one step is the least that can be asked for. */
    uint64_t bottom = vs_max(steps_to_hold(least), 1);
    uint64_t used = vs_max(unlimited.metrics.peak_device_used, unlimited.metrics.peak_reserved);
    uint64_t top = vs_max(steps_to_give(pass, used), bottom);
    VS_TRY(find_top(search, &top, error));
    bool ok = VS_PUSH(&search->ranges, (vs_capacity_range){0, bottom - 1, false}) &&
              VS_PUSH(&search->ranges, (vs_capacity_range){top, NO_END, true});
    return ok ? VS_OK : vs_fail_no_memory(error);
}

void vs_search_close(vs_capacity_search *search)
{
    free(search->ranges.items);
    *search = (vs_capacity_search){0};
}

/* Probing. Gap `i` lies between ranges `i` and `i + 1`, and may be empty. */

static uint64_t gap_width(const vs_capacity_search *search, size_t gap)
{
    return search->ranges.items[gap + 1].low - search->ranges.items[gap].high - 1;
}

static vs_capacity_range range_around(const vs_capacity_search *search, uint64_t step,
                                      const vs_pass_result *result)
{
    vs_capacity_range range = {step, step, !result->oom};
    if (step > search->blind_up_to)
        return range;
    range.low = vs_min(step, steps_to_give(&search->pass, result->metrics.peak_device_used));
    uint64_t granted =
        result->least_refused ? steps_to_give(&search->pass, result->least_refused) : LAST_STEP;
    range.high = vs_max(step, vs_min(granted - 1, search->blind_up_to));
    return range;
}

static vs_status probe_gap(vs_capacity_search *search, size_t gap, uint64_t step, vs_error *error)
{
    vs_pass_result result;
    VS_TRY(work_at(search, step, &result, error));
    if (!VS_RESERVE(&search->ranges, 1))
        return vs_fail_no_memory(error);
    vs_capacity_range *above = &search->ranges.items[gap + 1];
    vs_capacity_range range = range_around(search, step, &result);
    range.low = vs_max(range.low, above[-1].high + 1);
    range.high = vs_min(range.high, above->low - 1);
    memmove(above + 1, above, (search->ranges.count++ - gap - 1) * sizeof *above);
    *above = range;
    return VS_OK;
}

vs_status vs_search_probe(vs_capacity_search *search, uint64_t capacity, vs_error *error)
{
    uint64_t step = capacity / VS_FIT_STEP;
    for (size_t gap = 0; gap + 1 < search->ranges.count; gap++) {
        if (search->ranges.items[gap].high < step && step < search->ranges.items[gap + 1].low)
            return probe_gap(search, gap, step, error);
    }
    return VS_OK;
}

/* Searching */

/* The gap with a failure below it and a fit above: the lowest such, or the highest. */
static size_t edge_gap(const vs_capacity_search *search, vs_goal goal)
{
    const vs_capacity_range *ranges = search->ranges.items;
    size_t gap = goal == VS_LOWEST_FIT ? 0 : search->ranges.count - 2;
    while (goal == VS_LOWEST_FIT && !ranges[gap + 1].fits)
        gap++;
    while (goal == VS_HIGHEST_FAILURE && ranges[gap].fits)
        gap--;
    return gap;
}

/* Exceptions grow rarer with distance from the edge, so a gap counts by its width against that
 * distance. NO_GAP if all that could matter are closed. */
static size_t most_promising_gap(const vs_capacity_search *search, vs_goal goal)
{
    const vs_capacity_range *ranges = search->ranges.items;
    size_t edge = edge_gap(search, goal);
    if (gap_width(search, edge) > 0)
        return edge;
    bool looks_down = goal == VS_LOWEST_FIT;
    size_t end = looks_down ? edge : search->ranges.count - 1;
    size_t best = NO_GAP;
    double best_promise = 0;
    for (size_t gap = looks_down ? 0 : edge + 1; gap < end; gap++) {
        uint64_t distance = looks_down ? ranges[edge].high - ranges[gap].high
                                       : ranges[gap + 1].low - ranges[edge + 1].low;
        double promise = (double)gap_width(search, gap) / ((double)distance + NEAR_STEPS);
        best = promise > best_promise ? gap : best;
        best_promise = promise > best_promise ? promise : best_promise;
    }
    return best;
}

vs_status vs_search_continue(vs_capacity_search *search, vs_goal goal, uint64_t budget,
                             vs_error *error)
{
    for (;;) {
        size_t gap = most_promising_gap(search, goal);
        if (gap == NO_GAP || (search->work >= budget && gap != edge_gap(search, goal)))
            return VS_OK;
        uint64_t middle = search->ranges.items[gap].high + 1 + gap_width(search, gap) / 2;
        VS_TRY(probe_gap(search, gap, middle, error));
    }
}

uint64_t vs_search_edge(const vs_capacity_search *search, vs_goal goal)
{
    return search->ranges.items[edge_gap(search, goal) + 1].low * VS_FIT_STEP;
}

bool vs_search_is_settled(const vs_capacity_search *search, vs_goal goal)
{
    return most_promising_gap(search, goal) == NO_GAP;
}

/* Safety */

/* If an order cannot finish at all, as may happen under a limit, no capacity is safe. */
static vs_status raise_safety(vs_capacity_search *search, uint64_t budget, uint64_t suspect,
                              vs_safety *safety, vs_error *error)
{
    if (!search->finishes) {
        safety->capacity = 0;
        return VS_OK;
    }
    VS_TRY(vs_search_probe(search, suspect, error));
    VS_TRY(vs_search_continue(search, VS_HIGHEST_FAILURE, vs_add_saturating(search->work, budget),
                              error));
    safety->capacity = vs_search_edge(search, VS_HIGHEST_FAILURE);
    safety->is_settled &= vs_search_is_settled(search, VS_HIGHEST_FAILURE);
    return VS_OK;
}

/* Each order need only be searched above the failures of those before it. */
vs_status vs_find_safety(vs_capacity_search *search, uint64_t budget, uint64_t suspect,
                         vs_safety *safety, vs_error *error)
{
    *safety = (vs_safety){.is_settled = true};
    vs_status status = raise_safety(search, budget, suspect, safety, error);
    if (search->pass.policy->table.flags & VS_POLICY_IGNORES_ADDRESSES)
        return status;
    vs_pass pass = search->pass;
    for (int order = VS_ORDER_MODEL + 1;
         status == VS_OK && safety->capacity && order < VS_ORDER_COUNT; order++) {
        vs_capacity_search other;
        pass.order = (vs_order)order;
        status = vs_search_open(&other, &pass, safety->capacity, error);
        if (status == VS_OK)
            status = raise_safety(&other, budget, suspect, safety, error);
        vs_search_close(&other);
    }
    return status;
}
