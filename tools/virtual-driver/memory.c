/* Driver calls that allocate, reserve and map.
 *
 * CUDA creates and maps physical memory a page at a time, where the device maps a whole range or
 * nothing. So a page is charged against what the device has available when it is created, and a run
 * of adjacent pages reaches the device as one call.
 */
#include "base/arith.h"
#include "base/array.h"
#include "base/map.h"
#include "state.h"

/* What cuMemCreate makes. It lives while the client holds its handle or has it mapped. */
typedef struct page {
    uint64_t size;
    bool is_held;
    uint64_t address; /* of its first mapping, which alone the device hears of; 0 if it has none */
    uint32_t aliases;
} page;

static VS_ARRAY(page) pages; /* a handle is an index plus 1 */
static VS_ARRAY(uint32_t) dead_pages;
static vs_map page_at;
static uint64_t unseen_bytes; /* of live pages that the device does not count */

static struct {
    bool is_map;
    uint64_t address;
    uint64_t size; /* 0 if nothing is gathered */
    uint64_t page_size;
} run;

CUresult vs_virtual_settle_pages(void)
{
    vs_device *device = vs_virtual.device;
    uint64_t size = run.size;
    if (size == 0)
        return CUDA_SUCCESS;
    run.size = 0;
    if (!run.is_map)
        return vs_virtual_result(device->unmap(device, run.address, size));
    unseen_bytes -= size;
    return vs_virtual_result(device->map(device, run.address, size, run.page_size));
}

static CUresult gather(bool is_map, uint64_t address, uint64_t size)
{
    /* A device counts an unmap as a sync already, so the wait before one is not passed on. */
    bool waited = !is_map && vs_virtual_take_synchronize();
    if (!waited && run.size > 0 && run.is_map == is_map && run.address + run.size == address &&
        (!is_map || run.page_size == size)) {
        run.size += size;
        return CUDA_SUCCESS;
    }
    CUresult result = vs_virtual_settle();
    run.is_map = is_map;
    run.address = address;
    run.size = run.page_size = size;
    return result;
}

static uint64_t available_bytes(vs_device *device)
{
    return vs_subtract_saturating(device->available(device), unseen_bytes);
}

static bool has_room(vs_device *device, uint64_t size)
{
    return device->properties.capacity == 0 || size <= available_bytes(device);
}

CUresult cuMemGetInfo_v2(size_t *available, size_t *total)
{
    vs_device *device = vs_virtual_enter();
    CUresult result = vs_virtual_settle();
    *total = device->properties.total_memory;
    *available = vs_min(available_bytes(device), *total);
    return vs_virtual_leave(result);
}

static CUresult allocate(vs_device *device, uint64_t size, uint64_t *address)
{
    if (size == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size >= VS_SIZE_LIMIT || (unseen_bytes > 0 && !has_room(device, size)))
        return vs_virtual_result(VS_DEVICE_FULL);
    return vs_virtual_result(device->allocate(device, size, address));
}

CUresult cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    vs_device *device = vs_virtual_enter();
    uint64_t given = 0;
    CUresult result = vs_virtual_settle();
    if (result == CUDA_SUCCESS)
        result = allocate(device, size, &given);
    *address = given;
    return vs_virtual_leave(result);
}

CUresult cuMemFree_v2(CUdeviceptr address)
{
    vs_device *device = vs_virtual_enter();
    CUresult result = vs_virtual_settle();
    if (result == CUDA_SUCCESS && address != 0)
        result = vs_virtual_result(device->free(device, address));
    return vs_virtual_leave(result);
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const void *properties, int option)
{
    (void)properties;
    (void)option;
    *granularity = vs_virtual_enter()->properties.granularity;
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr hint,
                             unsigned long long flags)
{
    (void)hint;
    (void)flags;
    vs_device *device = vs_virtual_enter();
    uint64_t given = 0;
    CUresult result = vs_virtual_settle();
    if (result == CUDA_SUCCESS)
        result = vs_virtual_result(device->reserve(device, size, &given));
    if (alignment != 0 && given % alignment != 0)
        vs_virtual_unsimulated("cuMemAddressReserve with an alignment above the granularity");
    *address = given;
    return vs_virtual_leave(result);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size)
{
    (void)size;
    vs_device *device = vs_virtual_enter();
    CUresult result = vs_virtual_settle();
    if (result == CUDA_SUCCESS)
        result = vs_virtual_result(device->release(device, address));
    return vs_virtual_leave(result);
}

