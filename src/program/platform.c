#include "program/platform.h"

#include "base/text.h"

/* pytorch#169491 gave a MemPool with its own allocator plain segments. Since #148378 it had raised
 * an error, and before that its allocator was bypassed. */
#define FIRST_TO_MIX_CUSTOM_POOLS "2.11"

/* pytorch#177974, and only in builds for ROCm 7 or later. A trace does not name its ROCm. */
#define FIRST_TO_EXPAND_ON_ROCM "2.12"

static bool shows_expandable(const vs_trace *trace)
{
    return strstr(vs_trace_property(trace, VS_PROPERTY_SETTINGS), "expandable_segments:True");
}

static bool has_custom_pool(const vs_trace *trace)
{
    VS_EACH (gpu, &trace->gpus) {
        VS_EACH (pool, &(*gpu)->pools) {
            if (pool->flags & (VS_POOL_CUSTOM_ALLOCATOR | VS_POOL_UNKNOWN_ALLOCATOR))
                return true;
        }
    }
    return false;
}

const char *vs_expandable_obstacle(const vs_trace *trace, const char *release)
{
    if (trace->flags & VS_TRACE_EXPANDABLE_IGNORED)
        return "expandable_segments:True is already set, and had no effect on this platform: no "
               "segment is expandable.";
    if (has_custom_pool(trace) && vs_compare_versions(release, FIRST_TO_MIX_CUSTOM_POOLS) < 0)
        return "Expandable segments are left out: the program uses a MemPool, and before PyTorch "
               "2.11 one with its own allocator fails under that setting.";
    if (shows_expandable(trace))
        return NULL;
    if (trace->platform == VS_PLATFORM_WINDOWS)
        return "Expandable segments are left out: the recording is from Windows, where PyTorch "
               "warns that they are not supported and ignores the setting.";
    if (trace->platform != VS_PLATFORM_ROCM)
        return NULL;
    if (vs_compare_versions(release, FIRST_TO_EXPAND_ON_ROCM) < 0)
        return "Expandable segments are left out: the recording is from ROCm, where PyTorch "
               "ignores the setting before 2.12.";
    return "Expandable segments are left out: on ROCm they need version 7 or later, and the "
           "recording does not name its version.";
}

/* Every ROCm build reads its own name; up to 2.5 it reads no other. */
const char *vs_settings_variable(const vs_trace *trace)
{
    if (trace->platform == VS_PLATFORM_ROCM)
        return "PYTORCH_HIP_ALLOC_CONF";
    return trace->platform == VS_PLATFORM_ASCEND ? "PYTORCH_NPU_ALLOC_CONF"
                                                 : "PYTORCH_CUDA_ALLOC_CONF";
}
