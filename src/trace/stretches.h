/* A GPU's events, cut into stretches so that those which ask for the same can be told.
 *
 * Cuts fall where few blocks are live, so a loop is cut at the same places in every round. Small
 * and large blocks are accounted for apart, since PyTorch serves them from different segments.
 */
#ifndef VS_TRACE_STRETCHES_H
#define VS_TRACE_STRETCHES_H

#include "trace/trace.h"

#define VS_LARGEST_SMALL_REQUEST VS_MIB

typedef enum vs_pool_side {
    VS_LARGE_SIDE,
    VS_SMALL_SIDE,
    VS_POOL_SIDES
} vs_pool_side;

#define VS_EACH_SIDE(side) for (vs_pool_side side = 0; (side) < VS_POOL_SIDES; (side)++)

/* By what it holds besides ordinary requests, frees, marks, trims and synchronizations. */
typedef enum vs_stretch_kind {
    VS_STRETCH_PLAIN,    /* nothing */
    VS_STRETCH_WAITING,  /* frees that wait for another stream */
    VS_STRETCH_IRREGULAR /* anything else */
} vs_stretch_kind;

typedef struct vs_slotted_block {
    uint32_t allocation;
    uint32_t slot;
} vs_slotted_block;

/* Two stretches have the same `content` only if they start with as many live blocks, make the same
 * requests, and free the same blocks, counted by age, all in the same order. */
typedef struct vs_stretch {
    uint32_t first; /* event */
    uint32_t first_allocation;
    uint32_t content;
    vs_stretch_kind kind;
    bool recurs; /* another has the same content */
    struct {
        uint32_t content;
        uint32_t event_count;
        uint32_t live_count; /* before the first event */
        size_t first_live;   /* in vs_stretches.live */
    } sides[VS_POOL_SIDES];
} vs_stretch;

typedef struct vs_stretches {
    VS_ARRAY(vs_stretch) list;       /* the last has no events, and marks the end */
    VS_ARRAY(vs_slotted_block) live; /* for each stretch and side, the oldest first */
    uint64_t *small_events;          /* a bit for each event; the rest count as large */
    bool any_recurs;
} vs_stretches;

/* All stretches but the last have at least `shortest` events, and more where many blocks are live.
 * False if the host is out of memory. Clear them in either case. */
bool vs_stretches_find(vs_stretches *stretches, const vs_gpu *gpu, uint32_t shortest);
void vs_stretches_clear(vs_stretches *stretches);

/* Lists the events of one side from `first` up to `end`, and returns how many there are. */
size_t vs_list_side(const vs_stretches *stretches, vs_pool_side side, uint32_t first, uint32_t end,
                    uint32_t *events);

#endif
