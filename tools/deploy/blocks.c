/* Requests and frees. */
#include <inttypes.h>

#include "base/arith.h"
#include "state.h"

/* As cudaMalloc's. Kernels and libraries count on it. */
#define ALIGNMENT 256

static void add_to(vs_tally *tallies, const vs_live_block *block, uint64_t amount)
{
    vs_tally_add(&tallies[VS_LIVE_ALL], amount);
    vs_tally_add(&tallies[block->request.size <= VS_MIB ? VS_LIVE_SMALL : VS_LIVE_LARGE], amount);
}

static void remove_from(vs_tally *tallies, const vs_live_block *block, uint64_t amount)
{
    vs_tally_remove(&tallies[VS_LIVE_ALL], amount);
    vs_tally_remove(&tallies[block->request.size <= VS_MIB ? VS_LIVE_SMALL : VS_LIVE_LARGE],
                    amount);
}

/* Requests */

static vs_status check_placement(vs_live *live, const vs_live_block *block)
{
    const vs_request *request = &block->request;
    vs_span span = vs_live_span_of(block);
    if (span.address % ALIGNMENT != 0)
        return vs_fail(&live->error, VS_POLICY_FAULT,
                       "the policy placed a block at 0x%" PRIx64
                       ", and PyTorch needs a multiple of %d",
                       span.address, ALIGNMENT);
    return vs_checker_occupy(&live->checker, span,
                             &(vs_allocation){.size = request->size,
                                              .stream = (uint16_t)request->stream,
                                              .pool = (uint16_t)request->pool});
}

/* Takes the first unused block into use. */
static vs_status book(vs_live *live, vs_live_block *block)
{
    if (VS_UNLIKELY(live->checks))
        VS_TRY(check_placement(live, block));
    if (!vs_map_put(&live->block_at, block->placement.address, live->first_unused))
        return vs_fail_no_memory(&live->error);
    live->first_unused = block->next_unused;
    block->state = VS_LIVE_HELD;
    live->pools[block->request.pool].blocks++;
    add_to(live->stats.allocated_blocks, block, 1);
    add_to(live->stats.allocated_bytes, block, block->placement.size);
    uint64_t *peak = &live->stats.summary.peak_allocated;
    *peak = vs_max(*peak, live->stats.allocated_bytes[VS_LIVE_ALL].current);
    add_to(live->stats.active_blocks, block, 1);
    add_to(live->stats.active_bytes, block, block->placement.size);
    add_to(live->stats.requested_bytes, block, block->request.size);
    return VS_OK;
}

static vs_status restore(vs_live *live, vs_live_block *block, uint64_t address)
{
    const vs_policy *policy = live->policy;
    if (!policy->restore)
        return vs_fail(&live->error, VS_BAD_INPUT,
                       "the policy has no `restore`, which torch.compile's CUDA graphs need; use a "
                       "mode without them");
    vs_status status = policy->restore(live->state, &block->request, address, &block->placement);
    if (status == VS_OK && block->placement.address != address)
        return vs_fail(&live->error, VS_POLICY_FAULT,
                       "the policy restored a block at another address");
    if (status == VS_DEVICE_FULL)
        return vs_fail(&live->error, VS_BAD_INPUT,
                       "a graph's output cannot go back to 0x%" PRIx64
                       "; another stream may still be using it",
                       address);
    return status;
}

static vs_status place(vs_live *live, const vs_live_request *asked, vs_live_block *block)
{
    block->request = (vs_request){asked->size, .pool = vs_live_pool_number(live, asked->pool)};
    if (block->request.pool == VS_NONE || asked->size == 0)
        return vs_fail(&live->error, VS_BAD_INPUT,
                       "a request needs a size, and a pool that exists");
    VS_TRY(vs_live_stream_number(live, asked->stream, live->gpu, &block->request.stream));
    if (VS_UNLIKELY(asked->address))
        return restore(live, block, asked->address);
    if (VS_UNLIKELY(asked->size > live->card.total_memory))
        return VS_DEVICE_FULL;
    return live->policy->allocate(live->state, &block->request, &block->placement);
}

