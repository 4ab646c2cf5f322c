/* Where the memory is at one moment of a replay, why a request failed, and what would help. */
#ifndef VRAMSIM_EXPLAIN_H
#define VRAMSIM_EXPLAIN_H

#include <vramsim/message.h>
#include <vramsim/program.h>
#include <vramsim/site.h>
#include <vramsim/tune.h>

typedef enum vs_moment {
    VS_AT_DEFAULT, /* VS_AT_OOM if a failure ends the run, otherwise VS_AT_PEAK */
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

/* A few words for people, such as "Free, but inside partly used segments". */
VS_API const char *vs_share_label(vs_share share);

typedef enum vs_diagnosis {
    VS_DIAGNOSIS_OK,             /* no request fails at this moment */
    VS_DIAGNOSIS_FULL,           /* live tensors and the request exceed the capacity or limit */
    VS_DIAGNOSIS_FRAGMENTED,     /* they would fit, but the free bytes are in the wrong places */
    VS_DIAGNOSIS_HELD_ELSEWHERE, /* the memory exists, but something else has it */
    VS_DIAGNOSIS_UNEXPLAINED,    /* the recorded request failed, and the replayed one does not */
    VS_DIAGNOSIS_UNKNOWN /* the replayed one fails, but the recording cannot tell if a real one
                            would */
} vs_diagnosis;

/* "ok", "full", "fragmented", "held-elsewhere", "unexplained" or "unknown". */
VS_API const char *vs_diagnosis_name(vs_diagnosis diagnosis);

/* What has the memory under VS_DIAGNOSIS_HELD_ELSEWHERE. */
typedef enum vs_keeper {
    VS_KEEPER_NONE,
    VS_KEEPER_PRIVATE_POOL,
    VS_KEEPER_PENDING_FREE,
    VS_KEEPER_UNFLUSHED_CACHE, /* the policy did not return it, as during a graph capture */
    VS_KEEPER_OUTSIDE          /* other processes, or libraries with allocators of their own */
} vs_keeper;

typedef enum vs_outlook {
    VS_OUTLOOK_UNKNOWN,
    VS_OUTLOOK_SETTING, /* the advised one gets the failed step through */
    VS_OUTLOOK_SHRINK   /* no setting does: the program must hold less */
} vs_outlook;

/* The request that failed, and the capacity or limit that bounded it. */
typedef struct vs_failure {
    uint64_t size;
    vs_site site;
    uint64_t needed; /* the live tensors and the request together */
    vs_outlook outlook;
    uint64_t needs;      /* the peak of live tensors, had the step finished; 0 if unknown */
    uint64_t least_need; /* a bound on that of the whole program; 0 if it survived */
    double growth;       /* how many times as large the step's batch is as the last; 0 if unknown */
    bool was_recorded;   /* it failed in the recording too */
    bool survived;       /* the program caught the error and went on */
    bool at_start;       /* the blocks that the recording starts with do not fit */

    /* The capacity or the limit lay in this range: one point if it is known, and 0 if there is
     * none. The diagnosis is the one for the middle of the range. */
    uint64_t bound_low;
    uint64_t bound_high;
    bool bound_is_limit;
    bool bound_is_inferred;
    bool bound_is_given; /* by the caller, and not by the trace */
    bool certain;        /* the diagnosis holds over the whole range */

    uint64_t largest_hole; /* among the free blocks of the request's stream and pool */
    vs_keeper keeper;
    uint64_t kept; /* the bytes that the keeper has */
} vs_failure;

/* "tensor", "cuBLAS workspace", "cuDNN workspace" or "cuDNN reserve space". */
VS_API const char *vs_purpose_name(vs_purpose purpose);

/* A part of what one line holds. */
typedef struct vs_held_part {
    uint32_t node; /* of the explanation's call tree */
    uint64_t bytes;
    uint64_t blocks;
} vs_held_part;

typedef struct vs_held_parts {
    vs_held_part *items; /* largest first */
    size_t count, capacity;
} vs_held_parts;

/* The blocks in use that one line of the program asked for, for one purpose. */
typedef struct vs_holder {
    vs_site site; /* with the stack of its largest block, if stacks were asked for */
    vs_purpose purpose;
    uint64_t bytes;  /* asked for by live tensors; over all holders, VS_SHARE_LIVE */
    uint64_t blocks; /* live or pending */
    uint64_t pinned; /* of the holes next to its blocks; two neighbours have half a hole each */

    /* Each of these adds up to the whole. */
    vs_held_parts stacks;
    vs_held_parts below; /* by the innermost frame that is no glue, which is that of `node` */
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

typedef enum vs_cache_trend {
    VS_CACHE_STEADY,     /* after the first step it grows only as the tensors do */
    VS_CACHE_WARMING_UP, /* it grew beyond the tensors, but only in the first steps */
    VS_CACHE_FRAGMENTING /* it outgrows them in the last steps too, or until the memory runs out */
} vs_cache_trend;

/* In fewer steps than this, a cache that grows is taken to be warming up. */
#define VS_STEPS_FOR_A_TREND 5

/* How memory develops over the repeating step of the whole replay, whatever the moment. */
typedef struct vs_growth {
    uint64_t steps; /* 0 if no step repeats three times; then nothing else is set */
    uint64_t events_per_step;

    bool is_after_training; /* the steps are passes of a loop that follows it */

    bool is_judged; /* there are steps enough to show a leak */
    vs_tensor_trend tensors;
    uint64_t live_per_step; /* unless steady: the mean rise, */
    vs_site site;           /* the line with the largest part in it, */
    uint64_t site_per_step; /* that part, */
    bool freed_later;       /* and whether the trace goes on to free most of what it gathered */
    vs_site origin;         /* that line again, always with its stack */
    uint64_t
        fills_by_step; /* roughly: a leak, in the capacity or limit in force; 0 if there is none */
    uint64_t steps_per_burst; /* with VS_TENSORS_BURSTS: how often the pile is freed, */
    uint64_t peak_if_freed;   /* and the floor if each step freed its part */

    vs_cache_trend cache;
    uint64_t first_reserved; /* the most reserved by the end of the first step, and of the last */
    uint64_t last_reserved;
    uint64_t first_live; /* likewise for live tensors */
    uint64_t last_live;
    uint64_t last_growing_step; /* counted from 1; 0 if reserved bytes never rise after step 1 */
} vs_growth;

/* Whether tensors leak, and are never freed. */
VS_API bool vs_growth_leaks(const vs_growth *growth);

/* The program's own course. */
typedef struct vs_outline {
    bool has_steps;           /* the recording has the stacks or marks to count them by */
    bool trains;              /* otherwise the steps are passes of its outermost loop */
    uint64_t steps;           /* completed */
    uint64_t step;            /* at the moment, from 1; 0 before the first */
    vs_phase phase;           /* at the moment */
    uint64_t next_step_needs; /* the peak of live tensors in one more step; 0 if unknown */
    bool next_step_fails;     /* the only step fits, and a second does not. Set with the advice */
} vs_outline;

typedef struct vs_role_usage {
    uint64_t bytes; /* live at the moment; over all roles, VS_SHARE_LIVE */
    uint64_t most;  /* live at once, over the whole trace */
} vs_role_usage;

/* What one replay of the whole trace came to. */
typedef struct vs_outcome {
    vs_fit_verdict fits;
    uint64_t peak_reserved;
    uint64_t syncs;
    uint64_t min_capacity; /* as vs_find_fits gives it; 0 if unknown */
    uint64_t syncs_in_min_capacity;
} vs_outcome;

/* A change that helps in a replay: to the settings, the program or both. */
typedef struct vs_advice {
    char *conf;    /* the whole of the new variable; NULL if it stays */
    unsigned edit; /* a set of what-ifs, or 0; then the next three are NULL */
    char *premise; /* such as "the optimizer is fused" */
    char *cost;
    char *code; /* the lines of PyTorch to write */

    /* With free-earlier: the line whose outputs a step leaves most of to the next, and their size;
     * 0 if no line leaves much. */
    vs_site stale_site;
    uint64_t stale_bytes;

    vs_outcome before;
    vs_outcome after;
} vs_advice;

/* How little any allocator could reserve, whatever the moment. The best lies between the bound,
 * which none beats, and the packing, which one that knew the future would reach. */
typedef struct vs_best_case {
    uint64_t bound;      /* the peak of live tensors; 0 if the recording does not show them */
    const char *unknown; /* a static phrase on why the program may need more than that, or NULL */

    /* Reserved by a packing like that of `offline`, from a shorter search. 0 if the need is
     * unknown, the trace is long, or advice is skipped. */
    uint64_t packed;
    bool keeps_pools_apart;
    bool holds_pending;  /* a block keeps its place while another stream uses it */
    bool shares_streams; /* which costs waits */
    bool skips_optional; /* blocks: cuDNN's trial workspaces, and failures that were caught */

    /* If the replay finishes and the need is known, its peak reserved; otherwise 0. */
    uint64_t reserved;
} vs_best_case;

/* The offer to run the unchanged program on the policy `paged`, through `vramsim deploy`. */
typedef struct vs_paged_offer {
    bool is_made;
    bool no_setting_fits; /* and `paged` does */
    vs_outcome before;
    vs_outcome after;       /* VS_FITS_UNKNOWN if it is only known to get past the failed request */
    uint64_t setting_needs; /* the smallest capacity under PyTorch's best setting; 0 if unknown */
} vs_paged_offer;

typedef struct vs_explanation {
    int gpu;
    uint64_t recorded_peak; /* reserved; 0 if unknown */

    /* The replay as a whole. NULL on a platform that no policy models; then of all the rest only
     * the floor is set. */
    vs_run *run;
    const char *doubt; /* a static sentence on what the recording leaves open, or NULL */
    uint64_t caught;   /* out-of-memory errors that the recorded program caught and got past */

    vs_moment at;   /* never VS_AT_DEFAULT */
    bool has_event; /* false before the first */
    uint64_t event; /* the request that failed, or else the latest event */
    uint64_t reserved;
    uint64_t breakdown[VS_SHARE_COUNT]; /* sums to `reserved` */
    uint64_t outside;                   /* context, libraries and other processes; 0 if unknown */
    uint64_t usual_context; /* what a bare CUDA context takes, from the device profile */

    uint64_t floor;       /* the most that live tensors need at once, over the whole trace */
    uint64_t floor_event; /* the first event after which they do */

    vs_outline program;
    vs_role_usage roles[VS_ROLE_COUNT];

    vs_diagnosis diagnosis;
    vs_failure failure; /* unless VS_DIAGNOSIS_OK */

    vs_holder *holders; /* largest `bytes` first */
    size_t holder_count;
    vs_call_tree calls;       /* the stacks of the holders */
    vs_map_segment *segments; /* by ascending address */
    size_t segment_count;
    vs_map_block *blocks;
    size_t block_count;

    vs_growth growth;
    vs_advice *advice; /* the setting that vs_tune chooses, then the what-ifs */
    size_t advice_count;
    size_t changes_tried; /* how many were replayed in search of advice */
    vs_trial_terms terms;
    vs_paged_offer paged;
    vs_best_case best_case;
} vs_explanation;

typedef struct vs_explanations {
    char *trace;
    size_t gpu_count;       /* of the trace, selected or not */
    vs_explanation **items; /* by GPU */
    size_t count;
    size_t capacity;
    char **notes; /* on the GPUs that were passed over, as they never reach the moment */
    size_t note_count;
    vs_log *log; /* if the input is a log and no trace; there are then no items */
} vs_explanations;

typedef struct vs_explain_options {
    vs_moment at;
    uint64_t event;   /* with VS_AT_EVENT */
    const char *mark; /* with VS_AT_MARK */
    bool with_stacks;
    bool skips_advice; /* which takes many more replays than all the rest */
} vs_explain_options;

/* Explains the GPUs of one input under one policy, on the simulated device. A moment that no GPU
 * reaches is VS_BAD_INPUT. */
VS_API vs_status vs_explain(const vs_batch *batch, const vs_explain_options *options,
                            vs_explanations **explanations, vs_error *error);
VS_API void vs_explanations_free(vs_explanations *explanations);

/* People are shown the `top` lines of the program that hold the most; programs get them all. */
VS_API vs_status vs_explanations_document(const vs_explanations *explanations, size_t top,
                                          vs_document **document, vs_error *error);

#endif
