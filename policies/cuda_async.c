/* The memory pool behind cudaMallocAsync, set up as PyTorch's backend of that name sets it up.
 *
 * NVIDIA does not document placement, so this is a fitted model; docs/policies.md has the evidence.
 * The pool is a range of addresses that is backed in steps of 32 MiB. A request takes the low end
 * of the most recently freed block that holds it.
 */
#include <stdlib.h>

#include "blocks/free_set.h"
#include "blocks/recent_set.h"

#define ALIGNMENT UINT64_C(512)
#define STEP (32 * VS_MIB)

enum {
    RELEASE_THRESHOLD
};

static const vs_option options[] = {
    [RELEASE_THRESHOLD] = {"release_threshold", VS_OPTION_SIZE, "1024TiB",
                           "a synchronization trims the pool to this; CUDA's own default is 0"},
    {0},
};

/* A live block's `serial` is the size that was requested. */
typedef struct async_pool {
    vs_device *device;
    vs_error *error;
    uint64_t release_threshold;
    uint64_t limit;
    uint64_t requested;
    uint64_t reserved;
    uint64_t retries;
    vs_heap heap;
    vs_recent_set free;
    vs_free_set unmapped;
} async_pool;

static vs_status create(const vs_policy_config *config, void **state)
{
    async_pool *self = calloc(1, sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    self->device = config->device;
    self->error = config->error;
    self->release_threshold = config->values[RELEASE_THRESHOLD].number;
    self->limit = config->limit ? config->limit : UINT64_MAX;
    vs_heap_init(&self->heap);
    *state = self;
    return VS_OK;
}

static void destroy(void *state)
{
    async_pool *self = state;
    vs_recent_set_clear(&self->free);
    vs_heap_clear(&self->heap);
    free(self);
}

static vs_status add_free(async_pool *self, vs_block *block)
{
    block->state = VS_BLOCK_FREE;
    return vs_recent_set_push(&self->free, block) ? VS_OK : vs_fail_no_memory(self->error);
}

/* Trimming */

static bool is_unmapped(const vs_block *block)
{
    return block && block->state == VS_BLOCK_UNMAPPED;
}

static uint64_t offset_of(const vs_block *block)
{
    return block->address - block->segment->info.address;
}

/* Ties go by age and offset, so that the driver's choice of addresses cannot matter. */
static void list_unmapped(async_pool *self, vs_block *block)
{
    vs_free_set_insert(&self->unmapped, block, block->segment->rank + offset_of(block));
}

static void add_unmapped(async_pool *self, vs_block *block)
{
    block->state = VS_BLOCK_UNMAPPED;
    if (is_unmapped(block->below)) {
        vs_free_set_remove(&self->unmapped, block->below);
        vs_block_absorb_below(&self->heap, block);
    }
    if (is_unmapped(block->above)) {
        vs_free_set_remove(&self->unmapped, block->above);
        vs_block_absorb_above(&self->heap, block);
    }
    list_unmapped(self, block);
}

/* The bytes of `block` below its first step boundary. */
static uint64_t lead_of(const vs_block *block)
{
    return vs_round_up(offset_of(block), STEP) - offset_of(block);
}

static uint64_t whole_steps_in(const vs_block *block)
{
    return vs_round_down(vs_subtract_saturating(block->size, lead_of(block)), STEP);
}

/* Unmaps `size` bytes of a free block, from its first step boundary. Both ends stay free. */
static vs_status unmap_part(async_pool *self, vs_block *block, uint64_t size)
{
    uint64_t lead = lead_of(block);
    VS_TRY(self->device->unmap(self->device, block->address + lead, size));
    self->reserved -= size;
    vs_recent_set_remove(&self->free, block);
    vs_block *front = lead > 0 ? vs_block_split(&self->heap, block, lead) : NULL;
    vs_block *hole = size < block->size ? vs_block_split(&self->heap, block, size) : block;
    if (!hole || (lead > 0 && !front))
        return vs_fail_no_memory(self->error);
    if (front)
        VS_TRY(add_free(self, front));
    if (hole != block)
        VS_TRY(add_free(self, block));
    add_unmapped(self, hole);
    return VS_OK;
}

/* Releases whole free steps, for as long as at least `keep` bytes stay reserved. */
static vs_status trim(async_pool *self, uint64_t keep)
{
    vs_block *block = vs_recent_set_first_fit(&self->free, STEP);
    while (block && self->reserved >= keep + STEP) {
        vs_block *next = vs_recent_set_next_fit(&self->free, block, STEP);
        uint64_t size = vs_min(whole_steps_in(block), vs_round_down(self->reserved - keep, STEP));
        if (size > 0)
            VS_TRY(unmap_part(self, block, size));
        block = next;
    }
    return VS_OK;
}

/* Growing */

static vs_status reserve_addresses(async_pool *self, uint64_t size)
{
    uint64_t card = vs_min(self->device->properties.total_memory, VS_SIZE_LIMIT / 2);
    vs_segment_info info = {.size = vs_max(size, vs_round_up(card, STEP)),
                            .flags = VS_SEGMENT_EXPANDABLE};
    VS_TRY(self->device->reserve(self->device, info.size, &info.address));
    info.reservation = info.address;
    vs_block *block = vs_heap_add_segment(&self->heap, &info, NULL);
    if (!block)
        return vs_fail_no_memory(self->error);
    add_unmapped(self, block);
    return VS_OK;
}

/* Maps `size` bytes as a new free block. It does not merge with a free block before it. */
static vs_status map_block(async_pool *self, uint64_t size, vs_block **block)
{
    if (self->device->properties.capacity && size > self->device->available(self->device))
        return VS_DEVICE_FULL;
    if (!vs_free_set_best_fit(&self->unmapped, size))
        VS_TRY(reserve_addresses(self, size));
    vs_block *hole = vs_free_set_best_fit(&self->unmapped, size);
    VS_TRY(self->device->map(self->device, hole->address, size, STEP));
    self->reserved += size;
    vs_free_set_remove(&self->unmapped, hole);
    *block = size < hole->size ? vs_block_split(&self->heap, hole, size) : hole;
    if (!*block)
        return vs_fail_no_memory(self->error);
    if (*block != hole)
        list_unmapped(self, hole);
    return add_free(self, *block);
}

/* On a full device the driver moves idle memory to where it is needed. */
static vs_status grow(async_pool *self, uint64_t size, vs_block **block)
{
    size = vs_round_up(size, STEP);
    vs_status status = map_block(self, size, block);
    if (status != VS_DEVICE_FULL)
        return status;
    self->retries++;
    VS_TRY(trim(self, 0));
    return map_block(self, size, block);
}

/* The table */

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    async_pool *self = state;
    if (request->size > self->limit - self->requested)
        return VS_DEVICE_FULL;
    uint64_t size = vs_round_up(request->size, ALIGNMENT);
    vs_block *block = vs_recent_set_first_fit(&self->free, size);
    if (!block)
        VS_TRY(grow(self, size, &block));

    if (size == block->size) {
        vs_recent_set_remove(&self->free, block);
    } else {
        vs_block *rest = block;
        block = vs_block_split(&self->heap, rest, size);
        if (!block)
            return vs_fail_no_memory(self->error);
        vs_recent_set_resize(&self->free, rest);
    }
    block->state = VS_BLOCK_LIVE;
    block->serial = request->size;
    self->requested += request->size;
    *placement = vs_block_placement(block);
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    async_pool *self = state;
    vs_block *block = handle.pointer;
    (void)stream;
    self->requested -= block->serial;
    while (vs_block_is_free(block->below)) {
        vs_recent_set_remove(&self->free, block->below);
        vs_block_absorb_below(&self->heap, block);
    }
    while (vs_block_is_free(block->above)) {
        vs_recent_set_remove(&self->free, block->above);
        vs_block_absorb_above(&self->heap, block);
    }
    return add_free(self, block);
}

static vs_status flush(void *state, vs_pool pool)
{
    return pool == 0 ? trim(state, 0) : VS_OK;
}

static vs_status synchronize(void *state, vs_stream stream)
{
    async_pool *self = state;
    (void)stream;
    return trim(self, self->release_threshold);
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    const async_pool *self = state;
    counters->retries = self->retries;
}

static void walk(void *state, const vs_walker *walker)
{
    const async_pool *self = state;
    vs_heap_walk(&self->heap, whole_steps_in, walker);
}

const vs_policy vs_cuda_async_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_ESTIMATE | VS_POLICY_IGNORES_ADDRESSES | VS_POLICY_CHECKS_LIMIT,
    .name = "cuda-async",
    .summary = "the pool behind cudaMallocAsync, as PyTorch's backend of that name sets it up",
    .checked_against = "the real pool's peak reserved on five PyTorch workloads (H200, CUDA 13.0), "
                       "which it was fitted to; not its addresses",
    .options = options,
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .flush = flush,
    .synchronize = synchronize,
    .counters = read_counters,
    .walk = walk,
};
