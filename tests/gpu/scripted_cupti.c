/* Plays the driver and CUPTI to the recorder: it injects the library as the driver does, and turns
 * each line of its input into the callbacks of one call. It is linked under CUPTI's own name, so
 * that is how the recorder finds it.
 *
 * A line is a word and up to three numbers; see `perform`. An address of 0 makes a request fail.
 */
#define CUPTI_LIB /* exports what the header declares */
#include <cupti.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static CUpti_CallbackFunc listener;
static bool enabled[CUPTI_DRIVER_TRACE_CBID_SIZE];
static struct CUctx_st {
    uint32_t gpu;
} contexts[] = {{0}, {1}};
static CUcontext current = &contexts[0];

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    (void)userdata;
    *subscriber = NULL;
    if (getenv("ANOTHER_PROFILER"))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    listener = callback;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    (void)subscriber;
    enabled[cbid] = enable && domain == CUPTI_CB_DOMAIN_DRIVER_API;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = context->gpu;
    return CUPTI_SUCCESS;
}

static void fire(CUpti_CallbackId id, const char *name, const void *parameters, bool succeeds)
{
    CUresult result = succeeds ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    CUpti_CallbackData call = {CUPTI_API_ENTER, name, parameters, .context = current};
    if (!enabled[id])
        return;
    listener(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
    call.callbackSite = CUPTI_API_EXIT;
    call.functionReturnValue = &result;
    listener(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &call);
}

#define ON(wanted, succeeds, name, ...) \
    if (strcmp(word, wanted) == 0)      \
    fire(CUPTI_DRIVER_TRACE_CBID_##name, #name, &(name##_params){__VA_ARGS__}, succeeds)

// NOLINTNEXTLINE(readability-function-cognitive-complexity): it is a table
static void perform(const char *word, unsigned long long a, size_t b, uintptr_t c)
{
    CUstream stream = (CUstream)c;
    size_t pitch = (b + 511) / 512 * 512;
    CUmemAllocationProp on_gpu = {.location = {CU_MEM_LOCATION_TYPE_DEVICE, (int)current->gpu}};
    CUstream new_stream = (CUstream)(uintptr_t)a;
    CUmemoryPool new_pool = (CUmemoryPool)(uintptr_t)a;
    CUmemPoolProps new_pool_place = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                     .location = {(CUmemLocationType)b, (int)c}};
    CUgraphNodeParams node = {.type = (CUgraphNodeType)a};
    ON("malloc", a != 0, cuMemAlloc_v2, &a, b);
    ON("pitched", true, cuMemAllocPitch_v2, &a, &pitch, b, c, 4);
    ON("managed", true, cuMemAllocManaged, &a, b, 0);
    ON("free", true, cuMemFree_v2, a);
    ON("reset", true, cuDevicePrimaryCtxReset_v2, (int)a);

    ON("malloc-async", a != 0, cuMemAllocAsync, &a, b, stream);
    ON("free-async", true, cuMemFreeAsync, a, (CUstream)b);
    ON("stream", true, cuStreamCreate, &new_stream, 0);
    ON("pool", true, cuMemPoolCreate, &new_pool, &new_pool_place);
    ON("default-pool", true, cuDeviceGetDefaultMemPool, &new_pool, (int)b);
    ON("from-pool", true, cuMemAllocFromPoolAsync, &a, b, (CUmemoryPool)c, NULL);
    ON("threshold", true, cuMemPoolSetAttribute, NULL, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &a);
    ON("trim", true, cuMemPoolTrimTo, (CUmemoryPool)b, a);
    ON("capture", true, cuStreamBeginCapture_v2, NULL, CU_STREAM_CAPTURE_MODE_GLOBAL);
    ON("capture-to-graph", true, cuStreamBeginCaptureToGraph, .hStream = NULL);
    ON("node", true, cuGraphAddNode, .nodeParams = &node);
    ON("node-with-edges", true, cuGraphAddNode_v2, .nodeParams = &node);

    ON("create", a != 0, cuMemCreate, &a, b, &on_gpu, 0);
    ON("map", true, cuMemMap, a, b, 0, c, 0);
    ON("unmap", true, cuMemUnmap, a, b);
    ON("release", true, cuMemRelease, a);

    ON("wait-stream", true, cuStreamSynchronize, (CUstream)(uintptr_t)a);
    ON("record-event", true, cuEventRecord, (CUevent)(uintptr_t)a, (CUstream)b);
    ON("wait-event", true, cuEventSynchronize, (CUevent)(uintptr_t)a);
    if (strcmp(word, "wait-device") == 0)
        fire(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, "cuCtxSynchronize", NULL, true);
    if (strcmp(word, "gpu") == 0)
        current = &contexts[a];
    if (strcmp(word, "die") == 0)
        (void)raise(SIGKILL);
}

int main(void)
{
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *recorder = path && dlopen("libcuda.so.1", RTLD_NOW) ? dlopen(path, RTLD_NOW) : NULL;
    int (*initialize)(void) = recorder ? dlsym(recorder, "InitializeInjection") : NULL;
    if (!initialize || initialize() != 1)
        return EXIT_FAILURE;
    char line[200];
    while (fgets(line, sizeof line, stdin)) {
        char *rest = line;
        const char *word = strsep(&rest, " \n");
        unsigned long long a = strtoull(rest, &rest, 0);
        size_t b = strtoull(rest, &rest, 0);
        perform(word, a, b, strtoull(rest, &rest, 0));
    }
    return EXIT_SUCCESS;
}
