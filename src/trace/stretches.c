#include "trace/stretches.h"

#include "base/arith.h"

enum {
    EVENTS_PER_LIVE_BLOCK = 8, /* at the least, so that a look at each block at each cut is cheap */
    MOST_LENGTH = 1 << 22,     /* that many live blocks can ask for */
    MOST_LENGTHS = 8,          /* in a stretch */

    /* Contents are forgotten when they fill this much, and as much as this many of the newest. */
    REMEMBERED_BYTES = 1 << 20,
    REMEMBERED_CONTENTS = 32
};

typedef VS_ARRAY(uint64_t) word_list;

typedef struct waiting_frees {
    size_t count;
    size_t last_completed; /* the event after it; 0 if there was none */
} waiting_frees;

typedef struct side_reader {
    VS_ARRAY(vs_slotted_block) blocks; /* by age; one that is gone has no allocation */
    word_list content;
} side_reader;

typedef struct reader {
    const vs_gpu *gpu;
    vs_stretches *stretches;
    side_reader sides[VS_POOL_SIDES];
    word_list turns;  /* a bit for each request or free: its side */
    uint32_t *places; /* by slot: the block's index in its side's `blocks` */
    uint32_t next_allocation;
    waiting_frees waiting;
    vs_interner contents;
    uint32_t forgotten_contents;
} reader;

/* Contents */

/* VS_NONE if the host is out of memory. */
static uint32_t number_content(reader *reading, const word_list *content)
{
    uint32_t number =
        vs_intern(&reading->contents, content->items, content->count * sizeof *content->items);
    return number == VS_NONE ? VS_NONE : reading->forgotten_contents + number;
}

static void forget_if_full(reader *reading, uint64_t events)
{
    if (reading->contents.bytes.count <=
        REMEMBERED_BYTES + REMEMBERED_CONTENTS * events * sizeof(uint64_t))
        return;
    reading->forgotten_contents += (uint32_t)reading->contents.entries.count;
    vs_interner_clear(&reading->contents);
}

/* A size is below 2^60, so the bits above tell these words from a size and from each other. */
static inline uint64_t tagged(vs_event_kind kind, uint16_t stream, uint32_t subject)
{
    return (uint64_t)(kind + 1) << 60 | (uint64_t)stream << 32 | subject;
}

/* Cutting */

static inline void follow_waiting(waiting_frees *waiting, const vs_event *events, size_t index)
{
    if (VS_UNLIKELY(events[index].kind == VS_EVENT_FREE_REQUESTED))
        waiting->count++;
    if (VS_UNLIKELY(events[index].kind == VS_EVENT_FREE_COMPLETED))
        *waiting = (waiting_frees){waiting->count - 1, index + 1};
}

/* The first place, `length` or more events on, with no more blocks in use than any in the `length`
 * after it. Places where a free still waits, or has completed since the last request, are taken
 * only if no other is near: an allocator has more to remember there. */
static uint32_t find_cut(const vs_gpu *gpu, size_t first, size_t length, waiting_frees waiting)
{
    const vs_event *events = gpu->events.items;
    size_t end = vs_min(gpu->events.count, first + MOST_LENGTHS * length);
    size_t i = first;
    for (; i < end && i < first + length; i++)
        follow_waiting(&waiting, events, i);

    size_t best = end;
    size_t last_request = first;
    int64_t fewest = INT64_MAX;
    for (int64_t in_use = 0; i < end && i < best + length; i++) {
        if (in_use < fewest && waiting.count == 0 && waiting.last_completed <= last_request) {
            best = i;
            fewest = in_use;
        }
        bool is_request = events[i].kind == VS_EVENT_ALLOCATE;
        in_use += is_request -
                  (events[i].kind == VS_EVENT_FREE || events[i].kind == VS_EVENT_FREE_REQUESTED);
        last_request = is_request ? i : last_request;
        follow_waiting(&waiting, events, i);
    }
    return (uint32_t)best;
}

/* Reading */

static inline vs_pool_side side_of(const vs_allocation *allocation)
{
    return allocation->size <= VS_LARGEST_SMALL_REQUEST ? VS_SMALL_SIDE : VS_LARGE_SIDE;
}

/* Its side has room for it. */
static void add_block(reader *reading, vs_pool_side side, vs_slotted_block block)
{
    side_reader *own = &reading->sides[side];
    reading->places[block.slot] = (uint32_t)own->blocks.count;
    own->blocks.items[own->blocks.count++] = block;
}

