/* Replaying a trace against a policy, and the run that results. */
#ifndef VRAMSIM_REPLAY_H
#define VRAMSIM_REPLAY_H

#include <vramsim/document.h>
#include <vramsim/policy.h>
#include <vramsim/profile.h>
#include <vramsim/trace.h>

/* Rises whenever a change to a bundled policy or to the simulated device alters a result. */
#define VS_MODEL_VERSION 3

/* The library's own version, such as "0.1.0". */
VS_API const char *vs_version(void);

/* How the simulated driver chooses addresses. An allocator that breaks ties by address can reserve
 * a different amount under each. */
typedef enum vs_order {
    VS_ORDER_MODEL, /* as recorded while the policy asks for what was recorded, then as modelled */
    VS_ORDER_DESCENDING,
    VS_ORDER_ASCENDING,
    VS_ORDER_COUNT
} vs_order;

typedef enum vs_fidelity {
    VS_FIDELITY_EXACT,       /* reproduces the recording, address for address */
    VS_FIDELITY_LOWER_BOUND, /* the recording ended in an out-of-memory error */
    VS_FIDELITY_ESTIMATE,    /* the trace or the model lacks something */
    VS_FIDELITY_PREDICTED
} vs_fidelity;

/* "exact", "lower-bound", "estimate" or "predicted". */
VS_API const char *vs_fidelity_name(vs_fidelity fidelity);

/* Bytes and counts. The peaks mean what they do in torch.cuda.memory_stats(). */
typedef struct vs_metrics {
    uint64_t peak_requested;
    uint64_t peak_allocated;
    uint64_t peak_active;
    uint64_t peak_reserved;
    uint64_t peak_inactive_split;
    uint64_t peak_device_used; /* peak_reserved as the driver counts it, in whole pages */
    uint64_t final_allocated;
    uint64_t final_reserved;
    uint64_t stranded_at_peak; /* free bytes that a flush could not return when reserved peaked */
    uint64_t largest_free_at_peak;
    uint64_t device_allocs;
    uint64_t device_frees;
    uint64_t retries;
    uint64_t sync_all_streams;
    uint64_t syncs;
    uint64_t driver_us;

    /* As `fit` gives it. That takes many replays, so it is 0, and has no vs_metric_field, except in
     * a comparison with a rule that names it. */
    uint64_t min_capacity;
} vs_metrics;

/* Names the fields of vs_metrics, as JSON, SQL and gate rules spell them. */
typedef struct vs_metric_field {
    const char *name;
    size_t offset;
    bool is_size;
} vs_metric_field;

/* NULL past the last. */
VS_API const vs_metric_field *vs_metric_field_at(size_t index);
VS_API uint64_t vs_metric_get(const vs_metrics *metrics, const vs_metric_field *field);

/* 1 - peak_requested / peak_reserved; 0 if nothing was reserved. */
VS_API double vs_fragmentation(const vs_metrics *metrics);

/* The peaks over the events from `event` up to the next sample. */
typedef struct vs_sample {
    uint64_t event;
    uint64_t reserved;
    uint64_t allocated;
    uint64_t requested;
    uint32_t flushes; /* empty_cache calls */
    uint32_t retries;
    uint32_t failures;
} vs_sample;

/* How a run's placements compare with the recording's. */
typedef struct vs_match {
    uint64_t allocations; /* those with a recorded address */
    uint64_t matched;
    bool has_mismatch; /* the fields below describe the first */
    uint64_t event;
    uint64_t size;
    uint64_t recorded_address; /* 0 if the request failed in the recording */
    uint64_t replayed_address; /* 0 if it failed in the replay */
} vs_match;

typedef struct vs_order_outcome {
    uint64_t peak_reserved;
    bool oom;
} vs_order_outcome;

/* A figure that only some devices or runners give, such as a measured latency. */
typedef struct vs_measurement {
    char name[48];
    char text[80]; /* the value, if it is text; otherwise "" */
    uint64_t number;
} vs_measurement;

