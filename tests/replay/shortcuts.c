/* Passes give the same results with each shortcut as without, and do take it. */
#include <inttypes.h>
#include <string.h>

#include "base/arith.h"
#include "replay/looping_trace.h"
#include "replay/plan.h"
#include "support/tap.h"
#include "trace/memo.h"

enum {
    SEEDS = 24,
    PASSES_PER_POLICY = 8,
    SHORT_STRETCH = 24
};

/* Neighbours differ in little, so that a state could be taken for another's. */
static const char *const POLICIES[] = {
    "torch@2.11",
    "torch@2.11,max_split_size_mb:21,max_non_split_rounding_mb:64",
    "torch@2.11,max_split_size_mb:21",
    "torch@2.11,max_split_size_mb:32",
    "torch@2.11,large_segment_size_mb:12",
    "torch@2.11,roundup_power2_divisions:2",
    "torch@2.11,roundup_power2_divisions:8",
    "torch@2.11,roundup_power2_divisions:[2:2,>:8]",
    "torch@2.11,garbage_collection_threshold:0.6",
    "torch@2.11,expandable_segments:True",
    "torch@2.11,expandable_segments:True,max_split_size_mb:21",
    "torch@1.0",
    "torch@1.13",
    "torch@2.12",
    "torch@2.13",
    "torch@2.13,expandable_segments:True",
};

static const char *const RECORDINGS[] = {
    "traces/growing-batch.gc-cap8000.pickle.zst",
    "traces/llama-varlen.midrun.pickle.zst",
    "traces/llama-varlen.truncated.pickle.zst",
    "traces/programs/graph-trees.pickle.zst",
    "traces/rnn-varlen.pickle.zst",
    "traces/streams-prefetch.pickle.zst",
};

typedef struct tally {
    uint64_t passes;
    uint64_t passes_that_skipped;
    uint64_t failures;
    uint64_t retries;
} tally;

/* Comparing */

#define EXPECT_SAME(field) EXPECT_EQUAL(got->field, want->field)

static void expect_same_timeline(const vs_pass_result *got, const vs_pass_result *want)
{
    if (!EXPECT_SAME(samples.count) || !EXPECT_SAME(calls.count) || !EXPECT_SAME(placements.count))
        return;
    for (size_t i = 0; i < want->samples.count; i++)
        EXPECT(memcmp(&got->samples.items[i], &want->samples.items[i],
                      offsetof(vs_sample, failures) + sizeof(uint32_t)) == 0);
    for (size_t i = 0; i < want->calls.count; i++)
        EXPECT(memcmp(&got->calls.items[i], &want->calls.items[i], sizeof(vs_logged_call)) == 0);
    for (size_t i = 0; i < want->placements.count; i++)
        EXPECT(memcmp(&got->placements.items[i], &want->placements.items[i], sizeof(vs_span)) == 0);
}

static void expect_same_layout(const vs_layout *got, const vs_layout *want)
{
    if (!EXPECT_SAME(segments.count) || !EXPECT_SAME(blocks.count))
        return;
    for (size_t i = 0; i < want->blocks.count; i++) {
        EXPECT_SAME(blocks.items[i].info.address);
        EXPECT_SAME(blocks.items[i].info.size);
        EXPECT_SAME(blocks.items[i].info.state);
        EXPECT_SAME(blocks.items[i].allocation);
    }
}

static void expect_same_result(const vs_pass_result *got, const vs_pass_result *want)
{
    EXPECT(memcmp(&got->metrics, &want->metrics, sizeof want->metrics) == 0);
    EXPECT_SAME(oom);
    EXPECT_SAME(oom_event);
    EXPECT_SAME(oom_size);
    EXPECT_SAME(events_done);
    EXPECT_SAME(peak_event);
    EXPECT_SAME(least_refused);
    EXPECT_SAME(peak_held);
    EXPECT_SAME(final_held);
    EXPECT_SAME(digest);
    EXPECT_SAME(match.matched);
    EXPECT_SAME(match.has_mismatch);
    EXPECT_SAME(match.event);
    EXPECT_TEXT(got->caveat, want->caveat);
    expect_same_timeline(got, want);
    expect_same_layout(&got->layout, &want->layout);
}

