/* The invariants that every policy must keep. A broken one is a VS_POLICY_FAULT.
 *
 *   - A block is at least as large as its request, and lies in memory that the policy holds.
 *   - It overlaps no block that is live, or whose free is still pending.
 *   - Memory goes back to the driver only when no such block lies in it.
 *   - A free runs ahead of the GPU. So freed memory goes to a stream other than the one that
 *     allocated or freed it only after a wait: the program's, the policy's, or a driver free.
 *   - A graph uses its addresses again at each launch. So while a private pool lives, what was
 *     freed in it goes neither to another pool nor to the driver. A trace does not say which pools
 *     hold graphs; only one that lends its cache (VS_POOL_USE_ON_OOM) is known not to.
 *   - If the policy can walk: its blocks tile its segments, and add up to what the device and the
 *     replay have counted.
 */
#ifndef VS_REPLAY_CHECKER_H
#define VS_REPLAY_CHECKER_H

#include "device/driver.h"
#include "trace/trace.h"

/* Times count frees: a wait at time T covers the first T of them. */
typedef struct vs_stream_times {
    uint64_t finished; /* the host waited for this stream */
    uint64_t ordered;  /* this stream waited for all others */
} vs_stream_times;

/* Set the first four fields, zero the rest, and call vs_checker_init. */
typedef struct vs_checker {
    const vs_driver *driver;
    const vs_gpu *gpu;
    vs_error *error;
    bool guards_pools;

    vs_tree uses; /* the latest use of each address that the policy holds */
    vs_slab records;
    uint64_t now;
    uint64_t all_finished;
    vs_stream_times *streams;
    uint64_t *abandoned; /* by pool: what was freed in it up to this time is anyone's */
    size_t audits_to_skip;
} vs_checker;

/* The bytes of the blocks in use, as the replay has counted them. */
typedef struct vs_books {
    uint64_t live;
    uint64_t pending;
} vs_books;

/* False if the host is out of memory. Clear the checker in either case. */
bool vs_checker_init(vs_checker *checker);
void vs_checker_clear(vs_checker *checker);

/* The life of a block. `user` is the stream that its pending free waits for. */
vs_status vs_checker_occupy(vs_checker *checker, vs_span block, const vs_allocation *request);
void vs_checker_defer(vs_checker *checker, vs_span block, vs_stream user);
void vs_checker_vacate(vs_checker *checker, vs_span block, vs_stream freed_on);

/* A driver call of the policy's, and an event of the program's. */
vs_status vs_checker_call(vs_checker *checker, const vs_call *call);
void vs_checker_event(vs_checker *checker, const vs_event *event);

/* audit.c: walks the policy. Beyond a few thousand blocks it does so only on every few calls, which
 * keeps a checked replay linear. */
vs_status vs_checker_audit(vs_checker *checker, const vs_policy *policy, void *state,
                           vs_books books);

#endif
