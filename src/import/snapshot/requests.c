/* Turning entries into the program's requests and the allocator's observed calls. */
#include "base/arith.h"
#include "base/text.h"
#include "import/snapshot/extras.h"
#include "import/snapshot/recording.h"

#define PENDING_BIT (1U << 31)

typedef struct converter {
    vs_recording *recording;
    vs_gpu *gpu;
    vs_map in_use; /* from an address to its allocation, with PENDING_BIT */
    uint64_t reserved;
    uint16_t open_pool;
    vs_interjections interjections;
    size_t next_interjection;
    bool missed_frees;
    bool assumed_completions;
    bool guessed_pressure;
} converter;

static vs_status add_event(converter *converting, vs_event_kind kind, uint32_t subject,
                           uint16_t stream)
{
    return vs_gpu_add_event(converting->gpu, kind, subject, stream, converting->recording->error);
}

static vs_status stamp(converter *converting, const vs_entry *entry)
{
    if (entry->time_us == 0)
        return VS_OK;
    return vs_gpu_stamp(converting->gpu, (uint64_t)entry->time_us * 1000,
                        converting->recording->error);
}

/* Scopes leave no entries. One is taken to be open from an allocation in its pool until something
 * happens that an open scope would have prevented. */
static vs_status switch_scope(converter *converting, uint16_t pool)
{
    uint16_t open = converting->open_pool;
    converting->open_pool = pool;
    if (open != pool && open != 0)
        VS_TRY(add_event(converting, VS_EVENT_POOL_LEAVE, open, 0));
    return open != pool && pool != 0 ? add_event(converting, VS_EVENT_POOL_ENTER, pool, 0) : VS_OK;
}

/* Frees */

static vs_status end_allocation(converter *converting, uint32_t held)
{
    uint32_t allocation = held & ~PENDING_BIT;
    return add_event(converting, held & PENDING_BIT ? VS_EVENT_FREE_COMPLETED : VS_EVENT_FREE,
                     allocation, converting->gpu->allocations.items[allocation].stream);
}

static vs_status complete_free(converter *converting, const vs_entry *entry)
{
    uint32_t held = vs_map_take(&converting->in_use, entry->address);
    return held == VS_NONE ? VS_OK : end_allocation(converting, held);
}

/* The stream that a pending free waits for is not recorded, so the block's own stands in. */
static vs_status request_free(converter *converting, size_t *index)
{
    const vs_recording *recording = converting->recording;
    const vs_entry *entry = &recording->entries[*index];
    bool has_next = *index + 1 < recording->entry_count;
    bool at_once = vs_is_immediate_free(recording, *index);
    *index += at_once;
    bool assumed = has_next && !vs_recording_saw(recording, VS_ACTION_FREE_COMPLETED);
    converting->assumed_completions |= assumed;
    if (at_once || assumed)
        return complete_free(converting, entry);

    uint32_t held = vs_map_get(&converting->in_use, entry->address);
    if (held & PENDING_BIT)
        return VS_OK;
    if (!vs_map_put(&converting->in_use, entry->address, held | PENDING_BIT))
        return vs_fail_no_memory(recording->error);
    return add_event(converting, VS_EVENT_FREE_REQUESTED, held,
                     converting->gpu->allocations.items[held].stream);
}

/* Requests */

static vs_status add_request(converter *converting, const vs_entry *entry)
{
    vs_recording *recording = converting->recording;
    bool failed = entry->action == VS_ACTION_OOM;
    vs_allocation allocation = {entry->size, failed ? 0 : entry->address, entry->stack,
                                entry->stream, entry->pool};
    if (entry->size == 0)
        return VS_OK;
    VS_TRY(vs_translate_allocation(recording, &allocation));
    VS_TRY(switch_scope(converting, allocation.pool));
    if (failed)
        return vs_gpu_add_request(converting->gpu, VS_EVENT_FAILED, allocation, recording->error);

    uint32_t unfreed;
    if (!vs_map_swap(&converting->in_use, entry->address,
                     (uint32_t)converting->gpu->allocations.count, &unfreed))
        return vs_fail_no_memory(recording->error);
    if (unfreed != VS_NONE) {
        converting->missed_frees = true;
        VS_TRY(end_allocation(converting, unfreed));
    }
    VS_TRY(vs_gpu_add_request(converting->gpu, VS_EVENT_ALLOCATE, allocation, recording->error));
    VS_LAST(&converting->gpu->events).mode = entry->mode;
    return VS_OK;
}

