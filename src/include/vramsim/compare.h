/* Comparing two sets of runs: what changed, whether that breaks a rule, and why it changed. */
#ifndef VRAMSIM_COMPARE_H
#define VRAMSIM_COMPARE_H

#include <vramsim/batch.h>
#include <vramsim/gate.h>
#include <vramsim/site.h>
#include <vramsim/store.h>

/* Indexes every array that has an item for each side. */
typedef enum vs_pair_side {
    VS_BASE,
    VS_NEW,
    VS_SIDE_COUNT
} vs_pair_side;

/* A regression is a new out-of-memory error, a broken rule, or peak reserved up by more than 1%.
 * An improvement is the reverse. */
typedef enum vs_trend {
    VS_TREND_UNCHANGED,
    VS_TREND_IMPROVEMENT,
    VS_TREND_REGRESSION,
    VS_TREND_UNKNOWN, /* a recording does not show enough; the notes of the runs say why */
    VS_TREND_COUNT
} vs_trend;

/* "unchanged", "improvement", "regression" or "unknown". */
VS_API const char *vs_trend_name(vs_trend trend);

/* "The allocator" is a policy with its settings. */
typedef enum vs_cause {
    VS_CAUSE_NONE = 0,
    VS_CAUSE_REQUESTS = 1,
    VS_CAUSE_ALLOCATOR = 2,
    VS_CAUSE_BOTH = VS_CAUSE_REQUESTS | VS_CAUSE_ALLOCATOR,
    VS_CAUSE_UNKNOWN = 4, /* a note says why */
    VS_CAUSE_LIMIT = 5    /* the capacity, the limit or the card, under one allocator */
} vs_cause;

/* "none", "requests", "allocator", "both", "unknown" or "limit". */
VS_API const char *vs_cause_name(vs_cause cause);

/* The change in peak reserved bytes, in three parts that add up to it. */
typedef struct vs_split {
    bool known;        /* false if a run ran out of memory, or could not be replayed */
    int64_t requests;  /* what the new requests do to the base allocator */
    int64_t allocator; /* what the new allocator and limit do with the base requests */
    int64_t rest;      /* what they do only together, the driver's addresses, a starting layout */
} vs_split;

/* A call site whose live bytes differ between the moments when each trace has most bytes live. */
typedef struct vs_site_change {
    vs_site site;                 /* in the new trace, if it is there */
    uint64_t live[VS_SIDE_COUNT]; /* bytes requested */
    int64_t bytes;                /* the change, less what merely moved to or from another line */
} vs_site_change;

/* A request of the new trace. */
typedef struct vs_request_at {
    uint64_t event;
    uint64_t size;
    vs_site site;
} vs_request_at;

/* Where a block lies, in terms that do not depend on the driver's addresses. */
typedef struct vs_block_position {
    uint64_t size;    /* 0 if the request failed */
    uint64_t segment; /* counted from 1 in the order that they were taken; 0 if it is older */
    uint64_t segment_size;
    uint64_t offset;
} vs_block_position;

/* The first request that the two allocators place differently. */
typedef struct vs_first_difference {
    bool found;
    vs_request_at request;
    vs_block_position blocks[VS_SIDE_COUNT];
} vs_first_difference;

/* The first time that the allocator with the higher peak goes to the driver for a request that the
 * other serves from its cache, and so holds more. Failing that, the first time it holds more. */
typedef struct vs_extra_segment {
    bool found;
    vs_pair_side side; /* that took it */
    vs_request_at request;
    uint64_t size;
    uint64_t reserved[VS_SIDE_COUNT]; /* after the request */
} vs_extra_segment;

#define VS_RULE_LIMIT 64

typedef struct vs_pair {
    vs_run *runs[VS_SIDE_COUNT];
    size_t rank_counts[VS_SIDE_COUNT]; /* of the job whose worst rank each run is; otherwise 0 */

    vs_trend verdict;                  /* under VS_ORDER_MODEL */
    vs_trend verdicts[VS_ORDER_COUNT]; /* all alike if both runs are exact */
    bool depends_on_order;
    bool depends_on_limit;   /* on where in its inferred range the limit lay; a note says how */
    bool comparable;         /* both runs finish, and their figures may be set against each other */
    bool only_limits_differ; /* the allocators are the same, but their limits are not */
    uint64_t broken_rules;   /* bit i stands for rule i */

    vs_cause cause;
    vs_quantity cause_of; /* peak reserved; or, if that held steady, what grew and broke a rule */
    vs_split split;
    vs_site_change *sites; /* most grown first; their changes add up to that of the live bytes */
    size_t site_count;
    uint64_t moved_bytes; /* live at the peak, and cancelled as having moved to another line */
    vs_first_difference first_difference;
    vs_extra_segment extra_segment;

    char **notes; /* what limits this comparison, a sentence each */
    size_t note_count;
} vs_pair;

typedef struct vs_unpaired {
    vs_run *run;
    vs_pair_side side;
    bool superseded;       /* its side has a later run of the same file, policy and GPU */
    uint64_t broken_rules; /* all if the new side lacks it; otherwise those that it breaks alone */
} vs_unpaired;

/* It owns its runs. */
typedef struct vs_comparison {
    char *names[VS_SIDE_COUNT]; /* the labels, files or policies */
    vs_pair *pairs;             /* in the order of the base runs */
    size_t pair_count;
    const vs_pair **worst_first; /* the same pairs */
    vs_unpaired *unpaired;
    size_t unpaired_count;
    vs_rule rules[VS_RULE_LIMIT];
    size_t rule_count;
    char **notes; /* about the whole, a sentence each */
    size_t note_count;
    size_t unread; /* failures among the files of a job; each has a note, and breaks every rule */
    vs_archive *archive;

    size_t verdict_counts[VS_TREND_COUNT];
    size_t new_ooms;
    size_t finished_pairs;            /* those that are comparable */
    vs_metrics totals[VS_SIDE_COUNT]; /* summed over those */
    uint64_t broken_rules;            /* by any pair, or by a run with no partner */
    bool gate_failed;                 /* there are rules, and one is broken or there is no pair */
} vs_comparison;

typedef struct vs_compare_options {
    const vs_rule *rules;
    size_t rule_count; /* at most VS_RULE_LIMIT */

    /* With a new policy, every input is a trace to try both on. Otherwise the batch has two inputs,
     * base and new, of any kind. */
    const char *base_policy; /* NULL is "recorded" */
    const char *new_policy;
    bool keeps_traces; /* with two policies, for vs_find_details */
} vs_compare_options;

/* Pairs the runs by workload, GPU and policy, and judges and explains each pair. A trace is
 * replayed as the runs of a label were, unless the batch names policies. A stored run from an older
 * model is replayed again if its partner is from a newer one. Nothing is stored. */
VS_API vs_status vs_find_comparison(const vs_batch *batch, const vs_compare_options *options,
                                    vs_comparison **comparison, vs_error *error);

typedef struct vs_comparison_style {
    uint64_t most_explained; /* pairs */
    uint64_t most_sites;     /* of each */
    vs_output_format format; /* CSV gets rows for unpaired runs too, and Markdown at most 100 */
} vs_comparison_style;

VS_API vs_status vs_comparison_document(const vs_comparison *comparison,
                                        const vs_comparison_style *style, vs_document **document,
                                        vs_error *error);

VS_API void vs_comparison_free(vs_comparison *comparison);

#endif
