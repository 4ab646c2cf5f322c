/* Call sites: the line of the user's program that an allocation is charged to. */
#ifndef VRAMSIM_SITE_H
#define VRAMSIM_SITE_H

#include <vramsim/device.h>

typedef struct vs_code_line {
    char *file; /* "" if there is no such line; `function` then says what is known */
    char *function;
    uint32_t line;
} vs_code_line;

/* It owns its text, so it outlives the trace. It is freed with the result that holds it. */
typedef struct vs_site {
    vs_code_line place;  /* the innermost frame that is not PyTorch's own */
    vs_code_line *stack; /* where asked for, a whole stack through it, innermost first */
    size_t depth;
} vs_site;

#endif
