#include "device/address_space.h"

#include "base/arith.h"

#define RANGE_STEP (32 * VS_MIB)
#define LARGEST_SHARED (VS_PAGE_SIZE - 1)
#define SLOT_ALIGNMENT 512
#define HOST_PAGE (4 * VS_KIB)

/* Real addresses lie below REAL_END. Above it are regions that no recording can collide with: more
 * room for when the real part runs out, reservations, and the two pure orders. */
#define REAL_START (4 * VS_GIB)
#define FIRST_RANGE_END UINT64_C(0x7f0000000000)
#define REAL_END (UINT64_C(1) << 48)
#define RESERVABLE_START (UINT64_C(1) << 52)
#define ORDERED_START (UINT64_C(1) << 58)
#define ORDERED_END (UINT64_C(1) << 62)

static vs_status host(bool had_memory)
{
    return had_memory ? VS_OK : VS_NO_MEMORY;
}

static vs_span pages_around(vs_span span)
{
    return vs_span_between(vs_round_down(span.address, VS_PAGE_SIZE),
                           vs_round_up(vs_span_end(span), VS_PAGE_SIZE));
}

static vs_span slot_for(vs_span span)
{
    return (vs_span){span.address, vs_round_up(span.size, SLOT_ALIGNMENT)};
}

/* Adds a span that stays apart from its neighbours. */
static bool add_apart(vs_spans *spans, vs_span span)
{
    return vs_spans_add_within(spans, span, span);
}

static uint64_t rank_slot(vs_spans *slots, vs_span slot)
{
    (void)slot;
    return VS_OWNER(slots, vs_address_space, slots)->clock++;
}

static uint64_t rank_range(vs_spans *ranges, vs_span range)
{
    (void)range;
    return VS_OWNER(ranges, vs_address_space, ranges)->clock++;
}

/* By the age of its range. The page number, which is below 2^31, only keeps ranks distinct. */
static uint64_t rank_hole(vs_spans *holes, vs_span hole)
{
    const vs_spans *ranges = &VS_OWNER(holes, vs_address_space, holes)->ranges;
    return vs_spans_rank_at(ranges, hole.address) << 31 | hole.address / VS_PAGE_SIZE;
}

vs_status vs_space_init(vs_address_space *space, vs_order order)
{
    *space = (vs_address_space){
        .order = order,
        .cursor = order == VS_ORDER_ASCENDING ? ORDERED_START : ORDERED_END,
        .lowest_given = FIRST_RANGE_END,
        .ranges.rank = rank_range,
        .holes.rank = rank_hole,
        .slots.rank = rank_slot,
    };
    return host(vs_spans_add(&space->unused, vs_span_between(REAL_START, FIRST_RANGE_END)) &&
                vs_spans_add(&space->reservable, vs_span_between(RESERVABLE_START, ORDERED_START)));
}

void vs_space_clear(vs_address_space *space)
{
    vs_spans *sets[] = {&space->unused,       &space->ranges, &space->holes,
                        &space->shared_pages, &space->slots,  &space->reservable,
                        &space->reservations};
    for (size_t i = 0; i < VS_COUNT_OF(sets); i++)
        vs_spans_clear(sets[i]);
}

/* Above the model's own ranges, only a place's neighbours and its alignment are ever looked at. */
uint64_t vs_space_base_of(uint64_t lowest, uint64_t end)
{
    bool is_apart = lowest >= FIRST_RANGE_END + RANGE_STEP && end <= REAL_END / 2;
    return is_apart ? vs_round_down(lowest, RANGE_STEP) - RANGE_STEP : 0;
}

/* Pages */

static vs_status take_in_order(vs_address_space *space, uint64_t size, uint64_t *address)
{
    bool ascending = space->order == VS_ORDER_ASCENDING;
    if (size > (ascending ? ORDERED_END - space->cursor : space->cursor - ORDERED_START))
        return VS_DEVICE_FULL;
    *address = ascending ? space->cursor : space->cursor - size;
    space->cursor = ascending ? *address + size : *address;
    return VS_OK;
}

/* Adds a range, of which all but the first `taken` bytes is a hole. */
static vs_status add_range(vs_address_space *space, vs_span range, uint64_t taken)
{
    vs_span hole = vs_span_between(range.address + taken, vs_span_end(range));
    return host(vs_spans_remove(&space->unused, pages_around(range)) &&
                add_apart(&space->ranges, range) && add_apart(&space->holes, hole));
}