/* Segment entries */

static vs_status observe(converter *converting, const vs_entry *entry)
{
    static const vs_observation_kind kinds[] = {
        [VS_ACTION_SEGMENT_ALLOC] = VS_SEEN_ALLOCATE,
        [VS_ACTION_SEGMENT_FREE] = VS_SEEN_FREE,
        [VS_ACTION_SEGMENT_MAP] = VS_SEEN_MAP,
        [VS_ACTION_SEGMENT_UNMAP] = VS_SEEN_UNMAP,
    };
    vs_gpu *gpu = converting->gpu;
    vs_observation seen = {entry->address, entry->size, 0, entry->stream,
                           (uint8_t)kinds[entry->action]};
    uint16_t no_pool = 0;
    VS_TRY(vs_translate_owner(converting->recording, &seen.stream, &no_pool));
    converting->reserved = vs_entry_grows(entry)
                               ? vs_add_saturating(converting->reserved, entry->size)
                               : vs_subtract_saturating(converting->reserved, entry->size);
    return VS_PUSH(&gpu->observations, seen) ? VS_OK
                                             : vs_fail_no_memory(converting->recording->error);
}

/* Observes the segment entries in [first, end), as part of the last event. */
static vs_status observe_range(converter *converting, size_t first, size_t end)
{
    vs_gpu *gpu = converting->gpu;
    for (const vs_entry *entry = converting->recording->entries + first;
         entry < converting->recording->entries + end; entry++) {
        if (!vs_entry_grows(entry) && !vs_entry_releases(entry))
            continue;
        VS_TRY(observe(converting, entry));
        VS_LAST(&gpu->observations).event = (uint32_t)vs_subtract_saturating(gpu->events.count, 1);
    }
    return VS_OK;
}

/* A private pool gives memory back only once its owners are gone. If nothing else was released, it
 * was that pool's destructor rather than empty_cache. */
static vs_status abandon_pools(converter *converting, size_t first, size_t end, uint16_t *only_pool)
{
    uint16_t last = VS_UNKNOWN_POOL;
    *only_pool = 0;
    for (size_t i = first; i < end; i++) {
        const vs_entry *entry = &converting->recording->entries[i];
        uint16_t stream = 0;
        uint16_t pool = entry->pool;
        if (!vs_entry_releases(entry))
            continue;
        VS_TRY(vs_translate_owner(converting->recording, &stream, &pool));
        if (pool == last)
            continue;
        *only_pool = last == VS_UNKNOWN_POOL ? pool : 0;
        last = pool;
        VS_TRY(switch_scope(converting, 0));
        if (pool != 0)
            VS_TRY(add_event(converting, VS_EVENT_POOL_ABANDON, pool, 0));
    }
    return VS_OK;
}

static vs_status complete_range(converter *converting, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++) {
        const vs_entry *entry = &converting->recording->entries[i];
        if (entry->action != VS_ACTION_FREE_COMPLETED)
            continue;
        if (vs_map_get(&converting->in_use, entry->address) & PENDING_BIT)
            VS_TRY(switch_scope(converting, 0));
        VS_TRY(complete_free(converting, entry));
    }
    return VS_OK;
}

/* Adds the marks and recorded calls up to the time of entry `index`. `flushed` is set if one was an
 * empty_cache. */
