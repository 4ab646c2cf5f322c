/* free-earlier. In `outputs = model(batch)` the last step's outputs live until the new ones are
 * assigned, and so through the whole forward pass. So do gradients, if zero_grad follows it. */
#include "base/arith.h"
#include "program/sites.h"
#include "remedy/what_if.h"

#define LEAST_WORTH_FREEING VS_MIB

/* The next step is known to read what has any other role. */
static bool may_be_stale(const vs_program *program, uint32_t allocation)
{
    vs_role role = program->roles[allocation];
    bool has_role = role == VS_ROLE_ACTIVATIONS || role == VS_ROLE_GRADIENTS ||
                    (!program->has_model && (role == VS_ROLE_UNKNOWN || role == VS_ROLE_INPUTS ||
                                             role == VS_ROLE_TEMPORARIES));
    uint32_t died = program->lifetimes[allocation].died;
    return has_role && program->gpu->allocations.items[allocation].pool == 0 &&
           (died == VS_NONE || program->gpu->events.items[died].kind == VS_EVENT_FREE);
}

/* Whether the allocation, from before the turn `turn`, is freed in it. A failure comes before that
 * can show; gradients that a backward pass has begun to add to are still needed then. */
static bool ends_in_turn(const vs_program *program, const vs_loop *loop, size_t turn,
                         uint32_t allocation)
{
    uint32_t died = program->lifetimes[allocation].died;
    if (died == VS_NONE && program->gpu->final_failure == VS_NONE)
        return false;
    if (died <= loop->bounds.items[turn])
        return false;
    if (turn < vs_loop_count(loop))
        return died < loop->bounds.items[turn + 1];
    if (program->gpu->final_failure == VS_NONE)
        return false;
    return died < program->end || program->roles[allocation] == VS_ROLE_ACTIVATIONS ||
           (program->roles[allocation] == VS_ROLE_GRADIENTS &&
            vs_phase_at(program, program->end) == VS_PHASE_FORWARD);
}

/* From before the loop, only what the first turn makes again at the same line is an output. */
static bool is_made_again(const vs_program *program, uint32_t start, uint32_t allocation)
{
    const vs_gpu *gpu = program->gpu;
    uint32_t stack = gpu->allocations.items[allocation].stack;
    for (uint32_t i = program->lifetimes[allocation].died; i-- > start;) {
        if (gpu->events.items[i].kind == VS_EVENT_ALLOCATE)
            return gpu->allocations.items[gpu->events.items[i].subject].stack == stack;
    }
    return false;
}

/* Whether the event, from the turn before `turn`, allocates what only that one frees. */
static bool is_left_to_turn(const vs_program *program, const vs_loop *loop, size_t turn,
                            const vs_event *event)
{
    return event->kind == VS_EVENT_ALLOCATE && may_be_stale(program, event->subject) &&
           ends_in_turn(program, loop, turn, event->subject) &&
           (turn > 0 || is_made_again(program, loop->bounds.items[0], event->subject));
}

/* Returns the most bytes that one turn leaves to the next. `editor` may be NULL. */
static uint64_t free_in_loop(const vs_program *program, const vs_loop *loop, vs_editor *editor)
{
    uint64_t most = 0;
    for (size_t turn = 0; !loop->is_decoding && turn < loop->bounds.count; turn++) {
        uint32_t start = loop->bounds.items[turn];
        uint64_t bytes = 0;
        for (uint32_t i = turn ? loop->bounds.items[turn - 1] : 0; i < start; i++) {
            const vs_event *event = &program->gpu->events.items[i];
            if (!is_left_to_turn(program, loop, turn, event))
                continue;
            bytes = vs_add_saturating(bytes, program->gpu->allocations.items[event->subject].size);
            if (editor)
                vs_editor_free(editor, start, event->subject);
        }
        most = vs_max(most, bytes);
    }
    return most;
}

static uint64_t free_stale(const vs_program *program, vs_editor *editor)
{
    uint64_t in_steps = free_in_loop(program, &program->steps, editor);
    bool has_passes = vs_loop_count(&program->passes) > 0;
    return vs_max(in_steps, has_passes ? free_in_loop(program, &program->passes, editor) : 0);
}

vs_obstacle vs_check_free_earlier(const vs_edit_target *target)
{
    const vs_program *program = target->program;
    if (!program->has_stacks)
        return vs_cannot_tell(VS_NO_STACKS);
    if (vs_loop_count(vs_main_loop(program)) == 0)
        return vs_changes_nothing("it completes no step of a loop");
    if (vs_loop_count(vs_main_loop(program)) == 1 && program->gpu->final_failure == VS_NONE)
        return vs_cannot_tell("it has one step, and only a second shows what that leaves to free");
    return free_stale(program, NULL) >= LEAST_WORTH_FREEING
               ? vs_applies()
               : vs_changes_nothing("no step leaves 1 MiB of outputs for the next one to free");
}

void vs_free_earlier(vs_edit_target *target)
{
    (void)free_stale(target->program, &target->editor);
}

/* Which outputs to drop */

typedef struct stale_line {
    const vs_frame *frame;
    uint32_t stack; /* one of those through it */
    uint64_t bytes;
} stale_line;

typedef VS_ARRAY(stale_line) stale_lines;

/* Adds to the line of `own`, and keeps the line with the most in `largest`. */
static bool add_output(stale_lines *lines, stale_line own, stale_line *largest)
{
    size_t i = 0;
    while (i < lines->count && lines->items[i].frame != own.frame)
        i++;
    if (i < lines->count)
        lines->items[i].bytes = vs_add_saturating(lines->items[i].bytes, own.bytes);
    else if (!VS_PUSH(lines, own))
        return false;
    if (lines->items[i].bytes > largest->bytes)
        *largest = lines->items[i];
    return true;
}

static bool weigh_lines(const vs_stacks *stacks, const vs_program *program, const vs_loop *loop,
                        stale_line *largest)
{
    stale_lines lines = {0};
    bool ok = true;
    for (size_t turn = 0; !loop->is_decoding && turn < loop->bounds.count; turn++) {
        lines.count = 0;
        for (uint32_t i = turn ? loop->bounds.items[turn - 1] : 0;
             ok && i < loop->bounds.items[turn]; i++) {
            const vs_event *event = &program->gpu->events.items[i];
            if (!is_left_to_turn(program, loop, turn, event) ||
                program->roles[event->subject] == VS_ROLE_GRADIENTS)
                continue;
            const vs_allocation *output = &program->gpu->allocations.items[event->subject];
            uint32_t level = vs_site_level(stacks, output->stack);
            ok = level == VS_NONE ||
                 add_output(&lines,
                            (stale_line){vs_stacks_frame(stacks, output->stack, level),
                                         output->stack, output->size},
                            largest);
        }
    }
    free(lines.items);
    return ok;
}

bool vs_find_stale_line(const vs_stacks *stacks, const vs_program *program, vs_site *site,
                        uint64_t *bytes)
{
    stale_line largest = {0};
    if (!weigh_lines(stacks, program, &program->steps, &largest) ||
        (vs_loop_count(&program->passes) > 0 &&
         !weigh_lines(stacks, program, &program->passes, &largest)))
        return false;
    *bytes = largest.bytes >= LEAST_WORTH_FREEING ? largest.bytes : 0;
    return !*bytes || vs_site_of_stack(stacks, largest.stack, false, site);
}
