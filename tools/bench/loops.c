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
 * loop of its own. NULL is NOTHING. */
static double time_pass(const vs_trace *trace, const char *policy)
{
    vs_plan plan;
    vs_pass_result result;
    vs_error error;
    vs_replay_options options = {.policy = policy ? policy : "cuda-malloc"};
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

/* Returns how many times as fast the model is. */
static double add_race_cells(const bench *setup, const vs_trace *trace, const char *settings)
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
    REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
    free(model);
    free(binary);
    double ratio = median(&binary_seconds) / median(&model_seconds);
    vs_cell(setup->results, "%.1f", millions_a_second(trace, median(&model_seconds)));
    vs_cell(setup->results, "%.2f", millions_a_second(trace, median(&binary_seconds)));
    vs_cell(setup->results, "%.1fx", ratio);
    return ratio;
}

void bench_binary(const bench *setup)
{
    if (!setup->torch_folder) {
        vs_say(setup->results, VS_PART_TEXT, "Skipped: no --torch folder was given.");
        return;
    }
    vs_say(setup->results, VS_PART_TEXT, "Millions of requests a second.");
    vs_table(setup->results, "Trace|>Model|>Binary|>Ratio|>Expandable: model|>Binary|>Ratio");
    double log_sum = 0;
    double lowest = INFINITY;
    for (size_t i = 0; i <= setup->recordings.count; i++) {
        const char *name;
        vs_trace *trace = trace_at(setup, i, &name);
        vs_cell(setup->results, "%s", name);
        double plain = add_race_cells(setup, trace, "");
        double expandable = add_race_cells(setup, trace, EXPANDABLE);
        log_sum += log(plain * expandable) / 2;
        lowest = fmin(lowest, fmin(plain, expandable));
        vs_trace_free(trace);
    }
    double mean = exp(log_sum / (double)(setup->recordings.count + 1));
    vs_table(setup->results, "Over all|>Ratio|Target");
    vs_cell(setup->results, "geometric mean");
    vs_cell(setup->results, "%.1fx", mean);
    cell_target(setup, "8x", mean >= 8);
    vs_cell(setup->results, "lowest");
    vs_cell(setup->results, "%.1fx", lowest);
    cell_target(setup, "4x", lowest >= 4);
}
