/* A model of PyTorch's native CUDA caching allocator. docs/policies.md gives its rules in prose.
 *
 *   torch.c        the policy table; creation and pools
 *   place.c        the common path: round, look up, split, merge
 *   ladder.c       what a request tries after a miss, up to failing
 *   release.c      giving segments back: oversize blocks, garbage collection, the flush
 *   releasable.c   finding the blocks that those can release
 *   expandable.c   reservations, maps and unmaps
 *   pending.c      frees that wait on another stream
 *   adopt.c        starting from a recorded layout
 *   restore.c      putting a graph's outputs back in place
 *   describe.c     describing a side and returning it to that state; see sides.h
 */
#ifndef VS_TORCH_TORCH_H
#define VS_TORCH_TORCH_H

#include "base/array.h"
#include "base/map.h"
#include "blocks/free_set.h"
#include "torch/settings.h"
#include "torch/sides.h"

#define VS_TORCH_ALIGNMENT 512
#define VS_TORCH_SMALL_SEGMENT (2 * VS_MIB)

/* The beginnings and the end of a caveat about a fault of the real release. */
#define VS_TORCH_ASSERTS "This release stops with an internal assertion "
#define VS_TORCH_CORRUPTS "This release can crash "
#define VS_TORCH_GOES_ON ", as happens in this run; the replay goes on."

struct vs_torch_side;

/* A block by its place in a free set. The pointer is valid only during a visit. */
typedef struct vs_torch_listed {
    uint64_t size;
    uint64_t tie;
    vs_block *block;
} vs_torch_listed;

/* The free blocks that one stream has on one side of a pool. A segment's `owner` is its cache. */
typedef struct vs_torch_cache {
    struct vs_torch_side *side;
    size_t insertions_left; /* until `releasable` is no longer kept up */
    vs_free_set free;
    vs_tree unmapped; /* key: address */
    vs_stream stream;
    bool is_marked; /* it may have a releasable block, and `node` is in its side's tree */
    vs_node node;
    VS_ARRAY(vs_torch_listed) releasable;
} vs_torch_cache;

/* The small or the large half of a pool. */
typedef struct vs_torch_side {
    vs_tree marked_caches; /* key: stream */
    uint64_t lookups;      /* the clock by which garbage collection ages blocks */
    uint64_t page_size;    /* of its expandable segments */
    uint64_t least_rest;   /* that is split off a block */
    uint64_t unsplit_size; /* a request of at least this size takes its whole block */
    vs_pool pool;
    bool small;
    bool expandable; /* whether it grows by mapping pages */
    bool flushable;  /* in the default pool, or in one that its owners have abandoned */
} vs_torch_side;

typedef struct vs_torch_pool {
    vs_torch_side sides[2]; /* large, small */
    uint32_t open_scopes;
    bool is_marked; /* the next flush must look at it, and `node` is in the tree of such pools */
    vs_node node;
    uint64_t reserved;

    /* Its growths less its releases, by which PyTorch tells that a private pool is empty. Pages
     * need not go back in the pieces that they came in, so with those the tally can be wrong. */
    int64_t tally;
} vs_torch_pool;

/* In a free block `stamp` is the side's clock when it entered the cache; in a pending block it is
 * the event; in a live one, scratch. `serial` breaks ties under VS_TORCH_TIES_BY_BLOCK. */
typedef struct vs_torch {
    vs_heap heap;
    vs_torch_pool *pools;
    vs_torch_cache *default_caches[2]; /* a short cut to the first stream's, in the default pool */
    vs_torch_traits traits;
    vs_torch_settings settings;
    bool ages_blocks;    /* only garbage collection needs the sides' clocks */
    bool plain_rounding; /* every size goes to a multiple of 512 */
    uint64_t next_serial;
    uint64_t inactive_split;
    vs_policy_counters counters;

    VS_ARRAY(vs_torch_cache *) caches; /* each is made on first use */
    vs_map cache_numbers;              /* by vs_torch_cache_key */
    vs_tree marked_pools;              /* key: the number of a private pool */
    vs_tree segments[2]; /* large, small: the nodes of their edges, in the order that breaks ties */
    vs_torch_watcher watcher;

    vs_policy_config config;
    uint64_t reserved;
    uint64_t cap;             /* from the memory fraction; VS_TORCH_UNLIMITED if none */
    uint32_t blocking_scopes; /* while any is open, nothing is polled */

    vs_tree waiting;  /* pending blocks, in the order of their frees */
    vs_tree finished; /* those whose event has completed, until the next poll */
    uint64_t next_ticket;
    bool worth_polling;
    VS_ARRAY(vs_event_id) events; /* scratch */
} vs_torch;

