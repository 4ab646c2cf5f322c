/* How live tensors develop from one turn of a loop to the next. */
#ifndef VS_PROGRAM_TRENDS_H
#define VS_PROGRAM_TRENDS_H

#include "program/program.h"

typedef struct vs_trend {
    vs_tensor_trend kind;
    const vs_loop *loop; /* that it was seen in; if steady, the main loop */
    bool is_judged;      /* a loop had turns enough to show a leak */

    /* Unless steady. For bursts the rates are those while a pile grows. */
    uint64_t per_turn;       /* bytes, of all stacks with this trend */
    uint32_t stack;          /* the one with the largest part */
    uint64_t stack_per_turn; /* that part */
    bool freed_later;        /* the trace goes on to free most of what it gathered */

    /* For bursts. */
    uint32_t turns_per_burst;
    uint64_t peak_if_freed; /* of live tensors, if each turn freed what it adds to the piles */
} vs_trend;

/* The gravest trend in either loop of the program. */
vs_status vs_find_trend(const vs_program *program, vs_trend *trend, vs_error *error);

static inline bool vs_trend_leaks(const vs_trend *trend)
{
    return trend->kind == VS_TENSORS_LEAKING && !trend->freed_later;
}

#endif
