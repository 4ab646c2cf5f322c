/* A policy that serves a program, on the virtual driver. That queues no work, so the calls on
 * events and streams are replaced here by ones that finish only when a test says so. */
#include <dlfcn.h>
#include <inttypes.h>

#include "../../tools/deploy/state.h"
#include "base/buffer.h"
#include "base/text.h"
#include "replay/pass.h"
#include "support/tap.h"

#define CARD (4 * VS_GIB)
#define STREAM(number) ((void *)(uintptr_t)(0x100 * (number)))
#define POOL(number) ((vs_live_pool_id){{number}})

enum {
    MOST_EVENTS = 4096
};

static vs_loaded_policy *loaded;
static vs_live *live;
static vs_error error;

/* What the driver has been told. */
static struct {
    vs_cu_api real;
    struct {
        void *stream;
        vs_cu_handle context;
        bool is_finished;
    } events[MOST_EVENTS];
    size_t records;
    size_t barriers;
    size_t host_waits; /* for events */
    size_t stream_waits;
    size_t memory_calls;
    uint64_t peer_bytes;
    void *captured;
} driver;

static size_t index_of(vs_cu_handle event)
{
    REQUIRE((uintptr_t)event < MOST_EVENTS);
    return (uintptr_t)event;
}

static vs_cu_result record_event(vs_cu_handle event, vs_cu_handle stream)
{
    driver.records++;
    driver.events[index_of(event)].stream = stream;
    driver.events[index_of(event)].is_finished = false;
    return driver.real.cuCtxGetCurrent(&driver.events[index_of(event)].context);
}

static vs_cu_result query_event(vs_cu_handle event)
{
    return driver.events[index_of(event)].is_finished ? VS_CU_SUCCESS : VS_CU_NOT_READY;
}

static vs_cu_result await_event(vs_cu_handle event)
{
    driver.host_waits++;
    driver.events[index_of(event)].is_finished = true;
    return VS_CU_SUCCESS;
}

static vs_cu_result count_barrier(vs_cu_handle context, vs_cu_handle event)
{
    driver.barriers++;
    return driver.real.cuCtxWaitEvent(context, event);
}

static vs_cu_result count_stream_wait(vs_cu_handle stream)
{
    EXPECT(stream != driver.captured);
    driver.stream_waits++;
    return VS_CU_SUCCESS;
}

static vs_cu_result is_capturing(vs_cu_handle stream, int *status)
{
    *status = driver.captured && stream == driver.captured;
    return VS_CU_SUCCESS;
}

static vs_cu_result count_reading(size_t *free_bytes, size_t *total)
{
    driver.memory_calls++;
    return driver.real.cuMemGetInfo(free_bytes, total);
}

static vs_cu_result set_access(vs_cu_word address, size_t size, const void *list, size_t count)
{
    vs_cu_handle context = NULL;
    int mode = 0;
    (void)driver.real.cuCtxGetCurrent(&context);
    (void)driver.real.cuThreadExchangeStreamCaptureMode(&mode);
    EXPECT(context == live->card.context && mode == VS_CU_CAPTURE_RELAXED);
    (void)driver.real.cuThreadExchangeStreamCaptureMode(&mode);
    driver.memory_calls++;
    driver.peer_bytes += ((const vs_cu_access *)list)->location.device != live->gpu ? size : 0;
    return driver.real.cuMemSetAccess(address, size, list, count);
}

static void finish_stream(void *stream)
{
    for (size_t i = 0; i < MOST_EVENTS; i++)
        driver.events[i].is_finished |= driver.events[i].stream == stream;
}

static void stop(void)
{
    vs_live_close(live);
    vs_policy_unload(loaded);
    live = NULL;
    loaded = NULL;
}

/* A `limit` of 0 is none. */
static void start_on(int gpu, const char *policy, uint64_t limit)
{
    vs_live_room room;
    stop();
    REQUIRE_OK(vs_policy_load(policy, &(vs_load_options){0}, &loaded, &error), &error);
    live = vs_live_open(loaded, gpu, true);
    REQUIRE(live);
    REQUIRE(vs_live_set_fraction(live, limit ? (double)limit / (double)CARD : 1) == VS_OK);
    REQUIRE(vs_live_measure(live, &room) == VS_OK && room.total == CARD);
    vs_cu_api *api = &live->card.api;
    memset(&driver, 0, sizeof driver);
    driver.real = *api;
    api->cuEventRecord = record_event;
    api->cuEventQuery = query_event;
    api->cuEventSynchronize = await_event;
    api->cuCtxWaitEvent = count_barrier;
    api->cuStreamSynchronize = count_stream_wait;
    api->cuStreamIsCapturing = is_capturing;
    api->cuMemGetInfo = count_reading;
    api->cuMemSetAccess = set_access;
}

