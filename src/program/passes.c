/* The passes of a loop that trains nothing: evaluation, serving, generation, or plain CUDA.
 *
 * A pass is a return to the same line. Layers repeat too, so a whole call of the model counts as
 * one visit to the line that called it. The lines that recur at fairly even gaps, and least often,
 * belong to the outermost loop, and the earliest of them starts each pass.
 */
#include <ctype.h>

#include "base/arith.h"
#include "base/text.h"
#include "program/demand.h"
#include "program/frames.h"
#include "program/program.h"

enum {
    FEWEST_PASSES = 3,
    GAP_SPREAD = 4 /* no gap is this many times the mean, or this many times below it */
};

/* The program reaches a line, a mark or, in a trace with no stacks, a size. */
typedef struct visit {
    uint64_t key;
    uint32_t event;
    bool runs_model;
    bool generates;
} visit;

typedef VS_ARRAY(visit) visit_list;

/* Visits */

/* The call of the model that is under way. */
typedef struct model_call {
    uint32_t first_stack;
    uint32_t first_line;
    bool left_first_line;
    bool has_layers; /* a stack came again after others */
    uint32_t last_stack;
    uint32_t number;
} model_call;

typedef struct visit_finder {
    const vs_program *program;
    visit_list *visits;
    model_call call;
    uint32_t *last_calls; /* by stack: the number of the last call that had it */
    bool line_ended;      /* the last visit's line freed a block of its own */
    bool is_pytorch;
} visit_finder;

/* "step 1" and "step 2" are one key. PyTorch also annotates layers and collectives. */
static uint64_t key_of_mark(const visit_finder *finder, const char *name)
{
    if (finder->is_pytorch && !strcasestr(name, "step") && !strcasestr(name, "iter"))
        return 0;
    uint64_t hash = 2;
    for (; *name; name++)
        hash = isdigit((unsigned char)*name) ? hash : vs_mix(hash, (unsigned char)*name);
    return hash;
}

/* Whether a request starts a second call from the same line. It must be at the first call's first
 * stack, and that must not be a layer's: the outermost `forward` has been elsewhere, and has had
 * layers of its own. */
static bool starts_next_call(visit_finder *finder, uint32_t stack, bool is_new_line)
{
    const vs_caller *caller = &finder->program->callers[stack];
    model_call *call = &finder->call;
    bool starts =
        is_new_line || (stack == call->first_stack && call->left_first_line && call->has_layers);
    if (starts)
        *call = (model_call){stack, caller->model_line, .number = call->number + 1};
    else if (stack == call->first_stack && stack != call->last_stack)
        call->first_stack = VS_NONE; /* it is a layer's */
    call->left_first_line |= caller->model_line != call->first_line;
    call->has_layers |= finder->last_calls[stack] == call->number && stack != call->last_stack;
    finder->last_calls[stack] = call->number;
    call->last_stack = stack;
    return starts;
}

static bool visit_request(visit_finder *finder, uint32_t index, const vs_allocation *request)
{
    const vs_program *program = finder->program;
    const vs_caller *caller = &program->callers[request->stack];
    if (caller->phase == VS_PHASE_SETUP || (!program->has_stacks && finder->is_pytorch))
        return true;
    visit next = {program->has_stacks ? caller->loop_key : request->size, index,
                  caller->flags & VS_FRAME_FORWARD && caller->flags & VS_FRAME_TORCH,
                  caller->phase == VS_PHASE_GENERATION};
    bool is_new = finder->visits->count == 0 || VS_LAST(finder->visits).key != next.key;
    is_new = caller->flags & VS_FRAME_FORWARD ? starts_next_call(finder, request->stack, is_new)
                                              : is_new || finder->line_ended;
    finder->line_ended = false;
    return !is_new || VS_PUSH(finder->visits, next);
}

static bool find_visits(visit_finder *finder, uint32_t first, uint32_t end)
{
    const vs_program *program = finder->program;
    for (uint32_t i = first; i < end; i++) {
        const vs_event *event = &program->gpu->events.items[i];
        if (vs_event_frees(event) && finder->visits->count > 0)
            finder->line_ended |=
                program->lifetimes[event->subject].born == VS_LAST(finder->visits).event;
        if (vs_event_requests(event) &&
            !visit_request(finder, i, &program->gpu->allocations.items[event->subject]))
            return false;
        if (event->kind != VS_EVENT_MARK)
            continue;
        visit mark = {
            key_of_mark(finder, vs_stacks_string(&program->trace->stacks, event->subject)), i};
        if (mark.key && !VS_PUSH(finder->visits, mark))
            return false;
    }
    return true;
}

