#include "import/message/signs.h"

#include "base/arith.h"

#define NO_FIGURES "its out-of-memory error has no figures to explain: "
#define CUT_SHORT NO_FIGURES "they were cut off, so pass the whole log, or use `vramsim record`"
#define FROM_RUNTIME                                                                      \
    NO_FIGURES                                                                            \
    "it comes from CUDA or one of its libraries, not from PyTorch's allocator. See with " \
    "nvidia-smi what else holds the GPU, or whether the program has filled it"
#define OF_HOST                                                                                   \
    "what ran out is the host's memory, not the GPU's: use fewer data loader workers, load less " \
    "at once, or ask for more RAM"

static const vs_sign SIGNS[] = {
    {"MPS backend out of memory",
     .hint = "its out-of-memory error is from Apple's MPS backend, which vramsim does not explain"},
    {"HIP out of memory", VS_LOG_HIP, .hint = CUT_SHORT},
    {"HIPCachingAllocator", VS_LOG_HIP},
    {"XPU out of memory", VS_LOG_XPU, .hint = CUT_SHORT},
    {"DPCPP out of memory", VS_LOG_XPU, .hint = CUT_SHORT},
    {"Current platform can NOT allocate memory block", VS_LOG_XPU},
    {"NPU out of memory", VS_LOG_NPU, .hint = CUT_SHORT},
    {"NPU memory summary", VS_LOG_NPU},
    {"expandable segments is enabled If instead", .expands = true},
    {"expandable segments memory mapping failed", .expands = true},
    {"settings do not tune", .is_deployed = true},
    {"OutOfMemoryError Allocation on device",
     .hint = NO_FIGURES
     "it is from the cudaMallocAsync backend, whose text some releases cut off. Run again with "
     "PYTORCH_CUDA_ALLOC_CONF set to backend:native (in ComfyUI, with --disable-cuda-malloc)"},
    {"CUDA out of memory", .hint = CUT_SHORT},
    {"CUDA error out of memory", .hint = FROM_RUNTIME},
    {"cuda runtime error 2 out of memory", .hint = FROM_RUNTIME},
    {"CUDA ERROR OUT OF MEMORY", .hint = FROM_RUNTIME},
    {"CUBLAS STATUS ALLOC FAILED", .hint = FROM_RUNTIME},
    {"CUDNN STATUS ALLOC FAILED", .hint = FROM_RUNTIME},
    {"RESOURCE EXHAUSTED Out of memory",
     .hint = "its out-of-memory error is from JAX or TensorFlow, and only PyTorch's is explained"},
    {"OOM when allocating tensor",
     .hint = "its out-of-memory error is from TensorFlow, and only PyTorch's is explained"},
    {"DefaultCPUAllocator", .hint = OF_HOST},
    {"Out of memory Killed process", .hint = OF_HOST},
    {"oom kill event", .hint = OF_HOST},
    {"memory allocation failed with OOM on device",
     .hint =
         "it has PyTorch's warning that the driver refused a request, but no error: the allocator "
         "then returns its cache and tries again. If the program died, pass the end of its log "
         "too"},
};

const vs_sign *vs_sign_at(size_t index)
{
    return index < VS_COUNT_OF(SIGNS) ? &SIGNS[index] : NULL;
}
