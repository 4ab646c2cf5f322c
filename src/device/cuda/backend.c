#include "device/cuda/backend.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/map.h"
#include "base/number.h"

/* The driver takes addresses in such steps, and puts allocations in what a reservation leaves. */
#define RANGE_STEP (32 * VS_MIB)

/* Of the memory that it calls free, the driver keeps a little back for its own tables. */
#define KEPT_BACK (8 * VS_MIB)

/* Something to give back at the end. Key: its address; tie: its size. */
typedef struct holding {
    vs_node node;
    vs_cu_word page; /* of a mapping; 0 for an alias, which does not own it */
} holding;

typedef struct cuda_backend {
    vs_backend backend;
    vs_card *card;
    uint64_t used; /* by the policy, in whole pages */
    vs_slab holdings;
    vs_tree allocations;
    vs_tree reservations;
    vs_tree mappings;
    vs_map tenants;                 /* from a page to the number of small allocations in it */
    VS_ARRAY(vs_cu_word) new_pages; /* of the map under way */
    VS_ARRAY(vs_cu_handle) events;  /* by vs_event_id; NULL until first recorded */
} cuda_backend;

static cuda_backend *cuda_of(vs_backend *backend)
{
    return VS_OWNER(backend, cuda_backend, backend);
}

static bool hold(cuda_backend *cuda, vs_tree *tree, vs_span span, vs_cu_word page)
{
    holding *held = vs_slab_take(&cuda->holdings);
    if (!held)
        return false;
    *held = (holding){{.key = span.address, .tie = span.size}, page};
    vs_tree_insert(tree, &held->node);
    return true;
}

static void forget(cuda_backend *cuda, vs_tree *tree, vs_node *node)
{
    vs_tree_remove(tree, node);
    vs_slab_give(&cuda->holdings, node);
}

/* Allocations */

/* Sets call->pages from the addresses alone, so that it can be held against the driver's figure.
 * `change` is 1 for an allocation and -1 for a free. */
static vs_status count_pages(cuda_backend *cuda, vs_call *call, int change)
{
    uint64_t page_size = cuda->card->granularity;
    call->pages = vs_round_up(call->size, page_size);
    if (call->size >= page_size)
        return VS_OK;
    uint64_t page = vs_round_down(call->address, page_size);
    uint32_t before = vs_map_take(&cuda->tenants, page);
    before = before == VS_NONE ? 0 : before;
    uint32_t after = before + (uint32_t)change;
    call->pages = before == 0 || after == 0 ? page_size : 0;
    bool counted = after == 0 || vs_map_put(&cuda->tenants, page, after);
    return counted ? VS_OK : vs_fail_no_memory(cuda->card->error);
}

static vs_status allocate(cuda_backend *cuda, vs_call *call)
{
    vs_cu_word address = 0;
    VS_TRY(VS_CARD_CALL(cuda->card, cuMemAlloc, &address, call->size));
    call->address = address;
    if (hold(cuda, &cuda->allocations, (vs_span){address, call->size}, 0))
        return count_pages(cuda, call, 1);
    (void)cuda->card->api.cuMemFree(address);
    return vs_fail_no_memory(cuda->card->error);
}

static vs_status free_allocation(cuda_backend *cuda, vs_call *call)
{
    forget(cuda, &cuda->allocations, vs_tree_find(&cuda->allocations, call->address));
    VS_TRY(VS_CARD_CALL(cuda->card, cuMemFree, call->address));
    return count_pages(cuda, call, -1);
}

/* Virtual memory */

static vs_status reserve(cuda_backend *cuda, vs_call *call)
{
    vs_cu_word address = 0;
    uint64_t size = vs_round_up(call->size, cuda->card->granularity);
    VS_TRY(VS_CARD_CALL(cuda->card, cuMemAddressReserve, &address, size, 0, 0, 0));
    call->address = address;
    if (hold(cuda, &cuda->reservations, (vs_span){address, size}, 0))
        return VS_OK;
    (void)cuda->card->api.cuMemAddressFree(address, size);
    return vs_fail_no_memory(cuda->card->error);
}

