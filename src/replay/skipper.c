#include "replay/skipper.h"

#include "base/arith.h"
#include "torch/sides.h"

/* NOLINTNEXTLINE(misc-redundant-expression): two layers define it */
_Static_assert(VS_LARGEST_SMALL_REQUEST == VS_TORCH_LARGEST_SMALL, "the sides must agree");

enum {
    WORDS_FOR_SETTINGS = 32,
    EVENTS_PER_WORD = 4, /* of a description that may never be met again */
    LEAST_EVENTS_PER_SLOT =
        32, /* with fewer, a trace has too few stretches to repay finding them */
    EVENTS_AT_A_TIME = 2048
};

static vs_memo *memo_of(const vs_skipper *skipper)
{
    return skipper->engine->pass->gpu->memo;
}

static vs_status no_memory(const vs_skipper *skipper)
{
    return vs_fail_no_memory(skipper->engine->error);
}

static bool copies_placements(const vs_skipper *skipper)
{
    return skipper->shortcut == VS_SHORTCUT_REPEATS;
}

/* The blocks of a side that are live as a stretch begins. */
static const vs_slotted_block *live_blocks(const vs_skipper *skipper, const vs_stretch *stretch,
                                           vs_pool_side side)
{
    size_t first = stretch->sides[side].first_live;
    return stretch->sides[side].live_count ? &skipper->stretches->live.items[first] : NULL;
}

/* States */

/* A request notices the completed frees of both sides, so with those the sides go together. */
static bool joins_sides(const vs_stretch *stretch)
{
    return stretch->kind == VS_STRETCH_WAITING;
}

static bool may_copy_stretch(const vs_skipper *skipper)
{
    return copies_placements(skipper) && skipper->stretch->recurs;
}

/* The longest description that is worth making for a side of this stretch. */
static size_t room_for(const vs_skipper *skipper, vs_pool_side side)
{
    const vs_stretch *stretch = skipper->stretch;
    size_t events = stretch[1].first - stretch->first;
    if (stretch->recurs)
        return WORDS_FOR_SETTINGS + events;
    events = joins_sides(stretch) ? events : stretch->sides[side].event_count;
    return WORDS_FOR_SETTINGS + events / EVENTS_PER_WORD;
}

/* Numbers the state of a side that is not behind, at the start of `stretch`. */
static vs_status number_state(vs_skipper *skipper, const vs_stretch *stretch, vs_pool_side side,
                              uint32_t *state)
{
    const vs_engine *engine = skipper->engine;
    const vs_slotted_block *blocks = live_blocks(skipper, stretch, side);
    uint32_t count = stretch->sides[side].live_count;
    size_t room = room_for(skipper, side);
    *state = VS_NONE;
    if (count > room)
        return VS_OK;
    for (uint32_t i = 0; i < count; i++) {
        const vs_slot *slot = &engine->slots[blocks[i].slot];
        if (slot->state != VS_SLOT_LIVE)
            return VS_OK;
        skipper->live[i] = slot->placement;
    }
    if (!VS_RESERVE(&skipper->words, room))
        return no_memory(skipper);
    uint64_t *words = skipper->words.items;
    size_t length = vs_torch_describe_side(engine->state, side == VS_SMALL_SIDE, skipper->live,
                                           count, words, room);
    return length == 0 || vs_memo_number_state(memo_of(skipper), side, words, length, state)
               ? VS_OK
               : no_memory(skipper);
}

/* Puts a side that is behind, and its slots, in the state that the stretch starts with. */
static vs_status arrange(vs_skipper *skipper, vs_pool_side side)
{
    vs_engine *engine = skipper->engine;
    const vs_slotted_block *blocks = live_blocks(skipper, skipper->stretch, side);
    skipper->sides[side].is_behind = false;
    if (!vs_memo_read_state(memo_of(skipper), side, skipper->sides[side].state, &skipper->words))
        return no_memory(skipper);
    VS_TRY(vs_torch_arrange_side(engine->state, side == VS_SMALL_SIDE, skipper->words.items,
                                 skipper->live));
    for (uint32_t i = 0; i < skipper->stretch->sides[side].live_count; i++)
        engine->slots[blocks[i].slot] =
            (vs_slot){skipper->live[i], blocks[i].allocation, VS_SLOT_LIVE};
    return VS_OK;
}

