/* Describing the small or the large side of the torch model, and putting it in a described state.
 *
 * Between misses and flushes, the two sides do not affect each other, nor does the device affect
 * them. A description holds all that decides how its side serves requests until then, and little
 * else: no address, and no setting that cannot matter there. So one often stands for states of
 * replays with other capacities, addresses and settings. `state` is that of vs_torch_policy.
 */
#ifndef VS_TORCH_SIDES_H
#define VS_TORCH_SIDES_H

#include <vramsim/policy.h>

#define VS_TORCH_LARGEST_SMALL VS_MIB /* request, with any rounding */

extern const vs_policy vs_torch_policy;

/* Is told before a side's segments may change. It may make requests and frees on that side, unless
 * the request in progress is that side's own. */
typedef struct vs_torch_watcher {
    void *context;
    vs_status (*before_change)(void *context, bool small);
} vs_torch_watcher;

void vs_torch_watch(void *state, vs_torch_watcher watcher);

/* `live` lists all the blocks of the side that are in use; their order is part of the description.
 * Returns its length, or 0 if that would pass `room`, or if the state has more to it than a
 * description holds, such as frees that wait or the ages of blocks. */
size_t vs_torch_describe_side(void *state, bool small, const vs_placement *live, size_t live_count,
                              uint64_t *words, size_t room);

/* Cuts the side into blocks as described, and fills in `live`. Its segments must be as they were
 * in the description, and no free may be waiting. Its earlier handles are void. */
vs_status vs_torch_arrange_side(void *state, bool small, const uint64_t *words, vs_placement *live);

#endif
