/* The GPU that each stream, event and pool belongs to, which need not be the current context's. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/tree.h"
#include "recorder.h"

typedef struct known_handle {
    vs_node node; /* key: the handle */
    vs_place place;
} known_handle;

static vs_tree streams;
static vs_tree events;
static vs_tree pools;

static const vs_place *find(const vs_tree *tree, const void *handle)
{
    const known_handle *known = (known_handle *)vs_tree_find(tree, (uintptr_t)handle);
    return known ? &known->place : NULL;
}

static void remember(vs_tree *tree, const void *handle, vs_place place)
{
    known_handle *known = (known_handle *)vs_tree_find(tree, (uintptr_t)handle);
    if (!known && (known = calloc(1, sizeof *known))) {
        known->node.key = (uintptr_t)handle;
        vs_tree_insert(tree, &known->node);
    }
    if (known)
        known->place = place;
    else
        vs_output_drop(ENOMEM);
}

static void forget(vs_tree *tree, const void *handle)
{
    vs_node *known = vs_tree_find(tree, (uintptr_t)handle);
    if (known)
        vs_tree_remove(tree, known);
    free(known);
}

/* Streams */

/* The default stream is 0, and a thread's own default stream is known by its thread. */
vs_place vs_place_of_stream(const CUpti_CallbackData *call, CUstream stream)
{
    const vs_place *known = find(&streams, stream);
    if (known)
        return *known;
    vs_place place = {vs_gpu_of(call->context), stream == CU_STREAM_LEGACY ? 0 : (uintptr_t)stream};
    if (stream == CU_STREAM_PER_THREAD || (!stream && strstr(call->functionName, "_ptsz")))
        place.stream = (uint64_t)pthread_self();
    return place;
}

/* The form with a priority begins with the same parameter. */
void vs_record_new_stream(const CUpti_CallbackData *call)
{
    const cuStreamCreate_params *given = call->functionParams;
    if (vs_result_of(call) == CUDA_SUCCESS)
        remember(&streams, *given->phStream,
                 (vs_place){vs_gpu_of(call->context), (uintptr_t)*given->phStream});
}

void vs_record_stream_end(const CUpti_CallbackData *call)
{
    const cuStreamDestroy_v2_params *given = call->functionParams;
    forget(&streams, given->hStream);
}

/* Events */

const vs_place *vs_place_of_event(CUevent event)
{
    return find(&events, event);
}

/* The forms with flags begin with the same two parameters. */
void vs_record_event(const CUpti_CallbackData *call)
{
    const cuEventRecord_params *given = call->functionParams;
    remember(&events, given->hEvent, vs_place_of_stream(call, given->hStream));
}

void vs_record_event_end(const CUpti_CallbackData *call)
{
    const cuEventDestroy_v2_params *given = call->functionParams;
    forget(&events, given->hEvent);
}

/* Pools */

int vs_gpu_of_pool(const CUpti_CallbackData *call, CUmemoryPool pool)
{
    const vs_place *known = find(&pools, pool);
    return known ? known->gpu : vs_gpu_of(call->context);
}

static void remember_pool(CUmemoryPool pool, CUmemLocation location, CUmemAllocationType type)
{
    int gpu = location.type == CU_MEM_LOCATION_TYPE_DEVICE ? location.id : VS_HOST_POOL;
    remember(&pools, pool,
             (vs_place){.gpu = type == CU_MEM_ALLOCATION_TYPE_PINNED ? gpu : VS_MANAGED_POOL});
}

void vs_record_new_pool(const CUpti_CallbackData *call)
{
    const cuMemPoolCreate_params *given = call->functionParams;
    if (vs_result_of(call) == CUDA_SUCCESS)
        remember_pool(*given->pool, given->poolProps->location, given->poolProps->allocType);
}

/* The default pool and the current one are asked for with the same parameters. */
void vs_record_pool_of_device(const CUpti_CallbackData *call)
{
    const cuDeviceGetMemPool_params *given = call->functionParams;
    if (vs_result_of(call) == CUDA_SUCCESS)
        remember(&pools, *given->pool, (vs_place){.gpu = given->dev});
}

#if CUDA_VERSION >= 13000
void vs_record_pool_of_location(const CUpti_CallbackData *call)
{
    const cuMemGetMemPool_params *given = call->functionParams;
    if (vs_result_of(call) == CUDA_SUCCESS)
        remember_pool(*given->pool, *given->location, given->type);
}
#endif

void vs_forget_pool(CUmemoryPool pool)
{
    forget(&pools, pool);
}
