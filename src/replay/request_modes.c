/* Replaying requests that are not ordinary: see vs_request_mode. A block that is left out keeps an
 * empty slot, and its free does nothing. */
#include "base/arith.h"
#include "base/text.h"
#include "replay/engine.h"

/* VS_DEVICE_FULL if the policy cannot put the block there. */
static vs_status restore_at(vs_engine *engine, const vs_event *event, vs_span place)
{
    const vs_allocation *allocation = &engine->allocations[event->subject];
    vs_request request = {vs_max(place.size, allocation->size), allocation->stream,
                          allocation->pool};
    vs_placement placement;
    if (!engine->policy->restore || place.address == 0)
        return VS_DEVICE_FULL;
    VS_TRY(engine->policy->restore(engine->state, &request, place.address, &placement));
    return vs_engine_install(engine, event->subject, event->slot, placement);
}

/* The block's recorded place, which means something only while the replay follows the recording. */
static vs_span recorded_place(const vs_engine *engine, const vs_event *event)
{
    const vs_allocation *allocation = &engine->allocations[event->subject];
    return (vs_span){engine->result->match.has_mismatch ? 0 : allocation->address,
                     allocation->size};
}

static vs_status restore(vs_engine *engine, const vs_event *event)
{
    vs_span place = recorded_place(engine, event);
    uint32_t origin = vs_map_get(&engine->pass->gpu->origins, event->subject);
    if (place.address == 0 && origin != VS_NONE)
        place = engine->result->placements.items[origin];
    vs_status status = restore_at(engine, event, place);
    if (status != VS_DEVICE_FULL)
        return status;
    vs_copy_text(engine->result->caveat, sizeof engine->result->caveat,
                 "Some outputs of a CUDA graph could not be put back in their old places, and were "
                 "placed as new requests.");
    return vs_engine_place(engine, event->subject, event->slot);
}

static vs_status place_by_mode(vs_engine *engine, const vs_event *event)
{
    if (event->mode == VS_MODE_RESTORED)
        return restore(engine, event);
    if (event->mode == VS_MODE_GAP)
        return restore_at(engine, event, recorded_place(engine, event));
    return vs_engine_place(engine, event->subject, event->slot);
}

vs_status vs_engine_allocate_by_mode(vs_engine *engine, const vs_event *event)
{
    vs_status status = place_by_mode(engine, event);
    vs_engine_compare_address(engine, event, status);
    return status == VS_DEVICE_FULL && !vs_event_is_needed(event) ? VS_OK : status;
}
