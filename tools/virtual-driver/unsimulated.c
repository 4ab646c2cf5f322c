/* Calls that allocators link to or look up, but that have no meaning on a simulated device. Each
 * stops the process with its name. They are weak, so that another file can supply one. */
#include "base/buffer.h"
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
UNSIMULATED(cudaMemset)
UNSIMULATED(cudaMemsetAsync)

/* The real runtime's first call on the driver. */
VS_CUDA_API void cuGetExportTable(void);

void cuGetExportTable(void)
{
    vs_virtual_unsimulated("a call that went through NVIDIA's own runtime; if the library has that "
                           "built in, leave its symbols in or link it with -cudart shared");
}

static vs_buffer missing_names;

static void call_missing(void)
{
    vs_virtual_unsimulated(vs_buffer_text(&missing_names));
}

void *vs_virtual_placeholder(const char *name)
{
    vs_virtual_enter();
    vs_buffer_printf(&missing_names, "%s%s", missing_names.count ? ", " : "one of these: ", name);
    (void)vs_virtual_leave(CUDA_SUCCESS);
    return (void *)call_missing;
}
