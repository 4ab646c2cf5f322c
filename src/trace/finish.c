/* Sealing a trace. Whatever passes here can be replayed with no further checks. */
#include "base/arith.h"
#include "base/text.h"
#include "trace/trace.h"

/* No GPU address reaches this, and sums of addresses and sizes below it cannot wrap. */
#define ADDRESS_LIMIT (UINT64_C(1) << 63)

#define REQUIRE(condition, ...)                               \
    do {                                                      \
        if (!(condition))                                     \
            return vs_fail(error, VS_BAD_INPUT, __VA_ARGS__); \
    } while (0)

static bool is_string(const vs_trace *trace, uint32_t string)
{
    return string < trace->stacks.strings.entries.count;
}

static bool is_extent(uint64_t address, uint64_t size)
{
    return address < ADDRESS_LIMIT && size < VS_SIZE_LIMIT;
}

static vs_status check_allocations(const vs_trace *trace, const vs_gpu *gpu, vs_error *error)
{
    for (size_t i = 0; i < gpu->allocations.count; i++) {
        const vs_allocation *allocation = &gpu->allocations.items[i];
        REQUIRE(allocation->size > 0 && is_extent(allocation->address, allocation->size),
                "allocation %zu has an impossible size or address", i);
        REQUIRE(allocation->stream < gpu->streams.count && allocation->pool < gpu->pools.count &&
                    allocation->stack < vs_stacks_count(&trace->stacks),
                "allocation %zu names an unknown stream, pool or stack", i);
    }
    REQUIRE(gpu->initial_blocks.count <= gpu->allocations.count, "it has too many starting blocks");
    VS_EACH (block, &gpu->initial_blocks)
        REQUIRE(block->block_size < VS_SIZE_LIMIT, "a starting block has an impossible size");
    return VS_OK;
}

static vs_status check_initial_segments(const vs_gpu *gpu, vs_error *error)
{
    uint64_t end = 0;
    VS_EACH (segment, &gpu->initial_segments) {
        REQUIRE(segment->size > 0 && is_extent(segment->address, segment->size) &&
                    segment->reservation <= segment->address,
                "a starting segment has an impossible size or address");
        REQUIRE(segment->address >= end, "its starting segments overlap or are out of order");
        REQUIRE(segment->stream < gpu->streams.count && segment->pool < gpu->pools.count,
                "a starting segment names an unknown stream or pool");
        end = segment->address + segment->size;
    }
    return VS_OK;
}

static vs_status check_evidence(const vs_trace *trace, const vs_gpu *gpu, vs_error *error)
{
    uint32_t event = 0;
    VS_EACH (seen, &gpu->observations) {
        REQUIRE(seen->kind < VS_SEEN_KIND_COUNT && is_extent(seen->address, seen->size) &&
                    seen->stream < gpu->streams.count && seen->event >= event,
                "a recorded driver call is impossible or out of order");
        event = seen->event;
    }
    for (size_t fact = 0; fact < VS_FACT_COUNT; fact++)
        REQUIRE(gpu->facts[fact] < VS_SIZE_LIMIT, "a recorded total is impossibly large");
    VS_EACH (counter, &gpu->counters)
        REQUIRE(is_string(trace, counter->name), "a counter has no name");
    REQUIRE(is_string(trace, gpu->name), "the name of the GPU is missing");
    return VS_OK;
}

/* Lifetimes */

/* What a slot holds. */
typedef struct occupant {
    bool is_pending;
    uint8_t mode;
} occupant;

typedef struct tracker {
    const vs_trace *trace;
    vs_gpu *gpu;
    uint32_t
        *places; /* of each allocation: its slot plus one while it is live or pending, else 0 */
    uint32_t born;
    VS_ARRAY(occupant) slots;
    VS_ARRAY(uint32_t) spare_slots;
    vs_error *error;
} tracker;