/* With VS_SHORTCUT_COUNT, all are off. */
static void allow_only(const vs_gpu *gpu, vs_shortcut allowed)
{
    for (vs_shortcut shortcut = 0; shortcut < VS_SHORTCUT_COUNT; shortcut++)
        gpu->memo->is_off[shortcut] = shortcut != allowed;
}

static vs_metrics compare_pass(const vs_pass *pass, vs_shortcut shortcut, tally *seen)
{
    const uint64_t *skipped = &pass->gpu->memo->events_skipped[shortcut];
    uint64_t skipped_before = *skipped;
    vs_pass_result results[2];
    vs_error error;
    allow_only(pass->gpu, VS_SHORTCUT_COUNT);
    REQUIRE_OK(vs_pass_run(pass, &results[0], &error), &error);
    EXPECT_EQUAL(*skipped, skipped_before);
    allow_only(pass->gpu, shortcut);
    REQUIRE_OK(vs_pass_run(pass, &results[1], &error), &error);
    expect_same_result(&results[1], &results[0]);

    seen->passes++;
    seen->passes_that_skipped += *skipped > skipped_before;
    seen->failures += results[0].oom;
    seen->retries += results[0].metrics.retries > 0;
    vs_metrics metrics = results[0].metrics;
    vs_pass_result_clear(&results[0]);
    vs_pass_result_clear(&results[1]);
    return metrics;
}

/* Trying */

/* First as planned, and then in less memory, in any order, up to any event. */
static void try_policy(const vs_trace *trace, const char *policy, vs_shortcut shortcut,
                       uint64_t *seed, tally *seen)
{
    vs_plan plan;
    vs_error error;
    REQUIRE_OK(vs_plan_open(trace, &(vs_replay_options){.policy = policy}, &plan, &error), &error);
    plan.pass.reserved_only = shortcut == VS_SHORTCUT_KNOWN_STRETCHES;
    plan.pass.keep = VS_KEEP_SAMPLES | VS_KEEP_CALLS | VS_KEEP_LAYOUT;
    uint64_t peak = compare_pass(&plan.pass, shortcut, seen).peak_reserved;
    for (int i = 1; i < PASSES_PER_POLICY; i++) {
        vs_pass pass = plan.pass;
        *(random_below(seed, 3) ? &pass.capacity : &pass.limit) =
            peak - random_below(seed, peak / 4);
        pass.order = (vs_order)random_below(seed, VS_ORDER_COUNT);
        pass.stops_early = random_below(seed, 4) == 0;
        pass.stop_after = random_below(seed, pass.gpu->events.count);
        pass.keep |= random_below(seed, 8) ? 0 : VS_KEEP_PLACEMENTS;
        pass.most_samples = 1 + (uint32_t)random_below(seed, 200);
        (void)compare_pass(&pass, shortcut, seen);
    }
    vs_plan_close(&plan);
}

static void expect_variety(const tally *seen)
{
    tap_comment("of %" PRIu64 " passes, %" PRIu64 " skipped, %" PRIu64 " retried, %" PRIu64
                " failed",
                seen->passes, seen->passes_that_skipped, seen->retries, seen->failures);
    EXPECT(2 * seen->passes_that_skipped >= seen->passes);
    EXPECT(10 * seen->failures >= seen->passes);
    EXPECT(10 * (seen->retries - vs_min(seen->failures, seen->retries)) >= seen->passes);
}

static void try_loops(vs_shortcut shortcut)
{
    tally seen = {0};
    for (uint64_t number = 1; number <= SEEDS; number++) {
        uint64_t seed = number;
        vs_trace *trace = looping_trace(seed);
        trace->gpus.items[0]->memo->shortest_stretch = SHORT_STRETCH;
        for (size_t i = 0; i < VS_COUNT_OF(POLICIES); i++)
            try_policy(trace, POLICIES[i], shortcut, &seed, &seen);
        vs_trace_free(trace);
    }
    expect_variety(&seen);
}

static void known_stretches_change_no_result(void)
{
    try_loops(VS_SHORTCUT_KNOWN_STRETCHES);
}

static void repeats_change_no_result(void)
{
    try_loops(VS_SHORTCUT_REPEATS);
}

