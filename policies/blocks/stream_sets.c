#include "blocks/stream_sets.h"

#include "base/array.h"

bool vs_stream_sets_init(vs_stream_sets *streams, uint32_t count)
{
    uint32_t leaves = 2U << vs_floor_log2(count);
    *streams = (vs_stream_sets){vs_zeroed(count, sizeof(vs_free_set)), count,
                                vs_zeroed(2 * (size_t)leaves, sizeof(uint64_t)), leaves};
    return streams->sets && streams->bounds;
}

void vs_stream_sets_clear(vs_stream_sets *streams)
{
    for (vs_stream stream = 0; streams->sets && stream < streams->count; stream++)
        vs_free_set_clear(&streams->sets[stream]);
    free(streams->sets);
    free(streams->bounds);
}

static void lower_bound(vs_stream_sets *streams, vs_stream stream)
{
    uint64_t *bounds = streams->bounds;
    const vs_block *largest = vs_free_set_last(&streams->sets[stream]);
    size_t at = streams->leaves + stream;
    bounds[at] = largest ? largest->size : 0;
    for (at /= 2; at > 0; at /= 2)
        bounds[at] = vs_max(bounds[2 * at], bounds[2 * at + 1]);
}

/* Like vs_stream_sets_find, but by the bounds alone. */
static vs_stream first_candidate(const vs_stream_sets *streams, vs_stream first, uint64_t size)
{
    uint32_t at = streams->leaves + first;
    while (streams->bounds[at] < size) {
        while (at % 2 == 1)
            at /= 2;
        if (at++ == 0)
            return streams->count;
    }
    while (at < streams->leaves)
        at = 2 * at + (streams->bounds[2 * (size_t)at] < size);
    return at - streams->leaves;
}

vs_stream vs_stream_sets_find(vs_stream_sets *streams, vs_stream first, uint64_t size)
{
    for (;;) {
        first = first_candidate(streams, first, size);
        if (first == streams->count || vs_free_set_best_fit(&streams->sets[first], size))
            return first;
        lower_bound(streams, first);
    }
}