/* Gives the next allocation a slot. VS_NONE if the host is out of memory. */
static inline uint32_t admit(tracker *tracking, occupant block)
{
    uint32_t slot = (uint32_t)tracking->slots.count;
    if (tracking->spare_slots.count)
        slot = tracking->spare_slots.items[--tracking->spare_slots.count];
    else if (!VS_PUSH(&tracking->slots, block))
        return VS_NONE;
    tracking->slots.items[slot] = block;
    tracking->places[tracking->born++] = slot + 1;
    return slot;
}

static vs_status retire(tracker *tracking, const vs_event *event)
{
    tracking->places[event->subject] = 0;
    return VS_PUSH(&tracking->spare_slots, event->slot) ? VS_OK
                                                        : vs_fail_no_memory(tracking->error);
}

static vs_status track_request(tracker *tracking, vs_event *event)
{
    vs_gpu *gpu = tracking->gpu;
    if (event->subject != tracking->born)
        return vs_fail(tracking->error, VS_BAD_INPUT, "its allocation is out of order");
    event->slot = admit(tracking, (occupant){.mode = event->mode});
    if (event->slot == VS_NONE)
        return vs_fail_no_memory(tracking->error);
    gpu->modes |= 1U << event->mode;
    if (event->kind == VS_EVENT_ALLOCATE) {
        gpu->addressed_count += gpu->allocations.items[event->subject].address != 0;
        gpu->final_failure = VS_NONE;
        return VS_OK;
    }
    gpu->failure_count++;
    gpu->final_failure =
        vs_event_is_needed(event) ? (uint32_t)(event - gpu->events.items) : VS_NONE;
    return retire(tracking, event);
}

static vs_status track_free(tracker *tracking, vs_event *event)
{
    uint32_t place = tracking->places[event->subject];
    bool completes = event->kind == VS_EVENT_FREE_COMPLETED;
    if (place == 0 || tracking->slots.items[place - 1].is_pending != completes)
        return vs_fail(tracking->error, VS_BAD_INPUT,
                       completes ? "it completes a free that is not pending"
                                 : "it frees a block that is not live");
    event->slot = place - 1;
    event->mode = tracking->slots.items[event->slot].mode;
    if (event->kind != VS_EVENT_FREE_REQUESTED)
        return retire(tracking, event);
    if (!vs_event_is_needed(event))
        return vs_fail(tracking->error, VS_BAD_INPUT,
                       "an optional block or a gap cannot wait for another stream");
    tracking->slots.items[event->slot].is_pending = true;
    return VS_OK;
}

static bool names_what_exists(const tracker *tracking, const vs_event *event)
{
    const vs_gpu *gpu = tracking->gpu;
    bool all_streams = event->kind == VS_EVENT_SYNCHRONIZE && event->stream == VS_ALL_STREAMS;
    if (event->kind >= VS_EVENT_KIND_COUNT || (event->stream >= gpu->streams.count && !all_streams))
        return false;
    if (vs_event_names_allocation(event))
        return event->subject < gpu->allocations.count;
    if (event->kind == VS_EVENT_MARK)
        return is_string(tracking->trace, event->subject);
    return event->kind == VS_EVENT_SYNCHRONIZE || event->kind == VS_EVENT_TRIM ||
           event->subject < gpu->pools.count;
}

static vs_status track_event(tracker *tracking, vs_event *event)
{
    if (!names_what_exists(tracking, event))
        return vs_fail(tracking->error, VS_BAD_INPUT, "it names something that does not exist");
    tracking->gpu->mark_count += event->kind == VS_EVENT_MARK;
    if (vs_event_requests(event))
        return track_request(tracking, event);
    return vs_event_names_allocation(event) ? track_free(tracking, event) : VS_OK;
}

