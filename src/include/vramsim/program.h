/* The words for what a recorded program does and holds. */
#ifndef VRAMSIM_PROGRAM_H
#define VRAMSIM_PROGRAM_H

#include <vramsim/error.h>

typedef enum vs_phase {
    VS_PHASE_UNKNOWN, /* the recording has no stacks */
    VS_PHASE_SETUP,
    VS_PHASE_FORWARD, /* of training, with its loss; or one that was cut short before any backward
                       */
    VS_PHASE_BACKWARD,
    VS_PHASE_OPTIMIZER,
    VS_PHASE_EVALUATION, /* a forward pass with no backward */
    VS_PHASE_GENERATION,
    VS_PHASE_OTHER, /* such as loading the next batch */
    VS_PHASE_COUNT
} vs_phase;

/* "unknown", "setup", "forward" and so on. */
VS_API const char *vs_phase_name(vs_phase phase);

typedef enum vs_role {
    VS_ROLE_PARAMETERS, /* with the model's buffers */
    VS_ROLE_GRADIENTS,
    VS_ROLE_OPTIMIZER,   /* its state */
    VS_ROLE_ACTIVATIONS, /* what a forward pass leaves alive */
    VS_ROLE_CACHE,       /* keys and values in generation */
    VS_ROLE_INPUTS,
    VS_ROLE_COMMUNICATION, /* DDP's buckets, and the parameters that FSDP gathers */
    VS_ROLE_TEMPORARIES,   /* freed within their phase */
    VS_ROLE_WORKSPACES,    /* of cuBLAS and cuDNN */
    VS_ROLE_EARLIER,       /* allocated before the recording began */
    VS_ROLE_UNKNOWN,
    VS_ROLE_COUNT
} vs_role;

/* Its JSON key, such as "optimizer"; and a few words for people, such as "Optimizer state". */
VS_API const char *vs_role_name(vs_role role);
VS_API const char *vs_role_label(vs_role role);

/* What a library uses a block for, going by its size, stack and lifetime. */
typedef enum vs_purpose {
    VS_PURPOSE_TENSOR,
    VS_PURPOSE_CUBLAS_WORKSPACE,
    VS_PURPOSE_CUDNN_WORKSPACE,
    VS_PURPOSE_CUDNN_RESERVE /* what a recurrent layer keeps for its backward pass */
} vs_purpose;

typedef enum vs_tensor_trend {
    VS_TENSORS_STEADY,
    VS_TENSORS_LEAKING,   /* every step leaves more of them behind */
    VS_TENSORS_ENLARGING, /* no more of them, but every step leaves larger ones */
    VS_TENSORS_BURSTS /* they pile up over steps and are freed at once, as reference cycles are */
} vs_tensor_trend;

#endif
