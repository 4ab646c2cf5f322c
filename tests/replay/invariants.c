/* Every bundled policy on seeded random traces, with the checker on at every event. */
#include "base/arith.h"
#include "base/text.h"
#include "support/random_trace.h"
#include "support/tap.h"

enum {
    SEEDS = 6,
    REQUESTS = 1200
};

static const char *const TORCH_VARIANTS[] = {
    "torch@1.0",
    "torch@1.2",
    "torch@1.13,roundup_power2_divisions:4",
    "torch@2.11",
    "torch@2.11,expandable_segments:True",
    "torch@2.11,max_split_size_mb:32",
    "torch@2.11,garbage_collection_threshold:0.5",
    "torch@2.11,roundup_power2_divisions:[16:1,64:4,>:8]",
    "torch@2.11,expandable_segments:True,max_split_size_mb:64,large_segment_size_mb:32",
    "torch@2.12,expandable_segments:True,garbage_collection_threshold:0.7",
};

static vs_trace *trace_for(uint64_t seed)
{
    return random_trace(&(random_trace_options){.seed = seed,
                                                .requests = REQUESTS,
                                                .streams = 1 + (uint32_t)seed % 3,
                                                .private_pools = (uint32_t)seed % 2 * 3,
                                                .empties_cache = true,
                                                .survives_failure = true});
}

static vs_run *checked_run(const vs_trace *trace, const char *policy, vs_conditions conditions)
{
    vs_run *run;
    vs_error error;
    vs_replay_options options = {.policy = policy, .conditions = conditions, .check = true};
    REQUIRE_OK(vs_replay(trace, &options, &run, &error), &error);
    return run;
}

static void expect_consistent(const vs_run *run)
{
    const vs_metrics *metrics = &run->metrics;
    EXPECT(metrics->peak_requested <= metrics->peak_active);
    EXPECT(metrics->peak_allocated <= metrics->peak_active);
    EXPECT(metrics->peak_active <= metrics->peak_reserved);
    EXPECT(metrics->final_allocated <= metrics->final_reserved);
    EXPECT(run->spec.capacity == 0 || metrics->peak_device_used <= run->spec.capacity);

    vs_sample peak = {0};
    for (size_t i = 0; i < run->sample_count; i++) {
        peak.reserved = vs_max(peak.reserved, run->samples[i].reserved);
        peak.allocated = vs_max(peak.allocated, run->samples[i].allocated);
    }
    EXPECT_EQUAL(peak.reserved, metrics->peak_reserved);
    EXPECT_EQUAL(peak.allocated, metrics->peak_allocated);
}

/* With no bound, on a card that is too small for its cache, and under such a limit. */
static void exercise(const char *policy)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        vs_trace *trace = trace_for(seed);
        vs_run *unbounded = checked_run(trace, policy, (vs_conditions){0});
        uint64_t tight = (unbounded->metrics.peak_active + unbounded->metrics.peak_reserved) / 2;
        vs_run *runs[] = {unbounded, checked_run(trace, policy, (vs_conditions){.capacity = tight}),
                          checked_run(trace, policy, (vs_conditions){.limit = tight})};
        EXPECT(!unbounded->oom);
        for (size_t i = 0; i < VS_COUNT_OF(runs); i++) {
            expect_consistent(runs[i]);
            vs_run_free(runs[i]);
        }
        vs_trace_free(trace);
    }
}

static void every_bundled_policy_keeps_the_invariants(void)
{
    for (size_t i = 0; vs_policy_at(i); i++) {
        if (vs_policy_at(i)->allocate)
            exercise(vs_policy_at(i)->name);
    }
}

static void torch_keeps_them_in_each_mechanism(void)
{
    for (size_t i = 0; i < VS_COUNT_OF(TORCH_VARIANTS); i++)
        exercise(TORCH_VARIANTS[i]);
}

static void checking_changes_no_placement(void)
{
    vs_trace *trace = trace_for(5);
    vs_run *checked = checked_run(trace, "torch", (vs_conditions){0});
    vs_run *plain;
    vs_error error;
    REQUIRE_OK(vs_replay(trace, &(vs_replay_options){.policy = "torch"}, &plain, &error), &error);
    EXPECT_EQUAL(plain->digest, checked->digest);
    EXPECT(memcmp(&plain->metrics, &checked->metrics, sizeof plain->metrics) == 0);
    vs_run_free(plain);
    vs_run_free(checked);
    vs_trace_free(trace);
}

int main(void)
{
    RUN(every_bundled_policy_keeps_the_invariants);
    RUN(torch_keeps_them_in_each_mechanism);
    RUN(checking_changes_no_placement);
    return tap_finish();
}
