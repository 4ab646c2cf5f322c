/* A CUDAPluggableAllocator library as a policy. As in PyTorch, it is told of nothing but
 * allocations and frees, and a free names the size and stream of the allocation. */
#include "host.h"

typedef void *allocate_function(size_t size, int device, void *stream);
typedef void free_function(void *pointer, size_t size, int device, void *stream);

typedef struct block {
    void *pointer;
    size_t size;
    void *stream;
} block;

static allocate_function *library_allocate;
static free_function *library_free;
static void **streams;

static vs_status find_functions(void *library, vs_error *error)
{
    void *function;
    VS_TRY(vs_host_find(library, vs_host.job.binary.allocate_name, &function, error));
    library_allocate = (allocate_function *)function;
    VS_TRY(vs_host_find(library, vs_host.job.binary.free_name, &function, error));
    library_free = (free_function *)function;
    return VS_OK;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    void *library;
    VS_TRY(vs_host_load(config->device, &library, config->error));
    VS_TRY(find_functions(library, config->error));
    streams = (void **)vs_zeroed(config->stream_count, sizeof *streams);
    if (!streams)
        return vs_fail_no_memory(config->error);
    for (uint32_t i = 1; i < config->stream_count; i++)
        streams[i] = vs_host.driver->new_stream();
    vs_host.error = config->error;
    *state = &vs_host;
    return vs_host.driver->settle();
}

static void destroy(void *state)
{
    (void)state;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    (void)state;
    void *stream = streams[request->stream];
    vs_host.progress->allocations++;
    vs_host_cross();
    void *pointer = library_allocate(request->size, 0, stream);
    vs_host_cross();
    VS_TRY(vs_host.driver->settle());
    if (!pointer)
        return VS_DEVICE_FULL;
    block *given = malloc(sizeof *given);
    if (!given)
        return vs_fail_no_memory(vs_host.error);
    *given = (block){pointer, request->size, stream};
    *placement = (vs_placement){(uintptr_t)pointer, request->size, {.pointer = given}};
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    (void)state;
    (void)stream;
    block *freed = handle.pointer;
    vs_host_cross();
    library_free(freed->pointer, freed->size, 0, freed->stream);
    vs_host_cross();
    free(freed);
    return vs_host.driver->settle();
}

const vs_policy vs_hosted_pluggable = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .name = "pluggable",
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
};
