/* Working out what `recorded` stands for, by trying what the file leaves open.
 *
 * A snapshot names neither its release nor its capacity. Each candidate is replayed, and the one
 * that follows the recorded addresses furthest wins. The usual file needs a single trial. If none
 * reproduces the recording, bolder guesses are tried, of which only one that does is accepted.
 */
#include <inttypes.h>

#include "base/arith.h"
#include "base/text.h"
#include "replay/plan.h"

#define DEFAULT_ALLOCATOR "torch"
#define PERFECT UINT64_MAX

/* Mapped pages can pass a limit by up to a large page. */
#define LIMIT_OVERSHOOT (20 * VS_MIB)

enum {
    LIMIT_GRID = 16,
    LIMIT_ROUNDS = 4
};

typedef struct search {
    vs_plan *plan;
    vs_pass start;
    uint64_t best_score; /* 0 before the first trial */
    bool guessing;       /* only a perfect trial can win */
    bool room_varies;
    uint64_t max_split_mb; /* 0 is as the trace says */
    vs_error *error;
} search;

/* Higher is better: first how far the addresses agree, then how many do. */
static vs_status score(const vs_pass *candidate, uint64_t *points, vs_error *error)
{
    vs_pass pass = *candidate;
    pass.device = NULL;
    pass.check = false;
    vs_pass_result result;
    vs_status status = vs_pass_run(&pass, &result, error);
    uint64_t followed = result.match.has_mismatch ? result.match.event : result.events_done;
    *points =
        vs_pass_reproduces(&pass, &result) ? PERFECT : (followed << 32 | result.match.matched) + 1;
    vs_pass_result_clear(&result);
    return status;
}

/* Makes `candidate` the plan's pass if it is the best so far. */
static vs_status try_pass(search *trials, vs_pass candidate, uint64_t *points)
{
    *points = 0;
    if (trials->best_score == PERFECT)
        return VS_OK;
    vs_status status = score(&candidate, points, trials->error);
    if (status != VS_OK && status != VS_NO_MEMORY && candidate.adopt) {
        /* The recorded layout is one that this allocator could not have made. */
        candidate.adopt = false;
        status = score(&candidate, points, trials->error);
    }
    if (status == VS_OK && *points > trials->best_score &&
        (*points == PERFECT || !trials->guessing)) {
        trials->best_score = *points;
        trials->plan->pass = candidate;
    }
    return status;
}

/* Garbage collection, and the cap on expandable segments, depend on the exact limit, so the lower
 * bound will not do for them. Zooms in on the best point of a grid. */
static vs_status try_limits(search *trials, vs_pass candidate, uint64_t low, uint64_t high)
{
    for (int round = 0; round < LIMIT_ROUNDS && high > low; round++) {
        uint64_t step = vs_round_up((high - low) / LIMIT_GRID + 1, VS_MIB / 2);
        uint64_t best_limit = low;
        uint64_t best_points = 0;
        for (candidate.limit = low; candidate.limit < high + step; candidate.limit += step) {
            uint64_t points;
            VS_TRY(try_pass(trials, candidate, &points));
            best_limit = points > best_points ? candidate.limit : best_limit;
            best_points = vs_max(best_points, points);
        }
        low = vs_max(low, vs_subtract_saturating(best_limit, step));
        high = step > VS_MIB / 2 ? vs_min(high, best_limit + step) : low;
    }
    return VS_OK;
}

static vs_status try_capacity_and_limit(search *trials, vs_pass candidate)
{
    const uint64_t *facts = candidate.gpu->facts;
    uint64_t low = facts[VS_FACT_CAPACITY_LOW];
    uint64_t points;
    vs_pass as_capacity = candidate;
    vs_pass as_limit = candidate;
    as_capacity.capacity = as_limit.limit = low;
    as_capacity.room_varies = trials->room_varies;
    if (trials->guessing)
        return try_pass(trials, as_capacity, &points);
    VS_TRY(try_pass(trials, facts[VS_FACT_LIMITED] ? as_limit : as_capacity, &points));
    VS_TRY(try_pass(trials, facts[VS_FACT_LIMITED] ? as_capacity : as_limit, &points));

    const vs_loaded_policy *loaded = candidate.policy;
    if (!vs_policy_collects_garbage(loaded) && !strstr(loaded->settings, "expandable"))
        return VS_OK;
    uint64_t lowest = vs_max(VS_MIB, vs_subtract_saturating(low, LIMIT_OVERSHOOT));
    return try_limits(trials, candidate, lowest, vs_max(low, facts[VS_FACT_CAPACITY_HIGH]));
}

