/* The replay loop by itself: each policy, and the torch model against PyTorch's own binary. */
#include <math.h>
#include <sched.h>

#include "base/arith.h"
#include "base/text.h"
#include "bench.h"
#include "model/measured.h"
#include "replay/plan.h"
#include "support/tap.h"

#define EXPANDABLE ",expandable_segments:True"
#define RACE_COLUMNS "|>Model|>Binary|>Ratio|>In a replay|>In a search"

/* The engine's floor: a policy that does nothing. */

static vs_status create_nothing(const vs_policy_config *config, void **state)
{
    (void)config;
    *state = NULL;
    return VS_OK;
}

static void destroy_nothing(void *state)
{
    (void)state;
}

static vs_status allocate_nothing(void *state, const vs_request *request, vs_placement *placement)
{
    (void)state;
    *placement = (vs_placement){.size = request->size};
    return VS_OK;
}

static vs_status free_nothing(void *state, vs_handle block, vs_stream stream)
{
    (void)state;
    (void)block;
    (void)stream;
    return VS_OK;
}

static const vs_policy NOTHING = {.name = "nothing",
                                  .create = create_nothing,
                                  .destroy = destroy_nothing,
                                  .allocate = allocate_nothing,
                                  .free = free_nothing};

static double own_loop_seconds(const vs_pass_result *result)
{
    vs_measurement loop =
        vs_measured_in(result->measurements.items, result->measurements.count, "replay_loop_ns");
    return (double)loop.number / 1e9;
}

/* One whole pass, with its set-up, its metrics and its simulated device, unless the policy times a
 * loop of its own. It skips nothing. NULL is NOTHING. */
static double time_pass(const vs_trace *trace, const char *policy)
{
    vs_plan plan;
    vs_pass_result result;
    vs_error error;
    vs_replay_options options = {.policy = policy ? policy : "cuda-malloc"};
    reset_memo(trace, false);
    REQUIRE_OK(vs_plan_open(trace, &options, &plan, &error), &error);
    if (!policy)
        plan.policy->table = NOTHING;
    plan.pass.keep = VS_KEEP_SAMPLES;
    double start = now_seconds();
    REQUIRE_OK(vs_pass_run(&plan.pass, &result, &error), &error);
    double seconds = plan.policy->runner ? own_loop_seconds(&result) : now_seconds() - start;
    REQUIRE(seconds > 0 && !result.oom);
    vs_pass_result_clear(&result);
    vs_plan_close(&plan);
    return seconds;
}

static double millions_a_second(const vs_trace *trace, double seconds)
{
    return (double)trace->gpus.items[0]->events.count / seconds / 1e6;
}

/* The recordings, and then the generated trace. */
static vs_trace *trace_at(const bench *setup, size_t index, const char **name)
{
    bool generated = index == setup->recordings.count;
    *name = generated ? MANY_BLOCKS_NAME : setup->recordings.items[index].name;
    return generated ? random_trace(&MANY_BLOCKS) : open_trace(setup->recordings.items[index].path);
}

/* Policies */

/* The policies take turns, so that none finds the branch predictor trained on its own run. */
static void add_policy_cells(const bench *setup, const vs_trace *trace)
{
    static const char *const policies[] = {
        NULL,       "torch@2.11", "torch@2.11,expandable_segments:True", "cuda-async", "bfc",
        "rmm-pool", "cuda-malloc"};
    samples seconds[VS_COUNT_OF(policies)] = {0};
    for (unsigned round = 0; round < setup->rounds; round++) {
        for (size_t i = 0; i < VS_COUNT_OF(policies); i++)
            add_sample(&seconds[i], time_pass(trace, policies[i]));
    }
    for (size_t i = 0; i < VS_COUNT_OF(policies); i++)
        vs_cell(setup->results, "%.1f", millions_a_second(trace, median(&seconds[i])));
}

static void add_python_cell(const bench *setup, const recording *source, const vs_trace *trace)
{
    costs python = {0};
    unpack_recording(source, "snapshot.pickle");
    for (unsigned round = 0; round < vs_min(setup->rounds, 3); round++)
        run_python_load("pickle", "snapshot.pickle", &python);
    vs_cell(setup->results, "%.2f", millions_a_second(trace, median(&python.seconds)));
}

void bench_policies(const bench *setup)
{
    vs_say(setup->results, VS_PART_TEXT, "Millions of requests a second.");
    vs_table(setup->results, "Trace|>Requests|>nothing|>torch|>expandable|>cuda-async|>bfc|"
                             ">rmm-pool|>cuda-malloc|>pickle.load");
    for (size_t i = 0; i <= setup->recordings.count; i++) {
        const char *name;
        vs_trace *trace = trace_at(setup, i, &name);
        vs_cell(setup->results, "%s", name);
        vs_cell_count(setup->results, trace->gpus.items[0]->events.count);
        add_policy_cells(setup, trace);
        if (i < setup->recordings.count)
            add_python_cell(setup, &setup->recordings.items[i], trace);
        else
            vs_cell(setup->results, "-");
        vs_trace_free(trace);
    }
}

