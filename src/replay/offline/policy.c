#include "replay/offline/policy.h"

#include "base/spans.h"

typedef struct offline {
    vs_offline_config given;
    vs_packing *own_packing; /* if none was given for this trace */
    const vs_offsets *offsets;
    uint32_t next_initial;
    uint64_t base; /* of its one reservation */
    uint64_t mapped;

    /* What was freed since the last wait and is still unused: by any stream, and by each. */
    vs_spans freed;
    vs_spans *freed_by;
    VS_ARRAY(vs_stream) freeing_streams;
} offline;

static void forget_frees(offline *self)
{
    VS_EACH (stream, &self->freeing_streams)
        vs_spans_clear(&self->freed_by[*stream]);
    self->freeing_streams.count = 0;
    vs_spans_clear(&self->freed);
}

static void destroy(void *state)
{
    offline *self = state;
    forget_frees(self);
    free(self->freeing_streams.items);
    free(self->freed_by);
    vs_packing_free(self->own_packing);
    free(self);
}

static vs_status choose_offsets(offline *self)
{
    const vs_policy_config *config = &self->given.config;
    const vs_packing *packing = self->given.packing;
    if (!packing || packing->gpu != self->given.gpu) {
        VS_TRY(vs_packing_new(self->given.gpu, &self->own_packing, config->error));
        packing = self->own_packing;
    }
    uint64_t capacity = config->device->properties.capacity;
    bool all_fit = capacity == 0 || packing->all.height <= vs_round_down(capacity, VS_PACKING_PAGE);
    self->offsets = all_fit || !packing->needed.of_allocation ? &packing->all : &packing->needed;
    return VS_OK;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    offline *self = malloc(sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    *self = (offline){*VS_OWNER(config, const vs_offline_config, config),
                      .freed_by = vs_zeroed(config->stream_count, sizeof(vs_spans))};
    vs_status status = self->freed_by ? choose_offsets(self) : vs_fail_no_memory(config->error);
    if (status != VS_OK)
        destroy(self);
    else
        *state = self;
    return status;
}

static vs_span span_of(const offline *self, uint32_t allocation)
{
    uint64_t size = self->given.gpu->allocations.items[allocation].size;
    return (vs_span){self->base + self->offsets->of_allocation[allocation],
                     vs_round_up(size, VS_PACKING_ALIGNMENT)};
}

/* Pages are mapped as the packing first reaches them, and stay. */
static vs_status map_up_to(offline *self, uint64_t end)
{
    vs_device *device = self->given.config.device;
    if (self->offsets->height >= VS_SIZE_LIMIT)
        return VS_DEVICE_FULL;
    if (!self->base)
        VS_TRY(device->reserve(device, vs_round_up(self->offsets->height, VS_PACKING_PAGE),
                               &self->base));
    uint64_t missing = vs_subtract_saturating(vs_round_up(end, VS_PACKING_PAGE), self->mapped);
    if (missing > 0)
        VS_TRY(device->map(device, self->base + self->mapped, missing, VS_PACKING_PAGE));
    self->mapped += missing;
    return VS_OK;
}

static bool was_freed_by_another(const offline *self, vs_span block, vs_stream stream)
{
    for (vs_span run = vs_spans_from(&self->freed, block.address);
         run.size > 0 && run.address < vs_span_end(block);
         run = vs_spans_from(&self->freed, vs_span_end(run))) {
        if (!vs_spans_cover(&self->freed_by[stream], vs_span_common(run, block)))
            return true;
    }
    return false;
}

static vs_status hand_over(offline *self, vs_span block, vs_stream stream)
{
    vs_device *device = self->given.config.device;
    if (was_freed_by_another(self, block, stream)) {
        forget_frees(self);
        return device->wait(device, NULL, 0);
    }
    return vs_spans_remove(&self->freed, block) && vs_spans_remove(&self->freed_by[stream], block)
               ? VS_OK
               : vs_fail_no_memory(self->given.config.error);
}

static uint32_t requested_allocation(offline *self)
{
    uint32_t event = *self->given.event;
    return event == VS_NONE ? self->next_initial++ : self->given.gpu->events.items[event].subject;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    offline *self = state;
    uint32_t allocation = requested_allocation(self);
    uint64_t offset = self->offsets->of_allocation[allocation];
    if (offset == VS_LEFT_OUT)
        return VS_DEVICE_FULL;
    VS_TRY(map_up_to(self, offset + request->size));
    vs_span block = span_of(self, allocation);
    *placement = (vs_placement){block.address, block.size, {.number = allocation}};
    return hand_over(self, block, request->stream);
}

static vs_status restore(void *state, const vs_request *request, uint64_t address,
                         vs_placement *placement)
{
    offline *self = state;
    uint32_t allocation = requested_allocation(self);
    if (self->offsets->of_allocation[allocation] == VS_LEFT_OUT ||
        span_of(self, allocation).address != address)
        return VS_DEVICE_FULL;
    vs_request own_size = {span_of(self, allocation).size, request->stream, request->pool};
    return allocate(state, &own_size, placement);
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    offline *self = state;
    if (self->given.config.stream_count == 1)
        return VS_OK;
    vs_span block = span_of(self, (uint32_t)handle.number);
    vs_spans *own = &self->freed_by[stream];
    bool is_listed = own->records.record_count > 0 || VS_PUSH(&self->freeing_streams, stream);
    return is_listed && vs_spans_add(own, block) && vs_spans_add(&self->freed, block)
               ? VS_OK
               : vs_fail_no_memory(self->given.config.error);
}

static vs_status synchronize(void *state, vs_stream stream)
{
    if (stream == VS_ALL_STREAMS)
        forget_frees(state);
    return VS_OK;
}

/* The packing has taken account of pools. */
static vs_status change_pool(void *state, vs_pool pool, vs_pool_change change)
{
    (void)state;
    (void)pool;
    (void)change;
    return VS_OK;
}

const vs_policy vs_offline_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_IGNORES_ADDRESSES,
    .name = "offline",
    .summary =
        "a packing made with the whole trace known: about the least that any allocator needs",
    .checked_against = "nothing real: no allocator knows the future",
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .synchronize = synchronize,
    .change_pool = change_pool,
    .restore = restore,
};