/* Takes over `loaded`. */
static vs_status try_choice(search *trials, vs_loaded_policy *loaded)
{
    vs_plan *plan = trials->plan;
    vs_pass candidate = trials->start;
    candidate.policy = loaded;
    candidate.adopt = loaded->table.adopt && candidate.gpu->initial_segments.count > 0 &&
                      vs_pass_is_simulated(&candidate);
    uint64_t points;
    vs_status status = plan->limit_inferred ? try_capacity_and_limit(trials, candidate)
                                            : try_pass(trials, candidate, &points);
    bool won = plan->pass.policy == loaded;
    vs_policy_unload(won ? plan->policy : loaded);
    plan->policy = won ? loaded : plan->policy;
    return status;
}

/* A release that lacks one of the recorded settings is no candidate, and no error. */
static vs_status try_version(search *trials, const char *allocator, const char *version)
{
    const char *settings = vs_trace_property(trials->start.trace, VS_PROPERTY_SETTINGS);
    char guess[48] = "";
    if (trials->max_split_mb)
        (void)snprintf(guess, sizeof guess, ",max_split_size_mb:%" PRIu64, trials->max_split_mb);
    char *text = vs_format("%s%s%s%s,%s", allocator, *version ? "@" : "", version, guess, settings);
    if (!text)
        return vs_fail_no_memory(trials->error);
    vs_loaded_policy *loaded;
    vs_load_options options = {.built_in_only = true};
    vs_status status = vs_policy_load(text, &options, &loaded, trials->error);
    free(text);
    if (status == VS_OK)
        return try_choice(trials, loaded);
    return status == VS_BAD_INPUT ? VS_OK : status;
}

static bool is_possible(const vs_trace *trace, const char *version)
{
    const char *oldest = vs_trace_property(trace, VS_PROPERTY_OLDEST_VERSION);
    const char *newest = vs_trace_property(trace, VS_PROPERTY_NEWEST_VERSION);
    return vs_compare_versions(version, oldest) >= 0 &&
           (!*newest || vs_compare_versions(version, newest) <= 0);
}

/* Newest first, and only one of those that behave alike. */
static vs_status try_releases(search *trials, const vs_policy *table, bool any_release)
{
    vs_release release;
    size_t count = 0;
    while (table->release(count, &release))
        count++;
    bool has_addresses = trials->start.gpu->addressed_count > 0;
    const char *tried_like = "";
    while (count-- > 0 && trials->best_score != PERFECT && (has_addresses || !trials->best_score)) {
        table->release(count, &release);
        if (vs_equal(release.behaves_like, tried_like) ||
            !(any_release || is_possible(trials->start.trace, release.name)))
            continue;
        tried_like = release.behaves_like;
        VS_TRY(try_version(trials, table->name, release.name));
    }
    return VS_OK;
}

/* Snapshots name their settings from 2.3 on; profiler traces never do. */
static bool hides_max_split(const vs_trace *trace)
{
    const char *oldest = vs_trace_property(trace, VS_PROPERTY_OLDEST_VERSION);
    return vs_equal(vs_trace_property(trace, VS_PROPERTY_ALLOCATOR), "torch") && *oldest &&
           vs_compare_versions(oldest, "2.3") < 0 && !(trace->flags & VS_TRACE_LOSSY) &&
           !strstr(vs_trace_property(trace, VS_PROPERTY_SETTINGS), "max_split_size_mb");
}

/* Other processes and libraries take memory and give it back while a program runs. And of the
 * settings that an older file leaves out, max_split_size_mb is the one that sizes do not betray. */
