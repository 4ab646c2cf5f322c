/* What must hold of any comparison, tried on random traces through the library's interface. */
#include "base/array.h"
#include "support/random_trace.h"
#include "support/tap.h"

enum {
    ROUNDS = 30
};

static vs_status lend(void *context, const vs_run *run, const vs_trace **trace, vs_error *error)
{
    (void)run;
    (void)error;
    *trace = context;
    return VS_OK;
}

static vs_run *replay(const vs_trace *trace, const char *policy)
{
    vs_run *run;
    vs_error error;
    REQUIRE_OK(vs_replay(trace, &(vs_replay_options){.policy = policy}, &run, &error), &error);
    return run;
}

static int64_t peak_under(const vs_trace *trace, const char *policy)
{
    vs_run *run = replay(trace, policy);
    int64_t peak = (int64_t)run->metrics.peak_reserved;
    vs_run_free(run);
    return peak;
}

static const char *const POLICIES[VS_SIDE_COUNT] = {"torch@2.11", "torch,expandable_segments:True"};

static vs_comparison *compare(vs_trace *const traces[VS_SIDE_COUNT], bool lends_traces)
{
    vs_run_list runs[VS_SIDE_COUNT] = {0};
    vs_compare_options options = {0};
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        REQUIRE(VS_PUSH(&runs[side], replay(traces[side], POLICIES[side])));
        options.sources[side] = (vs_trace_source){lends_traces ? lend : NULL, NULL, traces[side]};
    }
    vs_comparison *comparison;
    vs_error error;
    REQUIRE_OK(vs_compare_runs(runs, &options, &comparison, &error), &error);
    EXPECT_EQUAL(runs[VS_BASE].count + runs[VS_NEW].count, 0);
    REQUIRE(comparison->pair_count == 1);
    return comparison;
}

/* Every other pair shares a seed, and so many of its sizes. */
static void make_traces(unsigned round, vs_trace *traces[VS_SIDE_COUNT])
{
    for (unsigned side = 0; side < VS_SIDE_COUNT; side++)
        traces[side] = random_trace(&(random_trace_options){.seed = 2 * round + side * (round % 2),
                                                            .requests = 400,
                                                            .live_blocks = 30 + 10 * side,
                                                            .stacks = 12 + 5 * side});
}

static void free_traces(vs_trace *traces[VS_SIDE_COUNT])
{
    vs_trace_free(traces[VS_BASE]);
    vs_trace_free(traces[VS_NEW]);
}

static void expect_split(const vs_pair *pair, vs_trace *const traces[VS_SIDE_COUNT])
{
    int64_t start = peak_under(traces[VS_BASE], POLICIES[VS_BASE]);
    EXPECT(pair->split.known);
    EXPECT_EQUAL(pair->split.requests, peak_under(traces[VS_NEW], POLICIES[VS_BASE]) - start);
    EXPECT_EQUAL(pair->split.allocator, peak_under(traces[VS_BASE], POLICIES[VS_NEW]) - start);
    EXPECT_EQUAL(pair->split.requests + pair->split.allocator + pair->split.rest,
                 peak_under(traces[VS_NEW], POLICIES[VS_NEW]) - start);
}

/* The traces have no pending frees, so peak requested is the peak of the live bytes. */
static void expect_sites(const vs_pair *pair)
{
    int64_t total = 0;
    for (size_t i = 0; i < pair->site_count; i++) {
        total += pair->sites[i].bytes;
        EXPECT(pair->sites[i].bytes != 0);
        EXPECT(i == 0 || pair->sites[i].bytes <= pair->sites[i - 1].bytes);
    }
    EXPECT_EQUAL(total, pair->runs[VS_NEW]->metrics.peak_requested -
                            pair->runs[VS_BASE]->metrics.peak_requested);
}

static void the_parts_and_the_sites_add_up(void)
{
    for (unsigned round = 0; round < ROUNDS; round++) {
        vs_trace *traces[VS_SIDE_COUNT];
        make_traces(round, traces);
        vs_comparison *comparison = compare(traces, true);
        expect_split(comparison->pairs, traces);
        expect_sites(comparison->pairs);
        vs_comparison_free(comparison);
        free_traces(traces);
    }
}

static void without_traces_there_is_a_verdict_but_no_cause(void)
{
    vs_trace *traces[VS_SIDE_COUNT];
    make_traces(1, traces);
    vs_comparison *full = compare(traces, true);
    vs_comparison *bare = compare(traces, false);
    EXPECT_EQUAL(bare->pairs->verdict, full->pairs->verdict);
    EXPECT_TEXT(vs_cause_name(bare->pairs->cause), "unknown");
    EXPECT(!bare->pairs->split.known);
    REQUIRE(bare->pairs->note_count == 1);
    EXPECT_CONTAINS(bare->pairs->notes[0], "is not at hand");
    vs_comparison_free(full);
    vs_comparison_free(bare);
    free_traces(traces);
}

static void joining_sums_up_afresh(void)
{
    vs_trace *traces[VS_SIDE_COUNT];
    make_traces(1, traces);
    vs_comparison *whole = compare(traces, true);
    vs_comparison *more[] = {compare(traces, true), NULL, compare(traces, true)};
    uint64_t peak = whole->pairs->runs[VS_NEW]->metrics.peak_reserved;
    vs_error error;
    REQUIRE_OK(vs_comparison_join(whole, more, 3, &error), &error);
    for (size_t i = 0; i < 3; i++)
        vs_comparison_free(more[i]);
    EXPECT_EQUAL(whole->verdict_counts[whole->pairs->verdict], 3);
    EXPECT_EQUAL(whole->totals[VS_NEW].peak_reserved, 3 * peak);
    EXPECT(whole->worst_first[2] == &whole->pairs[2]);
    vs_comparison_free(whole);
    free_traces(traces);
}

int main(void)
{
    RUN(the_parts_and_the_sites_add_up);
    RUN(without_traces_there_is_a_verdict_but_no_cause);
    RUN(joining_sums_up_afresh);
    return tap_finish();
}
