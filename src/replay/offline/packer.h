/* Gives offsets to blocks whose lifetimes are known, so that the highest end is low.
 *
 * The best answer is NP-hard to find. This one places each block as low as it fits, in three
 * orders: by size, by area and by lifetime. Then, for a fixed amount of work, the blocks that stick
 * out above the live peak move forward in the best order, and all are placed again (Joslin and
 * Clements, "Squeaky Wheel" Optimization, 1999).
 */
#ifndef VS_REPLAY_OFFLINE_PACKER_H
#define VS_REPLAY_OFFLINE_PACKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct vs_timed_block {
    uint32_t start;
    uint32_t end; /* above `start` */
    uint64_t size;
    bool shares_offset; /* with the one before it in the list, which ends no later than it starts */
    uint64_t offset;    /* the result */
} vs_timed_block;

/* Sets each offset, and `height`, which saturates. A height within the same multiple of `step` as
 * the live peak is good enough. It gives up after `most_work` steps; if it has no packing by then,
 * the height is UINT64_MAX. It renumbers the times. False if the host is out of memory. */
bool vs_pack_blocks(vs_timed_block *blocks, size_t count, uint64_t step, uint64_t most_work,
                    uint64_t *height);

#endif
