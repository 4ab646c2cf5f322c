#include "remedy/what_if.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"

/* In a premise or a line of code, it stands for the what-if's number. */
#define NUMBER "{}"

static const vs_what_if WHAT_IFS[] = {
    {VS_EDIT_MERGE_STREAMS, "merge-streams", .premise = "every request is made on one stream",
     .cost = "work on different streams no longer overlaps",
     .code = "with torch.cuda.stream(torch.cuda.default_stream()):",
     .check = vs_check_merge_streams, .apply = vs_merge_streams},
    {VS_EDIT_IMMEDIATE_FREES, "immediate-frees", .premise = "no free waits for another stream",
     .cost = "the streams wait for each other",
     .code = "torch.cuda.current_stream().wait_stream(other)  # not tensor.record_stream(other)",
     .check = vs_check_immediate_frees, .apply = vs_make_frees_immediate},
    {VS_EDIT_NO_EMPTY_CACHE, "no-empty-cache", .premise = "the program never calls empty_cache",
     .cost = "other processes cannot use the cached memory",
     .code = "# remove torch.cuda.empty_cache()", .check = vs_check_no_empty_cache,
     .apply = vs_drop_empty_cache},
    {VS_EDIT_FREE_EARLIER, "free-earlier",
     .premise = "each step drops its outputs and gradients before the next begins",
     .cost = "none, unless the next step reads them",
     .code = "del outputs, loss; optimizer.zero_grad()  # at the end of the step",
     .check = vs_check_free_earlier, .apply = vs_free_earlier},
    {VS_EDIT_SHARE_POOLS, "share-pools", .premise = "all CUDA graphs are captured in one pool",
     .cost = "the graphs cannot run at once, and one may overwrite another's outputs",
     .code = "with torch.cuda.graph(graph, pool=first_graph.pool()):",
     .check = vs_check_share_pools, .apply = vs_share_pools},
    {VS_EDIT_PREALLOCATE, "preallocate",
     .premise = "the program first allocates and frees " NUMBER " MiB",
     .cost = "the memory is held from the start, and its size must follow the batch",
     .code = "torch.empty(" NUMBER " << 20, dtype=torch.uint8, device=\"cuda\")  # before all else",
     .check = vs_check_preallocate, .apply = vs_preallocate},
    {VS_EDIT_FUSED_OPTIMIZER, "fused-optimizer", .premise = "the optimizer is fused",
     .cost = "results differ in their last digits",
     .code = "torch.optim.AdamW(parameters, fused=True)  # or Adam, or SGD", .margin = 2,
     .check = vs_check_fused_optimizer, .apply = vs_fuse_optimizer},
    {VS_EDIT_RECOMPUTE, "recompute",
     .premise = "each repeated layer keeps only its input, and runs again in backward",
     .cost = "a second forward pass, or about a third more time",
     .code = "x = torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=False)", .margin = 15,
     .needs_layers = true, .check = vs_check_recompute, .apply = vs_recompute},
    {VS_EDIT_SHARD, "shard",
     .premise = "FSDP shards the model over " NUMBER " GPUs, each with the recorded batch",
     .cost = "more GPUs, and traffic between them for every layer",
     .code = "for module in (*layers, model): torch.distributed.fsdp.fully_shard(module)",
     .margin = 10, .needs_layers = true, .check = vs_check_shard, .apply = vs_shard},
};

const vs_what_if *vs_what_if_at(size_t index)
{
    return index < VS_COUNT_OF(WHAT_IFS) ? &WHAT_IFS[index] : NULL;
}

vs_status vs_check_what_if(const vs_what_if *what_if, const vs_program *program,
                           vs_obstacle *obstacle, vs_error *error)
{
    vs_edit_target target = {program};
    bool had_memory = !what_if->needs_layers || vs_find_layers(program, &target.layers);
    if (had_memory)
        *obstacle = what_if->check(&target);
    vs_layers_clear(&target.layers);
    return had_memory ? VS_OK : vs_fail_no_memory(error);
}

