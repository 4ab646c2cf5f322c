#include <math.h>

#include "base/arith.h"
#include "base/number.h"
#include "host.h"

/* Only the policy's options may configure the allocator, never the user's environment. */
static vs_status set_environment(const char *settings, vs_error *error)
{
    static const char *const names[] = {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF",
                                        "PYTORCH_ALLOC_CONF", "PYTORCH_NO_CUDA_MEMORY_CACHING"};
    for (size_t i = 0; i < VS_COUNT_OF(names); i++)
        (void)unsetenv(names[i]);
    if (*settings && setenv(names[0], settings, 1) != 0)
        return vs_fail_no_memory(error);
    return VS_OK;
}

/* The fraction that PyTorch will turn back into `limit` bytes. */
static double fraction_for(uint64_t limit, uint64_t total)
{
    double fraction = (double)limit / (double)total;
    while (fraction < 1 && (uint64_t)(fraction * (double)total) < limit)
        fraction = nextafter(fraction, 1);
    return fraction;
}

static vs_bridge_pool describe_pool(const vs_pool_info *pool)
{
    return (vs_bridge_pool){
        .id = {pool->id[0], pool->id[1]},
        .is_graph = pool->id[0] != 0,
        .no_split = pool->flags & VS_POOL_NO_SPLIT,
        .use_on_oom = pool->flags & VS_POOL_USE_ON_OOM,
    };
}

static vs_status start(const vs_bridge *bridge, uint32_t lane_count, uint64_t total,
                       vs_error *error)
{
    const vs_pass *pass = &vs_host.job.pass;
    vs_bridge_pool *pools = vs_zeroed(pass->gpu->pools.count, sizeof *pools);
    if (!pools)
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < pass->gpu->pools.count; i++)
        pools[i] = describe_pool(&pass->gpu->pools.items[i]);
    vs_host_cross();
    const char *thrown = bridge->start(&(vs_bridge_setup){
        .stream_count = (uint32_t)pass->gpu->streams.count + lane_count,
        .pool_count = (uint32_t)pass->gpu->pools.count,
        .pools = pools,
        .set_capture = vs_host.driver->set_capture,
    });
    if (!thrown && pass->limit != 0)
        thrown = bridge->set_memory_fraction(fraction_for(pass->limit, total));
    vs_host_cross();
    free(pools);
    return thrown ? vs_fail(error, VS_BAD_INPUT, "PyTorch says: %s", thrown) : VS_OK;
}

vs_status vs_torch_start(vs_device *device, uint32_t lane_count, const vs_bridge **bridge,
                         vs_error *error)
{
    const char *settings = vs_host.job.binary.settings;
    void *library;
    void *table;
    uint64_t total = device->properties.total_memory;
    /* Recent releases take a fraction of 1 for no limit at all. */
    if (vs_host.job.pass.limit >= total)
        return vs_fail(error, VS_BAD_INPUT,
                       "PyTorch's limit is a fraction of the card, so it must be below %s; give a "
                       "larger --total-memory",
                       VS_SIZE(total));
    VS_TRY(set_environment(settings, error));
    VS_TRY(vs_host_load(device, &library, error));
    VS_TRY(vs_host_find(library, VS_BRIDGE_SYMBOL, &table, error));
    *bridge = table;
    if (*settings && !(*bridge)->reads_settings)
        return vs_fail(error, VS_BAD_INPUT,
                       "this PyTorch would ignore '%s': its allocator has options from 1.10 on",
                       settings);
    vs_host.driver->set_runtime_version((*bridge)->cuda_version);
    return start(*bridge, lane_count, total, error);
}
