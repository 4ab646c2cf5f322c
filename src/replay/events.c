/* The event loop. A request that the policy serves from its cache costs one indirect call and a few
 * additions; all that is rare hangs off the driver's observer or the `watched` flag. */
#include "replay/engine.h"

#include "base/arith.h"
#include "base/text.h"

enum {
    SLOTS_IN_CACHE = 4096, /* with more live blocks than this, the loop waits mostly for memory */
    LOOKAHEAD = 6          /* events */
};

void vs_engine_note_reserved(vs_engine *engine)
{
    uint64_t now = vs_engine_reserved(engine);
    engine->sample.reserved = vs_max(engine->sample.reserved, now);
    if (now > engine->result->metrics.peak_reserved) {
        engine->result->metrics.peak_reserved = now;
        engine->result->peak_event = engine->event == VS_NONE ? 0 : engine->event + 1;
    }
}

/* Takes a block off the books, before the policy may reuse it. */
static inline void retire(vs_engine *engine, vs_slot *slot, vs_stream stream)
{
    engine->requested -= engine->allocations[slot->allocation].size;
    slot->state = VS_SLOT_EMPTY;
    if (VS_UNLIKELY(engine->checked))
        vs_checker_vacate(&engine->checker, vs_slot_span(slot), stream);
}

static void retire_pending(vs_engine *engine, vs_slot *slot)
{
    engine->pending -= slot->placement.size;
    retire(engine, slot, engine->allocations[slot->allocation].stream);
}

/* The driver's side */

static vs_status complete_early(vs_engine *engine, const vs_call *wait)
{
    for (size_t i = 0; i < wait->event_count; i++) {
        vs_event_id event = wait->events[i];
        if (event >= engine->pass->gpu->slot_count || engine->slots[event].state != VS_SLOT_PENDING)
            return vs_fail(engine->error, VS_POLICY_FAULT,
                           "the policy waited for event %u, which is not pending", event);
        retire_pending(engine, &engine->slots[event]);
    }
    return VS_OK;
}

vs_status vs_engine_observe(void *context, const vs_call *call)
{
    vs_engine *engine = context;
    if (engine->checked)
        VS_TRY(vs_checker_call(&engine->checker, call));
    if (call->is_ordering)
        return complete_early(engine, call);
    engine->reached_device = true;
    if (call->kind == VS_CALL_WAIT)
        return complete_early(engine, call);
    vs_engine_note_reserved(engine);
    vs_logged_call logged = {call->address, call->size, engine->event, call->kind, call->source};
    vs_call_log *log = call->source ? &engine->result->aliases : &engine->result->calls;
    if (engine->pass->keep & VS_KEEP_CALLS && !VS_PUSH(log, logged))
        return vs_fail_no_memory(engine->error);
    return VS_OK;
}

void vs_engine_read_counters(vs_engine *engine)
{
    vs_policy_counters counters = {0};
    if (!engine->policy->counters)
        return;
    engine->policy->counters(engine->state, &counters);
    vs_pass_result *result = engine->result;
    engine->sample.retries += counters.retries > result->metrics.retries;
    result->metrics.retries = counters.retries;
    result->metrics.peak_inactive_split = counters.peak_inactive_split;
    if (counters.caveat)
        vs_copy_text(result->caveat, sizeof result->caveat, counters.caveat);
}

/* Allocations */

bool vs_engine_make_placements(vs_engine *engine)
{
    vs_pass_result *result = engine->result;
    size_t count = engine->pass->gpu->allocations.count;
    if (!result->placements.items)
        result->placements.items = vs_zeroed(count, sizeof(vs_span));
    result->placements.count = result->placements.capacity = result->placements.items ? count : 0;
    return result->placements.items != NULL;
}