static vs_status track_events(tracker *tracking)
{
    vs_gpu *gpu = tracking->gpu;
    gpu->failure_count = gpu->addressed_count = gpu->mark_count = gpu->modes = 0;
    gpu->final_failure = VS_NONE;
    VS_EACH (block, &gpu->initial_blocks) {
        if (admit(tracking, (occupant){block->pending}) == VS_NONE)
            return vs_fail_no_memory(tracking->error);
    }

    for (size_t i = 0; i < gpu->events.count; i++) {
        vs_status status = track_event(tracking, &gpu->events.items[i]);
        if (status != VS_OK) {
            vs_error_prefix(tracking->error, "event %zu: ", i);
            return status;
        }
    }
    gpu->slot_count = (uint32_t)tracking->slots.count;
    if (tracking->born != gpu->allocations.count)
        return vs_fail(tracking->error, VS_BAD_INPUT, "an allocation has no event");
    return VS_OK;
}

static vs_status assign_slots(const vs_trace *trace, vs_gpu *gpu, vs_error *error)
{
    tracker tracking = {.trace = trace, .gpu = gpu, .error = error};
    tracking.places = vs_zeroed(gpu->allocations.count, sizeof *tracking.places);
    vs_status status = tracking.places ? track_events(&tracking) : vs_fail_no_memory(error);
    free(tracking.places);
    free(tracking.slots.items);
    free(tracking.spare_slots.items);
    return status;
}

/* Streams */

static int compare_handles(const void *a, const void *b)
{
    return vs_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void renumber_streams(vs_gpu *gpu, const uint16_t *renumbered)
{
    VS_EACH (allocation, &gpu->allocations)
        allocation->stream = renumbered[allocation->stream];
    VS_EACH (event, &gpu->events) {
        if (event->stream != VS_ALL_STREAMS)
            event->stream = renumbered[event->stream];
    }
    VS_EACH (segment, &gpu->initial_segments)
        segment->stream = renumbered[segment->stream];
    VS_EACH (seen, &gpu->observations)
        seen->stream = renumbered[seen->stream];
}

/* PyTorch releases the segments of different streams in the order of their handles. */
static vs_status sort_streams(vs_gpu *gpu, vs_error *error)
{
    if (gpu->streams.count <= 2)
        return VS_OK;
    uint16_t *renumbered = vs_zeroed(gpu->streams.count, sizeof *renumbered);
    if (!renumbered)
        return vs_fail_no_memory(error);
    VS_SORT(&gpu->streams, compare_handles);
    for (size_t i = 0; i < gpu->streams.count; i++)
        renumbered[vs_map_get(&gpu->stream_by_handle, gpu->streams.items[i])] = (uint16_t)i;
    renumber_streams(gpu, renumbered);
    free(renumbered);
    return VS_OK;
}

static vs_status finish_gpu(const vs_trace *trace, vs_gpu *gpu, vs_error *error)
{
    VS_TRY(check_allocations(trace, gpu, error));
    VS_TRY(check_initial_segments(gpu, error));
    VS_TRY(check_evidence(trace, gpu, error));
    VS_TRY(assign_slots(trace, gpu, error));
    VS_TRY(sort_streams(gpu, error));
    VS_TRY(vs_gpu_link_restores(gpu, error));
    if (gpu->times.count)
        VS_TRY(vs_gpu_stamp(gpu, VS_LAST(&gpu->times), error));
    gpu->times.count = vs_min(gpu->times.count, gpu->events.count);
    vs_map_clear(&gpu->stream_by_handle);
    vs_interner_clear(&gpu->pool_ids);
    vs_memo_free(gpu->memo);
    gpu->memo = vs_memo_new(gpu->events.count);
    return gpu->memo ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_trace_finish(vs_trace *trace, vs_error *error)
{
    for (size_t property = 0; property < VS_PROPERTY_COUNT; property++)
        REQUIRE(is_string(trace, trace->properties[property]), "a property is missing");
    VS_EACH (note, &trace->notes)
        REQUIRE(is_string(trace, *note), "a note is missing");
    VS_EACH (gpu, &trace->gpus) {
        vs_status status = finish_gpu(trace, *gpu, error);
        if (status != VS_OK) {
            vs_error_prefix(error, "GPU %d: ", (*gpu)->number);
            return status;
        }
    }
    return vs_trace_find_platform(trace, error);
}
