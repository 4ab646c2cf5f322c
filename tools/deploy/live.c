/* The life of a vs_live, and the calls that concern the whole GPU. */
#include "base/arith.h"
#include "state.h"

void vs_tally_add(vs_tally *tally, uint64_t amount)
{
    tally->current += amount;
    tally->added += amount;
    tally->peak = vs_max(tally->peak, tally->current);
}

void vs_tally_remove(vs_tally *tally, uint64_t amount)
{
    tally->current -= amount;
    tally->removed += amount;
}

vs_live *vs_live_open(const vs_loaded_policy *policy, int gpu, bool checks)
{
    vs_live *live = calloc(1, sizeof *live);
    if (!live)
        return NULL;
    live->loaded = policy;
    live->policy = &policy->table;
    live->gpu = live->streams[0].gpu = gpu;
    live->fraction = live->policy_fraction = 1;
    live->first_unused = VS_NONE;
    live->stream_count = 1;
    live->pool_count = VS_LIVE_CAPTURE_POOL + 1;
    live->pool_infos[VS_LIVE_CAPTURE_POOL].id[0] = UINT64_MAX;
    live->checks = checks || policy->library;
    live->names.streams.items = live->stream_handles;
    live->names.streams.count = VS_LIVE_STREAMS;
    live->names.pools.items = live->pool_infos;
    live->names.pools.count = VS_LIVE_POOLS;
    live->checker = (vs_checker){&live->driver, &live->names, &live->error, true};
    if (!live->checks || vs_checker_init(&live->checker))
        return live;
    vs_live_close(live);
    return NULL;
}

void vs_live_close(vs_live *live)
{
    if (!live)
        return;
    if (live->is_started)
        live->policy->destroy(live->state);
    vs_live_close_waits(live);
    vs_live_close_device(live);
    VS_EACH (block, &live->blocks)
        free(block->sharers.items);
    free(live->blocks.items);
    free(live->peers.items);
    vs_map_clear(&live->block_at);
    vs_map_clear(&live->stream_numbers);
    vs_checker_clear(&live->checker);
    free(live);
}

const char *vs_live_message(const vs_live *live)
{
    return live->error.message;
}

vs_live_stats *vs_live_stats_of(vs_live *live)
{
    return &live->stats;
}

static vs_status start(vs_live *live)
{
    if (!live->cuda)
        VS_TRY(vs_live_open_device(live));
    bool checks_limit = live->fraction < 1 && live->policy->flags & VS_POLICY_CHECKS_LIMIT;
    live->config = (vs_policy_config){
        .device = &live->driver.device,
        .error = &live->error,
        .values = live->policy->canonicalize ? NULL : live->loaded->values,
        .version = live->loaded->version,
        .settings = live->loaded->settings,
        .limit = live->fraction < 1 ? vs_max(vs_live_limit(live), 1) : 0,
        .stream_count = VS_LIVE_STREAMS,
        .pool_count = VS_LIVE_POOLS,
        .pools = live->pool_infos,
    };
    VS_TRY(live->policy->create(&live->config, &live->state));
    live->policy_fraction = checks_limit ? live->fraction : 1;
    live->is_started = true;
    return VS_OK;
}

vs_status vs_live_begin(vs_live *live)
{
    live->error.message[0] = '\0';
    if (VS_UNLIKELY(live->fault.status != VS_OK))
        return live->fault.status;
    return VS_UNLIKELY(!live->is_started) ? start(live) : VS_OK;
}

static void count_retries(vs_live *live)
{
    vs_policy_counters counters = {0};
    if (!live->is_started || !live->policy->counters)
        return;
    live->policy->counters(live->state, &counters);
    live->stats.retries += counters.retries - live->stats.summary.retries;
    live->stats.summary.retries = counters.retries;
}

/* A failure of the driver counts even if the policy hid it. */
vs_status vs_live_end(vs_live *live, vs_status status)
{
    if (VS_UNLIKELY(live->uses_driver)) {
        vs_live_leave_driver(live);
        count_retries(live);
    }
    status = live->driver.fault != VS_OK ? live->driver.fault : status;
    if (status == VS_OK || status == VS_DEVICE_FULL || status == VS_BAD_INPUT)
        return status;
    if (live->fault.status == VS_OK)
        vs_error_set(&live->fault, status, "%s",
                     *live->error.message ? live->error.message
                                          : "the policy failed and did not say why");
    live->error = live->fault;
    return status;
}

vs_status vs_live_set_fraction(vs_live *live, double fraction)
{
    if (!(fraction >= 0 && fraction <= 1))
        return vs_fail(&live->error, VS_BAD_INPUT, "a memory fraction is from 0 to 1, not %g",
                       fraction);
    if (fraction > live->policy_fraction)
        return vs_fail(&live->error, VS_BAD_INPUT,
                       "this policy cannot raise the memory fraction that it started with");
    live->fraction = fraction;
    return VS_OK;
}

vs_status vs_live_add_peer(vs_live *live, int gpu)
{
    vs_cu_access peer = {{VS_CU_ON_DEVICE, gpu}, VS_CU_READ_WRITE};
    VS_EACH (known, &live->peers) {
        if (known->location.device == gpu)
            return VS_OK;
    }
    if (!VS_PUSH(&live->peers, peer))
        return vs_fail_no_memory(&live->error);
    return live->cuda ? vs_live_end(live, vs_live_open_to_peer(live, &peer)) : VS_OK;
}

static vs_status measure(vs_live *live, vs_live_room *room)
{
    VS_TRY(vs_live_begin(live));
    VS_TRY(vs_live_use_driver(live));
    VS_TRY(vs_card_free_bytes(&live->card, &room->free));
    room->total = live->card.total_memory;
    room->available =
        vs_min(room->free, vs_subtract_saturating(vs_live_limit(live), live->driver.counts.used));
    return VS_OK;
}

vs_status vs_live_measure(vs_live *live, vs_live_room *room)
{
    *room = (vs_live_room){0};
    return vs_live_end(live, measure(live, room));
}

static vs_status flush(vs_live *live, vs_pool pool)
{
    VS_TRY(vs_live_begin(live));
    VS_TRY(vs_live_poll(live));
    if (live->policy->flush)
        VS_TRY(live->policy->flush(live->state, pool));
    vs_live_note_flush(live, pool);
    return VS_OK;
}

vs_status vs_live_flush(vs_live *live, vs_live_pool_id pool)
{
    vs_pool number = vs_live_pool_number(live, pool);
    if (!live->is_started || live->captures > 0 || number == VS_NONE || live->fault.status != VS_OK)
        return VS_OK;
    return vs_live_end(live, flush(live, number));
}
