/* What the replays of one GPU have found out, for later ones to skip; see replay/skipper.h.
 *
 * It is the one part of a finished trace that changes. No result depends on it, and any number of
 * threads may share it. It stops learning at a size in proportion to the trace.
 */
#ifndef VS_TRACE_MEMO_H
#define VS_TRACE_MEMO_H

#include <pthread.h>

#include "base/buffer.h"
#include "trace/stretches.h"

typedef enum vs_shortcut {
    VS_SHORTCUT_EQUAL_PASSES,    /* see replay/equal_passes.c */
    VS_SHORTCUT_KNOWN_STRETCHES, /* a pass for reserved bytes leaves out what any such pass did */
    VS_SHORTCUT_REPEATS,         /* any other copies its own placements from an equal stretch */
    VS_SHORTCUT_COUNT
} vs_shortcut;

/* A stretch, or one side of it, and the state that it begins in. */
typedef struct vs_departure {
    uint32_t content;
    uint32_t states[VS_POOL_SIDES]; /* VS_NONE for a side that takes no part */
} vs_departure;

/* The state that it ends in. */
typedef struct vs_arrival {
    uint32_t states[VS_POOL_SIDES];
    uint32_t first_allocation; /* of the stretch in which that was seen */
} vs_arrival;

/* A zeroed table is empty. */
typedef struct vs_transitions {
    vs_interner departures;
    VS_ARRAY(vs_arrival) arrivals;
} vs_transitions;

bool vs_transitions_find(const vs_transitions *table, vs_departure from, vs_arrival *to);

/* False if the host is out of memory. */
bool vs_transitions_add(vs_transitions *table, vs_departure from, vs_arrival to);
void vs_transitions_clear(vs_transitions *table);

typedef struct vs_memo {
    /* For tests and the benchmark, to set while no replay runs. */
    bool is_off[VS_SHORTCUT_COUNT];
    uint32_t shortest_stretch;

    pthread_mutex_t lock; /* guards the rest */
    uint64_t events_skipped[VS_SHORTCUT_COUNT];
    vs_stretches stretches; /* empty until they are first asked for */
    vs_interner states[VS_POOL_SIDES];
    vs_transitions transitions;
    vs_interner passes;
    VS_ARRAY(char) results; /* of those, in their order */
    size_t most_bytes;      /* in each of those tables */
} vs_memo;

/* NULL if the host is out of memory. */
const vs_stretches *vs_memo_stretches(const vs_gpu *gpu);

/* Gives equal descriptions of a side one number; VS_NONE once the memo is full. False if the host
 * is out of memory. */
bool vs_memo_number_state(vs_memo *memo, vs_pool_side side, const uint64_t *words, size_t count,
                          uint32_t *state);

typedef VS_ARRAY(uint64_t) vs_state_words;

/* Replaces `words` with that description. False if the host is out of memory. */
bool vs_memo_read_state(vs_memo *memo, vs_pool_side side, uint32_t state, vs_state_words *words);

bool vs_memo_recall(vs_memo *memo, vs_departure from, vs_arrival *to);

/* False if the host is out of memory. */
bool vs_memo_learn(vs_memo *memo, vs_departure from, vs_arrival to);

/* The results of passes are plain data of one size. */
bool vs_memo_recall_pass(vs_memo *memo, const vs_buffer *pass, void *result, size_t size);

/* False if the host is out of memory. */
bool vs_memo_learn_pass(vs_memo *memo, const vs_buffer *pass, const void *result, size_t size);

void vs_memo_count_skipped(vs_memo *memo, vs_shortcut shortcut, uint64_t events);

#endif
