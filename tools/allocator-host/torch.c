/* PyTorch's own allocator as a policy. The size of each block, and whether a call flushed the
 * cache, are read from the allocator's statistics after the call. */
#include "base/arith.h"
#include "base/text.h"
#include "host.h"

static struct {
    const vs_bridge *bridge;
    vs_device *device;
    vs_lanes lanes;
    vs_bridge_stats stats; /* after the last call */
    uint64_t retries;
    vs_map pending; /* from a block's address to its event */
    const char *caveat;
} torch;

static vs_status check(const char *thrown)
{
    if (!thrown)
        return VS_OK;
    return vs_fail(vs_host.error, VS_POLICY_FAULT, "PyTorch says: %.*s", (int)strcspn(thrown, "\n"),
                   thrown);
}

/* Ends a call into the binary. A fault of the device explains whatever PyTorch then threw. */
static vs_status conclude(const char *thrown)
{
    const char *thrown_by_stats = thrown ? NULL : torch.bridge->read_stats(&torch.stats);
    vs_host_cross();
    VS_TRY(vs_host.driver->settle());
    return check(thrown ? thrown : thrown_by_stats);
}

/* The moment before a call that may flush. */
typedef struct mark {
    vs_bridge_stats stats;
    vs_virtual_counts driver;
} mark;

static mark begin_call(void)
{
    vs_host_cross();
    return (mark){torch.stats, *vs_host.driver->counts};
}

/* A flush counts as a wait even when nothing is pending, but the driver then sees no call.
 * `flushes` is for the releases that do not count them. */
static vs_status add_empty_waits(const mark *before, uint64_t flushes)
{
    if (!torch.bridge->flush_waits)
        return VS_OK;
    if (torch.stats.sync_all_streams != VS_BRIDGE_UNCOUNTED)
        flushes = torch.stats.sync_all_streams - before->stats.sync_all_streams;
    for (uint64_t seen = vs_host.driver->counts->waits - before->driver.waits; seen < flushes;
         seen++)
        VS_TRY(torch.device->wait(torch.device, NULL, 0));
    return VS_OK;
}

static const char *find_caveat(const vs_policy_config *config)
{
    if (config->pool_count > 1 && !torch.bridge->has_pools)
        return "This build has no private pools; their requests go to the default pool.";
    for (vs_pool pool = 1; pool < config->pool_count; pool++)
        if (config->pools[pool].flags & VS_POOL_CUSTOM_ALLOCATOR)
            return "A MemPool had an allocator of its own; the default one stands in for it.";
    return NULL;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    vs_host.error = config->error;
    torch.device = config->device;
    *state = &torch;
    VS_TRY(vs_lanes_plan(vs_host.job.pass.gpu, &torch.lanes, config->error));
    VS_TRY(vs_torch_start(config->device, torch.lanes.count, &torch.bridge, config->error));
    torch.caveat = find_caveat(config);
    vs_host_cross();
    return conclude(NULL);
}

static void destroy(void *state)
{
    (void)state;
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    (void)state;
    uint64_t address = 0;
    vs_host.progress->allocations++;
    mark before = begin_call();
    const char *thrown =
        torch.bridge->allocate(request->size, request->stream, request->pool, &address);
    bool is_full = thrown && (strstr(thrown, "out of memory") || strstr(thrown, "OOM"));
    VS_TRY(conclude(is_full ? NULL : thrown));

    /* Before 1.4 nothing counts retries, and there is one after any refusal. */
    uint64_t retries = torch.stats.retries == VS_BRIDGE_UNCOUNTED
                           ? vs_host.driver->counts->refusals > before.driver.refusals
                           : torch.stats.retries - before.stats.retries;
    torch.retries += retries;
    VS_TRY(add_empty_waits(&before, retries));
    if (is_full)
        return VS_DEVICE_FULL;
    *placement = (vs_placement){
        address, torch.stats.allocated - before.stats.allocated, {.number = address}};
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle block, vs_stream stream)
{
    (void)state;
    (void)stream;
    vs_host_cross();
    return conclude(torch.bridge->free(block.number));
}

