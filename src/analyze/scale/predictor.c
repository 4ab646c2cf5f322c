#include "analyze/scale/predictor.h"

#include "base/number.h"
#include "batch/batch.h"
#include "program/demand.h"

vs_status vs_predict_trace(const vs_predictor *predictor, vs_estimate estimate, uint64_t value,
                           vs_trace **trace, vs_error *error)
{
    VS_TRY(vs_trace_at(predictor->model, estimate, value, trace, error));
    vs_batch editing = *predictor->batch;
    editing.has_gpu = false;
    const vs_trace *result;
    vs_trace *edited;
    VS_TRY(vs_batch_open(&editing, &(vs_input){.trace = *trace}, &result, &edited, error));
    if (edited) {
        vs_trace_free(*trace);
        *trace = edited;
    }
    return VS_OK;
}

static vs_plan plan_for(const vs_predictor *predictor, const vs_trace *trace)
{
    vs_plan plan = predictor->plan;
    plan.pass.trace = trace;
    plan.pass.gpu = trace->gpus.items[0];
    return plan;
}

static void widen(uint64_t *low, uint64_t *high, uint64_t reserved)
{
    *low = *low && (*low < reserved || !reserved) ? *low : reserved;
    *high = vs_max(*high, reserved);
}

static vs_status replay_orders(vs_pass pass, int order_count, vs_prediction *prediction,
                               vs_error *error)
{
    prediction->tensors = vs_demand_floor(pass.gpu).bytes;
    pass.reserved_only = true;
    for (int order = 0; order < order_count; order++) {
        vs_pass_result result;
        pass.order = (vs_order)order;
        vs_status status = vs_pass_run(&pass, &result, error);
        prediction->fails |= result.oom;
        widen(&prediction->low, &prediction->high, result.oom ? 0 : result.metrics.peak_reserved);
        vs_pass_result_clear(&result);
        VS_TRY(status);
    }
    return VS_OK;
}

vs_status vs_predict(const vs_predictor *predictor, vs_estimate estimate, uint64_t value,
                     int order_count, vs_prediction *prediction, vs_error *error)
{
    *prediction = (vs_prediction){.fails = vs_tensors_at(predictor->model, estimate, value) >
                                           VS_SCALE_MOST_BYTES};
    if (prediction->fails)
        return VS_OK;
    vs_trace *trace = NULL;
    vs_status status = vs_predict_trace(predictor, estimate, value, &trace, error);
    if (status == VS_OK)
        status = replay_orders(plan_for(predictor, trace).pass, order_count, prediction, error);
    vs_trace_free(trace);
    return status;
}

static vs_status replay_best(const vs_predictor *predictor, vs_scale_point *point, vs_error *error)
{
    vs_trace *trace = NULL;
    vs_status status = vs_predict_trace(predictor, VS_ESTIMATE_BEST, point->value, &trace, error);
    if (status == VS_OK) {
        vs_plan plan = plan_for(predictor, trace);
        point->tensors = vs_demand_floor(plan.pass.gpu).bytes;
        status = vs_plan_replay(&plan, &point->run, error);
    }
    vs_trace_free(trace);
    return status;
}

vs_status vs_predict_point(const vs_predictor *predictor, uint64_t value, vs_scale_point *point,
                           vs_error *error)
{
    if (vs_tensors_at(predictor->model, VS_ESTIMATE_HIGH, value) > VS_SCALE_MOST_BYTES)
        return vs_fail(error, VS_BAD_INPUT,
                       "at %s the tensors may exceed the limit of 16 TiB; name a smaller value, "
                       "capacity or limit",
                       VS_COUNT(value));
    point->value = value;
    VS_TRY(replay_best(predictor, point, error));
    vs_run_range(point->run, &point->low, &point->high);
    for (int order = 0; order < VS_ORDER_COUNT; order++)
        point->may_fail |= point->run->orders[order].oom;
    for (vs_estimate end = VS_ESTIMATE_LOW; !predictor->model->is_exact && end <= VS_ESTIMATE_HIGH;
         end++) {
        vs_prediction prediction;
        VS_TRY(vs_predict(predictor, end, value, VS_ORDER_COUNT, &prediction, error));
        widen(&point->low, &point->high, prediction.low);
        widen(&point->low, &point->high, prediction.high);
        point->may_fail |= prediction.fails;
    }
    return VS_OK;
}