static vs_status watch_placement(vs_engine *engine, const vs_slot *slot)
{
    if (engine->result->placements.items)
        engine->result->placements.items[slot->allocation] = vs_slot_span(slot);
    if (!engine->checked)
        return VS_OK;
    return vs_checker_occupy(&engine->checker, vs_slot_span(slot),
                             &engine->allocations[slot->allocation]);
}

static inline vs_status book(vs_engine *engine, vs_slot *slot, uint32_t allocation)
{
    const vs_placement *placement = &slot->placement;
    slot->allocation = allocation;
    slot->state = VS_SLOT_LIVE;
    engine->allocated += placement->size;
    engine->requested += engine->allocations[allocation].size;
    engine->sample.allocated = vs_max(engine->sample.allocated, engine->allocated);
    engine->sample.requested = vs_max(engine->sample.requested, engine->requested);
    engine->peak_active = vs_max(engine->peak_active, engine->allocated + engine->pending);
    engine->digest = vs_mix(vs_mix(engine->digest, placement->address), placement->size);
    return VS_UNLIKELY(engine->watched) ? watch_placement(engine, slot) : VS_OK;
}

static inline vs_status place(vs_engine *engine, uint32_t number, vs_slot *slot)
{
    const vs_allocation *allocation = &engine->allocations[number];
    vs_request request = {allocation->size, allocation->stream, allocation->pool};
    vs_status status = engine->policy->allocate(engine->state, &request, &slot->placement);
    if (VS_UNLIKELY(engine->reached_device)) {
        engine->reached_device = false;
        VS_TRY(engine->driver.fault);
        vs_engine_read_counters(engine);
    }
    return VS_UNLIKELY(status != VS_OK) ? status : book(engine, slot, number);
}

vs_status vs_engine_place(vs_engine *engine, uint32_t allocation, uint32_t slot)
{
    return place(engine, allocation, &engine->slots[slot]);
}

vs_status vs_engine_install(vs_engine *engine, uint32_t allocation, uint32_t slot,
                            vs_placement placement)
{
    engine->slots[slot].placement = placement;
    return book(engine, &engine->slots[slot], allocation);
}

static void note_mismatch(vs_engine *engine, const vs_allocation *allocation, uint64_t address)
{
    vs_match *match = &engine->result->match;
    if (match->has_mismatch || engine->pass->gpu->addressed_count == 0)
        return;
    match->has_mismatch = true;
    match->event = engine->event;
    match->size = allocation->size;
    match->recorded_address = allocation->address;
    match->replayed_address = address;
}

static inline void compare_address(vs_engine *engine, const vs_event *event, vs_status status)
{
    const vs_allocation *allocation = &engine->allocations[event->subject];
    vs_match *match = &engine->result->match;
    uint64_t address = status == VS_OK ? engine->slots[event->slot].placement.address : 0;
    if (allocation->address == 0)
        return;
    match->matched += address == allocation->address;
    if (VS_UNLIKELY(!match->has_mismatch && address != allocation->address))
        note_mismatch(engine, allocation, address);
}

void vs_engine_compare_address(vs_engine *engine, const vs_event *event, vs_status status)
{
    compare_address(engine, event, status);
}

static inline vs_status allocate(vs_engine *engine, const vs_event *event)
{
    vs_status status = place(engine, event->subject, &engine->slots[event->slot]);
    compare_address(engine, event, status);
    return status;
}

/* Frees */

static inline vs_status free_now(vs_engine *engine, vs_slot *slot, vs_stream stream)
{
    engine->allocated -= slot->placement.size;
    retire(engine, slot, stream);
    return engine->policy->free(engine->state, slot->placement.handle, stream);
}

vs_status vs_engine_request_free(vs_engine *engine, uint32_t index, vs_stream user)
{
    vs_slot *slot = &engine->slots[index];
    vs_backend *backend = engine->driver.backend;
    engine->allocated -= slot->placement.size;
    engine->pending += slot->placement.size;
    slot->state = VS_SLOT_PENDING;
    if (engine->checked)
        vs_checker_defer(&engine->checker, vs_slot_span(slot), user);
    if (backend->record_event)
        VS_TRY(backend->record_event(backend, index, user));
    if (!engine->policy->defer_free)
        return VS_OK;
    return engine->policy->defer_free(engine->state, slot->placement.handle, user, index);
}

