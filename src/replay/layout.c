#include "replay/layout.h"

#include "base/arith.h"
#include "base/map.h"
#include "device/address_space.h"

typedef struct collector {
    vs_layout *layout;
    const vs_occupant *occupants;
    size_t occupant_count;
} collector;

/* The index of the first occupant at or above `address`. */
static size_t occupant_from(const collector *collecting, uint64_t address)
{
    size_t low = 0;
    size_t high = collecting->occupant_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (collecting->occupants[middle].span.address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_segment(void *context, const vs_segment_info *info)
{
    vs_layout *layout = ((collector *)context)->layout;
    layout->failed |= !VS_PUSH(&layout->segments, (vs_layout_segment){*info, layout->blocks.count});
}

static void add_block(void *context, const vs_block_info *info)
{
    collector *collecting = context;
    vs_layout *layout = collecting->layout;
    vs_layout_block block = {*info, VS_NONE};
    size_t index =
        info->state == VS_BLOCK_FREE ? SIZE_MAX : occupant_from(collecting, info->address);
    if (index < collecting->occupant_count &&
        collecting->occupants[index].span.address == info->address) {
        block.allocation = collecting->occupants[index].allocation;
        block.info.state = collecting->occupants[index].pending ? VS_BLOCK_PENDING : VS_BLOCK_LIVE;
    }
    layout->failed |= layout->segments.count == 0 || !VS_PUSH(&layout->blocks, block);
    if (!layout->failed)
        VS_LAST(&layout->segments).block_count++;
}

/* Without a walk, only a region with no block in use is taken to be releasable. */
static void add_region(collector *collecting, vs_span region, uint32_t flags, bool flushes)
{
    add_segment(collecting, &(vs_segment_info){region.address, region.size, .flags = flags});
    uint64_t at = region.address;
    uint64_t end = vs_span_end(region);
    for (size_t i = occupant_from(collecting, at); i < collecting->occupant_count; i++) {
        vs_span used = collecting->occupants[i].span;
        if (used.address >= end)
            break;
        if (used.address < at || used.size > end - used.address)
            continue;
        if (used.address > at)
            add_block(collecting, &(vs_block_info){at, used.address - at, 0, VS_BLOCK_FREE});
        add_block(collecting, &(vs_block_info){used.address, used.size, 0, VS_BLOCK_LIVE});
        at = vs_span_end(used);
    }
    uint64_t releasable = flushes && at == region.address ? region.size : 0;
    if (at < end)
        add_block(collecting, &(vs_block_info){at, end - at, releasable, VS_BLOCK_FREE});
}

static void piece_together(collector *collecting, const vs_policy *policy, const vs_driver *driver,
                           bool in_pages)
{
    uint64_t covered = 0;
    for (vs_node *node = vs_tree_first(&driver->allocations); node; node = vs_tree_next(node)) {
        vs_span region = {node->key, node->tie};
        if (in_pages)
            region = (vs_span){vs_round_down(node->key, VS_PAGE_SIZE),
                               vs_round_up(node->tie, VS_PAGE_SIZE)};
        if (region.address >= covered)
            add_region(collecting, region, 0, policy->flush);
        covered = vs_span_end(region);
    }
    VS_EACH_SPAN (run, &driver->mapped)
        add_region(collecting, run, VS_SEGMENT_EXPANDABLE, policy->flush);
}

static int compare_segments(const void *a, const void *b)
{
    const vs_layout_segment *first = a;
    const vs_layout_segment *second = b;
    int order = vs_compare(first->info.address, second->info.address);
    return order ? order : vs_compare(first->first_block, second->first_block);
}

bool vs_layout_take(vs_layout *layout, const vs_policy *policy, void *state, vs_driver *driver,
                    bool in_pages, const vs_occupant *occupants, size_t occupant_count)
{
    collector collecting = {layout, occupants, occupant_count};
    if (policy->walk)
        policy->walk(state, &(vs_walker){&collecting, add_segment, add_block});
    else if (vs_driver_sort_allocations(driver))
        piece_together(&collecting, policy, driver, in_pages);
    else
        layout->failed = true;
    VS_SORT(&layout->segments, compare_segments);
    return !layout->failed;
}

void vs_layout_clear(vs_layout *layout)
{
    free(layout->segments.items);
    free(layout->blocks.items);
    *layout = (vs_layout){0};
}
