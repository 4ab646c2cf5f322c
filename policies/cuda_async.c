/* The memory pool behind cudaMallocAsync, set up as PyTorch's backend of that name sets it up.
 *
 * NVIDIA does not document placement. These rules were inferred from the addresses that the real
 * pool gives; docs/figures.md has the evidence. The pool is one range of addresses, with memory
 * mapped behind it in steps. A freed block stays with the stream that freed it until it is retired,
 * and is then idle: no stream's own. Blocks merge only with neighbours that have the same holder.
 *
 * The real pool retires a block only once the GPU has reached its free. No trace says when that
 * was, so here the GPU always keeps up.
 */
#include <stdlib.h>

#include "blocks/backing.h"
#include "blocks/stream_sets.h"
#include "cuda_async.h"

#define ALIGNMENT UINT64_C(512)
#define ADDRESS_RANGE (16384 * VS_GIB) /* beyond any card, so that its size decides nothing */

enum {
    RELEASE_THRESHOLD
};

static const vs_option options[] = {
    [RELEASE_THRESHOLD] = {"release_threshold", VS_OPTION_SIZE, "1024TiB",
                           "a synchronization trims the pool to this; CUDA's own default is 0"},
    {0},
};

/* By a block's state:
 *   live     `serial` is the size that was requested;
 *   pending  a stream holds it: `serial` is that stream and `stamp` the time of the free;
 *   free     it is idle, and `serial` is the index of its set in `idle`. */

enum {
    MAYBE_BACKED, /* a block is checked only when a request would take it */
    UNBACKED      /* found to lack memory somewhere, which stays so until it is cut or merged */
};

typedef struct async_pool {
    uint64_t release_threshold;
    uint64_t limit;
    uint64_t requested;
    uint64_t clock; /* of equal blocks in a set, the one that has been there longest is taken */
    vs_heap heap;
    vs_backing backing;
    vs_free_set idle[2];
    vs_stream_sets held;
} async_pool;

static void destroy(void *state)
{
    async_pool *self = state;
    vs_free_set_clear(&self->idle[MAYBE_BACKED]);
    vs_free_set_clear(&self->idle[UNBACKED]);
    vs_stream_sets_clear(&self->held);
    vs_backing_clear(&self->backing);
    vs_heap_clear(&self->heap);
    free(self);
}

