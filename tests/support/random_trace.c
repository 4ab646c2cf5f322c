#include "support/random_trace.h"

#include <string.h>

#include "base/arith.h"
#include "support/tap.h"

typedef VS_ARRAY(uint32_t) id_list;

typedef struct generator {
    random_trace_options options;
    vs_trace *trace;
    vs_gpu *gpu;
    id_list live;
    id_list pending;
    uint16_t open_pool;
    uint16_t abandoned_pools; /* those numbered up to this */
    vs_error error;
} generator;

static uint64_t below(generator *making, uint64_t bound)
{
    return random_below(&making->options.seed, bound);
}

static bool one_in(generator *making, uint64_t odds)
{
    return below(making, odds) == 0;
}

static void add(generator *making, vs_event_kind kind, uint32_t subject, uint64_t stream)
{
    REQUIRE_OK(vs_gpu_add_event(making->gpu, kind, subject, (uint16_t)stream, &making->error),
               &making->error);
}

static uint32_t take_any(generator *making, id_list *list)
{
    size_t index = below(making, list->count);
    uint32_t id = list->items[index];
    list->items[index] = list->items[--list->count];
    return id;
}

/* Spread evenly over the powers of two, with repeats for ties and values at the usual thresholds.
 */
static uint64_t random_size(generator *making)
{
    static const uint64_t edges[] = {512,         VS_MIB,      2 * VS_MIB,
                                     10 * VS_MIB, 19 * VS_MIB, 64 * VS_MIB};
    const vs_gpu *gpu = making->gpu;
    uint64_t largest = making->options.largest;
    if (gpu->allocations.count > 0 && one_in(making, 3)) {
        size_t age = below(making, vs_min(gpu->allocations.count, 32));
        return gpu->allocations.items[gpu->allocations.count - 1 - age].size;
    }
    if (one_in(making, 8)) {
        uint64_t edge = edges[below(making, VS_COUNT_OF(edges))];
        return vs_min(edge - 1 + below(making, 3), largest);
    }
    uint64_t ceiling = vs_max(largest >> below(making, 20), 1);
    return ceiling - below(making, ceiling / 2 + 1);
}

static void allocate(generator *making)
{
    vs_allocation allocation = {.size = random_size(making), .pool = making->open_pool};
    allocation.stream = (uint16_t)below(making, making->options.streams);
    allocation.stack = (uint32_t)below(making, making->options.stacks + 1);
    bool fails = making->options.survives_failure && one_in(making, 100);
    if (!fails)
        REQUIRE(VS_PUSH(&making->live, (uint32_t)making->gpu->allocations.count));
    REQUIRE_OK(vs_gpu_add_request(making->gpu, fails ? VS_EVENT_FAILED : VS_EVENT_ALLOCATE,
                                  allocation, &making->error),
               &making->error);
}

static void free_one(generator *making)
{
    uint32_t streams = making->options.streams;
    uint32_t id = take_any(making, &making->live);
    uint16_t own = making->gpu->allocations.items[id].stream;
    if (streams == 1 || !one_in(making, 5)) {
        add(making, VS_EVENT_FREE, id, own);
        return;
    }
    add(making, VS_EVENT_FREE_REQUESTED, id, (own + 1 + below(making, streams - 1)) % streams);
    REQUIRE(VS_PUSH(&making->pending, id));
}

static void change_scope(generator *making)
{
    uint32_t usable = making->options.private_pools - making->abandoned_pools;
    if (making->open_pool) {
        add(making, VS_EVENT_POOL_LEAVE, making->open_pool, 0);
        making->open_pool = 0;
    } else if (usable > 1 && one_in(making, 8)) {
        add(making, VS_EVENT_POOL_ABANDON, ++making->abandoned_pools, 0);
    } else if (usable > 0 && one_in(making, 3)) {
        making->open_pool = (uint16_t)(making->abandoned_pools + 1 + below(making, usable));
        add(making, VS_EVENT_POOL_ENTER, making->open_pool, 0);
    }
}

static void step(generator *making)
{
    const random_trace_options *options = &making->options;
    if (making->pending.count > 0 && one_in(making, 8))
        add(making, VS_EVENT_FREE_COMPLETED, take_any(making, &making->pending), 0);
    if (options->private_pools && one_in(making, 40))
        change_scope(making);
    if (options->empties_cache && one_in(making, 500))
        add(making, one_in(making, 2) ? VS_EVENT_EMPTY_CACHE : VS_EVENT_SYNCHRONIZE, 0, 0);

    bool must_fill = making->live.count < options->live_blocks / 2 + 1;
    if (must_fill || below(making, 2 * (uint64_t)options->live_blocks) >= making->live.count)
        allocate(making);
    else
        free_one(making);
}

static void name_things(generator *making)
{
    vs_stacks *stacks = &making->trace->stacks;
    uint16_t number;
    for (uint64_t stream = 1; stream < making->options.streams; stream++)
        REQUIRE_OK(vs_gpu_stream(making->gpu, 0x1000 * stream, &number, &making->error),
                   &making->error);
    for (uint64_t pool = 1; pool <= making->options.private_pools; pool++)
        REQUIRE_OK(vs_gpu_pool(making->gpu, (uint64_t[]){pool, 0}, &number, &making->error),
                   &making->error);
    for (uint32_t line = 1; line <= making->options.stacks; line++) {
        vs_frame frame = {vs_stacks_add_string(stacks, "model.py", strlen("model.py")),
                          vs_stacks_add_string(stacks, "step", strlen("step")), line};
        uint32_t id = vs_stacks_add_frame(stacks, frame);
        REQUIRE(vs_stacks_add_stack(stacks, &id, 1) == line);
    }
}

vs_trace *random_trace(const random_trace_options *options)
{
    generator making = {.options = *options};
    making.options.live_blocks = options->live_blocks ? options->live_blocks : 64;
    making.options.streams = options->streams ? options->streams : 1;
    making.options.largest = options->largest ? options->largest : 256 * VS_MIB;
    REQUIRE_OK(vs_trace_new(&making.trace, &making.error), &making.error);
    REQUIRE_OK(vs_trace_gpu(making.trace, 0, &making.gpu, &making.error), &making.error);
    name_things(&making);
    while (making.gpu->allocations.count < options->requests)
        step(&making);
    REQUIRE_OK(vs_trace_finish(making.trace, &making.error), &making.error);
    free(making.live.items);
    free(making.pending.items);
    return making.trace;
}
