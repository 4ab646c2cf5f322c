#include "import/flat_log.h"

#include "base/arith.h"
#include "base/number.h"

vs_status vs_records_add(vs_records *records, vs_record record, uint64_t gpu, vs_error *error)
{
    if (gpu >= VS_GPU_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "a GPU's number is outside 0 to %u", VS_GPU_LIMIT - 1);
    if ((record.size | record.address | record.allocated | record.reserved) >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "a size or an address is negative, or 2^60 or more");
    if (records->count >= VS_EVENT_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "it has more than the limit of %s events",
                       VS_COUNT(VS_EVENT_LIMIT));
    if (record.size == 0 && record.kind <= VS_EVENT_FAILED)
        return VS_OK;
    record.gpu = (uint16_t)gpu;
    record.position = (uint32_t)records->count;
    return VS_PUSH(records, record) ? VS_OK : vs_fail_no_memory(error);
}

static int compare_records(const void *first, const void *second)
{
    const vs_record *a = first;
    const vs_record *b = second;
    if (a->gpu != b->gpu)
        return vs_compare(a->gpu, b->gpu);
    return a->time != b->time ? vs_compare(a->time, b->time) : vs_compare(a->position, b->position);
}

void vs_records_sort(vs_records *records)
{
    VS_SORT(records, compare_records);
}

vs_flat_log vs_records_of_gpu(const vs_records *records, size_t first)
{
    vs_flat_log log = {records->items + first, 0};
    while (first + log.count < records->count && log.items[log.count].gpu == log.items[0].gpu)
        log.count++;
    return log;
}

/* Sizes and addresses are below VS_SIZE_LIMIT, so the two kinds of key cannot meet. */
static uint64_t key_of(const vs_record *record)
{
    return record->address ? record->address : VS_SIZE_LIMIT + record->size;
}

/* Makes the allocation that is added next the newest under the record's key. */
static vs_status remember(vs_log_converter *converter, const vs_record *record)
{
    size_t allocation = converter->gpu->allocations.count;
    if (!VS_RESERVE(&converter->older, allocation + 1 - converter->older.count))
        return vs_fail_no_memory(converter->error);
    converter->older.count = allocation + 1;
    converter->older.items[allocation] = vs_map_get(&converter->newest, key_of(record));
    if (!vs_map_put(&converter->newest, key_of(record), (uint32_t)allocation))
        return vs_fail_no_memory(converter->error);
    return VS_OK;
}

/* The start */

typedef struct survey {
    vs_map live_counts; /* by key */
    vs_spans used;      /* by any block so far */
} survey;

static vs_status add_early_block(vs_log_converter *converter, const vs_record *record)
{
    vs_allocation allocation = {.size = record->size, .address = record->address};
    VS_TRY(vs_gpu_stream(converter->gpu, record->stream, &allocation.stream, converter->error));
    VS_TRY(remember(converter, record));
    converter->gpu->facts[VS_FACT_INCOMPLETE] = 1;
    bool sizes_are_blocks = converter->trace->flags & VS_TRACE_BLOCK_SIZES;
    vs_initial_block block = {.block_size = sizes_are_blocks ? record->size : 0};
    return vs_gpu_add_initial(converter->gpu, allocation, block, converter->error);
}

static vs_status survey_record(vs_log_converter *converter, survey *seen, const vs_record *record)
{
    vs_span span = {record->address, record->size};
    uint32_t live = vs_map_take(&seen->live_counts, key_of(record));
    live = live == VS_NONE ? 0 : live;
    if (record->kind == VS_EVENT_ALLOCATE)
        live = record->address ? 1 : live + 1;
    else if (live > 0)
        live--;
    else if (!record->address || !vs_spans_overlap(&seen->used, span))
        VS_TRY(add_early_block(converter, record));

    if (live > 0 && !vs_map_put(&seen->live_counts, key_of(record), live))
        return vs_fail_no_memory(converter->error);
    if (record->address && !vs_spans_include(&seen->used, span))
        return vs_fail_no_memory(converter->error);
    return VS_OK;
}

vs_status vs_converter_start(vs_log_converter *converter, vs_flat_log log)
{
    VS_TRY(vs_trace_gpu(converter->trace, log.items[0].gpu, &converter->gpu, converter->error));
    survey seen = {0};
    vs_status status = VS_OK;
    for (size_t i = 0; i < log.count && status == VS_OK; i++) {
        if (log.items[i].kind == VS_EVENT_ALLOCATE || log.items[i].kind == VS_EVENT_FREE)
            status = survey_record(converter, &seen, &log.items[i]);
    }
    vs_map_clear(&seen.live_counts);
    vs_spans_clear(&seen.used);
    return status;
}

