/* A pass that is sure to go as an earlier one of its GPU went takes that one's result. */
#include "base/arith.h"
#include "base/buffer.h"
#include "cuda_async.h"
#include "replay/pass.h"
#include "trace/memo.h"

/* Outside code and checks must run, and a result with lists would be too large to keep. */
static bool may_be_shared(const vs_pass *pass)
{
    return !pass->is_outside_code && !pass->check && vs_pass_is_simulated(pass) && !pass->script &&
           !pass->keep && !pass->gpu->memo->is_off[VS_SHORTCUT_EQUAL_PASSES];
}

/* The same for capacities that the policy cannot tell apart. */
static uint64_t class_of_capacity(const vs_pass *pass)
{
    bool goes_by_steps = vs_is_pool_model(pass->policy) && pass->capacity && !pass->room_varies;
    return goes_by_steps ? vs_round_down(pass->capacity, VS_CUDA_ASYNC_STEP) + 1 : pass->capacity;
}

/* All that decides the result, but for the GPU. */
static void describe(const vs_pass *pass, vs_buffer *key)
{
    const vs_profile *profile = &pass->profile;
    const uint64_t numbers[] = {
        class_of_capacity(pass),
        pass->limit,
        pass->total_memory,
        profile->total_memory,
        profile->granularity,
        pass->order,
        pass->adopt,
        pass->room_varies,
        pass->unrounded,
        pass->reserved_only,
        pass->stops_early ? pass->stop_after : UINT64_MAX,
    };
    vs_buffer_append(key, numbers, sizeof numbers);
    vs_buffer_append(key, profile->costs, sizeof profile->costs);
    vs_buffer_puts(key, pass->policy->name);
}

static vs_status run_unless_known(const vs_pass *pass, const vs_buffer *key, vs_pass_result *result,
                                  vs_error *error)
{
    vs_memo *memo = pass->gpu->memo;
    if (vs_memo_recall_pass(memo, key, result, sizeof *result)) {
        vs_memo_count_skipped(memo, VS_SHORTCUT_EQUAL_PASSES, result->events_done);
        return VS_OK;
    }
    VS_TRY(vs_pass_run_here(pass, result, error));
    return vs_memo_learn_pass(memo, key, result, sizeof *result) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_pass_run_once(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    if (!may_be_shared(pass))
        return vs_pass_run_here(pass, result, error);
    vs_buffer key = {0};
    describe(pass, &key);
    vs_status status =
        key.failed ? vs_fail_no_memory(error) : run_unless_known(pass, &key, result, error);
    vs_buffer_clear(&key);
    return status;
}
