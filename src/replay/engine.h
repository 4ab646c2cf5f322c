/* The state of a pass under way, shared by the event loop and the code that sets up its start. */
#ifndef VS_REPLAY_ENGINE_H
#define VS_REPLAY_ENGINE_H

#include "replay/checker.h"
#include "replay/pass.h"

typedef enum vs_slot_state {
    VS_SLOT_EMPTY,
    VS_SLOT_LIVE,
    VS_SLOT_PENDING
} vs_slot_state;

/* An allocation in use. Its index is also the id of the event that its pending free waits for. */
typedef struct vs_slot {
    vs_placement placement;
    uint32_t allocation;
    uint32_t state;
} vs_slot;

typedef struct vs_engine {
    const vs_policy *policy;
    void *state;
    vs_slot *slots;
    const vs_allocation *allocations;
    uint32_t event; /* the one being replayed, or VS_NONE before the first */
    bool checked;
    bool watched; /* placements are checked or kept */
    bool reached_device;

    uint64_t allocated;
    uint64_t pending; /* freed, but not yet reusable */
    uint64_t requested;
    uint64_t peak_active;
    uint64_t digest;
    vs_sample sample; /* the peaks since the last sample was closed */

    const vs_pass *pass;
    vs_pass_result *result;
    vs_error *error;
    vs_driver driver;
    vs_checker checker;
} vs_engine;

static inline vs_span vs_slot_span(const vs_slot *slot)
{
    return (vs_span){slot->placement.address, slot->placement.size};
}

static inline uint64_t vs_engine_reserved(const vs_engine *engine)
{
    const vs_driver_counts *counts = &engine->driver.counts;
    return engine->pass->unrounded ? counts->held : counts->used;
}

/* events.c */

/* Replays the events from `first` up to `end`. */
vs_status vs_engine_replay(vs_engine *engine, uint32_t first, uint32_t end);

/* For reserved bytes only, replays the listed events for as long as `*goes_on`. */
vs_status vs_engine_replay_listed(vs_engine *engine, const uint32_t *events, size_t count,
                                  const bool *goes_on);

/* The observer of the engine's driver; `context` is the engine. */
vs_status vs_engine_observe(void *context, const vs_call *call);

/* Copies the policy's own counters and its caveat into the result. */
void vs_engine_read_counters(vs_engine *engine);

/* Asks the policy for an allocation and puts it in a slot. */
vs_status vs_engine_place(vs_engine *engine, uint32_t allocation, uint32_t slot);

/* Puts a placement that the policy holds already in a slot. */
vs_status vs_engine_install(vs_engine *engine, uint32_t allocation, uint32_t slot,
                            vs_placement placement);
vs_status vs_engine_request_free(vs_engine *engine, uint32_t index, vs_stream user);

/* Counts whether a request, whose placing ended with `status`, is at its recorded address. */
void vs_engine_compare_address(vs_engine *engine, const vs_event *event, vs_status status);

/* Makes room in the result for the placements that are `watched`. False if the host is out of
 * memory. */
bool vs_engine_make_placements(vs_engine *engine);

/* Takes account of a change in reserved bytes. */
void vs_engine_note_reserved(vs_engine *engine);

/* request_modes.c: replays an ALLOCATE event that has a mode. */
vs_status vs_engine_allocate_by_mode(vs_engine *engine, const vs_event *event);

/* start.c: brings the policy to the state that the trace starts from. On VS_DEVICE_FULL,
 * `failed_size` is what did not fit. */
vs_status vs_engine_start(vs_engine *engine, uint64_t *failed_size);

#endif
