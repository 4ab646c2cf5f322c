/* A free set for each stream, and a search across them that passes over idle streams. */
#ifndef VS_BLOCKS_STREAM_SETS_H
#define VS_BLOCKS_STREAM_SETS_H

#include "blocks/free_set.h"

typedef struct vs_stream_sets {
    vs_free_set *sets; /* by stream; blocks may be looked up and removed here */
    uint32_t count;

    /* A complete binary tree, with its root at 1 and stream S at `leaves` + S. No block below a
     * node is larger than it says. A search lowers the bounds that it finds too high. */
    uint64_t *bounds;
    uint32_t leaves;
} vs_stream_sets;

/* False if the host is out of memory. Clear the sets in either case. */
bool vs_stream_sets_init(vs_stream_sets *streams, uint32_t count);
void vs_stream_sets_clear(vs_stream_sets *streams);

/* The set of a stream, which may take new blocks until the next search. */
static inline vs_free_set *vs_stream_sets_open(vs_stream_sets *streams, vs_stream stream)
{
    for (uint32_t at = streams->leaves + stream; at && streams->bounds[at] != UINT64_MAX; at /= 2)
        streams->bounds[at] = UINT64_MAX;
    return &streams->sets[stream];
}

/* The first stream, from `first` on, with a block of at least `size` bytes; `count` if none has. */
vs_stream vs_stream_sets_find(vs_stream_sets *streams, vs_stream first, uint64_t size);

/* Declares `stream` as each stream in turn that has a block. */
#define VS_EACH_STREAM_WITH_BLOCKS(stream, streams)                                          \
    for (vs_stream stream = vs_stream_sets_find(streams, 0, 1); (stream) < (streams)->count; \
         (stream) = vs_stream_sets_find(streams, (stream) + 1, 1))

#endif
