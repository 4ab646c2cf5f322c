#include "analyze/fit/setup.h"
#include "analyze/scale/predictor.h"
#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "batch/batch.h"
#include "model/notes.h"
#include "replay/pool.h"

static const char *const USUAL_POLICIES[] = {VS_RECORDED, "torch,expandable_segments:True"};

enum {
    USUAL_POINTS = 3, /* each twice the one before */
    DOUBTFUL_SHARE =
        10 /* the growth is open if the tensors' range is above one part in this many */
};

typedef struct scaler {
    const vs_batch *batch;
    const vs_scale_options *options;
    vs_scale_recordings recordings;
    vs_size_model model;
    vs_predictor *predictors; /* one for each policy of the result */
    uint64_t values[VS_SCALE_MOST_POINTS];
    size_t value_count;
    vs_scaling *result;
    vs_error *error;
} scaler;

static vs_status add_note(scaler *s, char *note)
{
    return vs_notes_append(&s->result->notes, &s->result->note_count, note)
               ? VS_OK
               : vs_fail_no_memory(s->error);
}

/* What it must fit in */

static vs_status find_context(scaler *s, const vs_gpu *gpu, const vs_profile *profile)
{
    uint64_t outside = gpu->facts[VS_FACT_OUTSIDE];
    s->result->context = vs_context_size(gpu, profile);
    if (outside <= s->result->context)
        return VS_OK;
    return add_note(s,
                    vs_format("The recording had %s outside the allocator, of which only a usual "
                              "context is counted. If the rest is the job's own, as NCCL's "
                              "buffers are, give what is left with --capacity.",
                              VS_SIZE(outside)));
}

static vs_status find_room(scaler *s, const vs_profile *profile)
{
    const vs_conditions *given = &s->batch->replay.conditions;
    const vs_gpu *gpu = s->model.base->program.gpu;
    vs_scaling *result = s->result;
    result->is_recorded_room = !given->capacity && !given->limit && !given->total_memory &&
                               !s->options->to_count &&
                               (gpu->facts[VS_FACT_TOTAL_MEMORY] || gpu->facts[VS_FACT_LIMIT]);
    result->capacity = given->capacity;
    result->limit = result->is_recorded_room ? gpu->facts[VS_FACT_LIMIT] : given->limit;
    result->card =
        result->is_recorded_room ? gpu->facts[VS_FACT_TOTAL_MEMORY] : given->total_memory;
    if (vs_max(result->card, vs_max(result->capacity, result->limit)) > VS_SCALE_MOST_BYTES / 2)
        return vs_fail(s->error, VS_BAD_INPUT, "a capacity, limit or card is at most 8 TiB");
    if (!result->card)
        return VS_OK;
    VS_TRY(find_context(s, gpu, profile));
    if (result->card <= result->context)
        return vs_fail(s->error, VS_BAD_INPUT,
                       "a card of %s has nothing left beside a context of %s",
                       VS_SIZE(result->card), VS_SIZE(result->context));
    uint64_t usable = result->card - result->context;
    result->capacity = given->capacity ? vs_min(given->capacity, usable) : usable;
    return VS_OK;
}

/* The policies */

/* The usual alternative is left out if the release or the platform lacks it, or if it is recorded.
 */
static vs_status add_policy(scaler *s, const char *policy, bool is_optional)
{
    const vs_scale_recording *base = s->model.base;
    vs_scaling *result = s->result;
    vs_replay_options options = {.policy = policy,
                                 .gpu_index = base->gpu_index,
                                 .conditions.plugin_path = s->batch->replay.conditions.plugin_path,
                                 .profile = s->batch->replay.profile};
    vs_setup setup;
    vs_status status = vs_setup_open(&setup, base->trace, &(vs_forecast){0}, &options, s->error);
    if (status != VS_OK ||
        (is_optional &&
         (setup.obstacle || vs_equal(setup.plan.policy->name, result->policies->policy)))) {
        vs_plan_close(&setup.plan);
        return is_optional && status == VS_BAD_INPUT ? VS_OK : status;
    }
    s->predictors[result->policy_count] =
        (vs_predictor){&s->model,
                       s->batch,
                       {setup.pass, setup.plan.policy, setup.plan.recorded, .limit_given = true,
                        .assumed_allocator = setup.plan.assumed_allocator}};
    vs_scaled_policy *added = &result->policies[result->policy_count++];
    added->was_recorded = setup.plan.recorded;
    return vs_replace_text(&added->policy, setup.plan.policy->name) ? VS_OK
                                                                    : vs_fail_no_memory(s->error);
}

