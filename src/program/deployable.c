#include "program/deployable.h"

#include "base/text.h"
#include "program/frames.h"

static bool is_native_cuda_snapshot(const vs_trace *trace)
{
    return vs_equal(vs_trace_property(trace, VS_PROPERTY_FORMAT), "pytorch-snapshot") &&
           vs_equal(vs_trace_property(trace, VS_PROPERTY_ALLOCATOR), "torch") &&
           (trace->platform == VS_PLATFORM_UNKNOWN || trace->platform == VS_PLATFORM_LINUX);
}

/* Without PyTorch's own frames, as after --anonymize, the stacks cannot show what is refused. */
static bool frames_allow_it(const vs_program *program)
{
    uint32_t flags = 0;
    for (size_t frame = 0; frame < program->trace->stacks.frames.entries.count; frame++)
        flags |= program->frame_flags[frame];
    return program->has_stacks && flags & VS_FRAME_TORCH &&
           !(flags & (VS_FRAME_GRAPH_TREES | VS_FRAME_IPC));
}

static void set_bit(uint8_t *set, uint16_t member)
{
    set[member / 8] |= (uint8_t)(1U << member % 8);
}

static bool has_bit(const uint8_t *set, uint16_t member)
{
    return set[member / 8] >> member % 8 & 1;
}

/* A MemPool and a pool that graphs share are both named (0, k). But a graph's is first used on a
 * stream where a capture has begun, which allocates the state of its random numbers. */
static bool has_only_graph_pools(const vs_program *program, const vs_gpu *gpu)
{
    uint8_t is_capture_stream[VS_STREAM_LIMIT / 8 + 1] = {0};
    uint8_t is_graph_pool[VS_POOL_LIMIT / 8 + 1] = {1};
    VS_EACH (block, &gpu->allocations) {
        const vs_pool_info *pool = &gpu->pools.items[block->pool];
        if (program->callers[block->stack].inner_flags & VS_FRAME_CAPTURES)
            set_bit(is_capture_stream, block->stream);
        if (has_bit(is_graph_pool, block->pool))
            continue;
        if (pool->flags || (pool->id[0] == 0 && !has_bit(is_capture_stream, block->stream)))
            return false;
        set_bit(is_graph_pool, block->pool);
    }
    return true;
}

bool vs_is_deployable(const vs_program *program, const char *oldest, const char *newest)
{
    if (!is_native_cuda_snapshot(program->trace) || !frames_allow_it(program) ||
        vs_compare_versions(oldest, VS_DEPLOY_NEWEST_RELEASE) > 0 ||
        (*newest && vs_compare_versions(newest, VS_DEPLOY_OLDEST_RELEASE) < 0))
        return false;
    VS_EACH (gpu, &program->trace->gpus) {
        if (vs_gpu_has_mode(*gpu, VS_MODE_RESTORED) || !has_only_graph_pools(program, *gpu))
            return false;
    }
    return true;
}
