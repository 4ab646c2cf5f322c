#include "analyze/compare/site_totals.h"

#include "program/demand.h"
#include "program/sites.h"

typedef struct counter {
    vs_site_totals *totals;
    const vs_stacks *stacks;
    const vs_gpu *gpu;
    vs_map site_by_stack; /* and by whether the block is an initial one */
    vs_interner frames;   /* a frame's id is the index of its site */
    vs_interner sizes;    /* likewise, of a site and a size */
} counter;

/* Each of these two gives VS_NONE if the host is out of memory. */

static uint32_t site_of(counter *counting, const vs_allocation *allocation)
{
    uint32_t stack = allocation->stack;
    bool is_initial = (size_t)(allocation - counting->gpu->allocations.items) <
                      counting->gpu->initial_blocks.count;
    uint64_t key = 2 * (uint64_t)stack + is_initial;
    const vs_stacks *stacks = counting->stacks;
    uint32_t site = vs_map_get(&counting->site_by_stack, key);
    if (site != VS_NONE)
        return site;
    uint32_t level = vs_site_level(stacks, stack);
    vs_frame frame = level == VS_NONE ? (vs_frame){0} : *vs_stacks_frame(stacks, stack, level);
    vs_site_total added = {vs_stacks_string(stacks, frame.file),
                           vs_stacks_string(stacks, frame.function),
                           frame.line,
                           stack,
                           .predates_recording = is_initial && level == VS_NONE,
                           .partner = VS_NONE};
    if (added.predates_recording) {
        added.function = vs_stackless_name(stacks, true);
        frame.function = VS_NONE;
    }
    site = vs_intern(&counting->frames, &frame, sizeof frame);
    if (site == VS_NONE ||
        (site == counting->totals->sites.count && !VS_PUSH(&counting->totals->sites, added)))
        return VS_NONE;
    return vs_map_put(&counting->site_by_stack, key, site) ? site : VS_NONE;
}

static uint32_t size_total_of(counter *counting, const vs_allocation *allocation)
{
    vs_site_totals *totals = counting->totals;
    uint32_t site = site_of(counting, allocation);
    const uint64_t key[] = {site, allocation->size};
    uint32_t by_size = site == VS_NONE ? VS_NONE : vs_intern(&counting->sizes, key, sizeof key);
    if (by_size != totals->sizes.count)
        return by_size;
    totals->sites.items[site].size_set += vs_mix(0, allocation->size);
    return VS_PUSH(&totals->sizes, (vs_size_total){allocation->size, site}) ? by_size : VS_NONE;
}

static const vs_frame *user_frame(const vs_stacks *stacks, uint32_t stack)
{
    uint32_t level = vs_user_level(stacks, stack);
    return level == VS_NONE ? NULL : vs_stacks_frame(stacks, stack, level);
}

static void note_live_stack(const vs_stacks *stacks, vs_site_total *site, uint32_t stack)
{
    if (site->live > 0 && stack != site->stack)
        site->has_several_callers |= user_frame(stacks, stack) != user_frame(stacks, site->stack);
    site->stack = stack;
}

static bool count_allocation(counter *counting, const vs_allocation *allocation, bool is_live)
{
    uint32_t index = size_total_of(counting, allocation);
    if (index == VS_NONE)
        return false;
    vs_size_total *by_size = &counting->totals->sizes.items[index];
    vs_site_total *site = &counting->totals->sites.items[by_size->site];
    if (is_live)
        note_live_stack(counting->stacks, site, allocation->stack);
    by_size->requests++;
    by_size->live += is_live;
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
            is_live[event->subject] = vs_event_is_needed(event);
        else if (vs_event_frees(event))
            is_live[event->subject] = false;
    }
}

bool vs_site_totals_count(vs_site_totals *totals, const vs_trace *trace, const vs_gpu *gpu,
                          size_t requests)
{
    counter counting = {totals, &trace->stacks, gpu};
    bool *is_live = vs_zeroed(gpu->allocations.count, sizeof *is_live);
    bool ok = is_live != NULL;
    if (ok)
        mark_live_after(gpu, find_peak(gpu, requests), is_live);
    for (size_t i = 0; ok && i < requests; i++)
        ok = count_allocation(&counting, &gpu->allocations.items[i], is_live[i]);
    free(is_live);
    vs_map_clear(&counting.site_by_stack);
    vs_interner_clear(&counting.frames);
    vs_interner_clear(&counting.sizes);
    return ok;
}

void vs_site_totals_clear(vs_site_totals *totals)
{
    free(totals->sites.items);
    free(totals->sizes.items);
    *totals = (vs_site_totals){0};
}
