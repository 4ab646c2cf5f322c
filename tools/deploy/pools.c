/* Private pools: PyTorch's names and use counts, as the numbers and changes that a policy knows. */
#include "state.h"

vs_pool vs_live_pool_number(const vs_live *live, vs_live_pool_id id)
{
    for (vs_pool pool = 0; pool < live->pool_count; pool++) {
        const uint64_t *known = live->pool_infos[pool].id;
        if (known[0] == id.parts[0] && known[1] == id.parts[1])
            return pool;
    }
    return VS_NONE;
}

void vs_live_note_flush(vs_live *live, vs_pool flushed)
{
    for (vs_pool number = VS_LIVE_CAPTURE_POOL + 1; number < live->pool_count; number++) {
        vs_live_pool *pool = &live->pools[number];
        if (flushed == 0 || flushed == number)
            pool->is_recyclable = pool->users == 0 && pool->blocks == 0;
    }
}

static vs_status tell_policy(vs_live *live, vs_pool pool, vs_pool_change change)
{
    static const uint8_t kinds[] = {[VS_POOL_ENTER] = VS_EVENT_POOL_ENTER,
                                    [VS_POOL_LEAVE] = VS_EVENT_POOL_LEAVE,
                                    [VS_POOL_ABANDON] = VS_EVENT_POOL_ABANDON};
    if (live->checks)
        vs_checker_event(&live->checker, &(vs_event){.kind = kinds[change], .subject = pool});
    const vs_policy *policy = live->policy;
    return policy->change_pool ? policy->change_pool(live->state, pool, change) : VS_OK;
}

static vs_pool find_recyclable(const vs_live *live)
{
    vs_pool pool = 1;
    while (pool < live->pool_count && !live->pools[pool].is_recyclable)
        pool++;
    return pool;
}

/* A program may capture graphs without end, so a dead pool's number, and the addresses that the
 * policy has reserved for it, go to a new one. */
static vs_status make_pool(vs_live *live, vs_live_pool_id id, vs_pool *number)
{
    if (!live->loaded->library && !vs_policy_has_pools(live->loaded))
        return vs_fail(&live->error, VS_BAD_INPUT,
                       "this policy has no private pools, so it cannot run CUDA graphs or a "
                       "MemPool; paged can");
    *number = find_recyclable(live);
    if (*number == VS_LIVE_POOLS)
        return vs_fail(&live->error, VS_BAD_INPUT,
                       "the program has more than %d private pools on a GPU; let graphs share "
                       "one, or call empty_cache() after deleting some",
                       VS_LIVE_POOLS - 2);
    live->pool_count += *number == live->pool_count;
    live->pool_infos[*number] = (vs_pool_info){{id.parts[0], id.parts[1]}};
    return VS_OK;
}

static vs_status add_user(vs_live *live, vs_live_pool_id id)
{
    VS_TRY(vs_live_begin(live));
    vs_pool number = vs_live_pool_number(live, id);
    if (number == VS_NONE)
        VS_TRY(make_pool(live, id, &number));
    live->pools[number].users++;
    live->pools[number].is_recyclable = false;
    if (live->captures == 0)
        VS_TRY(vs_live_mark_streams(live));
    VS_TRY(tell_policy(live, number, VS_POOL_ENTER));
    return tell_policy(live, number, VS_POOL_LEAVE);
}

vs_status vs_live_add_user(vs_live *live, vs_live_pool_id pool)
{
    return vs_live_end(live, add_user(live, pool));
}

uint32_t vs_live_user_count(const vs_live *live, vs_live_pool_id pool)
{
    vs_pool number = vs_live_pool_number(live, pool);
    return number == VS_NONE ? 0 : live->pools[number].users;
}

vs_status vs_live_drop_user(vs_live *live, vs_live_pool_id pool)
{
    if (live->fault.status != VS_OK)
        return VS_OK;
    if (vs_live_user_count(live, pool) == 0)
        return vs_fail(&live->error, VS_BAD_INPUT, "the private pool is not in use");
    vs_pool number = vs_live_pool_number(live, pool);
    if (--live->pools[number].users > 0)
        return VS_OK;
    return vs_live_end(live, tell_policy(live, number, VS_POOL_ABANDON));
}

vs_status vs_live_begin_capture(vs_live *live)
{
    vs_status status = vs_live_begin(live);
    if (status == VS_OK && live->captures++ == 0)
        status = tell_policy(live, VS_LIVE_CAPTURE_POOL, VS_POOL_ENTER);
    return vs_live_end(live, status);
}

vs_status vs_live_end_capture(vs_live *live)
{
    if (live->fault.status != VS_OK || live->captures == 0 || --live->captures > 0)
        return VS_OK;
    vs_status status = tell_policy(live, VS_LIVE_CAPTURE_POOL, VS_POOL_LEAVE);
    if (status == VS_OK)
        status = tell_policy(live, VS_LIVE_CAPTURE_POOL, VS_POOL_ABANDON);
    return vs_live_end(live, status);
}
