/* The program's streams, and the barriers that let memory pass between them. */
#include "state.h"

/* Handles are host pointers, so their top byte is free. Each GPU's default stream is NULL. */
static uint64_t key_of(const vs_live *live, void *handle, int gpu)
{
    return (uintptr_t)handle | (gpu == live->gpu ? 0 : (uint64_t)(gpu + 1) << 56);
}

vs_status vs_live_stream_number(vs_live *live, void *handle, int gpu, vs_stream *number)
{
    uint64_t key = key_of(live, handle, gpu);
    *number = key ? vs_map_get(&live->stream_numbers, key) : 0;
    if (*number != VS_NONE)
        return VS_OK;
    if (live->stream_count == VS_LIVE_STREAMS)
        return vs_fail(&live->error, VS_BAD_INPUT, "the program uses more than %d streams on a GPU",
                       VS_LIVE_STREAMS);
    if (!vs_map_put(&live->stream_numbers, key, live->stream_count))
        return vs_fail_no_memory(&live->error);
    *number = live->stream_count++;
    live->stream_handles[*number] = (uintptr_t)handle;
    live->streams[*number].gpu = gpu;
    return VS_OK;
}

static vs_status record_barrier(vs_live *live)
{
    VS_TRY(vs_live_use_driver(live));
    if (!live->barrier)
        VS_TRY(vs_live_make_event(live, &live->barrier));
    return vs_card_require(&live->card, VS_CARD_CALL(&live->card, cuCtxRecordEvent,
                                                     live->card.context, live->barrier));
}

/* A barrier would spoil a capture that PyTorch knows nothing of, so only a policy that has used
 * one gets one here. */
vs_status vs_live_mark_streams(vs_live *live)
{
    for (vs_stream stream = 0; stream < live->stream_count; stream++)
        live->streams[stream].freed_since_mark = false;
    live->is_marked = live->has_ordered;
    return live->is_marked ? record_barrier(live) : VS_OK;
}

static vs_status is_captured(vs_live *live, vs_stream stream, bool *captured)
{
    int status = 0;
    VS_TRY(
        VS_CARD_CALL(&live->card, cuStreamIsCapturing, vs_live_handle_of(live, stream), &status));
    *captured = status != 0;
    return VS_OK;
}

vs_status vs_live_is_capturing(vs_live *live, bool *captured)
{
    *captured = false;
    for (vs_stream stream = 1; stream < live->stream_count && !*captured; stream++)
        VS_TRY(vs_card_require(&live->card, is_captured(live, stream, captured)));
    return VS_OK;
}

/* A capture rules a barrier out, so the host waits: for what came before it, and for the streams
 * outside it that have freed since. */
static vs_status order_during_capture(vs_live *live, vs_stream taker)
{
    bool captured = taker >= live->stream_count || !live->is_marked;
    VS_TRY(vs_live_use_driver(live));
    if (!captured)
        VS_TRY(is_captured(live, taker, &captured));
    if (captured)
        return vs_fail(&live->error, VS_POLICY_FAULT,
                       "the policy passes memory between streams during a CUDA graph capture");
    VS_TRY(VS_CARD_CALL(&live->card, cuEventSynchronize, live->barrier));
    for (vs_stream stream = 0; stream < live->stream_count; stream++) {
        if (!live->streams[stream].freed_since_mark)
            continue;
        VS_TRY(is_captured(live, stream, &captured));
        if (!captured)
            VS_TRY(VS_CARD_CALL(&live->card, cuStreamSynchronize, vs_live_handle_of(live, stream)));
    }
    return VS_OK;
}

/* Every stream waits, not only the taker: a program may use a fresh block on a third stream that it
 * made wait for the taker beforehand. */
vs_status vs_live_order(vs_live *live, vs_stream stream)
{
    live->has_ordered = true;
    if (live->stream_count == 1 || !live->freed_since_barrier)
        return VS_OK;
    if (live->captures > 0)
        return vs_card_require(&live->card, order_during_capture(live, stream));
    VS_TRY(record_barrier(live));
    live->freed_since_barrier = false;
    return vs_card_require(
        &live->card, VS_CARD_CALL(&live->card, cuCtxWaitEvent, live->card.context, live->barrier));
}
