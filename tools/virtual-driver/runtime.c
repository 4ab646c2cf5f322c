/* The CUDA runtime, as a thin layer over the driver calls. The two share their error numbers from
 * CUDA 10.1 on. */
#include "include/cuda_runtime_api.h"
#include "state.h"

/* The start of cudaDeviceProp, which has not moved since CUDA 10.0. */
typedef struct device_properties {
    char name[256];
    char identifiers[32];
    uint64_t total_memory;
    char limits[64];
    int major;
    int minor;
    char rest[264]; /* up to the size of the shortest version */
} device_properties;

enum {
    NOT_READY_BEFORE_10_1 = 34
};

static _Thread_local cudaError_t last_error;
static int runtime_version = CUDA_VERSION;

void vs_virtual_set_runtime_version(int version)
{
    runtime_version = version;
}

static cudaError_t answer(CUresult result)
{
    if (result == CUDA_ERROR_NOT_READY)
        return runtime_version < 10010 ? (cudaError_t)NOT_READY_BEFORE_10_1 : cudaErrorNotReady;
    if (result != CUDA_SUCCESS)
        last_error = (cudaError_t)result;
    return (cudaError_t)result;
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

cudaError_t cudaPeekAtLastError(void)
{
    return last_error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    const char *name;
    return cuGetErrorName((CUresult)error, &name) == CUDA_SUCCESS ? name : "unknown error";
}

const char *cudaGetErrorString(cudaError_t error)
{
    const char *text;
    return cuGetErrorString((CUresult)error, &text) == CUDA_SUCCESS ? text : "unknown error";
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return answer(cuDriverGetVersion(version));
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = runtime_version;
    return cudaSuccess;
}

/* Clients look up all that they might ever call, and give up if one is missing. */
cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long flags,
                                    int *missing)
{
    if (cuGetProcAddress(name, function, runtime_version, flags) != CUDA_SUCCESS)
        *function = vs_virtual_placeholder(name);
    if (missing)
        *missing = 0;
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long flags, int *missing)
{
    (void)version;
    return cudaGetDriverEntryPoint(name, function, flags, missing);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return answer(cuDeviceGetCount(count));
}

cudaError_t cudaGetDevice(int *device)
{
    return answer(cuCtxGetDevice(device));
}

cudaError_t cudaSetDevice(int device)
{
    CUcontext context;
    CUresult result = cuDevicePrimaryCtxRetain(&context, device);
    return answer(result == CUDA_SUCCESS ? cuCtxSetCurrent(context) : result);
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags)
{
    (void)flags;
    CUdevice device;
    return answer(cuDeviceGet(&device, peer));
}

cudaError_t cudaGetDeviceProperties(void *properties, int device)
{
    size_t total;
    CUresult result = cuDeviceTotalMem_v2(&total, device);
    *(device_properties *)properties =
        (device_properties){.name = VS_VIRTUAL_GPU_NAME, .total_memory = total, .major = 8};
    return answer(result);
}

cudaError_t cudaGetDeviceProperties_v2(void *properties, int device)
{
    return cudaGetDeviceProperties(properties, device);
}

cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int device)
{
    return answer(cuDeviceGetAttribute(value, attribute, device));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = -5;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return answer(cuCtxSynchronize());
}

cudaError_t cudaMalloc(void **pointer, size_t size)
{
    CUdeviceptr address = 0;
    CUresult result = size > 0 ? cuMemAlloc_v2(&address, size) : CUDA_SUCCESS;
    *pointer = (void *)(uintptr_t)address;
    return answer(result);
}

cudaError_t cudaFree(void *pointer)
{
    return answer(cuMemFree_v2((uintptr_t)pointer));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total)
{
    return answer(cuMemGetInfo_v2(available, total));
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    return answer(cuStreamCreate(stream, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags)
{
    return answer(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority)
{
    (void)priority;
    return answer(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return answer(cuStreamDestroy_v2(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return answer(cuStreamQuery(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return answer(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return answer(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status)
{
    return cudaStreamGetCaptureInfo(stream, status, NULL);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                     unsigned long long *id)
{
    (void)stream;
    *status = vs_virtual.capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    if (id)
        *id = vs_virtual.capture;
    return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                        unsigned long long *id)
{
    return cudaStreamGetCaptureInfo(stream, status, id);
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode)
{
    return answer(cuThreadExchangeStreamCaptureMode((int *)mode));
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return answer(cuEventCreate(event, 0));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    return answer(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return answer(cuEventDestroy_v2(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return answer(cuEventRecord(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    (void)flags;
    return answer(cuEventRecord(event, stream));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return answer(cuEventQuery(event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return answer(cuEventSynchronize(event));
}
