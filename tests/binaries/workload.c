#include "binaries/workload.h"

#include "base/arith.h"
#include "support/tap.h"

#define PALETTE 12
#define MOST_PENDING 24

typedef struct maker {
    const workload *shape;
    uint64_t seed;
    vs_error error;
    vs_gpu *gpu;
    uint16_t stream_count;
    uint64_t palette[PALETTE]; /* sizes that recur, and so tie */
    VS_ARRAY(uint32_t) live;
    VS_ARRAY(uint32_t) pending;
    uint64_t bytes; /* live and pending */
    bool growing;
    uint16_t pools[4]; /* one of each kind; 0 until it is needed */
    uint16_t scope;    /* the pool that is open, or 0 */
} maker;

static uint64_t below(maker *making, uint64_t bound)
{
    return random_below(&making->seed, bound);
}

static bool one_in(maker *making, uint64_t odds)
{
    return below(making, odds) == 0;
}

static bool has(const maker *making, unsigned flag)
{
    return making->shape->flags & flag;
}

static bool may_come(const maker *making, unsigned flag_for_scopes)
{
    return making->scope == 0 || has(making, flag_for_scopes);
}

static bool lends(const maker *making, uint16_t pool)
{
    return making->gpu->pools.items[pool].flags & VS_POOL_USE_ON_OOM;
}

static void add(maker *making, vs_event_kind kind, uint32_t subject, uint16_t stream)
{
    REQUIRE_OK(vs_gpu_add_event(making->gpu, kind, subject, stream, &making->error),
               &making->error);
}

static uint64_t fresh_size(maker *making)
{
    static const uint64_t thresholds_kib[] = {
        1, 2, 4, 512, 1024, 2048, 10240, 12288, 19456, 20480, 21504, 32768, 40960, 65536, 86016};
    static const int64_t nudges[] = {-513, -512, -1, 0, 0, 1, 512};
    if (one_in(making, 4)) {
        uint64_t threshold = thresholds_kib[below(making, VS_COUNT_OF(thresholds_kib))] * VS_KIB;
        return threshold + (uint64_t)nudges[below(making, VS_COUNT_OF(nudges))];
    }
    unsigned log2 = (unsigned)(one_in(making, 2) ? 19 + below(making, 8) : below(making, 23));
    return (UINT64_C(1) << log2) + below(making, UINT64_C(1) << log2);
}

/* Some fit after all, with or without a flush; a few are larger than the card. */
static uint64_t doomed_size(maker *making)
{
    uint64_t budget = making->shape->budget;
    if (one_in(making, 8))
        return 4 * budget + below(making, 2 * budget);
    return 1 + below(making, one_in(making, 2) ? budget / 2 : 2 * budget);
}

static void request(maker *making, vs_event_kind kind, uint64_t size)
{
    vs_allocation allocation = {.size = size};
    allocation.stream = one_in(making, 2) ? 0 : (uint16_t)below(making, making->stream_count);
    /* Other threads go on using the default pool. PyTorch cannot lend them one that is in use. */
    allocation.pool = one_in(making, 5) && !lends(making, making->scope) ? 0 : making->scope;
    REQUIRE_OK(vs_gpu_add_request(making->gpu, kind, allocation, &making->error), &making->error);
}

static void allocate(maker *making)
{
    uint64_t size =
        one_in(making, 3) ? fresh_size(making) : making->palette[below(making, PALETTE)];
    if (making->bytes + size > making->shape->budget) {
        making->growing = false;
        return;
    }
    REQUIRE(VS_PUSH(&making->live, (uint32_t)making->gpu->allocations.count));
    making->bytes += size;
    request(making, VS_EVENT_ALLOCATE, size);
}

static void complete(maker *making)
{
    size_t index = has(making, WORKLOAD_DISORDER) ? below(making, making->pending.count) : 0;
    uint32_t number = making->pending.items[index];
    for (making->pending.count--; index < making->pending.count; index++)
        making->pending.items[index] = making->pending.items[index + 1];
    making->bytes -= making->gpu->allocations.items[number].size;
    add(making, VS_EVENT_FREE_COMPLETED, number, 0);
}

