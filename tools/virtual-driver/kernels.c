/* Code from nvcc registers its kernels as it is loaded. None can be launched, so nothing is kept.
 * The callers' arguments are left out, which the C calling convention allows. */
#include "include/cuda.h"

#define IGNORED(name)                                          \
    VS_CUDA_API void *ignore_##name(void) __asm__("__" #name); \
    void *ignore_##name(void)                                  \
    {                                                          \
        return &module;                                        \
    }

static void *module;

IGNORED(cudaRegisterFatBinary)
IGNORED(cudaRegisterFatBinaryEnd)
IGNORED(cudaRegisterFunction)
IGNORED(cudaRegisterTexture)
IGNORED(cudaRegisterVar)
IGNORED(cudaUnregisterFatBinary)

/* A texture that is a global variable describes its format as it is loaded. */
typedef struct channel_format {
    int bits[4];
    int kind;
} channel_format;

VS_CUDA_API channel_format cudaCreateChannelDesc(int x, int y, int z, int w, int kind);

channel_format cudaCreateChannelDesc(int x, int y, int z, int w, int kind)
{
    return (channel_format){{x, y, z, w}, kind};
}