static vs_status release(cuda_backend *cuda, vs_node *reservation)
{
    vs_span span = {reservation->key, reservation->tie};
    forget(cuda, &cuda->reservations, reservation);
    return VS_CARD_CALL(cuda->card, cuMemAddressFree, span.address, span.size);
}

/* Goes on after a failure, and describes none, so that it can clean up after another. */
static vs_cu_result unmap_pages(cuda_backend *cuda, vs_span span)
{
    const vs_cu_api *api = &cuda->card->api;
    vs_cu_result failure = VS_CU_SUCCESS;
    vs_node *node = vs_tree_at_least(&cuda->mappings, span.address);
    while (node && node->key < vs_span_end(span)) {
        vs_cu_result unmapped = api->cuMemUnmap(node->key, node->tie);
        vs_cu_word page = VS_OWNER(node, holding, node)->page;
        vs_cu_result released = page ? api->cuMemRelease(page) : VS_CU_SUCCESS;
        if (failure == VS_CU_SUCCESS)
            failure = unmapped != VS_CU_SUCCESS ? unmapped : released;
        forget(cuda, &cuda->mappings, node);
        node = vs_tree_at_least(&cuda->mappings, span.address);
    }
    return failure;
}

static vs_status create_pages(cuda_backend *cuda, const vs_call *call)
{
    vs_card *card = cuda->card;
    while (cuda->new_pages.count < call->size / call->page_size) {
        vs_cu_word page = 0;
        if (!VS_RESERVE(&cuda->new_pages, 1))
            return vs_fail_no_memory(card->error);
        VS_TRY(VS_CARD_CALL(card, cuMemCreate, &page, call->page_size, &card->memory, 0));
        cuda->new_pages.items[cuda->new_pages.count++] = page;
    }
    return VS_OK;
}

/* `owned` is what the mapping gives back at its end. */
static vs_status map_page(cuda_backend *cuda, vs_span span, vs_cu_word page, vs_cu_word owned)
{
    VS_TRY(VS_CARD_CALL(cuda->card, cuMemMap, span.address, span.size, 0, page, 0));
    if (hold(cuda, &cuda->mappings, span, owned))
        return VS_OK;
    (void)cuda->card->api.cuMemUnmap(span.address, span.size);
    return vs_fail_no_memory(cuda->card->error);
}

static vs_status allow_access(vs_card *card, const vs_call *call)
{
    vs_cu_access access = {card->memory.location, VS_CU_READ_WRITE};
    return VS_CARD_CALL(card, cuMemSetAccess, call->address, call->size, &access, 1);
}

/* Moves the new pages to the mappings. */
static vs_status map_new_pages(cuda_backend *cuda, const vs_call *call)
{
    vs_span span = {call->address, call->page_size};
    for (; cuda->new_pages.count > 0; cuda->new_pages.count--, span.address += span.size)
        VS_TRY(map_page(cuda, span, VS_LAST(&cuda->new_pages), VS_LAST(&cuda->new_pages)));
    return allow_access(cuda->card, call);
}

static vs_status map_again(cuda_backend *cuda, const vs_call *call)
{
    for (uint64_t done = 0; done < call->size;) {
        vs_node *node = vs_tree_find(&cuda->mappings, call->source + done);
        if (!node || node->tie > call->size - done)
            return vs_fail(cuda->card->error, VS_POLICY_FAULT,
                           "the policy makes an alias of part of a page (0x%" PRIx64 ")",
                           call->source + done);
        VS_TRY(map_page(cuda, (vs_span){call->address + done, node->tie},
                        VS_OWNER(node, holding, node)->page, 0));
        done += node->tie;
    }
    return allow_access(cuda->card, call);
}

