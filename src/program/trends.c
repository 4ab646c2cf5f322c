/* Live tensors are read between the turns of a loop, stack by stack. It is their number that tells
 * a leak, so that batches of changing size neither hide one nor pass for one. */
#include "program/trends.h"

#include "base/arith.h"
#include "program/demand.h"

enum {
    FEWEST_RISES = 3,
    FEWEST_RISES_IN_A_PILE = 2,
    NOTABLE_LEAK = 256, /* bytes a turn; a list of scalar losses stays below */
    NOTABLE_PILE_SHARE = 50
};

/* A quantity that is read after each turn. */
typedef struct series {
    uint64_t now;
    uint64_t latest;
    uint32_t rises;
    uint32_t falls;
    uint32_t latest_rise; /* the number of its reading */
} series;

typedef struct stack_usage {
    series blocks;
    series bytes;
    uint64_t bytes_after_first; /* turn, which also makes what the program keeps for good */
    bool is_changed;

    /* The pile that grows now, and those that were freed. */
    uint32_t pile_rises;
    uint64_t pile_blocks;
    uint64_t pile_bytes;
    uint32_t bursts;
    uint32_t latest_burst;
    uint32_t burst_gaps; /* the turns from the first burst to the latest */
    uint64_t burst_rises;
    uint64_t burst_bytes;
} stack_usage;

typedef struct usage {
    const vs_program *program;
    const vs_loop *loop;
    stack_usage *stacks; /* the last stands for all of them together */
    size_t stack_count;
    VS_ARRAY(uint32_t) changed;
    uint32_t readings;
    uint64_t peak;
} usage;

/* Reading */

static void read_series(series *own, uint32_t reading)
{
    own->rises += reading > 0 && own->now > own->latest;
    own->falls += reading > 0 && own->now < own->latest;
    own->latest_rise = own->now > own->latest ? reading : own->latest_rise;
    own->latest = own->now;
}

static void follow_pile(stack_usage *own, uint32_t reading)
{
    if (own->blocks.now > own->blocks.latest) {
        own->pile_rises++;
        own->pile_blocks += own->blocks.now - own->blocks.latest;
        own->pile_bytes += vs_subtract_saturating(own->bytes.now, own->bytes.latest);
    }
    if (own->blocks.now >= own->blocks.latest)
        return;
    if (own->pile_rises >= FEWEST_RISES_IN_A_PILE &&
        2 * (own->blocks.latest - own->blocks.now) >= own->pile_blocks) {
        own->burst_gaps += own->bursts++ ? reading - own->latest_burst : 0;
        own->latest_burst = reading;
        own->burst_rises += own->pile_rises;
        own->burst_bytes += own->pile_bytes;
    }
    own->pile_rises = 0;
    own->pile_blocks = own->pile_bytes = 0;
}

static void take_reading(usage *all)
{
    VS_EACH (stack, &all->changed) {
        stack_usage *own = &all->stacks[*stack];
        if (all->readings > 0)
            follow_pile(own, all->readings);
        read_series(&own->blocks, all->readings);
        read_series(&own->bytes, all->readings);
        own->bytes_after_first = all->readings <= 1 ? own->bytes.now : own->bytes_after_first;
        own->is_changed = false;
    }
    all->changed.count = 0;
    all->readings++;
}

static bool update(usage *all, uint32_t stack, uint64_t size, bool frees)
{
    stack_usage *own = &all->stacks[stack];
    own->blocks.now = frees ? own->blocks.now - 1 : own->blocks.now + 1;
    own->bytes.now = frees ? own->bytes.now - size : own->bytes.now + size;
    bool was_changed = own->is_changed;
    own->is_changed = true;
    return was_changed || VS_PUSH(&all->changed, stack);
}

/* An optimizer may make its state late, for a parameter that is rarely used, and each CUDA graph
 * keeps its outputs. What is older than the recording can only go, and would hide a leak in the
 * total. */
static bool count_events(usage *all, uint32_t first, uint32_t end)
{
    const vs_program *program = all->program;
    for (const vs_event *event = program->gpu->events.items + first;
         event < program->gpu->events.items + end; event++) {
        bool frees = vs_event_frees(event);
        if (!frees && event->kind != VS_EVENT_ALLOCATE)
            continue;
        const vs_allocation *block = &program->gpu->allocations.items[event->subject];
        vs_role role = program->roles[event->subject];
        if (role == VS_ROLE_OPTIMIZER || role == VS_ROLE_WORKSPACES || block->pool != 0 ||
            program->lifetimes[event->subject].born == VS_NONE)
            continue;
        if (!update(all, block->stack, block->size, frees) ||
            !update(all, (uint32_t)all->stack_count, block->size, frees))
            return false;
    }
    return true;
}

/* A bound at the very end of the trace comes after the program has let go of everything. */
static bool read_loop(usage *all)
{
    uint32_t done = 0;
    VS_EACH (bound, &all->loop->bounds) {
        if (*bound == all->program->gpu->events.count)
            break;
        if (!count_events(all, done, *bound))
            return false;
        done = *bound;
        take_reading(all);
    }
    return count_events(all, done, all->program->end);
}

/* Judging */

/* It never falls, and had not stopped by the end: its last rise is within two of its usual gaps. */
static bool keeps_rising(const series *own, uint32_t readings)
{
    return own->falls == 0 && own->rises >= FEWEST_RISES &&
           (uint64_t)(readings - 1 - own->latest_rise) * own->rises <
               2 * (uint64_t)own->latest_rise;
}