/* Only the free end of each is kept as a range. Recorded places show what is left of them. */
static vs_status make_context(vs_address_space *space)
{
    static const uint64_t free_ends[] = {24 * VS_MIB, 2 * VS_MIB};
    for (size_t i = 0; i < VS_COUNT_OF(free_ends); i++) {
        vs_span range = {space->lowest_given - free_ends[i], free_ends[i]};
        space->lowest_given -= RANGE_STEP;
        VS_TRY(host(vs_spans_remove(&space->unused, (vs_span){space->lowest_given, RANGE_STEP})));
        VS_TRY(add_range(space, range, 0));
    }
    return VS_OK;
}

static vs_status open_range(vs_address_space *space, uint64_t taken, uint64_t *address)
{
    uint64_t size = vs_round_up(taken, RANGE_STEP);
    uint64_t padded = size + RANGE_STEP - HOST_PAGE;
    vs_span gap = vs_spans_highest_fit(&space->unused, padded);
    if (gap.size == 0 && !space->extended) {
        space->extended = true;
        VS_TRY(host(vs_spans_add(&space->unused, vs_span_between(REAL_END, RESERVABLE_START))));
        gap = vs_spans_highest_fit(&space->unused, padded);
    }
    if (gap.size == 0)
        return VS_DEVICE_FULL;
    *address = vs_round_up(vs_span_end(gap) - padded, RANGE_STEP);
    return add_range(space, (vs_span){*address, size}, taken);
}

static vs_span find_hole(const vs_address_space *space, uint64_t size)
{
    vs_span best = vs_spans_highest_fit(&space->holes, size);
    if (best.size == 0)
        return best;
    vs_span range = vs_spans_at(&space->ranges, best.address);
    for (vs_span hole = vs_spans_from(&space->holes, range.address);
         hole.size > 0 && hole.address < vs_span_end(range);
         hole = vs_spans_from(&space->holes, vs_span_end(hole))) {
        bool is_better =
            hole.size < best.size || (hole.size == best.size && hole.address < best.address);
        if (hole.size >= size && is_better)
            best = hole;
    }
    return best;
}

static vs_status take_pages(vs_address_space *space, uint64_t size, uint64_t *address)
{
    if (space->order != VS_ORDER_MODEL)
        return take_in_order(space, size, address);
    if (space->clock == 0)
        VS_TRY(make_context(space));
    vs_span hole = find_hole(space, size);
    if (hole.size == 0)
        return open_range(space, size, address);
    *address = hole.address;
    return host(vs_spans_remove(&space->holes, (vs_span){hole.address, size}));
}

/* Other drivers align less, so that neighbours share a page. Such a place takes only its own bytes,
 * and the model never uses its pages afterwards. */
static bool is_off_page(vs_span span)
{
    return span.address % VS_PAGE_SIZE != 0;
}

static bool is_vacant(const vs_address_space *space, vs_span place)
{
    for (vs_span range = vs_spans_from(&space->ranges, place.address);
         range.size > 0 && range.address < vs_span_end(place);
         range = vs_spans_from(&space->ranges, vs_span_end(range))) {
        if (!vs_spans_cover(&space->holes,
                            vs_span_between(vs_max(range.address, place.address),
                                            vs_min(vs_span_end(range), vs_span_end(place)))))
            return false;
    }
    return true;
}

/* A recording does not show its ranges. A place outside the known holes is taken to open one, and
 * whatever lies between ranges to belong to something else. */
static vs_status take_pages_at(vs_address_space *space, vs_span place)
{
    uint64_t end = vs_span_end(place);
    if (place.address == 0 || end > REAL_END || !is_vacant(space, place))
        return VS_DEVICE_FULL;
    if (!is_off_page(place) && vs_spans_cover(&space->holes, place))
        return host(vs_spans_remove(&space->holes, place));

    vs_span claimed =
        pages_around(vs_span_between(place.address, vs_max(end, space->lowest_given)));
    space->lowest_given = vs_min(space->lowest_given, place.address);
    VS_TRY(host(vs_spans_remove(&space->unused, claimed) &&
                vs_spans_remove(&space->holes, pages_around(place)) &&
                vs_spans_remove(&space->ranges, place)));
    vs_span next = vs_spans_from(&space->ranges, end);
    uint64_t limit = next.size > 0 ? vs_round_down(next.address, VS_PAGE_SIZE) : REAL_END;
    if (!is_off_page(place))
        end = vs_max(end, vs_min(vs_round_up(end, RANGE_STEP), limit));
    return add_range(space, vs_span_between(place.address, end), place.size);
}

