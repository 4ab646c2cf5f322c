/* What a program holds at some of its moments, by stack and role. It is the same under every
 * allocator. A moment is a number of events that are done. */
#ifndef VS_MODEL_LIVE_MEMORY_H
#define VS_MODEL_LIVE_MEMORY_H

#include <vramsim/program.h>
#include <vramsim/site.h>

#include "base/array.h"

/* The blocks of one stack that have one role. */
typedef struct vs_memory_source {
    uint32_t node; /* of the call tree */
    vs_role role;
} vs_memory_source;

/* The fullest of the moments from `first` up to the next one's `first`. */
typedef struct vs_live_moment {
    uint64_t first;
    uint64_t events_done;
    uint64_t event; /* the request that fails, or else the latest event */
    vs_phase phase; /* of that event */
} vs_live_moment;

/* It lasts until the next one starts. */
typedef struct vs_phase_start {
    uint32_t event;
    vs_phase phase;
} vs_phase_start;

typedef enum vs_turn_kind {
    VS_TURN_STEP, /* of training */
    VS_TURN_PASS,
    VS_TURN_TOKEN
} vs_turn_kind;

/* A completed turn of one of the program's loops. */
typedef struct vs_turn {
    uint32_t first; /* event */
    uint32_t end;
    uint32_t number; /* in its loop, from 1 */
    vs_turn_kind kind;
} vs_turn;

typedef struct vs_live_memory {
    uint64_t events;
    bool is_cut_short; /* a failure ended the recording */
    vs_call_tree calls;
    VS_ARRAY(vs_memory_source) sources;
    VS_ARRAY(vs_live_moment) moments; /* ascending */
    uint64_t *bytes;                  /* requested: for each moment, a figure for each source */
    size_t peak;                      /* the fullest of the moments */
    size_t failure;                   /* the one just before a request that fails, or SIZE_MAX */
    VS_ARRAY(vs_phase_start) phases;
    VS_ARRAY(vs_turn) turns; /* ascending */
} vs_live_memory;

#endif
