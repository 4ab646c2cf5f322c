/* Seeded traces that press on the rules of PyTorch's allocator: sizes at its thresholds, many equal
 * blocks, pending frees, pools, and requests that cannot fit.
 *
 * digests.txt holds what real binaries made of these traces, so a change here means running
 * tests/binaries/verify again.
 */
#ifndef VS_TESTS_BINARIES_WORKLOAD_H
#define VS_TESTS_BINARIES_WORKLOAD_H

#include "trace/trace.h"

enum {
    /* Pending frees complete in any order. A binary then needs several streams for them, and visits
     * those in the order of a hash table. */
    WORKLOAD_DISORDER = 1,
    WORKLOAD_GRAPHS = 2,          /* scopes of a graph's pool */
    WORKLOAD_MEM_POOLS = 4,       /* scopes of MemPools, plain and with no_split and use_on_oom */
    WORKLOAD_POOL_FLUSH = 8,      /* an abandoned pool is emptied by itself */
    WORKLOAD_SCOPE_PRESSURE = 16, /* doomed requests also come inside scopes */
    WORKLOAD_SCOPE_FLUSH = 32,    /* so does empty_cache */
    WORKLOAD_SCOPE_PENDING = 64,  /* and so do pending frees */
    WORKLOAD_LENDERS_END = 128,   /* use_on_oom pools are abandoned like the rest */
    WORKLOAD_ONLY_LENDERS = 256   /* every MemPool has use_on_oom */
};

typedef struct workload {
    uint64_t seed;
    uint32_t events;
    uint64_t budget; /* the most bytes that are requested at once, doomed requests aside */
    unsigned flags;
} workload;

vs_trace *workload_trace(const workload *shape);

#endif
