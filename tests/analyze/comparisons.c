/* What must hold of any comparison, tried on random traces through the library's interface. */
#include <stdlib.h>
#include <unistd.h>

#include <vramsim.h>

#include "support/random_trace.h"
#include "support/tap.h"

enum {
    ROUNDS = 30
};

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

/* Each trace is stored under its own policy, so that the two sides differ in both. */
static vs_comparison *compare(vs_trace *const traces[VS_SIDE_COUNT], const char *database)
{
    static const vs_input labels[] = {{.label = "base"}, {.label = "new"}};
    vs_error error;
    for (int side = 0; side < VS_SIDE_COUNT; side++) {
        vs_run_list runs = {0};
        vs_batch batch = {&(vs_input){.trace = traces[side]},
                          1,
                          &POLICIES[side],
                          1,
                          .workload = "job",
                          .database = database};
        REQUIRE_OK(vs_replay_batch(&batch, labels[side].label, &runs, &error), &error);
        vs_run_list_clear(&runs);
    }
    vs_comparison *comparison;
    REQUIRE_OK(vs_find_comparison(&(vs_batch){labels, VS_SIDE_COUNT, .database = database},
                                  &(vs_compare_options){0}, &comparison, &error),
               &error);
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
        char database[] = "comparisons-XXXXXX";
        REQUIRE(close(mkstemp(database)) == 0);
        vs_trace *traces[VS_SIDE_COUNT];
        make_traces(round, traces);
        vs_comparison *comparison = compare(traces, database);
        unlink(database);
        expect_split(comparison->pairs, traces);
        expect_sites(comparison->pairs);
        vs_comparison_free(comparison);
        free_traces(traces);
    }
}

int main(void)
{
    RUN(the_parts_and_the_sites_add_up);
    return tap_finish();
}