static vs_status open_policies(scaler *s)
{
    const vs_batch *batch = s->batch;
    vs_scaling *result = s->result;
    const char *const *policies = batch->policy_count ? batch->policies : USUAL_POLICIES;
    size_t count = batch->policy_count ? batch->policy_count : VS_COUNT_OF(USUAL_POLICIES);
    s->predictors = vs_zeroed(count, sizeof *s->predictors);
    result->policies = vs_zeroed(count, sizeof *result->policies);
    if (!s->predictors || !result->policies)
        return vs_fail_no_memory(s->error);
    for (size_t i = 0; i < count; i++)
        VS_TRY(add_policy(s, policies[i], !batch->policy_count && i > 0));
    VS_TRY(find_room(s, &s->predictors->plan.pass.profile));
    for (size_t i = 0; i < result->policy_count; i++) {
        vs_pass *pass = &s->predictors[i].plan.pass;
        pass->capacity = result->capacity;
        pass->limit = result->limit;
        pass->total_memory = result->card;
    }
    return VS_OK;
}

/* The values */

static bool has_room(const vs_scaling *result)
{
    return result->capacity || result->limit;
}

static void choose_values(scaler *s)
{
    vs_scaling *result = s->result;
    uint64_t largest = result->policies->largest.value;
    for (; s->value_count < s->options->to_count; s->value_count++)
        s->values[s->value_count] = s->options->to[s->value_count];
    if (s->value_count == 0 && has_room(result)) {
        for (uint64_t value = vs_max(largest, 1); value <= largest + 1; value++)
            s->values[s->value_count++] = value;
    } else if (s->value_count == 0) {
        for (; s->value_count < USUAL_POINTS; s->value_count++)
            s->values[s->value_count] = s->model.base->value << (s->value_count + 1);
    }
    for (size_t i = 0; i < s->value_count; i++)
        result->roles_value = vs_max(result->roles_value, s->values[i]);
    result->roles_value = has_room(result) ? vs_max(largest, 1) : result->roles_value;
}

/* Evenly over all the values of the answer. */
static void choose_curve(scaler *s)
{
    vs_scaling *result = s->result;
    uint64_t first = s->recordings.items->value;
    uint64_t last = s->model.base->value;
    for (size_t i = 0; i < s->value_count; i++) {
        first = vs_min(first, s->values[i]);
        last = vs_max(last, s->values[i]);
    }
    for (size_t i = 0; i < result->policy_count; i++)
        last = vs_max(last, result->policies[i].largest.value + 1);
    result->curve_length = vs_min(last - first + 1, VS_SCALE_CURVE_LENGTH);
    result->curve_values[0] = first;
    for (size_t i = 1; i < result->curve_length; i++)
        result->curve_values[i] = first + (last - first) * i / (result->curve_length - 1);
}

/* The work for each policy */

static vs_status find_largest(void *context, size_t policy, vs_error *error)
{
    scaler *s = context;
    return vs_find_largest(&s->predictors[policy], &s->result->policies[policy].largest, error);
}

static vs_status predict_curve(scaler *s, size_t policy, vs_error *error)
{
    vs_scaling *result = s->result;
    vs_predictor unbounded = s->predictors[policy];
    unbounded.plan.pass.capacity = unbounded.plan.pass.limit = 0;
    for (size_t i = 0; i < result->curve_length; i++) {
        vs_prediction prediction;
        VS_TRY(vs_predict(&unbounded, VS_ESTIMATE_BEST, result->curve_values[i], 1, &prediction,
                          error));
        result->policies[policy].curve[i] = prediction.high;
        if (policy == 0)
            result->curve_tensors[i] = prediction.tensors;
    }
    return VS_OK;
}

static vs_status predict(void *context, size_t policy, vs_error *error)
{
    scaler *s = context;
    vs_scaled_policy *own = &s->result->policies[policy];
    own->points = vs_zeroed(s->value_count, sizeof *own->points);
    if (!own->points)
        return vs_fail_no_memory(error);
    own->point_count = s->value_count;
    for (size_t i = 0; i < s->value_count; i++)
        VS_TRY(vs_predict_point(&s->predictors[policy], s->values[i], &own->points[i], error));
    return predict_curve(s, policy, error);
}

