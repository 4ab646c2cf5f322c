/* Holds a policy's own account of its memory to what the device and the replay have counted. */
#include <inttypes.h>

#include "replay/checker.h"

enum {
    BLOCKS_PER_AUDIT = 4096
};

typedef struct audit {
    uint64_t segment_bytes;
    uint64_t bytes_by_state[VS_BLOCK_PENDING + 1];
    size_t block_count;
    vs_span untiled; /* what the blocks so far have left of the current segment */
    bool misfit;
} audit;

static void audit_segment(void *context, const vs_segment_info *segment)
{
    audit *sums = context;
    sums->misfit |= sums->untiled.size != 0;
    sums->untiled = (vs_span){segment->address, segment->size};
    sums->segment_bytes += segment->size;
}

static void audit_block(void *context, const vs_block_info *block)
{
    audit *sums = context;
    sums->misfit |= block->address != sums->untiled.address || block->size == 0 ||
                    block->size > sums->untiled.size || block->releasable > block->size ||
                    block->state > VS_BLOCK_PENDING;
    if (sums->misfit)
        return;
    sums->untiled = (vs_span){block->address + block->size, sums->untiled.size - block->size};
    sums->bytes_by_state[block->state] += block->size;
    sums->block_count++;
}

static vs_status disagreement(vs_checker *checker, const char *what, uint64_t walked,
                              uint64_t counted)
{
    return vs_fail(checker->error, VS_POLICY_FAULT,
                   "the policy's %s add up to %" PRIu64 " bytes, but should to %" PRIu64, what,
                   walked, counted);
}

vs_status vs_checker_audit(vs_checker *checker, const vs_policy *policy, void *state,
                           vs_books books)
{
    if (!policy->walk || checker->audits_to_skip-- > 0)
        return VS_OK;
    audit sums = {0};
    policy->walk(state, &(vs_walker){&sums, audit_segment, audit_block});
    checker->audits_to_skip = sums.block_count / BLOCKS_PER_AUDIT;

    if (sums.misfit || sums.untiled.size != 0)
        return vs_fail(checker->error, VS_POLICY_FAULT,
                       "the policy's blocks do not tile its segments");
    if (sums.segment_bytes != checker->driver->counts.held)
        return disagreement(checker, "segments", sums.segment_bytes, checker->driver->counts.held);

    /* A policy may notice late that a free has completed. One that is not told of pending frees
     * still takes those blocks for live. */
    uint64_t live = books.live + (policy->defer_free ? 0 : books.pending);
    uint64_t pending = policy->defer_free ? books.pending : 0;
    if (sums.bytes_by_state[VS_BLOCK_LIVE] != live)
        return disagreement(checker, "live blocks", sums.bytes_by_state[VS_BLOCK_LIVE], live);
    if (sums.bytes_by_state[VS_BLOCK_PENDING] < pending)
        return disagreement(checker, "pending blocks", sums.bytes_by_state[VS_BLOCK_PENDING],
                            pending);
    return VS_OK;
}
