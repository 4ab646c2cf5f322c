/* Rebuilds the state that a profiler trace started from.
 *
 * Memory that the trace uses without growing for it was there at the start: its pages become
 * segments. The rest of those pages, which the trace never touches, is taken to be live, as far as
 * the allocated total allows. What is then left of the two totals goes into segments of its own, at
 * made-up addresses.
 */
#include "base/arith.h"
#include "import/profiler/totals.h"

enum {
    SPARE_SEGMENT_LIMIT = 65536
};

#define MADE_UP_RESERVATION (UINT64_C(1) << 44)

typedef struct start {
    const vs_totals *totals;
    vs_gpu *gpu;
    vs_error *error;
    bool out_of_memory;

    vs_spans created;   /* segments made within the trace */
    vs_spans live;      /* at the record being looked at */
    vs_spans touched;   /* by any block in a segment from before the trace */
    vs_spans interiors; /* the same, less each block's first byte: no segment starts here */
    vs_spans small_pages;
    vs_spans large_pages;
    vs_spans segment_starts;  /* one byte each */
    uint64_t smallest_growth; /* the smallest large request that fit no free block; 0 if none */
    uint64_t highest_address;

    uint64_t unplaced_live; /* what is left of the two totals */
    uint64_t unplaced_reserved;
} start;

static void include(start *s, vs_spans *set, vs_span span)
{
    s->out_of_memory |= span.size > 0 && !vs_spans_include(set, span);
}

/* Evidence */

static void touch(start *s, vs_span block)
{
    uint64_t first_page = vs_round_down(block.address, VS_SEGMENT_STEP);
    vs_span pages = {first_page, vs_round_up(vs_span_end(block), VS_SEGMENT_STEP) - first_page};
    include(s, block.size <= VS_LARGEST_SMALL_BLOCK ? &s->small_pages : &s->large_pages, pages);
    include(s, &s->touched, block);
    include(s, &s->interiors, (vs_span){block.address + 1, block.size - 1});
}

/* A request takes the low end of a free block, so free memory just below it belongs to another
 * segment. Where that does not settle it, a trace that grows is taken to have been short of large
 * free blocks, and one that does not to have had them. */
static bool seems_to_start_segment(const start *s, uint64_t address)
{
    bool grows = s->totals->peak_reserved > s->totals->initial_reserved;
    return address % VS_SEGMENT_STEP == 0 && (grows || !vs_spans_at(&s->live, address - 1).size);
}

static void observe_allocation(start *s, vs_span block, uint64_t grown)
{
    if (grown > 0) {
        include(s, &s->created, (vs_span){block.address, grown});
        if (block.size > VS_LARGEST_SMALL_BLOCK &&
            (s->smallest_growth == 0 || block.size < s->smallest_growth))
            s->smallest_growth = block.size;
    } else if (!vs_spans_overlap(&s->created, block)) {
        touch(s, block);
        if (seems_to_start_segment(s, block.address))
            include(s, &s->segment_starts, (vs_span){block.address, 1});
    }
    include(s, &s->live, block);
}

static void gather_evidence(start *s)
{
    VS_EACH (early, &s->gpu->allocations) {
        touch(s, (vs_span){early->address, early->size});
        include(s, &s->live, (vs_span){early->address, early->size});
    }
    for (size_t i = 0; i < s->totals->log.count; i++) {
        const vs_record *record = &s->totals->log.items[i];
        vs_span block = {record->address, record->size};
        uint64_t grown = vs_totals_change(s->totals, i).grown;
        s->highest_address = vs_max(s->highest_address, block.address + vs_max(block.size, grown));
        if (record->kind == VS_EVENT_ALLOCATE)
            observe_allocation(s, block, grown);
        else if (record->kind == VS_EVENT_FREE)
            s->out_of_memory |= !vs_spans_remove(&s->live, block);
    }
    VS_EACH_SPAN (pages, &s->large_pages)
        s->out_of_memory |= !vs_spans_remove(&s->small_pages, pages);
}

static uint64_t bytes_in(const vs_spans *set)
{
    uint64_t bytes = 0;
    VS_EACH_SPAN (span, set)
        bytes += span.size;
    return bytes;
}

/* Segments */

static void add_segment(start *s, uint64_t address, uint64_t size, uint32_t flags)
{
    vs_segment_info segment = {.address = address, .size = size, .flags = flags};
    segment.reservation = flags & VS_SEGMENT_EXPANDABLE ? address : 0;
    s->out_of_memory |= !VS_PUSH(&s->gpu->initial_segments, segment);
    s->unplaced_reserved -= size;
}

static void cut_into_segments(start *s, vs_span pages, uint32_t flags)
{
    uint64_t first = pages.address;
    for (uint64_t cut = first; cut < vs_span_end(pages);) {
        vs_span next = flags & VS_SEGMENT_SMALL ? (vs_span){cut + VS_SEGMENT_STEP, 1}
                                                : vs_spans_from(&s->segment_starts, cut + 1);
        cut = next.size ? vs_min(next.address, vs_span_end(pages)) : vs_span_end(pages);
        if (cut == vs_span_end(pages) || !vs_spans_at(&s->interiors, cut).size) {
            add_segment(s, first, cut - first, flags);
            first = cut;
        }
    }
}

static int compare_segments(const void *a, const void *b)
{
    return vs_compare(((const vs_segment_info *)a)->address, ((const vs_segment_info *)b)->address);
}

/* Cache that the trace never used. If the trace grew, none of it could hold that request, so it is
 * cut into pieces that cannot either. */
