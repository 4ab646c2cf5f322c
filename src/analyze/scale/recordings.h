/* The recordings that a scaling starts from. */
#ifndef VS_ANALYZE_SCALE_RECORDINGS_H
#define VS_ANALYZE_SCALE_RECORDINGS_H

#include <vramsim/scale.h>

#include "program/program.h"

typedef struct vs_scale_recording {
    uint64_t value;
    const char *name;
    const vs_trace *trace; /* as it was read */
    size_t gpu_index;
    vs_program program; /* of that; or, after a single step, of a copy that has a second */
    vs_trace *owned;
    vs_trace *longer; /* that copy, or NULL */
} vs_scale_recording;

typedef struct vs_scale_recordings {
    vs_scale_recording items[VS_SCALE_MOST_RECORDINGS]; /* by ascending value */
    size_t count;
} vs_scale_recordings;

/* Reads the inputs, without the batch's edits, and refuses those that cannot be scaled. Close the
 * recordings afterwards, whatever the status. */
vs_status vs_scale_recordings_open(vs_scale_recordings *recordings, const vs_batch *batch,
                                   const vs_scale_options *options, vs_error *error);
void vs_scale_recordings_close(vs_scale_recordings *recordings);

vs_status vs_check_scale_value(uint64_t value, vs_error *error);

/* Whether the block is freed before anything else happens, so that it was no operator's result. */
static inline bool vs_is_scratch(const vs_program *program, uint32_t allocation)
{
    const vs_lifetime *life = &program->lifetimes[allocation];
    return life->died - life->born <= 1;
}

static inline uint64_t vs_size_of(const vs_program *program, uint32_t allocation)
{
    return program->gpu->allocations.items[allocation].size;
}

#endif
