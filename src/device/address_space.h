/* Where the simulated driver puts allocations. Measured on an H200 with driver 580:
 *
 *   - Memory comes in pages of 2 MiB. Smaller requests share pages, at 512-byte alignment. Each
 *     takes the low end of the smallest hole that holds it, and of equal holes the oldest.
 *   - Pages come from ranges that are multiples of 32 MiB, and aligned so. The newest range with
 *     room serves a request, from the low end of the smallest hole that holds it.
 *   - A new range takes the highest gap in the address space, as mmap does, so addresses mostly
 *     descend. The gap must have room to align it, too. A range is given up when all of it is free.
 *   - The context leaves two ranges partly used.
 */
#ifndef VS_DEVICE_ADDRESS_SPACE_H
#define VS_DEVICE_ADDRESS_SPACE_H

#include <vramsim/replay.h>

#include "base/spans.h"

#define VS_PAGE_SIZE (2 * VS_MIB)

typedef struct vs_address_space {
    vs_order order;
    uint64_t cursor; /* of the ascending or descending order, which never reuse an address */
    uint64_t lowest_given;
    uint64_t clock; /* gives ranges and slots their age */
    bool extended;
    vs_spans unused; /* in no range */
    vs_spans ranges;
    vs_spans holes; /* free pages inside ranges */
    vs_spans shared_pages;
    vs_spans slots; /* free bytes inside shared pages */
    vs_spans reservable;
    vs_spans reservations;
} vs_address_space;

/* These calls describe no failure. They return VS_NO_MEMORY for the host's memory, and
 * VS_DEVICE_FULL if there is no such place. `pages` receives the bytes of the pages affected. */

vs_status vs_space_init(vs_address_space *space, vs_order order);
void vs_space_clear(vs_address_space *space);

/* Recordings whose addresses are the same once each has its base subtracted are given the same
 * places, but for that shift. The base lies below `lowest`; it is 0 where a shift could matter. */
uint64_t vs_space_base_of(uint64_t lowest, uint64_t end);

/* The bytes of new pages that an allocation would take. */
uint64_t vs_space_cost(const vs_address_space *space, uint64_t size);

vs_status vs_space_take(vs_address_space *space, uint64_t size, uint64_t *address, uint64_t *pages);

/* Takes a recorded place. Use it only before the first vs_space_take. */
vs_status vs_space_take_at(vs_address_space *space, vs_span span, uint64_t *pages);
vs_status vs_space_give(vs_address_space *space, vs_span span, uint64_t *pages);

vs_status vs_space_reserve(vs_address_space *space, uint64_t size, uint64_t *address);
vs_status vs_space_reserve_at(vs_address_space *space, vs_span span);
vs_status vs_space_release(vs_address_space *space, vs_span span);

#endif