static void start(const char *policy, uint64_t limit_mib)
{
    start_on(0, policy, limit_mib * VS_MIB);
}

/* 0 if the card is full. */
static uint64_t ask(vs_live_request request)
{
    uint64_t address = 0;
    uint64_t size = 0;
    vs_status status = vs_live_allocate(live, &request, &address, &size);
    if (status != VS_DEVICE_FULL)
        REQUIRE_OK(status, &live->error);
    return status == VS_OK ? address : 0;
}

static uint64_t take(uint64_t mib, unsigned stream)
{
    return ask((vs_live_request){mib * VS_MIB, STREAM(stream)});
}

static void give(uint64_t address)
{
    uint64_t size = 0;
    REQUIRE_OK(vs_live_free(live, address, &size), &live->error);
}

static void share(uint64_t address, unsigned stream, int gpu)
{
    REQUIRE_OK(vs_live_share(live, address, STREAM(stream), gpu), &live->error);
}

static void enter(unsigned pool)
{
    REQUIRE_OK(vs_live_add_user(live, POOL(pool)), &live->error);
    REQUIRE_OK(vs_live_begin_capture(live), &live->error);
}

static uint64_t reserved_mib(void)
{
    return live->stats.reserved_bytes.current / VS_MIB;
}

/* Streams */

static void a_shared_block_waits_for_every_sharer(void)
{
    start("paged", 0);
    uint64_t block = take(8, 0);
    for (unsigned stream = 0; stream < 6; stream++)
        share(block, stream % 3, 0);
    give(block);
    EXPECT_EQUAL(driver.records, 2);
    finish_stream(STREAM(1));
    EXPECT(take(8, 0) != block);
    EXPECT_EQUAL(live->stats.allocated_bytes[VS_LIVE_ALL].current, 8 * VS_MIB);
    EXPECT_EQUAL(live->stats.active_bytes[VS_LIVE_LARGE].current, 16 * VS_MIB);
    finish_stream(STREAM(2));
    EXPECT_EQUAL(take(8, 0), block);
    EXPECT_EQUAL(live->stats.waits, 0);
}

static void a_policy_that_knows_no_pending_frees_gets_them_late(void)
{
    start("cuda-malloc", 0);
    uint64_t block = take(8, 0);
    share(block, 1, 0);
    give(block);
    take(2, 0);
    EXPECT_EQUAL(reserved_mib(), 10);
    finish_stream(STREAM(1));
    take(2, 0);
    EXPECT_EQUAL(reserved_mib(), 4);
}

static void on_a_full_card_the_host_may_wait_for_a_pending_free(void)
{
    start("torch", 12);
    uint64_t block = take(12, 0);
    share(block, 1, 0);
    give(block);
    EXPECT(take(12, 0) != 0);
    EXPECT_EQUAL(driver.host_waits, 1);
    EXPECT_EQUAL(live->stats.waits, 1);
    EXPECT_EQUAL(live->stats.retries, 1);
}

static void or_the_streams_may(void)
{
    start("paged", 8);
    uint64_t block = take(8, 0);
    share(block, 1, 0);
    give(block);
    EXPECT_EQUAL(take(8, 0), block);
    EXPECT_EQUAL(driver.barriers, 1);
    EXPECT_EQUAL(driver.host_waits + live->stats.waits + live->stats.retries, 0);
    EXPECT_EQUAL(take(8, 0), 0);
    EXPECT_EQUAL(live->stats.failures, 1);
    give(block);
    EXPECT_EQUAL(take(8, 0), block);
}

static void a_loan_and_its_return_each_take_a_barrier(void)
{
    start("paged", 8);
    give(take(8, 1));
    give(take(8, 1));
    EXPECT_EQUAL(driver.barriers, 0);
    give(take(8, 0));
    EXPECT_EQUAL(driver.barriers, 1);
    give(take(8, 1));
    give(take(8, 1));
    EXPECT_EQUAL(driver.barriers, 2);
}

