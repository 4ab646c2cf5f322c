/* Best fit with coalescing: the allocator of TensorFlow, XLA and JAX.
 *
 * One pool serves every stream: those frameworks run their kernels on one, so here each stream
 * waits for the others. It grows by regions that double in size, up to a fixed limit.
 */
#include <stdlib.h>

#include "blocks/regions.h"

#define ALIGNMENT UINT64_C(256)
#define FIRST_REGION (2 * VS_MIB)
#define DEFAULT_MAX_PADDING (128 * VS_MIB)

enum {
    PREALLOCATE,
    MEMORY_LIMIT,
    GARBAGE_COLLECTION,
    FRAGMENTATION_FRACTION
};

static const vs_option options[] = {
    [PREALLOCATE] = {"preallocate", VS_OPTION_BOOL, "False",
                     "take the whole limit at once, as JAX and TensorFlow do by default"},
    [MEMORY_LIMIT] = {"memory_limit", VS_OPTION_SIZE, "0",
                      "the most that it may hold; 0 follows --limit or --capacity",
                      .maximum = VS_SIZE_LIMIT},
    [GARBAGE_COLLECTION] = {"garbage_collection", VS_OPTION_BOOL, "False",
                            "release idle regions before failing; TensorFlow does, JAX does not"},
    [FRAGMENTATION_FRACTION] = {"fragmentation_fraction", VS_OPTION_REAL, "0",
                                "split off a rest of this fraction of the limit; 0 means 128 MiB"},
    {0},
};

typedef struct bfc {
    vs_regions regions;
    uint64_t limit;
    uint64_t next_region;
    uint64_t max_padding; /* a rest of this size is split off, however large the request */
    bool collects_garbage;
    bool has_streams;
    vs_free_set free;
} bfc;

/* 0 if nothing bounds the pool. */
static uint64_t stated_limit(const vs_policy_config *config)
{
    if (config->values[MEMORY_LIMIT].number)
        return config->values[MEMORY_LIMIT].number;
    /* What a known card can give is no request to take it all. */
    const vs_device_properties *card = &config->device->properties;
    bool is_whole_card = !card->total_is_assumed && card->capacity > card->total_memory / 4 * 3;
    uint64_t capacity = is_whole_card && config->values[PREALLOCATE].flag ? 0 : card->capacity;
    if (config->limit && capacity)
        return vs_min(config->limit, capacity);
    return vs_max(config->limit, capacity);
}

static vs_status create(const vs_policy_config *config, void **state)
{
    double fraction = config->values[FRAGMENTATION_FRACTION].real;
    if (!(fraction >= 0 && fraction <= 1))
        return vs_fail(config->error, VS_BAD_INPUT,
                       "bfc: fragmentation_fraction must be from 0 to 1, not %g", fraction);
    bfc *self = calloc(1, sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    vs_regions_init(&self->regions, config);

    /* Where a rule needs a limit and there is none, JAX's default stands in: 75% of the card. */
    uint64_t stated = stated_limit(config);
    uint64_t nominal = stated ? stated : config->device->properties.total_memory / 4 * 3;
    nominal = vs_min(nominal, VS_SIZE_LIMIT);
    bool preallocates = config->values[PREALLOCATE].flag;
    self->limit = stated || preallocates ? nominal : VS_SIZE_LIMIT;
    self->next_region =
        vs_round_up(preallocates ? self->limit : vs_min(self->limit, FIRST_REGION), ALIGNMENT);
    self->max_padding = fraction > 0 ? (uint64_t)(fraction * (double)nominal) : DEFAULT_MAX_PADDING;
    self->collects_garbage = config->values[GARBAGE_COLLECTION].flag;
    self->has_streams = config->stream_count > 1;
    *state = self;
    return VS_OK;
}

static void destroy(void *state)
{
    bfc *self = state;
    vs_free_set_clear(&self->free);
    vs_regions_clear(&self->regions);
    free(self);
}

/* The size to try after the driver refused `size`. The real one computes in single precision. */
static uint64_t back_off(uint64_t size)
{
    uint64_t smaller = vs_round_up((uint64_t)((float)size * 0.9F), ALIGNMENT);
    return vs_min(smaller, size - ALIGNMENT);
}

static vs_status extend(bfc *self, uint64_t size, vs_block **block)
{
    uint64_t left = vs_round_down(self->limit - self->regions.held, ALIGNMENT);
    if (size > left)
        return VS_DEVICE_FULL;
    bool was_large_enough = self->next_region >= size;
    while (self->next_region < size)
        self->next_region *= 2;

    vs_status status = VS_DEVICE_FULL;
    uint64_t region = vs_min(self->next_region, left);
    for (; status == VS_DEVICE_FULL && region >= size; region = back_off(region))
        status = vs_regions_grow(&self->regions, &self->free, region, block);
    if (status == VS_OK && was_large_enough)
        self->next_region = vs_min(self->next_region * 2, VS_SIZE_LIMIT);
    return status;
}

static vs_status extend_or_collect(bfc *self, uint64_t size, vs_block **block)
{
    vs_status status = extend(self, size, block);
    if (status != VS_DEVICE_FULL || !self->collects_garbage)
        return status;
    uint64_t idle = vs_regions_idle(&self->regions);
    if (idle == 0 || size > self->limit - self->regions.held + idle)
        return VS_DEVICE_FULL;
    self->regions.counters.retries++;
    VS_TRY(vs_regions_shrink(&self->regions, &self->free, 0));
    return extend(self, size, block);
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    bfc *self = state;
    uint64_t size = vs_round_up(request->size, ALIGNMENT);
    if (self->has_streams)
        VS_TRY(vs_device_order(self->regions.device, request->stream));
    vs_block *block = vs_free_set_best_fit(&self->free, size);
    if (!block)
        VS_TRY(extend_or_collect(self, size, &block));
    if (block->size - size < vs_min(size, self->max_padding))
        size = block->size;
    return vs_regions_take(&self->regions, &self->free, block, size, placement);
}

static vs_status free_block(void *state, vs_handle block, vs_stream stream)
{
    bfc *self = state;
    (void)stream;
    vs_regions_give(&self->regions, &self->free, block.pointer);
    return VS_OK;
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    const bfc *self = state;
    *counters = self->regions.counters;
}

static void walk(void *state, const vs_walker *walker)
{
    const bfc *self = state;
    vs_heap_walk(&self->regions.heap, NULL, walker);
}

const vs_policy vs_bfc_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .name = "bfc",
    .summary = "best fit with coalescing, the allocator of TensorFlow, XLA and JAX",
    .checked_against = "the BFCAllocator binary of TensorFlow 2.22.0: the same address and pool "
                       "size after every request",
    .options = options,
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .counters = read_counters,
    .walk = walk,
};
