/* Finds where torch.compile's graph trees restored a pool to a checkpoint.
 *
 * setCheckpointPoolState frees every block of the pool. Then, segment by segment, it allocates each
 * saved block at its old address, the dead ones too, and frees the dead ones. The entries look like
 * ordinary requests, but no lookup, rounding or growth takes part.
 */
#include "base/text.h"
#include "import/snapshot/recording.h"

#define RESTORING_FUNCTION "apply_checkpoint_execution_state_in_allocator"

/* The entries that restore one segment: requests from `first`, then the frees of the dead ones. */
typedef struct segment_restore {
    size_t first;
    size_t first_free;
    size_t end;
    uint64_t size; /* of the requests together */
} segment_restore;

/* The request at the address of a free's entry, from `from` on; or first_free. */
static size_t find_request(const vs_entry *entries, const segment_restore *restore, size_t from,
                           size_t free_entry)
{
    while (from < restore->first_free && entries[from].address != entries[free_entry].address)
        from++;
    return from;
}

static segment_restore read_segment(const vs_recording *recording, size_t first)
{
    const vs_entry *entries = recording->entries;
    const vs_entry *head = &entries[first];
    const vs_segment_info *segment = vs_segment_at(&recording->final_segments, head->address);
    uint64_t most = segment ? segment->address + segment->size - head->address : VS_SIZE_LIMIT;
    segment_restore restore = {first, first};
    for (const vs_entry *next = head;
         restore.first_free < recording->entry_count && restore.size < most &&
         next->action == VS_ACTION_ALLOC && next->address == head->address + restore.size &&
         next->stack == head->stack;
         next++, restore.first_free++)
        restore.size += next->size;

    size_t request = first;
    for (restore.end = restore.first_free; vs_is_immediate_free(recording, restore.end);
         restore.end += 2) {
        request = find_request(entries, &restore, request, restore.end);
        if (request == restore.first_free || entries[restore.end].stack != head->stack)
            break;
    }
    return restore;
}

static void mark_segment(vs_recording *recording, const segment_restore *restore)
{
    vs_entry *entries = recording->entries;
    for (size_t i = restore->first; i < restore->first_free; i++)
        entries[i].mode = VS_MODE_RESTORED;
    size_t request = restore->first;
    for (size_t i = restore->first_free; i < restore->end; i += 2) {
        request = find_request(entries, restore, request, i);
        entries[request].mode = VS_MODE_GAP;
    }
}

/* Without stacks */

/* What the entries so far say of a private pool. */
typedef struct pool_state {
    size_t live_blocks;
    uint64_t first_segment; /* its address; every checkpoint holds it */
} pool_state;

static bool fills_a_segment(const vs_recording *recording, const segment_restore *restore)
{
    const vs_entry *head = &recording->entries[restore->first];
    const vs_segment_info *segment = vs_segment_at(&recording->final_segments, head->address);
    return restore->first_free > restore->first && segment && segment->address == head->address &&
           segment->size == restore->size;
}

/* Whether some blocks stay and others are freed. Requests that merely fill a segment do not do
 * both at once, unless by a rare chance. */
static bool has_both_kinds(const segment_restore *restore)
{
    size_t freed = (restore->end - restore->first_free) / 2;
    return freed > 0 && freed < restore->first_free - restore->first;
}

/* The end of the entries from `first` that fill one segment of a pool after another, and `first`
 * if there are none. `is_restore` is set if they can hardly be anything else. */
static size_t read_filled_segments(const vs_recording *recording, size_t first,
                                   const pool_state *pool, bool *is_restore)
{
    const vs_entry *entries = recording->entries;
    bool has_first_segment = false;
    bool is_mixed = false;
    size_t end = first;
    while (end < recording->entry_count && entries[end].pool == entries[first].pool &&
           entries[end].stack == entries[first].stack) {
        segment_restore restore = read_segment(recording, end);
        if (!fills_a_segment(recording, &restore))
            break;
        has_first_segment |= entries[end].address == pool->first_segment || !pool->first_segment;
        is_mixed |= has_both_kinds(&restore);
        end = restore.end;
    }
    *is_restore = has_first_segment && is_mixed;
    return end;
}

/* All entries */

static void track_pool(pool_state *pool, const vs_entry *entry)
{
    if (vs_entry_grows(entry) && pool->first_segment == 0)
        pool->first_segment = entry->address;
    if (entry->action == VS_ACTION_ALLOC)
        pool->live_blocks++;
    if (entry->action == VS_ACTION_FREE_REQUESTED && pool->live_blocks > 0)
        pool->live_blocks--;
}

static void mark_segments(vs_recording *recording, size_t first, size_t end)
{
    while (first < end) {
        segment_restore restore = read_segment(recording, first);
        mark_segment(recording, &restore);
        first = restore.end;
    }
}

static bool is_restoring(const vs_stacks *stacks, uint32_t stack, uint32_t function)
{
    for (size_t level = 0; function != VS_NONE && level < vs_stacks_depth(stacks, stack); level++) {
        if (vs_stacks_frame(stacks, stack, level)->function == function)
            return true;
    }
    return false;
}

/* Marks a restore that starts at an alloc entry. Returns the next entry that can start one. */
static size_t mark_from(vs_recording *recording, size_t first, const pool_state *pool,
                        uint32_t function)
{
    const vs_entry *entry = &recording->entries[first];
    if (is_restoring(&recording->snapshot->stacks, entry->stack, function)) {
        segment_restore restore = read_segment(recording, first);
        mark_segment(recording, &restore);
        return restore.end;
    }
    if (entry->pool == 0 || entry->stack != VS_EMPTY || pool->live_blocks > 0 ||
        (first > 0 && vs_entry_grows(entry - 1)))
        return first;
    bool is_restore;
    size_t end = read_filled_segments(recording, first, pool, &is_restore);
    if (is_restore)
        mark_segments(recording, first, end);
    return end;
}

vs_status vs_mark_restores(vs_recording *recording)
{
    const vs_snapshot *snapshot = recording->snapshot;
    pool_state *pools = vs_zeroed(snapshot->names.pools.count, sizeof *pools);
    if (!pools)
        return vs_fail_no_memory(recording->error);
    uint32_t function =
        vs_intern_find(&snapshot->stacks.strings, RESTORING_FUNCTION, strlen(RESTORING_FUNCTION));
    bool is_possible = function != VS_NONE || snapshot->names.pools.count > 1;
    size_t next = 0;
    for (size_t i = 0; is_possible && i < recording->entry_count; i++) {
        const vs_entry *entry = &recording->entries[i];
        if (entry->action == VS_ACTION_OTHER || entry->action == VS_ACTION_OOM)
            continue;
        if (i >= next && entry->action == VS_ACTION_ALLOC)
            next = mark_from(recording, i, &pools[entry->pool], function);
        track_pool(&pools[entry->pool], entry);
    }
    free(pools);
    return VS_OK;
}
