/* What the running totals in a profiler trace say about PyTorch's segments, which it does not
 * record. The rules are those of the allocator's default segment sizes. */
#ifndef VS_IMPORT_PROFILER_TOTALS_H
#define VS_IMPORT_PROFILER_TOTALS_H

#include "import/flat_log.h"

/* Segments start and end at multiples of this, and one of the small pool is this large. */
#define VS_SEGMENT_STEP (2 * VS_MIB)
#define VS_LARGEST_SMALL_BLOCK VS_MIB

/* The page of a large expandable segment, and the size of a segment that large blocks share. */
#define VS_LARGE_PAGE (20 * VS_MIB)

/* How reserved bytes changed between the previous record and this one. */
typedef struct vs_change {
    uint64_t released; /* first */
    uint64_t grown;    /* then, to serve the record's request */
} vs_change;

typedef struct vs_totals {
    vs_flat_log log;
    uint64_t initial_reserved;
    uint64_t initial_allocated;
    uint64_t peak_reserved;
    bool expandable; /* it grows the way that expandable segments do */
} vs_totals;

/* Threads read the clock outside the allocator's lock, and old clocks tick in microseconds. Puts
 * neighbouring records in the order that their allocated bytes call for. */
void vs_totals_repair_order(vs_flat_log log);

/* `log` is not empty. */
vs_totals vs_totals_survey(vs_flat_log log);

vs_change vs_totals_change(const vs_totals *totals, size_t index);

/* The size of the segment that a block of this size gets. */
uint64_t vs_segment_size_for(uint64_t block_size);

/* For a trace begun mid-run: adds a starting layout and live blocks that agree with the addresses
 * and the totals. The GPU already has the early blocks that the log frees. */
vs_status vs_totals_rebuild_start(const vs_totals *totals, vs_gpu *gpu, vs_error *error);

#endif
