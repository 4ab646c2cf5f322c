/* The device that a live policy sees: the real driver, called from the program's own threads. */
#include "base/arith.h"
#include "state.h"

static vs_live *live_of(vs_backend *backend)
{
    return VS_OWNER(backend, vs_live, backend);
}

/* While any thread captures a graph, CUDA refuses memory and event calls in its default mode. */
vs_status vs_live_use_driver(vs_live *live)
{
    vs_card *card = &live->card;
    if (live->uses_driver)
        return VS_OK;
    live->callers_capture_mode = VS_CU_CAPTURE_RELAXED;
    VS_TRY(VS_CARD_CALL(card, cuCtxGetCurrent, &live->callers_context));
    VS_TRY(VS_CARD_CALL(card, cuCtxSetCurrent, card->context));
    live->uses_driver = true;
    return VS_CARD_CALL(card, cuThreadExchangeStreamCaptureMode, &live->callers_capture_mode);
}

void vs_live_leave_driver(vs_live *live)
{
    (void)live->card.api.cuThreadExchangeStreamCaptureMode(&live->callers_capture_mode);
    (void)live->card.api.cuCtxSetCurrent(live->callers_context);
    live->uses_driver = false;
}

vs_status vs_live_make_event(vs_live *live, vs_cu_handle *event)
{
    return vs_card_require(&live->card,
                           VS_CARD_CALL(&live->card, cuEventCreate, event, VS_CU_EVENT_NO_TIMING));
}

uint64_t vs_live_limit(const vs_live *live)
{
    return live->fraction < 1 ? (uint64_t)(live->fraction * (double)live->card.total_memory)
                              : UINT64_MAX;
}

static uint64_t available(vs_backend *backend)
{
    vs_live *live = live_of(backend);
    uint64_t bytes = 0;
    if (vs_live_use_driver(live) == VS_OK)
        (void)vs_card_free_bytes(&live->card, &bytes);
    return vs_min(bytes, vs_subtract_saturating(vs_live_limit(live), live->driver.counts.used));
}

/* The driver would refuse a map only after making every page that it can, which takes long. */
static bool is_too_large(vs_live *live, const vs_call *call)
{
    if (call->kind == VS_CALL_MAP)
        return !call->source && call->size > available(&live->backend);
    return call->kind == VS_CALL_ALLOCATE &&
           live->driver.counts.used + vs_round_up(call->size, live->card.granularity) >
               vs_live_limit(live);
}

static vs_status call_driver(vs_backend *backend, vs_call *call)
{
    vs_live *live = live_of(backend);
    bool waits =
        call->kind == VS_CALL_WAIT || call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP;
    bool captured = false;
    VS_TRY(vs_live_use_driver(live));
    if (waits && live->captures > 0)
        VS_TRY(vs_live_is_capturing(live, &captured));
    if (captured)
        return vs_fail(
            &live->error, VS_POLICY_FAULT,
            "the policy waits for the GPU, or gives memory back, during a CUDA graph capture");
    if (call->kind == VS_CALL_WAIT)
        return vs_live_await(live, call);
    if (is_too_large(live, call))
        return VS_DEVICE_FULL;
    /* A policy may count on a free to wait for every stream. */
    if (call->kind == VS_CALL_FREE)
        VS_TRY(vs_card_synchronize(&live->card, VS_ALL_STREAMS));
    return live->cuda->call(live->cuda, call);
}

static void close_backend(vs_backend *backend)
{
    vs_backend *cuda = live_of(backend)->cuda;
    cuda->close(cuda);
}

static vs_status open_span(vs_live *live, vs_span span, const vs_cu_access *peers, size_t count)
{
    return vs_card_require(&live->card, VS_CARD_CALL(&live->card, cuMemSetAccess, span.address,
                                                     span.size, peers, count));
}

/* One call cannot span two reservations. */
vs_status vs_live_open_to_peer(vs_live *live, const vs_cu_access *peer)
{
    VS_TRY(vs_live_use_driver(live));
    VS_EACH_SPAN (run, &live->driver.mapped) {
        for (vs_node *range = vs_tree_at_most(&live->driver.reservations, run.address);
             range && range->key < vs_span_end(run); range = vs_tree_next(range))
            VS_TRY(
                open_span(live, vs_span_common(run, (vs_span){range->key, range->tie}), peer, 1));
    }
    for (vs_node *alias = vs_tree_first(&live->driver.aliases); alias; alias = vs_tree_next(alias))
        VS_TRY(open_span(live, (vs_span){alias->key, alias->tie}, peer, 1));
    return VS_OK;
}

static void count(vs_live_stats *stats, const vs_call *call)
{
    if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP) {
        vs_tally_add(&stats->reserved_bytes, call->pages);
        stats->summary.peak_reserved =
            vs_max(stats->summary.peak_reserved, stats->reserved_bytes.current);
        stats->device_allocs++;
    } else if (call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP) {
        vs_tally_remove(&stats->reserved_bytes, call->pages);
        stats->device_frees++;
    }
    stats->waits += call->kind == VS_CALL_WAIT && !call->is_ordering;
}

static vs_status observe(void *context, const vs_call *call)
{
    vs_live *live = context;
    if (live->checks)
        VS_TRY(vs_checker_call(&live->checker, call));
    if (call->is_ordering && call->event_count == 0) {
        vs_status status = vs_live_order(live, call->stream);
        live->driver.fault = live->driver.fault != VS_OK ? live->driver.fault : status;
        return status;
    }
    count(&live->stats, call);
    if (call->kind != VS_CALL_MAP || live->peers.count == 0)
        return VS_OK;
    return open_span(live, (vs_span){call->address, call->size}, live->peers.items,
                     live->peers.count);
}

static vs_status open_device(vs_live *live)
{
    VS_TRY(vs_card_join(&live->card, live->gpu, &live->error));
    VS_TRY(vs_cu_find_live_calls(&live->card.api, &live->error));
    VS_TRY(vs_cuda_open(&live->card, 0, &live->cuda));
    live->backend = (vs_backend){live->cuda->properties, call_driver, available, close_backend};
    live->backend.properties.capacity =
        vs_min(live->backend.properties.capacity, vs_max(vs_live_limit(live), 1));
    vs_driver_init(&live->driver, &live->backend, (vs_observer){live, observe}, &live->error);
    return VS_OK;
}

/* Programs count on their first tensor to give the thread a context. One that has none is on GPU 0.
 */
vs_status vs_live_open_device(vs_live *live)
{
    vs_status status = open_device(live);
    if (live->card.context && (live->card.callers_context || live->gpu != 0))
        (void)live->card.api.cuCtxSetCurrent(live->card.callers_context);
    return status;
}

void vs_live_close_device(vs_live *live)
{
    if (live->barrier)
        (void)live->card.api.cuEventDestroy(live->barrier);
    if (live->cuda)
        vs_driver_close(&live->driver);
    if (live->card.error)
        vs_card_close(&live->card);
}
