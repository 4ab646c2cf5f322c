/* Equal traces are replayed once, and no result shows it. */
#include <stdlib.h>

#include "analyze/job/survey.h"
#include "base/arith.h"
#include "base/text.h"
#include "batch/batch.h"
#include "support/random_trace.h"
#include "support/tap.h"

#define DRIVER_RANGE (32 * VS_MIB)

enum {
    SEEDS = 6,
    RANKS = 6
};

static const char *const RECORDINGS[] = {
    "traces/alternating-keep.expandable-split128-card4000.pickle.zst",
    "traces/cuda-graphs.pickle.zst",
    "traces/pinned-segment.cap8192.pickle.zst",
    "traces/gru-grad.pickle.zst",
};

static const char *const POLICIES[] = {"recorded", "torch,max_split_size_mb:64", "cuda-async"};

static vs_trace *open_recording(const char *path)
{
    vs_trace *trace;
    vs_error error;
    REQUIRE_OK(vs_trace_open(source_path(path), &trace, &error), &error);
    return trace;
}

static vs_trace *make_trace(uint64_t seed)
{
    if (seed < VS_COUNT_OF(RECORDINGS))
        return open_recording(RECORDINGS[seed]);
    return random_trace(&(random_trace_options){seed, 200, 12, .streams = 2, .private_pools = 1,
                                                .stacks = 4, .empties_cache = true});
}

static void shift(vs_gpu *gpu, uint64_t distance)
{
    VS_EACH (block, &gpu->allocations)
        block->address += block->address ? distance : 0;
    VS_EACH (seen, &gpu->observations)
        seen->address += distance;
}

/* As another process would have recorded it. */
static void move_to_rank(vs_trace *trace, int rank)
{
    vs_gpu *gpu = trace->gpus.items[0];
    gpu->number = rank;
    free(trace->name);
    REQUIRE((trace->name = vs_format("rank%d.pickle", rank)) != NULL);
    VS_EACH (time, &gpu->times)
        *time += (uint64_t)rank;
    VS_EACH (handle, &gpu->streams)
        *handle += *handle ? (uint64_t)rank : 0;
}

/* The fingerprint */

static bool are_same(const vs_trace *a, const vs_trace *b, vs_sameness sameness)
{
    return vs_equal(vs_fingerprint_of(a, 0, sameness).text, vs_fingerprint_of(b, 0, sameness).text);
}

static void another_process_is_the_same(void)
{
    vs_trace *first = open_recording(RECORDINGS[1]);
    vs_trace *second = open_recording(RECORDINGS[1]);
    move_to_rank(second, 3);
    EXPECT(are_same(first, second, VS_SAME_RUNS));
    shift(second->gpus.items[0], 5 * DRIVER_RANGE);
    EXPECT(are_same(first, second, VS_SAME_FIGURES));
    EXPECT(!are_same(first, second, VS_SAME_RUNS));
    shift(second->gpus.items[0], 2 * VS_MIB);
    EXPECT(!are_same(first, second, VS_SAME_FIGURES));
    vs_trace_free(first);
    vs_trace_free(second);
}

static void any_other_change_counts(void)
{
    vs_trace *first = open_recording(RECORDINGS[1]);
    vs_trace *second = open_recording(RECORDINGS[1]);
    vs_gpu *gpu = second->gpus.items[0];
    vs_allocation *block = &VS_LAST(&gpu->allocations);
    vs_event *event = &VS_LAST(&gpu->events);
    vs_observation *seen = &VS_LAST(&gpu->observations);
    vs_pool_info *pool = &VS_LAST(&gpu->pools);
    void *fields[] = {&block->size,
                      &block->address,
                      &block->stream,
                      &block->pool,
                      &event->subject,
                      &event->stream,
                      &event->kind,
                      &event->mode,
                      &seen->address,
                      &seen->size,
                      &seen->event,
                      &seen->kind,
                      &pool->id[1],
                      &pool->flags,
                      &second->flags,
                      &second->platform,
                      &second->properties[VS_PROPERTY_SETTINGS],
                      &gpu->facts[VS_FACT_LIMIT]};
    for (size_t i = 0; i < VS_COUNT_OF(fields); i++) {
        *(uint8_t *)fields[i] ^= 1;
        if (!EXPECT(!are_same(first, second, VS_SAME_RUNS) &&
                    !are_same(first, second, VS_SAME_FIGURES)))
            tap_comment("field %zu", i);
        *(uint8_t *)fields[i] ^= 1;
    }
    block->stack ^= 1;
    EXPECT(are_same(first, second, VS_SAME_RUNS) && !are_same(first, second, VS_SAME_FIGURES));
    vs_trace_free(first);
    vs_trace_free(second);
}

/* Jobs. Their ranks are drawn from two programs. */

