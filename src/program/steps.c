/* Finds the repeating step of a program.
 *
 * A *recurrence* is something that recurs: a stack, a mark or, where a request has no stack, its
 * size. It is *regular* if it recurs at fairly even gaps over at least half of the trace. The
 * regular recurrences that recur least often belong to the outermost loop, and the earliest of them
 * starts each step.
 */
#include "program/steps.h"

#include <ctype.h>

#include "base/arith.h"

enum {
    FEWEST_STEPS = 3,
    GAP_SPREAD = 4 /* no gap is this many times the mean, or this many times below it */
};

typedef struct recurrence {
    uint64_t key;
    uint32_t count;
    uint32_t first; /* events */
    uint32_t last;
    uint32_t shortest_gap;
    uint32_t longest_gap;
} recurrence;

typedef struct recurrence_table {
    VS_ARRAY(recurrence) recurrences;
    vs_map by_key;
} recurrence_table;

#define NO_KEY 0
#define MARK_BIT (UINT64_C(1) << 63)

/* "step 1" and "step 2" are one recurrence. */
static uint64_t key_of_mark(const char *name)
{
    uint64_t hash = 0;
    for (; *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : vs_mix(hash, (unsigned char)*name);
    return hash | MARK_BIT;
}

static bool has_stacks(const vs_program *program)
{
    return vs_stacks_count(&program->trace->stacks) > 1;
}

static uint64_t key_at(const vs_program *program, uint32_t index)
{
    const vs_event *event = &program->gpu->events.items[index];
    if (event->kind == VS_EVENT_MARK)
        return key_of_mark(vs_stacks_string(&program->trace->stacks, event->subject));
    if (event->kind != VS_EVENT_ALLOCATE)
        return NO_KEY;
    const vs_allocation *allocation = &program->gpu->allocations.items[event->subject];
    return has_stacks(program) ? allocation->stack : allocation->size;
}

/* One line can make several requests in a row. They count as one recurrence, unless it is all there
 * is.
 */
static bool repeats_previous(const vs_program *program, uint32_t index, uint64_t key,
                             bool merges_repeats)
{
    return merges_repeats && index > 0 && key_at(program, index - 1) == key;
}

static bool note_occurrence(recurrence_table *table, uint64_t key, uint32_t event)
{
    uint32_t index = vs_map_get(&table->by_key, key);
    if (index >= table->recurrences.count)
        return vs_map_put(&table->by_key, key, (uint32_t)table->recurrences.count) &&
               VS_PUSH(&table->recurrences, (recurrence){key, 1, event, event, UINT32_MAX, 0});
    recurrence *own = &table->recurrences.items[index];
    own->shortest_gap = (uint32_t)vs_min(own->shortest_gap, event - own->last);
    own->longest_gap = (uint32_t)vs_max(own->longest_gap, event - own->last);
    own->last = event;
    own->count++;
    return true;
}

static bool is_regular(const recurrence *own, uint64_t events)
{
    if (own->count < FEWEST_STEPS)
        return false;
    uint64_t mean = (own->last - own->first) / (own->count - 1);
    return mean * own->count >= events / 2 && own->longest_gap < mean * GAP_SPREAD &&
           (uint64_t)own->shortest_gap * GAP_SPREAD > mean;
}

static int compare_recurrences(const void *a, const void *b)
{
    const recurrence *first = a;
    const recurrence *second = b;
    int order = vs_compare(first->count, second->count);
    return order ? order : vs_compare(first->first, second->first);
}

/* Among recurrences sorted by count. A few lines skip the first step or the last, and a size can
 * recur by chance, so a count gives way to a rival that more recurrences share. */
static const recurrence *choose(const recurrence *recurrences, size_t count, bool any_rival)
{
    const recurrence *best = NULL;
    size_t best_support = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && recurrences[end].count == recurrences[first].count)
            end++;
        if (!any_rival && recurrences[first].count > recurrences[0].count + 1)
            break;
        if (end - first >= best_support + any_rival) {
            best = &recurrences[first];
            best_support = end - first;
        }
    }
    return best;
}

static bool find_with(const vs_program *program, uint32_t events, bool merges_repeats,
                      recurrence_table *table, vs_step_starts *starts)
{
    for (uint32_t i = 0; i < events; i++) {
        uint64_t key = key_at(program, i);
        if (key != NO_KEY && !repeats_previous(program, i, key, merges_repeats) &&
            !note_occurrence(table, key, i))
            return false;
    }
    size_t regular = 0;
    VS_EACH (own, &table->recurrences) {
        if (is_regular(own, events))
            table->recurrences.items[regular++] = *own;
    }
    table->recurrences.count = regular;
    VS_SORT(&table->recurrences, compare_recurrences);

    const recurrence *chosen = choose(table->recurrences.items, regular, !has_stacks(program));
    for (uint32_t i = 0; chosen && i <= chosen->last; i++) {
        if (key_at(program, i) == chosen->key &&
            !repeats_previous(program, i, chosen->key, merges_repeats) && !VS_PUSH(starts, i))
            return false;
    }
    return true;
}

static bool find(const vs_program *program, uint32_t events, bool merges_repeats,
                 vs_step_starts *starts)
{
    recurrence_table table = {0};
    bool ok = find_with(program, events, merges_repeats, &table, starts);
    free(table.recurrences.items);
    vs_map_clear(&table.by_key);
    return ok;
}

vs_status vs_find_steps(const vs_program *program, uint32_t events, vs_step_starts *starts,
                        vs_error *error)
{
    bool ok = find(program, events, true, starts) &&
              (starts->count || find(program, events, false, starts));
    return ok ? VS_OK : vs_fail_no_memory(error);
}
