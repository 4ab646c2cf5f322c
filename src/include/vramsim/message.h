/* What a log says of memory: PyTorch's out-of-memory error, or its counters at one instant. */
#ifndef VRAMSIM_MESSAGE_H
#define VRAMSIM_MESSAGE_H

#include <vramsim/device.h>
#include <vramsim/program.h>

/* A figure that the text does not give. */
#define VS_UNSTATED UINT64_MAX

typedef enum vs_message_form {
    VS_MESSAGE_ERROR,       /* of the caching allocator */
    VS_MESSAGE_ASYNC_ERROR, /* of the cudaMallocAsync backend */
    VS_MESSAGE_REJECTION,   /* under throw_on_cudamalloc_oom */
    VS_MESSAGE_SUMMARY,     /* the table of memory_summary() */
    VS_MESSAGE_STATS        /* the dict of memory_stats() */
} vs_message_form;

typedef enum vs_message_cause {
    VS_MESSAGE_UNKNOWN,
    VS_MESSAGE_ONE_REQUEST,   /* it is larger than the card */
    VS_MESSAGE_LIMIT,         /* the card has room, but PyTorch was told not to use it */
    VS_MESSAGE_REFUSED,       /* the driver said no with room to spare */
    VS_MESSAGE_OTHER_PROCESS, /* others have the memory */
    VS_MESSAGE_OUTSIDE,       /* this process has it, outside PyTorch's allocator */
    VS_MESSAGE_ELSEWHERE,     /* one of those two */
    VS_MESSAGE_FRAGMENTATION,
    VS_MESSAGE_FULL
} vs_message_cause;

/* Its JSON value, such as "one-request". */
VS_API const char *vs_message_cause_name(vs_message_cause cause);

/* The oldest release of PyTorch that has all the words of a message. */
typedef enum vs_message_era {
    VS_SINCE_1_0,
    VS_SINCE_1_10, /* which has max_split_size_mb */
    VS_SINCE_2_1   /* which has expandable segments */
} vs_message_era;

typedef struct vs_message {
    vs_message_form form;
    vs_message_era era;
    uint64_t line;    /* of the log, from 1 */
    uint64_t earlier; /* how many others, with other figures, came from this rank and GPU */

    /* Each of these may be VS_UNSTATED. */
    uint64_t gpu;
    uint64_t rank;
    uint64_t request; /* VS_SIZE_LIMIT stands for any larger size too */
    uint64_t total;
    uint64_t free;
    uint64_t allocated;
    uint64_t reserved;
    uint64_t cached;          /* reserved less allocated */
    uint64_t private_pools;   /* free blocks in them, which PyTorch counts as allocated */
    uint64_t allowed;         /* by the memory fraction */
    uint64_t segment_reserve; /* by expandable_segments_reserve, if the request exceeds it */
    uint64_t this_process;
    uint64_t other_processes;
    uint64_t unaccounted; /* neither free nor reserved: contexts, libraries and other processes */
    uint64_t peak_allocated;
    uint64_t unreleasable; /* cached, in segments that are partly in use */
    uint64_t ooms;
    uint64_t retries;

    /* The innermost frame of its traceback outside installed packages; `file` is "" if none. */
    char file[256];
    char function[64];
    uint32_t file_line;
    vs_phase phase; /* a traceback does not tell evaluation or generation from forward */

    bool is_in_container; /* so `this_process` is the listed one that fits best */
    vs_message_cause cause;
    bool is_fragmented;  /* the tensors and the request would fit, on the card or in the limit */
    const char *setting; /* static; against that, if one can work there; or NULL */
} vs_message;

typedef enum vs_log_device {
    VS_LOG_CUDA,
    VS_LOG_HIP,
    VS_LOG_XPU,
    VS_LOG_NPU
} vs_log_device;

typedef enum vs_log_system {
    VS_LOG_ANY_SYSTEM, /* the log does not show which */
    VS_LOG_LINUX,
    VS_LOG_WINDOWS,
    VS_LOG_WSL
} vs_log_system;

typedef struct vs_log {
    vs_message *items; /* the last of each rank and GPU, in the order in which those first appear */
    size_t count;
    size_t capacity;
    vs_log_device device;
    vs_log_system system;
    bool expands;         /* the log shows that expandable segments are on */
    const char *variable; /* static; of the environment, that holds the settings */
    bool is_deployed; /* the allocator is a policy under `vramsim deploy`, so no setting applies */
} vs_log;

#endif