static vs_status complete_free(vs_engine *engine, uint32_t index)
{
    vs_slot *slot = &engine->slots[index];
    vs_backend *backend = engine->driver.backend;
    if (slot->state != VS_SLOT_PENDING)
        return VS_OK; /* a flush waited for it already */
    if (backend->complete_event)
        VS_TRY(backend->complete_event(backend, index));
    retire_pending(engine, slot);
    if (engine->policy->complete_free)
        return engine->policy->complete_free(engine->state, slot->placement.handle);
    return engine->policy->free(engine->state, slot->placement.handle,
                                engine->allocations[slot->allocation].stream);
}

/* The rest */

/* A request that failed in the recording: the program never got to use the block. */
static vs_status attempt(vs_engine *engine, const vs_event *event)
{
    vs_slot *slot = &engine->slots[event->slot];
    vs_status status = place(engine, event->subject, slot);
    if (status == VS_OK) {
        note_mismatch(engine, &engine->allocations[event->subject], slot->placement.address);
        return free_now(engine, slot, event->stream);
    }
    if (status != VS_DEVICE_FULL || engine->event == engine->pass->gpu->final_failure)
        return status;
    engine->sample.failures += vs_event_is_needed(event);
    return VS_OK;
}

static vs_status change_pool(vs_engine *engine, vs_pool pool, vs_pool_change change)
{
    const vs_policy *policy = engine->policy;
    return policy->change_pool ? policy->change_pool(engine->state, pool, change) : VS_OK;
}

static vs_status replay_rare_event(vs_engine *engine, const vs_event *event)
{
    const vs_policy *policy = engine->policy;
    if (engine->checked)
        vs_checker_event(&engine->checker, event);
    switch ((vs_event_kind)event->kind) {
    case VS_EVENT_ALLOCATE:
        return vs_engine_allocate_by_mode(engine, event);
    case VS_EVENT_FREE:
        return engine->slots[event->slot].state == VS_SLOT_EMPTY
                   ? VS_OK
                   : free_now(engine, &engine->slots[event->slot], event->stream);
    case VS_EVENT_FREE_REQUESTED:
        return vs_engine_request_free(engine, event->slot, event->stream);
    case VS_EVENT_FREE_COMPLETED:
        return complete_free(engine, event->slot);
    case VS_EVENT_FAILED:
        return attempt(engine, event);
    case VS_EVENT_EMPTY_CACHE:
        engine->sample.flushes++;
        return policy->flush ? policy->flush(engine->state, event->subject) : VS_OK;
    case VS_EVENT_TRIM:
        return policy->trim ? policy->trim(engine->state, event->subject * VS_KIB) : VS_OK;
    case VS_EVENT_SYNCHRONIZE:
        return policy->synchronize ? policy->synchronize(engine->state, event->stream) : VS_OK;
    case VS_EVENT_POOL_ENTER:
        return change_pool(engine, event->subject, VS_POOL_ENTER);
    case VS_EVENT_POOL_LEAVE:
        return change_pool(engine, event->subject, VS_POOL_LEAVE);
    case VS_EVENT_POOL_ABANDON:
        return change_pool(engine, event->subject, VS_POOL_ABANDON);
    default:
        return VS_OK;
    }
}

static vs_status check_books(vs_engine *engine)
{
    vs_books books = {engine->allocated, engine->pending};
    if (engine->driver.fault != VS_OK || !engine->pass->check)
        return engine->driver.fault;
    return vs_checker_audit(&engine->checker, engine->policy, engine->state, books);
}

/* Fetches the slots of coming events, and the policy's records of their blocks. A handle that is
 * no pointer does no harm: a prefetch never faults. */
