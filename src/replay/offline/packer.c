#include "replay/offline/packer.h"

#include "base/arith.h"
#include "replay/offline/occupancy.h"

/* No new round starts after this many steps, about a second, or within 1/1000 of the peak. */
#define ENOUGH_WORK 60000000
#define MOST_ROUNDS 300
#define CLOSE_ENOUGH 1000

typedef enum first_order {
    BY_SIZE,
    BY_AREA,
    BY_LIFETIME,
    ORDER_COUNT
} first_order;

/* Blocks that share an offset. */
typedef struct item {
    uint64_t rank; /* the lowest is placed first */
    uint64_t size; /* of the largest */
    uint64_t offset;
    uint32_t first;
    uint32_t count;
} item;

typedef struct packer {
    vs_timed_block *blocks;
    VS_ARRAY(item) items;
    vs_occupancy occupancy;
    uint64_t peak; /* of live bytes */
    uint64_t good_enough;
    uint64_t best;
    uint64_t most_work;
} packer;

/* Times */

typedef struct moment {
    uint64_t key; /* twice the time, and 1 more for a start: ends come first */
    vs_timed_block *block;
} moment;

static int compare_moments(const void *a, const void *b)
{
    return vs_compare(((const moment *)a)->key, ((const moment *)b)->key);
}

/* Only the moments at which growth turns to shrinking matter, so only those keep a number. Returns
 * how many there are, or 0 if the host is out of memory. */
static size_t renumber_times(packer *packing, size_t count)
{
    moment *moments = vs_zeroed(2 * count, sizeof *moments);
    if (!moments)
        return 0;
    for (size_t i = 0; i < count; i++) {
        vs_timed_block *block = &packing->blocks[i];
        moments[2 * i] = (moment){2 * (uint64_t)block->start + 1, block};
        moments[2 * i + 1] = (moment){2 * (uint64_t)block->end, block};
    }
    vs_sort(moments, 2 * count, sizeof *moments, compare_moments);
    uint32_t time = 0;
    uint64_t live = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        vs_timed_block *block = moments[i].block;
        if (moments[i].key % 2 == 1) {
            block->start = time;
            live = vs_add_saturating(live, block->size);
            packing->peak = vs_max(packing->peak, live);
        } else {
            time += moments[i - 1].key % 2;
            block->end = time;
            live = vs_subtract_saturating(live, block->size);
        }
    }
    free(moments);
    return time;
}

static bool list_items(packer *packing, size_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        if (!packing->blocks[i].shares_offset && !VS_PUSH(&packing->items, (item){.first = i}))
            return false;
        item *last = &VS_LAST(&packing->items);
        last->size = vs_max(last->size, packing->blocks[i].size);
        last->count++;
    }
    return true;
}

/* One packing */

static int compare_items(const void *a, const void *b)
{
    const item *first = a;
    const item *second = b;
    int order = vs_compare(first->rank, second->rank);
    order = order ? order : vs_compare(second->size, first->size);
    return order ? order : vs_compare(first->first, second->first);
}

static void place(packer *packing, item *placed)
{
    const vs_timed_block *first = packing->blocks + placed->first;
    for (const vs_timed_block *block = first; block < first + placed->count; block++)
        vs_occupancy_avoid(&packing->occupancy, (vs_range){block->start, block->end});
    placed->offset = vs_occupancy_lowest(&packing->occupancy, placed->size);
    for (const vs_timed_block *block = first; block < first + placed->count; block++)
        vs_occupancy_take(
            &packing->occupancy, (vs_range){block->start, block->end},
            (vs_range){placed->offset, vs_add_saturating(placed->offset, block->size)});
}

/* Places the items by rank. If no earlier packing was as low, keeps the offsets and says so. */
static bool try_ranks(packer *packing)
{
    uint64_t height = 0;
    VS_SORT(&packing->items, compare_items);
    vs_occupancy_reset(&packing->occupancy);
    VS_EACH (next, &packing->items) {
        if (packing->occupancy.work > packing->most_work)
            return false;
        place(packing, next);
        height = vs_max(height, vs_add_saturating(next->offset, next->size));
    }
    if (height >= packing->best)
        return false;
    packing->best = height;
    VS_EACH (placed, &packing->items) {
        for (uint32_t i = 0; i < placed->count; i++)
            packing->blocks[placed->first + i].offset = placed->offset;
    }
    return true;
}

static bool try_order(packer *packing, first_order order)
{
    VS_EACH (ranked, &packing->items) {
        const vs_timed_block *first = &packing->blocks[ranked->first];
        uint64_t lifetime = first[ranked->count - 1].end - first->start;
        uint64_t size = vs_min(ranked->size / 512, UINT32_MAX);
        uint64_t weights[] = {[BY_SIZE] = size << 32 | lifetime,
                              [BY_AREA] = size * lifetime,
                              [BY_LIFETIME] = lifetime};
        ranked->rank = ~weights[order];
    }
    return try_ranks(packing);
}

/* The search */

static bool is_done(const packer *packing)
{
    return packing->best <= packing->good_enough || packing->occupancy.failed ||
           packing->occupancy.work > vs_min(ENOUGH_WORK, packing->most_work);
}

/* The jumps vary in length, or two blocks could overtake each other for ever. */
static void promote_the_highest(packer *packing, uint64_t round)
{
    for (size_t i = 0; i < packing->items.count; i++) {
        item *placed = &packing->items.items[i];
        bool sticks_out = vs_add_saturating(placed->offset, placed->size) > packing->good_enough;
        placed->rank = sticks_out ? vs_mix(vs_mix(0, round), i) % (2 * i + 1) : 2 * i + 1;
    }
}

static void search(packer *packing)
{
    first_order best = BY_SIZE;
    for (first_order order = 0; order < ORDER_COUNT && !is_done(packing); order++)
        best = try_order(packing, order) ? order : best;
    if (is_done(packing))
        return;
    (void)try_order(packing, best);
    for (uint64_t round = 0; round < MOST_ROUNDS && !is_done(packing); round++) {
        promote_the_highest(packing, round);
        (void)try_ranks(packing);
    }
}

bool vs_pack_blocks(vs_timed_block *blocks, size_t count, uint64_t step, uint64_t most_work,
                    uint64_t *height)
{
    packer packing = {.blocks = blocks, .best = UINT64_MAX, .most_work = most_work};
    size_t times = renumber_times(&packing, count);
    vs_occupancy_init(&packing.occupancy, times);
    packing.occupancy.failed |= (times == 0 && count > 0) || !list_items(&packing, count);
    uint64_t peak = vs_min(packing.peak, UINT64_MAX / 2);
    packing.good_enough = vs_round_up(peak + peak / CLOSE_ENOUGH, step);
    search(&packing);
    *height = packing.best;
    bool failed = packing.occupancy.failed;
    vs_occupancy_clear(&packing.occupancy);
    free(packing.items.items);
    return !failed;
}
