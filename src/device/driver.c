#include "device/driver.h"

#include <inttypes.h>

#include "base/arith.h"

static vs_driver *driver_of(vs_device *device)
{
    return VS_OWNER(device, vs_driver, device);
}

static vs_status note_fault(vs_driver *driver, vs_status status)
{
    if (status != VS_OK && status != VS_DEVICE_FULL && driver->fault == VS_OK)
        driver->fault = status;
    return status;
}

static vs_status refuse(vs_driver *driver, const char *what, uint64_t address)
{
    return note_fault(driver,
                      vs_fail(driver->error, VS_POLICY_FAULT,
                              "the policy asked the device to %s (0x%" PRIx64 ")", what, address));
}

static bool add_region(vs_driver *driver, vs_tree *regions, const vs_call *call)
{
    vs_region *region = vs_slab_take(&driver->regions);
    if (!region)
        return false;
    *region = (vs_region){{.key = call->address, .tie = call->size}, call->source};
    vs_tree_insert(regions, &region->node);
    return true;
}

bool vs_driver_sort_allocations(vs_driver *driver)
{
    while (driver->newest_count > 0) {
        vs_span span = driver->newest[--driver->newest_count];
        if (!add_region(driver, &driver->allocations,
                        &(vs_call){.address = span.address, .size = span.size}))
            return false;
    }
    return true;
}

static bool add_allocation(vs_driver *driver, vs_span span)
{
    if (driver->newest_count == VS_NEWEST_ALLOCATIONS && !vs_driver_sort_allocations(driver))
        return false;
    driver->newest[driver->newest_count++] = span;
    return true;
}

static bool newest_cover(const vs_driver *driver, vs_span span)
{
    for (size_t i = 0; i < driver->newest_count; i++) {
        vs_span held = driver->newest[i];
        if (span.address - held.address <= held.size &&
            span.size <= held.size - (span.address - held.address))
            return true;
    }
    return false;
}

static bool regions_cover(const vs_tree *regions, vs_span span)
{
    const vs_node *region = vs_tree_at_most(regions, span.address);
    return region && span.address - region->key <= region->tie &&
           span.size <= region->tie - (span.address - region->key);
}

static bool regions_overlap(const vs_tree *regions, vs_span span)
{
    const vs_node *last = vs_tree_at_most(regions, vs_span_end(span) - 1);
    return last && last->key + last->tie > span.address;
}

static uint64_t source_of(vs_node *alias)
{
    return VS_OWNER(alias, vs_region, node)->source;
}

static bool is_in_use(const vs_driver *driver, vs_span span)
{
    return vs_spans_overlap(&driver->mapped, span) || regions_overlap(&driver->aliases, span);
}

static bool has_alias(const vs_driver *driver, vs_span span)
{
    for (vs_node *alias = vs_tree_first(&driver->aliases); alias; alias = vs_tree_next(alias)) {
        if (vs_span_common(span, (vs_span){source_of(alias), alias->tie}).size > 0)
            return true;
    }
    return false;
}

static void hold(vs_driver_counts *counts, const vs_call *call)
{
    counts->held += call->size;
    counts->used += call->pages;
    counts->peak_held = vs_max(counts->peak_held, counts->held);
    counts->peak_used = vs_max(counts->peak_used, counts->used);
}

/* Books a call that succeeded. False if the host is out of memory. */
static bool book(vs_driver *driver, const vs_call *call)
{
    vs_driver_counts *counts = &driver->counts;
    vs_span span = {call->address, call->size};
    if (call->source) {
        ++*(call->kind == VS_CALL_MAP ? &counts->allocs : &counts->frees);
        return call->kind == VS_CALL_UNMAP || add_region(driver, &driver->aliases, call);
    }
    switch (call->kind) {
    case VS_CALL_ALLOCATE:
    case VS_CALL_MAP:
        hold(counts, call);
        counts->allocs++;
        return call->kind == VS_CALL_MAP ? vs_spans_add(&driver->mapped, span)
                                         : add_allocation(driver, span);
    case VS_CALL_FREE:
    case VS_CALL_UNMAP:
        counts->held -= call->size;
        counts->used -= call->pages;
        counts->frees++;
        return call->kind == VS_CALL_FREE || vs_spans_remove(&driver->mapped, span);
    case VS_CALL_RESERVE:
        return add_region(driver, &driver->reservations, call);
    case VS_CALL_WAIT:
        counts->waits += !call->is_ordering;
        return true;
    case VS_CALL_RELEASE:
        break;
    }
    return true;
}

