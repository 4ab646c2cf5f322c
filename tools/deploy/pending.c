/* Frees that wait for other streams.
 *
 * A stream that is being captured runs nothing, and an event recorded on it cannot be asked about.
 * So during a capture no event is recorded or polled, as in PyTorch's own allocator.
 */
#include "state.h"

static vs_status record_here(vs_live *live, vs_stream stream, vs_live_wait *wait)
{
    if (!wait->event)
        VS_TRY(vs_live_make_event(live, &wait->event));
    return VS_CARD_CALL(&live->card, cuEventRecord, wait->event, vs_live_handle_of(live, stream));
}

/* An event belongs to the context of its stream, which may be another GPU's. */
static vs_status record_elsewhere(vs_live *live, vs_stream stream, vs_live_wait *wait)
{
    vs_card *card = &live->card;
    vs_live_stream *other = &live->streams[stream];
    if (!other->context)
        VS_TRY(VS_CARD_CALL(card, cuDevicePrimaryCtxRetain, &other->context, other->gpu));
    VS_TRY(VS_CARD_CALL(card, cuCtxSetCurrent, other->context));
    VS_TRY(record_here(live, stream, wait));
    return VS_CARD_CALL(card, cuCtxSetCurrent, card->context);
}

static vs_status record(vs_live *live, vs_stream stream, vs_live_wait *wait)
{
    if (wait->is_recorded)
        return VS_OK;
    wait->is_recorded = true;
    VS_TRY(vs_live_use_driver(live));
    return vs_card_require(&live->card, live->streams[stream].gpu == live->gpu
                                            ? record_here(live, stream, wait)
                                            : record_elsewhere(live, stream, wait));
}

/* NULL if the host is out of memory. */
static vs_live_wait *new_wait(vs_live_stream *stream, uint32_t block)
{
    vs_live_wait *wait = stream->spare_waits ? stream->spare_waits : calloc(1, sizeof *wait);
    if (!wait)
        return NULL;
    stream->spare_waits = wait->next;
    *wait = (vs_live_wait){.event = wait->event, .block = block};
    return wait;
}

static void append(vs_live_stream *stream, vs_live_wait *wait)
{
    wait->next = NULL;
    *(stream->first_wait ? &stream->last_wait->next : &stream->first_wait) = wait;
    stream->last_wait = wait;
}

vs_status vs_live_defer(vs_live *live, uint32_t index)
{
    vs_live_block *block = &live->blocks.items[index];
    block->state = VS_LIVE_PENDING;
    VS_EACH (sharer, &block->sharers) {
        vs_live_wait *wait = new_wait(&live->streams[*sharer], index);
        if (!wait)
            return vs_fail_no_memory(&live->error);
        append(&live->streams[*sharer], wait);
        live->wait_count++;
        live->has_unrecorded_waits |= live->captures > 0;
        if (live->captures == 0)
            VS_TRY(record(live, *sharer, wait));
    }
    vs_stream user = block->sharers.items[0];
    if (live->checks)
        vs_checker_defer(&live->checker, vs_live_span_of(block), user);
    if (!live->policy->defer_free)
        return VS_OK;
    return live->policy->defer_free(live->state, block->placement.handle, user, index);
}

static vs_status record_the_rest(vs_live *live)
{
    for (vs_stream stream = 0; live->has_unrecorded_waits && stream < live->stream_count;
         stream++) {
        for (vs_live_wait *wait = live->streams[stream].first_wait; wait; wait = wait->next)
            VS_TRY(record(live, stream, wait));
    }
    live->has_unrecorded_waits = false;
    return VS_OK;
}

/* For a wait that is in no queue. True if it was the block's last, which is then retired. */
static bool finish(vs_live *live, vs_live_stream *stream, vs_live_wait *wait)
{
    uint32_t index = wait->block;
    wait->next = stream->spare_waits;
    stream->spare_waits = wait;
    live->wait_count--;
    if (--live->blocks.items[index].sharers.count > 0)
        return false;
    vs_live_retire(live, index);
    return true;
}

