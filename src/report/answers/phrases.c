#include <ctype.h>
#include <stdio.h>

#include "base/arith.h"
#include "base/text.h"
#include "report/answers/answers.h"

vs_document *vs_document_about(const char *trace, const char *list_key)
{
    vs_document *document = vs_document_new(list_key);
    if (document)
        vs_put_text(document, document->json, "trace", trace);
    return document;
}

void vs_speak_of_rank(vs_document *document, int rank)
{
    (void)snprintf(document->subject.text, sizeof document->subject.text, "rank %d", rank);
}

vs_short_text vs_gpu_text(const vs_document *document, int gpu)
{
    vs_short_text name = document->subject;
    if (!*name.text)
        (void)snprintf(name.text, sizeof name.text, "GPU %d", gpu);
    return name;
}

vs_short_text vs_capital_gpu_text(const vs_document *document, int gpu)
{
    vs_short_text name = vs_gpu_text(document, gpu);
    *name.text = (char)toupper((unsigned char)*name.text);
    return name;
}

vs_short_text vs_share_text(uint64_t part, uint64_t whole)
{
    return vs_percent_text(whole ? (double)part / (double)whole : 0);
}

vs_short_text vs_need_text(const vs_need *need, uint64_t size)
{
    if (size)
        return vs_size_text(size);
    return need->finishes == VS_FITS_NO ? (vs_short_text){"never"} : (vs_short_text){"unknown"};
}

void vs_say_terms(vs_document *document, const vs_trial_terms *terms)
{
    if (terms->limit && (!terms->capacity || terms->limit < terms->capacity))
        vs_say_more(document, "a limit of %s", VS_SIZE(terms->limit));
    else if (terms->capacity)
        vs_say_more(document, "a capacity of %s", VS_SIZE(terms->capacity));
}

/* Settings hold no quote, '$' or '%'. Windows gets a line for cmd, and one for PowerShell. */
void vs_say_line_to_paste(vs_document *document, const vs_trial_terms *terms, const char *conf)
{
    const char *quote = strpbrk(conf, "[]> ") ? "'" : "";
    if (terms->on_windows) {
        vs_say(document, VS_PART_CODE, "set \"%s=%s\"", terms->variable, conf);
        vs_say(document, VS_PART_CODE, "$env:%s='%s'  # in PowerShell", terms->variable, conf);
    } else if (*conf) {
        vs_say(document, VS_PART_CODE, "export %s=%s%s%s", terms->variable, quote, conf, quote);
    } else {
        vs_say(document, VS_PART_CODE, "unset %s PYTORCH_ALLOC_CONF", terms->variable);
    }
    if (terms->oldest_release)
        vs_say(document, VS_PART_BULLET,
               "That line needs PyTorch %s or later. For an older one, give -p torch@VERSION.",
               terms->oldest_release);
    if (terms->limit && strstr(conf, "garbage_collection_threshold") &&
        !strstr(conf, "memory_fraction"))
        vs_say(document, VS_PART_BULLET,
               "Garbage collection runs only under a memory fraction: keep the one worth %s, as "
               "set by "
               "torch.cuda.set_per_process_memory_fraction.",
               VS_SIZE(terms->limit));
}

void vs_agree(vs_agreement *agreement, const char *conf)
{
    agreement->conf = agreement->conf ? agreement->conf : conf;
    agreement->count += conf && vs_equal(conf, agreement->conf);
}

void vs_say_disagreement(vs_document *document, const vs_agreement *agreement, size_t gpu_count)
{
    if (agreement->conf && agreement->count < gpu_count)
        vs_say(document, VS_PART_TEXT,
               "A setting holds for a whole process, but each line above was found for one of the "
               "trace's %s GPUs. Take that of the GPU that is shortest of memory, and check the "
               "others with `vramsim fit TRACE -p torch,SETTINGS`.",
               VS_COUNT(gpu_count));
}

void vs_say_card(vs_document *document, const vs_need *need, const char *doubt)
{
    if (!need->card)
        return;
    uint64_t outside = vs_round_down(need->card - need->safe_capacity, VS_MIB);
    vs_say_more(document, " %s a card of %s, with %s for the CUDA context.",
                doubt ? "The part recorded takes" : "To be safe it takes", VS_SIZE(need->card),
                VS_SIZE(outside));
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

void vs_point_to_paged(vs_document *document, const vs_trial_terms *terms, uint64_t floor)
{
    bool has_room =
        (!terms->capacity || floor < terms->capacity) && (!terms->limit || floor < terms->limit);
    if (has_room && (terms->capacity || terms->limit) && !terms->on_windows)
        vs_say_more(document, " `vramsim fit -p paged` tries vramsim's own allocator.");
}

void vs_put_verdict(vs_document *document, json_t *item, const char *key, vs_fit_verdict verdict)
{
    bool is_open = verdict == VS_FITS_UNKNOWN || (verdict == VS_FITS_YES && document->lacks_rank);
    vs_put(document, item, key, is_open ? json_null() : json_boolean(verdict == VS_FITS_YES));
}

void vs_put_need(vs_document *document, json_t *item, const vs_need *need, const char *doubt)
{
    vs_put_text(document, item, "policy", need->policy);
    vs_put_optional(document, item, "min_capacity", need->min_capacity);
    vs_put_optional(document, item, "safe_capacity", need->safe_capacity);
    vs_put_optional(document, item, "card", need->card);
    vs_put_optional(document, item, "peak_reserved", need->peak_reserved);
    vs_put_text(document, item, "doubt",
                doubt || !document->lacks_rank ? doubt
                                               : "A rank could not be read, and may need more.");
    vs_put_trust(document, item, need->fidelity, need->notes, need->note_count);
}

uint64_t vs_rough_context(uint64_t size)
{
    return vs_round_up(size, 10 * VS_MIB);
}

void vs_remark(vs_remarks *remarks, const char *owner, const char *text)
{
    VS_EACH (other, &remarks->list) {
        if (other->owner == owner && vs_equal(other->text, text))
            return;
    }
    remarks->failed |= !VS_PUSH(&remarks->list, (vs_remark_item){owner, text});
}

bool vs_has_said(const vs_document *document, const char *text)
{
    for (size_t i = document->failed ? 0 : document->parts.count; i-- > 0;) {
        const vs_part *part = &document->parts.items[i];
        if (strstr(document->texts.items[part->first_text], text))
            return true;
        if (part->kind == VS_PART_FINDING)
            break;
    }
    return false;
}

static void say_remark(vs_document *document, const vs_remarks *remarks, const vs_remark_item *own,
                       size_t owner_count)
{
    if (vs_has_said(document, own->text))
        return;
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