static inline vs_status interject(converter *converting, size_t index, bool *flushed)
{
    const vs_recording *recording = converting->recording;
    uint64_t now = index < recording->entry_count ? recording->entries[index].time_us : UINT64_MAX;
    for (; converting->next_interjection < converting->interjections.count;
         converting->next_interjection++) {
        const vs_interjection *next =
            &converting->interjections.items[converting->next_interjection];
        if (next->time_us > now || next->earliest_entry > index)
            break;
        if (next->kind == VS_EVENT_EMPTY_CACHE) {
            *flushed = true;
            VS_TRY(switch_scope(converting, 0));
        }
        VS_TRY(add_event(converting, next->kind, next->subject, 0));
    }
    return VS_OK;
}

/* The part of a step up to its last release by the program. `*rest` is where the remainder begins.
 */
static vs_status add_program_flush(converter *converting, const vs_step *step, size_t *rest)
{
    const vs_entry *entries = converting->recording->entries;
    *rest = step->own_from;
    while (*rest > step->first && !vs_entry_releases(&entries[*rest - 1]))
        --*rest;
    if (*rest == step->first)
        return VS_OK;
    uint16_t only_pool;
    bool flushed = false;
    VS_TRY(complete_range(converting, step->first, *rest));
    VS_TRY(abandon_pools(converting, step->first, *rest, &only_pool));
    VS_TRY(interject(converting, *rest - 1, &flushed));
    if (!flushed) {
        vs_mark_trial_workspace(converting->recording, step->first, *rest - 1);
        VS_TRY(add_event(converting, VS_EVENT_EMPTY_CACHE, only_pool, 0));
    }
    VS_TRY(stamp(converting, &entries[*rest - 1]));
    return observe_range(converting, step->first, *rest);
}

static void note_pressure(converter *converting, const vs_step *step)
{
    converting->guessed_pressure |= step->is_guess && !converting->recording->signs.shows_pressure;
    uint64_t *facts = converting->gpu->facts;
    uint64_t peak = facts[VS_FACT_PEAK_RESERVED];
    uint64_t high = vs_min(vs_max(step->shortfall - 1, peak), VS_SIZE_LIMIT - 1);
    bool is_first = facts[VS_FACT_CAPACITY_HIGH] == 0;
    facts[VS_FACT_CAPACITY_LOW] = vs_max(facts[VS_FACT_CAPACITY_LOW], vs_max(peak, 1));
    facts[VS_FACT_CAPACITY_HIGH] = is_first ? high : vs_min(facts[VS_FACT_CAPACITY_HIGH], high);
    facts[VS_FACT_LIMITED] |= converting->recording->settings->has_fraction;
}

/* A failure records what the driver had free. If that would have been enough, a memory fraction
 * refused; otherwise it gives the capacity itself. */
static void note_failure(converter *converting, const vs_entry *entry)
{
    const vs_recorded_settings *settings = converting->recording->settings;
    uint64_t *facts = converting->gpu->facts;
    uint64_t device_free = entry->address;
    uint64_t page = settings->large_segment;
    if (device_free >= vs_round_up(vs_recorded_segment_size(settings, entry->size), page)) {
        facts[VS_FACT_LIMITED] = 1;
        return;
    }
    uint64_t capacity = vs_add_saturating(converting->reserved, device_free);
    if (capacity >= facts[VS_FACT_CAPACITY_LOW] && capacity <= facts[VS_FACT_CAPACITY_HIGH])
        facts[VS_FACT_CAPACITY_LOW] = facts[VS_FACT_CAPACITY_HIGH] = capacity;
}

/* Whether the recorder saw an empty_cache call between the last request and entry `index`. */
static bool follows_flush(const converter *converting, size_t index)
{
    uint64_t now = converting->recording->entries[index].time_us;
    for (size_t i = converting->next_interjection; i < converting->interjections.count; i++) {
        const vs_interjection *next = &converting->interjections.items[i];
        if (next->time_us > now || next->earliest_entry > index)
            break;
        if (next->kind == VS_EVENT_EMPTY_CACHE)
            return true;
    }
    return false;
}