/* A stream finishes its events in order, so the first that has not ends the search. */
static vs_status poll_stream(vs_live *live, vs_live_stream *stream)
{
    const vs_policy *policy = live->policy;
    for (vs_live_wait *wait; (wait = stream->first_wait);) {
        vs_cu_result result = live->card.api.cuEventQuery(wait->event);
        if (result == VS_CU_NOT_READY)
            break;
        VS_TRY(vs_card_require(
            &live->card, vs_cu_status(&live->card.api, result, "cuEventQuery", &live->error)));
        const vs_live_block *block = &live->blocks.items[wait->block];
        stream->first_wait = wait->next;
        if (finish(live, stream, wait))
            VS_TRY(policy->complete_free
                       ? policy->complete_free(live->state, block->placement.handle)
                       : policy->free(live->state, block->placement.handle, block->request.stream));
    }
    return VS_OK;
}

vs_status vs_live_poll(vs_live *live)
{
    if (live->wait_count == 0 || live->captures > 0)
        return VS_OK;
    VS_TRY(vs_live_use_driver(live));
    VS_TRY(record_the_rest(live));
    for (vs_stream stream = 0; stream < live->stream_count; stream++)
        VS_TRY(poll_stream(live, &live->streams[stream]));
    return VS_OK;
}

static vs_status await_event(vs_card *card, vs_cu_handle event, bool on_gpu)
{
    return on_gpu ? VS_CARD_CALL(card, cuCtxWaitEvent, card->context, event)
                  : VS_CARD_CALL(card, cuEventSynchronize, event);
}

static vs_status await_stream(vs_live *live, vs_live_stream *stream, bool on_gpu)
{
    vs_live_wait *next = stream->first_wait;
    vs_status status = VS_OK;
    stream->first_wait = NULL;
    for (vs_live_wait *wait; (wait = next);) {
        next = wait->next;
        bool is_awaited = live->blocks.items[wait->block].state == VS_LIVE_AWAITED;
        if (is_awaited && status == VS_OK)
            status = await_event(&live->card, wait->event, on_gpu);
        if (is_awaited && status == VS_OK)
            (void)finish(live, stream, wait);
        else
            append(stream, wait);
    }
    return vs_card_require(&live->card, status);
}

vs_status vs_live_await(vs_live *live, const vs_call *call)
{
    const vs_event_id *events = call->events;
    if (call->event_count == 0)
        return vs_card_synchronize(&live->card, VS_ALL_STREAMS);
    for (size_t i = 0; i < call->event_count; i++) {
        if (events[i] >= live->blocks.count ||
            live->blocks.items[events[i]].state != VS_LIVE_PENDING)
            return vs_fail(&live->error, VS_POLICY_FAULT,
                           "the policy waited for event %u, which is not pending", events[i]);
        live->blocks.items[events[i]].state = VS_LIVE_AWAITED;
    }
    VS_TRY(record_the_rest(live));
    for (vs_stream stream = 0; stream < live->stream_count; stream++)
        VS_TRY(await_stream(live, &live->streams[stream], call->is_ordering));
    return VS_OK;
}

static void destroy_waits(vs_live *live, vs_live_wait *next)
{
    for (vs_live_wait *wait; (wait = next);) {
        next = wait->next;
        if (wait->event)
            (void)live->card.api.cuEventDestroy(wait->event);
        free(wait);
    }
}

void vs_live_close_waits(vs_live *live)
{
    for (vs_live_stream *stream = live->streams; stream < live->streams + live->stream_count;
         stream++) {
        destroy_waits(live, stream->first_wait);
        destroy_waits(live, stream->spare_waits);
        if (stream->context)
            (void)live->card.api.cuDevicePrimaryCtxRelease(stream->gpu);
    }
}