/* Of a request or a free. A processor cannot predict which, so masks stand in for branches. */
static inline vs_pool_side read_event(reader *reading, vs_event event)
{
    const vs_allocation *allocation = &reading->gpu->allocations.items[event.subject];
    vs_pool_side side = side_of(allocation);
    side_reader *own = &reading->sides[side];
    uint64_t if_request = -(uint64_t)(event.kind == VS_EVENT_ALLOCATE);
    uint32_t if_gone =
        -(uint32_t)(event.kind == VS_EVENT_FREE || event.kind == VS_EVENT_FREE_COMPLETED);
    uint32_t place =
        (uint32_t)((own->blocks.count & if_request) | (reading->places[event.slot] & ~if_request));
    reading->places[event.slot] = place;
    own->blocks.items[place] = (vs_slotted_block){event.subject | if_gone, event.slot};
    own->blocks.count += if_request & 1;

    uint64_t *next = &own->content.items[own->content.count];
    next[0] =
        (allocation->size & if_request) | (tagged(event.kind, event.stream, place) & ~if_request);
    next[1] = tagged(VS_EVENT_ALLOCATE, allocation->stream, allocation->pool);
    own->content.count += 1 + (if_request & ((allocation->stream | allocation->pool) != 0));
    return side;
}

static vs_stretch_kind kind_with(const vs_event *event)
{
    switch (event->mode == VS_MODE_ORDINARY ? event->kind : VS_EVENT_KIND_COUNT) {
    case VS_EVENT_ALLOCATE:
    case VS_EVENT_FREE:
    case VS_EVENT_MARK:
    case VS_EVENT_SYNCHRONIZE:
    case VS_EVENT_TRIM:
        return VS_STRETCH_PLAIN;
    case VS_EVENT_FREE_REQUESTED:
    case VS_EVENT_FREE_COMPLETED:
        return VS_STRETCH_WAITING;
    default:
        return VS_STRETCH_IRREGULAR;
    }
}

static void read_events(reader *reading, vs_stretch *stretch, uint32_t end)
{
    const vs_event *events = reading->gpu->events.items;
    uint64_t *small_events = reading->stretches->small_events;
    uint32_t counts[VS_POOL_SIDES] = {0};
    uint64_t turns = 1; /* the highest bit only marks where they start */
    for (uint32_t i = stretch->first; i < end; i++) {
        vs_event event = events[i];
        reading->next_allocation += vs_event_requests(&event);
        if (VS_UNLIKELY(event.kind > VS_EVENT_FREE || event.mode != VS_MODE_ORDINARY)) {
            stretch->kind = (vs_stretch_kind)vs_max(stretch->kind, kind_with(&event));
            follow_waiting(&reading->waiting, events, i);
            if (event.kind > VS_EVENT_FREE_COMPLETED)
                continue;
        }
        bool is_small = read_event(reading, event) == VS_SMALL_SIDE;
        small_events[i / 64] |= (uint64_t)is_small << i % 64;
        counts[VS_SMALL_SIDE] += is_small;
        counts[VS_LARGE_SIDE] += !is_small;
        turns = turns << 1 | is_small;
        if (turns >> 63) {
            reading->turns.items[reading->turns.count++] = turns;
            turns = 1;
        }
    }
    reading->turns.items[reading->turns.count++] = turns;
    VS_EACH_SIDE (side)
        stretch->sides[side].event_count = counts[side];
}

/* The content of a whole stretch is the order in which its sides take turns, and theirs. */
static bool read_stretch(reader *reading, vs_stretch *stretch, uint32_t end)
{
    size_t length = end - stretch->first;
    reading->turns.count = 0;
    if (!VS_RESERVE(&reading->turns, length / 63 + 1 + VS_POOL_SIDES))
        return false;
    VS_EACH_SIDE (side) {
        side_reader *own = &reading->sides[side];
        own->content.count = 0;
        if (!VS_RESERVE(&own->blocks, length) || !VS_RESERVE(&own->content, 2 * length + 1))
            return false;
        own->content.items[own->content.count++] = own->blocks.count;
    }
    read_events(reading, stretch, end);
    forget_if_full(reading, length);
    VS_EACH_SIDE (side) {
        stretch->sides[side].content = number_content(reading, &reading->sides[side].content);
        if (stretch->sides[side].content == VS_NONE)
            return false;
        reading->turns.items[reading->turns.count++] = stretch->sides[side].content;
    }
    stretch->content = number_content(reading, &reading->turns);
    return stretch->content != VS_NONE;
}

