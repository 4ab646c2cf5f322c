/* How far the figures of a page can be trusted. */
#include "report/page/sections.h"

/* From the most certain to the least. */
typedef enum grade {
    MEASURED,
    EXACT,
    PREDICTED,
    ESTIMATE,
    LOWER_BOUND
} grade;

static const char *const MEANINGS[] = {
    [MEASURED] = "The requests were replayed on a GPU, through its driver.",
    [EXACT] = "The replay reproduces the recording, address for address.",
    [PREDICTED] = "Simulated from the recorded requests; not measured on a GPU.",
    [ESTIMATE] = "The trace or the model lacks something; the notes say what.",
    [LOWER_BOUND] = "The recording ends in a failure; the rest of the program may need more.",
};

static grade grade_of(const vs_run *run)
{
    if (run->fidelity == VS_FIDELITY_LOWER_BOUND)
        return LOWER_BOUND;
    if (run->fidelity == VS_FIDELITY_ESTIMATE)
        return ESTIMATE;
    if (vs_is_measured(run))
        return MEASURED;
    return run->fidelity == VS_FIDELITY_EXACT ? EXACT : PREDICTED;
}

const char *vs_trust_name(const vs_run *run)
{
    return grade_of(run) == MEASURED ? "measured" : vs_fidelity_name(run->fidelity);
}

bool vs_depends_on_order(const vs_run *run)
{
    bool depends = false;
    for (int order = 0; order < VS_ORDER_COUNT && grade_of(run) > EXACT; order++)
        depends |= run->orders[order].oom != run->oom ||
                   run->orders[order].peak_reserved != run->metrics.peak_reserved;
    return depends;
}

void vs_put_grade(vs_document *document, json_t *item, const vs_run *const *runs, size_t count)
{
    if (count == 0)
        return;
    const vs_run *weakest = runs[0];
    bool varies = false;
    for (size_t i = 0; i < count; i++) {
        weakest = grade_of(runs[i]) > grade_of(weakest) ? runs[i] : weakest;
        varies |= vs_depends_on_order(runs[i]);
    }
    json_t *trust = vs_put_object(document, item, "trust");
    vs_put_text(document, trust, "grade", vs_trust_name(weakest));
    bool is_state = grade_of(weakest) == EXACT && weakest->events == 0;
    vs_put_format(document, trust, "meaning", "%s%s",
                  is_state ? "The state is shown as recorded." : MEANINGS[grade_of(weakest)],
                  varies ? " The result varies with the addresses that the driver hands out." : "");
}

/* What a note has between backticks is set as code. */
static json_t *put_note(vs_document *document, json_t *list, const char *note)
{
    json_t *item = vs_put_object(document, list, NULL);
    json_t *spans = vs_put_list(document, item, "spans");
    while (*note) {
        const char *close = *note == '`' ? strchr(note + 1, '`') : NULL;
        int length = close ? (int)(close - note - 1) : 1 + (int)strcspn(note + 1, "`");
        vs_put_format(document, vs_put_object(document, spans, NULL), close ? "code" : "words",
                      "%.*s", length, close ? note + 1 : note);
        note = close ? close + 1 : note + length;
    }
    return item;
}

/* Each note once, with the details that it is about. */
void vs_put_notes(const vs_section_context *context, json_t *parent)
{
    vs_document *document = context->document;
    const vs_run_group *group = context->group;
    json_t *list = vs_put_list(document, parent, "notes");
    json_t *runs_by_note = json_object();
    for (size_t i = 0; group->pair && i < group->pair->note_count; i++)
        put_note(document, list, group->pair->notes[i]);
    for (size_t i = 0; i < group->detail_count; i++) {
        const vs_run *run = group->details[i].run;
        for (char **note = run->notes; run->note_count && note < run->notes + run->note_count;
             note++) {
            json_t *about = json_object_get(runs_by_note, *note);
            if (!about) {
                about = vs_put_list(document, put_note(document, list, *note), "about");
                document->failed |= json_object_set_nocheck(runs_by_note, *note, about) != 0;
            }
            if (group->runs.count > 1)
                vs_put_run_name(context, vs_put_object(document, about, NULL), run);
        }
    }
    vs_put_flag(document, parent, "has_notes", json_array_size(list) > 0);
    json_decref(runs_by_note);
}
