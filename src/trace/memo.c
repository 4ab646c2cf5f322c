#include "trace/memo.h"

#include <string.h>

enum {
    SHORTEST_STRETCH = 1024,
    BYTES_PER_EVENT = 4,
    BYTES_FOR_ANY_TRACE = 1 << 20
};

bool vs_transitions_find(const vs_transitions *table, vs_departure from, vs_arrival *to)
{
    uint32_t number = vs_intern_find(&table->departures, &from, sizeof from);
    if (number != VS_NONE)
        *to = table->arrivals.items[number];
    return number != VS_NONE;
}

bool vs_transitions_add(vs_transitions *table, vs_departure from, vs_arrival to)
{
    if (!VS_RESERVE(&table->arrivals, 1))
        return false;
    uint32_t number = vs_intern(&table->departures, &from, sizeof from);
    if (number == table->arrivals.count)
        table->arrivals.items[table->arrivals.count++] = to;
    return number != VS_NONE;
}

void vs_transitions_clear(vs_transitions *table)
{
    vs_interner_clear(&table->departures);
    free(table->arrivals.items);
    *table = (vs_transitions){0};
}

vs_memo *vs_memo_new(size_t event_count)
{
    vs_memo *memo = malloc(sizeof *memo);
    if (memo)
        *memo = (vs_memo){.shortest_stretch = SHORTEST_STRETCH,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .most_bytes = BYTES_FOR_ANY_TRACE + BYTES_PER_EVENT * event_count};
    return memo;
}

void vs_memo_free(vs_memo *memo)
{
    if (!memo)
        return;
    vs_stretches_clear(&memo->stretches);
    VS_EACH_SIDE (side)
        vs_interner_clear(&memo->states[side]);
    vs_transitions_clear(&memo->transitions);
    vs_interner_clear(&memo->passes);
    free(memo->results.items);
    pthread_mutex_destroy(&memo->lock);
    free(memo);
}

const vs_stretches *vs_memo_stretches(const vs_gpu *gpu)
{
    vs_memo *memo = gpu->memo;
    pthread_mutex_lock(&memo->lock);
    bool ok = memo->stretches.list.count > 0 ||
              vs_stretches_find(&memo->stretches, gpu, memo->shortest_stretch);
    if (!ok)
        vs_stretches_clear(&memo->stretches);
    pthread_mutex_unlock(&memo->lock);
    return ok ? &memo->stretches : NULL;
}

bool vs_memo_number_state(vs_memo *memo, vs_pool_side side, const uint64_t *words, size_t count,
                          uint32_t *state)
{
    vs_interner *states = &memo->states[side];
    size_t size = count * sizeof *words;
    pthread_mutex_lock(&memo->lock);
    bool is_full = states->bytes.count + size > memo->most_bytes;
    *state = is_full ? vs_intern_find(states, words, size) : vs_intern(states, words, size);
    pthread_mutex_unlock(&memo->lock);
    return is_full || *state != VS_NONE;
}

bool vs_memo_read_state(vs_memo *memo, vs_pool_side side, uint32_t state, vs_state_words *words)
{
    pthread_mutex_lock(&memo->lock);
    size_t size = vs_interned_size(&memo->states[side], state);
    words->count = 0;
    bool ok = VS_RESERVE(words, size / sizeof *words->items);
    if (ok)
        memcpy(words->items, vs_interned_bytes(&memo->states[side], state), size);
    pthread_mutex_unlock(&memo->lock);
    return ok;
}

bool vs_memo_recall(vs_memo *memo, vs_departure from, vs_arrival *to)
{
    pthread_mutex_lock(&memo->lock);
    bool is_known = vs_transitions_find(&memo->transitions, from, to);
    pthread_mutex_unlock(&memo->lock);
    return is_known;
}

bool vs_memo_learn(vs_memo *memo, vs_departure from, vs_arrival to)
{
    pthread_mutex_lock(&memo->lock);
    bool is_full = memo->transitions.arrivals.count * (sizeof from + sizeof to) > memo->most_bytes;
    bool ok = is_full || vs_transitions_add(&memo->transitions, from, to);
    pthread_mutex_unlock(&memo->lock);
    return ok;
}

bool vs_memo_recall_pass(vs_memo *memo, const vs_buffer *pass, void *result, size_t size)
{
    pthread_mutex_lock(&memo->lock);
    uint32_t number = vs_intern_find(&memo->passes, pass->items, pass->count);
    if (number != VS_NONE)
        memcpy(result, memo->results.items + number * size, size);
    pthread_mutex_unlock(&memo->lock);
    return number != VS_NONE;
}

bool vs_memo_learn_pass(vs_memo *memo, const vs_buffer *pass, const void *result, size_t size)
{
    pthread_mutex_lock(&memo->lock);
    bool ok = true;
    if (memo->results.count + size <= memo->most_bytes) {
        uint32_t number = VS_RESERVE(&memo->results, size)
                              ? vs_intern(&memo->passes, pass->items, pass->count)
                              : VS_NONE;
        ok = number != VS_NONE;
        if (ok) {
            memcpy(memo->results.items + number * size, result, size);
            memo->results.count = memo->passes.entries.count * size;
        }
    }
    pthread_mutex_unlock(&memo->lock);
    return ok;
}

void vs_memo_count_skipped(vs_memo *memo, vs_shortcut shortcut, uint64_t events)
{
    pthread_mutex_lock(&memo->lock);
    memo->events_skipped[shortcut] += events;
    pthread_mutex_unlock(&memo->lock);
}
