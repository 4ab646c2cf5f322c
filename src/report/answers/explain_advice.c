/* The changes that a replay has confirmed. */
#include "base/text.h"
#include "report/answers/answers.h"

static const char *deed_for(unsigned edit)
{
    if (edit == VS_EDIT_MERGE_STREAMS)
        return "Allocating everything on one stream";
    if (edit == VS_EDIT_IMMEDIATE_FREES)
        return "Ordering the streams with events instead of record_stream";
    return "Dropping the empty_cache calls";
}

/* By luck a trace can fit in less than the room that it failed in; that would only confuse. */
static void say_rescue(vs_document *document, const vs_advice *advice, uint64_t room)
{
    uint64_t before = advice->before.min_capacity;
    uint64_t after = advice->after.min_capacity;
    vs_say_more(document, " avoids the error");
    if (after)
        vs_say_more(document, ", and needs %s", VS_SIZE(after));
    if (after && before > after && before > room)
        vs_say_more(document, " instead of %s", VS_SIZE(before));
}

static void say_gain(vs_document *document, const vs_advice *advice, uint64_t room)
{
    const vs_outcome *before = &advice->before;
    const vs_outcome *after = &advice->after;
    if (before->oom)
        say_rescue(document, advice, room);
    else if (after->min_capacity && before->min_capacity)
        vs_say_more(document, " needs a capacity of %s instead of %s", VS_SIZE(after->min_capacity),
                    VS_SIZE(before->min_capacity));
    else if (after->peak_reserved == before->peak_reserved)
        vs_say_more(document, " leaves peak reserved at %s", VS_SIZE(after->peak_reserved));
    else
        vs_say_more(document, " takes peak reserved from %s to %s (%s)",
                    VS_SIZE(before->peak_reserved), VS_SIZE(after->peak_reserved),
                    vs_percent_change_text(before->peak_reserved, after->peak_reserved).text);
}

/* A run that failed part of the way has no count of syncs to compare with. */
static void say_cost(vs_document *document, const vs_advice *advice)
{
    uint64_t before = advice->before.syncs;
    uint64_t after = advice->after.syncs;
    if (advice->before.oom)
        vs_say_more(document, ", with %s sync%s", after ? VS_COUNT(after) : "no", vs_plural(after));
    else if (after == before)
        vs_say_more(document, ", with no extra syncs");
    else
        vs_say_more(document, ", with %s sync%s instead of %s", after ? VS_COUNT(after) : "no",
                    vs_plural(after), VS_COUNT(before));
}

static void say_opening(vs_document *document, const vs_explanation *explanation)
{
    vs_say_more(document, "Advice, confirmed by replay");
    if (explanation->advice_room)
        vs_say_more(document, " with a %s of %s",
                    explanation->advice_room_is_limit ? "limit" : "capacity",
                    VS_SIZE(explanation->advice_room));
    if (explanation->advice_starts_afresh)
        vs_say_more(document, ", from the first live blocks packed afresh");
    vs_say_more(document, ". ");
}

static void say_one(vs_document *document, const vs_explanation *explanation,
                    const vs_advice *advice)
{
    vs_say(document, VS_PART_TEXT, "%s", "");
    if (advice == explanation->advice)
        say_opening(document, explanation);
    if (!advice->conf)
        vs_say_more(document, "%s (--what-if %s)", deed_for(advice->edit),
                    vs_edit_name(advice->edit));
    else
        vs_say_more(document, "%s", *advice->conf ? "This setting" : "Going back to the defaults");
    say_gain(document, advice, explanation->advice_room);
    say_cost(document, advice);
    vs_say_more(document, advice->conf ? ":" : ".");
    if (!advice->conf)
        return;
    vs_say_export(document, advice->conf);
    if (explanation->run->spec.limit && strstr(advice->conf, "garbage_collection_threshold"))
        vs_say_collection_needs_limit(document, explanation->advice_room_is_limit
                                                    ? explanation->advice_room
                                                    : explanation->run->spec.limit);
}

void vs_say_advice(vs_document *document, const vs_explanation *explanation)
{
    for (size_t i = 0; i < explanation->advice_count; i++)
        say_one(document, explanation, &explanation->advice[i]);
    size_t tried = explanation->changes_tried;
    if (explanation->advice_count > 0 || tried == 0)
        return;
    bool failed = explanation->run->oom || (explanation->diagnosis != VS_DIAGNOSIS_OK &&
                                            explanation->diagnosis != VS_DIAGNOSIS_UNEXPLAINED);
    vs_say(document, VS_PART_TEXT, "No advice: of %s change%s replayed, none %s.", VS_COUNT(tried),
           vs_plural(tried),
           failed ? "is shown to avoid the error" : "saves much memory or many syncs");
    if (failed && vs_starts_with(explanation->run->spec.allocator, "torch@"))
        vs_say_more(document, " `vramsim tune` also tries combinations.");
}