static vs_status create(const vs_policy_config *config, void **state)
{
    async_pool *self = calloc(1, sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    self->release_threshold = config->values[RELEASE_THRESHOLD].number;
    self->limit = config->limit ? config->limit : UINT64_MAX;
    self->backing =
        (vs_backing){.device = config->device, .error = config->error, .step = VS_CUDA_ASYNC_STEP};
    vs_heap_init(&self->heap);
    if (!vs_stream_sets_init(&self->held, config->stream_count)) {
        destroy(self);
        return vs_fail_no_memory(config->error);
    }
    *state = self;
    return VS_OK;
}

/* The sets of unused blocks */

static vs_span span_of(const vs_block *block)
{
    return (vs_span){block->address, block->size};
}

static vs_free_set *set_of(async_pool *self, const vs_block *block)
{
    return block->state == VS_BLOCK_PENDING
               ? vs_stream_sets_open(&self->held, (vs_stream)block->serial)
               : &self->idle[block->serial];
}

static void enlist(async_pool *self, vs_block *block)
{
    if (block->state == VS_BLOCK_FREE)
        block->serial = MAYBE_BACKED;
    vs_free_set_insert(set_of(self, block), block, self->clock++);
}

static bool has_same_holder(const vs_block *block, const vs_block *neighbour)
{
    return neighbour->state == block->state &&
           (block->state == VS_BLOCK_FREE || neighbour->serial == block->serial);
}

static void merge_and_enlist(async_pool *self, vs_block *block)
{
    if (has_same_holder(block, block->below)) {
        vs_free_set_remove(set_of(self, block->below), block->below);
        vs_block_absorb_below(&self->heap, block);
    }
    if (has_same_holder(block, block->above)) {
        vs_free_set_remove(set_of(self, block->above), block->above);
        vs_block_absorb_above(&self->heap, block);
    }
    enlist(self, block);
}

/* Makes a stream's blocks idle, the last one freed first. The order settles later ties. */
static vs_status retire(async_pool *self, vs_free_set *held)
{
    vs_tree by_time = {0};
    while (vs_free_set_first(held)) {
        vs_block *block = vs_free_set_first(held);
        vs_free_set_remove(held, block);
        block->node = (vs_node){.key = block->stamp};
        vs_tree_insert(&by_time, &block->node);
    }
    while (by_time.root) {
        vs_block *block = vs_block_of(vs_tree_last(&by_time));
        vs_span span = span_of(block);
        vs_tree_remove(&by_time, &block->node);
        block->state = VS_BLOCK_FREE;
        merge_and_enlist(self, block);
        VS_TRY(vs_backing_vacate(&self->backing, span, span_of(block)));
    }
    return VS_OK;
}

static vs_status retire_all(async_pool *self)
{
    VS_EACH_STREAM_WITH_BLOCKS (stream, &self->held)
        VS_TRY(retire(self, &self->held.sets[stream]));
    return VS_OK;
}

/* Choosing a block. Each search is a best fit, and gives NULL if nothing fits. */

/* All of the block must have memory behind it, not only the part that the request would take. */
static vs_block *find_backed(async_pool *self, uint64_t size)
{
    for (;;) {
        vs_block *block = vs_free_set_best_fit(&self->idle[MAYBE_BACKED], size);
        if (!block || vs_spans_cover(&self->backing.mapped, span_of(block)))
            return block;
        vs_free_set_remove(&self->idle[MAYBE_BACKED], block);
        block->serial = UNBACKED;
        vs_free_set_insert(&self->idle[UNBACKED], block, block->tie);
    }
}

static vs_block *find_in_any_stream(async_pool *self, uint64_t size)
{
    vs_stream lender = vs_stream_sets_find(&self->held, 0, size);
    return lender < self->held.count ? vs_free_set_best_fit(&self->held.sets[lender], size) : NULL;
}

static vs_block *find_idle(async_pool *self, uint64_t size)
{
    vs_block *a = vs_free_set_best_fit(&self->idle[MAYBE_BACKED], size);
    vs_block *b = vs_free_set_best_fit(&self->idle[UNBACKED], size);
    if (!a || !b)
        return a ? a : b;
    if (a->size != b->size)
        return a->size < b->size ? a : b;
    return a->tie < b->tie ? a : b;
}

static vs_status reserve_addresses(async_pool *self)
{
    vs_device *device = self->backing.device;
    VS_TRY(device->reserve(device, ADDRESS_RANGE, &self->backing.base));
    vs_segment_info info = {.address = self->backing.base,
                            .size = ADDRESS_RANGE,
                            .reservation = self->backing.base,
                            .flags = VS_SEGMENT_EXPANDABLE};
    vs_block *block = vs_heap_add_segment(&self->heap, &info, NULL);
    if (!block)
        return vs_fail_no_memory(self->backing.error);
    enlist(self, block);
    return VS_OK;
}

static vs_status choose(async_pool *self, vs_stream stream, uint64_t size, vs_block **block)
{
    *block = vs_free_set_best_fit(&self->held.sets[stream], size);
    if (*block)
        return VS_OK;
    if (self->held.count > 1)
        VS_TRY(vs_device_order(self->backing.device, stream));
    *block = find_backed(self, size);
    if (!*block)
        *block = find_in_any_stream(self, size);
    if (*block)
        return VS_OK;
    VS_TRY(self->heap.oldest ? retire_all(self) : reserve_addresses(self));
    *block = find_idle(self, size);
    return *block ? VS_OK : VS_DEVICE_FULL;
}

/* Requests */

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    async_pool *self = state;
    if (request->size > self->limit - self->requested)
        return VS_DEVICE_FULL;
    uint64_t size = vs_round_up(request->size, ALIGNMENT);
    vs_block *block = NULL;
    VS_TRY(choose(self, request->stream, size, &block));
    if (block->state == VS_BLOCK_FREE)
        VS_TRY(vs_backing_use(&self->backing, (vs_span){block->address, size}));

    vs_free_set_remove(set_of(self, block), block);
    if (size < block->size) {
        vs_block *rest = block;
        block = vs_block_split(&self->heap, rest, size);
        if (!block)
            return vs_fail_no_memory(self->backing.error);
        enlist(self, rest);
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
    self->requested -= block->serial;
    block->state = VS_BLOCK_PENDING;
    block->serial = stream;
    block->stamp = self->clock;
    merge_and_enlist(self, block);
    return VS_OK;
}

static vs_status trim(void *state, uint64_t keep)
{
    async_pool *self = state;
    if (keep > 0 && keep >= self->backing.mapped_bytes)
        return VS_OK;
    VS_TRY(retire_all(self));
    return vs_backing_trim(&self->backing, keep);
}

static vs_status flush(void *state, vs_pool pool)
{
    return pool == 0 ? trim(state, 0) : VS_OK;
}

static vs_status synchronize(void *state, vs_stream stream)
{
    async_pool *self = state;
    VS_TRY(stream == VS_ALL_STREAMS ? retire_all(self) : retire(self, &self->held.sets[stream]));
    return vs_backing_trim(&self->backing, self->release_threshold);
}

/* Walking */

/* Neighbouring unused blocks are reported as one, since they merge before the pool grows. */
static void report_hole(const async_pool *self, vs_span hole, const vs_walker *walker)
{
    uint64_t releasable = vs_backing_steps_within(&self->backing, hole).size;
    if (hole.size > 0)
        walker->block(walker->context,
                      &(vs_block_info){hole.address, hole.size, releasable, VS_BLOCK_FREE});
}

/* Reports a run of mapped steps. Starts looking at `block`, and returns the first one above. */
static const vs_block *report_run(const async_pool *self, vs_span run, const vs_block *block,
                                  const vs_walker *walker)
{
    vs_segment_info info = self->heap.oldest->info;
    info.address = run.address;
    info.size = run.size;
    walker->segment(walker->context, &info);

    uint64_t reported = run.address;
    for (; !vs_block_is_edge(block) && block->address < vs_span_end(run); block = block->above) {
        if (block->state != VS_BLOCK_LIVE)
            continue;
        report_hole(self, vs_span_between(reported, block->address), walker);
        walker->block(walker->context,
                      &(vs_block_info){block->address, block->size, 0, VS_BLOCK_LIVE});
        reported = block->address + block->size;
    }
    report_hole(self, vs_span_between(reported, vs_span_end(run)), walker);
    return block;
}

static void walk(void *state, const vs_walker *walker)
{
    const async_pool *self = state;
    const vs_spans *mapped = &self->backing.mapped;
    if (!self->heap.oldest)
        return;
    const vs_block *block = vs_segment_first(self->heap.oldest);
    VS_EACH_SPAN (run, mapped)
        block = report_run(self, run, block, walker);
}

const vs_policy vs_cuda_async_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_ESTIMATE | VS_POLICY_IGNORES_ADDRESSES | VS_POLICY_CHECKS_LIMIT,
    .name = "cuda-async",
    .summary = "the pool behind cudaMallocAsync, as PyTorch's backend of that name sets it up",
    .checked_against = "the real pool on an idle H200 (CUDA 13.0): the same address and reserved "
                       "bytes after every request; on a busy GPU they depend on timing",
    .options = options,
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .flush = flush,
    .trim = trim,
    .synchronize = synchronize,
    .walk = walk,
};