static void a_step_that_repeats_makes_no_driver_call(void)
{
    start("paged", 22);
    size_t calls = 0;
    for (int step = 0; step < 5; step++) {
        calls = step == 1 ? driver.memory_calls : calls;
        uint64_t blocks[] = {take(10, 0), take(2, 0), take(10, 0)};
        give(blocks[0]);
        give(blocks[2]);
        uint64_t joined = take(20, 0);
        EXPECT(joined != 0);
        give(joined);
        give(blocks[1]);
    }
    EXPECT(calls > 0);
    EXPECT_EQUAL(driver.memory_calls, calls);
}

/* Graphs */

static void no_event_is_recorded_during_a_capture(void)
{
    start("paged", 0);
    uint64_t block = take(8, 0);
    share(block, 1, 0);
    enter(1);
    give(block);
    EXPECT(take(8, 0) != block);
    EXPECT_EQUAL(driver.records, 0);
    EXPECT(vs_live_end_capture(live) == VS_OK);
    EXPECT(take(8, 0) != block);
    EXPECT_EQUAL(driver.records, 1);
    finish_stream(STREAM(1));
    EXPECT_EQUAL(take(8, 0), block);
}

static void a_loan_that_returns_during_a_capture_makes_the_host_wait(void)
{
    start("paged", 8);
    give(take(8, 1));
    uint64_t loan = take(8, 2);
    enter(1);
    driver.captured = STREAM(3);
    give(loan);
    EXPECT_EQUAL(take(8, 1), loan);
    EXPECT_EQUAL(driver.barriers, 1);
    EXPECT_EQUAL(driver.stream_waits, 1);
}

static void a_pool_lives_until_its_last_user_goes(void)
{
    start("paged", 0);
    for (int graph = 0; graph < 2; graph++) {
        enter(7);
        give(ask((vs_live_request){8 * VS_MIB, STREAM(1), POOL(7)}));
        EXPECT(vs_live_end_capture(live) == VS_OK);
    }
    for (uint32_t users = 2; users > 0; users--) {
        EXPECT_EQUAL(vs_live_user_count(live, POOL(7)), users);
        EXPECT(vs_live_flush(live, POOL(0)) == VS_OK && reserved_mib() == 8);
        EXPECT(vs_live_drop_user(live, POOL(7)) == VS_OK);
    }
    EXPECT(vs_live_flush(live, POOL(0)) == VS_OK && reserved_mib() == 0);
    EXPECT(vs_live_drop_user(live, POOL(7)) == VS_BAD_INPUT);
}

static void only_living_pools_are_limited(void)
{
    start("paged", 0);
    unsigned pool = 1;
    for (; pool < 3 * VS_LIVE_POOLS; pool++) {
        enter(pool);
        give(ask((vs_live_request){1, STREAM(1), POOL(pool)}));
        REQUIRE(vs_live_end_capture(live) == VS_OK);
        REQUIRE(vs_live_drop_user(live, POOL(pool)) == VS_OK);
        REQUIRE(vs_live_flush(live, POOL(0)) == VS_OK);
    }
    while (vs_live_add_user(live, POOL(pool)) == VS_OK)
        pool++;
    EXPECT_EQUAL(pool, 4 * VS_LIVE_POOLS - 2);
    EXPECT_CONTAINS(vs_live_message(live), "more than 1022 private pools");
    EXPECT(take(2, 0) != 0);
}

static void a_policy_without_pools_refuses_a_graph(void)
{
    start("bfc", 0);
    EXPECT(vs_live_add_user(live, POOL(1)) == VS_BAD_INPUT);
    EXPECT_CONTAINS(vs_live_message(live), "no private pools");
    EXPECT(take(2, 0) != 0);
}

static void a_pool_outside_a_capture_gets_idle_memory(void)
{
    static const char *const policies[] = {"paged", "torch@2.11", "torch@2.13"};
    for (size_t i = 0; i < 3; i++) {
        vs_live_request request = {20 * VS_MIB, STREAM(1), {{0, 1}}};
        start(policies[i], 20);
        give(take(20, 0));
        EXPECT(vs_live_add_user(live, request.pool) == VS_OK);
        EXPECT(vs_live_begin_capture(live) == VS_OK && ask(request) == 0);
        EXPECT(vs_live_end_capture(live) == VS_OK && ask(request) != 0);
    }
}