static VS_ALWAYS_INLINE void prefetch_ahead(const vs_engine *engine, const vs_event *event)
{
    const vs_event *later = event + 2 * LOOKAHEAD;
    __builtin_prefetch(&engine->slots[later->slot]);
    if (vs_event_names_allocation(later))
        __builtin_prefetch(&engine->allocations[later->subject]);
    uintptr_t record = (uintptr_t)engine->slots[event[LOOKAHEAD].slot].placement.handle.pointer;
    __builtin_prefetch((const void *)record);
    __builtin_prefetch((const void *)(record + VS_CACHE_LINE));
}

static inline vs_status replay_event(vs_engine *engine, const vs_event *event)
{
    if (event->kind == VS_EVENT_ALLOCATE && event->mode == VS_MODE_ORDINARY)
        return allocate(engine, event);
    if (event->kind == VS_EVENT_FREE && event->mode == VS_MODE_ORDINARY)
        return free_now(engine, &engine->slots[event->slot], event->stream);
    return replay_rare_event(engine, event);
}

/* Reserved bytes are counted by the driver, so an ordinary block then needs only its slot. */
static VS_ALWAYS_INLINE vs_status replay_unbooked(vs_engine *engine, const vs_event *event)
{
    vs_slot *slot = &engine->slots[event->slot];
    if (event->kind == VS_EVENT_ALLOCATE && event->mode == VS_MODE_ORDINARY) {
        const vs_allocation *allocation = &engine->allocations[event->subject];
        vs_request request = {allocation->size, allocation->stream, allocation->pool};
        VS_TRY(engine->policy->allocate(engine->state, &request, &slot->placement));
        slot->allocation = event->subject;
        slot->state = VS_SLOT_LIVE;
        return VS_OK;
    }
    if (event->kind != VS_EVENT_FREE || event->mode != VS_MODE_ORDINARY)
        return replay_rare_event(engine, event);
    slot->state = VS_SLOT_EMPTY;
    return engine->policy->free(engine->state, slot->placement.handle, event->stream);
}

static VS_ALWAYS_INLINE vs_status replay_range(vs_engine *engine, uint32_t first, uint32_t end,
                                               bool books)
{
    const vs_gpu *gpu = engine->pass->gpu;
    const vs_event *events = gpu->events.items;
    bool checking = books && engine->checked;
    size_t prefetch_until = gpu->slot_count > SLOTS_IN_CACHE
                                ? vs_subtract_saturating(gpu->events.count, 2 * LOOKAHEAD)
                                : 0;
    for (uint32_t i = first; i < end; i++) {
        const vs_event *event = &events[i];
        if (i < prefetch_until)
            prefetch_ahead(engine, event);
        engine->event = i;
        VS_TRY(books ? replay_event(engine, event) : replay_unbooked(engine, event));
        if (VS_UNLIKELY(checking))
            VS_TRY(check_books(engine));
    }
    return VS_OK;
}

vs_status vs_engine_replay(vs_engine *engine, uint32_t first, uint32_t end)
{
    return engine->watched || vs_pass_needs_placements(engine->pass)
               ? replay_range(engine, first, end, true)
               : replay_range(engine, first, end, false);
}

/* The events may lie far apart, so they are fetched beforehand. */
vs_status vs_engine_replay_listed(vs_engine *engine, const uint32_t *events, size_t count,
                                  const bool *goes_on)
{
    const vs_event *all = engine->pass->gpu->events.items;
    for (size_t i = 0; i < count; i++) {
        const vs_event *event = &all[events[i]];
        __builtin_prefetch(
            &engine->allocations[event->kind == VS_EVENT_ALLOCATE ? event->subject : 0]);
    }
    for (size_t i = 0; i < count && *goes_on; i++) {
        engine->event = events[i];
        VS_TRY(replay_unbooked(engine, &all[events[i]]));
    }
    return VS_OK;
}
