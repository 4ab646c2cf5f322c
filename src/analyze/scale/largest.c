/* The largest value that fits. Fitting is not monotonic, so a bisection finds only *an* edge. Above
 * it values are tried until the tensors alone are too large, and below it for failures. */
#include "analyze/scale/predictor.h"
#include "base/arith.h"
#include "base/number.h"

#define EVENT_BUDGET UINT64_C(1000000) /* replayed on either side of an edge */

enum {
    FEWEST_TRIES = 4,
    MOST_TRIES = 64,
    UNSAFE_SHARE = 4 /* failures are looked for in the last one of this many parts below a fit */
};

typedef struct search {
    const vs_predictor *predictor;
    vs_estimate estimate;
    int order_count; /* 0 looks at the tensors alone */
    vs_error *error;
    bool rejects_luck; /* a value fits only if its neighbours below do too */
} search;

static vs_status try_alone(const search *s, uint64_t value, bool *fits)
{
    const vs_pass *pass = &s->predictor->plan.pass;
    vs_prediction prediction;
    VS_TRY(vs_predict(s->predictor, s->estimate, value, s->order_count, &prediction, s->error));
    *fits = !prediction.fails && (!pass->capacity || prediction.tensors <= pass->capacity) &&
            (!pass->limit || prediction.tensors <= pass->limit);
    return VS_OK;
}

/* A value that fits among others that fail does so by the chance of how its blocks round, which the
 * least error in a size undoes. */
static vs_status try_value(const search *s, uint64_t value, bool *fits)
{
    const uint64_t steps_down[] = {1, 2, value / 64, value / 32};
    VS_TRY(try_alone(s, value, fits));
    uint64_t tried = 0;
    for (size_t i = 0; s->rejects_luck && *fits && i < VS_COUNT_OF(steps_down); i++) {
        if (steps_down[i] > tried && steps_down[i] < value)
            VS_TRY(try_alone(s, value - steps_down[i], fits));
        tried = vs_max(tried, steps_down[i]);
    }
    return VS_OK;
}

/* A value below `fails` that fits, where the next does not; or 0. */
static vs_status bisect(const search *s, uint64_t fails, uint64_t *edge)
{
    for (*edge = 0; fails - *edge > 1;) {
        uint64_t middle = *edge + (fails - *edge) / 2;
        bool fits;
        VS_TRY(try_value(s, middle, &fits));
        *(fits ? edge : &fails) = middle;
    }
    return VS_OK;
}

/* The step at which a span of values is tried within the budget. */
static uint64_t stride_over(const search *s, uint64_t span)
{
    uint64_t events = s->predictor->model->base->program.gpu->events.count;
    uint64_t tries = EVENT_BUDGET / (events * (uint64_t)s->order_count);
    return span / vs_min(vs_max(tries, FEWEST_TRIES), MOST_TRIES) + 1;
}

static vs_status find_tensor_bound(const search *s, uint64_t *bound)
{
    search tensors = {s->predictor, s->estimate, 0, s->error};
    uint64_t value = s->predictor->model->base->value;
    for (bool fits = true;; value = vs_min(2 * value, VS_SCALE_MOST_VALUE)) {
        VS_TRY(try_value(&tensors, value, &fits));
        if (!fits || value == VS_SCALE_MOST_VALUE)
            return bisect(&tensors, value + fits, bound);
    }
}

static vs_status find_greatest(const search *s, uint64_t *greatest)
{
    uint64_t bound;
    VS_TRY(find_tensor_bound(s, &bound));
    VS_TRY(bisect(s, bound + 1, greatest));
    uint64_t stride = stride_over(s, bound - *greatest);
    bool fits = false;
    for (uint64_t value = bound; !fits && value > *greatest + 1; value -= vs_min(stride, value)) {
        VS_TRY(try_value(s, value, &fits));
        *greatest = fits ? value : *greatest;
    }
    for (fits = stride > 1; fits && *greatest < bound; *greatest += fits)
        VS_TRY(try_value(s, *greatest + 1, &fits));
    return VS_OK;
}

static vs_status find_safe(const search *s, uint64_t greatest, uint64_t *safe)
{
    VS_TRY(bisect(s, greatest + 1, safe));
    uint64_t lowest = *safe - *safe / UNSAFE_SHARE;
    uint64_t stride = stride_over(s, *safe - lowest);
    bool fits = true;
    for (uint64_t value = *safe; value > 0 && (value >= lowest || !fits);
         value -= vs_min(stride, value)) {
        VS_TRY(try_value(s, value, &fits));
        *safe = fits ? *safe : value - vs_min(stride, value);
    }
    return VS_OK;
}

vs_status vs_find_largest(const vs_predictor *predictor, vs_largest *largest, vs_error *error)
{
    VS_TRY(find_greatest(&(search){predictor, VS_ESTIMATE_BEST, 1, error, true}, &largest->value));
    if (largest->value == VS_SCALE_MOST_VALUE)
        return vs_fail(error, VS_BAD_INPUT,
                       "the tensors grow so slowly that even %s fits, which is the limit; record "
                       "at larger values",
                       VS_COUNT(VS_SCALE_MOST_VALUE));
    VS_TRY(find_greatest(&(search){predictor, VS_ESTIMATE_LOW, 1, error}, &largest->most_value));
    largest->most_value = vs_max(largest->most_value, largest->value);
    return find_safe(&(search){predictor, VS_ESTIMATE_HIGH, VS_ORDER_COUNT, error}, largest->value,
                     &largest->safe_value);
}