/* Short of memory, it releases an oversize segment of the pool in use. */
static void a_free_during_a_real_capture_stops_the_policy(void)
{
    for (int is_real = 0; is_real < 2; is_real++) {
        uint64_t address = 0;
        uint64_t size = 0;
        vs_live_request request = {32 * VS_MIB, STREAM(1), POOL(1)};
        start("torch@2.11,max_split_size_mb:24", 64);
        enter(1);
        driver.captured = is_real ? STREAM(1) : NULL;
        give(ask((vs_live_request){64 * VS_MIB, STREAM(1), POOL(1)}));
        live->checks = false; /* PyTorch itself breaks the rule for pools here */
        for (int attempt = 0; attempt < 2; attempt++)
            EXPECT(vs_live_allocate(live, &request, &address, &size) ==
                   (is_real ? VS_POLICY_FAULT : VS_OK));
        EXPECT(!is_real || strstr(vs_live_message(live), "during a CUDA graph capture"));
        EXPECT(vs_live_end_capture(live) == VS_OK && vs_live_drop_user(live, POOL(1)) == VS_OK);
        EXPECT(vs_live_flush(live, POOL(1)) == VS_OK);
    }
}

static void a_restore_that_fails_stops_nothing(void)
{
    vs_live_request request = {8 * VS_MIB, STREAM(1), POOL(1)};
    uint64_t address = 0;
    uint64_t size = 0;
    start("paged", 0);
    EXPECT(vs_live_add_user(live, POOL(1)) == VS_OK);
    request.address = ask(request);
    share(request.address, 2, 0);
    give(request.address);
    EXPECT(vs_live_allocate(live, &request, &address, &size) == VS_BAD_INPUT);
    finish_stream(STREAM(2));
    EXPECT_EQUAL(ask(request), request.address);
}

/* Several GPUs */

static void the_callers_context_is_kept(void)
{
    vs_cu_handle first = NULL;
    vs_cu_handle now = NULL;
    start_on(1, "paged", 0);
    REQUIRE(driver.real.cuDevicePrimaryCtxRetain(&first, 0) == VS_CU_SUCCESS);
    REQUIRE(first != live->card.context);
    uint64_t block = take(8, 0);
    share(block, 0, 0);
    give(block);
    EXPECT(driver.real.cuCtxGetCurrent(&now) == VS_CU_SUCCESS && now == first);
    EXPECT_EQUAL(driver.records, 1); /* the two default streams differ */
    EXPECT(driver.events[index_of(live->streams[1].first_wait->event)].context == first);
}

static void a_peer_reaches_old_pages_and_new(void)
{
    start("paged", 0);
    take(8, 0);
    take(4, 1);
    for (int repeat = 0; repeat < 2; repeat++)
        EXPECT(vs_live_add_peer(live, 1) == VS_OK && driver.peer_bytes == 12 * VS_MIB);
    take(6, 0);
    EXPECT_EQUAL(driver.peer_bytes, 18 * VS_MIB);
}

/* Against the simulator */

enum {
    SLOTS = 24,
    STREAMS = 3
};

/* It writes down what it does, as a text trace. */
typedef struct program {
    uint64_t seed;
    vs_buffer text;
    struct {
        uint64_t address;
        unsigned name;
        unsigned stream;
    } slots[SLOTS];
    vs_buffer completions[STREAMS];
    unsigned names;
    bool has_failed;
} program;

static void free_slot(program *p, size_t slot)
{
    unsigned sharer = (unsigned)random_below(&p->seed, 4 * STREAMS);
    vs_buffer_printf(&p->text, "free b%u", p->slots[slot].name);
    if (sharer < STREAMS && sharer != p->slots[slot].stream) {
        share(p->slots[slot].address, sharer, 0);
        vs_buffer_printf(&p->text, " pending=%" PRIuPTR, (uintptr_t)STREAM(sharer));
        vs_buffer_printf(&p->completions[sharer], "complete b%u\n", p->slots[slot].name);
    }
    vs_buffer_printf(&p->text, "\n");
    give(p->slots[slot].address);
}

static void take_turn(program *p)
{
    size_t slot = random_below(&p->seed, SLOTS);
    unsigned stream = (unsigned)random_below(&p->seed, STREAMS);
    uint64_t size = 1 + random_below(&p->seed, VS_MIB << random_below(&p->seed, 7));
    if (p->slots[slot].address)
        free_slot(p, slot);
    if (random_below(&p->seed, 4) == 0) {
        finish_stream(STREAM(stream));
        vs_buffer_printf(&p->text, "%s", vs_buffer_text(&p->completions[stream]));
        vs_buffer_clear(&p->completions[stream]);
    }
    if (random_below(&p->seed, 100) == 0) {
        REQUIRE_OK(vs_live_flush(live, POOL(0)), &live->error);
        vs_buffer_printf(&p->text, "empty_cache\n");
    }
    p->slots[slot].name = p->names++;
    p->slots[slot].stream = stream;
    p->slots[slot].address = ask((vs_live_request){size, STREAM(stream)});
    p->has_failed = !p->slots[slot].address;
    vs_buffer_printf(&p->text, "alloc b%u %" PRIu64 " stream=%" PRIuPTR "\n", p->slots[slot].name,
                     size, (uintptr_t)STREAM(stream));
}

