/* Where the memory is at one moment of a replay, why a request failed, and what would help. */
#ifndef VRAMSIM_EXPLAIN_H
#define VRAMSIM_EXPLAIN_H

#include <vramsim/replay.h>
#include <vramsim/site.h>
#include <vramsim/workers.h>

typedef enum vs_moment {
    VS_AT_DEFAULT, /* VS_AT_OOM if there is a failure, otherwise VS_AT_PEAK */
    VS_AT_OOM,     /* just after the last failure, as PyTorch's error message sees it */
    VS_AT_PEAK,    /* when reserved bytes peak and, while they stay there, tensors hold the most */
    VS_AT_END,
    VS_AT_EVENT, /* just after an event; the first is 0 */
    VS_AT_MARK   /* at the last mark with a name */
} vs_moment;

/* "oom", "peak", "end", "event" or "mark". */
VS_API const char *vs_moment_name(vs_moment moment);

/* The parts of the reserved bytes. Every byte is in exactly one. */
typedef enum vs_share {
    VS_SHARE_LIVE,          /* what live tensors asked for */
    VS_SHARE_ROUNDING,      /* what they were given beyond that */
    VS_SHARE_PENDING,       /* freed, but waiting for another stream */
    VS_SHARE_PINNED,        /* free, inside a segment or page that is partly in use */
    VS_SHARE_CACHE,         /* free; empty_cache would return it */
    VS_SHARE_OTHER_STREAMS, /* likewise, but the stream of the latest request cannot use it */
    VS_SHARE_PRIVATE_POOLS, /* free, inside a private pool that still has an owner */
    VS_SHARE_COUNT
} vs_share;

/* Its JSON key, such as "pinned". */
VS_API const char *vs_share_name(vs_share share);

/* A few words for people, such as "Free, pinned in partly used segments". */
VS_API const char *vs_share_label(vs_share share);

typedef enum vs_diagnosis {
    VS_DIAGNOSIS_OK,             /* no request fails at this moment */
    VS_DIAGNOSIS_FULL,           /* live tensors and the request exceed the room */
    VS_DIAGNOSIS_FRAGMENTED,     /* they would fit, but the free bytes are in the wrong places */
    VS_DIAGNOSIS_HELD_ELSEWHERE, /* the room exists, but something else has it */
    VS_DIAGNOSIS_UNEXPLAINED     /* the recorded request failed, and the replayed one does not */
} vs_diagnosis;

/* "ok", "full", "fragmented", "held-elsewhere" or "unexplained". */
VS_API const char *vs_diagnosis_name(vs_diagnosis diagnosis);

/* What has the room under VS_DIAGNOSIS_HELD_ELSEWHERE. */
typedef enum vs_keeper {
    VS_KEEPER_NONE,
    VS_KEEPER_PRIVATE_POOL,
    VS_KEEPER_PENDING_FREE,
    VS_KEEPER_UNFLUSHED_CACHE, /* the policy did not return it, as during a graph capture */
    VS_KEEPER_OUTSIDE          /* other processes, or libraries with allocators of their own */
} vs_keeper;

/* The request that failed, and the room that it had. */
typedef struct vs_failure {
    uint64_t size;
    vs_site site;
    uint64_t needed;   /* the live tensors and the request together */
    bool was_recorded; /* it failed in the recording too */
    bool survived;     /* the program caught the error and went on */
    bool at_start;     /* the blocks that the recording starts with do not fit */

    /* The capacity or the limit lay in this range: one point if it is known, and 0 if there is
     * none. The diagnosis is the one for the middle of the range. */
    uint64_t room_low;
    uint64_t room_high;
    bool room_is_limit;
    bool room_is_inferred;
    bool room_is_given; /* by the caller, and not by the trace */
    bool certain;       /* the diagnosis holds over the whole range */

    uint64_t largest_hole; /* among the free blocks of the request's stream and pool */
    vs_keeper keeper;
    uint64_t kept; /* the bytes that the keeper has */
} vs_failure;

/* What a library uses a block for, going by its size, stack and lifetime. */
typedef enum vs_purpose {
    VS_PURPOSE_TENSOR,
    VS_PURPOSE_CUBLAS_WORKSPACE,
    VS_PURPOSE_CUDNN_WORKSPACE,
    VS_PURPOSE_CUDNN_RESERVE /* what a recurrent layer keeps for its backward pass */
} vs_purpose;

/* "tensor", "cuBLAS workspace", "cuDNN workspace" or "cuDNN reserve space". */
VS_API const char *vs_purpose_name(vs_purpose purpose);

/* The blocks in use that one line of the program asked for, for one purpose. */
typedef struct vs_holder {
    vs_site site; /* with the stack of its largest block, if stacks were asked for */
    vs_purpose purpose;
    uint64_t bytes;  /* asked for by live tensors; over all holders, VS_SHARE_LIVE */
    uint64_t blocks; /* live or pending */
    uint64_t pinned; /* of the holes next to its blocks; two neighbours have half a hole each */
} vs_holder;

#define VS_NO_HOLDER SIZE_MAX

