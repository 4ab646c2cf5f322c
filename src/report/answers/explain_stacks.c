/* What lies above and below the lines that `explain` lists. */
#include "base/arith.h"
#include "report/answers/answers.h"

enum {
    LARGE_SHARE = 5, /* a holder is opened up from one part in this many of the live bytes */
    ROWS_BELOW = 3
};

/* All the parts from `first` on, as one. */
static vs_held_part sum_from(const vs_held_parts *parts, size_t first)
{
    vs_held_part sum = {0};
    for (size_t i = first; i < parts->count; i++) {
        sum.bytes += parts->items[i].bytes;
        sum.blocks += parts->items[i].blocks;
    }
    return sum;
}

static void start_row_below(vs_document *document, vs_held_part part)
{
    vs_cell(document, "%s", "");
    vs_cell(document, "%s", "");
    vs_cell(document, "%s", "");
    vs_cell(document, "of which %s in ", VS_SIZE(part.bytes));
}

void vs_say_below(vs_document *document, const vs_explanation *explanation, const vs_holder *holder)
{
    const vs_held_parts *below = &holder->below;
    if (below->count < 2 || !*holder->site.place.file ||
        holder->bytes <= explanation->breakdown[VS_SHARE_LIVE] / LARGE_SHARE)
        return;
    size_t shown = below->count <= ROWS_BELOW + 1 ? below->count : ROWS_BELOW;
    for (size_t i = 0; i < shown; i++) {
        start_row_below(document, below->items[i]);
        vs_say_line(document, &vs_frame_of_node(&explanation->calls, below->items[i].node)->place);
    }
    if (shown < below->count) {
        start_row_below(document, sum_from(below, shown));
        vs_say_more(document, "%s other places", VS_COUNT(below->count - shown));
    }
}

/* Stacks, outermost frame first, as in a Python traceback */

static void say_frame(vs_document *document, const vs_code_line *frame)
{
    if (frame->line == 0)
        vs_say(document, VS_PART_CODE, "%s", *frame->function ? frame->function : frame->file);
    else
        vs_say(document, VS_PART_CODE, "%s:%u (%s)", frame->file, frame->line, frame->function);
}

static void say_site_stack(vs_document *document, const char *title, uint64_t size,
                           const vs_site *site)
{
    if (site->depth > 0)
        vs_say(document, VS_PART_TEXT, "%s %s, innermost call last:", title, VS_SIZE(size));
    for (size_t level = site->depth; level-- > 0;)
        say_frame(document, &site->stack[level]);
}

/* The frames that `node` has beyond those of `outer`. */
static void say_frames(vs_document *document, const vs_call_tree *tree, uint32_t node,
                       uint32_t outer)
{
    VS_ARRAY(uint32_t) path = {0};
    for (; node != outer; node = tree->nodes.items[node].caller)
        document->failed |= !VS_PUSH(&path, node);
    while (path.count > 0)
        say_frame(document, &vs_frame_of_node(tree, path.items[--path.count])->place);
    free(path.items);
}

/* The longest stack that all these begin with, or VS_NO_CALLER. */
static uint32_t common_start(const vs_call_tree *tree, const vs_held_parts *stacks)
{
    uint32_t common = stacks->items[0].node;
    VS_EACH (stack, stacks) {
        for (uint32_t node = stack->node; node != common;) {
            if (node == VS_NO_CALLER || common == VS_NO_CALLER)
                return VS_NO_CALLER;
            uint32_t *later = node > common ? &node : &common;
            *later = tree->nodes.items[*later].caller;
        }
    }
    return common;
}

static void say_branches(vs_document *document, const vs_call_tree *tree,
                         const vs_held_parts *stacks, uint32_t common, size_t top)
{
    size_t shown = vs_min(stacks->count, vs_max(top, 1));
    for (const vs_held_part *stack = stacks->items; stack < stacks->items + shown; stack++) {
        vs_say(document, VS_PART_TEXT, "%s of it, in %s block%s, %s", VS_SIZE(stack->bytes),
               VS_COUNT(stack->blocks), vs_plural(stack->blocks),
               stack->node == common ? "ends there." : "goes through:");
        say_frames(document, tree, stack->node, common);
    }
    size_t rest = stacks->count - shown;
    if (rest > 0)
        vs_say(document, VS_PART_TEXT, "%s of it is in %s other stack%s, which --top %zu shows.",
               VS_SIZE(sum_from(stacks, shown).bytes), VS_COUNT(rest), vs_plural(rest),
               stacks->count);
}

static void say_holder_stacks(vs_document *document, const vs_call_tree *tree,
                              const vs_holder *holder, size_t top)
{
    uint32_t common = common_start(tree, &holder->stacks);
    vs_say(document, VS_PART_TEXT, "The %s of ", VS_SIZE(holder->bytes));
    vs_say_line(document, &holder->site.place);
    if (holder->stacks.count == 1)
        vs_say_more(document, " has one stack, innermost call last:");
    else
        vs_say_more(document, " has %s stacks%s", VS_COUNT(holder->stacks.count),
                    common == VS_NO_CALLER ? "." : ". All begin with:");
    say_frames(document, tree, common, VS_NO_CALLER);
    if (holder->stacks.count > 1)
        say_branches(document, tree, &holder->stacks, common, top);
}

void vs_say_stacks(vs_document *document, const vs_explanation *explanation, size_t top)
{
    say_site_stack(document, "The failed request for", explanation->failure.size,
                   &explanation->failure.site);
    say_site_stack(document, "The stack that adds, at every step,",
                   explanation->growth.site_per_step, &explanation->growth.site);
    for (size_t i = 0; i < explanation->holder_count; i++) {
        const vs_holder *holder = &explanation->holders[i];
        if (holder->site.depth > 0 && vs_lists_holder(explanation, i, top))
            say_holder_stacks(document, &explanation->calls, holder, top);
    }
}

/* JSON */

static json_t *put_part(vs_document *document, json_t *list, const vs_held_part *part)
{
    json_t *item = vs_put(document, list, NULL, json_object());
    vs_put_number(document, item, "bytes", part->bytes);
    vs_put_number(document, item, "blocks", part->blocks);
    return item;
}

void vs_put_held_parts(vs_document *document, json_t *item, const vs_call_tree *tree,
                       const vs_holder *holder)
{
    json_t *list = vs_put(document, item, "below", json_array());
    VS_EACH (part, &holder->below)
        vs_put_line(document, put_part(document, list, part),
                    &vs_frame_of_node(tree, part->node)->place);
    if (holder->site.depth == 0)
        return;
    list = vs_put(document, item, "stacks", json_array());
    VS_EACH (part, &holder->stacks) {
        json_t *frames = vs_put(document, put_part(document, list, part), "stack", json_array());
        for (uint32_t node = part->node; node != VS_NO_CALLER;
             node = tree->nodes.items[node].caller)
            vs_put_line(document, vs_put(document, frames, NULL, json_object()),
                        &vs_frame_of_node(tree, node)->place);
    }
}