static inline bool vs_torch_has(const vs_torch *torch, vs_torch_traits trait)
{
    return (torch->traits & trait) != 0;
}

static inline vs_torch_cache *vs_torch_cache_of(const vs_block *block)
{
    return block->segment->owner;
}

static inline bool vs_torch_is_expandable(const vs_block *block)
{
    return block->segment->info.flags & VS_SEGMENT_EXPANDABLE;
}

static inline bool vs_torch_is_unmapped(const vs_block *block)
{
    return block->state == VS_BLOCK_UNMAPPED;
}

static inline uint64_t vs_torch_cache_key(const vs_torch_side *side, vs_stream stream)
{
    return (uint64_t)side->pool << 32 | (uint64_t)stream << 1 | side->small;
}

/* NULL if the stream has no cache there yet. */
static inline vs_torch_cache *vs_torch_find_cache(const vs_torch *torch, const vs_torch_side *side,
                                                  vs_stream stream)
{
    uint32_t number = vs_map_get(&torch->cache_numbers, vs_torch_cache_key(side, stream));
    return number == VS_NONE ? NULL : torch->caches.items[number];
}

/* Releases without private pools serve everything from the default one. */
static inline vs_torch_side *vs_torch_side_for(const vs_torch *torch, vs_pool pool, bool small)
{
    return &torch->pools[vs_torch_has(torch, VS_TORCH_PRIVATE_POOLS) ? pool : 0].sides[small];
}

/* releasable.c */
void vs_torch_mark_pool(vs_torch *torch, vs_pool number);
void vs_torch_mark_cache(vs_torch *torch, vs_torch_cache *cache);
void vs_torch_note_cached(vs_torch *torch, vs_torch_cache *cache, vs_block *block);

/* Visits each free block that is a whole segment or holds a whole page, in the order of PyTorch's
 * own set: by stream, then size, then tie-break. A visitor may release its block. */
typedef vs_status vs_torch_visitor(vs_torch *torch, vs_block *block, void *context);
vs_status vs_torch_visit_releasable(vs_torch *torch, vs_torch_side *side, vs_torch_visitor *visit,
                                    void *context);

/* Makes `block` free and findable. */
static inline void vs_torch_cache_block(vs_torch *torch, vs_torch_cache *cache, vs_block *block)
{
    uint64_t tie = block->address;
    if (vs_torch_has(torch, VS_TORCH_TIES_BY_SEGMENT))
        tie += block->segment->rank - block->segment->info.address;
    if (vs_torch_has(torch, VS_TORCH_TIES_BY_BLOCK))
        tie = block->serial;
    block->state = VS_BLOCK_FREE;
    if (torch->ages_blocks)
        block->stamp = cache->side->lookups;
    vs_free_set_insert(&cache->free, block, tie);
    if (VS_UNLIKELY(cache->insertions_left > 0))
        vs_torch_note_cached(torch, cache, block);
}

static inline vs_torch_pool *vs_torch_pool_of(const vs_torch *torch, const vs_block *block)
{
    return &torch->pools[block->segment->info.pool];
}

/* Books bytes that the driver gave for a block's segment. */
static inline void vs_torch_gain(vs_torch *torch, const vs_block *block, uint64_t size)
{
    torch->reserved += size;
    vs_torch_pool_of(torch, block)->reserved += size;
}