static vs_status try_guesses(search *trials, const vs_policy *table)
{
    static const uint64_t usual_max_splits[] = {128, 512, 256, 64,  32,  1024, 2048, 4096,
                                                24,  50,  100, 200, 500, 1000, 8192};
    trials->guessing = true;
    if (trials->plan->limit_inferred) {
        trials->room_varies = true;
        VS_TRY(try_releases(trials, table, false));
        trials->room_varies = false;
    }
    for (size_t i = 0; hides_max_split(trials->start.trace) && i < VS_COUNT_OF(usual_max_splits);
         i++) {
        trials->max_split_mb = usual_max_splits[i];
        VS_TRY(try_releases(trials, table, false));
    }
    return VS_OK;
}

/* Past the first mismatch, addresses agree only by luck. Collection starts as soon as its threshold
 * is passed, so of the limits that get equally far, the top of the range is the nearest. */
static vs_status settle_collection_limit(search *trials)
{
    vs_plan *plan = trials->plan;
    vs_pass top = plan->pass;
    if (!plan->limit_inferred || trials->best_score == PERFECT || !top.limit ||
        !vs_policy_collects_garbage(top.policy))
        return VS_OK;
    uint64_t points;
    top.limit = vs_max(top.limit, top.gpu->facts[VS_FACT_CAPACITY_HIGH]);
    VS_TRY(score(&top, &points, trials->error));
    if (points >> 32 >= trials->best_score >> 32)
        plan->pass = top;
    return VS_OK;
}

void vs_plan_drop_oversized_layout(vs_plan *plan)
{
    vs_pass *pass = &plan->pass;
    uint64_t size = 0;
    uint64_t overshoot = 0;
    VS_EACH (segment, &pass->gpu->initial_segments) {
        size = vs_add_saturating(size, segment->size);
        overshoot = segment->flags & VS_SEGMENT_EXPANDABLE ? LIMIT_OVERSHOOT : overshoot;
    }
    bool exceeds = (pass->capacity && size > pass->capacity) ||
                   (pass->limit && size > pass->limit + overshoot);
    plan->dropped_layout = plan->limit_given && pass->adopt && exceeds;
    pass->adopt &= !plan->dropped_layout;
}

/* At the least that reproduces a failure, no cure may have space to work. The middle of the range
 * stands for the real capacity or limit then, if it follows the recording as well. */
static vs_status take_middle_of_range(search *trials)
{
    vs_pass middle = trials->plan->pass;
    uint64_t *bound = middle.limit ? &middle.limit : &middle.capacity;
    uint64_t high = middle.gpu->facts[VS_FACT_CAPACITY_HIGH];
    if (!trials->plan->limit_inferred || middle.gpu->failure_count == 0 || middle.room_varies ||
        high <= *bound)
        return VS_OK;
    uint64_t points;
    *bound += (high - *bound) / 2;
    VS_TRY(score(&middle, &points, trials->error));
    if (points == PERFECT || trials->best_score != PERFECT)
        trials->plan->pass = middle;
    return VS_OK;
}

vs_status vs_plan_recorded(vs_plan *plan, vs_error *error)
{
    vs_pass *pass = &plan->pass;
    const char *allocator = vs_trace_property(pass->trace, VS_PROPERTY_ALLOCATOR);
    plan->assumed_allocator = *allocator == '\0';
    allocator = plan->assumed_allocator ? DEFAULT_ALLOCATOR : allocator;

    search trials = {.plan = plan, .start = *pass, .error = error};
    const vs_policy *table = vs_policy_named(allocator);
    if (table && table->release) {
        VS_TRY(try_releases(&trials, table, false));
        if (!plan->policy)
            VS_TRY(try_releases(&trials, table, true));
        if (plan->policy && !plan->limit_given && !(pass->trace->flags & VS_TRACE_EDITED))
            VS_TRY(try_guesses(&trials, table));
    }
    if (!plan->policy)
        VS_TRY(try_version(&trials, allocator, ""));
    if (!plan->policy) {
        vs_error_prefix(error, "cannot model the recorded allocator: ");
        return VS_BAD_INPUT;
    }
    plan->reproduces = trials.best_score == PERFECT;
    VS_TRY(settle_collection_limit(&trials));
    return take_middle_of_range(&trials);
}
