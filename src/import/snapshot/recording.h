/* Turning one GPU of a snapshot into a trace. The steps, in order:
 *
 *   final_state.c   reads `segments`, the state at the end
 *   pools.c         works out the pool of each entry, where the file does not give it
 *   start.c         undoes the segment entries, to find the segments at the start
 *   early_blocks.c  finds the blocks that were live at the start, and their sizes
 *   releases.c      tells the program's empty_cache calls from releases under pressure
 *   requests.c      turns the entries into events and observations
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
    unsigned actions_seen; /* a bit per vs_action */
    bool has_stacks;
    bool has_release_stacks;        /* that are those of the call that released */
    vs_segment_list final_segments; /* these two ascend by address */
    vs_block_list final_blocks;
} vs_recording;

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

/* settings.c. Also sets the trace's settings, and the releases that the file can come from. */
vs_status vs_read_settings(vs_snapshot *snapshot, vs_value root, vs_value segments,
                           vs_recorded_settings *settings, vs_trace *trace);

/* evidence.c. What the entries and segments show of the settings. */

/* Whether most growth was by pages; `stated` if the file shows no growth and no segment. `mixed` is
 * set if the default pool grew in both ways. */
bool vs_shows_expandable(const vs_snapshot *snapshot, vs_value segments, bool stated, bool *mixed);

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

/* Gives a stream and a pool their numbers in the trace. */
vs_status vs_translate_owner(vs_recording *recording, uint16_t *stream, uint16_t *pool);

/* Likewise for an allocation, and its stack. */
vs_status vs_translate_allocation(vs_recording *recording, vs_allocation *allocation);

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
} vs_step;

/* `reserved` is the bytes reserved before entry `first`. With `flushed`, the program is known to
 * have called empty_cache there, which left the allocator nothing to release. */
vs_step vs_read_step(const vs_recording *recording, size_t first, uint64_t reserved, bool flushed);

/* requests.c. `reserved` is the bytes reserved before the first entry. */
vs_status vs_add_requests(vs_recording *recording, uint64_t reserved);

#endif
