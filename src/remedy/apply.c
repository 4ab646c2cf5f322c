/* Making a set of what-ifs. All read the same program and write to the same editor. */
#include "base/arith.h"
#include "base/text.h"
#include "remedy/what_if.h"
#include "trace/copy.h"

/* They also act on the requests that the others add, so they edit the others' result. */
#define SECOND_ROUND (VS_EDIT_MERGE_STREAMS | VS_EDIT_PREALLOCATE)

typedef struct edit_round {
    const vs_trace *source;
    unsigned edits;
    vs_trace *copy;
    vs_error *error;
} edit_round;

static vs_status note_premise(edit_round *round, const vs_what_if *what_if, const vs_gpu *gpu)
{
    char *premise = vs_what_if_premise(what_if, round->copy, gpu);
    vs_status status = premise
                           ? vs_trace_add_note(round->copy, round->error, "What if %s.", premise)
                           : vs_fail_no_memory(round->error);
    free(premise);
    return status;
}

/* So that users can tell whether those are the modules that they would change. */
static vs_status note_layers(edit_round *round, const vs_edit_target *target)
{
    const vs_stacks *stacks = &round->source->stacks;
    const vs_gpu *gpu = target->program->gpu;
    const vs_layer *layer = target->layers.layers.items;
    uint32_t stack = gpu->allocations.items[gpu->events.items[layer->first].subject].stack;
    const vs_frame *frame =
        vs_stacks_frame(stacks, stack, vs_stacks_depth(stacks, stack) - 1 - layer->outer_depth);
    size_t count = 0;
    VS_EACH (pass, &target->layers.passes)
        count = vs_max(count, pass->layer_count);
    return vs_trace_add_note(round->copy, round->error,
                             "The stacks show %zu layers; the first is the `forward` at %s:%u.",
                             count, vs_folder_and_name(vs_stacks_string(stacks, frame->file)),
                             (unsigned)frame->line);
}

static vs_status report_obstacle(edit_round *round, const vs_what_if *what_if, const vs_gpu *gpu,
                                 vs_obstacle obstacle)
{
    bool is_only_gpu = round->source->gpus.count == 1;
    char *place = is_only_gpu ? strdup("this recording") : vs_format("GPU %d", gpu->number);
    vs_status status;
    if (!place)
        status = vs_fail_no_memory(round->error);
    else if (obstacle.changes_nothing)
        status = vs_trace_add_note(round->copy, round->error, "`%s` does not apply to %s: %s.",
                                   what_if->name, place, obstacle.reason);
    else
        status = vs_fail(round->error, VS_BAD_INPUT, "the what-if `%s` does not apply to %s: %s",
                         what_if->name, place, obstacle.reason);
    free(place);
    return status;
}

static vs_status apply_all(edit_round *round, vs_edit_target *target)
{
    const vs_what_if *what_if;
    vs_gpu *gpu = target->editor.gpu;
    unsigned applied = 0;
    bool has_layers = false;
    for (size_t i = 0; (what_if = vs_what_if_at(i)); i++) {
        if (!(round->edits & what_if->edit))
            continue;
        if (what_if->needs_layers && !has_layers &&
            !vs_find_layers(target->program, &target->layers))
            return vs_fail_no_memory(round->error);
        has_layers |= what_if->needs_layers;
        vs_obstacle obstacle = what_if->check(target);
        if (obstacle.reason)
            VS_TRY(report_obstacle(round, what_if, gpu, obstacle));
        applied |= obstacle.reason ? 0 : what_if->edit;
    }
    for (size_t i = 0; (what_if = vs_what_if_at(i)); i++) {
        if (applied & what_if->edit) {
            what_if->apply(target);
            gpu->facts[VS_FACT_MARGIN] += what_if->margin;
        }
    }
    VS_TRY(vs_editor_write(&target->editor, round->error));
    for (size_t i = 0; (what_if = vs_what_if_at(i)); i++) {
        if (applied & what_if->edit)
            VS_TRY(note_premise(round, what_if, gpu));
    }
    return applied & (VS_EDIT_RECOMPUTE | VS_EDIT_SHARD) ? note_layers(round, target) : VS_OK;
}

static vs_status edit_gpu(edit_round *round, const vs_gpu *gpu)
{
    vs_program program;
    vs_edit_target target = {&program, .gpus = VS_EDIT_GPUS(round->copy->edits)};
    vs_status status = vs_program_open(&program, round->source, gpu, round->error);
    if (status == VS_OK)
        status = vs_editor_open(&target.editor, round->copy, gpu, round->error);
    if (status == VS_OK)
        status = apply_all(round, &target);
    vs_editor_close(&target.editor);
    vs_layers_clear(&target.layers);
    vs_program_close(&program);
    return status;
}

static vs_status edit_gpus(edit_round *round)
{
    VS_TRY(vs_trace_copy_text(round->source, &round->copy, round->error));
    round->copy->flags = round->source->flags | (round->edits ? VS_TRACE_EDITED : 0);
    round->copy->edits |= round->edits;
    VS_EACH (gpu, &round->source->gpus)
        VS_TRY(edit_gpu(round, *gpu));
    return vs_trace_finish(round->copy, round->error);
}

static vs_status edit_once(const vs_trace *trace, unsigned edits, vs_trace **edited,
                           vs_error *error)
{
    edit_round round = {trace, edits, NULL, error};
    vs_status status = edit_gpus(&round);
    if (status != VS_OK)
        vs_trace_free(round.copy);
    *edited = status == VS_OK ? round.copy : NULL;
    return status;
}

vs_status vs_trace_edit(const vs_trace *trace, unsigned edits, vs_trace **edited, vs_error *error)
{
    *edited = NULL;
    if (edits & VS_EDIT_SHARD ? VS_EDIT_GPUS(edits) < 2 : VS_EDIT_GPUS(edits) != 0)
        return vs_fail(error, VS_BAD_INPUT,
                       "sharding needs VS_EDIT_SHARD_OVER, with 2 GPUs or more");
    unsigned second = edits & SECOND_ROUND;
    if (second == 0 || second == edits)
        return edit_once(trace, edits, edited, error);
    vs_trace *first;
    VS_TRY(edit_once(trace, edits & ~second, &first, error));
    vs_status status = edit_once(first, second, edited, error);
    vs_trace_free(first);
    return status;
}
