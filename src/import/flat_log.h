/* Builds a GPU from a flat log of allocations and frees, as the profiler, RMM and Nsight Systems
 * write them: pairs each free with its allocation, and finds the blocks from before the log began.
 */
#ifndef VS_IMPORT_FLAT_LOG_H
#define VS_IMPORT_FLAT_LOG_H

#include "base/spans.h"
#include "trace/trace.h"

typedef struct vs_record {
    uint64_t time;      /* nanoseconds */
    uint64_t address;   /* 0 if unknown; frees then go by size */
    uint64_t size;      /* of a trim, what it keeps */
    uint64_t stream;    /* a handle, or VS_RECORD_ALL_STREAMS */
    uint64_t allocated; /* the allocator's own totals afterwards, where the log has them */
    uint64_t reserved;
    uint32_t position; /* in the file */
    uint16_t gpu;
    uint8_t kind; /* VS_EVENT_ALLOCATE, _FREE, _FAILED, _SYNCHRONIZE or _TRIM */
} vs_record;

#define VS_RECORD_ALL_STREAMS UINT64_MAX

typedef VS_ARRAY(vs_record) vs_records;

/* Records of one GPU, in the order in which they happened. */
typedef struct vs_flat_log {
    vs_record *items;
    size_t count;
} vs_flat_log;

/* Checks the record's figures and appends it. A request or a free of 0 bytes is dropped. */
vs_status vs_records_add(vs_records *records, vs_record record, uint64_t gpu, vs_error *error);

/* By GPU, then by time, then by position. */
void vs_records_sort(vs_records *records);

/* In sorted records, all those of the GPU whose first is at `first`. */
vs_flat_log vs_records_of_gpu(const vs_records *records, size_t first);

/* Adds a span that may overlap those in the set. False if the host is out of memory. */
static inline bool vs_spans_include(vs_spans *spans, vs_span span)
{
    return vs_spans_cover(spans, span) ||
           (vs_spans_remove(spans, span) && vs_spans_add(spans, span));
}

typedef struct vs_log_converter {
    vs_trace *trace;
    vs_gpu *gpu;
    vs_error *error;
    bool timed;
    vs_map newest;            /* by address, or by size: the newest live allocation */
    VS_ARRAY(uint32_t) older; /* by allocation: the next live one of the same size, or VS_NONE */
    uint64_t unknown_frees;
    uint64_t missed_frees;
} vs_log_converter;

/* Set `trace`, `error` and `timed`, and zero the rest. Adds the GPU of a log that is not empty,
 * with the blocks that the log frees but never allocates. More can be added before any record. */
vs_status vs_converter_start(vs_log_converter *converter, vs_flat_log log);

vs_status vs_converter_add(vs_log_converter *converter, const vs_record *record);

/* Adds notes on the records that did not pair up. */
vs_status vs_converter_finish(vs_log_converter *converter);

void vs_converter_clear(vs_log_converter *converter);

/* All of the above, for a reader that has nothing to add. */
vs_status vs_flat_log_convert(vs_trace *trace, vs_flat_log log, bool timed, vs_gpu **gpu,
                              vs_error *error);

#endif
