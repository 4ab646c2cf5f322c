/* How long work is spread over threads, and how it reports progress. */
#ifndef VRAMSIM_WORKERS_H
#define VRAMSIM_WORKERS_H

#include <stdbool.h>
#include <stddef.h>

/* Results never depend on the number of threads. */
typedef struct vs_workers {
    unsigned threads; /* 0 is one per processor */

    /* Called as tasks finish, from any thread but never from two at once. May be NULL. */
    void (*progress)(void *context, size_t done, size_t total);
    void *context;

    /* Once any thread sets this, no further task starts, and the call gives VS_CANCELLED. May be
     * NULL. */
    const bool *cancelled;
} vs_workers;

#endif