static vs_status map(cuda_backend *cuda, vs_call *call)
{
    vs_card *card = cuda->card;
    if (call->page_size % card->granularity != 0 || call->address % card->granularity != 0)
        return vs_fail(card->error, VS_POLICY_FAULT,
                       "the policy maps pages of %s at 0x%" PRIx64
                       "; the GPU needs multiples of %s",
                       VS_SIZE(call->page_size), call->address, VS_SIZE(card->granularity));
    call->pages = call->source ? 0 : call->size;
    vs_status status = call->source ? map_again(cuda, call) : create_pages(cuda, call);
    if (status == VS_OK && !call->source)
        status = map_new_pages(cuda, call);
    if (status != VS_OK)
        (void)unmap_pages(cuda, (vs_span){call->address, call->size});
    while (cuda->new_pages.count > 0)
        (void)card->api.cuMemRelease(cuda->new_pages.items[--cuda->new_pages.count]);
    return status;
}

static bool splits_a_page(const cuda_backend *cuda, uint64_t address)
{
    const vs_node *page = vs_tree_at_most(&cuda->mappings, address);
    return page && page->key < address && address < page->key + page->tie;
}

static vs_status unmap(cuda_backend *cuda, vs_call *call)
{
    vs_card *card = cuda->card;
    vs_span span = {call->address, call->size};
    if (splits_a_page(cuda, span.address) || splits_a_page(cuda, vs_span_end(span)))
        return vs_fail(card->error, VS_POLICY_FAULT,
                       "the policy unmaps part of a page (0x%" PRIx64 ")", span.address);
    call->pages = call->source ? 0 : call->size;
    VS_TRY(vs_card_synchronize(card, VS_ALL_STREAMS));
    return vs_cu_status(&card->api, unmap_pages(cuda, span), "cuMemUnmap", card->error);
}

/* Events */

static vs_status record_event(vs_backend *backend, vs_event_id id, vs_stream stream)
{
    cuda_backend *cuda = cuda_of(backend);
    vs_card *card = cuda->card;
    while (cuda->events.count <= id) {
        if (!VS_PUSH(&cuda->events, NULL))
            return vs_fail_no_memory(card->error);
    }
    vs_cu_handle *event = &cuda->events.items[id];
    if (!*event)
        VS_TRY(
            vs_card_require(card, VS_CARD_CALL(card, cuEventCreate, event, VS_CU_EVENT_NO_TIMING)));
    return vs_card_require(card,
                           VS_CARD_CALL(card, cuEventRecord, *event, card->streams.items[stream]));
}

/* The replay reports a wait for an event that was never recorded. */
static vs_status complete_event(vs_backend *backend, vs_event_id id)
{
    cuda_backend *cuda = cuda_of(backend);
    if (id >= cuda->events.count || !cuda->events.items[id])
        return VS_OK;
    return VS_CARD_CALL(cuda->card, cuEventSynchronize, cuda->events.items[id]);
}

/* The backend */

static vs_status perform(cuda_backend *cuda, vs_call *call)
{
    switch (call->kind) {
    case VS_CALL_ALLOCATE:
        return allocate(cuda, call);
    case VS_CALL_FREE:
        return free_allocation(cuda, call);
    case VS_CALL_MAP:
        return map(cuda, call);
    case VS_CALL_UNMAP:
        return unmap(cuda, call);
    case VS_CALL_RESERVE:
        return reserve(cuda, call);
    case VS_CALL_RELEASE:
        return release(cuda, vs_tree_find(&cuda->reservations, call->address));
    case VS_CALL_WAIT:
        break;
    }
    for (size_t i = 0; i < call->event_count; i++)
        VS_TRY(complete_event(&cuda->backend, call->events[i]));
    return VS_OK;
}

static vs_status cuda_call(vs_backend *backend, vs_call *call)
{
    cuda_backend *cuda = cuda_of(backend);
    uint64_t start = vs_nanoseconds();
    vs_status status = perform(cuda, call);
    call->nanoseconds = vs_nanoseconds() - start;
    VS_TRY(status);
    if (call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP)
        cuda->used += call->pages;
    else
        cuda->used -= call->pages;
    return VS_OK;
}

static uint64_t cuda_available(vs_backend *backend)
{
    cuda_backend *cuda = cuda_of(backend);
    uint64_t available = 0;
    (void)vs_card_free_bytes(cuda->card, &available);
    return vs_min(available, vs_subtract_saturating(backend->properties.capacity, cuda->used));
}

