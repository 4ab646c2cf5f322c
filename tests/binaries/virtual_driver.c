/* The virtual driver, by itself as a program would load it, and steered by a harness. */
#include <dlfcn.h>

#include "../../tools/virtual-driver/control.h"
#include "../../tools/virtual-driver/include/cuda_runtime_api.h"
#include "base/buffer.h"
#include "device/sim.h"
#include "support/tap.h"

#define PAGE (2 * VS_MIB)
#define CALL(name, ...) ((__typeof__(&(name)))symbol(#name))(__VA_ARGS__)

static void *library;
static const vs_virtual_control *control;
static vs_driver driver;
static vs_error error;

static void *symbol(const char *name)
{
    void *found = dlsym(library, name);
    REQUIRE(found);
    return found;
}

static size_t available(void)
{
    size_t bytes;
    size_t total;
    EXPECT_EQUAL(CALL(cudaMemGetInfo, &bytes, &total), cudaSuccess);
    return bytes;
}

static void has_a_device_of_its_own(void)
{
    size_t total;
    void *pointer;
    size_t before = available();
    EXPECT_EQUAL(CALL(cuDeviceTotalMem_v2, &total, 0), CUDA_SUCCESS);
    EXPECT_EQUAL(total, 2 * VS_GIB);
    EXPECT_EQUAL(CALL(cudaMalloc, &pointer, 3 * VS_MIB), cudaSuccess);
    EXPECT_EQUAL(before - available(), 4 * VS_MIB);
    EXPECT_EQUAL(CALL(cudaFree, pointer), cudaSuccess);
    EXPECT_EQUAL(available(), before);
    EXPECT_EQUAL(CALL(cudaMalloc, &pointer, 2 * VS_GIB), cudaErrorMemoryAllocation);
    EXPECT_EQUAL(CALL(cudaGetLastError), cudaErrorMemoryAllocation);
    EXPECT_EQUAL(CALL(cudaGetLastError), cudaSuccess);
}

static void looks_up_the_newest_form_of_a_call(void)
{
    void *function;
    EXPECT_EQUAL(CALL(cuGetProcAddress, "cuMemAlloc", &function, 12000, 0), CUDA_SUCCESS);
    EXPECT(function == symbol("cuMemAlloc_v2"));
    EXPECT_EQUAL(CALL(cuGetProcAddress, "cuNothing", &function, 12000, 0), CUDA_ERROR_NOT_FOUND);
}

static void attach_four_pages(void)
{
    vs_backend *backend;
    vs_sim_options options = {.properties = {4 * PAGE, 4 * PAGE, PAGE}};
    REQUIRE_OK(vs_sim_open(&options, &backend, &error), &error);
    vs_driver_init(&driver, backend, (vs_observer){0}, &error);
    control->attach(&driver.device, false);
}

static void a_run_of_pages_is_one_call(void)
{
    CUdeviceptr base;
    CUmemGenericAllocationHandle pages[3];
    attach_four_pages();
    EXPECT_EQUAL(CALL(cuMemAddressReserve, &base, 8 * PAGE, 0, 0, 0), CUDA_SUCCESS);
    for (size_t i = 0; i < 3; i++) {
        EXPECT_EQUAL(CALL(cuMemCreate, &pages[i], PAGE, NULL, 0), CUDA_SUCCESS);
        EXPECT_EQUAL(CALL(cuMemMap, base + i * PAGE, PAGE, 0, pages[i], 0), CUDA_SUCCESS);
    }
    EXPECT_EQUAL(CALL(cuMemSetAccess, base, 3 * PAGE, NULL, 0), CUDA_SUCCESS);
    EXPECT_EQUAL(driver.counts.allocs, 1);
    EXPECT_EQUAL(driver.counts.held, 3 * PAGE);

    EXPECT_EQUAL(CALL(cuMemUnmap, base, PAGE / 2), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQUAL(CALL(cudaStreamSynchronize, NULL), cudaSuccess);
    for (size_t i = 0; i < 3; i++) {
        EXPECT_EQUAL(CALL(cuMemUnmap, base + i * PAGE, PAGE), CUDA_SUCCESS);
        EXPECT_EQUAL(CALL(cuMemRelease, pages[i]), CUDA_SUCCESS);
    }
    EXPECT_EQUAL(control->settle(), VS_OK);
    EXPECT_EQUAL(driver.counts.frees, 1);
    EXPECT_EQUAL(driver.counts.waits, 0);
    EXPECT_EQUAL(available(), 4 * PAGE);
    vs_driver_close(&driver);
}

static void unmapped_pages_take_room(void)
{
    CUmemGenericAllocationHandle first;
    CUmemGenericAllocationHandle second;
    void *pointer;
    attach_four_pages();
    EXPECT_EQUAL(CALL(cuMemCreate, &first, 3 * PAGE, NULL, 0), CUDA_SUCCESS);
    EXPECT_EQUAL(CALL(cuMemCreate, &second, 2 * PAGE, NULL, 0), CUDA_ERROR_OUT_OF_MEMORY);
    EXPECT_EQUAL(CALL(cudaMalloc, &pointer, 2 * PAGE), cudaErrorMemoryAllocation);
    EXPECT_EQUAL(CALL(cuMemRelease, first), CUDA_SUCCESS);
    EXPECT_EQUAL(CALL(cuMemRelease, first), CUDA_ERROR_INVALID_VALUE);
    EXPECT_EQUAL(CALL(cudaMalloc, &pointer, 4 * PAGE), cudaSuccess);
    vs_driver_close(&driver);
}

static void the_harness_finishes_events(void)
{
    cudaEvent_t events[4];
    attach_four_pages();
    for (vs_event_id i = 0; i < 4; i++) {
        EXPECT_EQUAL(CALL(cudaEventCreate, &events[i]), cudaSuccess);
        if (i < 3)
            control->expect_event(i);
        EXPECT_EQUAL(CALL(cudaEventRecord, events[i], NULL), cudaSuccess);
        EXPECT_EQUAL(CALL(cudaEventQuery, events[i]), i < 3 ? cudaErrorNotReady : cudaSuccess);
    }
    control->complete_event(1);
    EXPECT_EQUAL(CALL(cudaEventQuery, events[0]), cudaErrorNotReady);
    EXPECT_EQUAL(CALL(cudaEventQuery, events[1]), cudaSuccess);

    for (size_t i = 0; i < 4; i++)
        EXPECT_EQUAL(CALL(cudaEventSynchronize, events[i]), cudaSuccess);
    EXPECT_EQUAL(control->settle(), VS_OK);
    EXPECT_EQUAL(driver.counts.waits, 1);
    EXPECT_EQUAL(CALL(cudaEventQuery, events[0]), cudaSuccess);
    vs_driver_close(&driver);
}

int main(void)
{
    char *path = vs_format("%s/tools/virtual-driver/libcudart.so.12", getenv("BUILD_DIR"));
    REQUIRE(path && setenv("VRAMSIM_VIRTUAL_MEMORY", "2GiB", 1) == 0);
    library = dlopen(path, RTLD_NOW);
    free(path);
    REQUIRE(library);
    control = symbol(VS_VIRTUAL_CONTROL_SYMBOL);
    RUN(has_a_device_of_its_own);
    RUN(looks_up_the_newest_form_of_a_call);
    RUN(a_run_of_pages_is_one_call);
    RUN(unmapped_pages_take_room);
    RUN(the_harness_finishes_events);
    return tap_finish();
}
