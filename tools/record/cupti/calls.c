/* What each driver call means for the trace. The runtime's calls all come down to these.
 *
 * An allocation is recorded as it returns and a free as it begins, so that two threads can never
 * appear to hold one address.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/tree.h"
#include "recorder.h"

typedef struct allocation {
    vs_node node; /* key: its address */
    vs_recorded_block block;
    CUcontext context;
} allocation;

static vs_tree allocations;
static uint64_t open_captures;

/* Allocations */

static void forget(allocation *freed, uint64_t stream)
{
    vs_write_free(&freed->block, stream);
    vs_tree_remove(&allocations, &freed->node);
    free(freed);
}

static void forget_address(CUdeviceptr address, uint64_t stream)
{
    allocation *freed = (allocation *)vs_tree_find(&allocations, address);
    if (freed)
        forget(freed, stream);
}

static void record_request(const CUpti_CallbackData *call, const CUdeviceptr *address,
                           vs_recorded_block block)
{
    if (vs_result_of(call) == CUDA_ERROR_OUT_OF_MEMORY)
        vs_write_failure(&block);
    if (vs_result_of(call) != CUDA_SUCCESS || block.size == 0)
        return;
    block.address = *address;
    forget_address(block.address, 0); /* its context went away unseen */
    allocation *made = malloc(sizeof *made);
    if (!made) {
        vs_output_drop(ENOMEM);
        return;
    }
    vs_write_allocation(&block);
    *made = (allocation){{.key = block.address}, block, call->context};
    vs_tree_insert(&allocations, &made->node);
}

static void record_plain(const CUpti_CallbackData *call, const CUdeviceptr *address, size_t size)
{
    record_request(call, address,
                   (vs_recorded_block){.gpu = vs_gpu_of(call->context), .size = size});
}

static void allocate(const CUpti_CallbackData *call)
{
    const cuMemAlloc_v2_params *given = call->functionParams;
    record_plain(call, given->dptr, given->bytesize);
}

static void allocate_pitched(const CUpti_CallbackData *call)
{
    const cuMemAllocPitch_v2_params *given = call->functionParams;
    size_t pitch = vs_result_of(call) == CUDA_SUCCESS ? *given->pPitch : given->WidthInBytes;
    record_plain(call, given->dptr, pitch * given->Height);
}

static void free_plain(const CUpti_CallbackData *call)
{
    const cuMemFree_v2_params *given = call->functionParams;
    forget_address(given->dptr, 0);
}

/* Of one context, or with NULL of the whole GPU. Pools outlive contexts. */
static void forget_plain_allocations(CUcontext context, int gpu)
{
    for (vs_node *next, *node = vs_tree_first(&allocations); node; node = next) {
        allocation *held = (allocation *)node;
        next = vs_tree_next(node);
        if (!held->block.is_pooled && (context ? held->context == context : held->block.gpu == gpu))
            forget(held, 0);
    }
}

static void destroy_context(const CUpti_CallbackData *call)
{
    const cuCtxDestroy_v2_params *given = call->functionParams;
    forget_plain_allocations(given->ctx, -1);
}

static void reset_device(const CUpti_CallbackData *call)
{
    const cuDevicePrimaryCtxReset_v2_params *given = call->functionParams;
    forget_plain_allocations(NULL, given->dev);
}

/* Pools */

static void record_pooled(const CUpti_CallbackData *call, const CUdeviceptr *address, size_t size,
                          vs_place place)
{
    if (open_captures > 0)
        vs_write_gap(VS_GAP_GRAPHS);
    record_request(call, address,
                   (vs_recorded_block){
                       .gpu = place.gpu, .is_pooled = true, .size = size, .stream = place.stream});
}

static void allocate_async(const CUpti_CallbackData *call)
{
    const cuMemAllocAsync_params *given = call->functionParams;
    record_pooled(call, given->dptr, given->bytesize, vs_place_of_stream(call, given->hStream));
}

