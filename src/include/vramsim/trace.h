/* Traces: what a program asked of its allocator, read from any supported format. */
#ifndef VRAMSIM_TRACE_H
#define VRAMSIM_TRACE_H

#include <vramsim/device.h>
#include <vramsim/workers.h>

typedef struct vs_trace vs_trace;

/* Room for a SHA-256 in hexadecimal, with its terminator. */
#define VS_HASH_TEXT 65

/* What a file holds, as a whole. The strings belong to the trace; unknown ones are "". */
typedef struct vs_trace_info {
    const char *format;         /* of the original recording, such as "pytorch-snapshot" */
    const char *allocator;      /* the policy that models what made it, such as "torch" */
    const char *settings;       /* that policy's options */
    const char *oldest_version; /* the range of releases that the file can come from */
    const char *newest_version; /* "" is the newest known */
    bool driver_calls;          /* calls on the driver, below any caching allocator; not tensors */
    bool block_sizes;           /* sizes are those of the blocks given, not those requested */
    size_t gpu_count;
    const char *platform;       /* "linux", "windows", "rocm" or "ascend" */
    const char *other_settings; /* options that were in force too, and that a replay does not use */
} vs_trace_info;

/* What a recording of one GPU lacks. */
enum {
    VS_COVERAGE_WHOLE = 0,
    VS_COVERAGE_MID_RUN = 1,     /* its start: it does not begin with an empty allocator */
    VS_COVERAGE_CUT_SHORT = 2,   /* its end: the last request ran out of memory */
    VS_COVERAGE_NO_HISTORY = 4,  /* any request: it is empty, or only a state */
    VS_COVERAGE_BELOW_CACHE = 8, /* the tensors: it holds the driver calls of a caching allocator */
    VS_COVERAGE_NO_MODEL = 16,   /* an allocator that a policy models, as on an Ascend NPU */
    VS_COVERAGE_OPEN_LIMIT =
        32, /* the exact limit, on which it depends whether this run fails. Only a run has this */
    VS_COVERAGE_REST_IS_KNOWN = 64 /* cut short, but a completed step shows what would follow. Only
                                      an analysis of the steps sets this */
};

/* Such as "mid-run" for one flag; NULL for anything else. */
VS_API const char *vs_coverage_name(unsigned flag);

/* What the recording shows of one GPU. No figure here is simulated. */
typedef struct vs_gpu_info {
    int gpu;           /* its number in the recorded process */
    const char *name;  /* "" if unknown */
    bool complete;     /* starts from an empty allocator */
    bool ended_in_oom; /* its last request failed */
    unsigned coverage; /* VS_COVERAGE_ flags */
    uint64_t events;
    uint64_t allocations; /* that succeeded within the trace */
    uint64_t failures;
    uint64_t initial_blocks; /* live before the first event */
    uint64_t initial_reserved;
    uint64_t final_reserved;
    uint64_t peak_reserved;
    uint64_t total_memory;  /* these four are 0 if unknown */
    uint64_t capacity;      /* what the device could give the allocator */
    uint64_t limit;         /* the memory fraction, in bytes */
    uint64_t outside;       /* held by the context, libraries and other processes */
    uint64_t capacity_low;  /* under memory pressure, the range that the capacity or the limit */
    uint64_t capacity_high; /* lay in; both 0 otherwise */
    uint32_t streams;
    uint32_t private_pools;
    uint32_t marks;
} vs_gpu_info;

/* Reads a trace in any format, plain or compressed. A `path` of "-" is standard input. */
VS_API vs_status vs_trace_open(const char *path, vs_trace **trace, vs_error *error);

/* Likewise, but decompresses on a second thread if `workers` allow one. */
VS_API vs_status vs_trace_open_with(const char *path, const vs_workers *workers, vs_trace **trace,
                                    vs_error *error);

/* Reads a trace from memory. `name` stands for the file in messages. */
VS_API vs_status vs_trace_parse(const void *bytes, size_t size, const char *name, vs_trace **trace,
                                vs_error *error);

VS_API void vs_trace_free(vs_trace *trace);

VS_API vs_trace_info vs_trace_describe(const vs_trace *trace);

/* `index` counts the GPUs that were used, from 0 to gpu_count - 1. */
VS_API vs_gpu_info vs_trace_describe_gpu(const vs_trace *trace, size_t index);

/* What the reader had to assume or leave out, a sentence each. NULL past the last. */
VS_API const char *vs_trace_note(const vs_trace *trace, size_t index);

/* What-ifs. A set of them is these flags and at most one VS_EDIT_SHARD_OVER, joined with `|`. */
enum {
    VS_EDIT_MERGE_STREAMS = 1,    /* every request is made on the default stream */
    VS_EDIT_IMMEDIATE_FREES = 2,  /* no free waits for another stream */
    VS_EDIT_NO_EMPTY_CACHE = 4,   /* the program never calls empty_cache */
    VS_EDIT_FREE_EARLIER = 8,     /* a step's outputs are dropped before the next step */
    VS_EDIT_SHARE_POOLS = 16,     /* all CUDA graphs use one pool */
    VS_EDIT_PREALLOCATE = 32,     /* one block as large as the peak is allocated and freed first */
    VS_EDIT_FUSED_OPTIMIZER = 64, /* the optimizer makes no temporaries */
    VS_EDIT_RECOMPUTE = 128,      /* each repeated layer is checkpointed */
    VS_EDIT_SHARD = 256           /* FSDP; it needs a number of GPUs */
};

#define VS_EDIT_MOST_GPUS 32767U
#define VS_EDIT_SHARD_OVER(gpus) (VS_EDIT_SHARD | (unsigned)(gpus) << 16)
#define VS_EDIT_GPUS(edits) ((unsigned)(edits) >> 16)

/* Such as "merge-streams" or "shard" for one what-if; NULL for anything else. */
VS_API const char *vs_edit_name(unsigned edit);

typedef struct vs_edit_word {
    char text[24];
} vs_edit_word;

/* The what-if at `index` of a set, as --what-if takes it: "shard:8". False past the last. */
VS_API bool vs_edit_word_at(unsigned edits, size_t index, vs_edit_word *word);

/* Adds the what-if that `word` names to a set. */
VS_API vs_status vs_edit_parse(const char *word, unsigned *edits, vs_error *error);

/* Makes a copy of `trace` with a set of what-ifs applied. One that would change nothing adds a note
 * that says why. One whose effect the trace cannot show is VS_BAD_INPUT. */
VS_API vs_status vs_trace_edit(const vs_trace *trace, unsigned edits, vs_trace **edited,
                               vs_error *error);

#endif
