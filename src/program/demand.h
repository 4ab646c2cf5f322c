/* What the program asks for, whatever the allocator: the bytes of its live tensors. */
#ifndef VS_PROGRAM_DEMAND_H
#define VS_PROGRAM_DEMAND_H

#include "base/arith.h"
#include "trace/trace.h"

/* Whether the program lets go of a tensor here, even if a stream still uses it. */
static inline bool vs_event_frees(const vs_event *event)
{
    return event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_REQUESTED;
}

/* The live bytes after `event`, given those before it. */
static inline uint64_t vs_demand_after(const vs_gpu *gpu, const vs_event *event, uint64_t live)
{
    if (event->kind == VS_EVENT_ALLOCATE)
        return vs_add_saturating(live, gpu->allocations.items[event->subject].size);
    if (vs_event_frees(event))
        return vs_subtract_saturating(live, gpu->allocations.items[event->subject].size);
    return live;
}

/* Likewise without the blocks that the program can do without, such as a trial workspace. */
static inline uint64_t vs_need_after(const vs_gpu *gpu, const vs_event *event, uint64_t live)
{
    return vs_event_is_needed(event) ? vs_demand_after(gpu, event, live) : live;
}

uint64_t vs_demand_at_start(const vs_gpu *gpu);

typedef struct vs_demand_peak {
    uint64_t bytes;
    uint64_t events_done; /* when it is first reached */
} vs_demand_peak;

/* The peak over the moments at which from `first` to `last` events are done. */
vs_demand_peak vs_demand_peak_within(const vs_gpu *gpu, uint64_t first, uint64_t last);

/* The peak that no allocator can stay below. It counts a request that ended the recording, but not
 * a failure that the program survived, an optional block, or pending frees, which a flush can wait
 * for. */
vs_demand_peak vs_demand_floor(const vs_gpu *gpu);

#endif