static void add_spare_segments(start *s, uint64_t address)
{
    uint64_t piece = s->smallest_growth ? vs_round_down(s->smallest_growth - 1, VS_SEGMENT_STEP)
                                        : s->unplaced_reserved;
    uint64_t least = vs_round_up(s->unplaced_reserved / SPARE_SEGMENT_LIMIT + 1, VS_SEGMENT_STEP);
    uint32_t flags = piece == 0 && least == VS_SEGMENT_STEP ? VS_SEGMENT_SMALL : 0;
    for (piece = vs_max(piece, least); s->unplaced_reserved > 0; address += piece)
        add_segment(s, address, vs_min(piece, s->unplaced_reserved), flags);
}

/* Blocks */

static vs_status add_unseen_block(start *s, vs_span block)
{
    s->unplaced_live -= block.size;
    return vs_gpu_add_initial(s->gpu, (vs_allocation){.size = block.size, .address = block.address},
                              (vs_initial_block){.block_size = block.size}, s->error);
}

static vs_status add_unplaced_block(start *s)
{
    return s->unplaced_live > 0 ? add_unseen_block(s, (vs_span){0, s->unplaced_live}) : VS_OK;
}

/* Makes untouched parts of a segment live: those below a block, or the one at its end. */
static vs_status fill_gaps(start *s, const vs_segment_info *segment, bool at_end)
{
    uint64_t end = segment->address + segment->size;
    for (uint64_t address = segment->address; address < end;) {
        vs_span used = vs_spans_from(&s->touched, address);
        bool last = used.size == 0 || used.address >= end;
        vs_span gap = {address, vs_subtract_saturating(last ? end : used.address, address)};
        if (last == at_end && gap.size > 0 && gap.size <= s->unplaced_live)
            VS_TRY(add_unseen_block(s, gap));
        address = last ? end : vs_span_end(used);
    }
    return VS_OK;
}

static vs_status lay_out(start *s)
{
    VS_EACH_SPAN (pages, &s->small_pages)
        cut_into_segments(s, pages, VS_SEGMENT_SMALL);
    VS_EACH_SPAN (pages, &s->large_pages)
        cut_into_segments(s, pages, 0);
    VS_SORT(&s->gpu->initial_segments, compare_segments);

    /* A gap below a block is surely live, or the block would have been put there. */
    VS_EACH (segment, &s->gpu->initial_segments)
        VS_TRY(fill_gaps(s, segment, false));
    VS_EACH (segment, &s->gpu->initial_segments)
        VS_TRY(fill_gaps(s, segment, true));

    uint64_t address = vs_round_up(s->highest_address + VS_GIB, VS_GIB);
    uint64_t size = vs_min(vs_round_up(s->unplaced_live, VS_SEGMENT_STEP), s->unplaced_reserved);
    if (size > 0) {
        add_segment(s, address, size, 0);
        VS_TRY(add_unseen_block(s, (vs_span){address, vs_min(s->unplaced_live, size)}));
    }
    add_spare_segments(s, address + size);
    return VS_OK;
}

/* Where a reservation starts does not show, so the two runs of pages are at made-up addresses, and
 * the early blocks go wherever the policy puts them. */
static vs_status lay_out_pages(start *s)
{
    uint64_t small = vs_min(bytes_in(&s->small_pages), s->unplaced_reserved);
    uint64_t large = vs_round_down(s->unplaced_reserved - small, VS_LARGE_PAGE);
    small = vs_round_down(s->unplaced_reserved - large, VS_SEGMENT_STEP);
    if (large > 0)
        add_segment(s, MADE_UP_RESERVATION, large, VS_SEGMENT_EXPANDABLE);
    if (small > 0)
        add_segment(s, 2 * MADE_UP_RESERVATION, small, VS_SEGMENT_EXPANDABLE | VS_SEGMENT_SMALL);
    uint64_t live = vs_min(s->unplaced_live, large);
    if (live > 0)
        VS_TRY(add_unseen_block(s, (vs_span){MADE_UP_RESERVATION, live}));
    return add_unplaced_block(s);
}

static bool has_addresses(vs_flat_log log)
{
    for (size_t i = 0; i < log.count; i++) {
        if (log.items[i].kind != VS_EVENT_FAILED && log.items[i].address == 0)
            return false;
    }
    return true;
}

static vs_status rebuild(start *s)
{
    if (!has_addresses(s->totals->log))
        return add_unplaced_block(s);
    gather_evidence(s);
    if (s->totals->expandable)
        return lay_out_pages(s);
    bool covered = bytes_in(&s->small_pages) + bytes_in(&s->large_pages) <= s->unplaced_reserved;
    return covered ? lay_out(s) : add_unplaced_block(s);
}

vs_status vs_totals_rebuild_start(const vs_totals *totals, vs_gpu *gpu, vs_error *error)
{
    start s = {.totals = totals,
               .gpu = gpu,
               .error = error,
               .unplaced_live = totals->initial_allocated,
               .unplaced_reserved = totals->initial_reserved};
    VS_EACH (early, &gpu->allocations)
        s.unplaced_live = vs_subtract_saturating(s.unplaced_live, early->size);

    vs_status status = rebuild(&s);
    vs_spans *sets[] = {&s.created,     &s.live,        &s.touched,       &s.interiors,
                        &s.small_pages, &s.large_pages, &s.segment_starts};
    for (size_t i = 0; i < VS_COUNT_OF(sets); i++)
        vs_spans_clear(sets[i]);
    return s.out_of_memory ? vs_fail_no_memory(error) : status;
}
