/* The searches of fit and tune, against a replay at every capacity, on random traces. */
#include <stdlib.h>

#include "base/arith.h"
#include "support/random_trace.h"
#include "support/tap.h"

enum {
    SEEDS = 5
};

static vs_trace *small_trace(uint64_t seed)
{
    return random_trace(&(random_trace_options){.seed = seed,
                                                .requests = 200,
                                                .live_blocks = 12,
                                                .streams = 1 + seed % 2,
                                                .private_pools = seed % 3 == 0,
                                                .largest = 128 * VS_MIB,
                                                .survives_failure = seed % 4 == 0});
}

static vs_run *replay_in(const vs_trace *trace, const char *policy, uint64_t capacity)
{
    vs_error error;
    vs_run *run;
    vs_replay_options options = {.policy = policy, .conditions.capacity = capacity};
    REQUIRE_OK(vs_replay(trace, &options, &run, &error), &error);
    return run;
}

typedef struct edges {
    uint64_t least;
    uint64_t safe;
} edges;

static edges try_every_capacity(const vs_trace *trace, const char *policy, uint64_t most)
{
    edges found = {0, VS_FIT_STEP};
    for (uint64_t capacity = VS_FIT_STEP; capacity <= most; capacity += VS_FIT_STEP) {
        vs_run *run = replay_in(trace, policy, capacity);
        if (!run->oom && found.least == 0)
            found.least = capacity;
        for (int order = 0; order < VS_ORDER_COUNT; order++)
            found.safe = run->orders[order].oom ? capacity + VS_FIT_STEP : found.safe;
        vs_run_free(run);
    }
    return found;
}

/* Returns whether some capacity above the least one fails. */
static bool check_fit(const vs_trace *trace, const char *policy)
{
    vs_error error;
    vs_fits *fits;
    vs_batch batch = {&(vs_input){.trace = trace}, 1, &policy, 1};
    REQUIRE_OK(vs_find_fits(&batch, &(vs_fit_options){.exhaustive = true}, &fits, &error), &error);
    const vs_fit *fit = fits->items[0];
    edges truth = try_every_capacity(trace, policy, fit->need.peak_reserved + 64 * VS_MIB);
    EXPECT(fit->exhaustive);
    if (!EXPECT_EQUAL(fit->need.min_capacity, truth.least) ||
        !EXPECT_EQUAL(fit->need.safe_capacity, truth.safe))
        tap_comment("with %s", policy);
    vs_fits_free(fits);
    return truth.safe > truth.least;
}

static void skipping_capacities_changes_no_answer(void)
{
    static const char *const policies[] = {
        "torch@2.11",
        "torch@2.11,max_split_size_mb:21",
        "torch@2.11,expandable_segments:True",
        "torch@1.0",
        "cuda-malloc",
        "rmm-pool",
        "cuda-async",
    };
    size_t uneven = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        vs_trace *trace = small_trace(seed);
        for (size_t i = 0; i < VS_COUNT_OF(policies); i++)
            uneven += check_fit(trace, policies[i]);
        vs_trace_free(trace);
    }
    tap_comment("%zu fits were not monotonic", uneven);
    EXPECT(uneven > 0);
}

static void check_candidate(const vs_trace *trace, const vs_candidate *candidate)
{
    vs_run *at_edge = replay_in(trace, candidate->need.policy, candidate->need.min_capacity);
    vs_run *below =
        replay_in(trace, candidate->need.policy, candidate->need.min_capacity - VS_FIT_STEP);
    vs_run *unlimited = replay_in(trace, candidate->need.policy, 0);
    EXPECT(!at_edge->oom && below->oom);
    EXPECT_EQUAL(candidate->effort.syncs, at_edge->metrics.syncs);
    EXPECT_EQUAL(candidate->effort.driver_us, at_edge->metrics.driver_us);
    EXPECT_EQUAL(candidate->need.peak_reserved, unlimited->metrics.peak_reserved);
    vs_run_free(at_edge);
    vs_run_free(below);
    vs_run_free(unlimited);
}

static void note_progress(void *context, size_t done, size_t total)
{
    size_t *latest = context;
    EXPECT(done == *latest + 1 && done <= total);
    *latest = done;
}

static void a_replay_bears_out_every_candidate(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        vs_trace *trace = small_trace(seed);
        vs_error error;
        vs_tunings *tunings;
        size_t progress = 0;
        vs_batch batch = {&(vs_input){.trace = trace}, 1, .workers = {3, note_progress, &progress}};
        REQUIRE_OK(vs_tune(&batch, &(vs_tune_options){0}, &tunings, &error), &error);
        const vs_tuning *tuning = tunings->items[0];
        EXPECT(progress >= tuning->settings_tried);
        size_t current = 0;
        for (size_t i = 0; i < tuning->candidate_count; i++) {
            const vs_candidate *candidate = &tuning->candidates[i];
            check_candidate(trace, candidate);
            current += candidate->is_current;
            /* The choice may need more only where it caches much less. */
            const vs_need *chosen = &tuning->candidates->need;
            if (candidate->is_current)
                EXPECT(chosen->min_capacity <= candidate->need.min_capacity ||
                       chosen->peak_reserved < candidate->need.peak_reserved);
        }
        EXPECT_EQUAL(current, 1);
        vs_tunings_free(tunings);
        vs_trace_free(trace);
    }
}

int main(void)
{
    RUN(skipping_capacities_changes_no_answer);
    RUN(a_replay_bears_out_every_candidate);
    return tap_finish();
}
