/* How much of the program a recording shows. */
#include "base/arith.h"
#include "trace/driver_calls.h"

unsigned vs_gpu_coverage(const vs_trace *trace, const vs_gpu *gpu)
{
    bool has_requests = gpu->allocations.count > gpu->initial_blocks.count;
    return (vs_gpu_is_complete(gpu) ? 0U : VS_COVERAGE_MID_RUN) |
           (gpu->final_failure == VS_NONE ? 0U : VS_COVERAGE_CUT_SHORT) |
           (trace->platform == VS_PLATFORM_ASCEND ? VS_COVERAGE_NO_MODEL : 0U) |
           (has_requests ? 0U : VS_COVERAGE_NO_HISTORY) |
           (vs_calls_come_from_cache(trace, gpu) ? VS_COVERAGE_BELOW_CACHE : 0U);
}

const char *vs_coverage_name(unsigned flag)
{
    static const char *const names[] = {"mid-run",     "cut-short", "no-history",
                                        "below-cache", "no-model",  "open-limit"};
    for (size_t bit = 0; bit < VS_COUNT_OF(names); bit++) {
        if (flag == 1U << bit)
            return names[bit];
    }
    return NULL;
}
