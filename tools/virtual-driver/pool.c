/* One stream-ordered pool at a time. The `cuda-async` policy does its placing. */
#include "base/array.h"
#include "base/map.h"
#include "replay/loaded_policy.h"
#include "state.h"

enum {
    ATTRIBUTE_RELEASE_THRESHOLD = 4,
    ATTRIBUTE_RESERVED = 5
};

static struct CUmemPoolHandle_st {
    const vs_policy *policy;
    void *state; /* NULL while there is no pool */
    vs_error error;
    uint64_t release_threshold;
    VS_ARRAY(vs_handle) blocks;
    vs_map block_at;
} the_pool;

static CUresult create(vs_device *device)
{
    static const vs_option_value keep_everything[VS_OPTION_LIMIT] = {{.number = UINT64_MAX}};
    if (the_pool.state)
        vs_virtual_unsimulated("a second memory pool");
    the_pool = (struct CUmemPoolHandle_st){.policy = vs_policy_named("cuda-async")};
    vs_policy_config config = {device, &the_pool.error, keep_everything, "", "", .stream_count = 1};
    return vs_virtual_result(the_pool.policy->create(&config, &the_pool.state));
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const void *properties)
{
    (void)properties;
    *pool = &the_pool;
    return vs_virtual_leave(create(vs_virtual_enter()));
}

static bool exists(CUmemoryPool pool)
{
    return pool == &the_pool && pool->state;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    vs_virtual_enter();
    if (!exists(pool) || pool->block_at.count > 0)
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    CUresult result = cuMemPoolTrimTo(pool, 0);
    pool->policy->destroy(pool->state);
    pool->state = NULL;
    free(pool->blocks.items);
    vs_map_clear(&pool->block_at);
    return vs_virtual_leave(result);
}

static void count_segment(void *context, const vs_segment_info *segment)
{
    *(uint64_t *)context += segment->size;
}

static void ignore_block(void *context, const vs_block_info *block)
{
    (void)context;
    (void)block;
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, int attribute, void *value)
{
    if (attribute != ATTRIBUTE_RESERVED)
        vs_virtual_unsimulated("cuMemPoolGetAttribute for anything but reserved bytes");
    vs_virtual_enter();
    if (!exists(pool))
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    *(uint64_t *)value = 0;
    pool->policy->walk(pool->state, &(vs_walker){value, count_segment, ignore_block});
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, int attribute, void *value)
{
    if (attribute != ATTRIBUTE_RELEASE_THRESHOLD)
        vs_virtual_unsimulated("cuMemPoolSetAttribute for anything but the release threshold");
    vs_virtual_enter();
    if (!exists(pool))
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    pool->release_threshold = *(uint64_t *)value;
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t kept)
{
    vs_virtual_enter();
    if (!exists(pool))
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    return vs_virtual_leave(vs_virtual_result(pool->policy->trim(pool->state, kept)));
}

/* A threshold above 0 keeps everything. */
CUresult vs_virtual_trim_pool(void)
{
    bool releases = the_pool.state && the_pool.release_threshold == 0;
    return releases ? cuMemPoolTrimTo(&the_pool, 0) : CUDA_SUCCESS;
}

static vs_status allocate(CUmemoryPool pool, uint64_t size, CUdeviceptr *address)
{
    vs_placement placement;
    if (size >= VS_SIZE_LIMIT)
        return VS_DEVICE_FULL;
    VS_TRY(pool->policy->allocate(pool->state, &(vs_request){size}, &placement));
    *address = placement.address;
    bool listed = vs_map_put(&pool->block_at, *address, (uint32_t)pool->blocks.count) &&
                  VS_PUSH(&pool->blocks, placement.handle);
    return listed ? VS_OK : VS_NO_MEMORY;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    (void)stream;
    vs_virtual_enter();
    vs_virtual_order_streams();
    CUresult result = exists(pool) && size > 0 ? vs_virtual_settle() : CUDA_ERROR_INVALID_VALUE;
    if (result == CUDA_SUCCESS)
        result = vs_virtual_result(allocate(pool, size, address));
    return vs_virtual_leave(result);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    (void)stream;
    vs_virtual_enter();
    uint32_t index = vs_map_take(&the_pool.block_at, address);
    if (index == VS_NONE)
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    vs_status status = the_pool.policy->free(the_pool.state, the_pool.blocks.items[index], 0);
    return vs_virtual_leave(vs_virtual_result(status));
}