static vs_status allocate(vs_live *live, const vs_live_request *request, vs_placement *placement)
{
    VS_TRY(vs_live_begin(live));
    VS_TRY(vs_live_poll(live));
    if (live->first_unused == VS_NONE) {
        if (live->blocks.count >= VS_ORDER_BIT ||
            !VS_PUSH(&live->blocks, (vs_live_block){.next_unused = VS_NONE}))
            return vs_fail_no_memory(&live->error);
        live->first_unused = (uint32_t)live->blocks.count - 1;
    }
    /* The policy's waits retire blocks meanwhile, which changes the first unused one. */
    vs_live_block placed = {0};
    VS_TRY(place(live, request, &placed));
    vs_live_block *block = &live->blocks.items[live->first_unused];
    block->request = placed.request;
    block->placement = *placement = placed.placement;
    return book(live, block);
}

vs_status vs_live_allocate(vs_live *live, const vs_live_request *request, uint64_t *address,
                           uint64_t *size)
{
    vs_placement placement = {0};
    vs_status status = vs_live_end(live, allocate(live, request, &placement));
    live->stats.failures += status == VS_DEVICE_FULL;
    *address = placement.address;
    *size = placement.size;
    return status;
}

/* Frees */

void vs_live_retire(vs_live *live, uint32_t index)
{
    vs_live_block *block = &live->blocks.items[index];
    if (VS_UNLIKELY(live->checks))
        vs_checker_vacate(&live->checker, vs_live_span_of(block), block->request.stream);
    remove_from(live->stats.active_blocks, block, 1);
    remove_from(live->stats.active_bytes, block, block->placement.size);
    remove_from(live->stats.requested_bytes, block, block->request.size);
    live->pools[block->request.pool].blocks--;
    live->streams[block->request.stream].freed_since_mark = live->freed_since_barrier = true;
    block->state = VS_LIVE_UNUSED;
    block->next_unused = live->first_unused;
    live->first_unused = index;
}

static vs_status reject_address(vs_live *live, uint64_t address)
{
    return vs_fail(&live->error, VS_BAD_INPUT, "no block is allocated at 0x%" PRIx64, address);
}

static vs_status free_block(vs_live *live, uint64_t address, uint64_t *size)
{
    uint32_t index = vs_map_take(&live->block_at, address);
    if (index == VS_NONE)
        return reject_address(live, address);
    const vs_live_block *block = &live->blocks.items[index];
    *size = block->placement.size;
    remove_from(live->stats.allocated_blocks, block, 1);
    remove_from(live->stats.allocated_bytes, block, block->placement.size);
    VS_TRY(vs_live_begin(live));
    if (VS_UNLIKELY(block->sharers.count > 0))
        return vs_live_defer(live, index);
    vs_live_retire(live, index);
    return live->policy->free(live->state, block->placement.handle, block->request.stream);
}

vs_status vs_live_free(vs_live *live, uint64_t address, uint64_t *size)
{
    *size = 0;
    return vs_live_end(live, free_block(live, address, size));
}

static vs_status share(vs_live *live, uint64_t address, void *handle, int gpu)
{
    uint32_t index = vs_map_get(&live->block_at, address);
    if (index == VS_NONE)
        return reject_address(live, address);
    vs_live_block *block = &live->blocks.items[index];
    vs_stream stream = 0;
    VS_TRY(vs_live_stream_number(live, handle, gpu, &stream));
    bool is_known = stream == block->request.stream;
    VS_EACH (sharer, &block->sharers)
        is_known |= *sharer == stream;
    return is_known || VS_PUSH(&block->sharers, stream) ? VS_OK : vs_fail_no_memory(&live->error);
}

vs_status vs_live_share(vs_live *live, uint64_t address, void *stream, int gpu)
{
    return vs_live_end(live, share(live, address, stream, gpu));
}
