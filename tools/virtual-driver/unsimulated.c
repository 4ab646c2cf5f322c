/* Calls that allocators link to or look up, but that have no meaning on a simulated device. Each
 * stops the process with its name. They are weak, so that another file can supply one. */
#include "base/arith.h"
#include "base/text.h"
#include "state.h"

#define UNSIMULATED(name)                 \
    VS_CUDA_API void name(void);          \
    __attribute__((weak)) void name(void) \
    {                                     \
        vs_virtual_unsimulated(#name);    \
    }

UNSIMULATED(cuMemExportToShareableHandle)
UNSIMULATED(cuMemImportFromShareableHandle)
UNSIMULATED(cuMemRetainAllocationHandle)
UNSIMULATED(cuMemsetD32Async)
UNSIMULATED(cuMulticastAddDevice)
UNSIMULATED(cuMulticastBindMem)
UNSIMULATED(cuMulticastCreate)
UNSIMULATED(cuStreamWriteValue32)
UNSIMULATED(cudaDeviceGetDefaultMemPool)
UNSIMULATED(cudaFreeAsync)
UNSIMULATED(cudaFreeHost)
UNSIMULATED(cudaHostAlloc)
UNSIMULATED(cudaLaunchKernel)
UNSIMULATED(cudaMallocAsync)
UNSIMULATED(cudaMallocFromPoolAsync)
UNSIMULATED(cudaMallocHost)
UNSIMULATED(cudaMallocManaged)
UNSIMULATED(cudaMemAdvise)
UNSIMULATED(cudaMemPoolCreate)
UNSIMULATED(cudaMemPoolDestroy)
UNSIMULATED(cudaMemPoolSetAttribute)
UNSIMULATED(cudaMemPrefetchAsync)
UNSIMULATED(cudaMemcpy)
UNSIMULATED(cudaMemcpyAsync)
UNSIMULATED(cudaMemcpyPeerAsync)
UNSIMULATED(cudaMemset)
UNSIMULATED(cudaMemsetAsync)
UNSIMULATED(nvmlDeviceGetNvLinkRemoteDeviceType)
UNSIMULATED(nvmlDeviceGetNvLinkRemotePciInfo_v2)

/* The real runtime's first call on the driver. */
VS_CUDA_API void cuGetExportTable(void);

void cuGetExportTable(void)
{
    vs_virtual_unsimulated("a call that went through NVIDIA's own runtime; if the library has that "
                           "built in, leave its symbols in or link it with -cudart shared");
}

/* A function has no way to learn which pointer it was called through, so each name that is looked
 * up gets one of these. Any beyond them share the last. */
#define EIGHT(each, high)                                                               \
    each(high##0) each(high##1) each(high##2) each(high##3) each(high##4) each(high##5) \
        each(high##6) each(high##7)
#define ALL_OCTAL(each) \
    EIGHT(each, 00) EIGHT(each, 01) EIGHT(each, 02) EIGHT(each, 03) EIGHT(each, 04)
#define DEFINE(number)                         \
    static void placeholder_##number(void)     \
    {                                          \
        vs_virtual_unsimulated(names[number]); \
    }
#define LIST(number) placeholder_##number,

static char names[050][64];

ALL_OCTAL(DEFINE)

static void placeholder_for_the_rest(void)
{
    vs_virtual_unsimulated("a driver call that was looked up by name");
}

void *vs_virtual_placeholder(const char *name)
{
    static void (*const placeholders[])(void) = {ALL_OCTAL(LIST) placeholder_for_the_rest};
    static size_t used;
    vs_virtual_enter();
    size_t index = used;
    if (used < VS_COUNT_OF(names))
        (void)vs_copy_text(names[used++], sizeof names[0], name);
    (void)vs_virtual_leave(CUDA_SUCCESS);
    return (void *)placeholders[index];
}
