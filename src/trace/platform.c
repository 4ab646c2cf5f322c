/* Telling the platform of a recording from its stacks, where the file does not name it. */
#include <ctype.h>

#include "base/arith.h"
#include "base/text.h"
#include "trace/trace.h"

static const char *const NAMES[] = {
    [VS_PLATFORM_UNKNOWN] = "",  [VS_PLATFORM_LINUX] = "linux",   [VS_PLATFORM_WINDOWS] = "windows",
    [VS_PLATFORM_ROCM] = "rocm", [VS_PLATFORM_ASCEND] = "ascend",
};

/* Parts of the name of a file or a function. A user's own file may well be called `hip.py`, so
 * these are names that only the platform's build of PyTorch has. */
static const struct {
    const char *part;
    vs_platform platform;
} SIGNS[] = {
    {"/torch_npu/", VS_PLATFORM_ASCEND},       {"c10_npu::", VS_PLATFORM_ASCEND},
    {"HIPCachingAllocator", VS_PLATFORM_ROCM}, {"c10::hip::", VS_PLATFORM_ROCM},
    {"libtorch_hip", VS_PLATFORM_ROCM},        {"libc10_hip", VS_PLATFORM_ROCM},
    {"libamdhip64", VS_PLATFORM_ROCM},         {"\\site-packages\\", VS_PLATFORM_WINDOWS},
};

const char *vs_platform_name(vs_platform platform)
{
    return NAMES[platform];
}

vs_platform vs_platform_named(const char *name)
{
    for (size_t i = 0; i < VS_COUNT_OF(NAMES); i++) {
        if (vs_equal(NAMES[i], name))
            return (vs_platform)i;
    }
    return VS_PLATFORM_UNKNOWN;
}

/* "~\" is what remains of a Windows path whose home folder was cut. */
static bool is_windows_path(const char *text)
{
    bool has_drive =
        isalpha((unsigned char)text[0]) && text[1] == ':' && (text[2] == '\\' || text[2] == '/');
    return has_drive || vs_starts_with(text, "~\\");
}

static vs_platform platform_shown_by(const char *text)
{
    for (size_t i = 0; i < VS_COUNT_OF(SIGNS); i++) {
        if (strstr(text, SIGNS[i].part))
            return SIGNS[i].platform;
    }
    return is_windows_path(text) ? VS_PLATFORM_WINDOWS : VS_PLATFORM_UNKNOWN;
}

vs_status vs_trace_find_platform(vs_trace *trace, vs_error *error)
{
    const vs_stacks *stacks = &trace->stacks;
    trace->platform = vs_platform_named(vs_trace_property(trace, VS_PROPERTY_PLATFORM));
    if (trace->platform != VS_PLATFORM_UNKNOWN)
        return VS_OK;
    bool *seen = vs_zeroed(stacks->strings.entries.count, sizeof *seen);
    if (!seen)
        return vs_fail_no_memory(error);
    for (uint32_t id = 0; id < stacks->frames.entries.count; id++) {
        const vs_frame *frame = vs_interned_bytes(&stacks->frames, id);
        seen[frame->file] = seen[frame->function] = true;
    }
    for (uint32_t id = 0; !trace->platform && id < stacks->strings.entries.count; id++) {
        if (seen[id])
            trace->platform = platform_shown_by(vs_stacks_string(stacks, id));
    }
    free(seen);
    return VS_OK;
}