typedef struct vs_map_block {
    uint64_t address;
    uint64_t size;
    uint64_t requested; /* 0 if it is free */
    vs_block_state state;
    vs_share share; /* that most of it belongs to */
    size_t holder;  /* an index into the holders, or VS_NO_HOLDER */
} vs_map_block;

typedef struct vs_map_segment {
    vs_segment_info info;
    size_t first_block; /* its blocks follow one another, by ascending address, with no gaps */
    size_t block_count;
    uint64_t in_use; /* bytes of live and pending blocks */
    uint64_t pinned; /* its part of VS_SHARE_PINNED */
    size_t holder;   /* of its largest block in use, or VS_NO_HOLDER */
} vs_map_segment;

typedef enum vs_tensor_trend {
    VS_TENSORS_STEADY,
    VS_TENSORS_LEAKING,  /* every step leaves more of them behind */
    VS_TENSORS_ENLARGING /* no more of them, but every step leaves larger ones */
} vs_tensor_trend;

typedef enum vs_cache_trend {
    VS_CACHE_STEADY,     /* after the first step it grows only as the tensors do */
    VS_CACHE_WARMING_UP, /* it grew beyond the tensors, but only in the first steps */
    VS_CACHE_FRAGMENTING /* it outgrows them in the last steps too, or until no room is left */
} vs_cache_trend;

/* In fewer steps than this, a cache that grows is taken to be warming up. */
#define VS_STEPS_FOR_A_TREND 5

/* How memory develops over the repeating step of the whole replay, whatever the moment. */
typedef struct vs_growth {
    uint64_t steps; /* 0 if no step repeats three times; then nothing else is set */
    uint64_t events_per_step;

    vs_tensor_trend tensors;
    uint64_t live_per_step; /* unless steady: the mean rise, */
    vs_site site;           /* the line with the largest part in it, */
    uint64_t site_per_step; /* that part, */
    bool freed_later;       /* and whether the trace goes on to free most of what it gathered */

    vs_cache_trend cache;
    uint64_t first_reserved; /* the most reserved by the end of the first step, and of the last */
    uint64_t last_reserved;
    uint64_t first_live; /* likewise for live tensors */
    uint64_t last_live;
    uint64_t last_growing_step; /* counted from 1; 0 if reserved bytes never rise after step 1 */
} vs_growth;

/* What one replay of the whole trace came to. */
typedef struct vs_outcome {
    bool oom;
    uint64_t peak_reserved;
    uint64_t syncs;
    uint64_t min_capacity; /* as vs_find_fit gives it; 0 unless memory ran short */
} vs_outcome;

/* A change that a replay has confirmed: to the settings, or to the program. */
typedef struct vs_advice {
    char *conf;    /* the whole of the new PYTORCH_CUDA_ALLOC_CONF; NULL if it stays */
    unsigned edit; /* one VS_EDIT_ flag, or 0 */
    vs_outcome before;
    vs_outcome after;
} vs_advice;

typedef struct vs_explanation {
    vs_run *run; /* the replay as a whole: its GPU, policy, room, metrics, fidelity and notes */

    vs_moment at;   /* never VS_AT_DEFAULT */
    bool has_event; /* false before the first */
    uint64_t event; /* the request that failed, or else the latest event */
    uint64_t reserved;
    uint64_t breakdown[VS_SHARE_COUNT]; /* sums to `reserved` */
    uint64_t outside;                   /* context, libraries and other processes; 0 if unknown */
    uint64_t usual_context; /* what a bare CUDA context takes, from the device profile */

    uint64_t floor;       /* the most that live tensors ask for at once, over the whole trace */
    uint64_t floor_event; /* the first event after which they do */

    vs_diagnosis diagnosis;
    vs_failure failure; /* unless VS_DIAGNOSIS_OK */

    vs_holder *holders; /* largest `bytes` first */
    size_t holder_count;
    vs_map_segment *segments; /* by ascending address */
    size_t segment_count;
    vs_map_block *blocks;
    size_t block_count;

    vs_growth growth;
    vs_advice *advice; /* best first */
    size_t advice_count;
    size_t changes_tried; /* how many were replayed in search of advice */
    uint64_t advice_room; /* the capacity or limit that they were replayed with; 0 is none */
    bool advice_room_is_limit;
    bool advice_starts_afresh; /* from the first live blocks, unlike `run` with their layout */
} vs_explanation;

typedef struct vs_explain_options {
    vs_replay_options replay; /* always on the simulated device */
    vs_moment at;
    uint64_t event;   /* with VS_AT_EVENT */
    const char *mark; /* with VS_AT_MARK */
    bool with_stacks;
    bool skips_advice; /* which takes many more replays than all the rest */
    vs_workers workers;
} vs_explain_options;

/* Explains one GPU of a trace. A moment that the replay never reaches is VS_BAD_INPUT. */
VS_API vs_status vs_explain(const vs_trace *trace, const vs_explain_options *options,
                            vs_explanation **explanation, vs_error *error);
VS_API void vs_explanation_free(vs_explanation *explanation);

#endif
