#include "analyze/compare/census.h"

#include "program/demand.h"
#include "program/sites.h"

typedef struct counter {
    vs_census *census;
    const vs_stacks *stacks;
    vs_map site_by_stack;
    vs_interner frames; /* a frame's id is the index of its site */
    vs_interner lots;   /* likewise, of a site and a size */
} counter;

/* Each of these two gives VS_NONE if the host is out of memory. */

static uint32_t site_of(counter *counting, uint32_t stack)
{
    const vs_stacks *stacks = counting->stacks;
    uint32_t site = vs_map_get(&counting->site_by_stack, stack);
    if (site != VS_NONE)
        return site;
    uint32_t level = vs_site_level(stacks, stack);
    vs_frame frame = level == VS_NONE ? (vs_frame){0} : *vs_stacks_frame(stacks, stack, level);
    site = vs_intern(&counting->frames, &frame, sizeof frame);
    vs_census_site added = {vs_stacks_string(stacks, frame.file),
                            vs_stacks_string(stacks, frame.function), frame.line, stack,
                            .partner = VS_NONE};
    if (site == VS_NONE ||
        (site == counting->census->sites.count && !VS_PUSH(&counting->census->sites, added)))
        return VS_NONE;
    return vs_map_put(&counting->site_by_stack, stack, site) ? site : VS_NONE;
}

static uint32_t lot_of(counter *counting, const vs_allocation *allocation)
{
    vs_census *census = counting->census;
    uint32_t site = site_of(counting, allocation->stack);
    const uint64_t key[] = {site, allocation->size};
    uint32_t lot = site == VS_NONE ? VS_NONE : vs_intern(&counting->lots, key, sizeof key);
    if (lot != census->lots.count)
        return lot;
    census->sites.items[site].size_set += vs_mix(0, allocation->size);
    return VS_PUSH(&census->lots, (vs_census_lot){allocation->size, site}) ? lot : VS_NONE;
}

static bool count_allocation(counter *counting, const vs_allocation *allocation, bool is_live)
{
    uint32_t index = lot_of(counting, allocation);
    if (index == VS_NONE)
        return false;
    vs_census_lot *lot = &counting->census->lots.items[index];
    vs_census_site *site = &counting->census->sites.items[lot->site];
    lot->requests++;
    lot->live += is_live;
    site->requests++;
    site->requested = vs_add_saturating(site->requested, allocation->size);
    site->live = vs_add_saturating(site->live, is_live ? allocation->size : 0);
    return true;
}

/* How many events are done when most bytes are live. A request that ended the recording counts. */
static uint64_t find_peak(const vs_gpu *gpu, size_t requests)
{
    if (requests == gpu->allocations.count)
        return vs_demand_floor(gpu).events_done;
    uint64_t end = 0;
    while (end < gpu->events.count && !(vs_event_names_allocation(&gpu->events.items[end]) &&
                                        gpu->events.items[end].subject >= requests))
        end++;
    return vs_demand_peak_within(gpu, 0, end).events_done;
}

static void mark_live_after(const vs_gpu *gpu, uint64_t end, bool *is_live)
{
    for (size_t i = 0; i < gpu->initial_blocks.count; i++)
        is_live[i] = !gpu->initial_blocks.items[i].pending;
    for (uint32_t i = 0; i < end; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (event->kind == VS_EVENT_ALLOCATE || (i == gpu->final_failure && i + 1 == end))
            is_live[event->subject] = true;
        else if (vs_event_frees(event))
            is_live[event->subject] = false;
    }
}

bool vs_census_take(vs_census *census, const vs_trace *trace, const vs_gpu *gpu, size_t requests)
{
    counter counting = {census, &trace->stacks};
    bool *is_live = vs_zeroed(gpu->allocations.count, sizeof *is_live);
    bool ok = is_live != NULL;
    if (ok)
        mark_live_after(gpu, find_peak(gpu, requests), is_live);
    for (size_t i = 0; ok && i < requests; i++)
        ok = count_allocation(&counting, &gpu->allocations.items[i], is_live[i]);
    free(is_live);
    vs_map_clear(&counting.site_by_stack);
    vs_interner_clear(&counting.frames);
    vs_interner_clear(&counting.lots);
    return ok;
}

void vs_census_clear(vs_census *census)
{
    free(census->sites.items);
    free(census->lots.items);
    *census = (vs_census){0};
}
