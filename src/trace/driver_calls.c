#include "trace/driver_calls.h"

#include "base/arith.h"
#include "base/text.h"

typedef struct tally {
    uint64_t allocations;
    uint64_t like_torch; /* of a size that PyTorch gives a segment */
    uint64_t small_segments;
    uint64_t rounded;   /* to 512 bytes, as every pool does */
    uint64_t free_runs; /* runs of frees that an allocation follows */
    uint64_t largest;
    uint64_t initial_bytes;
    uint64_t live_bytes;
    uint64_t peak_bytes;
} tally;

static void count_allocation(tally *t, uint64_t size)
{
    t->allocations++;
    t->small_segments += size == 2 * VS_MIB;
    t->like_torch += size == 2 * VS_MIB || (size >= 10 * VS_MIB && size % (2 * VS_MIB) == 0);
    t->rounded += size % 512 == 0;
    t->largest = vs_max(t->largest, size);
    t->live_bytes = vs_add_saturating(t->live_bytes, size);
    t->peak_bytes = vs_max(t->peak_bytes, t->live_bytes);
}

static tally count_calls(const vs_gpu *gpu)
{
    tally t = {0};
    for (size_t i = 0; i < gpu->initial_blocks.count; i++)
        count_allocation(&t, gpu->allocations.items[i].size);
    t.initial_bytes = t.live_bytes;
    bool freeing = false;
    VS_EACH (event, &gpu->events) {
        if (event->kind == VS_EVENT_ALLOCATE) {
            count_allocation(&t, gpu->allocations.items[event->subject].size);
            t.free_runs += freeing;
            freeing = false;
        } else if (event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_COMPLETED) {
            t.live_bytes =
                vs_subtract_saturating(t.live_bytes, gpu->allocations.items[event->subject].size);
            freeing = true;
        }
    }
    return t;
}

static bool nearly_all(uint64_t part, uint64_t whole)
{
    return part >= whole - whole / 10;
}

/* A cache frees seldom, and then much at once. NULL if the calls look like the program's own. */
static const char *caching_allocator_note(const tally *t)
{
    if (t->allocations >= 3 && t->small_segments > 0 && nearly_all(t->like_torch, t->allocations) &&
        t->free_runs <= t->allocations / 4)
        return "These driver calls look like the segments of PyTorch's caching allocator, not "
               "tensors, so other policies say little about the program. For tensors, record a "
               "snapshot, or run with PYTORCH_NO_CUDA_MEMORY_CACHING=1.";
    if (t->largest >= 4 * VS_GIB && nearly_all(t->largest, t->peak_bytes))
        return "One driver call takes nearly all the memory, which looks like the pool of a "
               "caching allocator, not a tensor. For tensors, turn the pool off: "
               "XLA_PYTHON_CLIENT_ALLOCATOR=platform for JAX, TF_GPU_ALLOCATOR=cuda_malloc_async "
               "for TensorFlow, or RMM's own log.";
    if (t->allocations >= 16 && t->free_runs == 0 && nearly_all(t->rounded, t->allocations))
        return "Nothing is freed until the end, so these driver calls look like the segments of a "
               "caching allocator, not tensors. For tensors, turn its cache off; in CuPy, call "
               "cupy.cuda.set_allocator(None).";
    return NULL;
}

static bool has_plain_calls(const vs_trace *trace)
{
    return trace->flags & VS_TRACE_DRIVER_CALLS &&
           !vs_equal(vs_trace_property(trace, VS_PROPERTY_ALLOCATOR), "cuda-async");
}

bool vs_calls_come_from_cache(const vs_trace *trace, const vs_gpu *gpu)
{
    if (!has_plain_calls(trace))
        return false;
    tally t = count_calls(gpu);
    return caching_allocator_note(&t) != NULL;
}

vs_status vs_review_driver_calls(vs_trace *trace, vs_error *error)
{
    const char *allocator = vs_trace_property(trace, VS_PROPERTY_ALLOCATOR);
    if (!has_plain_calls(trace))
        return VS_OK;
    bool holds_what_is_live = vs_equal(allocator, "cuda-malloc");
    VS_EACH (gpu, &trace->gpus) {
        tally t = count_calls(*gpu);
        uint64_t *facts = (*gpu)->facts;
        if (holds_what_is_live && facts[VS_FACT_PEAK_RESERVED] == 0 &&
            t.peak_bytes < VS_SIZE_LIMIT) {
            facts[VS_FACT_INITIAL_RESERVED] = t.initial_bytes;
            facts[VS_FACT_FINAL_RESERVED] = t.live_bytes;
            facts[VS_FACT_PEAK_RESERVED] = t.peak_bytes;
        }
        const char *note = caching_allocator_note(&t);
        if (note)
            VS_TRY(vs_trace_add_note(trace, error, "%s", note));
    }
    return VS_OK;
}
