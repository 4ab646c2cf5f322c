/* The part of the CUDA driver interface that vramsim calls. It is declared here and looked up at
 * run time, so that building needs no toolkit and starting needs no driver. */
#ifndef VS_DEVICE_CUDA_API_H
#define VS_DEVICE_CUDA_API_H

#include <vramsim/device.h>

typedef int vs_cu_result;
typedef unsigned long long vs_cu_word;     /* an address, a page handle or a set of flags */
typedef struct vs_cu_object *vs_cu_handle; /* a context, stream, event, pool, module or kernel */

enum {
    VS_CU_SUCCESS = 0,
    VS_CU_OUT_OF_MEMORY = 2,
    VS_CU_NO_DEVICE = 100,
    VS_CU_NOT_READY = 600,

    VS_CU_PINNED = 1,
    VS_CU_ON_DEVICE = 1,
    VS_CU_READ_WRITE = 3,
    VS_CU_STREAM_NON_BLOCKING = 1,
    VS_CU_EVENT_NO_TIMING = 2,
    VS_CU_CAPTURE_RELAXED = 2,
    VS_CU_POOL_RELEASE_THRESHOLD = 4,
    VS_CU_POOL_RESERVED = 5
};

typedef struct vs_cu_location {
    int type;
    int device;
} vs_cu_location;

/* CUmemAllocationProp and CUmemPoolProps, which begin alike. The rest of either stays zero. */
typedef struct vs_cu_memory_kind {
    int type;
    int handle_types;
    vs_cu_location location;
    uint64_t rest[9];
} vs_cu_memory_kind;

typedef struct vs_cu_access {
    vs_cu_location location;
    int flags;
} vs_cu_access;

/* Each list has CALL(name, the suffix of its current symbol, parameters...). */

#define VS_CU_CORE_CALLS(CALL)                                                          \
    CALL(cuInit, "", unsigned)                                                          \
    CALL(cuGetErrorString, "", vs_cu_result, const char **)                             \
    CALL(cuDriverGetVersion, "", int *)                                                 \
    CALL(cuDeviceGetCount, "", int *)                                                   \
    CALL(cuDeviceGet, "", int *, int)                                                   \
    CALL(cuDeviceGetName, "", char *, int, int)                                         \
    CALL(cuDevicePrimaryCtxRetain, "", vs_cu_handle *, int)                             \
    CALL(cuDevicePrimaryCtxRelease, "_v2", int)                                         \
    CALL(cuCtxGetCurrent, "", vs_cu_handle *)                                           \
    CALL(cuCtxSetCurrent, "", vs_cu_handle)                                             \
    CALL(cuCtxSynchronize, "", void)                                                    \
    CALL(cuMemGetInfo, "_v2", size_t *, size_t *)                                       \
    CALL(cuMemAlloc, "_v2", vs_cu_word *, size_t)                                       \
    CALL(cuMemFree, "_v2", vs_cu_word)                                                  \
    CALL(cuMemGetAllocationGranularity, "", size_t *, const void *, int)                \
    CALL(cuMemAddressReserve, "", vs_cu_word *, size_t, size_t, vs_cu_word, vs_cu_word) \
    CALL(cuMemAddressFree, "", vs_cu_word, size_t)                                      \
    CALL(cuMemCreate, "", vs_cu_word *, size_t, const void *, vs_cu_word)               \
    CALL(cuMemRelease, "", vs_cu_word)                                                  \
    CALL(cuMemMap, "", vs_cu_word, size_t, size_t, vs_cu_word, vs_cu_word)              \
    CALL(cuMemUnmap, "", vs_cu_word, size_t)                                            \
    CALL(cuMemSetAccess, "", vs_cu_word, size_t, const void *, size_t)                  \
    CALL(cuStreamCreate, "", vs_cu_handle *, unsigned)                                  \
    CALL(cuStreamDestroy, "_v2", vs_cu_handle)                                          \
    CALL(cuStreamSynchronize, "", vs_cu_handle)                                         \
    CALL(cuEventCreate, "", vs_cu_handle *, unsigned)                                   \
    CALL(cuEventDestroy, "_v2", vs_cu_handle)                                           \
    CALL(cuEventRecord, "", vs_cu_handle, vs_cu_handle)                                 \
    CALL(cuEventSynchronize, "", vs_cu_handle)

