/* Which offsets are taken at which times, and the lowest that is free all through a lifetime.
 *
 * It is a segment tree over time. Each node keeps sorted lists of offsets, in which neighbours are
 * joined, so a search jumps over whole stacks of blocks and meets only O(log n) lists.
 */
#ifndef VS_REPLAY_OFFLINE_OCCUPANCY_H
#define VS_REPLAY_OFFLINE_OCCUPANCY_H

#include <stdint.h>

#include "base/array.h"

/* From `start` up to `end`: bytes, or times. */
typedef struct vs_range {
    uint64_t start;
    uint64_t end;
} vs_range;

typedef struct vs_occupancy {
    struct vs_occupancy_node *nodes; /* the root is 1, and time T is `leaves` + T */
    size_t leaves;
    VS_ARRAY(vs_range *) cursors; /* of the search under way: two for each list */
    uint64_t work;                /* steps so far; unlike a clock, the same on every run */
    bool failed;                  /* the host ran out of memory */
} vs_occupancy;

/* For times below `end`. Clear it afterwards, even if it failed. */
void vs_occupancy_init(vs_occupancy *occupancy, size_t end);
void vs_occupancy_clear(vs_occupancy *occupancy);

/* Makes everything free again. */
void vs_occupancy_reset(vs_occupancy *occupancy);
void vs_occupancy_take(vs_occupancy *occupancy, vs_range times, vs_range bytes);

/* A search: name each range of times, then ask for the lowest offset that is free in all. */
void vs_occupancy_avoid(vs_occupancy *occupancy, vs_range times);
uint64_t vs_occupancy_lowest(vs_occupancy *occupancy, uint64_t size);

#endif
