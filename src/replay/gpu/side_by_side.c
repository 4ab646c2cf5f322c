#include "replay/gpu/side_by_side.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/measured.h"

static vs_measurement measured(const vs_pass_result *result, const char *name)
{
    return vs_measured_in(result->measurements.items, result->measurements.count, name);
}

static void read_gpu(const vs_pass_result *real, vs_side_by_side *sides)
{
    memcpy(sides->gpu, measured(real, VS_MEASURED_GPU).text, sizeof sides->gpu);
    memcpy(sides->driver, measured(real, VS_MEASURED_DRIVER).text, sizeof sides->driver);
    sides->real = (vs_side){real->metrics, real->oom};
    sides->driver_peak_used = measured(real, VS_MEASURED_PEAK_USED).number;
    sides->driver_largest_gap = measured(real, VS_MEASURED_GAP).number;
    sides->touched += measured(real, VS_MEASURED_TOUCHED).number;
    if (sides->driver_largest_gap > VS_DRIVER_TOLERANCE)
        sides->differences |= VS_DIFFERS_DRIVER;
}

static vs_status predict(vs_pass pass, vs_side_by_side *sides, vs_error *error)
{
    sides->blind_low = UINT64_MAX;
    for (pass.order = 0; pass.order < VS_ORDER_COUNT; pass.order++) {
        vs_pass_result result;
        vs_status status = vs_pass_run(&pass, &result, error);
        if (pass.order == VS_ORDER_MODEL)
            sides->blind = (vs_side){result.metrics, result.oom};
        sides->blind_low = vs_min(sides->blind_low, result.metrics.peak_reserved);
        sides->blind_high = vs_max(sides->blind_high, result.metrics.peak_reserved);
        vs_pass_result_clear(&result);
        VS_TRY(status);
    }
    return VS_OK;
}

static void judge_prediction(vs_side_by_side *sides)
{
    const vs_metrics *real = &sides->real.metrics;
    const vs_metrics *blind = &sides->blind.metrics;
    uint64_t error = vs_max(real->peak_reserved, blind->peak_reserved) -
                     vs_min(real->peak_reserved, blind->peak_reserved);
    uint64_t tolerance =
        sides->is_fitted ? real->peak_reserved / 100 * VS_MODEL_TOLERANCE_PERCENT : 0;
    if (error > tolerance || sides->real.oom != sides->blind.oom)
        sides->differences |= VS_DIFFERS_PREDICTION;
    if (!sides->is_fitted && (real->retries != blind->retries || real->syncs != blind->syncs))
        sides->differences |= VS_DIFFERS_COUNTS;
}

static vs_span placement(const vs_pass_result *result, size_t allocation)
{
    return allocation < result->placements.count ? result->placements.items[allocation]
                                                 : (vs_span){0};
}

static void match_placements(const vs_pass_result *real, const vs_pass_result *guided,
                             vs_side_by_side *sides)
{
    for (size_t i = 0; i < real->placements.count; i++) {
        vs_span there = placement(real, i);
        vs_span here = placement(guided, i);
        if (there.size == 0 && here.size == 0)
            continue;
        sides->allocations++;
        if (there.address == here.address && there.size == here.size) {
            sides->matched++;
        } else if (!(sides->differences & VS_DIFFERS_PLACEMENTS)) {
            sides->differences |= VS_DIFFERS_PLACEMENTS;
            sides->mismatch = i;
            sides->placed[0] = (vs_placed){there.address, there.size};
            sides->placed[1] = (vs_placed){here.address, here.size};
        }
    }
}

static vs_status follow_driver(vs_pass pass, const vs_pass_result *real, vs_side_by_side *sides,
                               vs_error *error)
{
    vs_script script = {0};
    vs_pass_result guided = {0};
    pass.script = &script;
    pass.keep = VS_KEEP_PLACEMENTS;
    vs_status status = vs_script_from_calls(&script, real) ? vs_pass_run(&pass, &guided, error)
                                                           : vs_fail_no_memory(error);
    if (status == VS_OK)
        match_placements(real, &guided, sides);
    vs_pass_result_clear(&guided);
    free(script.items);
    return status;
}

/* The waits of `touch` let the driver's pool reuse memory sooner, so it gets a pass of its own. */
static vs_status touch_apart(vs_pass *pass, vs_side_by_side *sides, vs_error *error)
{
    vs_pass_result touched;
    vs_status status = vs_pass_run(pass, &touched, error);
    sides->touched = measured(&touched, VS_MEASURED_TOUCHED).number;
    vs_pass_result_clear(&touched);
    pass->touch = false;
    return status;
}

static vs_status compare(vs_pass pass, vs_pass_result *real, vs_side_by_side *sides,
                         vs_error *error)
{
    if (sides->is_fitted && pass.touch)
        VS_TRY(touch_apart(&pass, sides, error));
    pass.keep = VS_KEEP_PLACEMENTS | VS_KEEP_CALLS;
    VS_TRY(vs_pass_run(&pass, real, error));
    read_gpu(real, sides);

    /* The simulator gets the size of the card and nothing else, not even the recorded addresses. */
    const vs_script no_answers = {0};
    pass = vs_pass_like_gpu(&pass, real);
    pass.script = &no_answers;
    pass.check = false;
    pass.keep = 0;
    VS_TRY(predict(pass, sides, error));
    judge_prediction(sides);
    return sides->is_fitted ? VS_OK : follow_driver(pass, real, sides, error);
}

vs_pass vs_pass_like_gpu(const vs_pass *pass, const vs_pass_result *real)
{
    vs_pass simulated = *pass;
    simulated.device = NULL;
    simulated.touch = false;
    simulated.capacity = measured(real, VS_MEASURED_CAPACITY).number;
    if (simulated.total_memory == 0)
        simulated.total_memory = measured(real, VS_MEASURED_TOTAL).number;
    return simulated;
}

vs_status vs_compare_with_gpu(const vs_plan *plan, vs_side_by_side *sides, vs_error *error)
{
    *sides = (vs_side_by_side){.is_fitted = vs_is_pool_model(plan->policy)};
    vs_pass_result real = {0};
    vs_status status = compare(plan->pass, &real, sides, error);
    vs_pass_result_clear(&real);
    if (status != VS_OK)
        vs_error_prefix(error, "policy '%s': ", vs_plan_name(plan));
    return status;
}
