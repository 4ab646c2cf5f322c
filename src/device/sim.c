#include "device/sim.h"

#include <inttypes.h>

#include "base/arith.h"
#include "device/address_space.h"

typedef struct simulator {
    vs_backend backend;
    vs_profile profile;
    vs_address_space space;
    uint64_t used;
    const vs_scripted_call *next; /* equal to `end` once the policy has left the script */
    const vs_scripted_call *end;
    bool only_scripted;
    vs_error *error;
} simulator;

static simulator *simulator_of(vs_backend *backend)
{
    return VS_OWNER(backend, simulator, backend);
}

static bool has_room(const simulator *sim, uint64_t pages)
{
    uint64_t capacity = sim->backend.properties.capacity;
    return capacity == 0 || pages <= vs_subtract_saturating(capacity, sim->used);
}

static bool script_expects(const simulator *sim, vs_call_kind kind)
{
    return sim->next != sim->end && sim->next->kind == kind;
}

static void leave_script(simulator *sim)
{
    sim->next = sim->end;
}

static bool script_refuses(const simulator *sim, const vs_call *call)
{
    return sim->only_scripted &&
           (!script_expects(sim, call->kind) || sim->next->size != call->size ||
            sim->used + call->size > sim->next->held_after);
}

/* VS_DEVICE_FULL if the script has no usable answer. */
static vs_status allocate_as_scripted(simulator *sim, vs_call *call)
{
    if (!script_expects(sim, VS_CALL_ALLOCATE) || sim->next->size != call->size)
        return VS_DEVICE_FULL;
    call->address = sim->next++->address;
    return vs_space_take_at(&sim->space, (vs_span){call->address, call->size}, &call->pages);
}

static vs_status allocate(simulator *sim, vs_call *call)
{
    if (sim->backend.properties.capacity && !has_room(sim, vs_space_cost(&sim->space, call->size)))
        return VS_DEVICE_FULL;
    if (script_refuses(sim, call))
        return VS_DEVICE_FULL;
    vs_status status = allocate_as_scripted(sim, call);
    if (status != VS_DEVICE_FULL)
        return status;
    leave_script(sim);
    return vs_space_take(&sim->space, call->size, &call->address, &call->pages);
}

static vs_status reserve(simulator *sim, vs_call *call)
{
    bool explicit = script_expects(sim, VS_CALL_RESERVE);
    if (explicit || script_expects(sim, VS_CALL_MAP)) {
        call->address = sim->next->address;
        sim->next += explicit;
        vs_status status = vs_space_reserve_at(&sim->space, (vs_span){call->address, call->size});
        if (status != VS_DEVICE_FULL)
            return status;
    }
    leave_script(sim);
    return vs_space_reserve(&sim->space, call->size, &call->address);
}

static vs_status map(simulator *sim, vs_call *call)
{
    call->pages = call->size;
    if (!has_room(sim, call->pages) || script_refuses(sim, call))
        return VS_DEVICE_FULL;
    if (script_expects(sim, VS_CALL_MAP) && sim->next->address == call->address &&
        sim->next->size == call->size)
        sim->next++;
    else
        leave_script(sim);
    return VS_OK;
}

static vs_status perform(simulator *sim, vs_call *call)
{
    vs_span span = {call->address, call->size};
    if (call->source)
        return VS_OK;
    switch (call->kind) {
    case VS_CALL_ALLOCATE:
        return allocate(sim, call);
    case VS_CALL_FREE:
        return vs_space_give(&sim->space, span, &call->pages);
    case VS_CALL_MAP:
        return map(sim, call);
    case VS_CALL_UNMAP:
        call->pages = call->size;
        return VS_OK;
    case VS_CALL_RESERVE:
        return reserve(sim, call);
    case VS_CALL_RELEASE:
        return vs_space_release(&sim->space, span);
    case VS_CALL_WAIT:
        break;
    }
    return VS_OK;
}

static vs_status sim_call(vs_backend *backend, vs_call *call)
{
    simulator *sim = simulator_of(backend);
    vs_status status = perform(sim, call);
    if (status == VS_NO_MEMORY)
        return vs_fail_no_memory(sim->error);
    if (status != VS_OK) {
        call->nanoseconds = sim->profile.costs[call->kind].fixed_ns;
        return status;
    }
    call->nanoseconds = call->is_ordering ? 0 : vs_profile_cost(&sim->profile, call);
    if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP)
        sim->used += call->pages;
    else
        sim->used -= call->pages;
    return VS_OK;
}

static vs_status sim_adopt(vs_backend *backend, vs_call *call)
{
    simulator *sim = simulator_of(backend);
    vs_status status = VS_OK;
    call->pages = call->size;
    if (call->kind == VS_CALL_ALLOCATE)
        status = vs_space_take_at(&sim->space, (vs_span){call->address, call->size}, &call->pages);
    if (status == VS_NO_MEMORY)
        return vs_fail_no_memory(sim->error);
    if (status != VS_OK)
        return vs_fail(sim->error, VS_BAD_INPUT,
                       "no driver could have placed the recorded segment at 0x%" PRIx64,
                       call->address);
    if (!has_room(sim, call->pages))
        return VS_DEVICE_FULL;
    sim->used += call->pages;
    return VS_OK;
}

static uint64_t sim_available(vs_backend *backend)
{
    const vs_device_properties *properties = &backend->properties;
    if (properties->capacity == 0)
        return properties->total_memory;
    return vs_subtract_saturating(properties->capacity, simulator_of(backend)->used);
}

static void sim_close(vs_backend *backend)
{
    simulator *sim = simulator_of(backend);
    vs_space_clear(&sim->space);
    free(sim);
}

vs_status vs_sim_open(const vs_sim_options *options, vs_backend **backend, vs_error *error)
{
    simulator *sim = malloc(sizeof *sim);
    if (!sim)
        return vs_fail_no_memory(error);
    *sim = (simulator){
        .backend = {options->properties, sim_call, sim_available, sim_close, sim_adopt},
        .profile = options->profile,
        .only_scripted = options->only_scripted,
        .error = error,
    };
    if (options->script && options->script->count) {
        sim->next = options->script->items;
        sim->end = sim->next + options->script->count;
    }
    if (vs_space_init(&sim->space, options->order) != VS_OK) {
        sim_close(&sim->backend);
        return vs_fail_no_memory(error);
    }
    *backend = &sim->backend;
    return VS_OK;
}