static void cuda_close(vs_backend *backend)
{
    cuda_backend *cuda = cuda_of(backend);
    const vs_cu_api *api = &cuda->card->api;
    (void)api->cuCtxSynchronize();
    (void)unmap_pages(cuda, (vs_span){0, UINT64_MAX});
    for (vs_node *node = vs_tree_first(&cuda->reservations); node; node = vs_tree_next(node))
        (void)api->cuMemAddressFree(node->key, node->tie);
    for (vs_node *node = vs_tree_first(&cuda->allocations); node; node = vs_tree_next(node))
        (void)api->cuMemFree(node->key);
    VS_EACH (event, &cuda->events) {
        if (*event)
            (void)api->cuEventDestroy(*event);
    }
    vs_slab_clear(&cuda->holdings);
    vs_map_clear(&cuda->tenants);
    free(cuda->new_pages.items);
    free((void *)cuda->events.items);
    free(cuda);
}

vs_status vs_cuda_usable(vs_card *card, uint64_t *usable)
{
    VS_TRY(vs_card_free_bytes(card, usable));
    *usable = vs_round_down(vs_subtract_saturating(*usable, KEPT_BACK), card->granularity);
    return VS_OK;
}

/* Maps pages from `next` on, ever smaller ones, until the driver refuses the smallest. */
static vs_status take_the_rest(cuda_backend *cuda, uint64_t next, uint64_t end)
{
    uint64_t granularity = cuda->card->granularity;
    uint64_t size = 0;
    VS_TRY(vs_cuda_usable(cuda->card, &size));
    size = vs_max(size, granularity);
    while (size > 0 && next < end) {
        size = vs_min(size, end - next);
        vs_status status = map(cuda, &(vs_call){VS_CALL_MAP, next, size, size});
        if (status == VS_DEVICE_FULL) {
            size = vs_round_down(size / 2, granularity);
            continue;
        }
        VS_TRY(status);
        next += size;
        size = vs_min(size, KEPT_BACK);
    }
    return VS_OK;
}

/* The driver refuses a little before its free bytes run out, so subtraction would miss. Instead the
 * capacity is taken first, then all the rest, and then the capacity is given back. All of it lies
 * in one reservation, which leaves no gap among the addresses that the policy will get. */
static vs_status fill_card(cuda_backend *cuda, uint64_t capacity)
{
    vs_card *card = cuda->card;
    vs_call range = {VS_CALL_RESERVE, .size = vs_round_up(card->total_memory, RANGE_STEP)};
    VS_TRY(reserve(cuda, &range));
    uint64_t size = vs_round_down(capacity, card->granularity);
    vs_call warm_up = {VS_CALL_MAP, range.address, size, size};
    if (size > 0)
        VS_TRY(map(cuda, &warm_up));
    VS_TRY(take_the_rest(cuda, range.address + size, range.address + range.size));
    return unmap(cuda, &warm_up);
}

vs_status vs_cuda_open(vs_card *card, uint64_t capacity, vs_backend **backend)
{
    uint64_t usable = 0;
    VS_TRY(vs_cuda_usable(card, &usable));
    if (vs_max(capacity, card->granularity) > usable)
        return vs_fail(card->error, VS_ENVIRONMENT, "the %s can give %s, not the %s asked for",
                       card->name, VS_SIZE(usable), VS_SIZE(vs_max(capacity, card->granularity)));
    cuda_backend *cuda = malloc(sizeof *cuda);
    if (!cuda)
        return vs_fail_no_memory(card->error);
    *cuda = (cuda_backend){
        .backend = {.properties = {card->total_memory, capacity ? capacity : usable,
                                   card->granularity},
                    .call = cuda_call,
                    .available = cuda_available,
                    .close = cuda_close,
                    .record_event = record_event,
                    .complete_event = complete_event},
        .card = card,
        .holdings.record_size = sizeof(holding),
    };
    vs_status status = capacity ? vs_card_require(card, fill_card(cuda, capacity)) : VS_OK;
    if (status != VS_OK) {
        cuda_close(&cuda->backend);
        return status;
    }
    *backend = &cuda->backend;
    return VS_OK;
}
