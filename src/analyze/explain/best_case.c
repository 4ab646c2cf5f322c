/* How little any allocator could reserve: a bound from below, and a packing from above. */
#include "analyze/explain/state.h"
#include "replay/offline/packing.h"

static const char *why_unknown(const vs_explain_state *state)
{
    unsigned coverage = state->forecast.coverage;
    if (coverage & VS_COVERAGE_MID_RUN)
        return "the recording starts mid-run";
    if (coverage & VS_COVERAGE_CUT_SHORT && !(coverage & VS_COVERAGE_REST_IS_KNOWN))
        return "the recording ends before the program does";
    return NULL;
}

static void describe_packing(const vs_gpu *gpu, vs_best_case *best)
{
    best->skips_optional = vs_gpu_has_mode(gpu, VS_MODE_OPTIONAL) ||
                           gpu->failure_count > (gpu->final_failure != VS_NONE);
    VS_EACH (event, &gpu->events)
        best->holds_pending |= event->kind == VS_EVENT_FREE_REQUESTED;
    VS_EACH (allocation, &gpu->allocations) {
        best->keeps_pools_apart |= allocation->pool != 0;
        best->shares_streams |= allocation->stream != gpu->allocations.items->stream;
    }
}

/* A run that finishes is set against its own requests; one that fails, against its whole step. The
 * sizes of blocks, as a profiler gives them, are one allocator's and bound no other. */
vs_status vs_find_best_case(vs_explain_state *state)
{
    const vs_explanation *explanation = state->explanation;
    vs_best_case *best = &state->explanation->best_case;
    if (!state->claims.answers || state->trace->flags & (VS_TRACE_BLOCK_SIZES | VS_TRACE_LOSSY))
        return VS_OK;
    bool finishes = !explanation->run->oom && state->gpu->final_failure == VS_NONE;
    best->bound = finishes ? explanation->floor : state->forecast.floor;
    best->unknown = why_unknown(state);
    if (best->unknown)
        return VS_OK;
    best->reserved = finishes ? explanation->run->metrics.peak_reserved : 0;
    if (state->options->skips_advice)
        return VS_OK;
    const vs_trace *longer = finishes ? NULL : state->forecast.trace;
    const vs_gpu *gpu = longer ? longer->gpus.items[0] : state->gpu;
    VS_TRY(vs_pack_quickly(gpu, &best->packed, state->error));
    if (best->packed)
        describe_packing(gpu, best);
    return VS_OK;
}