/* What the answer rests on */

static bool is_open_at(const vs_size_model *model, uint64_t value)
{
    return vs_tensors_at(model, VS_ESTIMATE_HIGH, value) -
               vs_tensors_at(model, VS_ESTIMATE_LOW, value) >
           vs_tensors_at(model, VS_ESTIMATE_BEST, value) / DOUBTFUL_SHARE;
}

static vs_status find_doubt(scaler *s)
{
    vs_scaling *result = s->result;
    bool is_open = false;
    for (size_t i = 0; i < result->policy_count; i++) {
        const vs_scaled_policy *policy = &result->policies[i];
        is_open |= policy->largest.value && is_open_at(&s->model, policy->largest.value);
        for (vs_scale_point *point = policy->points; point < policy->points + policy->point_count;
             point++) {
            if (!is_open_at(&s->model, point->value))
                continue;
            point->run->fidelity = VS_FIDELITY_ESTIMATE;
            is_open = true;
        }
    }
    if (!is_open)
        return VS_OK;
    result->doubt = vs_format(
        "These recordings do not settle how the tensors grow. Check the value given for each, give "
        "every batch the longest length, and add a recording at a larger value than %s.",
        VS_COUNT(s->model.base->value));
    return result->doubt ? VS_OK : vs_fail_no_memory(s->error);
}

static vs_status describe(scaler *s)
{
    vs_scaling *result = s->result;
    const vs_scale_recording *base = s->model.base;
    result->gpu = base->program.gpu->number;
    for (; result->from_count < s->recordings.count; result->from_count++)
        result->from[result->from_count] = s->recordings.items[result->from_count].value;
    vs_roles_at(&s->model, result->roles_value, result->roles);
    if (!vs_replace_text(&result->trace, base->name))
        return vs_fail_no_memory(s->error);
    if (base->longer)
        VS_TRY(add_note(s, strdup("The recordings have one step. A second was added, as it needs "
                                  "more: the optimizer's state is there from its start.")));
    return find_doubt(s);
}

static vs_status scale(scaler *s)
{
    const vs_workers *workers = &s->batch->workers;
    if (s->options->to_count > VS_SCALE_MOST_POINTS)
        return vs_fail(s->error, VS_BAD_INPUT, "scale predicts at most %d values at a time",
                       VS_SCALE_MOST_POINTS);
    for (size_t i = 0; i < s->options->to_count; i++)
        VS_TRY(vs_check_scale_value(s->options->to[i], s->error));
    VS_TRY(vs_batch_check(s->batch, s->error));
    VS_TRY(vs_scale_recordings_open(&s->recordings, s->batch, s->options, s->error));
    VS_TRY(vs_size_model_open(&s->model, &s->recordings, s->error));
    VS_TRY(open_policies(s));
    if (has_room(s->result))
        VS_TRY(vs_for_each(workers, s->result->policy_count, find_largest, s, s->error));
    choose_values(s);
    choose_curve(s);
    VS_TRY(vs_for_each(workers, s->result->policy_count, predict, s, s->error));
    return describe(s);
}

vs_status vs_scale(const vs_batch *batch, const vs_scale_options *options, vs_scaling **scaling,
                   vs_error *error)
{
    scaler s = {batch, options, .result = calloc(1, sizeof(vs_scaling)), .error = error};
    vs_status status = s.result ? scale(&s) : vs_fail_no_memory(error);
    for (size_t i = 0; s.result && i < s.result->policy_count; i++)
        vs_plan_close(&s.predictors[i].plan);
    free(s.predictors);
    vs_size_model_close(&s.model);
    vs_scale_recordings_close(&s.recordings);
    *scaling = status == VS_OK ? s.result : NULL;
    if (status != VS_OK)
        vs_scaling_free(s.result);
    return status;
}

void vs_scaling_free(vs_scaling *scaling)
{
    if (!scaling)
        return;
    for (size_t i = 0; i < scaling->policy_count; i++) {
        vs_scaled_policy *policy = &scaling->policies[i];
        for (size_t point = 0; point < policy->point_count; point++)
            vs_run_free(policy->points[point].run);
        free(policy->points);
        free(policy->policy);
    }
    vs_notes_free(scaling->notes, scaling->note_count);
    free(scaling->policies);
    free(scaling->doubt);
    free(scaling->trace);
    free(scaling);
}