static void allocate_from_pool(const CUpti_CallbackData *call)
{
    const cuMemAllocFromPoolAsync_params *given = call->functionParams;
    vs_place place = vs_place_of_stream(call, given->hStream);
    place.gpu = vs_gpu_of_pool(call, given->pool);
    if (place.gpu >= 0)
        record_pooled(call, given->dptr, given->bytesize, place);
    else if (place.gpu == VS_MANAGED_POOL && vs_result_of(call) == CUDA_SUCCESS)
        vs_write_gap(VS_GAP_MANAGED);
}

static void free_async(const CUpti_CallbackData *call)
{
    const cuMemFreeAsync_params *given = call->functionParams;
    forget_address(given->dptr, vs_place_of_stream(call, given->hStream).stream);
}

static void set_pool_attribute(const CUpti_CallbackData *call)
{
    const cuMemPoolSetAttribute_params *given = call->functionParams;
    if (vs_result_of(call) == CUDA_SUCCESS && given->attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
        vs_gpu_of_pool(call, given->pool) >= 0)
        vs_set_release_threshold(*(const uint64_t *)given->value);
}

static void write_pool_event(const CUpti_CallbackData *call, CUmemoryPool pool,
                             const char *statement)
{
    int gpu = vs_gpu_of_pool(call, pool);
    if (gpu >= 0)
        vs_write_plain_event(gpu, statement);
}

static void trim_pool(const CUpti_CallbackData *call)
{
    const cuMemPoolTrimTo_params *given = call->functionParams;
    char statement[32] = "empty_cache";
    if (given->minBytesToKeep > 0)
        (void)snprintf(statement, sizeof statement, "trim %zu",
                       given->minBytesToKeep < VS_SIZE_LIMIT ? given->minBytesToKeep
                                                             : VS_SIZE_LIMIT - 1);
    write_pool_event(call, given->pool, statement);
}

static void destroy_pool(const CUpti_CallbackData *call)
{
    const cuMemPoolDestroy_params *given = call->functionParams;
    if (vs_result_of(call) != CUDA_SUCCESS)
        return;
    write_pool_event(call, given->pool, "empty_cache");
    vs_forget_pool(given->pool);
}

/* Waits */

static void wait_for_device(const CUpti_CallbackData *call)
{
    vs_write_synchronize(vs_gpu_of(call->context), VS_WHOLE_DEVICE);
}

static void wait_for_stream(const CUpti_CallbackData *call)
{
    const cuStreamSynchronize_params *given = call->functionParams;
    vs_place place = vs_place_of_stream(call, given->hStream);
    vs_write_synchronize(place.gpu, place.stream);
}

static void wait_for_event(const CUpti_CallbackData *call)
{
    const cuEventSynchronize_params *given = call->functionParams;
    const vs_place *place = vs_place_of_event(given->hEvent);
    if (place)
        vs_write_synchronize(place->gpu, place->stream);
}

/* What a trace cannot hold */

static void begin_capture(const CUpti_CallbackData *call)
{
    open_captures += vs_result_of(call) == CUDA_SUCCESS;
}

static void end_capture(const CUpti_CallbackData *call)
{
    (void)call;
    open_captures = vs_subtract_saturating(open_captures, 1);
}

static void add_graph_allocation(const CUpti_CallbackData *call)
{
    if (vs_result_of(call) == CUDA_SUCCESS)
        vs_write_gap(VS_GAP_GRAPHS);
}

