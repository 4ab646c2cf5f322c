/* Turning one GPU of a snapshot into a trace. The steps, in order:
 *
 *   final_state.c   reads `segments`, the state at the end
 *   pools.c         works out the pool of each entry, where the file does not give it
 *   restores.c      finds where a graph tree put a pool back to a checkpoint
 *   release_signs.c sums up what the whole recording says about its releases
 *   start.c         undoes the segment entries, to find the segments at the start
 *   early_blocks.c  finds the blocks that were live at the start, and their sizes
 *   releases.c      tells the program's empty_cache calls from releases under pressure
 *   requests.c      turns the entries into events and observations
 *   trials.c        on the way, marks cuDNN's trial workspaces as optional
 *
 * Until they reach the trace, streams, pools and stacks keep the snapshot's own numbers.
 */
#ifndef VS_IMPORT_SNAPSHOT_RECORDING_H
#define VS_IMPORT_SNAPSHOT_RECORDING_H

#include "base/spans.h"
#include "import/snapshot/values.h"

#define VS_DIVISION_SLOTS 16
#define VS_LARGEST_SMALL VS_MIB

/* The allocator's settings when the snapshot was taken. */
typedef struct vs_recorded_settings {
    uint64_t max_split; /* UINT64_MAX is unlimited */
    uint64_t large_segment;
    uint64_t divisions[VS_DIVISION_SLOTS];
    double collection_threshold;
    bool expandable;
    bool has_fraction;
    bool are_named; /* from 2.3; before, only what the sizes show is known */
    bool is_torch;  /* not so in the snapshot of a simulated run under another policy */
} vs_recorded_settings;

/* A block in use, at the end or at the start. */
typedef struct vs_held_block {
    uint64_t address;
    uint64_t size; /* 0 while unknown */
    uint64_t requested;
    uint32_t stack;
    uint32_t freed_at; /* the entry that ends an early block, or VS_NONE */
    uint16_t stream;
    uint16_t pool;
    bool pending;
} vs_held_block;

typedef VS_ARRAY(vs_segment_info) vs_segment_list;
typedef VS_ARRAY(vs_held_block) vs_block_list;

typedef struct vs_release_signs {
    bool inherits;       /* the program's releases have their segments' stacks, not their own */
    bool never_released; /* the counters prove that no release was the allocator's own */
    bool shows_pressure; /* a failure, a counted retry, or a release that was surely forced */
    bool hides_flushes;  /* the program surely made a release that its stack does not give away */
} vs_release_signs;

typedef struct vs_recording {
    vs_snapshot *snapshot;
    vs_value root;
    const vs_recorded_settings *settings;
    vs_stack_copier *copier;
    vs_trace *trace;
    vs_gpu *gpu;
    vs_error *error;

    vs_entry *entries;
    size_t entry_count;
    size_t request_count;  /* at most */
    unsigned actions_seen; /* a bit per vs_action */
    bool has_stacks;
    bool has_release_stacks;                    /* that are those of the call that released */
    VS_ARRAY(const vs_entry *) segment_entries; /* those that grow or release, which are few */
    vs_release_signs signs;
    vs_segment_list final_segments; /* these two ascend by address */
    vs_block_list final_blocks;
} vs_recording;

static inline bool vs_entry_requests(const vs_entry *entry)
{
    return entry->action == VS_ACTION_ALLOC || entry->action == VS_ACTION_OOM;
}

static inline bool vs_entry_grows(const vs_entry *entry)
{
    return entry->action == VS_ACTION_SEGMENT_ALLOC || entry->action == VS_ACTION_SEGMENT_MAP;
}

static inline bool vs_entry_releases(const vs_entry *entry)
{
    return entry->action == VS_ACTION_SEGMENT_FREE || entry->action == VS_ACTION_SEGMENT_UNMAP;
}

static inline bool vs_recording_saw(const vs_recording *recording, vs_action action)
{
    return recording->actions_seen >> action & 1;
}

/* Whether entry `index` and the next are a free that completed within its own call. */
static inline bool vs_is_immediate_free(const vs_recording *recording, size_t index)
{
    if (index + 1 >= recording->entry_count)
        return false;
    const vs_entry *entry = &recording->entries[index];
    return entry->action == VS_ACTION_FREE_REQUESTED &&
           entry[1].action == VS_ACTION_FREE_COMPLETED && entry[1].address == entry->address &&
           entry[1].stack == entry->stack;
}

