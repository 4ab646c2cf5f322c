/* Setting a pass up: its runner, its device, and the addresses that the device hands out. */
#include "replay/pass.h"

#include "base/arith.h"
#include "base/text.h"

bool vs_pass_is_simulated(const vs_pass *pass)
{
    return !pass->device || vs_equal(pass->device, "sim");
}

vs_device_properties vs_pass_properties(const vs_pass *pass)
{
    const uint64_t *facts = pass->gpu->facts;
    vs_device_properties properties = {
        .total_memory = pass->total_memory ? pass->total_memory : facts[VS_FACT_TOTAL_MEMORY],
        .capacity = pass->capacity,
        .granularity = pass->profile.granularity,
    };
    if (properties.total_memory == 0) {
        uint64_t bound = facts[VS_FACT_TOTAL_AT_MOST];
        uint64_t card =
            bound ? bound : vs_max(pass->profile.total_memory, facts[VS_FACT_PEAK_RESERVED]);
        properties.total_memory = vs_max(card, vs_max(pass->capacity, pass->limit));
        properties.total_is_assumed = true;
    }
    bool device_enforces_limit =
        pass->limit && !(pass->policy->table.flags & VS_POLICY_CHECKS_LIMIT);
    if (device_enforces_limit && (pass->capacity == 0 || pass->limit < pass->capacity))
        properties.capacity = pass->limit;
    return properties;
}

static bool add_call(vs_script *script, vs_call_kind kind, uint64_t address, uint64_t size)
{
    return VS_PUSH(script, (vs_scripted_call){kind, address, size});
}

bool vs_script_from_calls(vs_script *script, const vs_pass_result *result)
{
    VS_EACH (call, &result->calls) {
        bool grants = call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP ||
                      call->kind == VS_CALL_RESERVE;
        if (grants && !add_call(script, call->kind, call->address, call->size))
            return false;
    }
    return true;
}

/* A policy that adopts the starting layout reserves each of its reservations once. */
static bool script_reservations(vs_script *script, const vs_gpu *gpu)
{
    uint64_t previous = 0;
    VS_EACH (segment, &gpu->initial_segments) {
        if (!(segment->flags & VS_SEGMENT_EXPANDABLE) || segment->reservation == previous)
            continue;
        previous = segment->reservation;
        if (!add_call(script, VS_CALL_RESERVE, previous, 0))
            return false;
    }
    return true;
}

static bool script_observations(vs_script *script, const vs_gpu *gpu)
{
    uint64_t held = 0;
    VS_EACH (segment, &gpu->initial_segments)
        held = vs_add_saturating(held, segment->size);
    VS_EACH (seen, &gpu->observations) {
        vs_call_kind kind = seen->kind == VS_SEEN_MAP ? VS_CALL_MAP : VS_CALL_ALLOCATE;
        bool grants = seen->kind == VS_SEEN_MAP || seen->kind == VS_SEEN_ALLOCATE;
        held =
            grants ? vs_add_saturating(held, seen->size) : vs_subtract_saturating(held, seen->size);
        if (grants && !VS_PUSH(script, (vs_scripted_call){kind, seen->address, seen->size, held}))
            return false;
    }
    return true;
}

/* In a trace of driver calls the requests are themselves what the driver granted. */
static bool script_requests(vs_script *script, const vs_gpu *gpu)
{
    VS_EACH (allocation, &gpu->allocations) {
        if (allocation->address &&
            !add_call(script, VS_CALL_ALLOCATE, allocation->address, allocation->size))
            return false;
    }
    return true;
}

static bool script_recording(vs_script *script, const vs_pass *pass)
{
    if (pass->adopt && !script_reservations(script, pass->gpu))
        return false;
    if (pass->order != VS_ORDER_MODEL)
        return true;
    if (pass->trace->flags & VS_TRACE_DRIVER_CALLS && pass->gpu->observations.count == 0)
        return script_requests(script, pass->gpu);
    return script_observations(script, pass->gpu);
}

static vs_status run_simulated(const vs_pass *pass, const vs_script *script, vs_pass_result *result,
                               vs_error *error)
{
    vs_sim_options options = {vs_pass_properties(pass), pass->profile, pass->order, script};
    options.only_scripted = pass->room_varies && pass->order == VS_ORDER_MODEL && !pass->script &&
                            pass->capacity == pass->gpu->facts[VS_FACT_CAPACITY_LOW];
    vs_backend *backend;
    VS_TRY(vs_sim_open(&options, &backend, error));
    return vs_pass_run_on(pass, &pass->policy->table, backend, result, error);
}

vs_status vs_pass_run_here(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    *result = (vs_pass_result){0};
    if (!vs_pass_is_simulated(pass))
        return vs_pass_run_on_gpu(pass, result, error);
    if (pass->script && pass->order == VS_ORDER_MODEL)
        return run_simulated(pass, pass->script, result, error);

    vs_script script = {0};
    vs_status status = script_recording(&script, pass) ? run_simulated(pass, &script, result, error)
                                                       : vs_fail_no_memory(error);
    free(script.items);
    return status;
}

/* A model must place blocks as its allocator does. So one whose allocator has no private pools gets
 * a caveat instead of the checker's rule for them. PyTorch itself breaks that rule under
 * max_split_size_mb: short of memory, it releases oversize segments of the pool that is in use. */
static vs_pass with_checks(vs_pass pass)
{
    const vs_loaded_policy *loaded = pass.policy;
    pass.is_outside_code = loaded->runner || loaded->library;
    pass.merges_pools =
        !pass.is_outside_code && !vs_policy_has_pools(loaded) && pass.gpu->pools.count > 1;
    pass.guards_pools =
        !pass.merges_pools && (loaded->library || !strstr(loaded->settings, "max_split_size_mb:"));
    return pass;
}

/* The program that a what-if stands for may need more than its trace. So the trace must fit with
 * that margin to spare. */
static uint64_t room_within(const vs_pass *pass, uint64_t bound)
{
    return bound ? vs_max(vs_less_percent(bound, pass->gpu->facts[VS_FACT_MARGIN]), 1) : 0;
}

vs_status vs_pass_run(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    *result = (vs_pass_result){0};
    const vs_runner *runner = pass->policy->runner;
    vs_pass ready = with_checks(*pass);
    ready.reserved_only &= !runner;
    ready.capacity = room_within(pass, pass->capacity);
    ready.limit = room_within(pass, pass->limit);
    return runner ? runner->run(&ready, result, error) : vs_pass_run_once(&ready, result, error);
}

void vs_pass_result_clear(vs_pass_result *result)
{
    free(result->samples.items);
    free(result->placements.items);
    free(result->calls.items);
    free(result->aliases.items);
    free(result->measurements.items);
    vs_layout_clear(&result->layout);
    *result = (vs_pass_result){0};
}
