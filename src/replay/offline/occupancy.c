#include "replay/offline/occupancy.h"

#include <string.h>

#include "base/arith.h"

/* Sorted; no two ranges touch. Most lists are short, so they grow from one. */
typedef struct range_list {
    vs_range *items;
    uint32_t count;
    uint32_t capacity;
} range_list;

typedef struct vs_occupancy_node {
    range_list always;   /* taken all through the node's times, and not entered higher up */
    range_list sometime; /* what was entered at this node or below it */
} node;

void vs_occupancy_init(vs_occupancy *occupancy, size_t end)
{
    size_t leaves = (size_t)2 << vs_floor_log2(end | 1);
    *occupancy = (vs_occupancy){vs_zeroed(2 * leaves, sizeof(node)), leaves};
    occupancy->failed = !occupancy->nodes;
}

void vs_occupancy_clear(vs_occupancy *occupancy)
{
    for (size_t i = 0; occupancy->nodes && i < 2 * occupancy->leaves; i++) {
        free(occupancy->nodes[i].always.items);
        free(occupancy->nodes[i].sometime.items);
    }
    free(occupancy->nodes);
    free((void *)occupancy->cursors.items);
}

void vs_occupancy_reset(vs_occupancy *occupancy)
{
    for (size_t i = 0; i < 2 * occupancy->leaves; i++)
        occupancy->nodes[i].always.count = occupancy->nodes[i].sometime.count = 0;
}

/* The first range in [first, end) that ends above `offset`, or `end`. */
static vs_range *first_above(vs_range *first, const vs_range *end, uint64_t offset)
{
    for (size_t count = (size_t)(end - first); count > 0;) {
        size_t half = count / 2;
        bool is_below = first[half].end <= offset;
        first += is_below ? half + 1 : 0;
        count = is_below ? count - half - 1 : half;
    }
    return first;
}

static void add(vs_occupancy *occupancy, range_list *list, vs_range bytes)
{
    if (list->count == list->capacity) {
        uint32_t capacity = list->capacity * 2 + 1;
        vs_range *items = realloc(list->items, capacity * sizeof *items);
        occupancy->failed |= !items;
        if (!items)
            return;
        *list = (range_list){items, list->count, capacity};
    }
    vs_range *end = list->items + list->count;
    vs_range *first = first_above(list->items, end, vs_subtract_saturating(bytes.start, 1));
    vs_range *last = first;
    for (; last < end && last->start <= bytes.end; last++)
        bytes = (vs_range){vs_min(bytes.start, last->start), vs_max(bytes.end, last->end)};
    if (last != first + 1)
        memmove(first + 1, last, (size_t)(end - last) * sizeof *first);
    *first = bytes;
    list->count = list->count + 1 - (uint32_t)(last - first);
    occupancy->work++;
}

static void add_cursor(vs_occupancy *occupancy, range_list *list)
{
    if (list->count > 0)
        occupancy->failed |= !VS_PUSH(&occupancy->cursors, list->items) ||
                             !VS_PUSH(&occupancy->cursors, list->items + list->count);
}

/* Visits the nodes that make up `times`, and those above them. Without `bytes` it is a search. */
static void visit(vs_occupancy *occupancy, size_t at, vs_range covered, vs_range times,
                  const vs_range *bytes)
{
    if (times.end <= covered.start || covered.end <= times.start)
        return;
    node *here = &occupancy->nodes[at];
    bool is_inside = times.start <= covered.start && covered.end <= times.end;
    if (!bytes)
        add_cursor(occupancy, is_inside ? &here->sometime : &here->always);
    else
        add(occupancy, &here->sometime, *bytes);
    if (is_inside) {
        if (bytes && at < occupancy->leaves)
            add(occupancy, &here->always, *bytes);
        return;
    }
    uint64_t middle = (covered.start + covered.end) / 2;
    visit(occupancy, 2 * at, (vs_range){covered.start, middle}, times, bytes);
    visit(occupancy, 2 * at + 1, (vs_range){middle, covered.end}, times, bytes);
}

void vs_occupancy_take(vs_occupancy *occupancy, vs_range times, vs_range bytes)
{
    visit(occupancy, 1, (vs_range){0, occupancy->leaves}, times, &bytes);
}

void vs_occupancy_avoid(vs_occupancy *occupancy, vs_range times)
{
    visit(occupancy, 1, (vs_range){0, occupancy->leaves}, times, NULL);
}

/* Goes round the lists, rising above whatever is in the way, until none objects. */
uint64_t vs_occupancy_lowest(vs_occupancy *occupancy, uint64_t size)
{
    vs_range **cursors = occupancy->cursors.items;
    size_t lists = occupancy->cursors.count / 2;
    uint64_t offset = 0;
    for (size_t i = 0, agreed = 0; agreed < lists; i = i + 1 < lists ? i + 1 : 0, agreed++) {
        vs_range *next = cursors[2 * i];
        const vs_range *end = cursors[2 * i + 1];
        if (next < end && next->end <= offset)
            next = first_above(next, end, offset);
        for (; next < end && next->start < vs_add_saturating(offset, size); next++) {
            offset = next->end;
            agreed = 0;
            occupancy->work++;
        }
        cursors[2 * i] = next;
        occupancy->work++;
    }
    occupancy->cursors.count = 0;
    return offset;
}
