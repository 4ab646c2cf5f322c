/* The trace to size a program by: the recording, and what its steps show would have come next. */
#ifndef VS_PROGRAM_FORECAST_H
#define VS_PROGRAM_FORECAST_H

#include "program/trends.h"

typedef struct vs_forecast {
    /* Of this GPU alone, with the failed step finished, or with a second step after the only one.
     * NULL if the recording stands as it is. The caller frees it, whatever the status. */
    vs_trace *trace;
    uint64_t step_needs; /* the peak of live tensors in that step */
    double growth;       /* as in vs_projection */

    uint64_t floor;    /* what live tensors need at least */
    unsigned coverage; /* with VS_COVERAGE_REST_IS_KNOWN, unless the program keeps growing */
    vs_trend trend;    /* its loop belongs to the program */
    bool leaks;        /* so no capacity holds it for good */
    const char *note;  /* a static sentence on what was added or is known; or NULL */
} vs_forecast;

vs_status vs_make_forecast(const vs_program *program, vs_forecast *forecast, vs_error *error);

/* known_rest.c: whether a completed pass of a loop that trains nothing shows that the rest of the
 * failed one needs no more than the part recorded. */
bool vs_rest_of_pass_is_known(const vs_program *program);

#endif