static void leave_behind(vs_skipper *skipper, vs_pool_side side, uint32_t next)
{
    const vs_slotted_block *blocks = live_blocks(skipper, skipper->stretch, side);
    vs_skipped_side *own = &skipper->sides[side];
    if (!own->is_behind && !copies_placements(skipper)) {
        for (uint32_t i = 0; i < skipper->stretch->sides[side].live_count; i++)
            skipper->engine->slots[blocks[i].slot].state = VS_SLOT_EMPTY;
    }
    own->is_behind = true;
    own->next = next;
}

/* One side without the other */

/* Moves `*first` on, to `end` or to where the other side caught up. */
static vs_status replay_side(const vs_skipper *skipper, vs_pool_side side, uint32_t *first,
                             uint32_t end, const bool *other_is_behind)
{
    uint32_t batch[EVENTS_AT_A_TIME];
    while (*first < end && *other_is_behind) {
        uint32_t stop = (uint32_t)vs_min(*first + EVENTS_AT_A_TIME, end);
        size_t count = vs_list_side(skipper->stretches, side, *first, stop, batch);
        VS_TRY(vs_engine_replay_listed(skipper->engine, batch, count, other_is_behind));
        *first = *other_is_behind ? stop : skipper->engine->event + 1;
    }
    return VS_OK;
}

static void move_slot(vs_slot *from, vs_slot *to)
{
    if (from->state != VS_SLOT_EMPTY)
        *to = *from;
    from->state = VS_SLOT_EMPTY;
}

/* The other side has since reused some of this side's slots, so it catches up in spare ones. */
static vs_status catch_up(vs_skipper *skipper, vs_pool_side side, uint32_t event)
{
    vs_engine *engine = skipper->engine;
    const vs_stretch *stretch = skipper->stretch;
    vs_slot *slots = engine->slots;
    uint32_t in_progress = engine->event;
    uint32_t first = stretch->first;
    engine->slots = skipper->spare_slots;
    vs_status status = arrange(skipper, side);
    if (status == VS_OK)
        status = replay_side(skipper, side, &first, event, &(bool){true});
    engine->slots = slots;
    engine->event = in_progress;

    const vs_slotted_block *blocks = live_blocks(skipper, stretch, side);
    for (uint32_t i = 0; i < stretch->sides[side].live_count; i++)
        move_slot(&skipper->spare_slots[blocks[i].slot], &slots[blocks[i].slot]);
    for (uint32_t i = stretch->first; i < event; i++) {
        const vs_event *earlier = &engine->pass->gpu->events.items[i];
        if (earlier->kind == VS_EVENT_ALLOCATE)
            move_slot(&skipper->spare_slots[earlier->slot], &slots[earlier->slot]);
    }
    return status;
}

vs_status vs_skipper_catch_up(vs_skipper *skipper, uint32_t event)
{
    VS_EACH_SIDE (side) {
        if (skipper->sides[side].is_behind)
            VS_TRY(catch_up(skipper, side, event));
    }
    return VS_OK;
}

static vs_status before_change(void *context, bool small)
{
    vs_skipper *skipper = context;
    vs_pool_side side = small ? VS_SMALL_SIDE : VS_LARGE_SIDE;
    skipper->sides[side].was_changed = true;
    if (skipper->repeats.arrivals.count > 0)
        vs_transitions_clear(&skipper->repeats);
    return skipper->sides[side].is_behind ? catch_up(skipper, side, skipper->engine->event) : VS_OK;
}

/* Copying placements: a policy that stands in for the model */

static vs_status copy_placement(void *state, const vs_request *request, vs_placement *placement)
{
    (void)request;
    const vs_span *earlier = ((vs_skipper *)state)->to_copy++;
    *placement = (vs_placement){earlier->address, earlier->size};
    return VS_OK;
}

static vs_status forget_block(void *state, vs_handle block, vs_stream stream)
{
    (void)state;
    (void)block;
    (void)stream;
    return VS_OK;
}

