/* Finds the repeating step of a program.
 *
 * A *beat* is something that recurs: a stack, a mark or, where a request has no stack, its size. It
 * is *regular* if it recurs at fairly even gaps over at least half of the trace. The regular beats
 * that recur least often belong to the outermost loop, and the earliest of them starts each step.
 */
#include <ctype.h>

#include "analyze/explain/inquiry.h"

enum {
    FEWEST_STEPS = 3,
    GAP_SPREAD = 4 /* no gap is this many times the mean, or this many times below it */
};

typedef struct beat {
    uint64_t key;
    uint32_t count;
    uint32_t first; /* events */
    uint32_t last;
    uint32_t shortest_gap;
    uint32_t longest_gap;
} beat;

typedef struct rhythm {
    VS_ARRAY(beat) beats;
    vs_map by_key;
} rhythm;

#define NO_KEY 0
#define MARK_BIT (UINT64_C(1) << 63)

/* "step 1" and "step 2" are one beat. */
static uint64_t key_of_mark(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : vs_mix(hash, (unsigned char)*name);
    return hash | MARK_BIT;
}

static bool has_stacks(const vs_inquiry *inquiry)
{
    return vs_stacks_count(&inquiry->trace->stacks) > 1;
}

static uint64_t key_at(const vs_inquiry *inquiry, uint32_t index)
{
    const vs_event *event = &inquiry->gpu->events.items[index];
    if (event->kind == VS_EVENT_MARK)
        return key_of_mark(vs_stacks_string(&inquiry->trace->stacks, event->subject));
    if (event->kind != VS_EVENT_ALLOCATE)
        return NO_KEY;
    const vs_allocation *allocation = &inquiry->gpu->allocations.items[event->subject];
    return has_stacks(inquiry) ? allocation->stack : allocation->size;
}

/* One line can make several requests in a row. They count as one beat, unless it is all there is.
 */
static bool is_echo(const vs_inquiry *inquiry, uint32_t index, uint64_t key, bool merges_echoes)
{
    return merges_echoes && index > 0 && key_at(inquiry, index - 1) == key;
}

static bool hear(rhythm *heard, uint64_t key, uint32_t event)
{
    uint32_t index = vs_map_get(&heard->by_key, key);
    if (index >= heard->beats.count)
        return vs_map_put(&heard->by_key, key, (uint32_t)heard->beats.count) &&
               VS_PUSH(&heard->beats, (beat){key, 1, event, event, UINT32_MAX, 0});
    beat *own = &heard->beats.items[index];
    own->shortest_gap = (uint32_t)vs_min(own->shortest_gap, event - own->last);
    own->longest_gap = (uint32_t)vs_max(own->longest_gap, event - own->last);
    own->last = event;
    own->count++;
    return true;
}

static bool is_regular(const beat *own, uint64_t events)
{
    if (own->count < FEWEST_STEPS)
        return false;
    uint64_t mean = (own->last - own->first) / (own->count - 1);
    return mean * own->count >= events / 2 && own->longest_gap < mean * GAP_SPREAD &&
           (uint64_t)own->shortest_gap * GAP_SPREAD > mean;
}

static int compare_beats(const void *a, const void *b)
{
    const beat *first = a;
    const beat *second = b;
    int order = vs_compare(first->count, second->count);
    return order ? order : vs_compare(first->first, second->first);
}

/* Among beats sorted by count. A few lines skip the first step or the last, and a size can recur
 * by chance, so a count gives way to a rival that more beats share. */
static const beat *choose(const beat *beats, size_t count, bool any_rival)
{
    const beat *best = NULL;
    size_t best_support = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && beats[end].count == beats[first].count)
            end++;
        if (!any_rival && beats[first].count > beats[0].count + 1)
            break;
        if (end - first >= best_support + any_rival) {
            best = &beats[first];
            best_support = end - first;
        }
    }
    return best;
}

static bool find_with(const vs_inquiry *inquiry, bool merges_echoes, rhythm *heard,
                      vs_step_starts *starts)
{
    uint32_t events = (uint32_t)inquiry->whole.events_done;
    for (uint32_t i = 0; i < events; i++) {
        uint64_t key = key_at(inquiry, i);
        if (key != NO_KEY && !is_echo(inquiry, i, key, merges_echoes) && !hear(heard, key, i))
            return false;
    }
    size_t regular = 0;
    VS_EACH (own, &heard->beats) {
        if (is_regular(own, events))
            heard->beats.items[regular++] = *own;
    }
    heard->beats.count = regular;
    VS_SORT(&heard->beats, compare_beats);

    const beat *chosen = choose(heard->beats.items, regular, !has_stacks(inquiry));
    for (uint32_t i = 0; chosen && i <= chosen->last; i++) {
        if (key_at(inquiry, i) == chosen->key && !is_echo(inquiry, i, chosen->key, merges_echoes) &&
            !VS_PUSH(starts, i))
            return false;
    }
    return true;
}

static vs_status find(const vs_inquiry *inquiry, bool merges_echoes, vs_step_starts *starts)
{
    rhythm heard = {0};
    bool ok = find_with(inquiry, merges_echoes, &heard, starts);
    free(heard.beats.items);
    vs_map_clear(&heard.by_key);
    return ok ? VS_OK : vs_fail_no_memory(inquiry->error);
}

vs_status vs_find_steps(const vs_inquiry *inquiry, vs_step_starts *starts)
{
    VS_TRY(find(inquiry, true, starts));
    return starts->count ? VS_OK : find(inquiry, false, starts);
}
