/* The pool_memory_resource of RMM, the RAPIDS memory manager.
 *
 * Each stream has a free list, and a block joins the list of the stream that frees it. A stream
 * that finds nothing in its own list borrows from the others, then absorbs them, and only then
 * grows the pool.
 */
#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "blocks/regions.h"
#include "blocks/stream_sets.h"

#define ALIGNMENT UINT64_C(256)

enum {
    INITIAL_SIZE,
    MAXIMUM_SIZE,
    PREALLOCATE
};

static const vs_option options[] = {
    [INITIAL_SIZE] = {"initial_size", VS_OPTION_SIZE, "0", "taken from the driver at the start",
                      .maximum = VS_SIZE_LIMIT},
    [MAXIMUM_SIZE] = {"maximum_size", VS_OPTION_SIZE, "0",
                      "the most that it may hold; 0 is no maximum", .maximum = VS_SIZE_LIMIT},
    [PREALLOCATE] = {"preallocate", VS_OPTION_BOOL, "False",
                     "start with half of the free memory, as Python's pool does by default"},
    {0},
};

static const vs_release releases[] = {
    {"26.08", "26.08", "fails at the maximum, even with idle regions", false},
    {"26.10", "26.10", "releases idle regions at the maximum", true},
};

typedef struct rmm_pool {
    vs_regions regions;
    uint64_t initial_size; /* 0 once it has been taken */
    uint64_t maximum_size;
    bool releases_at_maximum;
    vs_stream_sets lists;
} rmm_pool;

static vs_status check_options(const vs_option_value *values, vs_error *error)
{
    for (size_t i = INITIAL_SIZE; i <= MAXIMUM_SIZE; i++) {
        if (values[i].number % ALIGNMENT != 0)
            return vs_fail(error, VS_BAD_INPUT,
                           "rmm-pool: %s must be a multiple of 256 bytes, not %" PRIu64,
                           options[i].name, values[i].number);
    }
    if (values[MAXIMUM_SIZE].number && values[INITIAL_SIZE].number > values[MAXIMUM_SIZE].number)
        return vs_fail(error, VS_BAD_INPUT, "rmm-pool: initial_size is above maximum_size");
    if (values[PREALLOCATE].flag && values[INITIAL_SIZE].number)
        return vs_fail(error, VS_BAD_INPUT, "rmm-pool: give initial_size or preallocate, not both");
    return VS_OK;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    VS_TRY(check_options(config->values, config->error));
    uint64_t initial_size = config->values[INITIAL_SIZE].number;
    if (config->values[PREALLOCATE].flag)
        initial_size = vs_round_down(config->device->available(config->device) / 2, ALIGNMENT);
    rmm_pool *self = malloc(sizeof *self);
    vs_stream_sets lists;
    if (!vs_stream_sets_init(&lists, config->stream_count) || !self) {
        free(self);
        vs_stream_sets_clear(&lists);
        return vs_fail_no_memory(config->error);
    }
    *self = (rmm_pool){.initial_size = initial_size,
                       .maximum_size = config->values[MAXIMUM_SIZE].number,
                       .releases_at_maximum = !vs_equal(config->version, releases[0].name),
                       .lists = lists};
    vs_regions_init(&self->regions, config);
    const vs_device_properties *card = &config->device->properties;
    if (config->values[PREALLOCATE].flag && card->capacity == 0 && card->total_is_assumed)
        self->regions.counters.caveat =
            "the pool takes half of a card whose size is unknown; give --capacity";
    *state = self;
    return VS_OK;
}

static void destroy(void *state)
{
    rmm_pool *self = state;
    vs_regions_clear(&self->regions);
    vs_stream_sets_clear(&self->lists);
    free(self);
}

/* Put off until the first request, so that a card too small for it is an out-of-memory result. */
static vs_status take_initial_region(rmm_pool *self)
{
    vs_block *block = NULL;
    if (self->maximum_size && self->initial_size > self->maximum_size)
        return vs_fail(
            self->regions.error, VS_BAD_INPUT,
            "rmm-pool: half of the free memory is above maximum_size, which RMM refuses");
    VS_TRY(vs_regions_grow(&self->regions, vs_stream_sets_open(&self->lists, 0), self->initial_size,
                           &block));
    self->initial_size = 0;
    return VS_OK;
}

