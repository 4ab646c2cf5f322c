/* What any allocator could still save. The bound is never said to be within reach, nor the packing
 * to be the best. */
#include "base/arith.h"
#include "report/answers/answers.h"

enum {
    NEGLIGIBLE_SHARE = 1000 /* beside one part in this many, the saving would read as 100% */
};

static uint64_t saving(const vs_best_case *best, uint64_t need)
{
    return vs_subtract_saturating(best->reserved, need);
}

static void say_bound(vs_document *document, const vs_best_case *best, bool next_needs_more)
{
    uint64_t most = saving(best, best->bound);
    if (best->unknown)
        vs_say(document, VS_PART_TEXT,
               "What the best allocator would need is unknown, as %s; it is at least %s.",
               best->unknown, VS_SIZE(best->bound));
    else if (!best->reserved)
        vs_say(document, VS_PART_TEXT, "No allocator could do with less than the tensors' %s.",
               VS_SIZE(best->bound));
    else if (most == 0)
        vs_say(document, VS_PART_TEXT, "No allocator could reserve less.");
    else if (best->bound < best->reserved / NEGLIGIBLE_SHARE)
        vs_say(document, VS_PART_TEXT, "The tensors need only %s of the %s reserved.",
               VS_SIZE(best->bound), VS_SIZE(best->reserved));
    else
        vs_say(
            document, VS_PART_TEXT,
            "No allocator could save more than %s (%s) of peak reserved, as the tensors need %s%s.",
            VS_SIZE(most), vs_share_text(most, best->reserved).text, VS_SIZE(best->bound),
            next_needs_more ? " in the step recorded" : "");
}

static void say_packing(vs_document *document, const vs_best_case *best)
{
    vs_say_more(document, " A packing that knows the future ");
    if (best->reserved && best->packed < best->reserved)
        vs_say_more(document, "saves %s", VS_SIZE(saving(best, best->packed)));
    else
        vs_say_more(document, "takes %s", VS_SIZE(best->packed));
    const char *terms[] = {
        best->keeps_pools_apart ? "keeps graph and other private pools apart" : NULL,
        best->holds_pending ? "keeps each freed block until other streams are done with it" : NULL,
        best->shares_streams ? "lets streams share memory at the cost of waits" : NULL,
        best->skips_optional ? "leaves out cuDNN's trial workspaces and failures that were caught"
                             : NULL,
    };
    const char *joint = "; it";
    for (size_t i = 0; i < VS_COUNT_OF(terms); i++) {
        if (!terms[i])
            continue;
        vs_say_more(document, "%s %s", joint, terms[i]);
        joint = ", and";
    }
    vs_say_more(document, ".");
}

void vs_say_best_case(vs_document *document, const vs_explanation *explanation)
{
    const vs_best_case *best = &explanation->best_case;
    if (!best->bound)
        return;
    say_bound(document, best,
              explanation->program.steps == 1 &&
                  explanation->program.next_step_needs > best->bound);
    if (best->packed && (!best->reserved || best->bound < best->reserved))
        say_packing(document, best);
}

static void put_saving(vs_document *document, json_t *item, const char *key,
                       const vs_best_case *best, uint64_t need)
{
    vs_put(document, item, key,
           best->reserved && need ? json_integer((json_int_t)saving(best, need)) : json_null());
}

void vs_put_best_case(vs_document *document, json_t *parent, const vs_best_case *best)
{
    json_t *item = vs_put(document, parent, "best_case", json_object());
    vs_put_optional(document, item, "bound", best->bound);
    vs_put_optional(document, item, "packed", best->packed);
    put_saving(document, item, "saves_at_most", best, best->bound);
    put_saving(document, item, "packing_saves", best, best->packed);
}
