/* What each detail holds at its peak or its failure, as `explain` gives it. */
#include "report/page/sections.h"

enum {
    MOST_SITES = 8
};

void vs_put_place(vs_document *document, json_t *item, const vs_site *site)
{
    vs_document words = {0};
    vs_say(&words, VS_PART_TEXT, "%s", "");
    vs_say_site(&words, site);
    document->failed |= words.failed;
    const char *place = words.failed ? "" : VS_LAST(&words.texts);
    vs_put_pieces(document, item, "place", place, '/');
    vs_put_text(document, item, "path", site->place.file);
    vs_document_clear(&words);
}

void vs_put_breakdown(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    json_t *shares = vs_put_list(document, parent, "shares");
    for (vs_share share = 0; share < VS_SHARE_COUNT; share++) {
        uint64_t bytes = explanation->breakdown[share];
        if (bytes == 0)
            continue;
        double percent = vs_percent_of(bytes, explanation->reserved);
        json_t *item = vs_put_object(document, shares, NULL);
        vs_put_text(document, item, "kind", vs_share_name(share));
        vs_put_text(document, item, "label", vs_share_label(share));
        vs_put_flag(document, item, "mapped", share != VS_SHARE_ROUNDING);
        vs_put_text(document, item, "size", VS_SIZE(bytes));
        vs_put_text(document, item, "percent", vs_percent_text(percent / 100).text);
        vs_put_real(document, item, "width", percent);
    }
    vs_put_text(document, parent, "reserved", VS_SIZE(explanation->reserved));
    vs_put_text(document, parent, "outside",
                explanation->outside ? VS_SIZE(explanation->outside) : NULL);
}

static void put_holder(vs_document *document, json_t *item, const vs_holder *holder)
{
    vs_put_place(document, item, &holder->site);
    vs_put_text(document, item, "purpose",
                holder->purpose == VS_PURPOSE_TENSOR ? NULL : vs_purpose_name(holder->purpose));
    vs_put_size(document, item, "live", holder->bytes);
    vs_put_size(document, item, "pins", holder->pinned);
    vs_put_count(document, item, "blocks", holder->blocks);
}

static void put_holders(vs_document *document, json_t *parent, const vs_explanation *explanation)
{
    json_t *list = vs_put_list(document, parent, "holders");
    uint64_t rest = 0;
    size_t rest_count = 0;
    for (size_t i = 0; i < explanation->holder_count; i++) {
        const vs_holder *holder = &explanation->holders[i];
        if (vs_lists_holder(explanation, i, MOST_SITES)) {
            put_holder(document, vs_put_object(document, list, NULL), holder);
        } else {
            rest += holder->bytes;
            rest_count++;
        }
    }
    vs_put_flag(document, parent, "has_holders", explanation->holder_count > 0);
    if (rest_count)
        vs_put_format(document, parent, "other_holders", "%s more in %s other site%s",
                      VS_SIZE(rest), VS_COUNT(rest_count), vs_plural(rest_count));
}

static void put_verdict(vs_document *document, json_t *item, const vs_explanation *explanation)
{
    vs_document words = {0};
    vs_say_explain_finding(&words, explanation);
    vs_put_opening(document, item, &words);
    vs_document_clear(&words);
}

static void put_explanation(vs_document *document, json_t *item, const vs_explanation *explanation)
{
    put_verdict(document, item, explanation);
    if (!explanation->has_event)
        vs_put_text(document, item, "moment", "As the recording starts");
    else
        vs_put_format(document, item, "moment", "At the %s: event %s of %s",
                      explanation->at == VS_AT_OOM ? "failure" : "peak",
                      VS_COUNT(explanation->event), VS_COUNT(explanation->run->events));
    vs_put_map(document, item, explanation);
    vs_put_breakdown(document, item, explanation);
    put_holders(document, item, explanation);
}

void vs_put_insides(const vs_section_context *context, json_t *parent)
{
    vs_document *document = context->document;
    const vs_run_group *group = context->group;
    const vs_run *subject = vs_subject_of(group);
    json_t *section = vs_put_object(document, parent, "insides");
    json_t *panels = vs_put_list(document, section, "panels");
    size_t failures = 0;
    for (size_t i = 0; i < group->detail_count; i++) {
        const vs_run_detail *detail = &group->details[i];
        const vs_explanation *explanation = detail->explanation;
        if (!explanation && !detail->obstacle)
            continue;
        json_t *panel = vs_put_object(document, panels, NULL);
        vs_put_run_name(context, panel, detail->run);
        vs_put_flag(document, panel, "selected", detail->run == subject);
        vs_put_flag(document, panel, "simulated", vs_is_measured(detail->run));
        vs_put_text(document, panel, "obstacle", detail->obstacle);
        if (explanation)
            put_explanation(document, vs_put_object(document, panel, "explanation"), explanation);
        failures += explanation ? explanation->at == VS_AT_OOM : detail->run->oom;
    }
    vs_put_flag(document, section, "tabbed", json_array_size(panels) > 1);
    vs_put_text(document, section, "moments",
                failures == 0                         ? "the peak"
                : failures == json_array_size(panels) ? "the failure"
                                                      : "the peak or the failure");
}