/* Whether the three entries before `index` are a request and its immediate free. */
static inline bool vs_follows_workspace(const vs_recording *recording, size_t index)
{
    if (index < 3 || !vs_is_immediate_free(recording, index - 2))
        return false;
    const vs_entry *request = &recording->entries[index - 3];
    return request->action == VS_ACTION_ALLOC && request->size > 0 &&
           request->address == request[1].address;
}

/* settings.c. Also sets the trace's settings, and the releases that the file can come from. */
vs_status vs_read_settings(vs_snapshot *snapshot, vs_value root, vs_value segments,
                           vs_recorded_settings *settings, vs_trace *trace);

/* infer_settings.c. What the entries and segments show of the settings. */

/* How the default pool grew, on all GPUs. Pinned host memory does not count. */
typedef struct vs_growth {
    bool by_pages;
    bool by_segments;
    bool mostly_by_pages; /* `stated` if the file cannot tell */
} vs_growth;

vs_growth vs_shown_growth(const vs_snapshot *snapshot, vs_value traces, vs_value segments,
                          bool stated);

/* The one value of roundup_power2_divisions that explains every segment's size, or 0. */
uint64_t vs_shown_divisions(const vs_snapshot *snapshot, const vs_recorded_settings *settings);

/* settings.c. What the allocator rounds a request to, and the segment that it would make for it. */
uint64_t vs_recorded_rounding(const vs_recorded_settings *settings, uint64_t size);
uint64_t vs_recorded_segment_size(const vs_recorded_settings *settings, uint64_t rounded);

/* final_state.c */
vs_status vs_read_final_state(vs_recording *recording, vs_value segments);
void vs_sort_segments(vs_segment_info *segments, size_t count);
void vs_sort_blocks(vs_block_list *blocks);

/* Of sorted segments, the one that holds the address; or NULL. */
const vs_segment_info *vs_segment_at(const vs_segment_list *segments, uint64_t address);

/* pools.c */
vs_status vs_assign_pools(vs_recording *recording);

/* Sets the flags of the trace's pools, once it has all its requests. */
void vs_infer_pool_flags(vs_recording *recording);

/* Gives a stream and a pool their numbers in the trace. */
vs_status vs_translate_owner(vs_recording *recording, uint16_t *stream, uint16_t *pool);

/* Likewise for an allocation, and its stack. */
vs_status vs_translate_allocation(vs_recording *recording, vs_allocation *allocation);

/* restores.c. Sets the mode of the entries. */
vs_status vs_mark_restores(vs_recording *recording);

/* release_signs.c. Sets `signs`, and may_inherit in the entries. */
vs_status vs_read_release_signs(vs_recording *recording);

/* recorder_key.c. Whether `vramsim record` wrote this GPU's recording. */
bool vs_is_from_recorder(const vs_recording *recording);

/* The retries that PyTorch counted since the program began; false if they are unknown. */
bool vs_recorded_retries(const vs_recording *recording, uint64_t *retries);

/* trials.c. The entries from `first` to `last_release` are a flush by the program that the recorder
 * did not see, and the trace has the events before them. */
void vs_mark_trial_workspace(vs_recording *recording, size_t first, size_t last_release);

/* start.c. Finds the segments before the first entry, sorted. */
vs_status vs_find_initial_segments(vs_recording *recording, vs_segment_list *segments);

/* early_blocks.c. Adds the starting blocks to the trace, by ascending address. */
vs_status vs_add_early_blocks(vs_recording *recording, const vs_segment_list *segments);

/* releases.c. A *step* is what one call of the program made the allocator do: a run of
 * completions, releases and growth, up to the entry of the call itself, if it has one. */
typedef struct vs_step {
    size_t first;
    size_t end;      /* the alloc, oom or free_requested entry after it; or the number of entries */
    size_t own_from; /* releases from here on were the allocator's own; `end` if none were */
    size_t late_from;   /* completions from here on came from the request's flush; likewise */
    uint64_t shortfall; /* under pressure, the room was below this; otherwise 0 */
    bool is_guess;      /* only the sizes say that the releases were the allocator's own */
    bool hides_flush;   /* the program surely released, and no stack of its own says so */
} vs_step;

/* The bytes reserved after the entries from `first` up to `end`. */
uint64_t vs_reserved_after(const vs_recording *recording, size_t first, size_t end,
                           uint64_t reserved);

/* `reserved` is the bytes reserved before entry `first`. With `flushed`, the program is known to
 * have called empty_cache there, which left the allocator nothing to release. */
vs_step vs_read_step(const vs_recording *recording, size_t first, uint64_t reserved, bool flushed);

/* requests.c. `reserved` is the bytes reserved before the first entry. */
vs_status vs_add_requests(vs_recording *recording, uint64_t reserved);

#endif
