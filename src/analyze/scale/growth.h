/* How a program's requests grow with the value. The recording with the greatest value, the *base*,
 * gives their order and lifetimes; a law for each gives its size. */
#ifndef VS_ANALYZE_SCALE_GROWTH_H
#define VS_ANALYZE_SCALE_GROWTH_H

#include "analyze/scale/recordings.h"
#include "analyze/scale/size_law.h"

typedef struct vs_size_model {
    const vs_scale_recordings *recordings;
    const vs_scale_recording *base;
    VS_ARRAY(vs_size_law) laws;
    uint32_t *law_of; /* by allocation of the base */
    bool is_exact;    /* every law is */
} vs_size_model;

/* Refuses recordings that are not of one program, or in which nothing grows. Close the model
 * afterwards, whatever the status. */
vs_status vs_size_model_open(vs_size_model *model, const vs_scale_recordings *recordings,
                             vs_error *error);
void vs_size_model_close(vs_size_model *model);

/* The peak of the live tensors. */
uint64_t vs_tensors_at(const vs_size_model *model, vs_estimate estimate, uint64_t value);

/* Adds up the tensors that are live at that peak, for the best estimate. */
void vs_roles_at(const vs_size_model *model, uint64_t value, vs_role_growth roles[VS_ROLE_COUNT]);

/* The trace of the program at this value, with one GPU. At a value that was recorded, it has the
 * requests of that recording. Free `*trace` whatever the status. */
vs_status vs_trace_at(const vs_size_model *model, vs_estimate estimate, uint64_t value,
                      vs_trace **trace, vs_error *error);

#endif