/* Words */

static char *fill_in(const char *text, const vs_what_if *what_if, const vs_trace *edited,
                     const vs_gpu *gpu)
{
    const char *place = strstr(text, NUMBER);
    if (!place)
        return strdup(text);
    uint64_t number = VS_EDIT_GPUS(edited->edits);
    if (what_if->edit == VS_EDIT_PREALLOCATE)
        number = gpu->allocations.count ? gpu->allocations.items[0].size / VS_MIB : 0;
    return vs_format("%.*s%" PRIu64 "%s", (int)(place - text), text, number,
                     place + strlen(NUMBER));
}

char *vs_what_if_premise(const vs_what_if *what_if, const vs_trace *edited, const vs_gpu *gpu)
{
    return fill_in(what_if->premise, what_if, edited, gpu);
}

char *vs_what_if_code(const vs_what_if *what_if, const vs_trace *edited, const vs_gpu *gpu)
{
    return fill_in(what_if->code, what_if, edited, gpu);
}

/* Names */

const char *vs_edit_name(unsigned edit)
{
    for (size_t i = 0; i < VS_COUNT_OF(WHAT_IFS); i++) {
        if (edit == WHAT_IFS[i].edit)
            return WHAT_IFS[i].name;
    }
    return edit == VS_EDIT_SHARD_OVER(VS_EDIT_GPUS(edit)) ? vs_edit_name(VS_EDIT_SHARD) : NULL;
}

bool vs_edit_word_at(unsigned edits, size_t index, vs_edit_word *word)
{
    for (size_t i = 0; i < VS_COUNT_OF(WHAT_IFS); i++) {
        if (!(edits & WHAT_IFS[i].edit) || index-- > 0)
            continue;
        if (WHAT_IFS[i].edit == VS_EDIT_SHARD)
            (void)snprintf(word->text, sizeof word->text, "shard:%u", VS_EDIT_GPUS(edits));
        else
            (void)vs_copy_text(word->text, sizeof word->text, WHAT_IFS[i].name);
        return true;
    }
    return false;
}

static vs_status parse_shard(const char *rest, unsigned *edits, vs_error *error)
{
    uint64_t gpus;
    if (*rest != ':' || !vs_parse_integer(rest + 1, &gpus) || gpus < 2 || gpus > VS_EDIT_MOST_GPUS)
        return vs_fail(error, VS_BAD_INPUT,
                       "shard needs a number of GPUs from 2 to %s, as in shard:8",
                       VS_COUNT(VS_EDIT_MOST_GPUS));
    if (*edits & VS_EDIT_SHARD && VS_EDIT_GPUS(*edits) != gpus)
        return vs_fail(error, VS_BAD_INPUT, "shard:%u and shard%s cannot be combined",
                       VS_EDIT_GPUS(*edits), rest);
    *edits |= VS_EDIT_SHARD_OVER(gpus);
    return VS_OK;
}

vs_status vs_edit_parse(const char *word, unsigned *edits, vs_error *error)
{
    if (vs_starts_with(word, "shard"))
        return parse_shard(word + strlen("shard"), edits, error);
    vs_suggestion suggestion = {.typed = word};
    char names[200] = "";
    for (size_t i = 0, size = 0; i < VS_COUNT_OF(WHAT_IFS); i++, size = strlen(names)) {
        if (vs_equal(word, WHAT_IFS[i].name)) {
            *edits |= WHAT_IFS[i].edit;
            return VS_OK;
        }
        vs_suggestion_offer(&suggestion, WHAT_IFS[i].name);
        (void)snprintf(names + size, sizeof names - size, "%s%s%s", i ? ", " : "", WHAT_IFS[i].name,
                       WHAT_IFS[i].edit == VS_EDIT_SHARD ? ":N" : "");
    }
    (void)vs_fail(error, VS_BAD_INPUT, "'%s' is not one of %s", word, names);
    return vs_error_suggest(error, &suggestion);
}
