/* `cuda-async` on a real GPU: the driver's own pool in place of the model of it. */
#include "base/arith.h"
#include "base/text.h"
#include "replay/gpu/gpu_meter.h"

#define ALIGNMENT 512

typedef struct real_pool {
    vs_gpu_meter *meter;
    vs_device *device;
    uint64_t limit;
    uint64_t requested;
    uint64_t booked_at; /* the base of the range in which reserved bytes are booked */
    uint64_t reserved;  /* as booked */
    vs_slab records;
    vs_tree blocks; /* key: address; tie: the size requested */
} real_pool;

static uint64_t release_threshold(const vs_loaded_policy *loaded)
{
    const vs_option *options = loaded->table.options;
    for (size_t i = 0; options && options[i].name; i++) {
        if (vs_equal(options[i].name, "release_threshold"))
            return loaded->values[i].number;
    }
    return UINT64_MAX;
}

vs_status vs_real_pool_create(vs_card *card, const vs_loaded_policy *loaded, vs_cu_handle *pool)
{
    uint64_t threshold = release_threshold(loaded);
    vs_cu_word first = 0;
    VS_TRY(vs_cu_find_pool_calls(&card->api, card->error));
    VS_TRY(VS_CARD_CALL(card, cuMemPoolCreate, pool, &card->memory));
    VS_TRY(VS_CARD_CALL(card, cuMemAllocFromPoolAsync, &first, 1, *pool, NULL));
    VS_TRY(VS_CARD_CALL(card, cuMemFreeAsync, first, NULL));
    VS_TRY(vs_card_synchronize(card, VS_ALL_STREAMS));
    VS_TRY(VS_CARD_CALL(card, cuMemPoolTrimTo, *pool, 0));
    return VS_CARD_CALL(card, cuMemPoolSetAttribute, *pool, VS_CU_POOL_RELEASE_THRESHOLD,
                        &threshold);
}

/* Tells the device of any change in what the pool says that it has reserved. */
static vs_status book(real_pool *self)
{
    vs_gpu_meter *meter = self->meter;
    vs_device *device = self->device;
    uint64_t before = self->reserved;
    uint64_t start = vs_nanoseconds();
    VS_TRY(VS_CARD_CALL(meter->card, cuMemPoolGetAttribute, meter->pool, VS_CU_POOL_RESERVED,
                        &self->reserved));
    meter->reading_ns += vs_nanoseconds() - start;
    uint64_t after = self->reserved;
    if (after > before)
        return device->map(device, self->booked_at + before, after - before, after - before);
    return after < before ? device->unmap(device, self->booked_at + after, before - after) : VS_OK;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    uint64_t booked_at = 0;
    VS_TRY(config->device->reserve(config->device, VS_SIZE_LIMIT, &booked_at));
    real_pool *self = malloc(sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    *self = (real_pool){
        .meter = vs_gpu_meter_of(config->device),
        .device = config->device,
        .limit = config->limit ? config->limit : UINT64_MAX,
        .booked_at = booked_at,
        .records.record_size = sizeof(vs_node),
    };
    *state = self;
    return VS_OK;
}

static void destroy(void *state)
{
    real_pool *self = state;
    const vs_cu_api *api = &self->meter->card->api;
    for (vs_node *node = vs_tree_first(&self->blocks); node; node = vs_tree_next(node))
        (void)api->cuMemFreeAsync(node->key, NULL);
    vs_slab_clear(&self->records);
    free(self);
}

/* The limit is on the bytes requested, as in PyTorch's backend. */
static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    real_pool *self = state;
    vs_card *card = self->meter->card;
    if (request->size > self->limit - self->requested)
        return VS_DEVICE_FULL;
    vs_node *block = vs_slab_take(&self->records);
    if (!block)
        return vs_fail_no_memory(card->error);

    vs_cu_word address = 0;
    uint64_t start = vs_nanoseconds();
    vs_status status = VS_CARD_CALL(card, cuMemAllocFromPoolAsync, &address, request->size,
                                    self->meter->pool, card->streams.items[request->stream]);
    self->meter->pool_ns += vs_nanoseconds() - start;
    if (status == VS_OK) {
        *block = (vs_node){.key = address, .tie = request->size};
        vs_tree_insert(&self->blocks, block);
        self->requested += request->size;
        *placement = (vs_placement){address, vs_round_up(request->size, ALIGNMENT), {block}};
    } else {
        vs_slab_give(&self->records, block);
    }
    if (status == VS_OK || status == VS_DEVICE_FULL)
        VS_TRY(book(self));
    return status;
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    real_pool *self = state;
    vs_card *card = self->meter->card;
    vs_node *block = handle.pointer;
    vs_cu_word address = block->key;
    self->requested -= block->tie;
    vs_tree_remove(&self->blocks, block);
    vs_slab_give(&self->records, block);

    uint64_t start = vs_nanoseconds();
    vs_status status = VS_CARD_CALL(card, cuMemFreeAsync, address, card->streams.items[stream]);
    self->meter->pool_ns += vs_nanoseconds() - start;
    return vs_card_require(card, status);
}

static vs_status trim(void *state, uint64_t keep)
{
    real_pool *self = state;
    vs_gpu_meter *meter = self->meter;
    uint64_t start = vs_nanoseconds();
    VS_TRY(vs_card_synchronize(meter->card, VS_ALL_STREAMS));
    VS_TRY(VS_CARD_CALL(meter->card, cuMemPoolTrimTo, meter->pool, keep));
    meter->pool_ns += vs_nanoseconds() - start;
    return book(self);
}

static vs_status flush(void *state, vs_pool pool)
{
    return pool == 0 ? trim(state, 0) : VS_OK;
}

/* The metered policy has waited already, which is when the pool goes down to its threshold. */
static vs_status synchronize(void *state, vs_stream stream)
{
    (void)stream;
    return book(state);
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    const real_pool *self = state;
    if (self->meter->painter)
        counters->caveat = "The waits of --touch let the driver's pool reuse memory sooner than it "
                           "would in the program.";
}

const vs_policy vs_real_pool_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .name = "cuda-async",
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .flush = flush,
    .trim = trim,
    .synchronize = synchronize,
    .counters = read_counters,
};
