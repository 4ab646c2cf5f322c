/* Seeded random traces that reach every mechanism of an allocator. */
#ifndef VS_TESTS_RANDOM_TRACE_H
#define VS_TESTS_RANDOM_TRACE_H

#include "trace/trace.h"

typedef struct random_trace_options {
    uint64_t seed;
    uint32_t requests;
    uint32_t live_blocks; /* about how many are live at a time; 0 is 64 */
    uint32_t streams;     /* 0 is 1. With more, some frees wait on another stream */
    uint32_t private_pools;
    uint32_t stacks;       /* distinct call stacks; 0 is none */
    uint64_t largest;      /* request, in bytes; 0 is 256 MiB */
    bool empties_cache;    /* now and then; it also synchronizes */
    bool survives_failure; /* some requests are ones that failed, and that the program survived */
} random_trace_options;

/* A finished trace with one GPU. Ends the program if the host is out of memory. */
vs_trace *random_trace(const random_trace_options *options);

#endif
