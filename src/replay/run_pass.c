/* A pass from beginning to end: sets the engine up, takes samples, and sums up. */
#include "base/arith.h"
#include "base/text.h"
#include "replay/engine.h"
#include "replay/offline/policy.h"
#include "replay/skipper.h"

enum {
    USUAL_SAMPLES = 1000
};

/* Samples. The peaks of a run are the peaks of its samples, so thinning cannot lose one. */

static uint32_t most_samples(const vs_pass *pass)
{
    return (uint32_t)vs_min(pass->most_samples ? pass->most_samples : USUAL_SAMPLES,
                            pass->gpu->events.count + 1);
}

static void close_sample(vs_engine *engine, uint32_t next_event)
{
    vs_pass_result *result = engine->result;
    result->metrics.peak_allocated =
        vs_max(result->metrics.peak_allocated, engine->sample.allocated);
    result->metrics.peak_requested =
        vs_max(result->metrics.peak_requested, engine->sample.requested);
    if (result->samples.count < result->samples.capacity)
        result->samples.items[result->samples.count++] = engine->sample;
    engine->sample =
        (vs_sample){next_event, vs_engine_reserved(engine), engine->allocated, engine->requested};
}

static vs_status replay_sampled(vs_engine *engine, vs_skipper *skipper, uint32_t end)
{
    const vs_pass *pass = engine->pass;
    uint32_t total = (uint32_t)pass->gpu->events.count;
    uint32_t stride = pass->keep & VS_KEEP_SAMPLES ? total / most_samples(pass) + 1 : total;
    for (uint32_t first = 0; first < end; first += stride) {
        uint32_t next = (uint32_t)vs_min(first + stride, end);
        VS_TRY(vs_skipper_replay(skipper, first, next));
        close_sample(engine, next);
    }
    return VS_OK;
}

static vs_status replay_events(vs_engine *engine)
{
    const vs_pass *pass = engine->pass;
    uint32_t total = (uint32_t)pass->gpu->events.count;
    uint32_t end = pass->stops_early ? (uint32_t)vs_min(pass->stop_after, total) : total;
    vs_skipper skipper;
    vs_status status = vs_skipper_open(&skipper, engine, end);
    if (status == VS_OK)
        status = replay_sampled(engine, &skipper, end);
    if (pass->keep & VS_KEEP_LAYOUT && (status == VS_OK || status == VS_DEVICE_FULL)) {
        vs_status caught_up = vs_skipper_catch_up(&skipper, status == VS_OK ? end : engine->event);
        status = caught_up == VS_OK ? status : caught_up;
    }
    vs_skipper_close(&skipper);
    return status;
}

/* Results */

static int compare_occupants(const void *a, const void *b)
{
    const vs_occupant *first = a;
    const vs_occupant *second = b;
    int order = vs_compare(first->span.address, second->span.address);
    return order ? order : vs_compare(first->allocation, second->allocation);
}

static vs_status keep_layout(vs_engine *engine)
{
    uint32_t slot_count = engine->pass->gpu->slot_count;
    vs_occupant *occupants = vs_zeroed(slot_count, sizeof *occupants);
    if (!occupants)
        return vs_fail_no_memory(engine->error);
    size_t count = 0;
    for (const vs_slot *slot = engine->slots; slot < engine->slots + slot_count; slot++) {
        if (slot->state != VS_SLOT_EMPTY)
            occupants[count++] =
                (vs_occupant){vs_slot_span(slot), slot->allocation, slot->state == VS_SLOT_PENDING};
    }
    vs_sort(occupants, count, sizeof *occupants, compare_occupants);
    bool taken = vs_layout_take(&engine->result->layout, engine->policy, engine->state,
                                &engine->driver, !engine->pass->unrounded, occupants, count);
    free(occupants);
    return taken ? VS_OK : vs_fail_no_memory(engine->error);
}

/* What is left of these after skipping means nothing. */
static void drop_block_figures(vs_pass_result *result)
{
    vs_metrics *metrics = &result->metrics;
    metrics->peak_requested = metrics->peak_allocated = metrics->peak_active = 0;
    metrics->peak_inactive_split = metrics->final_allocated = 0;
    result->digest = 0;
    result->match = (vs_match){0};
    result->samples.count = 0;
}