static vs_status replay_by_copying(vs_skipper *skipper, uint32_t first, uint32_t end)
{
    static const vs_policy copier = {.allocate = copy_placement, .free = forget_block};
    vs_engine *engine = skipper->engine;
    const vs_policy *policy = engine->policy;
    void *state = engine->state;
    engine->policy = &copier;
    engine->state = skipper;
    vs_status status = vs_engine_replay(engine, first, end);
    engine->policy = policy;
    engine->state = state;
    return status;
}

/* Stretches */

static bool is_skippable(const vs_skipper *skipper)
{
    const vs_stretch *stretch = skipper->stretch;
    return stretch->kind != VS_STRETCH_IRREGULAR && stretch[1].first <= skipper->end;
}

/* Of one side, or of both together. False if a state has no number, or tells nothing. */
static bool find_departure(const vs_skipper *skipper, vs_pool_side side, bool together,
                           vs_departure *from)
{
    const vs_stretch *stretch = skipper->stretch;
    *from = (vs_departure){together ? stretch->content : stretch->sides[side].content,
                           {VS_NONE, VS_NONE}};
    VS_EACH_SIDE (each) {
        if (!together && each != side)
            continue;
        if (skipper->sides[each].state == VS_NONE || skipper->sides[each].was_changed)
            return false;
        from->states[each] = skipper->sides[each].state;
    }
    return is_skippable(skipper);
}

static bool recall(vs_skipper *skipper, vs_pool_side side, bool together, vs_arrival *to)
{
    vs_departure from;
    if (!find_departure(skipper, side, together, &from))
        return false;
    return copies_placements(skipper) ? vs_transitions_find(&skipper->repeats, from, to)
                                      : vs_memo_recall(memo_of(skipper), from, to);
}

/* Sides that go together share one answer: the memo may learn between two questions. */
static vs_status begin_stretch(vs_skipper *skipper)
{
    vs_engine *engine = skipper->engine;
    VS_EACH_SIDE (side) {
        vs_skipped_side *own = &skipper->sides[side];
        own->was_changed = false;
        if (own->state == VS_NONE && is_skippable(skipper))
            VS_TRY(number_state(skipper, skipper->stretch, side, &own->state));
    }
    bool together = copies_placements(skipper) || joins_sides(skipper->stretch);
    vs_arrival to = {0};
    bool is_known = false;
    VS_EACH_SIDE (side) {
        if (side == 0 || !together)
            is_known = recall(skipper, side, together, &to);
        if (is_known)
            leave_behind(skipper, side, to.states[side]);
        else if (skipper->sides[side].is_behind)
            VS_TRY(arrange(skipper, side));
    }
    if (is_known && copies_placements(skipper))
        skipper->to_copy = &engine->result->placements.items[to.first_allocation];
    engine->watched =
        vs_pass_keeps_placements(engine->pass) || (may_copy_stretch(skipper) && !is_known);
    return VS_OK;
}

static vs_status replay_in_stretch(vs_skipper *skipper, uint32_t first, uint32_t end)
{
    const vs_skipped_side *sides = skipper->sides;
    bool skips_both = sides[VS_LARGE_SIDE].is_behind && sides[VS_SMALL_SIDE].is_behind;
    if (skips_both)
        return copies_placements(skipper) ? replay_by_copying(skipper, first, end) : VS_OK;
    VS_EACH_SIDE (side)
        VS_TRY(replay_side(skipper, side, &first, end, &sides[!side].is_behind));
    return vs_engine_replay(skipper->engine, first, end);
}

/* Whether the stretch, as just replayed, shows how the side gets from one state to another. */
static bool shows_transition(const vs_skipper *skipper, vs_pool_side side, bool together,
                             vs_arrival to, vs_departure *from)
{
    return !skipper->sides[side].is_behind && find_departure(skipper, side, together, from) &&
           to.states[side] != VS_NONE && (!together || to.states[!side] != VS_NONE);
}