/* Books bytes of a block that went back to the driver in one call. */
static inline void vs_torch_lose(vs_torch *torch, const vs_block *block, uint64_t size)
{
    torch->reserved -= size;
    vs_torch_pool_of(torch, block)->reserved -= size;
    vs_torch_pool_of(torch, block)->tally--;
}

static inline vs_status vs_torch_no_memory(const vs_torch *torch)
{
    return vs_fail_no_memory(torch->config.error);
}

static inline vs_status vs_torch_announce_change(const vs_torch *torch, bool small)
{
    const vs_torch_watcher *watcher = &torch->watcher;
    return watcher->before_change ? watcher->before_change(watcher->context, small) : VS_OK;
}

/* torch.c. Both give NULL if the host is out of memory. */
vs_torch_cache *vs_torch_make_cache(vs_torch *torch, vs_torch_side *side, vs_stream stream);

/* The segment's one block is in no set. */
vs_block *vs_torch_add_segment(vs_torch *torch, vs_torch_cache *cache, uint64_t address,
                               uint64_t size, bool expandable);

/* Forgets the segment that `block`, which is in no set, fills. */
void vs_torch_drop_segment(vs_torch *torch, vs_block *block);

/* place.c */
vs_status vs_torch_allocate(void *state, const vs_request *request, vs_placement *placement);
vs_status vs_torch_free(void *state, vs_handle handle, vs_stream stream);

/* Takes the block for a rounded size out of the cache; NULL on a miss. */
vs_block *vs_torch_look_up(const vs_torch *torch, vs_torch_cache *cache, uint64_t size);

/* ladder.c. After a miss, finds a free block that is in no set. */
vs_status vs_torch_recover(vs_torch *torch, vs_torch_cache *cache, uint64_t size, vs_block **block);

/* release.c */
vs_status vs_torch_collect_garbage(vs_torch *torch);

/* VS_DEVICE_FULL if it could not release enough. */
vs_status vs_torch_release_oversize(vs_torch *torch, vs_torch_cache *cache, uint64_t size);
vs_status vs_torch_flush(void *state, vs_pool only);
uint64_t vs_torch_releasable(const vs_block *block);

/* Whether an open scope forbids a flush of the default pool. */
bool vs_torch_flush_is_blocked(const vs_torch *torch);

/* expandable.c */
vs_status vs_torch_reserve(vs_torch *torch, vs_torch_cache *cache, vs_block **unmapped);

/* Books the first `size` bytes of an unmapped block as mapped, merges them with free neighbours
 * and caches the result, which it returns. NULL if the host is out of memory. */
vs_block *vs_torch_book_mapped(vs_torch *torch, vs_block *unmapped, uint64_t size);

/* Cuts an unmapped block in two at `address`, which becomes the start of `unmapped`. */
bool vs_torch_cut_unmapped(vs_torch *torch, vs_block *unmapped, uint64_t address);

/* Maps what is missing for a free block of `size` bytes, which is then in no set. */
vs_status vs_torch_expand(vs_torch *torch, vs_torch_cache *cache, uint64_t size, vs_block **block);

/* The whole pages inside a block. */
uint64_t vs_torch_whole_pages(const vs_block *block, uint64_t *address);
vs_status vs_torch_unmap(vs_torch *torch, vs_block *block);

/* pending.c */
vs_status vs_torch_defer_free(void *state, vs_handle handle, vs_stream user, vs_event_id event);
vs_status vs_torch_complete_free(void *state, vs_handle handle);
void vs_torch_poll(vs_torch *torch);

/* Waits for the pending frees of one pool, or with 0 of all, and completes them. */
vs_status vs_torch_wait(vs_torch *torch, vs_pool pool);

/* adopt.c */
vs_status vs_torch_adopt(void *state, const vs_segment_info *segment, vs_placement *blocks,
                         size_t count);

/* Cuts `blocks`, by ascending address, out of a free block that is in no set, and caches the rest.
 */
vs_status vs_torch_carve(vs_torch *torch, vs_block *rest, vs_placement *blocks, size_t count);

/* restore.c */
vs_status vs_torch_restore(void *state, const vs_request *request, uint64_t address,
                           vs_placement *placement);

#endif