/* Rounds down, since part of a page may lie in one that is held already. */
static void note_refusal(vs_driver *driver, const vs_call *call)
{
    vs_driver_counts *counts = &driver->counts;
    uint64_t pages = vs_round_down(call->size, vs_max(driver->device.properties.granularity, 1));
    uint64_t wanted = vs_max(vs_add_saturating(counts->used, pages), 1);
    counts->least_refused = counts->least_refused ? vs_min(counts->least_refused, wanted) : wanted;
}

static vs_status forward(vs_driver *driver, vs_call *call)
{
    vs_status status = driver->backend->call(driver->backend, call);
    driver->counts.nanoseconds = vs_add_saturating(driver->counts.nanoseconds, call->nanoseconds);
    if (status == VS_DEVICE_FULL)
        note_refusal(driver, call);
    if (status == VS_OK && !book(driver, call))
        status = vs_fail_no_memory(driver->error);
    if (status == VS_OK && driver->observer.notify)
        status = driver->observer.notify(driver->observer.context, call);
    return note_fault(driver, status);
}

static vs_status obtain(vs_device *device, vs_call_kind kind, uint64_t size, uint64_t *address)
{
    if (size == 0)
        return refuse(driver_of(device), "allocate or reserve no bytes", 0);
    if (size > VS_SIZE_LIMIT)
        return VS_DEVICE_FULL;
    vs_call call = {.kind = kind, .size = size};
    VS_TRY(forward(driver_of(device), &call));
    *address = call.address;
    return VS_OK;
}

static vs_status give_back(vs_driver *driver, vs_call_kind kind, vs_tree *regions, vs_node *region)
{
    vs_call call = {
        .kind = kind, .address = region->key, .size = region->tie, .source = source_of(region)};
    vs_tree_remove(regions, region);
    vs_slab_give(&driver->regions, region);
    return forward(driver, &call);
}

static vs_status device_allocate(vs_device *device, uint64_t size, uint64_t *address)
{
    return obtain(device, VS_CALL_ALLOCATE, size, address);
}

static vs_status device_free(vs_device *device, uint64_t address)
{
    vs_driver *driver = driver_of(device);
    for (size_t i = driver->newest_count; i-- > 0;) {
        if (driver->newest[i].address != address)
            continue;
        vs_call call = {VS_CALL_FREE, address, driver->newest[i].size};
        driver->newest[i] = driver->newest[--driver->newest_count];
        return forward(driver, &call);
    }
    vs_node *region = vs_tree_find(&driver->allocations, address);
    if (!region)
        return refuse(driver, "free an address that is not allocated", address);
    return give_back(driver, VS_CALL_FREE, &driver->allocations, region);
}

static vs_status device_reserve(vs_device *device, uint64_t size, uint64_t *address)
{
    return obtain(device, VS_CALL_RESERVE, size, address);
}

static vs_status device_release(vs_device *device, uint64_t address)
{
    vs_driver *driver = driver_of(device);
    vs_node *region = vs_tree_find(&driver->reservations, address);
    if (!region)
        return refuse(driver, "release an address that is not reserved", address);
    if (is_in_use(driver, (vs_span){address, region->tie}))
        return refuse(driver, "release a reservation that is still mapped", address);
    return give_back(driver, VS_CALL_RELEASE, &driver->reservations, region);
}

static vs_status map(vs_driver *driver, vs_call call)
{
    vs_span span = {call.address, call.size};
    if (call.size == 0 || call.page_size == 0 || call.size % call.page_size != 0)
        return refuse(driver, "map something other than whole pages", call.address);
    if (!regions_cover(&driver->reservations, span))
        return refuse(driver, "map addresses that are not reserved", call.address);
    if (is_in_use(driver, span))
        return refuse(driver, "map addresses that are mapped already", call.address);
    return forward(driver, &call);
}

static vs_status device_map(vs_device *device, uint64_t address, uint64_t size, uint64_t page_size)
{
    return map(driver_of(device), (vs_call){VS_CALL_MAP, address, size, page_size});
}

