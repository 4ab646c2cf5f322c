/* Stacks alone, as in vs_align, will not do here: a backward pass has none, and its kernels take
 * other scratch blocks at other sizes. One wrong pair would be scaled into a large error. So pairs
 * are scored by their sizes too, and where the lists differ, a window of both is aligned for the
 * highest score, as by Needleman and Wunsch. */
#include "analyze/scale/matching.h"

#include <math.h>

#include "base/arith.h"
#include "base/text.h"
#include "program/frames.h"

enum {
    CLEAR_RUN = 16, /* likely pairs in a row, of which the first is taken without a search */
    FIRST_WINDOW = 64,
    LAST_WINDOW = 1024,
    WINDOW_GROWTH = 4,
    MOST_LOST_WINDOWS = 16 /* then the recordings have nothing more in common */
};

/* The scores of a pair. */
enum {
    IMPOSSIBLE = 0,
    POSSIBLE = 2,
    LIKELY = 4,   /* the size grows about as a power of the value */
    REGULAR = 5,  /* it is fixed, or proportional */
    SAME_LIFE = 2 /* added if both are scratch, or neither */
};

#define NEAR 0.03     /* an offset such as length - 1 changes a ratio by less */
#define SAME 0.000001 /* and rounding by less than this */

typedef struct request {
    uint64_t key;
    double size;
    bool is_scratch;
} request;

typedef struct request_list {
    request *items;
    size_t count;
    size_t next; /* the first that is not settled */
} request_list;

typedef struct matcher {
    request_list larger;
    request_list smaller;
    double ratio;     /* of their values */
    uint16_t *totals; /* room for the largest window */
    uint32_t *matches;
} matcher;

/* Keys */

static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = vs_mix(hash, (unsigned char)*text);
    return hash;
}

/* Between recordings users edit and rename their scripts, and compiled code is generated anew. */
static uint64_t frame_key(const vs_program *program, uint32_t id)
{
    const vs_stacks *stacks = &program->trace->stacks;
    const vs_frame *frame = vs_interned_bytes(&stacks->frames, id);
    uint32_t flags = program->frame_flags[id];
    if (flags & (VS_FRAME_NATIVE | VS_FRAME_COMPILED))
        return 0;
    uint64_t key = mix_text(1, vs_stacks_string(stacks, frame->function));
    return flags & VS_FRAME_NOT_USER
               ? mix_text(key, vs_base_name(vs_stacks_string(stacks, frame->file)))
               : key;
}

static uint64_t *find_stack_keys(const vs_program *program)
{
    const vs_stacks *stacks = &program->trace->stacks;
    uint64_t *frame_keys = vs_zeroed(stacks->frames.entries.count, sizeof *frame_keys);
    uint64_t *keys = frame_keys ? vs_zeroed(vs_stacks_count(stacks), sizeof *keys) : NULL;
    for (uint32_t id = 0; keys && id < stacks->frames.entries.count; id++)
        frame_keys[id] = frame_key(program, id);
    for (uint32_t stack = 0; keys && stack < vs_stacks_count(stacks); stack++) {
        const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
        for (size_t level = 0; level < vs_stacks_depth(stacks, stack); level++) {
            if (frame_keys[frames[level]])
                keys[stack] = vs_mix(keys[stack], frame_keys[frames[level]]);
        }
    }
    free(frame_keys);
    return keys;
}

static bool list_requests(const vs_program *program, request_list *list)
{
    uint64_t *keys = find_stack_keys(program);
    list->count = program->gpu->allocations.count;
    list->items = keys ? vs_zeroed(list->count, sizeof *list->items) : NULL;
    for (uint32_t i = 0; list->items && i < list->count; i++) {
        const vs_allocation *allocation = &program->gpu->allocations.items[i];
        list->items[i] =
            (request){keys[allocation->stack], (double)allocation->size, vs_is_scratch(program, i)};
    }
    free(keys);
    return list->items != NULL;
}

/* Scores */

static bool is_within(double ratio, double expected, double tolerance)
{
    return fabs(ratio - expected) <= expected * tolerance;
}

static unsigned score_growth(double growth, double ratio)
{
    double cube = ratio * ratio * ratio;
    if (growth == 1 || is_within(growth, ratio, SAME))
        return REGULAR;
    if (is_within(growth, ratio, NEAR) || is_within(growth, ratio * ratio, NEAR) ||
        is_within(growth, cube, SAME))
        return LIKELY;
    return growth > 1 && growth < cube ? POSSIBLE : IMPOSSIBLE;
}

