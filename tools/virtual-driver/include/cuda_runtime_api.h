/* The part of the CUDA runtime interface that the virtual driver simulates, and what else the
 * headers of PyTorch's c10 library mention. Tags and numbers are those of the real one, because
 * they reach C++ symbol names and compiled code. */
#ifndef VS_VIRTUAL_CUDA_RUNTIME_API_H
#define VS_VIRTUAL_CUDA_RUNTIME_API_H

#include "cuda.h"

#define CUDART_VERSION CUDA_VERSION

typedef enum cudaError {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorNotReady = 600,
    cudaErrorPeerAccessAlreadyEnabled = 704
} cudaError_t;

typedef enum cudaMemcpyKind {
    cudaMemcpyDeviceToDevice = 3,
    cudaMemcpyDefault = 4
} cudaMemcpyKind;

typedef enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal = 0,
    cudaStreamCaptureModeThreadLocal = 1,
    cudaStreamCaptureModeRelaxed = 2
} cudaStreamCaptureMode;

typedef enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone = 0,
    cudaStreamCaptureStatusActive = 1,
    cudaStreamCaptureStatusInvalidated = 2
} cudaStreamCaptureStatus;

typedef struct CUstream_st *cudaStream_t;
typedef struct CUevent_st *cudaEvent_t;

VS_CUDA_API cudaError_t cudaGetLastError(void);
VS_CUDA_API cudaError_t cudaPeekAtLastError(void);
VS_CUDA_API const char *cudaGetErrorName(cudaError_t error);
VS_CUDA_API const char *cudaGetErrorString(cudaError_t error);
VS_CUDA_API cudaError_t cudaDriverGetVersion(int *version);
VS_CUDA_API cudaError_t cudaRuntimeGetVersion(int *version);
VS_CUDA_API cudaError_t cudaGetDriverEntryPoint(const char *name, void **function,
                                                unsigned long long flags, int *missing);
VS_CUDA_API cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function,
                                                         unsigned version, unsigned long long flags,
                                                         int *missing);

VS_CUDA_API cudaError_t cudaGetDeviceCount(int *count);
VS_CUDA_API cudaError_t cudaGetDevice(int *device);
VS_CUDA_API cudaError_t cudaSetDevice(int device);
VS_CUDA_API cudaError_t cudaGetDeviceProperties(void *properties, int device);
VS_CUDA_API cudaError_t cudaGetDeviceProperties_v2(void *properties, int device);
VS_CUDA_API cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int device);
VS_CUDA_API cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest);
VS_CUDA_API cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags);
VS_CUDA_API cudaError_t cudaDeviceSynchronize(void);

VS_CUDA_API cudaError_t cudaMalloc(void **pointer, size_t size);
VS_CUDA_API cudaError_t cudaFree(void *pointer);
VS_CUDA_API cudaError_t cudaMemGetInfo(size_t *available, size_t *total);

VS_CUDA_API cudaError_t cudaStreamCreate(cudaStream_t *stream);
VS_CUDA_API cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
VS_CUDA_API cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags,
                                                     int priority);
VS_CUDA_API cudaError_t cudaStreamDestroy(cudaStream_t stream);
VS_CUDA_API cudaError_t cudaStreamQuery(cudaStream_t stream);
VS_CUDA_API cudaError_t cudaStreamSynchronize(cudaStream_t stream);
VS_CUDA_API cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
VS_CUDA_API cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status);
VS_CUDA_API cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode);

/* Later runtimes take more arguments, which describe the graph and are left alone. */
#ifdef __cplusplus
VS_CUDA_API cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus *, ...);
VS_CUDA_API cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t, cudaStreamCaptureStatus *, ...);
#else
VS_CUDA_API cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream,
                                                 cudaStreamCaptureStatus *status,
                                                 unsigned long long *id);
VS_CUDA_API cudaError_t cudaStreamGetCaptureInfo_v2(cudaStream_t stream,
                                                    cudaStreamCaptureStatus *status,
                                                    unsigned long long *id);
#endif

VS_CUDA_API cudaError_t cudaEventCreate(cudaEvent_t *event);
VS_CUDA_API cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
VS_CUDA_API cudaError_t cudaEventDestroy(cudaEvent_t event);
VS_CUDA_API cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
VS_CUDA_API cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream,
                                                 unsigned flags);
VS_CUDA_API cudaError_t cudaEventQuery(cudaEvent_t event);
VS_CUDA_API cudaError_t cudaEventSynchronize(cudaEvent_t event);

/* Not simulated. Inline functions of c10 name them, and a deployed policy's copies need some. */
#ifdef __cplusplus
typedef struct CUgraph_st *cudaGraph_t;
typedef struct CUuserObject_st *cudaUserObject_t;
typedef void (*cudaHostFn_t)(void *);
enum {
    cudaUserObjectNoDestructorSync = 1,
    cudaGraphUserObjectMove = 1
};
VS_CUDA_API cudaError_t cudaMemcpy(void *, const void *, size_t, cudaMemcpyKind);
VS_CUDA_API cudaError_t cudaMemcpyPeerAsync(void *, int, const void *, int, size_t, cudaStream_t);
VS_CUDA_API cudaError_t cudaMemcpyAsync(void *, const void *, size_t, cudaMemcpyKind, cudaStream_t);
VS_CUDA_API cudaError_t cudaStreamGetPriority(cudaStream_t, int *);
VS_CUDA_API cudaError_t cudaUserObjectCreate(cudaUserObject_t *, ...);
VS_CUDA_API cudaError_t cudaUserObjectRelease(cudaUserObject_t, ...);
VS_CUDA_API cudaError_t cudaGraphRetainUserObject(cudaGraph_t, ...);
#endif

#endif
