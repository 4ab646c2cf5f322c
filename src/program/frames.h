/* What a frame says about the code that it is in. */
#ifndef VS_PROGRAM_FRAMES_H
#define VS_PROGRAM_FRAMES_H

#include "trace/stacks.h"

enum {
    /* Whose code it is. A frame with none of these three is the user's own. */
    VS_FRAME_NATIVE = 1 << 0,  /* C or C++ */
    VS_FRAME_TORCH = 1 << 1,   /* PyTorch's Python, the code that it generates, and glue */
    VS_FRAME_LIBRARY = 1 << 2, /* any other installed package, or Python's own */

    VS_FRAME_FORWARD = 1 << 3,
    VS_FRAME_BACKWARD = 1 << 4,
    VS_FRAME_OPTIMIZER = 1 << 5,
    VS_FRAME_CLOSURE = 1 << 6, /* an optimizer calls back into the model through it */
    VS_FRAME_GENERATION = 1 << 7,
    VS_FRAME_MAKES_MODEL = 1 << 8,
    VS_FRAME_MAKES_STATE = 1 << 9, /* of an optimizer */
    VS_FRAME_LOADS = 1 << 10,
    VS_FRAME_DATA = 1 << 11, /* of a data set or its loader */
    VS_FRAME_KV_CACHE = 1 << 12,
    VS_FRAME_DDP = 1 << 13,     /* DistributedDataParallel */
    VS_FRAME_GATHERS = 1 << 14, /* FSDP's whole copy of sharded parameters */
    VS_FRAME_CUBLAS_WORKSPACE = 1 << 15,
    VS_FRAME_CUDNN_WORKSPACE = 1 << 16,
    VS_FRAME_COMPILED = 1 << 17,    /* code that torch.compile generated */
    VS_FRAME_CAPTURES = 1 << 18,    /* a CUDA graph */
    VS_FRAME_GRAPH_TREES = 1 << 19, /* torch.compile's CUDA graphs */
    VS_FRAME_IPC = 1 << 20,         /* rebuilds a tensor from another process */
    VS_FRAME_AUTOTUNES = 1 << 21    /* torch.compile times kernels, unless its cache is warm */
};

#define VS_FRAME_NOT_USER (VS_FRAME_NATIVE | VS_FRAME_TORCH | VS_FRAME_LIBRARY)

/* The VS_FRAME_ flags that a frame has from its file, and from its function. */
uint32_t vs_file_flags(const char *path);
uint32_t vs_function_flags(const char *function);

/* The flags of every frame, by id, for the caller to free; NULL if the host is out of memory. */
uint32_t *vs_find_frame_flags(const vs_stacks *stacks);

#endif
