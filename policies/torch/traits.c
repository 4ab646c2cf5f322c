#include "torch/traits.h"

#include "base/arith.h"
#include "base/text.h"

/* Each row says what a release changed from the one before. */
static const struct {
    const char *name;
    bool checked;
    vs_torch_traits gains;
    vs_torch_traits loses;
    const char *change;
} RELEASES[] = {
    {"1.0", true, 0, 0, "1 MiB small segments; large ones fit the request, in steps of 128 KiB"},
    {"1.1", true, VS_TORCH_2MIB_SEGMENTS | VS_TORCH_FLUSH_WAITS, 0,
     "segments of 2 MiB, 20 MiB and multiples of 2 MiB; a flush waits for pending frees"},
    {"1.2", true, 0, 0, ""},
    {"1.3", true, 0, 0, ""},
    {"1.4", true, 0, 0, ""},
    {"1.5", true, 0, 0, ""},
    {"1.6", true, 0, 0, ""},
    {"1.7", true, 0, 0, ""},
    {"1.8", true, VS_TORCH_FRACTION, 0, "the memory fraction"},
    {"1.9", true, VS_TORCH_PRIVATE_POOLS, 0, "private pools for CUDA graphs"},
    {"1.10", true, VS_TORCH_MAX_SPLIT, 0, "max_split_size_mb"},
    {"1.11", true, VS_TORCH_QUEUE_PER_STREAM, 0,
     "a late pending free holds up only those of its stream"},
    {"1.12", true,
     VS_TORCH_SCOPE_BLOCKS_FLUSH | VS_TORCH_COLLECTION | VS_TORCH_DIVISIONS |
         VS_TORCH_ONE_DIVISION_IS_EXACT,
     0, "garbage collection; roundup_power2_divisions"},
    {"1.13", true, VS_TORCH_ROUNDUP_BYPASS, 0, "roundup_bypass_threshold_mb"},
    {"2.0", true, VS_TORCH_DIVISION_TABLE | VS_TORCH_BACKEND, VS_TORCH_ROUNDUP_BYPASS,
     "a table of divisions replaces the bypass; the cudaMallocAsync backend"},
    {"2.1", true, VS_TORCH_EXPANDABLE, 0, "expandable_segments"},
    {"2.2", true, 0, 0, ""},
    {"2.3", true, 0, 0, ""},
    {"2.4", true, 0, VS_TORCH_ONE_DIVISION_IS_EXACT,
     "one division, or none in a list, means plain rounding"},
    {"2.5", true, VS_TORCH_EXPANDABLE_POOLS | VS_TORCH_SPARES_EXPANDABLE, 0,
     "expandable segments work in private pools, and with max_split_size_mb"},
    {"2.6", true, VS_TORCH_NON_SPLIT_ROUNDING, 0, "max_non_split_rounding_mb"},
    {"2.7", true, 0, 0, ""},
    {"2.8", true, VS_TORCH_USE_ON_OOM | VS_TORCH_EMPTIES_IN_SCOPE, 0,
     "use_on_oom pools, as a last resort; empty_cache may come inside a pool's scope"},
    {"2.9", true, VS_TORCH_CAPTURE_REUSE, 0, "graph_capture_record_stream_reuse"},
    {"2.10", true,
     VS_TORCH_SHARED_PARSER | VS_TORCH_FRACTION_OPTION | VS_TORCH_NO_SPLIT |
         VS_TORCH_LENDS_NO_PAGES,
     0,
     "per_process_memory_fraction; no_split pools; use_on_oom pools lend no expandable segments; a "
     "new option parser"},
    {"2.11", true, VS_TORCH_BORROWS_EARLY | VS_TORCH_LARGE_SEGMENT_OPTION, 0,
     "large_segment_size_mb; use_on_oom pools come before any release"},
    {"2.12", true, VS_TORCH_TIES_BY_BLOCK | VS_TORCH_THROW_OPTION, 0,
     "equal free blocks go by age, not by address; throw_on_cudamalloc_oom"},
    {"2.13", true, VS_TORCH_TIES_BY_SEGMENT | VS_TORCH_ONLY_CAPTURES_BLOCK, VS_TORCH_TIES_BY_BLOCK,
     "equal free blocks go by the age of their segment; use_mem_pool no longer stops a flush"},
    {"2.14", true, 0, 0, ""},
    {"2.15", true, VS_TORCH_RESERVE_OPTION, 0, "expandable_segments_reserve"},
    {"2.16", true, VS_TORCH_CAPTURE_KEEPS_ALL, 0, "nothing is released during a graph capture"},
};

static vs_torch_traits traits_at(size_t index)
{
    vs_torch_traits traits = 0;
    for (size_t i = 0; i <= index; i++)
        traits = (traits | RELEASES[i].gains) & ~RELEASES[i].loses;
    return traits;
}

vs_torch_traits vs_torch_traits_of(const char *version)
{
    size_t index = 0;
    while (index + 1 < VS_COUNT_OF(RELEASES) && !vs_equal(RELEASES[index].name, version))
        index++;
    return traits_at(index);
}

const char *vs_torch_first_with(vs_torch_traits trait)
{
    size_t index = 0;
    while (index + 1 < VS_COUNT_OF(RELEASES) && !(traits_at(index) & trait))
        index++;
    return RELEASES[index].name;
}

const char *vs_torch_last_with(vs_torch_traits trait)
{
    size_t index = VS_COUNT_OF(RELEASES) - 1;
    while (index > 0 && !(traits_at(index) & trait))
        index--;
    return RELEASES[index].name;
}

bool vs_torch_release(size_t index, vs_release *release)
{
    if (index >= VS_COUNT_OF(RELEASES))
        return false;
    size_t oldest_alike = index;
    while (oldest_alike > 0 && !RELEASES[oldest_alike].gains && !RELEASES[oldest_alike].loses)
        oldest_alike--;
    *release = (vs_release){RELEASES[index].name, RELEASES[oldest_alike].name,
                            RELEASES[index].change, RELEASES[index].checked};
    return true;
}
