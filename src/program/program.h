/* One GPU of a trace, indexed for questions about the program that made it. */
#ifndef VS_PROGRAM_PROGRAM_H
#define VS_PROGRAM_PROGRAM_H

#include "trace/trace.h"

/* The events between which the program holds an allocation. */
typedef struct vs_lifetime {
    uint32_t born; /* VS_NONE if it was live at the start */
    uint32_t died; /* VS_NONE if it is never freed */
} vs_lifetime;

typedef struct vs_program {
    const vs_trace *trace;
    const vs_gpu *gpu;
    vs_lifetime *lifetimes; /* by allocation */
    uint32_t *site_keys;    /* by stack; filled in as vs_site_key asks for them */
} vs_program;

/* Close the program afterwards, whatever the status. */
vs_status vs_program_open(vs_program *program, const vs_trace *trace, const vs_gpu *gpu,
                          vs_error *error);
void vs_program_close(vs_program *program);

/* Equal for stacks that have the same site: 0 if they have none, otherwise 1 + its frame's id. */
uint32_t vs_site_key(vs_program *program, uint32_t stack);

#endif
