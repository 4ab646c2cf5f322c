/* The time that PyTorch's allocator itself takes over a trace: a bare loop of its calls, with no
 * metrics, less the time spent in the virtual driver. */
#include <time.h>

#include "host.h"

typedef struct loop {
    const vs_bridge *bridge;
    const vs_gpu *gpu;
    vs_lanes lanes;
    uint64_t *addresses; /* by slot */
} loop;

static uint64_t elapsed_ns;
static vs_bridge_stats final_stats;

/* Less the driver's share so far. */
static uint64_t now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec -
           vs_host.driver->counts->nanoseconds;
}

static const char *allocate(loop *timed, uint32_t number, uint64_t *address)
{
    const vs_allocation *allocation = &timed->gpu->allocations.items[number];
    return timed->bridge->allocate(allocation->size, allocation->stream, allocation->pool, address);
}

static const char *free_later(loop *timed, uint32_t slot)
{
    uint64_t address = timed->addresses[slot];
    const char *thrown = timed->bridge->record_stream(address, vs_lanes_next(&timed->lanes));
    vs_host.driver->expect_event(slot);
    thrown = thrown ? thrown : timed->bridge->free(address);
    vs_host.driver->expect_event(VS_VIRTUAL_NO_EVENT);
    return thrown;
}

static const char *step(loop *timed, const vs_event *event)
{
    const vs_bridge *bridge = timed->bridge;
    uint64_t address;
    switch (event->kind) {
    case VS_EVENT_ALLOCATE:
        return allocate(timed, event->subject, &timed->addresses[event->slot]);
    case VS_EVENT_FREE:
        return bridge->free(timed->addresses[event->slot]);
    case VS_EVENT_FREE_REQUESTED:
        return free_later(timed, event->slot);
    case VS_EVENT_FREE_COMPLETED:
        vs_host.driver->complete_event(event->slot);
        return NULL;
    case VS_EVENT_FAILED:
        return allocate(timed, event->subject, &address) ? NULL : bridge->free(address);
    case VS_EVENT_EMPTY_CACHE:
        return bridge->empty_cache(event->subject);
    case VS_EVENT_POOL_ENTER:
        return bridge->enter_pool(event->subject);
    case VS_EVENT_POOL_LEAVE:
        return bridge->leave_pool(event->subject);
    case VS_EVENT_POOL_ABANDON:
        return bridge->abandon_pool(event->subject);
    default:
        return NULL;
    }
}

/* Like a pass, it ends at the first request that fails. */
static void replay(loop *timed)
{
    const char *thrown = NULL;
    for (uint32_t i = 0; !thrown && i < timed->gpu->initial_blocks.count; i++) {
        thrown = allocate(timed, i, &timed->addresses[i]);
        if (!thrown && timed->gpu->initial_blocks.items[i].pending)
            thrown = free_later(timed, i);
    }
    for (size_t i = 0; !thrown && i < timed->gpu->events.count; i++)
        thrown = step(timed, &timed->gpu->events.items[i]);
}

/* Runs in place of a policy's `create`, to get the very device that the pass had. */
static vs_status time_and_cancel(const vs_policy_config *config, void **state)
{
    (void)state;
    static loop timed;
    timed.gpu = vs_host.job.pass.gpu;
    timed.addresses = vs_zeroed(timed.gpu->slot_count, sizeof *timed.addresses);
    if (!timed.addresses)
        return vs_fail_no_memory(config->error);
    VS_TRY(vs_lanes_plan(timed.gpu, &timed.lanes, config->error));
    VS_TRY(vs_torch_start(config->device, timed.lanes.count, &timed.bridge, config->error));
    uint64_t start = now();
    replay(&timed);
    elapsed_ns = now() - start;
    (void)timed.bridge->read_stats(&final_stats);
    return vs_fail(config->error, VS_CANCELLED, "the timed loop is over");
}

vs_status vs_torch_time(vs_pass_result *result, vs_error *error)
{
    vs_host.job.policy.table = vs_hosted_torch;
    vs_host.job.policy.table.flags = VS_POLICY_CHECKS_LIMIT;
    vs_host.job.policy.table.create = time_and_cancel;
    vs_status status = vs_pass_run_here(&vs_host.job.pass, result, error);
    if (status != VS_CANCELLED)
        return status;
    vs_pass_result_clear(result);
    result->metrics.peak_allocated = final_stats.peak_allocated;
    result->metrics.final_allocated = final_stats.allocated;
    result->metrics.peak_reserved = final_stats.peak_reserved;
    vs_measurement figure = {.name = "replay_loop_ns", .number = elapsed_ns};
    return VS_PUSH(&result->measurements, figure) ? VS_OK : vs_fail_no_memory(error);
}
