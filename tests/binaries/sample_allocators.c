/* Allocators for CUDAPluggableAllocator, sound and faulty, that pluggable.sh compiles. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#include "../../tools/virtual-driver/include/cuda_runtime_api.h"

#define PAGE ((size_t)2 << 20)

int cudaMallocManaged(void **pointer, size_t size, unsigned flags);
int cudaCallFromTheFuture(void);

#define ALLOCATOR(name)                                         \
    void *name(size_t size, int device, cudaStream_t stream);   \
    void *name(size_t size, __attribute__((unused)) int device, \
               __attribute__((unused)) cudaStream_t stream)

#define RELEASER(name)                                                      \
    void name(void *pointer, size_t size, int device, cudaStream_t stream); \
    void name(void *pointer, __attribute__((unused)) size_t size,           \
              __attribute__((unused)) int device, __attribute__((unused)) cudaStream_t stream)

#ifdef BUILT_IN_RUNTIME
/* Stands for NVIDIA's runtime linked in statically: calls to it never pass the loader. */
static __attribute__((noipa)) cudaError_t built_in_malloc(void **pointer,
                                                          size_t size) __asm__("cudaMalloc");

static cudaError_t built_in_malloc(void **pointer, size_t size)
{
    return fprintf(stderr, "no driver for %p, %zu\n", (void *)pointer, size) ? 35 : 36;
}
#define cudaMalloc built_in_malloc
#endif

ALLOCATOR(direct_alloc)
{
    void *pointer;
    printf("a chatty allocator gives %zu bytes\n", size);
    return cudaMalloc(&pointer, size) == cudaSuccess ? pointer : NULL;
}

RELEASER(direct_free)
{
    cudaFree(pointer);
}

static size_t whole_pages(size_t size)
{
    return (size + PAGE - 1) / PAGE * PAGE;
}

/* A reservation for each request, mapped page by page. */
ALLOCATOR(paged_alloc)
{
    CUdeviceptr base;
    cuMemAddressReserve(&base, whole_pages(size), 0, 0, 0);
    for (size_t offset = 0; offset < size; offset += PAGE) {
        CUmemGenericAllocationHandle page;
        if (cuMemCreate(&page, PAGE, NULL, 0) != CUDA_SUCCESS)
            return NULL;
        cuMemMap(base + offset, PAGE, 0, page, 0);
        cuMemRelease(page);
    }
    cuMemSetAccess(base, whole_pages(size), NULL, 0);
    return (void *)(uintptr_t)base;
}

RELEASER(paged_free)
{
    cudaStreamSynchronize(stream);
    cuMemUnmap((uintptr_t)pointer, whole_pages(size));
    cuMemAddressFree((uintptr_t)pointer, whole_pages(size));
}

ALLOCATOR(crashing_alloc)
{
    static int calls;
    if (++calls == 2) {
        (void)fputs("giving up\n", stderr);
        (void)raise(SIGABRT);
    }
    return direct_alloc(size, device, stream);
}

ALLOCATOR(hanging_alloc)
{
    (void)size;
    for (;;)
        pause();
}

ALLOCATOR(exiting_alloc)
{
    _exit(size == 0);
}

ALLOCATOR(managed_alloc)
{
    void *pointer = NULL;
    cudaMallocManaged(&pointer, size, 1);
    return pointer;
}

ALLOCATOR(futuristic_alloc)
{
    cudaCallFromTheFuture();
    return direct_alloc(size, device, stream);
}

ALLOCATOR(overlapping_alloc)
{
    static void *only;
    return only ? only : (only = direct_alloc(16 * size, device, stream));
}

ALLOCATOR(waiting_alloc)
{
    CUevent event;
    cuEventCreate(&event, 0);
    cuEventRecord(event, NULL);
    cuStreamWaitEvent(stream, event, 0);
    return overlapping_alloc(size, device, stream);
}

RELEASER(idle_free)
{
    (void)pointer;
}

RELEASER(double_free)
{
    cudaFree(pointer);
    cudaFree(pointer);
}
