/* A packing: a place for every block of a trace, chosen with the whole trace known.
 *
 * A block keeps its place until its free completes. A private pool is packed by itself, and then
 * takes one stretch of the whole, from its first request until it is abandoned and empty. Streams
 * share everything.
 */
#ifndef VS_REPLAY_OFFLINE_PACKING_H
#define VS_REPLAY_OFFLINE_PACKING_H

#include "trace/trace.h"

#define VS_PACKING_ALIGNMENT 512
#define VS_PACKING_PAGE (2 * VS_MIB)
#define VS_LEFT_OUT UINT64_MAX

/* Of blocks live at once: placing one can take a step for each of the others. */
#define VS_PACKING_LIVE_LIMIT 50000

typedef struct vs_offsets {
    uint64_t *of_allocation; /* or VS_LEFT_OUT */
    uint64_t height;
} vs_offsets;

typedef struct vs_packing {
    const vs_gpu *gpu;
    vs_offsets all;
    vs_offsets
        needed; /* without what the program can do without; NULL offsets if that is nothing */
} vs_packing;

/* Free the packing afterwards, whatever the status. */
vs_status vs_packing_new(const vs_gpu *gpu, vs_packing **packing, vs_error *error);
void vs_packing_free(vs_packing *packing);

/* What a packing of the needed blocks reserves, after a short search of a fixed amount of work; 0
 * if the trace is too large to pack in that. */
vs_status vs_pack_quickly(const vs_gpu *gpu, uint64_t *reserved, vs_error *error);

#endif
