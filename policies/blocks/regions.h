/* Best fit over regions from the driver: the part that BFC and RMM's pool have in common.
 *
 * A free block sits in one free set, ordered by size and then by address, and merges only with
 * neighbours in the same set. Its `stamp` names that set.
 */
#ifndef VS_BLOCKS_REGIONS_H
#define VS_BLOCKS_REGIONS_H

#include "blocks/free_set.h"

typedef struct vs_regions {
    vs_device *device;
    vs_error *error;
    vs_heap heap;
    uint64_t held;           /* the bytes of all regions */
    uint64_t inactive_split; /* free bytes in regions that are cut into several blocks */
    vs_policy_counters counters;
} vs_regions;

void vs_regions_init(vs_regions *regions, const vs_policy_config *config);
void vs_regions_clear(vs_regions *regions);

/* Gets a region from the driver and puts its one block in `set`. */
vs_status vs_regions_grow(vs_regions *regions, vs_free_set *set, uint64_t size, vs_block **block);

/* Returns the wholly free regions of `set` to the driver, from the lowest address up, until no more
 * than `keep` bytes are held. */
vs_status vs_regions_shrink(vs_regions *regions, vs_free_set *set, uint64_t keep);

/* The bytes of the regions that are one free block. */
uint64_t vs_regions_idle(const vs_regions *regions);

/* Moves every block of `from` into `to`. */
void vs_regions_merge_sets(vs_regions *regions, vs_free_set *to, vs_free_set *from);

static inline void vs_regions_enlist(vs_regions *regions, vs_free_set *set, vs_block *block)
{
    block->state = VS_BLOCK_FREE;
    block->stamp = (uintptr_t)set;
    vs_free_set_insert(set, block, block->address);
    if (vs_block_is_split(block))
        regions->inactive_split += block->size;
}

static inline void vs_regions_delist(vs_regions *regions, vs_free_set *set, vs_block *block)
{
    vs_free_set_remove(set, block);
    if (vs_block_is_split(block))
        regions->inactive_split -= block->size;
}

static inline void vs_regions_note_peak(vs_regions *regions)
{
    uint64_t *peak = &regions->counters.peak_inactive_split;
    *peak = vs_max(*peak, regions->inactive_split);
}

/* Hands out the first `size` bytes of `block`, which is in `set`. The rest stays there. */
static inline vs_status vs_regions_take(vs_regions *regions, vs_free_set *set, vs_block *block,
                                        uint64_t size, vs_placement *placement)
{
    vs_regions_delist(regions, set, block);
    if (size < block->size) {
        vs_block *rest = block;
        block = vs_block_split(&regions->heap, rest, size);
        vs_regions_enlist(regions, set, rest);
        if (!block)
            return vs_fail_no_memory(regions->error);
        vs_regions_note_peak(regions);
    }
    block->state = VS_BLOCK_LIVE;
    *placement = vs_block_placement(block);
    return VS_OK;
}

static inline bool vs_regions_is_in(const vs_free_set *set, const vs_block *block)
{
    return vs_block_is_free(block) && block->stamp == (uintptr_t)set;
}

/* Frees `block`, which is in no set, into `set`. */
static inline void vs_regions_give(vs_regions *regions, vs_free_set *set, vs_block *block)
{
    if (vs_regions_is_in(set, block->below)) {
        vs_regions_delist(regions, set, block->below);
        vs_block_absorb_below(&regions->heap, block);
    }
    if (vs_regions_is_in(set, block->above)) {
        vs_regions_delist(regions, set, block->above);
        vs_block_absorb_above(&regions->heap, block);
    }
    vs_regions_enlist(regions, set, block);
    vs_regions_note_peak(regions);
}

#endif
