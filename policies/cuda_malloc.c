/* No caching: every request is a cudaMalloc and every free a cudaFree. It shows what the tensors
 * cost with nothing but the driver's own rounding, and how many driver calls a cache saves. */
#include <vramsim/policy.h>

static vs_status create(const vs_policy_config *config, void **state)
{
    *state = config->device;
    return VS_OK;
}

static void destroy(void *state)
{
    (void)state;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    vs_device *device = state;
    VS_TRY(device->allocate(device, request->size, &placement->address));
    placement->size = request->size;
    placement->handle.number = placement->address;
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle block, vs_stream stream)
{
    (void)stream;
    vs_device *device = state;
    return device->free(device, block.number);
}

const vs_policy vs_cuda_malloc_policy = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .flags = VS_POLICY_IGNORES_ADDRESSES,
    .name = "cuda-malloc",
    .summary = "no caching: one driver call per allocation and per free",
    .checked_against = "the real driver's own figure of used memory, on an H200",
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
};
