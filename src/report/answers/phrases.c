#include "base/arith.h"
#include "base/text.h"
#include "report/answers/answers.h"

#define VARIABLE "PYTORCH_CUDA_ALLOC_CONF"

vs_short_text vs_share_text(uint64_t part, uint64_t whole)
{
    return vs_percent_text(whole ? (double)part / (double)whole : 0);
}

/* Canonical settings hold no quote; only a list of divisions has anything that a shell acts on. */
void vs_say_export(vs_document *document, const char *conf)
{
    const char *quote = strpbrk(conf, "[]>") ? "'" : "";
    if (*conf)
        vs_say(document, VS_PART_CODE, "export " VARIABLE "=%s%s%s", quote, conf, quote);
    else
        vs_say(document, VS_PART_CODE, "unset " VARIABLE " PYTORCH_ALLOC_CONF");
}

void vs_say_export_scope(vs_document *document, size_t gpu_count)
{
    const char *first = NULL;
    size_t agreeing = 0;
    if (document->failed)
        return;
    VS_EACH (part, &document->parts) {
        const char *line =
            part->kind == VS_PART_CODE ? document->texts.items[part->first_text] : "";
        if (!strstr(line, VARIABLE))
            continue;
        first = first ? first : line;
        agreeing += vs_equal(line, first);
    }
    if (first && agreeing < gpu_count)
        vs_say(document, VS_PART_TEXT,
               VARIABLE
               " holds for a whole process, but each line above was found for one of the "
               "trace's %s GPUs. Take that of the GPU that is shortest of memory, and check the "
               "others with `vramsim fit TRACE -p torch,SETTINGS`.",
               VS_COUNT(gpu_count));
}

void vs_say_trust(vs_document *document, vs_fidelity fidelity)
{
    static const char *const openings[] = {
        [VS_FIDELITY_EXACT] = "Exact: the recording is reproduced, address for address, by",
        [VS_FIDELITY_LOWER_BOUND] = "A lower bound, from replaying",
        [VS_FIDELITY_ESTIMATE] = "An estimate, from replaying",
        [VS_FIDELITY_PREDICTED] = "Predicted by replaying",
    };
    vs_say(document, VS_PART_BULLET, "%s ", openings[fidelity]);
}

void vs_put_trust(vs_document *document, json_t *item, vs_fidelity fidelity, char *const *notes,
                  size_t note_count)
{
    vs_put_text(document, item, "fidelity", vs_fidelity_name(fidelity));
    json_t *list = vs_put(document, item, "notes", json_array());
    for (size_t i = 0; i < note_count; i++)
        vs_put_text(document, list, NULL, notes[i]);
}

void vs_put_effort(vs_document *document, json_t *item, const vs_effort *effort)
{
    const vs_effort figures = effort ? *effort : (vs_effort){0};
    const char *const keys[] = {"retries", "syncs", "driver_us"};
    const uint64_t values[] = {figures.retries, figures.syncs, figures.driver_us};
    for (size_t i = 0; i < VS_COUNT_OF(keys); i++) {
        if (effort)
            vs_put_number(document, item, keys[i], values[i]);
        else
            vs_put(document, item, keys[i], json_null());
    }
}

void vs_say_collection_needs_limit(vs_document *document, uint64_t limit)
{
    vs_say(document, VS_PART_BULLET,
           "Garbage collection runs only under a memory fraction: keep the one worth %s, as set by "
           "torch.cuda.set_per_process_memory_fraction.",
           VS_SIZE(limit));
}

uint64_t vs_rough_context(uint64_t size)
{
    return vs_round_up(size, 10 * VS_MIB);
}

void vs_remark(vs_remarks *remarks, const char *owner, const char *text)
{
    remarks->failed |= !VS_PUSH(&remarks->list, (vs_remark_item){owner, text});
}

static void say_remark(vs_document *document, const vs_remarks *remarks, const vs_remark_item *own,
                       size_t owner_count)
{
    size_t sharers = 0;
    VS_EACH (other, &remarks->list) {
        if (vs_equal(other->text, own->text) && other < own)
            return;
        sharers += vs_equal(other->text, own->text);
    }
    bool is_general = sharers >= owner_count;
    vs_say(document, VS_PART_BULLET, "%s", "");
    VS_EACH (other, &remarks->list) {
        if (!is_general && vs_equal(other->text, own->text))
            vs_say_more(document, "%s%s", other->owner, --sharers ? "; " : ": ");
    }
    vs_say_more(document, "%s", own->text);
}

void vs_say_remarks(vs_document *document, vs_remarks *remarks, size_t owner_count)
{
    VS_EACH (own, &remarks->list)
        say_remark(document, remarks, own, owner_count);
    document->failed |= remarks->failed;
    free(remarks->list.items);
    *remarks = (vs_remarks){0};
}