/* Converts the step that starts at `*index`, and moves `*index` to its last entry. */
static vs_status add_step(converter *converting, size_t *index)
{
    const vs_recording *recording = converting->recording;
    vs_step step =
        vs_read_step(recording, *index, converting->reserved, follows_flush(converting, *index));
    size_t rest;
    uint16_t unused_pool;
    bool unused_flag;
    VS_TRY(add_program_flush(converting, &step, &rest));
    VS_TRY(complete_range(converting, rest, step.late_from));
    VS_TRY(abandon_pools(converting, step.own_from, step.end, &unused_pool));

    const vs_entry *last = step.end < recording->entry_count ? &recording->entries[step.end] : NULL;
    bool requests = last && last->action != VS_ACTION_FREE_REQUESTED;
    *index = requests ? step.end : step.end - 1;
    if (requests) {
        VS_TRY(interject(converting, step.end, &unused_flag));
        VS_TRY(add_request(converting, last));
    }
    VS_TRY(observe_range(converting, rest, step.end));
    if (step.shortfall)
        note_pressure(converting, &step);
    if (requests && last->action == VS_ACTION_OOM)
        note_failure(converting, last);
    return complete_range(converting, step.late_from, step.end);
}

static vs_status add_entries(converter *converting)
{
    const vs_recording *recording = converting->recording;
    bool unused;
    for (size_t i = 0; i < recording->entry_count; i++) {
        const vs_entry *entry = &recording->entries[i];
        if (entry->action == VS_ACTION_ALLOC) {
            VS_TRY(interject(converting, i, &unused));
            VS_TRY(add_request(converting, entry));
        } else if (entry->action == VS_ACTION_FREE_REQUESTED) {
            VS_TRY(interject(converting, i, &unused));
            VS_TRY(request_free(converting, &i));
        } else {
            VS_TRY(add_step(converting, &i));
        }
        VS_TRY(stamp(converting, &recording->entries[i]));
    }
    return interject(converting, recording->entry_count, &unused);
}

static vs_status note_loss(vs_recording *recording, const char *what)
{
    recording->trace->flags |= VS_TRACE_LOSSY;
    return vs_trace_add_note(recording->trace, recording->error, "%s", what);
}

/* Arrays that grow side by side leave holes in the heap, of as much memory as they take. Room that
 * is never written to costs none. */
static bool reserve_room(const vs_recording *recording)
{
    vs_gpu *gpu = recording->gpu;
    size_t entries = recording->entry_count;
    return entries == 0 ||
           (VS_RESERVE(&gpu->allocations, recording->request_count) &&
            VS_RESERVE(&gpu->events, entries) &&
            (recording->entries[0].time_us == 0 || VS_RESERVE(&gpu->times, entries)));
}

static vs_status convert(converter *converting)
{
    vs_recording *recording = converting->recording;
    const vs_gpu *gpu = converting->gpu;
    for (uint32_t i = 0; i < gpu->initial_blocks.count; i++) {
        uint32_t held = i | (gpu->initial_blocks.items[i].pending ? PENDING_BIT : 0);
        if (!vs_map_put(&converting->in_use, gpu->allocations.items[i].address, held))
            return vs_fail_no_memory(recording->error);
    }
    if (!reserve_room(recording))
        return vs_fail_no_memory(recording->error);
    VS_TRY(vs_read_interjections(recording, &converting->interjections));
    VS_TRY(add_entries(converting));
    if (converting->missed_frees)
        VS_TRY(note_loss(recording, "Some frees are missing from the recording; each such block is "
                                    "freed when its address is next used."));
    if (converting->assumed_completions)
        VS_TRY(note_loss(recording, "The recording has no free_completed entries, so frees that "
                                    "waited for another stream count as immediate."));
    if (!converting->guessed_pressure)
        return VS_OK;
    return vs_trace_add_note(
        recording->trace, recording->error,
        "No stack says who released memory. Releases count as forced where the "
        "next request would have passed the peak; an empty_cache call there "
        "would look the same.");
}

vs_status vs_add_requests(vs_recording *recording, uint64_t reserved)
{
    converter converting = {.recording = recording, .gpu = recording->gpu, .reserved = reserved};
    vs_status status = convert(&converting);
    vs_map_clear(&converting.in_use);
    free(converting.interjections.items);
    return status;
}