/* Events */

static vs_status add_free(vs_log_converter *converter, const vs_record *record, uint16_t stream)
{
    uint32_t allocation = vs_map_take(&converter->newest, key_of(record));
    if (allocation == VS_NONE) {
        converter->unknown_frees++;
        return VS_OK;
    }
    uint32_t older = converter->older.items[allocation];
    if (older != VS_NONE && !vs_map_put(&converter->newest, key_of(record), older))
        return vs_fail_no_memory(converter->error);
    return vs_gpu_add_event(converter->gpu, VS_EVENT_FREE, allocation, stream, converter->error);
}

static vs_status add_allocation(vs_log_converter *converter, const vs_record *record,
                                uint16_t stream)
{
    if (record->address && vs_map_get(&converter->newest, record->address) != VS_NONE) {
        converter->missed_frees++;
        VS_TRY(add_free(converter, record, stream));
    }
    VS_TRY(remember(converter, record));
    vs_allocation allocation = {.size = record->size, .address = record->address, .stream = stream};
    return vs_gpu_add_request(converter->gpu, VS_EVENT_ALLOCATE, allocation, converter->error);
}

static vs_status add_event(vs_log_converter *converter, const vs_record *record)
{
    uint16_t stream = VS_ALL_STREAMS;
    if (record->kind != VS_EVENT_SYNCHRONIZE || record->stream != VS_RECORD_ALL_STREAMS)
        VS_TRY(vs_gpu_stream(converter->gpu, record->stream, &stream, converter->error));
    if (record->kind == VS_EVENT_ALLOCATE)
        return add_allocation(converter, record, stream);
    if (record->kind == VS_EVENT_FREE)
        return add_free(converter, record, stream);
    if (record->kind == VS_EVENT_TRIM)
        return vs_gpu_add_trim(converter->gpu, record->size, converter->error);
    if (record->kind != VS_EVENT_FAILED)
        return vs_gpu_add_event(converter->gpu, record->kind, 0, stream, converter->error);
    vs_allocation request = {.size = record->size, .stream = stream};
    return vs_gpu_add_request(converter->gpu, VS_EVENT_FAILED, request, converter->error);
}

vs_status vs_converter_add(vs_log_converter *converter, const vs_record *record)
{
    VS_TRY(add_event(converter, record));
    return converter->timed ? vs_gpu_stamp(converter->gpu, record->time, converter->error) : VS_OK;
}

vs_status vs_converter_finish(vs_log_converter *converter)
{
    if (converter->unknown_frees == 0 && converter->missed_frees == 0)
        return VS_OK;
    converter->gpu->facts[VS_FACT_INCOMPLETE] = 1;
    converter->trace->flags |= VS_TRACE_LOSSY;
    return vs_trace_add_note(converter->trace, converter->error,
                             "Records of GPU %d are missing or out of order. Frees of no live "
                             "block, left out: %s. Blocks freed because their address came up "
                             "again: %s.",
                             converter->gpu->number, VS_COUNT(converter->unknown_frees),
                             VS_COUNT(converter->missed_frees));
}

void vs_converter_clear(vs_log_converter *converter)
{
    vs_map_clear(&converter->newest);
    free(converter->older.items);
}

static vs_status note_late_start(vs_log_converter *converter)
{
    if (converter->gpu->initial_blocks.count == 0)
        return VS_OK;
    converter->trace->flags |= VS_TRACE_LOSSY;
    return vs_trace_add_note(converter->trace, converter->error,
                             "The recording of GPU %d began mid-run. Earlier blocks that it frees "
                             "(%s) count as live from the start; any that it never frees are "
                             "unknown.",
                             converter->gpu->number,
                             VS_COUNT(converter->gpu->initial_blocks.count));
}

static vs_status convert(vs_log_converter *converter, vs_flat_log log)
{
    VS_TRY(vs_converter_start(converter, log));
    VS_TRY(note_late_start(converter));
    for (size_t i = 0; i < log.count; i++)
        VS_TRY(vs_converter_add(converter, &log.items[i]));
    return vs_converter_finish(converter);
}

vs_status vs_flat_log_convert(vs_trace *trace, vs_flat_log log, bool timed, vs_gpu **gpu,
                              vs_error *error)
{
    vs_log_converter converter = {.trace = trace, .error = error, .timed = timed};
    vs_status status = convert(&converter, log);
    *gpu = converter.gpu;
    vs_converter_clear(&converter);
    return status;
}