static vs_status device_alias(vs_device *device, uint64_t address, uint64_t size, uint64_t source)
{
    vs_driver *driver = driver_of(device);
    uint64_t page_size = vs_max(device->properties.granularity, 1);
    if (size == 0 || source % page_size != 0 ||
        !vs_spans_cover(&driver->mapped, (vs_span){source, size}))
        return refuse(driver, "make an alias of something other than mapped pages", source);
    return map(driver, (vs_call){VS_CALL_MAP, address, size, page_size, source});
}

static vs_status device_unmap(vs_device *device, uint64_t address, uint64_t size)
{
    vs_driver *driver = driver_of(device);
    vs_node *alias = vs_tree_find(&driver->aliases, address);
    if (alias && alias->tie == size)
        return give_back(driver, VS_CALL_UNMAP, &driver->aliases, alias);
    if (size == 0 || !vs_spans_cover(&driver->mapped, (vs_span){address, size}))
        return refuse(driver, "unmap addresses that are not mapped", address);
    if (has_alias(driver, (vs_span){address, size}))
        return refuse(driver, "unmap pages that still have an alias", address);
    return forward(driver, &(vs_call){.kind = VS_CALL_UNMAP, .address = address, .size = size});
}

static vs_status device_wait(vs_device *device, const vs_event_id *events, size_t count)
{
    vs_driver *driver = driver_of(device);
    if (count == 1 && *events & VS_ORDER_BIT) {
        const vs_observer *observer = &driver->observer;
        vs_call call = {
            .kind = VS_CALL_WAIT, .is_ordering = true, .stream = *events & ~VS_ORDER_BIT};
        return observer->notify ? observer->notify(observer->context, &call) : VS_OK;
    }
    return forward(driver,
                   &(vs_call){.kind = VS_CALL_WAIT, .events = events, .event_count = count});
}

static vs_status device_order_after(vs_device *device, const vs_event_id *events, size_t count)
{
    vs_call call = {VS_CALL_WAIT, .events = events, .event_count = count, .is_ordering = true};
    return count > 0 ? forward(driver_of(device), &call) : VS_OK;
}

static uint64_t device_available(vs_device *device)
{
    vs_backend *backend = driver_of(device)->backend;
    return backend->available(backend);
}

void vs_driver_init(vs_driver *driver, vs_backend *backend, vs_observer observer, vs_error *error)
{
    *driver = (vs_driver){
        .device = {backend->properties, device_allocate, device_free, device_reserve,
                   device_release, device_map, device_unmap, device_wait, device_available,
                   device_alias, device_order_after},
        .backend = backend,
        .observer = observer,
        .error = error,
        .regions.record_size = sizeof(vs_region),
    };
}

void vs_driver_close(vs_driver *driver)
{
    driver->backend->close(driver->backend);
    vs_slab_clear(&driver->regions);
    vs_spans_clear(&driver->mapped);
}

vs_status vs_driver_adopt(vs_driver *driver, const vs_segment_info *segment)
{
    bool mapped = segment->flags & VS_SEGMENT_EXPANDABLE;
    vs_call call = {.kind = mapped ? VS_CALL_MAP : VS_CALL_ALLOCATE,
                    .address = segment->address,
                    .size = segment->size};
    if (!driver->backend->adopt)
        return vs_fail(driver->error, VS_BAD_INPUT, "this device cannot take a recorded layout");
    VS_TRY(driver->backend->adopt(driver->backend, &call));
    hold(&driver->counts, &call);
    bool booked = mapped ? vs_spans_add(&driver->mapped, (vs_span){call.address, call.size})
                         : add_region(driver, &driver->allocations, &call);
    return booked ? VS_OK : vs_fail_no_memory(driver->error);
}

vs_span vs_driver_resolve(const vs_driver *driver, vs_span *rest)
{
    vs_node *alias = vs_tree_at_most(&driver->aliases, rest->address);
    uint64_t offset = alias ? rest->address - alias->key : 0;
    vs_span part = *rest;
    if (alias && offset < alias->tie)
        part = (vs_span){source_of(alias) + offset, vs_min(rest->size, alias->tie - offset)};
    *rest = (vs_span){rest->address + part.size, rest->size - part.size};
    return part;
}

bool vs_driver_holds(const vs_driver *driver, vs_span span)
{
    do {
        vs_span part = vs_driver_resolve(driver, &span);
        if (!regions_cover(&driver->allocations, part) && !newest_cover(driver, part) &&
            !vs_spans_cover(&driver->mapped, part))
            return false;
    } while (span.size > 0);
    return true;
}
