#include "program/forecast.h"

#include "program/demand.h"
#include "program/projection.h"
#include "program/trends.h"

static void take_projection(vs_forecast *forecast, const vs_projection *projection)
{
    forecast->trace = projection->trace;
    forecast->step_needs = projection->needs;
    forecast->growth = projection->growth;
    forecast->floor =
        vs_max(forecast->floor, vs_demand_floor(projection->trace->gpus.items[0]).bytes);
}

static vs_status add_second_step(const vs_program *program, vs_forecast *forecast, vs_error *error)
{
    vs_projection next;
    VS_TRY(vs_add_step(program, &next, error));
    if (!next.trace || next.needs <= forecast->floor) {
        vs_trace_free(next.trace);
        return VS_OK;
    }
    take_projection(forecast, &next);
    forecast->note =
        "The recording has one step. These figures include a second, which starts with "
        "the optimizer's state in place.";
    return VS_OK;
}

/* Where every step has needed more than the last, no one step shows what the program needs. */
static vs_status finish_failure(const vs_program *program, vs_forecast *forecast, vs_error *error)
{
    vs_projection rest;
    uint64_t least;
    VS_TRY(vs_find_least_need(program, &least, error));
    VS_TRY(vs_finish_failed_step(program, &rest, error));
    if (rest.trace) {
        take_projection(forecast, &rest);
        forecast->note = "The failed step is finished as the last whole one went on, at its own "
                         "sizes. A later, larger batch would need more.";
    } else if (vs_rest_of_pass_is_known(program)) {
        forecast->note = "A completed pass shows that the rest of the failed one needs no more. A "
                         "later, larger batch would.";
    } else {
        forecast->floor = vs_max(forecast->floor, least);
    }
    if (forecast->note && forecast->trend.kind == VS_TENSORS_STEADY)
        forecast->coverage |= VS_COVERAGE_REST_IS_KNOWN;
    return VS_OK;
}

vs_status vs_make_forecast(const vs_program *program, vs_forecast *forecast, vs_error *error)
{
    const vs_gpu *gpu = program->gpu;
    *forecast = (vs_forecast){.floor = program->floor.bytes,
                              .coverage = vs_gpu_coverage(program->trace, gpu)};
    VS_TRY(vs_find_trend(program, &forecast->trend, error));
    forecast->leaks = vs_trend_leaks(&forecast->trend);
    if (gpu->final_failure != VS_NONE)
        return finish_failure(program, forecast, error);
    return vs_loop_count(&program->steps) == 1 ? add_second_step(program, forecast, error) : VS_OK;
}
