/* The lock, the device behind the driver, and the table that a harness steers it with. */
#include "state.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/number.h"
#include "device/sim.h"

#define SIZE_VARIABLE "VRAMSIM_VIRTUAL_MEMORY"

vs_virtual_state vs_virtual;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned depth;
static bool is_timed;
static uint64_t entered_at;
static uint64_t unseen_ns; /* of each call: the lock, and the clock itself */

static uint64_t now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

static vs_status open_simulated_backend(vs_backend **backend, vs_error *error)
{
    vs_sim_options options = {.order = VS_ORDER_MODEL};
    VS_TRY(vs_profile_load(NULL, &options.profile, error));
    uint64_t total = options.profile.total_memory;
    const char *size = getenv(SIZE_VARIABLE);
    if (size)
        VS_TRY(vs_parse_size(size, &total, error));
    if (total <= options.profile.context_overhead)
        return vs_fail(error, VS_BAD_INPUT, SIZE_VARIABLE " must be above the %s of a context",
                       VS_SIZE(options.profile.context_overhead));
    options.properties = (vs_device_properties){
        .total_memory = total,
        .capacity = total - options.profile.context_overhead,
        .granularity = options.profile.granularity,
    };
    return vs_sim_open(&options, backend, error);
}

static vs_device *open_own_device(void)
{
    static vs_driver driver;
    static vs_error error;
    vs_backend *backend;
    if (open_simulated_backend(&backend, &error) != VS_OK) {
        (void)fprintf(stderr, "virtual driver: %s\n", error.message);
        _exit(EXIT_FAILURE);
    }
    vs_driver_init(&driver, backend, (vs_observer){0}, &error);
    return &driver.device;
}

vs_device *vs_virtual_enter(void)
{
    (void)pthread_mutex_lock(&lock);
    if (depth++ == 0 && is_timed)
        entered_at = now();
    if (!vs_virtual.device)
        vs_virtual.device = open_own_device();
    return vs_virtual.device;
}

CUresult vs_virtual_leave(CUresult result)
{
    if (--depth == 0 && is_timed)
        vs_virtual.counts.nanoseconds += now() - entered_at + unseen_ns;
    (void)pthread_mutex_unlock(&lock);
    return result;
}

CUresult vs_virtual_result(vs_status status)
{
    if (status == VS_OK)
        return CUDA_SUCCESS;
    if (status == VS_DEVICE_FULL) {
        vs_virtual.counts.refusals++;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    if (vs_virtual.fault == VS_OK)
        vs_virtual.fault = status;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult vs_virtual_settle(void)
{
    CUresult result = vs_virtual_settle_events();
    if (result == CUDA_SUCCESS)
        result = vs_virtual_settle_pages();
    if (result == CUDA_SUCCESS)
        result = vs_virtual_settle_synchronize();
    return result;
}

void vs_virtual_unsimulated(const char *name)
{
    (void)fprintf(stderr, "the virtual driver does not simulate %s\n", name);
    _exit(VS_VIRTUAL_EXIT_UNSIMULATED);
}

/* What a call costs its caller outside the two readings of the clock: the least of many batches. */
static uint64_t measure_unseen_ns(void)
{
    const uint64_t calls = 100;
    uint64_t least = UINT64_MAX;
    for (int batch = 0; batch < 50; batch++) {
        uint64_t start = now() - vs_virtual.counts.nanoseconds;
        for (uint64_t call = 0; call < calls; call++) {
            vs_virtual_enter();
            (void)vs_virtual_leave(CUDA_SUCCESS);
        }
        least = vs_min(least, now() - vs_virtual.counts.nanoseconds - start);
    }
    return least / calls;
}

static void attach(vs_device *device, bool timed)
{
    vs_virtual.device = device;
    vs_virtual.is_attached = true;
    is_timed = timed;
    if (timed)
        unseen_ns = measure_unseen_ns();
}

static vs_status settle(void)
{
    vs_virtual_enter();
    (void)vs_virtual_leave(vs_virtual_settle());
    return vs_virtual.fault;
}

static void set_capture(uint64_t graph)
{
    vs_virtual.capture = graph;
}

static void *new_stream(void)
{
    CUstream stream = NULL;
    (void)cuStreamCreate(&stream, 0);
    return stream;
}

VS_API const vs_virtual_control vs_virtual_driver;

const vs_virtual_control vs_virtual_driver = {
    .attach = attach,
    .settle = settle,
    .expect_event = vs_virtual_expect_event,
    .complete_event = vs_virtual_complete_event,
    .set_capture = set_capture,
    .set_runtime_version = vs_virtual_set_runtime_version,
    .new_stream = new_stream,
    .counts = &vs_virtual.counts,
};
