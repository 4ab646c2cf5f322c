#include <string.h>

#include "report/answers/answers.h"

const char *vs_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

vs_short_text vs_share_text(uint64_t part, uint64_t whole)
{
    return vs_percent_text(whole ? (double)part / (double)whole : 0);
}

/* Canonical settings hold no quote; only a list of divisions has anything that a shell acts on. */
void vs_say_export(vs_document *document, const char *conf)
{
    const char *quote = strpbrk(conf, "[]>") ? "'" : "";
    if (*conf)
        vs_say(document, VS_PART_CODE, "export PYTORCH_CUDA_ALLOC_CONF=%s%s%s", quote, conf, quote);
    else
        vs_say(document, VS_PART_CODE, "unset PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF");
}

void vs_say_trust(vs_document *document, vs_fidelity fidelity, const char *allocator)
{
    static const char *const openings[] = {
        [VS_FIDELITY_EXACT] = "Exact: the recording is reproduced, address for address, by",
        [VS_FIDELITY_LOWER_BOUND] = "A lower bound, from replaying",
        [VS_FIDELITY_ESTIMATE] = "An estimate, from replaying",
        [VS_FIDELITY_PREDICTED] = "Predicted by replaying",
    };
    vs_say(document, VS_PART_BULLET, "%s %s.", openings[fidelity], allocator);
}

void vs_put_trust(vs_document *document, json_t *item, vs_fidelity fidelity, char *const *notes,
                  size_t note_count)
{
    vs_put_text(document, item, "fidelity", vs_fidelity_name(fidelity));
    json_t *list = vs_put(document, item, "notes", json_array());
    for (size_t i = 0; i < note_count; i++)
        vs_put_text(document, list, NULL, notes[i]);
}
