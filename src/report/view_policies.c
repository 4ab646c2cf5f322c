#include "base/text.h"
#include "report/views.h"

#define RECORDED_SUMMARY "the allocator, release and settings that made the trace"

static const char *type_name(vs_option_type type)
{
    static const char *const names[] = {"bool", "integer", "size", "real", "text"};
    return names[type <= VS_OPTION_TEXT ? type : VS_OPTION_TEXT];
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void put_policy(vs_document *document, const vs_policy *policy)
{
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_text(document, item, "name", policy->name);
    vs_put_text(document, item, "summary", policy->summary);
    vs_put_text(document, item, "checked_against", policy->checked_against);
    vs_put(document, item, "estimate", json_boolean(policy->flags & VS_POLICY_ESTIMATE));
    json_t *options = vs_put(document, item, "options", json_array());
    for (const vs_option *option = policy->options; option && option->name; option++) {
        json_t *entry = vs_put(document, options, NULL, json_object());
        vs_put_text(document, entry, "name", option->name);
        vs_put_text(document, entry, "type", type_name(option->type));
        vs_put_text(document, entry, "default", option->fallback);
        vs_put_text(document, entry, "help", option->help);
    }
    json_t *releases = vs_put(document, item, "releases", json_array());
    vs_release release;
    for (size_t i = 0; policy->release && policy->release(i, &release); i++) {
        json_t *entry = vs_put(document, releases, NULL, json_object());
        vs_put_text(document, entry, "name", release.name);
        vs_put_text(document, entry, "behaves_like", release.behaves_like);
        vs_put_text(document, entry, "change", release.change);
        vs_put(document, entry, "checked", json_boolean(release.checked));
    }
}

static void view_policies(vs_document *document)
{
    static const vs_policy recorded = {.name = "recorded", .summary = RECORDED_SUMMARY};
    vs_table(document, "Policy|What it is");
    const vs_policy *policy = &recorded;
    for (size_t next = 0; policy; policy = vs_policy_at(next++)) {
        put_policy(document, policy);
        vs_cell(document, "%s", policy->name);
        vs_cell(document, "%s", policy->summary);
    }
    vs_say(document, VS_PART_TEXT,
           "Name one as NAME[@VERSION][,KEY:VALUE...], or a plugin by its path. `vramsim policies "
           "NAME` shows its options.");
}

static void say_releases(vs_document *document, const vs_policy *policy)
{
    vs_table(document, "Release|Checked against its binary|Change");
    vs_release release;
    for (size_t i = 0; policy->release(i, &release); i++) {
        vs_cell(document, "%s", release.name);
        vs_cell(document, "%s", release.checked ? "yes" : "no");
        if (vs_equal(release.name, release.behaves_like))
            vs_cell(document, "%s", release.change);
        else
            vs_cell(document, "behaves like %s", release.behaves_like);
    }
}

static void view_policy(vs_document *document, const vs_policy *policy)
{
    put_policy(document, policy);
    vs_say(document, VS_PART_HEADING, "%s: %s", policy->name, or_empty(policy->summary));
    vs_say(document, VS_PART_TEXT, "Checked against: %s.",
           policy->checked_against ? policy->checked_against : "nothing that it states");
    if (policy->options && policy->options[0].name)
        vs_table(document, "Option|Type|Default|Meaning");
    for (const vs_option *option = policy->options; option && option->name; option++) {
        vs_cell(document, "%s", option->name);
        vs_cell(document, "%s", type_name(option->type));
        vs_cell(document, "%s", option->fallback ? option->fallback : "(required)");
        vs_cell(document, "%s", or_empty(option->help));
    }
    if (policy->release)
        say_releases(document, policy);
}

vs_status vs_policies_document(const vs_policy *policy, vs_document **document, vs_error *error)
{
    vs_document *made = vs_document_new("policies");
    if (made && policy)
        view_policy(made, policy);
    else if (made)
        view_policies(made);
    return vs_document_finish(made, document, error);
}