/* RMM visits the other lists in the order of their CUDA event handles, which no trace holds. */
static void note_if_order_matters(rmm_pool *self, vs_stream own)
{
    uint32_t lenders = 0;
    VS_EACH_STREAM_WITH_BLOCKS (stream, &self->lists)
        lenders += stream != own;
    if (lenders > 1)
        self->regions.counters.caveat =
            "a stream could borrow from several others, and RMM's order among them is not recorded";
}

/* Searches the other streams' lists. `*list` starts as the requester's own, and ends as the one
 * that holds the block. */
static vs_block *borrow(rmm_pool *self, vs_stream own, vs_free_set **list, uint64_t size)
{
    vs_stream_sets *lists = &self->lists;
    if (!self->regions.counters.caveat)
        note_if_order_matters(self, own);
    vs_stream lender = vs_stream_sets_find(lists, 0, size);
    if (lender < lists->count) {
        *list = &lists->sets[lender];
        return vs_free_set_best_fit(*list, size);
    }
    VS_EACH_STREAM_WITH_BLOCKS (other, lists) {
        if (other == own)
            continue;
        vs_regions_merge_sets(&self->regions, vs_stream_sets_open(lists, own), &lists->sets[other]);
        vs_block *block = vs_free_set_best_fit(*list, size);
        if (block)
            return block;
    }
    return NULL;
}

/* What is left under the maximum. Halving leaves regions of odd sizes, and RMM rounds this up. */
static uint64_t bytes_left(const rmm_pool *self)
{
    return vs_round_up(vs_subtract_saturating(self->maximum_size, self->regions.held), ALIGNMENT);
}

/* Releases idle regions until `size` more bytes fit under the maximum. */
static vs_status release_idle_regions(rmm_pool *self, vs_free_set *list, uint64_t size)
{
    if (self->releases_at_maximum && size > bytes_left(self) && size <= self->maximum_size) {
        self->regions.counters.retries++;
        VS_TRY(vs_regions_shrink(&self->regions, list, self->maximum_size - size));
    }
    return size > bytes_left(self) ? VS_DEVICE_FULL : VS_OK;
}

static vs_status expand(rmm_pool *self, vs_free_set *list, uint64_t size, vs_block **block)
{
    uint64_t wanted = self->regions.held;
    if (self->maximum_size) {
        VS_TRY(release_idle_regions(self, list, size));
        wanted = bytes_left(self) / 2;
    }
    for (; wanted > size; wanted /= 2) {
        vs_status status = vs_regions_grow(&self->regions, list, wanted, block);
        if (status != VS_DEVICE_FULL)
            return status;
    }
    return vs_regions_grow(&self->regions, list, size, block);
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    rmm_pool *self = state;
    if (self->initial_size)
        VS_TRY(take_initial_region(self));
    uint64_t size = vs_round_up(request->size, ALIGNMENT);
    vs_free_set *list = &self->lists.sets[request->stream];
    vs_block *block = vs_free_set_best_fit(list, size);
    if (!block) {
        VS_TRY(vs_device_order(self->regions.device, request->stream));
        block = borrow(self, request->stream, &list, size);
    }
    if (!block)
        VS_TRY(expand(self, vs_stream_sets_open(&self->lists, request->stream), size, &block));
    return vs_regions_take(&self->regions, list, block, size, placement);
}

static vs_status free_block(void *state, vs_handle block, vs_stream stream)
{
    rmm_pool *self = state;
    vs_regions_give(&self->regions, vs_stream_sets_open(&self->lists, stream), block.pointer);
    return VS_OK;
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    const rmm_pool *self = state;
    *counters = self->regions.counters;
}

static void walk(void *state, const vs_walker *walker)
{
    const rmm_pool *self = state;
    vs_heap_walk(&self->regions.heap, NULL, walker);
}

static bool describe_release(size_t index, vs_release *release)
{
    if (index < VS_COUNT_OF(releases))
        *release = releases[index];
    return index < VS_COUNT_OF(releases);
}

const vs_policy vs_rmm_pool_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_OMITS_NEWEST_VERSION,
    .name = "rmm-pool",
    .summary = "the pool_memory_resource of RAPIDS: best fit, with a free list for each stream",
    .checked_against = "librmm 26.10.0 on a stand-in runtime: the same address and pool size "
                       "after every request",
    .options = options,
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .counters = read_counters,
    .walk = walk,
    .release = describe_release,
};
