/* A plugin for tests. It gives each request a driver allocation of its own. The `fault` option
 * makes it break one rule on the third request, and each macro below spoils its table. */
#include <stdlib.h>
#include <string.h>

#include <vramsim/policy.h>

#ifndef ABI
#define ABI VS_POLICY_ABI
#endif
#ifndef SIZE
#define SIZE sizeof(vs_policy)
#endif
#ifndef OVERRIDE
#define OVERRIDE
#endif

enum {
    FAULT,
    PADDING
};
enum {
    FAULTY_REQUEST = 3,
    MOST_REQUESTS = 8
};

static const vs_option options[] = {
    [FAULT] = {"fault", VS_OPTION_TEXT, "none", "the rule to break"},
    [PADDING] = {"padding", VS_OPTION_SIZE, "0", "added to each request", .maximum = VS_GIB},
    {0},
};

typedef struct faulty {
    vs_policy_config config;
    unsigned requests;
    vs_placement blocks[MOST_REQUESTS];
} faulty;

static bool commits(const faulty *self, const char *fault)
{
    return self->requests == FAULTY_REQUEST && strcmp(self->config.values[FAULT].text, fault) == 0;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    faulty *self = calloc(1, sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    self->config = *config;
    *state = self;
    return VS_OK;
}

static vs_status misuse_the_device(const faulty *self, uint64_t address)
{
    vs_device *device = self->config.device;
    if (commits(self, "frees-live-memory"))
        return device->free(device, self->blocks[0].address);
    if (commits(self, "frees-a-stranger"))
        return device->free(device, address + VS_KIB);
    if (commits(self, "maps-unreserved"))
        return device->map(device, 2 * VS_MIB, 2 * VS_MIB, 2 * VS_MIB);
    if (commits(self, "gives-up"))
        return vs_fail(self->config.error, VS_POLICY_FAULT, "the plugin's own words");
    return VS_OK;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    faulty *self = state;
    vs_device *device = self->config.device;
    uint64_t size = request->size + self->config.values[PADDING].number;
    uint64_t address = 0;
    if (self->requests == MOST_REQUESTS)
        return VS_DEVICE_FULL;
    VS_TRY(device->allocate(device, size, &address));
    *placement = (vs_placement){address, size, {.number = address}};
    self->blocks[self->requests++] = *placement;

    if (commits(self, "overlaps"))
        placement->address = self->blocks[0].address;
    if (commits(self, "falls-short"))
        placement->size = request->size - 1;
    if (commits(self, "overruns"))
        placement->size = size + 4 * VS_MIB;
    if (commits(self, "invents-memory"))
        placement->address = VS_GIB;
    return misuse_the_device(self, address);
}

static vs_status free_block(void *state, vs_handle block, vs_stream stream)
{
    const faulty *self = state;
    (void)stream;
    return self->config.device->free(self->config.device, block.number);
}

/* The callbacks below are used only where OVERRIDE names them. */

/* For traces that free nothing. */
__attribute__((unused)) static void walk(void *state, const vs_walker *walker)
{
    const faulty *self = state;
    for (unsigned i = commits(self, "hides-a-segment"); i < self->requests; i++) {
        const vs_placement *held = &self->blocks[i];
        walker->segment(walker->context, &(vs_segment_info){held->address, held->size});
        vs_block_info block = {held->address, held->size - commits(self, "leaves-a-gap"), 0,
                               commits(self, "loses-a-block") ? VS_BLOCK_FREE : VS_BLOCK_LIVE};
        walker->block(walker->context, &block);
    }
}

__attribute__((unused)) static vs_status free_too_soon(void *state, vs_handle block, vs_stream user,
                                                       vs_event_id event)
{
    (void)event;
    return free_block(state, block, user);
}

__attribute__((unused)) static vs_status complete_nothing(void *state, vs_handle block)
{
    (void)state, (void)block;
    return VS_OK;
}

VS_PLUGIN = {.abi = ABI,
             .size = SIZE,
             .name = "faulty",
             .summary = "breaks rules on request",
             .options = options,
             .create = create,
             .destroy = free,
             .allocate = allocate,
             .free = free_block,
             OVERRIDE};