#if CUDA_VERSION >= 12030
static void add_graph_node(const CUpti_CallbackData *call)
{
    const cuGraphAddNode_params *given = call->functionParams;
    if (given->nodeParams && given->nodeParams->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        add_graph_allocation(call);
}

static void add_graph_node_with_edges(const CUpti_CallbackData *call)
{
    const cuGraphAddNode_v2_params *given = call->functionParams;
    if (given->nodeParams && given->nodeParams->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC)
        add_graph_allocation(call);
}
#endif

static void allocate_managed(const CUpti_CallbackData *call)
{
    if (vs_result_of(call) == CUDA_SUCCESS)
        vs_write_gap(VS_GAP_MANAGED);
}

static void create_array(const CUpti_CallbackData *call)
{
    if (vs_result_of(call) == CUDA_SUCCESS)
        vs_write_gap(VS_GAP_ARRAYS);
}

#define BEFORE(name) CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_API_ENTER
#define AFTER(name) CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_API_EXIT

static const vs_watched_call WATCHED[] = {
    {AFTER(cuMemAlloc_v2), allocate},
    {BEFORE(cuMemFree_v2), free_plain},
    {AFTER(cuMemAllocAsync), allocate_async},
    {AFTER(cuMemAllocAsync_ptsz), allocate_async},
    {AFTER(cuMemAllocFromPoolAsync), allocate_from_pool},
    {AFTER(cuMemAllocFromPoolAsync_ptsz), allocate_from_pool},
    {BEFORE(cuMemFreeAsync), free_async},
    {BEFORE(cuMemFreeAsync_ptsz), free_async},
    {AFTER(cuMemAllocPitch_v2), allocate_pitched},
    {AFTER(cuMemPoolCreate), vs_record_new_pool},
    {AFTER(cuDeviceGetDefaultMemPool), vs_record_pool_of_device},
    {AFTER(cuDeviceGetMemPool), vs_record_pool_of_device},
#if CUDA_VERSION >= 13000
    {AFTER(cuMemGetDefaultMemPool), vs_record_pool_of_location},
    {AFTER(cuMemGetMemPool), vs_record_pool_of_location},
#endif
    {AFTER(cuMemPoolSetAttribute), set_pool_attribute},
    {AFTER(cuMemPoolTrimTo), trim_pool},
    {AFTER(cuMemPoolDestroy), destroy_pool},
    {BEFORE(cuCtxDestroy_v2), destroy_context},
    {BEFORE(cuDevicePrimaryCtxReset), reset_device},
    {BEFORE(cuDevicePrimaryCtxReset_v2), reset_device},

    {AFTER(cuMemCreate), vs_record_create},
    {AFTER(cuMemRetainAllocationHandle), vs_record_retain},
    {BEFORE(cuMemRelease), vs_record_release},
    {AFTER(cuMemMap), vs_record_map},
    {BEFORE(cuMemUnmap), vs_record_unmap},

    {AFTER(cuCtxSynchronize), wait_for_device},
#if CUDA_VERSION >= 13000
    {AFTER(cuCtxSynchronize_v2), wait_for_device},
#endif
    {AFTER(cuStreamCreate), vs_record_new_stream},
    {AFTER(cuStreamCreateWithPriority), vs_record_new_stream},
    {BEFORE(cuStreamDestroy_v2), vs_record_stream_end},
    {AFTER(cuStreamSynchronize), wait_for_stream},
    {AFTER(cuStreamSynchronize_ptsz), wait_for_stream},
    {AFTER(cuEventRecord), vs_record_event},
    {AFTER(cuEventRecord_ptsz), vs_record_event},
    {AFTER(cuEventRecordWithFlags), vs_record_event},
    {AFTER(cuEventRecordWithFlags_ptsz), vs_record_event},
    {BEFORE(cuEventDestroy_v2), vs_record_event_end},
    {AFTER(cuEventSynchronize), wait_for_event},

    {AFTER(cuStreamBeginCapture_v2), begin_capture},
    {AFTER(cuStreamBeginCapture_v2_ptsz), begin_capture},
#if CUDA_VERSION >= 12030
    {AFTER(cuStreamBeginCaptureToGraph), begin_capture},
    {AFTER(cuStreamBeginCaptureToGraph_ptsz), begin_capture},
    {AFTER(cuGraphAddNode), add_graph_node},
    {AFTER(cuGraphAddNode_v2), add_graph_node_with_edges},
#endif
    {AFTER(cuStreamEndCapture), end_capture},
    {AFTER(cuStreamEndCapture_ptsz), end_capture},
    {AFTER(cuGraphAddMemAllocNode), add_graph_allocation},
    {AFTER(cuMemAllocManaged), allocate_managed},
    {AFTER(cuArrayCreate_v2), create_array},
    {AFTER(cuArray3DCreate_v2), create_array},
    {AFTER(cuMipmappedArrayCreate), create_array},
};

const vs_watched_call *vs_watched_call_at(size_t index)
{
    return index < VS_COUNT_OF(WATCHED) ? &WATCHED[index] : NULL;
}
