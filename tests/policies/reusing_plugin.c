/* A plugin for tests. It has one region, gives it to every request, and releases it at a flush.
 * The option `waits` says what it does before each request. */
#include <stdlib.h>
#include <string.h>

#include <vramsim/policy.h>

static const vs_option options[] = {
    {"waits", VS_OPTION_TEXT, "never", "never, host, stream, stream0, driver or event"},
    {0},
};

typedef struct reusing {
    vs_device *device;
    const char *waits;
    uint64_t region;
    vs_event_id event;
    bool is_pending;
} reusing;

static vs_status create(const vs_policy_config *config, void **state)
{
    reusing *self = malloc(sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    *self = (reusing){config->device, config->values[0].text};
    *state = self;
    return VS_OK;
}

static vs_status wait_as_told(const reusing *self, vs_stream stream)
{
    vs_device *device = self->device;
    if (strcmp(self->waits, "host") == 0)
        return device->wait(device, NULL, 0);
    if (strcmp(self->waits, "stream") == 0)
        return vs_device_order(device, stream);
    if (strcmp(self->waits, "stream0") == 0)
        return vs_device_order(device, 0);
    if (strcmp(self->waits, "event") == 0 && self->is_pending)
        return device->wait(device, &self->event, 1);
    if (strcmp(self->waits, "driver") != 0)
        return VS_OK;
    uint64_t other = 0;
    VS_TRY(device->allocate(device, 1, &other));
    return device->free(device, other);
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    reusing *self = state;
    VS_TRY(wait_as_told(self, request->stream));
    if (!self->region)
        VS_TRY(self->device->allocate(self->device, 3 * VS_MIB, &self->region));
    *placement = (vs_placement){self->region, request->size};
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle block, vs_stream stream)
{
    (void)state, (void)block, (void)stream;
    return VS_OK;
}

static vs_status defer_free(void *state, vs_handle block, vs_stream user, vs_event_id event)
{
    (void)block, (void)user;
    reusing *self = state;
    self->event = event;
    self->is_pending = true;
    return VS_OK;
}

static vs_status complete_free(void *state, vs_handle block)
{
    (void)block;
    ((reusing *)state)->is_pending = false;
    return VS_OK;
}

static vs_status flush(void *state, vs_pool pool)
{
    (void)pool;
    reusing *self = state;
    uint64_t region = self->region;
    self->region = 0;
    return self->device->free(self->device, region);
}

VS_PLUGIN = {.abi = VS_POLICY_ABI,
             .size = sizeof(vs_policy),
             .name = "reusing",
             .options = options,
             .create = create,
             .destroy = free,
             .allocate = allocate,
             .free = free_block,
             .defer_free = defer_free,
             .complete_free = complete_free,
             .flush = flush};