/* The outermost loop */

typedef struct recurrence {
    uint64_t key;
    uint32_t count;
    uint32_t first; /* events */
    uint32_t last;
    uint32_t shortest_gap;
    uint32_t longest_gap;
    uint32_t model_calls; /* up to its last visit */
    bool skips_model;     /* between two of its visits the model was not called */
} recurrence;

typedef struct recurrence_table {
    VS_ARRAY(recurrence) recurrences;
    vs_map by_key;
    uint32_t model_calls;
} recurrence_table;

static bool note_visit(recurrence_table *table, const visit *next)
{
    uint32_t index = vs_map_get(&table->by_key, next->key);
    table->model_calls += next->runs_model;
    if (index >= table->recurrences.count)
        return vs_map_put(&table->by_key, next->key, (uint32_t)table->recurrences.count) &&
               VS_PUSH(&table->recurrences, (recurrence){next->key, 1, next->event, next->event,
                                                         UINT32_MAX, 0, table->model_calls});
    recurrence *own = &table->recurrences.items[index];
    own->shortest_gap = (uint32_t)vs_min(own->shortest_gap, next->event - own->last);
    own->longest_gap = (uint32_t)vs_max(own->longest_gap, next->event - own->last);
    own->skips_model |= own->model_calls == table->model_calls;
    own->model_calls = table->model_calls;
    own->last = next->event;
    own->count++;
    return true;
}

/* In a program with a model, a loop that does not call it is over parameters or the like. */
static bool is_regular(const recurrence_table *table, const recurrence *own, uint64_t events)
{
    if (own->count < FEWEST_PASSES || (table->model_calls > 0 && own->skips_model))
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

/* Among recurrences sorted by count. A few lines skip the first pass or the last, and a size can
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

/* A loop inside `generate` is over tokens, unless it starts where the first generation does. */
static bool add_bounds(vs_program *program, const visit_list *visits, uint64_t key, uint32_t end)
{
    vs_loop *passes = &program->passes;
    bool was_generating = false;
    VS_EACH (next, visits) {
        if (next->key == key && passes->bounds.count == 0)
            passes->is_decoding = next->generates && was_generating;
        if (next->key == key && !VS_PUSH(&passes->bounds, next->event))
            return false;
        was_generating = next->generates;
    }
    return end == program->gpu->final_failure || VS_PUSH(&passes->bounds, end);
}

static bool find_loop(vs_program *program, const visit_list *visits, recurrence_table *table,
                      uint32_t end)
{
    VS_EACH (next, visits) {
        if (!note_visit(table, next))
            return false;
    }
    size_t regular = 0;
    VS_EACH (own, &table->recurrences) {
        if (is_regular(table, own, VS_LAST(visits).event - visits->items[0].event))
            table->recurrences.items[regular++] = *own;
    }
    table->recurrences.count = regular;
    VS_SORT(&table->recurrences, compare_recurrences);
    const recurrence *chosen = choose(table->recurrences.items, regular, !program->has_stacks);
    return !chosen || add_bounds(program, visits, chosen->key, end);
}

/* A recurrent model's loop over time is no loop of the program, if backward follows it. */
static uint32_t after_training(const vs_program *program)
{
    uint32_t first = 0;
    bool has_backward = false;
    VS_EACH (span, &program->phases) {
        has_backward |= span->phase == VS_PHASE_BACKWARD;
        if (span->ends_step || span->phase == VS_PHASE_BACKWARD ||
            (has_backward && span->phase == VS_PHASE_FORWARD))
            first = span->last_request + 1;
    }
    return first;
}

bool vs_find_passes(vs_program *program)
{
    const vs_trace *trace = program->trace;
    visit_list visits = {0};
    recurrence_table table = {0};
    visit_finder finder = {
        .program = program,
        .visits = &visits,
        .last_calls = vs_zeroed(vs_stacks_count(&trace->stacks), sizeof *finder.last_calls),
        .is_pytorch = vs_starts_with(vs_trace_property(trace, VS_PROPERTY_FORMAT), "pytorch"),
    };
    bool had_memory = finder.last_calls &&
                      find_visits(&finder, after_training(program), program->end) &&
                      find_loop(program, &visits, &table, program->end);
    free(finder.last_calls);
    free(visits.items);
    free(table.recurrences.items);
    vs_map_clear(&table.by_key);
    return had_memory;
}
