/* Expandable segments: a reservation an eighth larger than the card, mapped page by page. Its
 * blocks are mapped or unmapped, and only like merges with like. */
#include "torch/torch.h"

static void add_unmapped(vs_block *block)
{
    block->state = VS_BLOCK_UNMAPPED;
    block->node = (vs_node){.key = block->address};
    vs_tree_insert(&vs_torch_cache_of(block)->unmapped, &block->node);
}

static void remove_unmapped(vs_block *block)
{
    vs_tree_remove(&vs_torch_cache_of(block)->unmapped, &block->node);
}

/* Splits so that the front keeps the block's serial, and the rest draws a new one. */
static vs_block *split_keeping_serial(vs_torch *torch, vs_block *block, uint64_t size)
{
    vs_block *front = vs_block_split(&torch->heap, block, size);
    if (front) {
        front->serial = block->serial;
        block->serial = torch->next_serial++;
    }
    return front;
}

static uint64_t reservation_size(const vs_torch *torch, const vs_torch_side *side)
{
    const vs_torch_settings *settings = &torch->settings;
    uint64_t card = torch->config.device->properties.total_memory;
    uint64_t size = card + card / 8;
    double wanted = settings->reserve * (double)(settings->reserve_is_gib ? VS_GIB : card);
    if (wanted > 0 && wanted < (double)size)
        size = vs_max((uint64_t)wanted, 1);
    return vs_round_up(size, side->page_size);
}

vs_status vs_torch_reserve(vs_torch *torch, vs_torch_cache *cache, vs_block **unmapped)
{
    vs_device *device = torch->config.device;
    uint64_t size = reservation_size(torch, cache->side);
    uint64_t address;
    VS_TRY(device->reserve(device, size, &address));
    *unmapped = vs_torch_add_segment(torch, cache, address, size, true);
    if (!*unmapped)
        return vs_torch_no_memory(torch);
    add_unmapped(*unmapped);
    return VS_OK;
}

bool vs_torch_cut_unmapped(vs_torch *torch, vs_block *unmapped, uint64_t address)
{
    remove_unmapped(unmapped);
    vs_block *front = split_keeping_serial(torch, unmapped, address - unmapped->address);
    if (front)
        add_unmapped(front);
    add_unmapped(unmapped);
    return front != NULL;
}

vs_block *vs_torch_book_mapped(vs_torch *torch, vs_block *unmapped, uint64_t size)
{
    vs_torch_cache *cache = vs_torch_cache_of(unmapped);
    vs_block *block = unmapped;
    if (size < unmapped->size) {
        if (!vs_torch_cut_unmapped(torch, unmapped, unmapped->address + size))
            return NULL;
        block = unmapped->below;
    }
    remove_unmapped(block);
    vs_torch_gain(torch, block, size);
    vs_free_set_coalesce(&cache->free, &torch->heap, block);
    vs_torch_cache_block(torch, cache, block);
    return block;
}

/* Maps `wanted` bytes of an unmapped block, or all of it if that is less. */
static vs_status map_front(vs_torch *torch, vs_block *unmapped, uint64_t wanted, vs_block **block)
{
    vs_device *device = torch->config.device;
    uint64_t page_size = vs_torch_cache_of(unmapped)->side->page_size;
    uint64_t size = vs_min(vs_round_up(wanted, page_size), unmapped->size);
    VS_TRY(device->map(device, unmapped->address, size, page_size));
    *block = vs_torch_book_mapped(torch, unmapped, size);
    return *block ? VS_OK : vs_torch_no_memory(torch);
}

static bool has_room_from(const vs_block *block, uint64_t size)
{
    uint64_t room = 0;
    for (; room < size && (vs_block_is_free(block) || vs_torch_is_unmapped(block));
         block = block->above)
        room += block->size;
    return room >= size;
}