static void expect_as_simulated(program *p, uint64_t limit)
{
    vs_trace *trace;
    vs_pass_result result;
    const char *text = vs_buffer_text(&p->text);
    REQUIRE_OK(vs_trace_parse(text, strlen(text), "program", &trace, &error), &error);
    vs_pass pass = {trace, trace->gpus.items[0], loaded, .limit = limit, .total_memory = CARD};
    REQUIRE_OK(vs_profile_load(NULL, &pass.profile, &error), &error);
    REQUIRE_OK(vs_pass_run(&pass, &result, &error), &error);
    EXPECT_EQUAL(p->has_failed, result.oom);
    EXPECT_EQUAL(live->stats.reserved_bytes.peak, result.metrics.peak_reserved);
    EXPECT_EQUAL(live->stats.reserved_bytes.current, result.metrics.final_reserved);
    EXPECT_EQUAL(live->stats.allocated_bytes[VS_LIVE_ALL].peak, result.metrics.peak_allocated);
    EXPECT_EQUAL(live->stats.device_allocs, result.metrics.device_allocs);
    EXPECT_EQUAL(live->stats.waits + live->stats.device_frees, result.metrics.syncs);
    EXPECT_EQUAL(live->stats.retries, result.metrics.retries);
    vs_pass_result_clear(&result);
    vs_trace_free(trace);
}

static void random_programs_run_as_simulated(void)
{
    static const char *const policies[] = {"paged", "paged", "torch@2.13"};
    size_t with_views = 0;
    size_t with_retries = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        program p = {.seed = seed};
        uint64_t limit = (seed % 3 == 2 ? 640 : 256 + 8 * seed) * VS_MIB;
        start_on(0, policies[seed % 3], limit);
        for (int turn = 0; turn < 400 && !p.has_failed; turn++)
            take_turn(&p);
        expect_as_simulated(&p, limit);
        with_views += live->driver.aliases.root != NULL;
        with_retries += live->stats.retries > 0;
        vs_buffer_clear(&p.text);
        for (size_t stream = 0; stream < STREAMS; stream++)
            vs_buffer_clear(&p.completions[stream]);
    }
    tap_comment("%zu ended with views, and %zu retried", with_views, with_retries);
    EXPECT(with_views >= 5 && with_retries >= 5);
}

int main(void)
{
    char *path = vs_format("%s/tools/virtual-driver/libcuda.so.1", getenv("BUILD_DIR"));
    REQUIRE(setenv("VRAMSIM_VIRTUAL_MEMORY", "4GiB", 1) == 0);
    REQUIRE(setenv("VRAMSIM_VIRTUAL_GPUS", "2", 1) == 0);
    REQUIRE(path && dlopen(path, RTLD_NOW));
    free(path);

    RUN(a_shared_block_waits_for_every_sharer);
    RUN(a_policy_that_knows_no_pending_frees_gets_them_late);
    RUN(on_a_full_card_the_host_may_wait_for_a_pending_free);
    RUN(or_the_streams_may);
    RUN(a_loan_and_its_return_each_take_a_barrier);
    RUN(a_step_that_repeats_makes_no_driver_call);
    RUN(no_event_is_recorded_during_a_capture);
    RUN(a_loan_that_returns_during_a_capture_makes_the_host_wait);
    RUN(a_pool_lives_until_its_last_user_goes);
    RUN(only_living_pools_are_limited);
    RUN(a_policy_without_pools_refuses_a_graph);
    RUN(a_pool_outside_a_capture_gets_idle_memory);
    RUN(a_free_during_a_real_capture_stops_the_policy);
    RUN(a_restore_that_fails_stops_nothing);
    RUN(the_callers_context_is_kept);
    RUN(a_peer_reaches_old_pages_and_new);
    RUN(random_programs_run_as_simulated);
    stop();
    return tap_finish();
}
