#include "replay/gpu/gpu_meter.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/measured.h"

static vs_gpu_meter *meter_of(vs_backend *backend)
{
    return VS_OWNER(backend, vs_gpu_meter, backend);
}

vs_gpu_meter *vs_gpu_meter_of(vs_device *device)
{
    return meter_of(VS_OWNER(device, vs_driver, device)->backend);
}

static vs_status read_driver(vs_gpu_meter *meter)
{
    uint64_t start = vs_nanoseconds();
    uint64_t available = 0;
    VS_TRY(vs_card_free_bytes(meter->card, &available));
    uint64_t used = vs_subtract_saturating(meter->free_at_start, available);
    uint64_t gap = vs_max(used, meter->booked) - vs_min(used, meter->booked);
    meter->peak_used = vs_max(meter->peak_used, used);
    meter->largest_gap = vs_max(meter->largest_gap, gap);
    meter->reading_ns += vs_nanoseconds() - start;
    return VS_OK;
}

/* A real pool reports its growth as maps and unmaps in a range that exists on paper only. */
static vs_status book_only(vs_call *call)
{
    if (call->kind == VS_CALL_RESERVE)
        call->address = VS_SIZE_LIMIT;
    else
        call->pages = call->size;
    return VS_OK;
}

static vs_status meter_call(vs_backend *backend, vs_call *call)
{
    vs_gpu_meter *meter = meter_of(backend);
    VS_TRY(meter->pool ? book_only(call) : meter->cuda->call(meter->cuda, call));
    if (call->kind == VS_CALL_WAIT) {
        for (size_t i = 0; i < call->event_count; i++)
            VS_TRY(vs_metered_complete(meter, call->events[i]));
        return VS_OK;
    }
    if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP)
        meter->booked += call->pages;
    else
        meter->booked -= call->pages;
    return read_driver(meter);
}

static uint64_t meter_available(vs_backend *backend)
{
    vs_backend *cuda = meter_of(backend)->cuda;
    return cuda->available(cuda);
}

static void meter_close(vs_backend *backend)
{
    vs_backend *cuda = meter_of(backend)->cuda;
    cuda->close(cuda);
}

static vs_status meter_record_event(vs_backend *backend, vs_event_id event, vs_stream stream)
{
    vs_backend *cuda = meter_of(backend)->cuda;
    return cuda->record_event(cuda, event, stream);
}

static vs_status meter_complete_event(vs_backend *backend, vs_event_id event)
{
    vs_backend *cuda = meter_of(backend)->cuda;
    return cuda->complete_event(cuda, event);
}

vs_status vs_gpu_meter_init(vs_gpu_meter *meter, vs_card *card, vs_backend *cuda)
{
    *meter = (vs_gpu_meter){
        .backend = {.properties = cuda->properties,
                    .call = meter_call,
                    .available = meter_available,
                    .close = meter_close,
                    .record_event = meter_record_event,
                    .complete_event = meter_complete_event},
        .cuda = cuda,
        .card = card,
    };
    vs_status status = vs_card_free_bytes(card, &meter->free_at_start);
    if (status != VS_OK)
        cuda->close(cuda);
    return status;
}

void vs_gpu_meter_clear(vs_gpu_meter *meter)
{
    free(meter->latencies.items);
    vs_slab_clear(&meter->records);
}

/* Measurements */

static int compare_latencies(const void *a, const void *b)
{
    return vs_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* By nearest rank, of sorted latencies. */
static uint64_t percentile(const vs_gpu_meter *meter, uint64_t percent)
{
    size_t count = meter->latencies.count;
    return count ? meter->latencies.items[(count * percent + 99) / 100 - 1] : 0;
}

static bool add_text(vs_pass_result *result, vs_measurement measurement, const char *text)
{
    vs_copy_text(measurement.text, sizeof measurement.text, text);
    return VS_PUSH(&result->measurements, measurement);
}

vs_status vs_gpu_meter_report(vs_gpu_meter *meter, vs_pass_result *result)
{
    const vs_card *card = meter->card;
    VS_SORT(&meter->latencies, compare_latencies);
    const vs_measurement figures[] = {
        {VS_MEASURED_TOTAL, .number = card->total_memory},
        {VS_MEASURED_CAPACITY, .number = meter->backend.properties.capacity},
        {VS_MEASURED_CONTEXT, .number = card->context_overhead},
        {VS_MEASURED_PEAK_USED, .number = meter->peak_used},
        {VS_MEASURED_GAP, .number = meter->largest_gap},
        {VS_MEASURED_MEDIAN, .number = percentile(meter, 50)},
        {VS_MEASURED_P99, .number = percentile(meter, 99)},
        {VS_MEASURED_WORST, .number = percentile(meter, 100)},
    };
    bool added = add_text(result, (vs_measurement){VS_MEASURED_GPU}, card->name) &&
                 add_text(result, (vs_measurement){VS_MEASURED_DRIVER}, card->driver);
    for (size_t i = 0; added && i < VS_COUNT_OF(figures); i++)
        added = VS_PUSH(&result->measurements, figures[i]);
    if (added && meter->painter)
        added = VS_PUSH(&result->measurements,
                        (vs_measurement){VS_MEASURED_TOUCHED, .number = meter->touched});
    result->metrics.driver_us += meter->pool_ns / 1000;
    return added ? VS_OK : vs_fail_no_memory(card->error);
}
