#include "replay/checker.h"

#include <inttypes.h>

enum {
    BLOCKS_PER_AUDIT = 4096
};

static vs_status breach(vs_checker *checker, vs_span block, const char *what)
{
    return vs_fail(checker->error, VS_POLICY_FAULT,
                   "the block of %" PRIu64 " bytes at 0x%" PRIx64 " %s", block.size, block.address,
                   what);
}

vs_status vs_checker_occupy(vs_checker *checker, vs_span block, uint64_t requested)
{
    if (block.size < requested)
        return breach(checker, block, "is smaller than its request");
    if (!vs_driver_holds(checker->driver, block))
        return breach(checker, block, "lies outside the memory that the policy holds");
    if (vs_spans_overlap(&checker->occupied, block))
        return breach(checker, block, "overlaps one that is live or whose free is pending");
    return vs_spans_add(&checker->occupied, block) ? VS_OK : vs_fail_no_memory(checker->error);
}

vs_status vs_checker_vacate(vs_checker *checker, vs_span block)
{
    return vs_spans_remove(&checker->occupied, block) ? VS_OK : vs_fail_no_memory(checker->error);
}

vs_status vs_checker_call(vs_checker *checker, const vs_call *call)
{
    vs_span released = {call->address, call->size};
    if ((call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP) &&
        vs_spans_overlap(&checker->occupied, released))
        return breach(checker, released, "went back to the driver while part of it was in use");
    return VS_OK;
}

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

void vs_checker_clear(vs_checker *checker)
{
    vs_spans_clear(&checker->occupied);
}