/* Closes a last sample, so that a timeline ends in the final state or the failure. */
static vs_status sum_up(vs_engine *engine)
{
    vs_pass_result *result = engine->result;
    const vs_driver_counts *counts = &engine->driver.counts;
    result->events_done = engine->event == VS_NONE ? 0 : engine->event + 1;
    vs_engine_read_counters(engine);
    close_sample(engine, 0);
    if (!*result->caveat && engine->pass->merges_pools)
        vs_copy_text(result->caveat, sizeof result->caveat,
                     "This allocator has no private pools, so it reuses memory that a CUDA graph "
                     "would still need; a safe run takes more.");
    result->peak_held = counts->peak_held;
    result->final_held = counts->held;
    result->digest = engine->digest;
    result->least_refused = counts->least_refused;
    result->match.allocations = engine->pass->gpu->addressed_count;
    result->metrics.peak_active = engine->peak_active;
    result->metrics.peak_device_used = counts->peak_used;
    result->metrics.final_allocated = engine->allocated;
    result->metrics.final_reserved = vs_engine_reserved(engine);
    result->metrics.device_allocs = counts->allocs;
    result->metrics.device_frees = counts->frees;
    result->metrics.sync_all_streams = counts->waits;
    result->metrics.syncs = counts->waits + counts->frees;
    result->metrics.driver_us = counts->nanoseconds / 1000;
    if (engine->pass->reserved_only)
        drop_block_figures(result);
    return engine->pass->keep & VS_KEEP_LAYOUT ? keep_layout(engine) : VS_OK;
}

static vs_status note_oom(vs_engine *engine, uint64_t size_at_start)
{
    vs_pass_result *result = engine->result;
    result->oom = true;
    result->oom_size = size_at_start;
    engine->sample.failures++;
    if (engine->event == VS_NONE)
        return VS_OK;
    const vs_event *event = &engine->pass->gpu->events.items[engine->event];
    if (!vs_event_requests(event))
        return vs_fail(engine->error, VS_POLICY_FAULT,
                       "the policy reported a full device outside a request");
    result->oom_event = engine->event;
    result->oom_size = engine->allocations[event->subject].size;
    return VS_OK;
}

static vs_status replay(vs_engine *engine)
{
    uint64_t size_at_start = 0;
    vs_status status = vs_engine_start(engine, &size_at_start);
    if (status == VS_OK)
        status = replay_events(engine);
    VS_TRY(engine->driver.fault);
    if (status == VS_DEVICE_FULL)
        status = note_oom(engine, size_at_start);
    return status == VS_OK ? sum_up(engine) : status;
}

static vs_status create_and_replay(vs_engine *engine)
{
    const vs_pass *pass = engine->pass;
    vs_policy_config config = {
        .device = &engine->driver.device,
        .error = engine->error,
        .values = engine->policy->canonicalize ? NULL : pass->policy->values,
        .version = pass->policy->version,
        .settings = pass->policy->settings,
        .limit = pass->limit,
        .stream_count = (uint32_t)pass->gpu->streams.count,
        .pool_count = (uint32_t)pass->gpu->pools.count,
        .pools = pass->gpu->pools.items,
    };
    vs_offline_config with_trace = {config, pass->gpu, pass->packing, &engine->event};
    vs_status status = engine->policy->create(&with_trace.config, &engine->state);
    if (status == VS_DEVICE_FULL) {
        engine->result->oom = true;
        return VS_OK;
    }
    VS_TRY(status);
    status = replay(engine);
    engine->policy->destroy(engine->state);
    return status;
}

static bool make_room(vs_engine *engine)
{
    vs_pass_result *result = engine->result;
    const vs_gpu *gpu = engine->pass->gpu;
    engine->slots = vs_zeroed(gpu->slot_count, sizeof *engine->slots);
    if (engine->pass->keep & VS_KEEP_SAMPLES &&
        !VS_RESERVE(&result->samples, (size_t)most_samples(engine->pass) + 1))
        return false;
    if (vs_pass_keeps_placements(engine->pass) && !vs_engine_make_placements(engine))
        return false;
    return engine->slots && (!engine->checked || vs_checker_init(&engine->checker));
}

vs_status vs_pass_run_on(const vs_pass *pass, const vs_policy *policy, vs_backend *backend,
                         vs_pass_result *result, vs_error *error)
{
    bool checked = pass->check || pass->is_outside_code;
    vs_engine engine = {
        .policy = policy,
        .allocations = pass->gpu->allocations.items,
        .event = VS_NONE,
        .checked = checked,
        .watched = checked || vs_pass_keeps_placements(pass),
        .pass = pass,
        .result = result,
        .error = error,
    };
    vs_driver_init(&engine.driver, backend, (vs_observer){&engine, vs_engine_observe}, error);
    engine.checker = (vs_checker){&engine.driver, pass->gpu, error, pass->guards_pools};
    vs_error_set(error, VS_POLICY_FAULT, "the policy failed and did not say why");

    vs_status status = make_room(&engine) ? create_and_replay(&engine) : vs_fail_no_memory(error);
    if (status == VS_POLICY_FAULT && engine.event != VS_NONE)
        vs_error_prefix(error, "at event %u: ", engine.event);
    error->status = status;
    vs_checker_clear(&engine.checker);
    vs_driver_close(&engine.driver);
    free(engine.slots);
    if (!(pass->keep & VS_KEEP_PLACEMENTS)) {
        free(result->placements.items);
        memset(&result->placements, 0, sizeof result->placements);
    }
    return status;
}
