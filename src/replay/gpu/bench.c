#include "replay/gpu/bench.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/measured.h"

static vs_bench *bench_of(vs_backend *backend)
{
    return VS_OWNER(backend, vs_bench, backend);
}

vs_bench *vs_bench_of(vs_device *device)
{
    return bench_of(VS_OWNER(device, vs_driver, device)->backend);
}

static vs_status read_driver(vs_bench *bench)
{
    uint64_t start = vs_nanoseconds();
    uint64_t available = 0;
    VS_TRY(vs_card_free_bytes(bench->card, &available));
    uint64_t used = vs_subtract_saturating(bench->free_at_start, available);
    uint64_t gap = vs_max(used, bench->booked) - vs_min(used, bench->booked);
    bench->peak_used = vs_max(bench->peak_used, used);
    bench->largest_gap = vs_max(bench->largest_gap, gap);
    bench->reading_ns += vs_nanoseconds() - start;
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

static vs_status bench_call(vs_backend *backend, vs_call *call)
{
    vs_bench *bench = bench_of(backend);
    VS_TRY(bench->pool ? book_only(call) : bench->cuda->call(bench->cuda, call));
    if (call->kind == VS_CALL_WAIT) {
        for (size_t i = 0; i < call->event_count; i++)
            VS_TRY(vs_watcher_complete(bench, call->events[i]));
        return VS_OK;
    }
    if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP)
        bench->booked += call->pages;
    else
        bench->booked -= call->pages;
    return read_driver(bench);
}

static uint64_t bench_available(vs_backend *backend)
{
    vs_backend *cuda = bench_of(backend)->cuda;
    return cuda->available(cuda);
}

static void bench_close(vs_backend *backend)
{
    vs_backend *cuda = bench_of(backend)->cuda;
    cuda->close(cuda);
}

static vs_status bench_record_event(vs_backend *backend, vs_event_id event, vs_stream stream)
{
    vs_backend *cuda = bench_of(backend)->cuda;
    return cuda->record_event(cuda, event, stream);
}

static vs_status bench_complete_event(vs_backend *backend, vs_event_id event)
{
    vs_backend *cuda = bench_of(backend)->cuda;
    return cuda->complete_event(cuda, event);
}

vs_status vs_bench_init(vs_bench *bench, vs_card *card, vs_backend *cuda)
{
    *bench = (vs_bench){
        .backend = {.properties = cuda->properties,
                    .call = bench_call,
                    .available = bench_available,
                    .close = bench_close,
                    .record_event = bench_record_event,
                    .complete_event = bench_complete_event},
        .cuda = cuda,
        .card = card,
    };
    vs_status status = vs_card_free_bytes(card, &bench->free_at_start);
    if (status != VS_OK)
        cuda->close(cuda);
    return status;
}

void vs_bench_clear(vs_bench *bench)
{
    free(bench->latencies.items);
    vs_slab_clear(&bench->records);
}

/* Measurements */

static int compare_latencies(const void *a, const void *b)
{
    return vs_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* By nearest rank, of sorted latencies. */
static uint64_t percentile(const vs_bench *bench, uint64_t percent)
{
    size_t count = bench->latencies.count;
    return count ? bench->latencies.items[(count * percent + 99) / 100 - 1] : 0;
}

static bool add_text(vs_pass_result *result, vs_measurement measurement, const char *text)
{
    vs_copy_text(measurement.text, sizeof measurement.text, text);
    return VS_PUSH(&result->measurements, measurement);
}

vs_status vs_bench_report(vs_bench *bench, vs_pass_result *result)
{
    const vs_card *card = bench->card;
    VS_SORT(&bench->latencies, compare_latencies);
    const vs_measurement figures[] = {
        {VS_MEASURED_TOTAL, .number = card->total_memory},
        {VS_MEASURED_CAPACITY, .number = bench->backend.properties.capacity},
        {VS_MEASURED_CONTEXT, .number = card->context_overhead},
        {VS_MEASURED_PEAK_USED, .number = bench->peak_used},
        {VS_MEASURED_GAP, .number = bench->largest_gap},
        {VS_MEASURED_MEDIAN, .number = percentile(bench, 50)},
        {VS_MEASURED_P99, .number = percentile(bench, 99)},
        {VS_MEASURED_WORST, .number = percentile(bench, 100)},
    };
    bool added = add_text(result, (vs_measurement){VS_MEASURED_GPU}, card->name) &&
                 add_text(result, (vs_measurement){VS_MEASURED_DRIVER}, card->driver);
    for (size_t i = 0; added && i < VS_COUNT_OF(figures); i++)
        added = VS_PUSH(&result->measurements, figures[i]);
    if (added && bench->painter)
        added = VS_PUSH(&result->measurements,
                        (vs_measurement){VS_MEASURED_TOUCHED, .number = bench->touched});
    result->metrics.driver_us += bench->pool_ns / 1000;
    return added ? VS_OK : vs_fail_no_memory(card->error);
}