static void release(maker *making)
{
    size_t index = one_in(making, 2) ? making->live.count - 1 : below(making, making->live.count);
    uint32_t number = making->live.items[index];
    const vs_allocation *allocation = &making->gpu->allocations.items[number];
    making->live.items[index] = making->live.items[--making->live.count];
    bool may_pend = making->stream_count > 1 && making->pending.count < MOST_PENDING &&
                    may_come(making, WORKLOAD_SCOPE_PENDING);
    if (may_pend && one_in(making, 5)) {
        REQUIRE(VS_PUSH(&making->pending, number));
        add(making, VS_EVENT_FREE_REQUESTED, number,
            (uint16_t)((allocation->stream + 1) % making->stream_count));
        return;
    }
    making->bytes -= allocation->size;
    add(making, VS_EVENT_FREE, number, allocation->stream);
}

static uint16_t *pick_pool(maker *making)
{
    static const uint32_t flags[] = {0, 0, VS_POOL_NO_SPLIT, VS_POOL_USE_ON_OOM};
    size_t kind = has(making, WORKLOAD_MEM_POOLS) ? below(making, VS_COUNT_OF(flags)) : 0;
    if (has(making, WORKLOAD_ONLY_LENDERS))
        kind = VS_COUNT_OF(flags) - 1;
    uint16_t *pool = &making->pools[kind];
    if (*pool == 0) {
        uint64_t id[2] = {0, 0};
        id[kind != 0] = making->gpu->pools.count;
        REQUIRE_OK(vs_gpu_pool(making->gpu, id, pool, &making->error), &making->error);
        making->gpu->pools.items[*pool].flags = flags[kind];
    }
    return pool;
}

/* PyTorch records no event during a scope, so a free made in one is due when it closes. */
static void leave_scope(maker *making)
{
    uint16_t pool = making->scope;
    making->scope = 0;
    add(making, VS_EVENT_POOL_LEAVE, pool, 0);
    while (has(making, WORKLOAD_SCOPE_PENDING) && making->pending.count > 0)
        complete(making);
    if (!one_in(making, 2) || (lends(making, pool) && !has(making, WORKLOAD_LENDERS_END)))
        return;
    for (size_t kind = 0; kind < VS_COUNT_OF(making->pools); kind++)
        if (making->pools[kind] == pool)
            making->pools[kind] = 0;
    add(making, VS_EVENT_POOL_ABANDON, pool, 0);
    if (has(making, WORKLOAD_POOL_FLUSH) && one_in(making, 2))
        add(making, VS_EVENT_EMPTY_CACHE, pool, 0);
}

static void change_scope(maker *making)
{
    if (making->scope != 0 && one_in(making, 25)) {
        leave_scope(making);
    } else if (making->scope == 0 && one_in(making, 150)) {
        making->scope = *pick_pool(making);
        add(making, VS_EVENT_POOL_ENTER, making->scope, 0);
    }
}

static void step(maker *making)
{
    if (has(making, WORKLOAD_GRAPHS | WORKLOAD_MEM_POOLS))
        change_scope(making);
    if (one_in(making, 60))
        making->growing = !one_in(making, 3);
    if (one_in(making, 100)) {
        /* In two statements, so that every compiler draws in the same order. */
        size_t slot = below(making, PALETTE);
        making->palette[slot] = fresh_size(making);
    }

    if (may_come(making, WORKLOAD_SCOPE_FLUSH) && one_in(making, 700))
        add(making, VS_EVENT_EMPTY_CACHE, 0, 0);
    else if (may_come(making, WORKLOAD_SCOPE_PRESSURE) && one_in(making, 120))
        request(making, VS_EVENT_FAILED, doomed_size(making));
    else if (making->pending.count > 0 && one_in(making, 10))
        complete(making);
    else if (making->live.count == 0 || below(making, 10) < (making->growing ? 7U : 3U))
        allocate(making);
    else
        release(making);
}

vs_trace *workload_trace(const workload *shape)
{
    maker making = {.shape = shape, .seed = shape->seed, .growing = true};
    vs_error *error = &making.error;
    vs_trace *trace;
    REQUIRE_OK(vs_trace_new(&trace, error), error);
    REQUIRE_OK(vs_trace_gpu(trace, 0, &making.gpu, error), error);
    making.stream_count = (uint16_t)(1 + below(&making, 4));
    for (uint16_t i = 0, stream; i < making.stream_count; i++)
        REQUIRE_OK(vs_gpu_stream(making.gpu, i * UINT64_C(0x1000), &stream, error), error);
    for (size_t i = 0; i < PALETTE; i++)
        making.palette[i] = fresh_size(&making);
    while (making.gpu->events.count < shape->events)
        step(&making);
    free(making.live.items);
    free(making.pending.items);
    REQUIRE_OK(vs_trace_finish(trace, error), error);
    return trace;
}
