/* The invariants that every policy must keep. Each breach is a VS_POLICY_FAULT.
 *
 *   - A block is at least as large as its request, and lies in memory that the policy holds.
 *   - It overlaps no block that is live, or whose free is still pending.
 *   - Memory goes back to the driver only when no such block lies in it.
 *   - If the policy can walk: its blocks tile its segments, and add up to what the device and the
 *     replay have counted.
 */
#ifndef VS_REPLAY_CHECKER_H
#define VS_REPLAY_CHECKER_H

#include "device/driver.h"

/* Set `driver` and `error`, and zero the rest. */
typedef struct vs_checker {
    const vs_driver *driver;
    vs_error *error;
    vs_spans occupied;
    size_t audits_to_skip;
} vs_checker;

/* The bytes of the blocks in use, as the replay has counted them. */
typedef struct vs_books {
    uint64_t live;
    uint64_t pending;
} vs_books;

vs_status vs_checker_occupy(vs_checker *checker, vs_span block, uint64_t requested);
vs_status vs_checker_vacate(vs_checker *checker, vs_span block);
vs_status vs_checker_call(vs_checker *checker, const vs_call *call);

/* Walks the policy. Beyond a few thousand blocks it does so only on every few calls, which keeps a
 * checked replay linear. */
vs_status vs_checker_audit(vs_checker *checker, const vs_policy *policy, void *state,
                           vs_books books);

void vs_checker_clear(vs_checker *checker);

#endif
