/* Memory from cuMemCreate is one block of the trace, from its creation until it is both released
 * and unmapped. Its address is that of its first mapping. */
#include <errno.h>
#include <stdlib.h>

#include "base/tree.h"
#include "recorder.h"

typedef struct page {
    vs_node node; /* key: its handle */
    vs_recorded_block block;
    uint64_t references; /* handles and mappings */
} page;

typedef struct mapping {
    vs_node node; /* key: its address */
    page *mapped;
} mapping;

static vs_tree pages;
static vs_tree mappings;

static page *page_of(CUmemGenericAllocationHandle handle)
{
    return (page *)vs_tree_find(&pages, handle);
}

static void let_go(page *held)
{
    if (--held->references > 0)
        return;
    vs_write_free(&held->block, 0);
    vs_tree_remove(&pages, &held->node);
    free(held);
}

void vs_record_create(const CUpti_CallbackData *call)
{
    const cuMemCreate_params *given = call->functionParams;
    if (!given->prop || given->prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return;
    vs_recorded_block block = {.gpu = given->prop->location.id, .size = given->size};
    if (vs_result_of(call) == CUDA_ERROR_OUT_OF_MEMORY)
        vs_write_failure(&block);
    if (vs_result_of(call) != CUDA_SUCCESS)
        return;
    page *created = malloc(sizeof *created);
    if (!created) {
        vs_output_drop(ENOMEM);
        return;
    }
    vs_write_allocation(&block);
    *created = (page){{.key = *given->handle, .tie = block.number}, block, 1};
    vs_tree_insert(&pages, &created->node);
}

void vs_record_retain(const CUpti_CallbackData *call)
{
    const cuMemRetainAllocationHandle_params *given = call->functionParams;
    page *held = vs_result_of(call) == CUDA_SUCCESS ? page_of(*given->handle) : NULL;
    if (held)
        held->references++;
}

void vs_record_release(const CUpti_CallbackData *call)
{
    const cuMemRelease_params *given = call->functionParams;
    page *held = page_of(given->handle);
    if (held)
        let_go(held);
}

void vs_record_map(const CUpti_CallbackData *call)
{
    const cuMemMap_params *given = call->functionParams;
    page *held = vs_result_of(call) == CUDA_SUCCESS ? page_of(given->handle) : NULL;
    if (!held)
        return; /* or it is another process's memory */
    mapping *added = malloc(sizeof *added);
    if (!added) {
        vs_output_drop(ENOMEM);
        return;
    }
    *added = (mapping){{.key = given->ptr}, held};
    vs_tree_insert(&mappings, &added->node);
    held->references++;
    if (held->block.address == 0) {
        held->block.address = given->ptr;
        vs_write_late_address(&held->block);
    }
}

void vs_record_unmap(const CUpti_CallbackData *call)
{
    const cuMemUnmap_params *given = call->functionParams;
    vs_node *node;
    while ((node = vs_tree_at_least(&mappings, given->ptr)) &&
           node->key - given->ptr < given->size) {
        vs_tree_remove(&mappings, node);
        let_go(((mapping *)node)->mapped);
        free(node);
    }
}