/* The lowest place from which free and unmapped blocks add up to `size`, or NULL. */
static vs_block *find_room(const vs_torch_cache *cache, uint64_t size)
{
    for (vs_node *node = vs_tree_first(&cache->unmapped); node; node = vs_tree_next(node)) {
        vs_block *unmapped = VS_OWNER(node, vs_block, node);
        vs_block *start = vs_block_is_free(unmapped->below) ? unmapped->below : unmapped;
        if (has_room_from(start, size))
            return start;
    }
    return NULL;
}

/* `block` is the whole reservation, unmapped, and in no set. */
static vs_status release_reservation(vs_torch *torch, vs_block *block)
{
    uint64_t reservation = block->address;
    vs_torch_drop_segment(torch, block);
    return torch->config.device->release(torch->config.device, reservation);
}

static vs_status give_up_on(vs_torch *torch, vs_block *unused)
{
    if (vs_torch_has(torch, VS_TORCH_RESERVE_OPTION)) {
        remove_unmapped(unused);
        VS_TRY(release_reservation(torch, unused));
    }
    return VS_DEVICE_FULL;
}

/* If one map fails, the earlier maps of the same request stay. */
vs_status vs_torch_expand(vs_torch *torch, vs_torch_cache *cache, uint64_t size, vs_block **block)
{
    vs_block *start = find_room(cache, size);
    if (!start) {
        /* PyTorch makes the reservation even for a request that is larger. */
        VS_TRY(vs_torch_reserve(torch, cache, &start));
        if (size > start->size)
            return give_up_on(torch, start);
    }
    if (vs_torch_is_unmapped(start))
        VS_TRY(map_front(torch, start, size, &start));
    while (start->size < size)
        VS_TRY(map_front(torch, start->above, size - start->size, &start));
    vs_free_set_remove(&cache->free, start);
    *block = start;
    return VS_OK;
}

uint64_t vs_torch_whole_pages(const vs_block *block, uint64_t *address)
{
    uint64_t page_size = vs_torch_cache_of(block)->side->page_size;
    uint64_t base = block->segment->info.address;
    uint64_t offset = block->address - base;
    uint64_t first = vs_round_up(offset, page_size);
    *address = base + first;
    return vs_subtract_saturating(vs_round_down(offset + block->size, page_size), first);
}

/* Caches the parts of a free block outside [address, address + size), and returns the rest. */
static vs_block *trim_ends(vs_torch *torch, vs_block *block, uint64_t address, uint64_t size)
{
    vs_torch_cache *cache = vs_torch_cache_of(block);
    if (address > block->address) {
        vs_block *leading = vs_block_split(&torch->heap, block, address - block->address);
        if (!leading)
            return NULL;
        leading->serial = torch->next_serial++;
        vs_torch_cache_block(torch, cache, leading);
    }
    if (size == block->size)
        return block;
    vs_block *pages = split_keeping_serial(torch, block, size);
    vs_torch_cache_block(torch, cache, block);
    return pages;
}

static void merge_unmapped(vs_torch *torch, vs_block *block)
{
    if (vs_torch_is_unmapped(block->below)) {
        remove_unmapped(block->below);
        vs_block_absorb_below(&torch->heap, block);
    }
    if (vs_torch_is_unmapped(block->above)) {
        remove_unmapped(block->above);
        vs_block_absorb_above(&torch->heap, block);
    }
}

vs_status vs_torch_unmap(vs_torch *torch, vs_block *block)
{
    vs_device *device = torch->config.device;
    uint64_t address;
    uint64_t size = vs_torch_whole_pages(block, &address);
    if (size == 0)
        return VS_OK;
    VS_TRY(device->unmap(device, address, size));
    vs_torch_lose(torch, block, size);

    vs_free_set_remove(&vs_torch_cache_of(block)->free, block);
    block = trim_ends(torch, block, address, size);
    if (!block)
        return vs_torch_no_memory(torch);
    merge_unmapped(torch, block);
    if (vs_block_is_split(block)) {
        add_unmapped(block);
        return VS_OK;
    }
    return release_reservation(torch, block);
}
