// In PyTorch 1.0 the allocator is part of libcaffe2_gpu.so and has other names. These are the names
// that 1.1 gave them. Its own header cannot be included without the whole CUDA Toolkit.
#ifndef VS_BRIDGE_THC_H
#define VS_BRIDGE_THC_H

#include <ATen/cuda/CUDAStream.h>
#include <c10/core/Allocator.h>

extern "C" {
c10::Allocator *THCCachingAllocator_get();
void THCCachingAllocator_emptyCache();
void THCCachingAllocator_recordStream(void *pointer, at::cuda::CUDAStream stream);
uint64_t THCCachingAllocator_currentMemoryAllocated(int device);
uint64_t THCCachingAllocator_maxMemoryAllocated(int device);
uint64_t THCCachingAllocator_currentMemoryCached(int device);
uint64_t THCCachingAllocator_maxMemoryCached(int device);
}

namespace c10::cuda
{
using namespace at::cuda;
}

namespace c10::cuda::CUDACachingAllocator
{

constexpr auto emptyCache = THCCachingAllocator_emptyCache;
constexpr auto recordStream = THCCachingAllocator_recordStream;
constexpr auto currentMemoryAllocated = THCCachingAllocator_currentMemoryAllocated;
constexpr auto maxMemoryAllocated = THCCachingAllocator_maxMemoryAllocated;
constexpr auto currentMemoryCached = THCCachingAllocator_currentMemoryCached;
constexpr auto maxMemoryCached = THCCachingAllocator_maxMemoryCached;

inline void *raw_alloc(size_t size)
{
    return THCCachingAllocator_get()->raw_allocate(size);
}

inline void raw_delete(void *pointer)
{
    THCCachingAllocator_get()->raw_deallocate(pointer);
}

} // namespace c10::cuda::CUDACachingAllocator

#endif