/* Of the requests that lie this far past the next of each list. */
static unsigned score(const matcher *m, size_t in_larger, size_t in_smaller)
{
    const request *large = &m->larger.items[m->larger.next + in_larger];
    const request *small = &m->smaller.items[m->smaller.next + in_smaller];
    if (large->key != small->key)
        return IMPOSSIBLE;
    unsigned points = score_growth(large->size / small->size, m->ratio);
    if (large->is_scratch == small->is_scratch)
        return points + SAME_LIFE;
    return points >= LIKELY ? points : IMPOSSIBLE;
}

/* Aligning */

static size_t left_in(const request_list *list)
{
    return list->count - list->next;
}

static void take_pair(matcher *m)
{
    m->matches[m->larger.next++] = (uint32_t)m->smaller.next++;
}

static void take_clear_run(matcher *m)
{
    size_t most = vs_min(left_in(&m->larger), left_in(&m->smaller));
    size_t length = 0;
    while (length < most && score(m, length, length) >= LIKELY + SAME_LIFE)
        length++;
    for (; length >= CLEAR_RUN; length--)
        take_pair(m);
}

typedef struct window {
    size_t rows; /* requests of the larger */
    size_t columns;
    uint16_t *totals; /* the best score from each pair of places to the window's end */
} window;

static uint16_t *total_at(const window *part, size_t row, size_t column)
{
    return &part->totals[row * (part->columns + 1) + column];
}

static window score_window(const matcher *m, size_t length)
{
    window part = {vs_min(length, left_in(&m->larger)), vs_min(length, left_in(&m->smaller)),
                   m->totals};
    memset(part.totals, 0, (part.rows + 1) * (part.columns + 1) * sizeof *part.totals);
    for (size_t row = part.rows; row-- > 0;) {
        for (size_t column = part.columns; column-- > 0;) {
            uint64_t skipping =
                vs_max(*total_at(&part, row + 1, column), *total_at(&part, row, column + 1));
            uint64_t pairing = score(m, row, column) + *total_at(&part, row + 1, column + 1);
            *total_at(&part, row, column) = (uint16_t)vs_max(skipping, pairing);
        }
    }
    return part;
}

/* Whether it scores as if three requests in four had a partner that is merely possible. */
static bool is_aligned(const window *part)
{
    return *total_at(part, 0, 0) >=
           vs_max(part->rows, part->columns) * (POSSIBLE + SAME_LIFE) * 3 / 4;
}

/* Only its first half is settled: the rest may pair better with what lies beyond. */
static void take_window(matcher *m, const window *part, size_t length)
{
    size_t row = 0;
    size_t column = 0;
    while (row < vs_min(part->rows, length / 2) && column < vs_min(part->columns, length / 2)) {
        unsigned total = *total_at(part, row, column);
        unsigned points = score(m, 0, 0);
        bool can_skip_row = total == *total_at(part, row + 1, column);
        bool can_skip_column = total == *total_at(part, row, column + 1);
        if (points != IMPOSSIBLE && total == points + *total_at(part, row + 1, column + 1)) {
            take_pair(m);
            row++;
            column++;
        } else if (can_skip_row && (!can_skip_column || row <= column)) {
            m->larger.next++;
            row++;
        } else {
            m->smaller.next++;
            column++;
        }
    }
}

static void match_all(matcher *m)
{
    for (size_t lost = 0;
         lost < MOST_LOST_WINDOWS && left_in(&m->larger) && left_in(&m->smaller);) {
        take_clear_run(m);
        size_t length = FIRST_WINDOW;
        window part = score_window(m, length);
        while (!is_aligned(&part) && length < LAST_WINDOW) {
            length *= WINDOW_GROWTH;
            part = score_window(m, length);
        }
        lost = is_aligned(&part) ? 0 : lost + 1;
        take_window(m, &part, length);
    }
}

bool vs_match_requests(const vs_scale_recording *larger, const vs_scale_recording *smaller,
                       uint32_t *matches)
{
    matcher m = {.ratio = (double)larger->value / (double)smaller->value,
                 .totals =
                     vs_zeroed((size_t)(LAST_WINDOW + 1) * (LAST_WINDOW + 1), sizeof(uint16_t)),
                 .matches = matches};
    for (size_t i = 0; i < larger->program.gpu->allocations.count; i++)
        matches[i] = VS_NONE;
    bool had_memory = m.totals && list_requests(&larger->program, &m.larger) &&
                      list_requests(&smaller->program, &m.smaller);
    if (had_memory)
        match_all(&m);
    free(m.larger.items);
    free(m.smaller.items);
    free(m.totals);
    return had_memory;
}