static CUresult create_page(vs_device *device, uint64_t size, CUmemGenericAllocationHandle *handle)
{
    if (size == 0 || size % device->properties.granularity != 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (size >= VS_SIZE_LIMIT || !has_room(device, size))
        return vs_virtual_result(VS_DEVICE_FULL);
    if (!VS_RESERVE(&pages, 1) || !VS_RESERVE(&dead_pages, pages.count + 1))
        return vs_virtual_result(VS_NO_MEMORY);
    size_t index = dead_pages.count > 0 ? dead_pages.items[--dead_pages.count] : pages.count++;
    pages.items[index] = (page){.size = size, .is_held = true};
    unseen_bytes += size;
    *handle = index + 1;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const void *properties,
                     unsigned long long flags)
{
    (void)properties;
    (void)flags;
    vs_device *device = vs_virtual_enter();
    /* A run of maps stays open, for a client that creates and maps by turns. */
    CUresult result = run.size > 0 && run.is_map ? CUDA_SUCCESS : vs_virtual_settle();
    if (result == CUDA_SUCCESS)
        result = create_page(device, size, handle);
    return vs_virtual_leave(result);
}

static page *held_page(CUmemGenericAllocationHandle handle)
{
    bool is_valid = handle > 0 && handle <= pages.count && pages.items[handle - 1].is_held;
    return is_valid ? &pages.items[handle - 1] : NULL;
}

static void drop_if_unused(const page *unused)
{
    if (unused->is_held || unused->address || unused->aliases > 0)
        return;
    unseen_bytes -= unused->size;
    dead_pages.items[dead_pages.count++] = (uint32_t)(unused - pages.items);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    vs_virtual_enter();
    page *released = held_page(handle);
    if (!released)
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    released->is_held = false;
    drop_if_unused(released);
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
    (void)flags;
    vs_virtual_enter();
    page *mapped = held_page(handle);
    if (!mapped || offset != 0 || size != mapped->size || vs_map_get(&page_at, address) != VS_NONE)
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    if (!vs_map_put(&page_at, address, (uint32_t)(handle - 1)))
        return vs_virtual_leave(vs_virtual_result(VS_NO_MEMORY));
    if (vs_virtual.is_attached && mapped->address)
        vs_virtual_unsimulated("cuMemMap of the same memory at two addresses");
    if (mapped->address) {
        mapped->aliases++;
        return vs_virtual_leave(CUDA_SUCCESS);
    }
    mapped->address = address;
    return vs_virtual_leave(gather(true, address, size));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const void *descriptors, size_t count)
{
    (void)address;
    (void)size;
    (void)descriptors;
    (void)count;
    vs_virtual_enter();
    return vs_virtual_leave(vs_virtual_settle());
}

static bool is_whole_pages(uint64_t address, uint64_t size)
{
    uint64_t covered = 0;
    while (covered < size) {
        uint32_t index = vs_map_get(&page_at, address + covered);
        if (index == VS_NONE)
            return false;
        covered += pages.items[index].size;
    }
    return size > 0 && covered == size;
}

static CUresult unmap_page(page *unmapped, uint64_t address)
{
    CUresult result = CUDA_SUCCESS;
    if (address == unmapped->address) {
        result = gather(false, address, unmapped->size);
        unmapped->address = 0;
        unseen_bytes += unmapped->size;
    } else {
        unmapped->aliases--;
    }
    drop_if_unused(unmapped);
    return result;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    vs_virtual_enter();
    if (!is_whole_pages(address, size))
        return vs_virtual_leave(CUDA_ERROR_INVALID_VALUE);
    CUresult result = CUDA_SUCCESS;
    for (uint64_t done = 0; done < size && result == CUDA_SUCCESS;) {
        page *unmapped = &pages.items[vs_map_take(&page_at, address + done)];
        result = unmap_page(unmapped, address + done);
        done += unmapped->size;
    }
    return vs_virtual_leave(result);
}
