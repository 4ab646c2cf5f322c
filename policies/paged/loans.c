#include "paged/paged.h"

/* Some programs free a tensor that a graph still uses, and get away with it because its stream
 * never asks again. So while there may be a graph, memory stays with its stream, as in PyTorch. */
bool vs_paged_may_lend(const vs_paged *self, const vs_paged_arena *lender,
                       const vs_paged_arena *borrower)
{
    return lender->info.pool == 0 && borrower->info.pool == 0 &&
           (lender->info.stream == borrower->info.stream || self->living_pools == 0);
}

vs_block *vs_paged_find_loan(const vs_paged *self, const vs_paged_arena *borrower, uint64_t size)
{
    vs_block *best = NULL;
    VS_EACH (arena, &self->arenas) {
        if (!vs_paged_may_lend(self, *arena, borrower))
            continue;
        vs_block *block = vs_free_set_best_fit(&(*arena)->free, size);
        best = block && (!best || block->size < best->size) ? block : best;
    }
    return best;
}

/* The `serial` of a block in use is the stream that asked for it. */
vs_status vs_paged_take(vs_paged *self, vs_block **block, vs_span span, vs_stream stream)
{
    vs_paged_arena *arena = vs_paged_arena_of(*block);
    bool changes_stream = stream != arena->info.stream;
    if (changes_stream || arena->got_loan_back)
        VS_TRY(vs_device_order(self->config.device, stream));
    arena->got_loan_back &= changes_stream;
    *block = vs_paged_cut_out(self, *block, span);
    if (!*block)
        return vs_fail_no_memory(self->config.error);
    (*block)->state = VS_BLOCK_LIVE;
    (*block)->serial = stream;
    return VS_OK;
}

void vs_paged_put_back(vs_paged *self, vs_block *block)
{
    vs_paged_arena *arena = vs_paged_arena_of(block);
    arena->got_loan_back |= block->serial != arena->info.stream;
    vs_paged_give(self, block);
}
