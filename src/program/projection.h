/* What a recording would have gone on to: the rest of the step that failed, or one more step. */
#ifndef VS_PROGRAM_PROJECTION_H
#define VS_PROGRAM_PROJECTION_H

#include "program/alignment.h"

typedef struct vs_projection {
    vs_trace *trace; /* of this GPU alone, for the caller to free; NULL if no step shows the way */
    uint64_t needs;  /* the peak of its live tensors, from the start of the step that was added */
    double growth;   /* how many times as large the failed step's input is as the last one's */
} vs_projection;

/* Finishes the step of a recording that ends out of memory. */
vs_status vs_finish_failed_step(const vs_program *program, vs_projection *projection,
                                vs_error *error);

/* Adds a step like the last to a recording that did not run out of memory. After the first step it
 * needs more: the optimizer's state is there from its start. */
vs_status vs_add_step(const vs_program *program, vs_projection *projection, vs_error *error);

/* What the failed request's step needs at least, with no completed step to go by: the live tensors,
 * that request and, in an optimizer, the rest of what it makes for each gradient. */
vs_status vs_find_least_need(const vs_program *program, uint64_t *need, vs_error *error);

/* Shared with step_sizes.c */

enum {
    VS_MOST_SAMPLES = 8 /* completed steps that show how a request's size varies */
};

/* A request of the last completed step. */
typedef struct vs_step_request {
    uint64_t sizes[VS_MOST_SAMPLES]; /* in that step, then in earlier ones; 0 if one lacks it */
    uint64_t new_size;
    uint32_t made;    /* its allocation in the step that is added; VS_NONE until there is one */
    bool is_fixed;    /* its size is a parameter's, whatever the batch */
    bool is_upcoming; /* it belongs to a later batch of a step that accumulates gradients */
} vs_step_request;

/* Sets new_size from request `first` on, from that of the requests before it that were made.
 * Returns the growth, or 0 if the host is out of memory. */
double vs_size_rest_of_step(vs_step_request *requests, size_t count, size_t first);

#endif
