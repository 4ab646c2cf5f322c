#include "import/profiler/totals.h"

#include <string.h>

#include "base/arith.h"

#define OWN_SEGMENT_FROM (10 * VS_MIB)

uint64_t vs_segment_size_for(uint64_t block_size)
{
    if (block_size <= VS_LARGEST_SMALL_BLOCK)
        return VS_SEGMENT_STEP;
    return block_size < OWN_SEGMENT_FROM ? VS_LARGE_PAGE : vs_round_up(block_size, VS_SEGMENT_STEP);
}

static uint64_t page_size_for(uint64_t block_size)
{
    return block_size <= VS_LARGEST_SMALL_BLOCK ? VS_SEGMENT_STEP : VS_LARGE_PAGE;
}

static uint64_t allocated_before(const vs_record *record)
{
    if (record->kind == VS_EVENT_ALLOCATE)
        return vs_subtract_saturating(record->allocated, record->size);
    return record->allocated + (record->kind == VS_EVENT_FREE ? record->size : 0);
}

void vs_totals_repair_order(vs_flat_log log)
{
    enum {
        RECORDS_AHEAD = 16,
        NANOSECONDS_AHEAD = 100000
    };
    for (size_t i = 1; i < log.count; i++) {
        vs_record *here = &log.items[i];
        for (size_t ahead = 0; ahead < RECORDS_AHEAD && i + ahead < log.count; ahead++) {
            vs_record candidate = here[ahead];
            if (candidate.time - here->time > NANOSECONDS_AHEAD)
                break;
            if (allocated_before(&candidate) == here[-1].allocated) {
                candidate.time = here->time;
                memmove(here + 1, here, ahead * sizeof *here);
                *here = candidate;
                break;
            }
        }
    }
}

/* With nothing allocated before it, and just enough reserved after it, the first request is taken
 * to have met an empty allocator. */
static bool starts_empty(const vs_record *first)
{
    if (first->kind != VS_EVENT_ALLOCATE || allocated_before(first) != 0)
        return false;
    return first->reserved == vs_segment_size_for(first->size) ||
           first->reserved == vs_round_up(first->size, page_size_for(first->size));
}

static uint64_t reserved_before(const vs_totals *totals, size_t index)
{
    return index ? totals->log.items[index - 1].reserved : totals->initial_reserved;
}

/* An ordinary segment starts with its first block and has the size that goes with it. An expandable
 * one grows by whole pages, often under a block that starts in a page already there. */
static bool grows_by_pages(const vs_totals *totals)
{
    size_t like_segments = 0;
    size_t like_pages = 0;
    for (size_t i = 0; i < totals->log.count; i++) {
        const vs_record *record = &totals->log.items[i];
        uint64_t grown = vs_subtract_saturating(record->reserved, reserved_before(totals, i));
        if (record->kind != VS_EVENT_ALLOCATE || grown == 0)
            continue;
        bool by_pages = grown % page_size_for(record->size) == 0;
        bool by_segment =
            grown == vs_segment_size_for(record->size) && record->address % VS_SEGMENT_STEP == 0;
        like_segments += !by_pages;
        like_pages += by_pages && !by_segment;
    }
    return like_pages > like_segments;
}

vs_totals vs_totals_survey(vs_flat_log log)
{
    vs_totals totals = {
        .log = log,
        .initial_reserved = starts_empty(log.items) ? 0 : log.items[0].reserved,
        .initial_allocated = allocated_before(log.items),
    };
    for (size_t i = 0; i < log.count; i++)
        totals.peak_reserved = vs_max(totals.peak_reserved, log.items[i].reserved);
    totals.expandable = grows_by_pages(&totals);
    return totals;
}

vs_change vs_totals_change(const vs_totals *totals, size_t index)
{
    const vs_record *record = &totals->log.items[index];
    uint64_t before = reserved_before(totals, index);
    vs_change change = {.grown = vs_subtract_saturating(record->reserved, before)};

    /* Only the net change is recorded. A release leaves no segment wholly free, so a block at a
     * segment's boundary just after one is nearly always in a new segment. */
    if (record->kind == VS_EVENT_ALLOCATE && record->reserved != before && !totals->expandable &&
        record->address % VS_SEGMENT_STEP == 0)
        change.grown = vs_max(change.grown, vs_segment_size_for(record->size));
    change.released = before + change.grown - record->reserved;
    return change;
}
