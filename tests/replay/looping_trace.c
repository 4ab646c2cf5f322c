#include "replay/looping_trace.h"

#include <string.h>

#include "base/arith.h"
#include "support/tap.h"

enum {
    STEPS = 60,
    ACTIONS_IN_STEP = 60
};

typedef VS_ARRAY(uint32_t) id_list;

typedef struct program {
    vs_gpu *gpu;
    uint64_t seed; /* the same at the start of equal steps */
    uint16_t streams;
    bool frees_wait;
    bool scope_takes_requests; /* or else they are another thread's, and stay in the default pool */
    bool in_scope;
    id_list live; /* the oldest first */
    id_list pending;
    vs_error error;
} program;

static bool one_in(uint64_t *seed, uint64_t odds)
{
    return random_below(seed, odds) == 0;
}

static void add(program *running, vs_event_kind kind, uint32_t subject, uint16_t stream)
{
    REQUIRE_OK(vs_gpu_add_event(running->gpu, kind, subject, stream, &running->error),
               &running->error);
}

/* Few sizes, so that ties are common, on both sides of each threshold. */
static uint32_t request(program *running, vs_event_kind kind)
{
    static const uint64_t units[] = {100,        200 * VS_KIB, 256 * VS_KIB, VS_MIB,
                                     VS_MIB + 1, 3 * VS_MIB,   11 * VS_MIB};
    uint64_t unit = units[random_below(&running->seed, VS_COUNT_OF(units))];
    vs_allocation allocation = {unit * (1 + random_below(&running->seed, 4)),
                                .pool = running->in_scope && running->scope_takes_requests};
    allocation.stream = (uint16_t)random_below(&running->seed, running->streams);
    REQUIRE_OK(vs_gpu_add_request(running->gpu, kind, allocation, &running->error),
               &running->error);
    return (uint32_t)running->gpu->allocations.count - 1;
}

static uint32_t take(id_list *list, size_t index)
{
    uint32_t id = list->items[index];
    memmove(&list->items[index], &list->items[index + 1], (--list->count - index) * sizeof id);
    return id;
}

static void free_at(program *running, size_t index)
{
    uint32_t id = take(&running->live, index);
    uint16_t own = running->gpu->allocations.items[id].stream;
    bool waits = one_in(&running->seed, 6) && running->frees_wait;
    add(running, waits ? VS_EVENT_FREE_REQUESTED : VS_EVENT_FREE, id, waits ? !own : own);
    REQUIRE(!waits || VS_PUSH(&running->pending, id));
}

static void complete_one(program *running)
{
    size_t index = random_below(&running->seed, running->pending.count);
    add(running, VS_EVENT_FREE_COMPLETED, take(&running->pending, index), 0);
}

/* It ends by freeing what the step before left, and leaves two blocks itself. */
static void run_step(program *running, uint64_t seed)
{
    size_t inherited = running->live.count;
    running->seed = seed;
    for (int action = 0; action < ACTIONS_IN_STEP; action++) {
        size_t own = running->live.count - inherited;
        if (running->pending.count > 0 && one_in(&running->seed, 3))
            complete_one(running);
        if (own <= 2 || random_below(&running->seed, 16) >= own)
            REQUIRE(VS_PUSH(&running->live, request(running, VS_EVENT_ALLOCATE)));
        else
            free_at(running, inherited + random_below(&running->seed, own));
    }
    while (running->live.count > 2)
        free_at(running, 0);
    while (running->pending.count > 0)
        complete_one(running);
}

/* Each side sees the same, whichever comes first. */
static void request_pair(program *running, bool small_first)
{
    uint32_t first = (uint32_t)running->gpu->allocations.count;
    for (int i = 0; i < 2; i++) {
        vs_allocation allocation = {i == small_first ? 2 * VS_MIB : 1};
        REQUIRE_OK(vs_gpu_add_request(running->gpu, VS_EVENT_ALLOCATE, allocation, &running->error),
                   &running->error);
    }
    add(running, VS_EVENT_FREE, first, 0);
    add(running, VS_EVENT_FREE, first + 1, 0);
}

static void interrupt(program *running, uint64_t *seed)
{
    uint64_t what = random_below(seed, 6);
    running->seed = random_below(seed, UINT64_MAX);
    if (what == 0) {
        add(running, VS_EVENT_EMPTY_CACHE, 0, 0);
    } else if (what == 1) {
        (void)request(running, VS_EVENT_FAILED);
    } else if (what == 2) {
        (void)request(running, VS_EVENT_ALLOCATE); /* it leaks */
    } else if (what <= 4 && running->gpu->pools.count > 1) {
        add(running, running->in_scope ? VS_EVENT_POOL_LEAVE : VS_EVENT_POOL_ENTER, 1, 0);
        running->in_scope = !running->in_scope;
    } else {
        add(running, VS_EVENT_SYNCHRONIZE, 0, 0);
    }
}

vs_trace *looping_trace(uint64_t seed)
{
    program running = {.streams = 1 + seed % 2,
                       .frees_wait = seed % 4 == 3,
                       .scope_takes_requests = seed % 12 != 3};
    vs_trace *trace;
    vs_error *error = &running.error;
    uint16_t number;
    REQUIRE_OK(vs_trace_new(&trace, error), error);
    REQUIRE_OK(vs_trace_gpu(trace, 0, &running.gpu, error), error);
    if (running.streams > 1)
        REQUIRE_OK(vs_gpu_stream(running.gpu, 0x1000, &number, error), error);
    if (seed % 3 == 0)
        REQUIRE_OK(vs_gpu_pool(running.gpu, (uint64_t[]){1, 0}, &number, error), error);

    uint64_t usual_step = 4 * seed;
    for (int step = 0; step < STEPS; step++) {
        run_step(&running, usual_step + (one_in(&seed, 10) ? random_below(&seed, 4) : 0));
        request_pair(&running, one_in(&seed, 8));
        if (one_in(&seed, 8))
            interrupt(&running, &seed);
    }
    REQUIRE_OK(vs_trace_finish(trace, error), error);
    free(running.live.items);
    free(running.pending.items);
    return trace;
}
