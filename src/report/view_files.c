/* What convert and calibrate say of the files that they write. */
#include "report/views.h"

vs_status vs_conversion_document(const vs_written_trace *written, const char *input,
                                 const char *output, vs_document **document, vs_error *error)
{
    static const char *const descriptions[] = {"a text trace", "a binary trace",
                                               "the snapshot of a simulated run",
                                               "a call tree for speedscope"};
    vs_document *made = vs_document_new("converted");
    if (made) {
        json_t *item = vs_put(made, made->list, NULL, json_object());
        vs_put_text(made, item, "trace", input);
        vs_put_text(made, item, "output", output);
        vs_put_text(made, item, "to", vs_trace_form_name(written->form));
        vs_put_number(made, item, "bytes", written->size);
        vs_say(made, VS_PART_TEXT, "Wrote %s (%s), %s.", output, VS_SIZE(written->size),
               descriptions[written->form]);
    }
    return vs_document_finish(made, document, error);
}

static void view_profile(vs_document *document, const vs_profile *profile, const char *path)
{
    char *text = vs_profile_text(profile);
    vs_put(document, document->list, NULL, text ? json_loads(text, 0, NULL) : NULL);
    free(text);
    vs_say(document, VS_PART_FINDING,
           "%s (driver %s): %s, of which %s were in use with an empty context; pages of %s.",
           profile->gpu, profile->driver, VS_SIZE(profile->total_memory),
           VS_SIZE(profile->context_overhead), VS_SIZE(profile->granularity));
    vs_table(document, "Call|>Fixed cost|>Per GiB");
    for (vs_call_kind kind = 0; kind <= VS_CALL_WAIT; kind++) {
        vs_cell(document, "%s", vs_call_name(kind));
        vs_cell_duration(document, profile->costs[kind].fixed_ns);
        vs_cell_duration(document, profile->costs[kind].per_gib_ns);
    }
    if (path)
        vs_say(document, VS_PART_TEXT, "Wrote %s; give it to --profile.", path);
}

vs_status vs_profile_document(const vs_profile *profile, const char *path, vs_document **document,
                              vs_error *error)
{
    vs_document *made = vs_document_new("profiles");
    if (made)
        view_profile(made, profile, path);
    return vs_document_finish(made, document, error);
}