static uint64_t gain(const stack_usage *own)
{
    return vs_subtract_saturating(own->bytes.latest, own->bytes_after_first);
}

static vs_tensor_trend trend_of(const usage *all, const stack_usage *own)
{
    const stack_usage *total = &all->stacks[all->stack_count];
    bool may_leak = !all->loop->is_decoding;
    if (may_leak && own->bursts + (own->pile_rises >= FEWEST_RISES_IN_A_PILE) > 1)
        return VS_TENSORS_BURSTS;
    if (keeps_rising(&own->blocks, all->readings) && total->blocks.rises > total->blocks.falls)
        return may_leak ? VS_TENSORS_LEAKING : VS_TENSORS_ENLARGING;
    bool enlarges = keeps_rising(&own->bytes, all->readings) &&
                    2 * own->bytes.rises >= all->readings &&
                    keeps_rising(&total->bytes, all->readings);
    return enlarges ? VS_TENSORS_ENLARGING : VS_TENSORS_STEADY;
}

static uint64_t rate(const usage *all, const stack_usage *own, vs_tensor_trend kind)
{
    return kind == VS_TENSORS_BURSTS ? own->burst_bytes / own->burst_rises
                                     : gain(own) / (all->readings - 2);
}

static vs_trend sum_up(const usage *all, vs_tensor_trend kind)
{
    vs_trend trend = {.kind = kind, .loop = all->loop, .is_judged = true};
    for (uint32_t stack = 0; stack < all->stack_count; stack++) {
        const stack_usage *own = &all->stacks[stack];
        uint64_t own_rate = trend_of(all, own) == kind ? rate(all, own, kind) : 0;
        trend.per_turn += own_rate;
        if (own_rate <= trend.stack_per_turn)
            continue;
        trend.stack = stack;
        trend.stack_per_turn = own_rate;
        trend.freed_later = own->bytes.now < own->bytes.latest - gain(own) / 2;
        if (kind == VS_TENSORS_BURSTS)
            trend.turns_per_burst =
                own->bursts > 1 ? own->burst_gaps / (own->bursts - 1) : (uint32_t)own->burst_rises;
    }
    return trend;
}

static bool is_notable(const usage *all, const vs_trend *trend)
{
    if (trend->kind == VS_TENSORS_BURSTS)
        return trend->per_turn > all->peak / NOTABLE_PILE_SHARE / vs_max(trend->turns_per_burst, 1);
    return trend->per_turn >= NOTABLE_LEAK;
}

/* Each block of a stack that piles up counts until the end of its own turn at most. */
static uint64_t find_peak_if_freed(const usage *all)
{
    const vs_program *program = all->program;
    const uint32_t *bound = all->loop->bounds.items;
    uint64_t live = vs_demand_at_start(program->gpu);
    uint64_t piled = 0; /* from earlier turns */
    uint64_t this_turn = 0;
    uint64_t peak = live;
    for (uint32_t i = 0, turn_start = 0; i < program->end; i++) {
        if (bound <= &VS_LAST(&all->loop->bounds) && i == *bound) {
            turn_start = *bound++;
            piled += this_turn;
            this_turn = 0;
        }
        const vs_event *event = &program->gpu->events.items[i];
        uint64_t before = live;
        live = vs_need_after(program->gpu, event, live);
        uint32_t born = live != before ? program->lifetimes[event->subject].born : VS_NONE;
        if (born != VS_NONE &&
            trend_of(all, &all->stacks[program->gpu->allocations.items[event->subject].stack]) ==
                VS_TENSORS_BURSTS)
            *(born >= turn_start ? &this_turn : &piled) += live - before;
        peak = vs_max(peak, vs_subtract_saturating(live, piled));
    }
    return peak;
}

static void judge(const usage *all, vs_trend *trend)
{
    static const vs_tensor_trend gravest_first[] = {VS_TENSORS_LEAKING, VS_TENSORS_BURSTS,
                                                    VS_TENSORS_ENLARGING};
    if (all->readings <= FEWEST_RISES)
        return;
    trend->is_judged = true;
    for (size_t i = 0; i < VS_COUNT_OF(gravest_first); i++) {
        vs_trend found = sum_up(all, gravest_first[i]);
        if (is_notable(all, &found) &&
            (found.kind != trend->kind || found.per_turn > trend->per_turn)) {
            found.peak_if_freed = found.kind == VS_TENSORS_BURSTS ? find_peak_if_freed(all) : 0;
            *trend = found;
        }
        if (trend->kind == gravest_first[i])
            return;
    }
}

vs_status vs_find_trend(const vs_program *program, vs_trend *trend, vs_error *error)
{
    const vs_loop *loops[] = {&program->steps, &program->passes};
    *trend = (vs_trend){.loop = vs_main_loop(program)};
    bool had_memory = true;
    for (size_t i = 0; had_memory && i < VS_COUNT_OF(loops); i++) {
        if (vs_loop_count(loops[i]) < FEWEST_RISES)
            continue;
        usage all = {program, loops[i], .stack_count = vs_stacks_count(&program->trace->stacks),
                     .peak = program->floor.bytes};
        all.stacks = vs_zeroed(all.stack_count + 1, sizeof *all.stacks);
        had_memory = all.stacks && read_loop(&all);
        if (had_memory)
            judge(&all, trend);
        free(all.stacks);
        free(all.changed.items);
    }
    return had_memory ? VS_OK : vs_fail_no_memory(error);
}
