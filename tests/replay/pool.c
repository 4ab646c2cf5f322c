/* The worker pool. CI also runs this under ThreadSanitizer. */
#include "replay/pool.h"
#include "base/arith.h"
#include "support/random_trace.h"
#include "support/tap.h"

enum {
    TASKS = 64,
    THREADS = 8
};

static vs_status count_call(void *context, size_t index, vs_error *error)
{
    (void)error;
    ((int *)context)[index]++;
    return VS_OK;
}

static void count_report(void *context, size_t done, size_t total)
{
    size_t *last = context;
    REQUIRE(done > *last && total == TASKS);
    *last = done;
}

static void each_task_runs_once_and_progress_only_rises(void)
{
    int calls[TASKS] = {0};
    size_t last = 0;
    vs_error error;
    vs_workers workers = {THREADS, count_report, &last};
    EXPECT_EQUAL(vs_for_each(&workers, TASKS, count_call, calls, &error), VS_OK);
    for (size_t i = 0; i < TASKS; i++)
        EXPECT_EQUAL(calls[i], 1);
    EXPECT_EQUAL(last, TASKS);
}

static vs_status fail_from_ten(void *context, size_t index, vs_error *error)
{
    (void)context;
    return index < 10 ? VS_OK : vs_fail(error, VS_BAD_INPUT, "task %zu", index);
}

static void the_lowest_failure_is_the_result(void)
{
    for (int round = 0; round < 20; round++) {
        vs_error error;
        EXPECT_EQUAL(vs_for_each(&(vs_workers){THREADS}, TASKS, fail_from_ten, NULL, &error),
                     VS_BAD_INPUT);
        EXPECT_TEXT(error.message, "task 10");
    }
}

static vs_status cancel_at_ten(void *cancelled, size_t index, vs_error *error)
{
    *(bool *)cancelled = index == 10;
    return index <= 10 ? VS_OK : vs_fail(error, VS_BAD_INPUT, "task %zu started", index);
}

static void no_task_starts_once_cancelled(void)
{
    bool cancelled = false;
    vs_workers share = vs_workers_share(&(vs_workers){2, .cancelled = &cancelled}, 2);
    vs_error error;
    EXPECT_EQUAL(vs_for_each(&share, TASKS, cancel_at_ten, &cancelled, &error), VS_CANCELLED);
}

static const char *const POLICIES[] = {"torch", "torch,expandable_segments:True", "cuda-malloc",
                                       "bfc"};

typedef struct replays {
    const vs_trace *trace;
    uint64_t digests[TASKS];
} replays;

static vs_status replay_one(void *context, size_t index, vs_error *error)
{
    replays *shared = context;
    vs_replay_options options = {.policy = POLICIES[index % VS_COUNT_OF(POLICIES)]};
    vs_run *run;
    VS_TRY(vs_replay(shared->trace, &options, &run, error));
    shared->digests[index] = run->digest;
    vs_run_free(run);
    return VS_OK;
}

static void threads_share_a_trace_and_agree(void)
{
    vs_trace *trace = random_trace(&(random_trace_options){.requests = 2000, .streams = 2});
    replays alone = {trace};
    replays together = {trace};
    vs_error error;
    REQUIRE_OK(vs_for_each(&(vs_workers){1}, TASKS, replay_one, &alone, &error), &error);
    REQUIRE_OK(vs_for_each(&(vs_workers){THREADS}, TASKS, replay_one, &together, &error), &error);
    for (size_t i = 0; i < TASKS; i++)
        EXPECT_EQUAL(together.digests[i], alone.digests[i]);
    EXPECT(alone.digests[0] != alone.digests[1]);
    vs_trace_free(trace);
}

int main(void)
{
    RUN(each_task_runs_once_and_progress_only_rises);
    RUN(the_lowest_failure_is_the_result);
    RUN(no_task_starts_once_cancelled);
    RUN(threads_share_a_trace_and_agree);
    return tap_finish();
}
