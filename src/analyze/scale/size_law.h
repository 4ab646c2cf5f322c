/* How the size of one request depends on the value: the batch size or length. */
#ifndef VS_ANALYZE_SCALE_SIZE_LAW_H
#define VS_ANALYZE_SCALE_SIZE_LAW_H

#include <vramsim/scale.h>

enum {
    VS_MOST_POWER = 3 /* a volume, in its side */
};

/* Where the recordings allow several laws: the likeliest, and those at either end. */
typedef enum vs_estimate {
    VS_ESTIMATE_BEST,
    VS_ESTIMATE_LOW,
    VS_ESTIMATE_HIGH,
    VS_ESTIMATE_COUNT
} vs_estimate;

typedef struct vs_size_sample {
    uint64_t value;
    uint64_t size;
} vs_size_sample;

typedef struct vs_polynomial {
    double terms[VS_MOST_POWER + 1]; /* by power */
} vs_polynomial;

/* The size is a polynomial in (value + offset) / stride, rounded up. */
typedef struct vs_size_law {
    vs_polynomial estimates[VS_ESTIMATE_COUNT];
    int64_t offset;
    uint64_t stride;
    unsigned power; /* the highest of the best estimate; 0 if the size is fixed */
    bool is_exact;  /* the samples leave no doubt, so the estimates are equal */
} vs_size_law;

/* Takes two or more samples, by ascending value. False if the sizes shrink, or grow faster than any
 * tensor does. */
bool vs_fit_size_law(const vs_size_sample *samples, size_t count, vs_size_law *law);

/* For a request whose other sizes tell nothing: from fixed to growing with `power`, which is the
 * best estimate, and then `excess` times as fast. */
vs_size_law vs_guess_size_law(vs_size_sample sample, unsigned power, double excess);

/* From 1 to VS_SCALE_MOST_BYTES + 1. */
uint64_t vs_size_at(const vs_size_law *law, vs_estimate estimate, uint64_t value);

#endif
