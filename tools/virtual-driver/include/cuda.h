/* The part of the CUDA driver interface that the virtual driver simulates, with the names and
 * numbers of the real one, so that neither it nor its clients need the CUDA Toolkit. */
#ifndef VS_VIRTUAL_CUDA_H
#define VS_VIRTUAL_CUDA_H

#include <stddef.h>

#ifdef __cplusplus
#define VS_CUDA_API extern "C" __attribute__((visibility("default")))
#else
#define VS_CUDA_API extern __attribute__((visibility("default")))
#endif

#ifndef CUDA_VERSION
#define CUDA_VERSION 13000
#endif

typedef enum cudaError_enum {
    CUDA_SUCCESS = 0,
    CUDA_ERROR_INVALID_VALUE = 1,
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NOT_INITIALIZED = 3,
    CUDA_ERROR_INVALID_DEVICE = 101,
    CUDA_ERROR_INVALID_HANDLE = 400,
    CUDA_ERROR_NOT_FOUND = 500,
    CUDA_ERROR_NOT_READY = 600,
    CUDA_ERROR_NOT_SUPPORTED = 801
} CUresult;

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef unsigned long long CUmemGenericAllocationHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;
typedef struct CUmemPoolHandle_st *CUmemoryPool;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;

VS_CUDA_API CUresult cuInit(unsigned flags);
VS_CUDA_API CUresult cuDriverGetVersion(int *version);
VS_CUDA_API CUresult cuGetErrorName(CUresult result, const char **name);
VS_CUDA_API CUresult cuGetErrorString(CUresult result, const char **text);
VS_CUDA_API CUresult cuGetProcAddress(const char *name, void **function, int version,
                                      unsigned long long flags);
VS_CUDA_API CUresult cuGetProcAddress_v2(const char *name, void **function, int version,
                                         unsigned long long flags, int *missing);
VS_CUDA_API CUresult cuLogsRegisterCallback(void *callback, void *context, void **handle);
VS_CUDA_API CUresult cuLogsUnregisterCallback(void *handle);

VS_CUDA_API CUresult cuDeviceGetCount(int *count);
VS_CUDA_API CUresult cuDeviceGet(CUdevice *device, int ordinal);
VS_CUDA_API CUresult cuDeviceGetName(char *name, int capacity, CUdevice device);
VS_CUDA_API CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device);
VS_CUDA_API CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device);
VS_CUDA_API CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device);
VS_CUDA_API CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active);
VS_CUDA_API CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device);
VS_CUDA_API CUresult cuCtxGetCurrent(CUcontext *context);
VS_CUDA_API CUresult cuCtxSetCurrent(CUcontext context);
VS_CUDA_API CUresult cuCtxGetDevice(CUdevice *device);
VS_CUDA_API CUresult cuCtxSynchronize(void);

VS_CUDA_API CUresult cuMemGetInfo_v2(size_t *available, size_t *total);
VS_CUDA_API CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size);
VS_CUDA_API CUresult cuMemFree_v2(CUdeviceptr address);

VS_CUDA_API CUresult cuMemGetAllocationGranularity(size_t *granularity, const void *properties,
                                                   int option);
VS_CUDA_API CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                                         CUdeviceptr hint, unsigned long long flags);
VS_CUDA_API CUresult cuMemAddressFree(CUdeviceptr address, size_t size);
VS_CUDA_API CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                                 const void *properties, unsigned long long flags);
VS_CUDA_API CUresult cuMemRelease(CUmemGenericAllocationHandle handle);
VS_CUDA_API CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                              CUmemGenericAllocationHandle handle, unsigned long long flags);
VS_CUDA_API CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const void *descriptors,
                                    size_t count);
VS_CUDA_API CUresult cuMemUnmap(CUdeviceptr address, size_t size);

VS_CUDA_API CUresult cuMemPoolCreate(CUmemoryPool *pool, const void *properties);
VS_CUDA_API CUresult cuMemPoolDestroy(CUmemoryPool pool);
VS_CUDA_API CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int attribute, void *value);
VS_CUDA_API CUresult cuMemPoolGetAttribute(CUmemoryPool pool, int attribute, void *value);
VS_CUDA_API CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept);
VS_CUDA_API CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                             CUstream stream);
VS_CUDA_API CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream);

VS_CUDA_API CUresult cuMemsetD32_v2(CUdeviceptr address, unsigned word, size_t count);
VS_CUDA_API CUresult cuMemcpyHtoD_v2(CUdeviceptr address, const void *bytes, size_t size);
VS_CUDA_API CUresult cuMemcpyDtoH_v2(void *bytes, CUdeviceptr address, size_t size);
VS_CUDA_API CUresult cuModuleLoadData(CUmodule *module, const void *image);
VS_CUDA_API CUresult cuModuleUnload(CUmodule module);
VS_CUDA_API CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name);
VS_CUDA_API CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module,
                                          const char *name);
VS_CUDA_API CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                    unsigned grid_z, unsigned block_x, unsigned block_y,
                                    unsigned block_z, unsigned shared_bytes, CUstream stream,
                                    void **arguments, void **extra);

VS_CUDA_API CUresult cuStreamCreate(CUstream *stream, unsigned flags);
VS_CUDA_API CUresult cuStreamDestroy_v2(CUstream stream);
VS_CUDA_API CUresult cuStreamQuery(CUstream stream);
VS_CUDA_API CUresult cuStreamSynchronize(CUstream stream);
VS_CUDA_API CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags);
VS_CUDA_API CUresult cuStreamIsCapturing(CUstream stream, int *status);
VS_CUDA_API CUresult cuThreadExchangeStreamCaptureMode(int *mode);
VS_CUDA_API CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
VS_CUDA_API CUresult cuCtxWaitEvent(CUcontext context, CUevent event);
VS_CUDA_API CUresult cuEventCreate(CUevent *event, unsigned flags);
VS_CUDA_API CUresult cuEventDestroy_v2(CUevent event);
VS_CUDA_API CUresult cuEventRecord(CUevent event, CUstream stream);
VS_CUDA_API CUresult cuEventQuery(CUevent event);
VS_CUDA_API CUresult cuEventSynchronize(CUevent event);

#endif
