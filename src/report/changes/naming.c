#include "base/arith.h"
#include "base/intern.h"
#include "base/text.h"
#include "model/measured.h"
#include "report/changes/changes.h"

/* In the order that they are tried. A file's name or path stands in for the workload. */
enum {
    WITH_GPU = 1,
    WITH_POLICY = 2,
    WITH_FILE_NAME = 4,
    WITH_PATH = 8,
    WITH_WHAT_IF = 16,
    WITH_LIMITS = 32
};

static void append_limits(vs_buffer *out, const vs_run *run)
{
    if (run->spec.capacity)
        vs_buffer_printf(out, ", capacity %s", VS_SIZE(run->spec.capacity));
    if (run->spec.limit)
        vs_buffer_printf(out, ", limit %s", VS_SIZE(run->spec.limit));
}

static void append_what_ifs(vs_buffer *out, const vs_run *run)
{
    vs_edit_word word;
    for (size_t i = 0; vs_edit_word_at(run->spec.edits, i, &word); i++)
        vs_buffer_printf(out, ", what if %s", word.text);
}

static void append_device(vs_buffer *out, const vs_run *run)
{
    if (vs_is_measured(run))
        vs_buffer_printf(out, " on %s", run->spec.device);
}

static void append_name(vs_buffer *out, vs_naming naming, const vs_run *run)
{
    const char *file = naming & WITH_PATH ? run->trace : vs_base_name(run->trace);
    bool by_file = naming & (WITH_PATH | WITH_FILE_NAME);
    const char *workload = run->workload ? run->workload : file;
    if (by_file && !strstr(file, workload))
        vs_buffer_printf(out, "%s, ", workload);
    vs_buffer_puts(out, by_file ? file : workload);
    if (naming & WITH_GPU)
        vs_buffer_printf(out, ", GPU %d", run->spec.gpu);
    if (naming & WITH_POLICY) {
        vs_buffer_printf(out, " under %s", run->policy);
        append_device(out, run);
    }
    if (naming & WITH_WHAT_IF)
        append_what_ifs(out, run);
    if (naming & WITH_LIMITS)
        append_limits(out, run);
}

static size_t count_names(vs_document *document, vs_naming naming, const vs_run *const *runs,
                          size_t count)
{
    vs_interner names = {0};
    vs_buffer name = {0};
    for (size_t i = 0; i < count; i++) {
        vs_buffer_rewind(&name);
        append_name(&name, naming, runs[i]);
        document->failed |= vs_intern(&names, vs_buffer_text(&name), name.count) == VS_NONE;
    }
    size_t distinct = names.entries.count;
    document->failed |= name.failed;
    vs_buffer_clear(&name);
    vs_interner_clear(&names);
    return distinct;
}

vs_naming vs_naming_for(vs_document *document, const vs_run *const *runs, size_t count)
{
    vs_naming naming = 0;
    size_t distinct = count_names(document, naming, runs, count);
    for (vs_naming more = WITH_GPU; more <= WITH_LIMITS && distinct < count; more <<= 1) {
        size_t with_more = count_names(document, naming | more, runs, count);
        naming |= with_more > distinct ? more : 0;
        distinct = vs_max(distinct, with_more);
    }
    return naming;
}

static void say_built(vs_document *document, vs_buffer *text)
{
    vs_say_more(document, "%s", vs_buffer_text(text));
    document->failed |= text->failed;
    vs_buffer_clear(text);
}

void vs_say_run_name(vs_document *document, vs_naming naming, const vs_run *run)
{
    vs_buffer name = {0};
    append_name(&name, naming, run);
    say_built(document, &name);
}

void vs_say_allocator(vs_document *document, const vs_run *run)
{
    vs_buffer text = {0};
    vs_buffer_puts(&text, run->policy);
    if (!vs_equal(run->policy, run->spec.allocator))
        vs_buffer_printf(&text, " (%s)", run->spec.allocator);
    append_device(&text, run);
    append_what_ifs(&text, run);
    if (!run->spec.limit_inferred || run->spec.limit || run->oom || run->metrics.retries)
        append_limits(&text, run);
    say_built(document, &text);
}
