#include <inttypes.h>

#include "model/run.h"
#include "report/views.h"

static void put_check(vs_document *document, const vs_check *check)
{
    const vs_match *match = &check->match;
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)check->gpu);
    vs_put_text(document, item, "policy", check->policy);
    vs_put_text(document, item, "allocator", check->allocator);
    vs_put(document, item, "passed", json_boolean(check->passed));
    vs_put_number(document, item, "allocations", match->allocations);
    vs_put_number(document, item, "matched", match->matched);
    vs_put_optional(document, item, "capacity", check->capacity);
    vs_put_optional(document, item, "limit", check->limit);
    vs_put_number(document, item, "recorded_peak_reserved", check->recorded_peak);
    vs_put_number(document, item, "peak_reserved", check->replayed_peak);
    vs_put_number(document, item, "recorded_final_reserved", check->recorded_final);
    vs_put_number(document, item, "final_reserved", check->replayed_final);
    json_t *first =
        vs_put(document, item, "first_mismatch", match->has_mismatch ? json_object() : json_null());
    if (!match->has_mismatch)
        return;
    vs_put_number(document, first, "event", match->event);
    vs_put_number(document, first, "size", match->size);
    vs_put_address(document, first, "recorded_address", match->recorded_address);
    vs_put_address(document, first, "replayed_address", match->replayed_address);
    vs_put_site(document, first, "site", &check->site);
}

static void say_outcome(vs_document *document, const char *where, uint64_t address)
{
    if (address)
        vs_say_more(document, "the %s put it at 0x%" PRIx64, where, address);
    else
        vs_say_more(document, "it failed in the %s", where);
}

static void view_check(vs_document *document, const vs_check *check)
{
    const vs_match *match = &check->match;
    put_check(document, check);
    vs_say(document, VS_PART_FINDING, "GPU %d: %s %s the recording: %s of %s %s recorded address.",
           check->gpu, check->allocator, check->passed ? "reproduces" : "differs from",
           VS_COUNT(match->matched), VS_COUNT(match->allocations),
           match->allocations == 1 ? "allocation is at its" : "allocations are at their");
    if (check->recorded_peak) {
        vs_table(document, "Reserved|>Recorded|>Replayed");
        vs_cell(document, "at the peak");
        vs_cell_size(document, check->recorded_peak);
        vs_cell_size(document, check->replayed_peak);
        vs_cell(document, "at the end");
        vs_cell_size(document, check->recorded_final);
        vs_cell_size(document, check->replayed_final);
    }
    if (check->capacity || check->limit)
        vs_say(document, VS_PART_BULLET, "Replayed with a %s of %s%s.",
               check->limit ? "limit" : "capacity",
               VS_SIZE(check->limit ? check->limit : check->capacity),
               check->limit_inferred ? ", inferred from the recording's releases and failures"
                                     : "");
    if (!check->passed && check->lacks_ages)
        vs_say(document, VS_PART_BULLET, VS_NOTE_LACKS_AGES);
    if (!match->has_mismatch)
        return;
    vs_say(document, VS_PART_BULLET,
           "The first mismatch is at event %s, a request for %s byte%s from ",
           VS_COUNT(match->event), VS_COUNT(match->size), vs_plural(match->size));
    vs_say_site(document, &check->site);
    vs_say_more(document, ": ");
    say_outcome(document, "recording", match->recorded_address);
    vs_say_more(document, ", but ");
    say_outcome(document, "replay", match->replayed_address);
    vs_say_more(document, ".");
}

vs_status vs_checks_document(const vs_checks *checks, vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_new("checks");
    if (made)
        vs_put_text(made, made->json, "trace", checks->trace);
    for (size_t first = 0, end = 1; made && first < checks->count; first = end++) {
        const vs_check *check = checks->items[first];
        while (check->device && end < checks->count && checks->items[end]->gpu == check->gpu)
            end++;
        if (check->device)
            vs_view_gpu_checks(made, checks->items + first, end - first);
        else
            view_check(made, check);
    }
    return vs_document_finish(made, document, error);
}