/* All that decides the result of a replay. */
typedef struct vs_run_spec {
    char trace_hash[VS_HASH_TEXT]; /* with the edits made; "" in a run that was not stored */
    unsigned edits;                /* VS_EDIT_ flags */
    int gpu;
    char *allocator;                /* the canonical policy, or what `recorded` stood for */
    char binary_hash[VS_HASH_TEXT]; /* of a plugin or an allocator binary; otherwise "" */
    bool recorded_start;            /* `recorded`, with any cache that the recording starts with */
    char *device;
    vs_profile profile; /* all zero if unknown, as in a run from a database of version 1 */
    uint64_t capacity;  /* those in force; 0 is none */
    uint64_t limit;
    bool limit_inferred;   /* those two come from the recording, not from the caller */
    uint64_t total_memory; /* 0 unless the caller gave it */
    int model_version;
} vs_run_spec;

typedef struct vs_run {
    /* Set by the store; 0 and NULL in a run that was not stored. */
    int64_t id;
    char *label;
    char *created; /* UTC, as 2026-01-31T12:00:00Z */

    char *workload; /* NULL unless it comes from a batch or the store */
    size_t input;   /* its index among the inputs of that batch */
    char *trace;    /* the name that the trace was read under */
    char *policy;   /* "recorded", or the same as the spec's allocator */
    vs_run_spec spec;
    unsigned coverage; /* of the trace: VS_COVERAGE_ flags */

    bool oom;
    uint64_t oom_event;
    uint64_t oom_size;
    uint64_t events;     /* in the trace */
    uint64_t peak_event; /* how many had been replayed when reserved bytes first peaked */
    vs_metrics metrics;
    vs_order_outcome orders[VS_ORDER_COUNT];
    uint64_t margin; /* percent by which its what-ifs may have put peak reserved off */
    uint64_t digest; /* of every placement */
    vs_match match;

    vs_fidelity fidelity;
    char **notes;
    size_t note_count;
    vs_sample *samples;
    size_t sample_count;
    vs_measurement *measurements;
    size_t measurement_count;
} vs_run;

VS_API void vs_run_free(vs_run *run);

typedef struct vs_run_list {
    vs_run **items;
    size_t count;
    size_t capacity;
    char **unread; /* from vs_replay_batch: the files that failed, and gave no run */
    size_t unread_count;
} vs_run_list;

/* Frees the runs and empties the list. */
VS_API void vs_run_list_clear(vs_run_list *runs);

/* The lowest and highest peak reserved over the address orders, widened by the margin. */
VS_API void vs_run_range(const vs_run *run, uint64_t *low, uint64_t *high);

/* The machine that a trace is replayed on. With neither a capacity nor a limit, every policy gets
 * those that the recording ran under. */
typedef struct vs_conditions {
    uint64_t capacity;       /* beyond this the driver refuses */
    uint64_t limit;          /* PyTorch's memory fraction in bytes */
    uint64_t total_memory;   /* the size of the card, which with its context bounds the capacity */
    const char *plugin_path; /* folders, separated by ':', searched for NAME.so; may be NULL */
    bool as_given;           /* infer and bound nothing: a capacity or limit of 0 is then none */
} vs_conditions;

typedef struct vs_replay_options {
    const char *policy; /* NAME[@VERSION][,KEY:VALUE...]; NULL is "recorded" */
    size_t gpu_index;   /* as in vs_trace_describe_gpu */
    vs_conditions conditions;
    const char *device;        /* "sim", "cuda" or "cuda:N"; NULL is "sim" */
    const vs_profile *profile; /* NULL is the built-in one */
    bool check;                /* verify the invariants after every event */
    bool touch;                /* on a real GPU, write a pattern into each block and verify it */
    uint32_t most_samples;     /* in the run's timeline; 0 is 1,000 */
} vs_replay_options;

/* Replays one GPU of a trace. A simulated out-of-memory error is a result, not a failure. */
VS_API vs_status vs_replay(const vs_trace *trace, const vs_replay_options *options, vs_run **run,
                           vs_error *error);

/* Tables of the built-in policies; NULL past the last. */
VS_API const vs_policy *vs_policy_at(size_t index);

typedef struct vs_loaded_policy vs_loaded_policy;

/* The table of a built-in policy or a plugin. It lasts until `*loaded`, which may be NULL, is
 * unloaded. */
VS_API vs_status vs_policy_find(const char *name, const char *plugin_path, const vs_policy **table,
                                vs_loaded_policy **loaded, vs_error *error);
VS_API void vs_policy_unload(vs_loaded_policy *loaded);

/* The options and releases of one policy, or with NULL a list of the built-in ones. */
VS_API vs_status vs_policies_document(const vs_policy *policy, vs_document **document,
                                      vs_error *error);

#endif