static vs_status learn(vs_skipper *skipper, vs_arrival to)
{
    vs_departure from;
    bool ok = true;
    VS_EACH_SIDE (side) {
        if (shows_transition(skipper, side, joins_sides(skipper->stretch), to, &from))
            ok = ok && vs_memo_learn(memo_of(skipper), from, to);
    }
    if (may_copy_stretch(skipper) && shows_transition(skipper, 0, true, to, &from))
        ok = ok && vs_transitions_add(&skipper->repeats, from, to);
    return ok ? VS_OK : no_memory(skipper);
}

static vs_status end_stretch(vs_skipper *skipper)
{
    const vs_stretch *stretch = skipper->stretch;
    vs_arrival to = {{VS_NONE, VS_NONE}, stretch->first_allocation};
    VS_EACH_SIDE (side) {
        vs_departure from;
        if (skipper->sides[side].is_behind) {
            to.states[side] = skipper->sides[side].next;
            skipper->events_skipped += stretch->sides[side].event_count;
        } else if (find_departure(skipper, side, joins_sides(stretch), &from)) {
            VS_TRY(number_state(skipper, stretch + 1, side, &to.states[side]));
        }
    }
    VS_TRY(learn(skipper, to));
    VS_EACH_SIDE (side)
        skipper->sides[side].state = to.states[side];
    skipper->stretch++;
    return VS_OK;
}

vs_status vs_skipper_replay(vs_skipper *skipper, uint32_t first, uint32_t end)
{
    if (!skipper->stretches)
        return vs_engine_replay(skipper->engine, first, end);
    while (first < end) {
        const vs_stretch *stretch = skipper->stretch;
        uint32_t stop = (uint32_t)vs_min(end, stretch[1].first);
        if (first == stretch->first)
            VS_TRY(begin_stretch(skipper));
        VS_TRY(replay_in_stretch(skipper, first, stop));
        skipper->engine->event = stop - 1;
        if (stop == stretch[1].first)
            VS_TRY(end_stretch(skipper));
        first = stop;
    }
    return VS_OK;
}

/* Opening */

/* Checks and real devices are there to see every request. */
static bool choose_shortcut(vs_skipper *skipper)
{
    const vs_engine *engine = skipper->engine;
    const vs_pass *pass = engine->pass;
    skipper->shortcut =
        vs_pass_needs_placements(pass) ? VS_SHORTCUT_REPEATS : VS_SHORTCUT_KNOWN_STRETCHES;
    return engine->policy->allocate == vs_torch_policy.allocate && !engine->checked &&
           vs_pass_is_simulated(pass) && !memo_of(skipper)->is_off[skipper->shortcut] &&
           skipper->end > memo_of(skipper)->shortest_stretch &&
           pass->gpu->events.count / LEAST_EVENTS_PER_SLOT >= pass->gpu->slot_count;
}

vs_status vs_skipper_open(vs_skipper *skipper, vs_engine *engine, uint32_t end)
{
    const vs_gpu *gpu = engine->pass->gpu;
    *skipper = (vs_skipper){engine, .end = end, .sides = {{VS_NONE}, {VS_NONE}}};
    if (!choose_shortcut(skipper))
        return VS_OK;
    const vs_stretches *stretches = vs_memo_stretches(gpu);
    if (!stretches)
        return no_memory(skipper);
    skipper->spare_slots = vs_zeroed(gpu->slot_count, sizeof *skipper->spare_slots);
    skipper->live = vs_zeroed(gpu->slot_count, sizeof *skipper->live);
    if (!skipper->spare_slots || !skipper->live ||
        (copies_placements(skipper) && stretches->any_recurs && !vs_engine_make_placements(engine)))
        return no_memory(skipper);
    skipper->stretches = stretches;
    skipper->stretch = stretches->list.items;
    vs_torch_watch(engine->state, (vs_torch_watcher){skipper, before_change});
    return VS_OK;
}

void vs_skipper_close(vs_skipper *skipper)
{
    if (skipper->stretches) {
        vs_torch_watch(skipper->engine->state, (vs_torch_watcher){0});
        vs_memo_count_skipped(memo_of(skipper), skipper->shortcut, skipper->events_skipped);
    }
    vs_transitions_clear(&skipper->repeats);
    free(skipper->spare_slots);
    free(skipper->live);
    free(skipper->words.items);
}