/* Each condition takes few values, so that passes often differ in just one, or in none. */
static vs_pass vary_conditions(vs_pass pass, uint64_t peak, uint64_t *seed)
{
    pass.capacity = peak - random_below(seed, 4) * 14 * VS_MIB;
    pass.limit = random_below(seed, 8) ? 0 : peak - peak / 8;
    pass.total_memory = random_below(seed, 8) ? 0 : peak / 2;
    pass.profile.costs[VS_CALL_MAP].fixed_ns *= random_below(seed, 8) ? 1 : 2;
    pass.order = random_below(seed, 8) ? VS_ORDER_MODEL : VS_ORDER_ASCENDING;
    pass.reserved_only = random_below(seed, 8);
    pass.stops_early = random_below(seed, 8) == 0;
    pass.stop_after = 500 * random_below(seed, 2);
    return pass;
}

static void equal_passes_change_no_result(void)
{
    static const char *const policies[] = {"torch", "torch,expandable_segments:True", "cuda-async",
                                           "bfc", "paged"};
    tally seen = {0};
    for (uint64_t number = 1; number <= 4; number++) {
        uint64_t seed = number;
        vs_trace *trace = looping_trace(seed);
        for (size_t i = 0; i < VS_COUNT_OF(policies); i++) {
            vs_plan plan;
            vs_error error;
            vs_replay_options options = {.policy = policies[i]};
            REQUIRE_OK(vs_plan_open(trace, &options, &plan, &error), &error);
            uint64_t peak = compare_pass(&plan.pass, VS_SHORTCUT_EQUAL_PASSES, &seen).peak_reserved;
            for (int round = 0; round < 60; round++) {
                vs_pass pass = vary_conditions(plan.pass, peak, &seed);
                (void)compare_pass(&pass, VS_SHORTCUT_EQUAL_PASSES, &seen);
            }
            vs_plan_close(&plan);
        }
        vs_trace_free(trace);
    }
    EXPECT(3 * seen.passes_that_skipped >= seen.passes);
    EXPECT(10 * seen.failures >= seen.passes);
}

/* These have addresses, starting layouts and restores. */
static void skipping_changes_no_replay_of_a_recording(void)
{
    tally seen = {0};
    for (uint64_t i = 0; i < VS_COUNT_OF(RECORDINGS); i++) {
        vs_trace *trace;
        vs_error error;
        uint64_t seed = i;
        REQUIRE_OK(vs_trace_open(source_path(RECORDINGS[i]), &trace, &error), &error);
        trace->gpus.items[0]->memo->shortest_stretch = SHORT_STRETCH;
        try_policy(trace, NULL, VS_SHORTCUT_REPEATS, &seed, &seen);
        try_policy(trace, NULL, VS_SHORTCUT_KNOWN_STRETCHES, &seed, &seen);
        vs_trace_free(trace);
    }
    EXPECT(6 * seen.passes_that_skipped >= seen.passes);
}

/* Searches */

static char *render(vs_document *document)
{
    char *text;
    vs_error error;
    REQUIRE_OK(vs_render(document, &(vs_style){.format = VS_FORMAT_JSON}, &text, &error), &error);
    vs_document_free(document);
    return text;
}

static char *tune(const vs_trace *trace)
{
    vs_error error;
    vs_tunings *tunings;
    vs_document *document;
    vs_batch batch = {&(vs_input){.trace = trace}, 1, .workers.threads = 3};
    REQUIRE_OK(vs_tune(&batch, &(vs_tune_options){0}, &tunings, &error), &error);
    REQUIRE_OK(vs_tunings_document(tunings, &document, &error), &error);
    vs_tunings_free(tunings);
    return render(document);
}

static void threads_that_share_a_memo_tune_alike(void)
{
    for (uint64_t seed = 2; seed <= 3; seed++) {
        vs_trace *trace = looping_trace(seed);
        const vs_gpu *gpu = trace->gpus.items[0];
        gpu->memo->shortest_stretch = SHORT_STRETCH;
        char *with = tune(trace);
        EXPECT(gpu->memo->events_skipped[VS_SHORTCUT_KNOWN_STRETCHES] > gpu->events.count);
        allow_only(gpu, VS_SHORTCUT_COUNT);
        char *without = tune(trace);
        EXPECT_TEXT(with, without);
        free(with);
        free(without);
        vs_trace_free(trace);
    }
}

int main(void)
{
    RUN(known_stretches_change_no_result);
    RUN(repeats_change_no_result);
    RUN(equal_passes_change_no_result);
    RUN(skipping_changes_no_replay_of_a_recording);
    RUN(threads_that_share_a_memo_tune_alike);
    return tap_finish();
}