/* A range that begins off the step has another tenant below, so it stays. */
static vs_status give_pages(vs_address_space *space, vs_span pages)
{
    vs_span range = vs_spans_at(&space->ranges, pages.address);
    if (range.size == 0)
        return VS_OK;
    VS_TRY(host(vs_spans_add_within(&space->holes, pages, range)));
    if (range.address % RANGE_STEP != 0 || !vs_spans_cover(&space->holes, range))
        return VS_OK;
    return host(vs_spans_remove(&space->holes, range) && vs_spans_remove(&space->ranges, range) &&
                vs_spans_add(&space->unused, range));
}

/* Allocations */

static vs_status share_page(vs_address_space *space, vs_span page)
{
    return host(vs_spans_add(&space->shared_pages, page) && add_apart(&space->slots, page));
}

uint64_t vs_space_cost(const vs_address_space *space, uint64_t size)
{
    bool has_slot = size <= LARGEST_SHARED &&
                    vs_spans_best_fit(&space->slots, vs_round_up(size, SLOT_ALIGNMENT)).size != 0;
    return has_slot ? 0 : vs_round_up(size, VS_PAGE_SIZE);
}

vs_status vs_space_take(vs_address_space *space, uint64_t size, uint64_t *address, uint64_t *pages)
{
    if (size > LARGEST_SHARED) {
        *pages = vs_round_up(size, VS_PAGE_SIZE);
        return take_pages(space, *pages, address);
    }
    size = vs_round_up(size, SLOT_ALIGNMENT);
    vs_span slot = vs_spans_take_best_fit(&space->slots, size);
    *pages = slot.size == 0 ? VS_PAGE_SIZE : 0;
    *address = slot.address;
    if (slot.size > 0)
        return VS_OK;
    VS_TRY(take_pages(space, VS_PAGE_SIZE, address));
    VS_TRY(share_page(space, (vs_span){*address, VS_PAGE_SIZE}));
    return host(vs_spans_remove(&space->slots, (vs_span){*address, size}));
}

vs_status vs_space_take_at(vs_address_space *space, vs_span span, uint64_t *pages)
{
    if (span.size > LARGEST_SHARED) {
        *pages = vs_round_up(span.size, VS_PAGE_SIZE);
        return take_pages_at(space, is_off_page(span) ? span : pages_around(span));
    }
    vs_span slot = slot_for(span);
    vs_span page = pages_around(slot);
    if (page.size != VS_PAGE_SIZE)
        return VS_DEVICE_FULL;
    *pages = vs_spans_cover(&space->shared_pages, page) ? 0 : VS_PAGE_SIZE;
    if (*pages) {
        VS_TRY(take_pages_at(space, page));
        VS_TRY(share_page(space, page));
    }
    if (!vs_spans_cover(&space->slots, slot))
        return VS_DEVICE_FULL;
    return host(vs_spans_remove(&space->slots, slot));
}

vs_status vs_space_give(vs_address_space *space, vs_span span, uint64_t *pages)
{
    if (span.size > LARGEST_SHARED) {
        *pages = vs_round_up(span.size, VS_PAGE_SIZE);
        return is_off_page(span) ? host(vs_spans_remove(&space->ranges, span))
                                 : give_pages(space, pages_around(span));
    }
    vs_span page = pages_around(slot_for(span));
    VS_TRY(host(vs_spans_add_within(&space->slots, slot_for(span), page)));
    *pages = vs_spans_cover(&space->slots, page) ? VS_PAGE_SIZE : 0;
    if (*pages == 0)
        return VS_OK;
    VS_TRY(
        host(vs_spans_remove(&space->slots, page) && vs_spans_remove(&space->shared_pages, page)));
    return give_pages(space, page);
}

/* Reservations */

vs_status vs_space_reserve(vs_address_space *space, uint64_t size, uint64_t *address)
{
    size = vs_round_up(size, VS_PAGE_SIZE);
    vs_span gap = vs_spans_best_fit(&space->reservable, size);
    if (gap.size == 0)
        return VS_DEVICE_FULL;
    *address = gap.address;
    return host(vs_spans_remove(&space->reservable, (vs_span){gap.address, size}));
}

vs_status vs_space_reserve_at(vs_address_space *space, vs_span span)
{
    if (vs_spans_cover(&space->reservable, pages_around(span))) /* from another simulated driver */
        return host(vs_spans_remove(&space->reservable, pages_around(span)));
    if (span.address == 0 || vs_span_end(span) > REAL_END ||
        vs_spans_overlap(&space->reservations, span))
        return VS_DEVICE_FULL;
    return host(vs_spans_add(&space->reservations, span) &&
                vs_spans_remove(&space->unused, pages_around(span)));
}

vs_status vs_space_release(vs_address_space *space, vs_span span)
{
    if (span.address < REAL_END)
        return host(vs_spans_remove(&space->reservations, span));
    return host(vs_spans_add(&space->reservable, pages_around(span)));
}
