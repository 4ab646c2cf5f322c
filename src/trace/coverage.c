/* How much of the program a recording shows. */
#include "trace/driver_calls.h"

unsigned vs_gpu_coverage(const vs_trace *trace, const vs_gpu *gpu)
{
    bool has_requests = gpu->allocations.count > gpu->initial_blocks.count;
    return (vs_gpu_is_complete(gpu) ? 0U : VS_COVERAGE_MID_RUN) |
           (gpu->final_failure == VS_NONE ? 0U : VS_COVERAGE_CUT_SHORT) |
           (has_requests ? 0U : VS_COVERAGE_NO_HISTORY) |
           (vs_calls_come_from_cache(trace, gpu) ? VS_COVERAGE_BELOW_CACHE : 0U);
}