static vs_status defer_free(void *state, vs_handle block, vs_stream user, vs_event_id event)
{
    (void)user;
    if (!vs_map_put(&torch.pending, block.number, event))
        return vs_fail_no_memory(vs_host.error);
    vs_host_cross();
    VS_TRY(conclude(torch.bridge->record_stream(block.number, vs_lanes_next(&torch.lanes))));
    vs_host.driver->expect_event(event);
    vs_status status = free_block(state, block, 0);
    vs_host.driver->expect_event(VS_VIRTUAL_NO_EVENT);
    return status;
}

static vs_status complete_free(void *state, vs_handle block)
{
    (void)state;
    uint32_t event = vs_map_take(&torch.pending, block.number);
    if (event != VS_NONE)
        vs_host.driver->complete_event(event);
    return VS_OK;
}

static vs_status flush(void *state, vs_pool pool)
{
    (void)state;
    if (pool != 0 && !torch.bridge->empties_one_pool) {
        torch.caveat = "The program emptied one pool, which this release cannot be told to do.";
        return VS_OK;
    }
    mark before = begin_call();
    VS_TRY(conclude(torch.bridge->empty_cache(pool)));
    return add_empty_waits(&before, 1);
}

static vs_status change_pool(void *state, vs_pool pool, vs_pool_change change)
{
    (void)state;
    if (pool == 0 || !torch.bridge->has_pools)
        return VS_OK;
    vs_host_cross();
    if (change == VS_POOL_ABANDON)
        return conclude(torch.bridge->abandon_pool(pool));
    return conclude(change == VS_POOL_ENTER ? torch.bridge->enter_pool(pool)
                                            : torch.bridge->leave_pool(pool));
}

static void counters(void *state, vs_policy_counters *result)
{
    (void)state;
    result->retries = torch.retries;
    result->caveat = torch.caveat;
    if (torch.stats.peak_inactive_split != VS_BRIDGE_UNCOUNTED)
        result->peak_inactive_split = torch.stats.peak_inactive_split;
}

const vs_policy vs_hosted_torch = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .name = "torch-binary",
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .defer_free = defer_free,
    .complete_free = complete_free,
    .flush = flush,
    .change_pool = change_pool,
    .counters = counters,
};

static bool add_figure(vs_pass_result *result, const char *name, uint64_t number, const char *text)
{
    vs_measurement figure = {.number = number};
    (void)snprintf(figure.name, sizeof figure.name, "torch_%s", name);
    (void)vs_copy_text(figure.text, sizeof figure.text, text);
    return number == VS_BRIDGE_UNCOUNTED || VS_PUSH(&result->measurements, figure);
}

vs_status vs_torch_report(vs_pass_result *result, vs_error *error)
{
    const vs_bridge_stats *stats = &torch.stats;
    const struct {
        const char *name; /* that of the metric which should equal it */
        uint64_t number;
    } figures[] = {
        {"peak_requested", stats->peak_requested},
        {"peak_allocated", stats->peak_allocated},
        {"peak_active", stats->peak_active},
        {"peak_reserved", stats->peak_reserved},
        {"peak_inactive_split", stats->peak_inactive_split},
        {"final_allocated", stats->allocated},
        {"final_reserved", stats->reserved},
        {"device_allocs", stats->device_allocs},
        {"device_frees", stats->device_frees},
        {"retries", stats->retries},
        {"sync_all_streams", stats->sync_all_streams},
    };
    /* Some releases open the real driver by name for expandable segments, if it is loaded. */
    if (stats->peak_reserved > 0 && result->metrics.peak_reserved == 0)
        return vs_fail(error, VS_POLICY_FAULT,
                       "this PyTorch went to the real driver by itself, where its calls cannot be "
                       "counted; use the `torch` model of its release");
    if (*torch.bridge->version && !add_figure(result, "version", 0, torch.bridge->version))
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < VS_COUNT_OF(figures); i++)
        if (!add_figure(result, figures[i].name, figures[i].number, ""))
            return vs_fail_no_memory(error);
    return VS_OK;
}
