/* Replays of a program at any value, under one policy. */
#ifndef VS_ANALYZE_SCALE_PREDICTOR_H
#define VS_ANALYZE_SCALE_PREDICTOR_H

#include "analyze/scale/growth.h"
#include "replay/plan.h"

typedef struct vs_predictor {
    const vs_size_model *model;
    const vs_batch *batch; /* for its edits */
    vs_plan plan;          /* with the capacity and limit to fit in; its trace is replaced */
} vs_predictor;

/* The scaled trace with the batch's edits. Free `*trace` whatever the status. */
vs_status vs_predict_trace(const vs_predictor *predictor, vs_estimate estimate, uint64_t value,
                           vs_trace **trace, vs_error *error);

/* The outcome of replays in one or more address orders. */
typedef struct vs_prediction {
    bool fails;       /* in any of them */
    uint64_t tensors; /* their peak; 0 if that is above VS_SCALE_MOST_BYTES */
    uint64_t low;     /* peak reserved, of those that finish; 0 if none does */
    uint64_t high;
} vs_prediction;

/* Tries the first `order_count` address orders. */
vs_status vs_predict(const vs_predictor *predictor, vs_estimate estimate, uint64_t value,
                     int order_count, vs_prediction *prediction, vs_error *error);

/* Fills in a zeroed point. Free its run afterwards, whatever the status. */
vs_status vs_predict_point(const vs_predictor *predictor, uint64_t value, vs_scale_point *point,
                           vs_error *error);

/* largest.c */
vs_status vs_find_largest(const vs_predictor *predictor, vs_largest *largest, vs_error *error);

#endif
