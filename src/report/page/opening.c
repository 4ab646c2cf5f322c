/* The sentences that a page opens with: those of another view, or a word on all its groups. */
#include "report/page/sections.h"

enum {
    MOST_DETAILS = 5
};

void vs_put_opening(vs_document *document, json_t *item, const vs_document *answer)
{
    document->failed |= answer->failed;
    json_t *details = NULL;
    json_t *paste = NULL;
    for (size_t i = 0; !answer->failed && i < answer->parts.count; i++) {
        const vs_part *part = &answer->parts.items[i];
        bool is_prose = part->kind == VS_PART_TEXT || part->kind == VS_PART_BULLET;
        if (!details && part->kind == VS_PART_FINDING) {
            vs_put_finding_text(document, item, answer->texts.items[part->first_text]);
            details = vs_put_list(document, item, "details");
        } else if (details && part->kind == VS_PART_CODE) {
            paste = paste ? paste : vs_put_list(document, item, "paste");
            vs_put_text(document, paste, NULL, answer->texts.items[part->first_text]);
        } else if (details && is_prose && json_array_size(details) < MOST_DETAILS) {
            vs_put_prose(document, details, NULL, answer->texts.items[part->first_text]);
        } else if (details) {
            return;
        }
    }
}

static bool has_several_gpus(const vs_details *all)
{
    bool several = false;
    VS_EACH (group, &all->groups)
        several |= group->runs.items[0]->spec.gpu != all->groups.items[0].runs.items[0]->spec.gpu;
    return several;
}

const char *vs_groups_noun(const vs_details *all)
{
    if (all->comparison)
        return "pairs";
    return has_several_gpus(all) ? "GPU workloads" : "workloads";
}

static void say_overall(vs_document *words, const vs_details *all)
{
    const vs_run *worst = all->groups.items[0].runs.items[0];
    size_t failing = 0;
    VS_EACH (group, &all->groups) {
        const vs_run *run = vs_subject_of(group);
        failing += run->oom;
        worst = vs_overhead_of(run) > vs_overhead_of(worst) ? run : worst;
    }
    if (failing)
        vs_say(words, VS_PART_FINDING, "%s of %s %s run%s out of memory.", VS_COUNT(failing),
               VS_COUNT(all->groups.count), vs_groups_noun(all), failing == 1 ? "s" : "");
    vs_say(words, failing ? VS_PART_TEXT : VS_PART_FINDING, "%s", vs_name_of_run(worst));
    if (has_several_gpus(all))
        vs_say_more(words, " on GPU %d", worst->spec.gpu);
    vs_say_more(words, " loses the most to its allocator: %s of the %s that it reserves.",
                VS_SIZE(vs_overhead_of(worst)), VS_SIZE(worst->metrics.peak_reserved));
}

void vs_put_overall_finding(vs_document *document, json_t *item, const vs_details *all,
                            const vs_document *answer)
{
    vs_document words = {0};
    if (!answer)
        say_overall(&words, all);
    vs_put_opening(document, item, answer ? answer : &words);
    vs_document_clear(&words);

    VS_ARRAY(const vs_run *) grounds = {0};
    VS_EACH (group, &all->groups) {
        for (size_t i = 0; answer && i < group->runs.count; i++)
            document->failed |= !VS_PUSH(&grounds, group->runs.items[i]);
        document->failed |= !VS_PUSH(&grounds, vs_subject_of(group));
    }
    vs_put_grade(document, item, grounds.items, grounds.count);
    free(grounds.items);
}
