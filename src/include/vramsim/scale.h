/* What a program needs at other batch sizes or lengths than those that were recorded.
 *
 * A *value* is such a batch size or length: the one thing in which the recordings differ. */
#ifndef VRAMSIM_SCALE_H
#define VRAMSIM_SCALE_H

#include <vramsim/batch.h>
#include <vramsim/document.h>
#include <vramsim/program.h>

#define VS_SCALE_MOST_RECORDINGS 8
#define VS_SCALE_MOST_POINTS 256
#define VS_SCALE_MOST_VALUE UINT64_C(1000000000)
#define VS_SCALE_MOST_BYTES (VS_MIB << 24) /* of live tensors: 16 TiB */
#define VS_SCALE_CURVE_LENGTH 24

typedef struct vs_scale_options {
    const uint64_t *from; /* the value of each input of the batch, in their order */
    size_t from_count;

    /* The values to predict. With none, they are the largest that fits and the next; or, if there
     * is nothing to fit in, 2, 4 and 8 times the largest that was recorded. */
    const uint64_t *to;
    size_t to_count;
} vs_scale_options;

typedef struct vs_scale_point {
    uint64_t value;
    vs_run *run;      /* in the result's capacity and limit */
    uint64_t tensors; /* the most that they need at once, even if the run stops before that */

    /* Peak reserved over the address orders, and over the growth that the recordings allow. */
    uint64_t low;
    uint64_t high;
    bool may_fail; /* one of those replays runs out of memory */
} vs_scale_point;

/* Fitting is not monotonic: a value can fail where a larger one finishes, as their blocks split
 * differently. So safe_value <= value <= most_value; each is 0 if not even 1 fits. */
typedef struct vs_largest {
    uint64_t value;      /* the greatest that fits, as do those just below it */
    uint64_t safe_value; /* all tried up to it fit, in each address order, at the steepest growth */
    uint64_t most_value; /* the greatest found to fit at all, at the slowest growth */
} vs_largest;

typedef struct vs_scaled_policy {
    char *policy;           /* canonical; for `recorded`, what that stands for */
    bool was_recorded;      /* asked for as `recorded` */
    vs_largest largest;     /* all 0 unless the result has a capacity or a limit */
    vs_scale_point *points; /* one for each value, in their order */
    size_t point_count;
    uint64_t curve[VS_SCALE_CURVE_LENGTH]; /* peak reserved with no capacity or limit; 0: unknown */
} vs_scaled_policy;

/* The live tensors of one role. */
typedef struct vs_role_growth {
    uint64_t fixed; /* bytes of those that have the same size at every value */
    uint64_t growing;
    uint64_t superlinear; /* the part of `growing` that grows with the square, or faster */
} vs_role_growth;

typedef struct vs_scaling {
    char *trace; /* the name of the recording with the greatest value */
    int gpu;
    uint64_t from[VS_SCALE_MOST_RECORDINGS]; /* ascending */
    size_t from_count;

    /* What it must fit in; 0 is none. With a card, the capacity is what its context leaves. */
    uint64_t capacity;
    uint64_t limit;
    uint64_t card;
    uint64_t context;
    bool is_recorded_room; /* the caller named none, so these are the recording's */

    vs_scaled_policy *policies;
    size_t policy_count;

    /* The tensors at their peak, before any what-if: at the first policy's largest value, or else
     * at the greatest that was predicted. */
    uint64_t roles_value;
    vs_role_growth roles[VS_ROLE_COUNT];

    /* The values of each policy's curve, ascending, and the most that tensors need at each. */
    uint64_t curve_values[VS_SCALE_CURVE_LENGTH];
    uint64_t curve_tensors[VS_SCALE_CURVE_LENGTH];
    size_t curve_length;

    char *doubt; /* why the recordings leave the growth open, and what to record; or NULL */
    char **notes;
    size_t note_count;
} vs_scaling;

/* Predicts from two or more recordings of one program on one GPU, on the simulated device. Each
 * must start with the program, have stacks, and not run out of memory. With no policy in the batch,
 * it takes the recorded allocator, and expandable segments. The batch's edits are made after
 * scaling. With a capacity, a limit or a card, it finds the largest value that fits; with none of
 * these and no values to predict, the largest that fits where the recording was made. */
VS_API vs_status vs_scale(const vs_batch *batch, const vs_scale_options *options,
                          vs_scaling **scaling, vs_error *error);
VS_API void vs_scaling_free(vs_scaling *scaling);

VS_API vs_status vs_scaling_document(const vs_scaling *scaling, vs_document **document,
                                     vs_error *error);

#endif
