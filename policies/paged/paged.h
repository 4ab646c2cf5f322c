/* vramsim's own allocator. Blocks never move, but idle pages serve wherever they are needed.
 *
 * Each stream has a small and a large *arena* in each pool: addresses, mapped in pages of 2 MiB. A
 * request takes the best fit among its arena's mapped free blocks, or else the place that lacks the
 * fewest pages. Only when the driver refuses those does it try, in turn:
 *
 *   1. a *loan* of another arena's free block, for which one stream may have to wait for another;
 *   2. a *view*: addresses at which scattered idle pages appear a second time, as one block. Views
 *      are kept, so a step that repeats finds them ready;
 *   3. both again with the blocks whose frees are pending, once the streams wait for those;
 *   4. unmapping idle pages, the longest idle first, to map others. This makes the host wait.
 *
 * So with memory to spare nothing waits, and on a full card only the unused parts of pages in use
 * are lost.
 *
 *   paged.c   the policy table; requests and frees
 *   loans.c   which arenas may lend, and the waits that go with it
 *   views.c   making, finding and dropping views
 *   pages.c   mapping and unmapping
 */
#ifndef VS_PAGED_PAGED_H
#define VS_PAGED_PAGED_H

#include "base/array.h"
#include "base/map.h"
#include "base/spans.h"
#include "blocks/free_set.h"

#define VS_PAGED_PAGE (2 * VS_MIB)

typedef struct vs_paged_pool {
    bool may_release; /* it is the default pool, or was abandoned */
    bool is_living;   /* a private one that was entered, and not abandoned since */
    uint32_t open_scopes;
} vs_paged_pool;

/* A segment's `owner`. Its segments are reservations; only like blocks merge. */
typedef struct vs_paged_arena {
    vs_free_set free; /* mapped; a block's `stamp` is when it was last freed */
    vs_tree unmapped; /* key: the block's position */
    vs_segment_info info;
    const vs_paged_pool *pool;
    bool got_loan_back; /* another stream has freed a block here since its own last waited */
} vs_paged_arena;

/* What a view shows of one arena's block. It starts where a page does. */
typedef struct vs_paged_piece {
    vs_span span;
    vs_block *block; /* valid while the view is in use */
} vs_paged_piece;

typedef struct vs_paged_view {
    /* It fills a segment with no owner, and counts as unmapped while it is not in use. Its `stamp`
     * is the view's index. */
    vs_block *block;
    VS_ARRAY(vs_paged_piece) pieces;
} vs_paged_view;

typedef struct vs_paged {
    vs_policy_config config;
    vs_heap heap;
    VS_ARRAY(vs_paged_arena *) arenas;
    vs_map arena_numbers;
    vs_paged_pool *pools;
    uint32_t living_pools;
    uint32_t open_scopes;         /* a graph capture forbids waits, and so unmaps */
    vs_tree pending;              /* key: the event */
    VS_ARRAY(vs_event_id) events; /* scratch */
    VS_ARRAY(vs_paged_view) views;
    uint64_t least_refused; /* of maps since the driver last had more room; or UINT64_MAX */
    uint64_t clock;
    vs_policy_counters counters;
} vs_paged;

/* NULL for the block of a view. */
static inline vs_paged_arena *vs_paged_arena_of(const vs_block *block)
{
    return block->segment->owner;
}

/* Orders blocks as their addresses would, but whatever addresses the driver gave. */
static inline uint64_t vs_paged_position(const vs_block *block)
{
    return block->segment->rank + (block->address - block->segment->info.address);
}

static inline void vs_paged_enlist(vs_block *block)
{
    block->state = VS_BLOCK_FREE;
    vs_free_set_insert(&vs_paged_arena_of(block)->free, block, vs_paged_position(block));
}

/* Merges a block that is in no set with its free neighbours, and enlists it. */
static inline void vs_paged_give(vs_paged *self, vs_block *block)
{
    vs_free_set_coalesce(&vs_paged_arena_of(block)->free, &self->heap, block);
    block->stamp = self->clock++;
    vs_paged_enlist(block);
}

/* loans.c */

bool vs_paged_may_lend(const vs_paged *self, const vs_paged_arena *lender,
                       const vs_paged_arena *borrower);

/* The best fit among the arenas that may lend; or NULL. */
vs_block *vs_paged_find_loan(const vs_paged *self, const vs_paged_arena *borrower, uint64_t size);

/* Replaces a free block of any arena with `span` of it, live and safe for `stream`. */
vs_status vs_paged_take(vs_paged *self, vs_block **block, vs_span span, vs_stream stream);
void vs_paged_put_back(vs_paged *self, vs_block *block);

/* views.c */

/* VS_DEVICE_FULL if too few pages are idle or can be had, or there are too many views. */
vs_status vs_paged_place_in_view(vs_paged *self, vs_paged_arena *own, uint64_t size,
                                 vs_placement *placement);
void vs_paged_free_view(vs_paged *self, vs_block *block);

/* Unmaps the views that are not in use. */
vs_status vs_paged_drop_views(vs_paged *self);

/* pages.c */

/* Cuts `span` out of a free or unmapped block, and returns it as a block in no set. NULL if the
 * host is out of memory. */
vs_block *vs_paged_cut_out(vs_paged *self, vs_block *block, vs_span span);

/* Maps pages so that the arena has a free block of `size` bytes. */
vs_status vs_paged_grow(vs_paged *self, vs_paged_arena *arena, uint64_t size, bool may_unmap);

/* Maps at least `size` more bytes for the arena, whatever it has free. It unmaps nothing. */
vs_status vs_paged_add_pages(vs_paged *self, vs_paged_arena *arena, uint64_t size);

/* Unmaps every idle page that may go, or with a pool above 0 only that pool's. */
vs_status vs_paged_release_idle(vs_paged *self, vs_pool pool);

/* The whole pages in a free block. */
uint64_t vs_paged_idle_bytes(const vs_block *block);

#endif
