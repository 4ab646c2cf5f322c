/* Samples what a program holds, within a budget. */
#ifndef VS_ANALYZE_DETAILS_LIVE_MEMORY_H
#define VS_ANALYZE_DETAILS_LIVE_MEMORY_H

#include "model/live_memory.h"
#include "program/program.h"

#define VS_NO_EVENT UINT64_MAX

typedef struct vs_live_options {
    size_t most_sources; /* smaller ones are summed up by role */
    size_t spans;        /* the recording is cut into this many, and the fullest of each is kept */
    uint64_t failure;    /* an event, or VS_NO_EVENT: the moment before it is kept too */
    uint64_t moment;     /* with no spans: the only one */
} vs_live_options;

/* NULL if the host is out of memory. */
vs_live_memory *vs_live_memory_find(const vs_program *program, vs_live_options options);
void vs_live_memory_free(vs_live_memory *memory);

#endif
