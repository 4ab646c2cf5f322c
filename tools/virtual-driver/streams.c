/* Driver calls on streams and events. No work is ever queued: only the harness can make an event
 * take time. */
#include "base/array.h"
#include "base/map.h"
#include "state.h"

/* Spaced and aligned like the real ones, which are host pointers. */
#define FIRST_STREAM 0x10000U
#define STREAM_SPACING 0x100U

typedef struct cuda_event {
    bool exists;
    vs_event_id awaits; /* VS_VIRTUAL_NO_EVENT once it has finished */
} cuda_event;

static uintptr_t next_stream = FIRST_STREAM;
static VS_ARRAY(cuda_event) events; /* a handle is an index plus 1 */
static VS_ARRAY(uint32_t) dead_events;
static vs_map event_awaiting;
static vs_event_id expected = VS_VIRTUAL_NO_EVENT;

static VS_ARRAY(vs_event_id) gathered_events;
static bool gathered_synchronize;

static CUresult wait_for(const vs_event_id *awaited, size_t count)
{
    vs_virtual.counts.waits++;
    return vs_virtual_result(vs_virtual.device->wait(vs_virtual.device, awaited, count));
}

CUresult vs_virtual_settle_events(void)
{
    size_t count = gathered_events.count;
    gathered_events.count = 0;
    return count > 0 ? wait_for(gathered_events.items, count) : CUDA_SUCCESS;
}

bool vs_virtual_take_synchronize(void)
{
    bool was_gathered = gathered_synchronize;
    gathered_synchronize = false;
    return was_gathered;
}

CUresult vs_virtual_settle_synchronize(void)
{
    return vs_virtual_take_synchronize() ? wait_for(NULL, 0) : CUDA_SUCCESS;
}

void vs_virtual_expect_event(vs_event_id event)
{
    expected = event;
}

static void finish(cuda_event *event)
{
    if (event->awaits != VS_VIRTUAL_NO_EVENT)
        (void)vs_map_take(&event_awaiting, event->awaits);
    event->awaits = VS_VIRTUAL_NO_EVENT;
}

void vs_virtual_complete_event(vs_event_id event)
{
    vs_virtual_enter();
    uint32_t index = vs_map_get(&event_awaiting, event);
    if (index != VS_NONE)
        finish(&events.items[index]);
    (void)vs_virtual_leave(CUDA_SUCCESS);
}

void vs_virtual_order_streams(void)
{
    (void)vs_device_order(vs_virtual.device, VS_ALL_STREAMS);
}

CUresult cuCtxSynchronize(void)
{
    vs_virtual_enter();
    CUresult result = vs_virtual_settle();
    if (result == CUDA_SUCCESS)
        result = vs_virtual_trim_pool();
    gathered_synchronize = true;
    return vs_virtual_leave(result);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    (void)flags;
    vs_virtual_enter();
    *stream = (CUstream)next_stream;
    next_stream += STREAM_SPACING;
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
    return stream ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamQuery(CUstream stream)
{
    (void)stream;
    vs_virtual_enter();
    vs_virtual_order_streams();
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    (void)stream;
    return cuCtxSynchronize();
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    return event ? cuStreamQuery(stream) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamIsCapturing(CUstream stream, int *status)
{
    (void)stream;
    *status = vs_virtual.capture != 0;
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(int *mode)
{
    static _Thread_local int current;
    int previous = current;
    current = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    (void)context;
    return cuEventRecord(event, NULL);
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event)
{
    (void)context;
    return cuStreamWaitEvent(NULL, event, 0);
}

static cuda_event *find_event(CUevent handle)
{
    uintptr_t index = (uintptr_t)handle - 1;
    return index < events.count && events.items[index].exists ? &events.items[index] : NULL;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    vs_virtual_enter();
    if (!VS_RESERVE(&events, 1) || !VS_RESERVE(&dead_events, events.count + 1))
        return vs_virtual_leave(vs_virtual_result(VS_NO_MEMORY));
    uintptr_t index = dead_events.count ? dead_events.items[--dead_events.count] : events.count++;
    events.items[index] = (cuda_event){.exists = true, .awaits = VS_VIRTUAL_NO_EVENT};
    *event = (CUevent)(index + 1);
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuEventDestroy_v2(CUevent event)
{
    vs_virtual_enter();
    cuda_event *destroyed = find_event(event);
    if (!destroyed)
        return vs_virtual_leave(CUDA_ERROR_INVALID_HANDLE);
    finish(destroyed);
    destroyed->exists = false;
    dead_events.items[dead_events.count++] = (uint32_t)(destroyed - events.items);
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    (void)stream;
    vs_virtual_enter();
    cuda_event *recorded = find_event(event);
    if (!recorded)
        return vs_virtual_leave(CUDA_ERROR_INVALID_HANDLE);
    finish(recorded);
    if (expected != VS_VIRTUAL_NO_EVENT &&
        !vs_map_put(&event_awaiting, expected, (uint32_t)(recorded - events.items)))
        return vs_virtual_leave(vs_virtual_result(VS_NO_MEMORY));
    recorded->awaits = expected;
    expected = VS_VIRTUAL_NO_EVENT;
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuEventQuery(CUevent event)
{
    vs_virtual_enter();
    const cuda_event *queried = find_event(event);
    if (!queried)
        return vs_virtual_leave(CUDA_ERROR_INVALID_HANDLE);
    if (queried->awaits != VS_VIRTUAL_NO_EVENT)
        return vs_virtual_leave(CUDA_ERROR_NOT_READY);
    vs_virtual_order_streams();
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuEventSynchronize(CUevent event)
{
    vs_virtual_enter();
    cuda_event *awaited = find_event(event);
    if (!awaited)
        return vs_virtual_leave(CUDA_ERROR_INVALID_HANDLE);
    if (awaited->awaits != VS_VIRTUAL_NO_EVENT && !VS_PUSH(&gathered_events, awaited->awaits))
        return vs_virtual_leave(vs_virtual_result(VS_NO_MEMORY));
    finish(awaited);
    vs_virtual_order_streams();
    return vs_virtual_leave(CUDA_SUCCESS);
}