/* Begins a stretch with the blocks that are still live. */
static bool cut(reader *reading, uint32_t event)
{
    vs_stretches *stretches = reading->stretches;
    vs_stretch stretch = {.first = event, .first_allocation = reading->next_allocation};
    VS_EACH_SIDE (side) {
        side_reader *own = &reading->sides[side];
        size_t count = own->blocks.count;
        own->blocks.count = 0;
        stretch.sides[side].first_live = stretches->live.count;
        for (size_t i = 0; i < count; i++) {
            vs_slotted_block block = own->blocks.items[i];
            if (block.allocation == VS_NONE)
                continue;
            add_block(reading, side, block);
            if (!VS_PUSH(&stretches->live, block))
                return false;
        }
        stretch.sides[side].live_count = (uint32_t)own->blocks.count;
    }
    return VS_PUSH(&stretches->list, stretch);
}

static bool read_trace(reader *reading, uint32_t shortest)
{
    const vs_gpu *gpu = reading->gpu;
    VS_EACH (block, &gpu->initial_blocks) {
        uint32_t number = reading->next_allocation++;
        vs_pool_side side = side_of(&gpu->allocations.items[number]);
        if (!VS_RESERVE(&reading->sides[side].blocks, 1))
            return false;
        add_block(reading, side, (vs_slotted_block){number, number});
        reading->waiting.count += block->pending;
    }
    for (uint32_t first = 0; cut(reading, first);) {
        if (first == gpu->events.count)
            return true;
        uint64_t live = reading->sides[0].blocks.count + reading->sides[1].blocks.count;
        size_t length = vs_max(shortest, vs_min(EVENTS_PER_LIVE_BLOCK * live, MOST_LENGTH));
        first = find_cut(gpu, first, length, reading->waiting);
        if (!read_stretch(reading, &VS_LAST(&reading->stretches->list), first))
            break;
    }
    return false;
}

static bool mark_recurring(vs_stretches *stretches, size_t content_count)
{
    uint32_t *uses = vs_zeroed(content_count, sizeof *uses);
    if (!uses)
        return false;
    vs_stretch *end = &VS_LAST(&stretches->list);
    end->kind = VS_STRETCH_IRREGULAR;
    for (const vs_stretch *stretch = stretches->list.items; stretch < end; stretch++)
        uses[stretch->content] += stretch->kind != VS_STRETCH_IRREGULAR;
    for (vs_stretch *stretch = stretches->list.items; stretch < end; stretch++) {
        stretch->recurs = uses[stretch->content] > 1;
        stretches->any_recurs |= stretch->recurs;
    }
    free(uses);
    return true;
}

bool vs_stretches_find(vs_stretches *stretches, const vs_gpu *gpu, uint32_t shortest)
{
    *stretches = (vs_stretches){.small_events = calloc(gpu->events.count / 64 + 1, 8)};
    reader reading = {gpu, stretches, .places = vs_zeroed(gpu->slot_count, sizeof(uint32_t))};
    bool ok =
        stretches->small_events && reading.places && read_trace(&reading, shortest) &&
        mark_recurring(stretches, reading.forgotten_contents + reading.contents.entries.count);
    VS_EACH_SIDE (side) {
        free(reading.sides[side].blocks.items);
        free(reading.sides[side].content.items);
    }
    free(reading.turns.items);
    free(reading.places);
    vs_interner_clear(&reading.contents);
    return ok;
}

size_t vs_list_side(const vs_stretches *stretches, vs_pool_side side, uint32_t first, uint32_t end,
                    uint32_t *events)
{
    size_t count = 0;
    for (uint32_t at = first; at < end; at = (at | 63) + 1) {
        uint64_t small = stretches->small_events[at / 64];
        uint64_t bits = (side == VS_SMALL_SIDE ? small : ~small) >> at % 64;
        if (end - at < 64)
            bits &= (UINT64_C(1) << (end - at)) - 1;
        for (; bits; bits &= bits - 1)
            events[count++] = at + (uint32_t)__builtin_ctzll(bits);
    }
    return count;
}

void vs_stretches_clear(vs_stretches *stretches)
{
    free(stretches->list.items);
    free(stretches->live.items);
    free(stretches->small_events);
    *stretches = (vs_stretches){0};
}
