/* What the shortcuts of a replay gain. */
#include "analyze/fit/capacity_search.h"
#include "bench.h"
#include "program/demand.h"
#include "replay/plan.h"
#include "support/tap.h"
#include "trace/memo.h"

enum {
    STEPS = 100,
    EVENTS_FOR_ONE_ROUND = 1000000
};

void reset_memo(const vs_trace *trace, bool with_shortcuts)
{
    vs_gpu *gpu = trace->gpus.items[0];
    vs_memo_free(gpu->memo);
    gpu->memo = vs_memo_new(gpu->events.count);
    REQUIRE(gpu->memo);
    for (vs_shortcut shortcut = 0; shortcut < VS_SHORTCUT_COUNT; shortcut++)
        gpu->memo->is_off[shortcut] = !with_shortcuts;
}

static void replay(const vs_plan *plan)
{
    vs_run *run;
    vs_error error;
    REQUIRE_OK(vs_plan_replay(plan, &run, &error), &error);
    vs_run_free(run);
}

/* The passes that `fit` makes for one policy. */
static void search(const vs_plan *plan)
{
    vs_capacity_search capacities;
    vs_safety safety;
    vs_error error;
    uint64_t floor = vs_demand_floor(plan->pass.gpu).bytes;
    REQUIRE_OK(vs_search_open(&capacities, &plan->pass, floor, &error), &error);
    REQUIRE(capacities.finishes);
    REQUIRE_OK(vs_search_continue(&capacities, VS_LOWEST_FIT, VS_BUDGET_LOWEST_FIT, &error),
               &error);
    REQUIRE_OK(vs_find_safety(&capacities, VS_BUDGET_HIGHEST_FAILURE, 0, &safety, &error), &error);
    vs_search_close(&capacities);
}

static double gain_in(void (*work)(const vs_plan *plan), const bench *setup, const vs_trace *trace,
                      const char *policy)
{
    vs_plan plan;
    vs_error error;
    samples seconds[2] = {0};
    REQUIRE_OK(vs_plan_open(trace, &(vs_replay_options){.policy = policy}, &plan, &error), &error);
    unsigned rounds = plan.pass.gpu->events.count > EVENTS_FOR_ONE_ROUND ? 1 : setup->rounds;
    for (unsigned turn = 0; turn < 2 * rounds; turn++) {
        reset_memo(trace, turn % 2);
        double start = now_seconds();
        work(&plan);
        add_sample(&seconds[turn % 2], now_seconds() - start);
    }
    vs_plan_close(&plan);
    return median(&seconds[false]) / median(&seconds[true]);
}

double gain_in_replay(const bench *setup, const vs_trace *trace, const char *policy)
{
    return gain_in(replay, setup, trace, policy);
}

double gain_in_search(const bench *setup, const vs_trace *trace, const char *policy)
{
    return gain_in(search, setup, trace, policy);
}

/* Then frees what the step left. */
static vs_status add_step(vs_gpu *gpu, const vs_gpu *step, bool *is_live, vs_error *error)
{
    uint32_t first = (uint32_t)gpu->allocations.count;
    VS_EACH (event, &step->events) {
        is_live[event->subject] = event->kind == VS_EVENT_ALLOCATE;
        VS_TRY(is_live[event->subject]
                   ? vs_gpu_add_request(gpu, VS_EVENT_ALLOCATE,
                                        step->allocations.items[event->subject], error)
                   : vs_gpu_add_event(gpu, VS_EVENT_FREE, first + event->subject, 0, error));
    }
    for (uint32_t i = 0; i < step->allocations.count; i++) {
        if (is_live[i])
            VS_TRY(vs_gpu_add_event(gpu, VS_EVENT_FREE, first + i, 0, error));
    }
    return VS_OK;
}

vs_trace *equal_steps(void)
{
    random_trace_options options = {.seed = 1, .requests = 2000, .live_blocks = 500};
    vs_trace *step = random_trace(&options);
    bool *is_live = calloc(options.requests, sizeof *is_live);
    REQUIRE(is_live);
    vs_trace *trace;
    vs_gpu *gpu;
    vs_error error;
    REQUIRE_OK(vs_trace_new(&trace, &error), &error);
    REQUIRE_OK(vs_trace_gpu(trace, 0, &gpu, &error), &error);
    for (int i = 0; i < STEPS; i++)
        REQUIRE_OK(add_step(gpu, step->gpus.items[0], is_live, &error), &error);
    REQUIRE_OK(vs_trace_finish(trace, &error), &error);
    free(is_live);
    vs_trace_free(step);
    return trace;
}
