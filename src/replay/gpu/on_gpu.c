/* Setting up a pass on a real GPU. See gpu_meter.h for its parts. */
#include "base/arith.h"
#include "base/number.h"
#include "device/cuda/backend.h"
#include "replay/gpu/gpu_meter.h"

/* The most bytes that the trace has in use at once. No policy can do with less. */
static uint64_t peak_requested(const vs_gpu *gpu)
{
    uint64_t live = 0;
    for (size_t i = 0; i < gpu->initial_blocks.count; i++)
        live = vs_add_saturating(live, gpu->allocations.items[i].size);
    uint64_t peak = live;
    for (size_t i = 0; i < gpu->events.count; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (event->kind == VS_EVENT_ALLOCATE)
            live = vs_add_saturating(live, gpu->allocations.items[event->subject].size);
        else if (event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_COMPLETED)
            live = vs_subtract_saturating(live, gpu->allocations.items[event->subject].size);
        peak = vs_max(peak, live);
    }
    return peak;
}

/* What to fill the card down to, or 0. A trace that was recorded with more memory than this card
 * has runs in what there is, and so does a limit. Only the user's own capacity must be met. */
static vs_status choose_capacity(const vs_pass *pass, vs_card *card, uint64_t *capacity)
{
    uint64_t usable = 0;
    VS_TRY(vs_cuda_usable(card, &usable));
    *capacity = vs_pass_properties(pass).capacity;
    bool is_given = *capacity == pass->capacity && *capacity != pass->gpu->facts[VS_FACT_CAPACITY];
    if (*capacity > usable && !is_given)
        *capacity = 0;
    uint64_t needed = peak_requested(pass->gpu);
    if (*capacity > 0 || needed <= usable)
        return VS_OK;
    return vs_fail(card->error, VS_ENVIRONMENT,
                   "the trace needs at least %s, and the %s can give %s; to see where it fails, "
                   "give a capacity",
                   VS_SIZE(needed), card->name, VS_SIZE(usable));
}

static vs_status run_metered(const vs_pass *asked, vs_gpu_meter *meter, vs_pass_result *result)
{
    vs_error *error = meter->card->error;
    vs_pass pass = *asked;
    pass.adopt = false;
    pass.check = pass.check && !meter->pool; /* the checker cannot see the pool's addresses */
    if (pass.total_memory)
        meter->backend.properties.total_memory = pass.total_memory;
    meter->policy = meter->pool ? &vs_real_pool_policy : &pass.policy->table;
    vs_policy metered = vs_metered_policy(meter->policy);
    vs_status status = vs_pass_run_on(&pass, &metered, &meter->backend, result, error);
    if (meter->at_end.status == VS_OK || (status != VS_OK && status != VS_POLICY_FAULT))
        return status == VS_OK ? vs_gpu_meter_report(meter, result) : status;
    *error = meter->at_end;
    return error->status;
}

/* The painter and the pool come first, so that what they take is not put down to the policy. */
static vs_status run_on_card(const vs_pass *pass, vs_card *card, vs_painter *painter,
                             vs_cu_handle *pool, vs_pass_result *result)
{
    if (pass->touch)
        VS_TRY(vs_card_require(card, vs_painter_open(painter, card)));
    if (vs_is_pool_model(pass->policy))
        VS_TRY(vs_card_require(card, vs_real_pool_create(card, pass->policy, pool)));

    uint64_t capacity = 0;
    vs_backend *cuda;
    vs_gpu_meter meter;
    VS_TRY(choose_capacity(pass, card, &capacity));
    VS_TRY(vs_cuda_open(card, capacity, &cuda));
    VS_TRY(vs_gpu_meter_init(&meter, card, cuda));
    meter.painter = pass->touch ? painter : NULL;
    meter.pool = *pool;
    vs_status status = run_metered(pass, &meter, result);
    vs_gpu_meter_clear(&meter);
    return status;
}

vs_status vs_pass_run_on_gpu(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    vs_card card;
    vs_painter painter = {0};
    vs_cu_handle pool = NULL;
    vs_status status = vs_card_open(&card, pass->device, pass->gpu->streams.count, error);
    if (status == VS_OK)
        status = run_on_card(pass, &card, &painter, &pool, result);
    if (pool)
        (void)card.api.cuMemPoolDestroy(pool);
    vs_painter_close(&painter);
    vs_card_close(&card);
    return status;
}