#define VS_CU_POOL_CALLS(CALL)                                                          \
    CALL(cuMemPoolCreate, "", vs_cu_handle *, const void *)                             \
    CALL(cuMemPoolDestroy, "", vs_cu_handle)                                            \
    CALL(cuMemPoolSetAttribute, "", vs_cu_handle, int, void *)                          \
    CALL(cuMemPoolGetAttribute, "", vs_cu_handle, int, void *)                          \
    CALL(cuMemPoolTrimTo, "", vs_cu_handle, size_t)                                     \
    CALL(cuMemAllocFromPoolAsync, "", vs_cu_word *, size_t, vs_cu_handle, vs_cu_handle) \
    CALL(cuMemFreeAsync, "", vs_cu_word, vs_cu_handle)

#define VS_CU_CONTENT_CALLS(CALL)                                                            \
    CALL(cuMemsetD32, "_v2", vs_cu_word, unsigned, size_t)                                   \
    CALL(cuMemcpyHtoD, "_v2", vs_cu_word, const void *, size_t)                              \
    CALL(cuMemcpyDtoH, "_v2", void *, vs_cu_word, size_t)                                    \
    CALL(cuModuleLoadData, "", vs_cu_handle *, const void *)                                 \
    CALL(cuModuleUnload, "", vs_cu_handle)                                                   \
    CALL(cuModuleGetFunction, "", vs_cu_handle *, vs_cu_handle, const char *)                \
    CALL(cuModuleGetGlobal, "_v2", vs_cu_word *, size_t *, vs_cu_handle, const char *)       \
    CALL(cuLaunchKernel, "", vs_cu_handle, unsigned, unsigned, unsigned, unsigned, unsigned, \
         unsigned, unsigned, vs_cu_handle, void **, void **)

/* For serving a program that queues work of its own. */
#define VS_CU_LIVE_CALLS(CALL)                             \
    CALL(cuThreadExchangeStreamCaptureMode, "", int *)     \
    CALL(cuStreamIsCapturing, "", vs_cu_handle, int *)     \
    CALL(cuEventQuery, "", vs_cu_handle)                   \
    CALL(cuCtxRecordEvent, "", vs_cu_handle, vs_cu_handle) \
    CALL(cuCtxWaitEvent, "", vs_cu_handle, vs_cu_handle)

// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared
#define VS_CU_DECLARE(name, suffix, ...) vs_cu_result (*name)(__VA_ARGS__);

typedef struct vs_cu_api {
    void *library;
    VS_CU_CORE_CALLS(VS_CU_DECLARE)
    VS_CU_POOL_CALLS(VS_CU_DECLARE)
    VS_CU_CONTENT_CALLS(VS_CU_DECLARE)
    VS_CU_LIVE_CALLS(VS_CU_DECLARE)
} vs_cu_api;

/* Loads the driver and finds the core calls, or fails with VS_ENVIRONMENT. The driver stays loaded,
 * so there is nothing to undo. */
vs_status vs_cu_load(vs_cu_api *api, vs_error *error);

/* Loads it and starts it. Having no GPU is VS_ENVIRONMENT too. */
vs_status vs_cu_start(vs_cu_api *api, int *gpu_count, vs_error *error);

vs_status vs_cu_find_pool_calls(vs_cu_api *api, vs_error *error);
vs_status vs_cu_find_content_calls(vs_cu_api *api, vs_error *error);
vs_status vs_cu_find_live_calls(vs_cu_api *api, vs_error *error);

/* VS_OK, VS_DEVICE_FULL or VS_ENVIRONMENT. Both failures are described. */
vs_status vs_cu_status(const vs_cu_api *api, vs_cu_result result, const char *call,
                       vs_error *error);

#endif
