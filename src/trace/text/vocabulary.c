#include "trace/text/vocabulary.h"

#include "base/arith.h"
#include "trace/trace.h"

const vs_term vs_trace_flag_terms[] = {
    {"driver-calls", VS_TRACE_DRIVER_CALLS},
    {"block-sizes", VS_TRACE_BLOCK_SIZES},
    {"lossy", VS_TRACE_LOSSY},
    {"edited", VS_TRACE_EDITED},
    {"expandable-ignored", VS_TRACE_EXPANDABLE_IGNORED},
    {NULL, 0},
};

const vs_term vs_pool_flag_terms[] = {
    {"no-split", VS_POOL_NO_SPLIT},
    {"use-on-oom", VS_POOL_USE_ON_OOM},
    {"custom-allocator", VS_POOL_CUSTOM_ALLOCATOR},
    {"unknown-allocator", VS_POOL_UNKNOWN_ALLOCATOR},
    {NULL, 0},
};

const vs_term vs_segment_flag_terms[] = {
    {"small", VS_SEGMENT_SMALL},
    {"expandable", VS_SEGMENT_EXPANDABLE},
    {NULL, 0},
};

const vs_term vs_mode_terms[] = {
    {"optional", VS_MODE_OPTIONAL},
    {"restored", VS_MODE_RESTORED},
    {"gap", VS_MODE_GAP},
    {NULL, 0},
};

const vs_term vs_fact_terms[] = {
    {"initial-reserved", VS_FACT_INITIAL_RESERVED},
    {"final-reserved", VS_FACT_FINAL_RESERVED},
    {"peak-reserved", VS_FACT_PEAK_RESERVED},
    {"total-memory", VS_FACT_TOTAL_MEMORY},
    {"capacity", VS_FACT_CAPACITY},
    {"limit", VS_FACT_LIMIT},
    {"outside", VS_FACT_OUTSIDE},
    {"capacity-low", VS_FACT_CAPACITY_LOW},
    {"capacity-high", VS_FACT_CAPACITY_HIGH},
    {"limited", VS_FACT_LIMITED},
    {"total-at-most", VS_FACT_TOTAL_AT_MOST},
    {"incomplete", VS_FACT_INCOMPLETE},
    {"margin", VS_FACT_MARGIN},
    {NULL, 0},
};
_Static_assert(VS_COUNT_OF(vs_fact_terms) == VS_FACT_COUNT + 1, "name every fact");

const vs_term vs_observation_terms[] = {
    {"alloc", VS_SEEN_ALLOCATE},
    {"free", VS_SEEN_FREE},
    {"map", VS_SEEN_MAP},
    {"unmap", VS_SEEN_UNMAP},
    {NULL, 0},
};
_Static_assert(VS_COUNT_OF(vs_observation_terms) == VS_SEEN_KIND_COUNT + 1, "name every kind");