typedef struct job {
    vs_input inputs[RANKS];
    vs_batch batch;
    size_t program_count;
} job;

static void open_job(job *made, uint64_t seed, bool shifts)
{
    uint64_t state = seed;
    bool has_second = false;
    for (int rank = 0; rank < RANKS; rank++) {
        bool is_second = rank > 0 && random_below(&state, 2);
        vs_trace *trace = make_trace(is_second ? seed + SEEDS : seed);
        move_to_rank(trace, rank);
        shift(trace->gpus.items[0], shifts ? random_below(&state, 1000) * DRIVER_RANGE : 0);
        made->inputs[rank] = (vs_input){.trace = trace};
        has_second |= is_second;
    }
    made->program_count = 1 + has_second;
    made->batch =
        (vs_batch){made->inputs, RANKS, POLICIES, VS_COUNT_OF(POLICIES), .workers.threads = 3};
}

static void close_job(job *made)
{
    for (size_t rank = 0; rank < RANKS; rank++)
        vs_trace_free((vs_trace *)made->inputs[rank].trace);
}

/* Takes over the document. */
static char *json_of(vs_document *document)
{
    char *text;
    vs_error error;
    REQUIRE_OK(vs_render(document, &(vs_style){VS_FORMAT_JSON}, &text, &error), &error);
    vs_document_free(document);
    return text;
}

static char *survey(const vs_batch *batch, bool repeats)
{
    vs_job *surveyed;
    vs_document *document;
    vs_error error;
    vs_survey_options options = {&(vs_fit_options){0}, repeats};
    REQUIRE_OK(vs_survey_job(batch, options, &surveyed, &error), &error);
    VS_EACH (fit, surveyed->fits)
        (*fit)->gpu = surveyed->worst->gpu; /* as vs_fit_job does */
    REQUIRE_OK(vs_job_document(surveyed, 0, &document, &error), &error);
    vs_job_free(surveyed);
    return json_of(document);
}

static void a_survey_is_the_same(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        job made;
        open_job(&made, seed, true);
        char *reused = survey(&made.batch, false);
        char *repeated = survey(&made.batch, true);
        EXPECT_TEXT(reused, repeated);
        free(reused);
        free(repeated);
        close_job(&made);
    }
}

/* A batch of one input reuses nothing. */
static void runs_are_the_same(void)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        job made;
        vs_error error;
        vs_run_list lists[2] = {0};
        char *texts[2];
        open_job(&made, seed, false);
        vs_batch one = made.batch;
        one.input_count = 1;
        REQUIRE_OK(vs_replay_batch(&made.batch, NULL, &lists[0], &error), &error);
        for (one.inputs = made.inputs; one.inputs < made.inputs + RANKS; one.inputs++)
            REQUIRE_OK(vs_replay_batch(&one, NULL, &lists[1], &error), &error);
        for (size_t i = 0; i < 2; i++) {
            vs_document *document;
            REQUIRE_OK(vs_runs_document(&lists[i], VS_RUNS_LISTED, &document, &error), &error);
            texts[i] = json_of(document);
            vs_run_list_clear(&lists[i]);
        }
        EXPECT_TEXT(texts[0], texts[1]);
        free(texts[0]);
        free(texts[1]);
        close_job(&made);
    }
}

/* A task that only counts its runs. */

static vs_status count_run(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    (void)item;
    (void)error;
    __atomic_add_fetch((size_t *)context, 1, __ATOMIC_RELAXED);
    *result = malloc(1);
    return VS_OK;
}

static vs_status drop(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    (void)context;
    (void)item;
    (void)error;
    free(result);
    return VS_OK;
}

static void *copy(void *context, const void *result, const vs_batch_item *item)
{
    (void)context;
    (void)result;
    (void)item;
    return malloc(1);
}

static size_t count_runs(const vs_batch *batch, vs_sameness sameness)
{
    size_t runs = 0;
    vs_error error;
    vs_batch_task task = {count_run, drop, free, &runs, .sameness = sameness, copy};
    REQUIRE_OK(vs_batch_run(batch, &task, &error), &error);
    return runs;
}

static void each_program_runs_once(void)
{
    job made;
    open_job(&made, 1, true);
    EXPECT_EQUAL(count_runs(&made.batch, VS_SAME_FIGURES),
                 made.program_count * VS_COUNT_OF(POLICIES));
    EXPECT_EQUAL(count_runs(&made.batch, VS_NEVER_THE_SAME), RANKS * VS_COUNT_OF(POLICIES));
    close_job(&made);
}

int main(void)
{
    RUN(another_process_is_the_same);
    RUN(any_other_change_counts);
    RUN(a_survey_is_the_same);
    RUN(runs_are_the_same);
    RUN(each_program_runs_once);
    return tap_finish();
}