/* The binary */

/* The binary runs in a child, which would get another core, and the cores of a shared host can
 * differ in speed by half for seconds on end. Returns the cores that were allowed before. */
static cpu_set_t keep_to_one_core(void)
{
    cpu_set_t allowed;
    cpu_set_t one;
    int core = sched_getcpu();
    REQUIRE(core >= 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    CPU_ZERO(&one);
    CPU_SET((size_t)core, &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    return allowed;
}

typedef struct ratios {
    double plain;  /* with every request replayed */
    double replay; /* with skipping, over the passes of a run */
    double search; /* and over those of a search */
} ratios;

static void add_ratio_cells(const bench *setup, ratios found)
{
    vs_cell(setup->results, "%.1fx", found.plain);
    vs_cell(setup->results, "%.1fx", found.replay);
    vs_cell(setup->results, "%.1fx", found.search);
}

/* The binary skips nothing, so it would take as much longer as the model does without skipping. */
static ratios add_race_cells(const bench *setup, const vs_trace *trace, const char *settings)
{
    char *model = vs_format("torch@2.11%s", settings);
    char *binary = vs_format("torch-binary,dir:%s,timed:True%s", setup->torch_folder, settings);
    REQUIRE(model && binary);
    samples model_seconds = {0};
    samples binary_seconds = {0};
    cpu_set_t allowed = keep_to_one_core();
    for (unsigned round = 0; round < setup->rounds; round++) {
        add_sample(&binary_seconds, time_pass(trace, binary));
        add_sample(&model_seconds, time_pass(trace, model));
    }
    double ratio = median(&binary_seconds) / median(&model_seconds);
    ratios found = {ratio, ratio * gain_in_replay(setup, trace, model),
                    ratio * gain_in_search(setup, trace, model)};
    REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
    free(model);
    free(binary);
    vs_cell(setup->results, "%.1f", millions_a_second(trace, median(&model_seconds)));
    vs_cell(setup->results, "%.2f", millions_a_second(trace, median(&binary_seconds)));
    add_ratio_cells(setup, found);
    return found;
}

typedef struct summary {
    ratios log_sums;
    double count;
    double lowest;
} summary;

static void race_traces(const bench *setup, const char *settings, summary *all)
{
    vs_table(setup->results, *settings ? "Expandable" RACE_COLUMNS : "Trace" RACE_COLUMNS);
    for (size_t i = 0; i <= setup->recordings.count; i++) {
        const char *name;
        vs_trace *trace = trace_at(setup, i, &name);
        vs_cell(setup->results, "%s", name);
        ratios found = add_race_cells(setup, trace, settings);
        all->log_sums.plain += log(found.plain);
        all->log_sums.replay += log(found.replay);
        all->log_sums.search += log(found.search);
        all->count++;
        all->lowest = fmin(all->lowest, found.plain);
        vs_trace_free(trace);
    }
    vs_trace *loop = equal_steps();
    vs_cell(setup->results, "%s (not in the mean)", EQUAL_STEPS_NAME);
    (void)add_race_cells(setup, loop, settings);
    vs_trace_free(loop);
}

void bench_binary(const bench *setup)
{
    if (!setup->torch_folder) {
        vs_say(setup->results, VS_PART_TEXT, "Skipped: no --torch folder was given.");
        return;
    }
    vs_say(setup->results, VS_PART_TEXT,
           "Millions of requests a second, and their ratio, with no skipping. Then the ratio with "
           "skipping, over the passes of a replay and of a search for the least capacity.");
    summary all = {.lowest = INFINITY};
    race_traces(setup, "", &all);
    race_traces(setup, EXPANDABLE, &all);
    const struct {
        const char *name;
        double ratio;
        unsigned target;
    } rows[] = {
        {"no skipping, lowest", all.lowest, 4},
        {"no skipping, geometric mean", exp(all.log_sums.plain / all.count), 8},
        {"in a replay, geometric mean", exp(all.log_sums.replay / all.count), 20},
        {"in a search, geometric mean", exp(all.log_sums.search / all.count), 20},
    };
    vs_table(setup->results, "Over all|>Ratio|Target");
    for (size_t i = 0; i < VS_COUNT_OF(rows); i++) {
        char target[16];
        (void)snprintf(target, sizeof target, "%ux", rows[i].target);
        vs_cell(setup->results, "%s", rows[i].name);
        vs_cell(setup->results, "%.1fx", rows[i].ratio);
        cell_target(setup, target, rows[i].ratio >= rows[i].target);
    }
}
