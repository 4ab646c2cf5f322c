/* What device memory holds, as far as `--touch` needs: fills, small copies, and the one kernel of
 * src/device/cuda/pattern.c. Memory is kept as runs of a repeated word, so a fill of any size is
 * cheap. What was never written reads as 0. */
#include "base/arith.h"
#include "base/slab.h"
#include "base/spans.h"
#include "base/text.h"
#include "state.h"

#define WORD sizeof(uint32_t)
#define VERDICT_ADDRESS 0x1000 /* below any allocation */

/* Key: its first address. The byte at an address is byte `address % WORD` of the word. */
typedef struct run {
    vs_node node;
    uint64_t end;
    uint32_t word;
} run;

static vs_tree runs;
static vs_slab records = {.record_size = sizeof(run)};

static struct CUmod_st {
    char unused;
} module_of_compare;

static struct CUfunc_st {
    char unused;
} compare;

static run *run_at(uint64_t address)
{
    run *found = (run *)vs_tree_at_most(&runs, address);
    return found && address < found->end ? found : NULL;
}

static bool add_run(uint64_t start, uint64_t end, uint32_t word)
{
    run *added = vs_slab_take(&records);
    if (!added)
        return false;
    *added = (run){{.key = start}, end, word};
    vs_tree_insert(&runs, &added->node);
    return true;
}

static bool split_at(uint64_t address)
{
    run *whole = run_at(address);
    if (!whole || whole->node.key == address)
        return true;
    uint64_t end = whole->end;
    whole->end = address;
    return add_run(address, end, whole->word);
}

static CUresult fill(uint64_t start, uint64_t end, uint32_t word)
{
    if (start == end)
        return CUDA_SUCCESS;
    if (!split_at(start) || !split_at(end))
        return vs_virtual_result(VS_NO_MEMORY);
    for (vs_node *old; (old = vs_tree_at_least(&runs, start)) && old->key < end;) {
        vs_tree_remove(&runs, old);
        vs_slab_give(&records, old);
    }
    return vs_virtual_result(add_run(start, end, word) ? VS_OK : VS_NO_MEMORY);
}

static uint8_t byte_of(uint32_t word, uint64_t address)
{
    return (uint8_t)(word >> 8 * (address % WORD));
}

static uint8_t byte_at(uint64_t address)
{
    const run *holder = run_at(address);
    return holder ? byte_of(holder->word, address) : 0;
}

/* A run repeats, so its first word speaks for all of it. */
static bool holds_only(uint64_t start, uint64_t end, uint32_t word)
{
    while (start < end) {
        const run *holder = run_at(start);
        const vs_node *next = vs_tree_at_least(&runs, start);
        uint64_t stop = vs_min(end, holder ? holder->end : next ? next->key : end);
        for (uint64_t address = start; address < vs_min(stop, start + WORD); address++) {
            if (byte_at(address) != byte_of(word, address))
                return false;
        }
        start = stop;
    }
    return true;
}

CUresult cuMemsetD32_v2(CUdeviceptr address, unsigned word, size_t count)
{
    if (address % WORD != 0)
        return CUDA_ERROR_INVALID_VALUE;
    vs_virtual_enter();
    return vs_virtual_leave(fill(address, address + count * WORD, word));
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr address, const void *bytes, size_t size)
{
    CUresult result = CUDA_SUCCESS;
    vs_virtual_enter();
    for (size_t i = 0; i < size && result == CUDA_SUCCESS; i++)
        result = fill(address + i, address + i + 1, ((const uint8_t *)bytes)[i] * 0x01010101U);
    return vs_virtual_leave(result);
}

CUresult cuMemcpyDtoH_v2(void *bytes, CUdeviceptr address, size_t size)
{
    vs_virtual_enter();
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = byte_at(address + i);
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    if (!strstr(image, ".entry compare("))
        vs_virtual_unsimulated("cuModuleLoadData");
    *module = &module_of_compare;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module)
{
    return module == &module_of_compare ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    *function = &compare;
    return module == &module_of_compare && vs_equal(name, "compare") ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobal_v2(CUdeviceptr *address, size_t *size, CUmodule module, const char *name)
{
    *address = VERDICT_ADDRESS;
    *size = WORD;
    return module == &module_of_compare && vs_equal(name, "verdict") ? CUDA_SUCCESS
                                                                     : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    (void)shared_bytes;
    (void)stream;
    (void)extra;
    if (function != &compare)
        vs_virtual_unsimulated("cuLaunchKernel");
    if (!grid_x || !grid_y || !grid_z || !block_x || !block_y || !block_z)
        return CUDA_ERROR_INVALID_VALUE;
    uint64_t address = *(uint64_t *)arguments[0];
    uint64_t count = *(uint64_t *)arguments[1];
    vs_virtual_enter();
    if (holds_only(address, address + count * WORD, *(uint32_t *)arguments[2]))
        return vs_virtual_leave(CUDA_SUCCESS);
    return vs_virtual_leave(fill(VERDICT_ADDRESS, VERDICT_ADDRESS + WORD, 1));
}
