/* The run as plain data: its fields, its notes and its release. */
#include "model/run.h"

#include "base/arith.h"
#include "base/array.h"
#include "base/text.h"

#define SIZE(name)                              \
    {                                           \
#name, offsetof(vs_metrics, name), true \
    }
#define COUNT(name)                              \
    {                                            \
#name, offsetof(vs_metrics, name), false \
    }

static const vs_metric_field FIELDS[] = {
    SIZE(peak_requested),
    SIZE(peak_allocated),
    SIZE(peak_active),
    SIZE(peak_reserved),
    SIZE(peak_inactive_split),
    SIZE(peak_device_used),
    SIZE(final_allocated),
    SIZE(final_reserved),
    SIZE(stranded_at_peak),
    SIZE(largest_free_at_peak),
    COUNT(device_allocs),
    COUNT(device_frees),
    COUNT(retries),
    COUNT(sync_all_streams),
    COUNT(syncs),
    COUNT(driver_us),
};

_Static_assert(VS_COUNT_OF(FIELDS) * sizeof(uint64_t) == offsetof(vs_metrics, min_capacity),
               "every metric needs a name");

const char *vs_version(void)
{
    return PACKAGE_VERSION;
}

const vs_metric_field *vs_metric_field_at(size_t index)
{
    return index < VS_COUNT_OF(FIELDS) ? &FIELDS[index] : NULL;
}

const vs_metric_field *vs_metric_named(const char *name)
{
    for (size_t i = 0; i < VS_COUNT_OF(FIELDS); i++) {
        if (vs_equal(FIELDS[i].name, name))
            return &FIELDS[i];
    }
    return NULL;
}

uint64_t vs_metric_get(const vs_metrics *metrics, const vs_metric_field *field)
{
    uint64_t value;
    memcpy(&value, (const char *)metrics + field->offset, sizeof value);
    return value;
}

void vs_metric_set(vs_metrics *metrics, const vs_metric_field *field, uint64_t value)
{
    memcpy((char *)metrics + field->offset, &value, sizeof value);
}

double vs_fragmentation(const vs_metrics *metrics)
{
    if (metrics->peak_reserved == 0)
        return 0;
    return 1 - (double)metrics->peak_requested / (double)metrics->peak_reserved;
}

const char *vs_fidelity_name(vs_fidelity fidelity)
{
    static const char *const names[] = {"exact", "lower-bound", "estimate", "predicted"};
    return (size_t)fidelity < VS_COUNT_OF(names) ? names[fidelity] : NULL;
}

void vs_run_range(const vs_run *run, uint64_t *low, uint64_t *high)
{
    *low = *high = run->metrics.peak_reserved;
    for (int order = 0; order < VS_ORDER_COUNT; order++) {
        *low = vs_min(*low, run->orders[order].peak_reserved);
        *high = vs_max(*high, run->orders[order].peak_reserved);
    }
    *low = vs_less_percent(*low, run->margin);
    *high = vs_plus_percent(*high, run->margin);
}

bool vs_run_add_note(vs_run *run, const char *format, ...)
{
    vs_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    vs_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return vs_notes_append(&run->notes, &run->note_count, vs_buffer_take(&text));
}

bool vs_run_file_like(vs_run *run, const vs_run *original)
{
    memcpy(run->spec.trace_hash, original->spec.trace_hash, sizeof run->spec.trace_hash);
    run->input = original->input;
    run->spec.edits = original->spec.edits;
    return vs_replace_text(&run->trace, original->trace) &&
           (!original->label || vs_replace_text(&run->label, original->label)) &&
           (!original->workload || vs_replace_text(&run->workload, original->workload));
}

vs_run *vs_run_copy(const vs_run *run)
{
    vs_run *copy = malloc(sizeof *copy);
    if (!copy)
        return NULL;
    *copy = *run;
    copy->label = copy->created = copy->workload = NULL;
    copy->measurements = NULL;
    copy->measurement_count = 0;
    copy->trace = strdup(run->trace);
    copy->policy = strdup(run->policy);
    copy->spec.allocator = strdup(run->spec.allocator);
    copy->spec.device = strdup(run->spec.device);
    copy->samples = vs_zeroed(run->sample_count, sizeof(vs_sample));
    for (size_t i = 0; copy->samples && i < run->sample_count; i++)
        copy->samples[i] = run->samples[i];
    if (vs_notes_duplicate(&copy->notes, &copy->note_count) && copy->trace && copy->policy &&
        copy->spec.allocator && copy->spec.device && copy->samples)
        return copy;
    vs_run_free(copy);
    return NULL;
}

void vs_run_free(vs_run *run)
{
    if (!run)
        return;
    vs_notes_free(run->notes, run->note_count);
    free(run->samples);
    free(run->measurements);
    free(run->label);
    free(run->workload);
    free(run->created);
    free(run->trace);
    free(run->policy);
    free(run->spec.allocator);
    free(run->spec.device);
    free(run);
}

void vs_run_list_clear(vs_run_list *runs)
{
    VS_EACH (run, runs)
        vs_run_free(*run);
    free(runs->items);
    vs_notes_free(runs->unread, runs->unread_count);
    *runs = (vs_run_list){0};
}

bool vs_run_has_note(const vs_run *run, const char *note)
{
    return vs_notes_contain(run->notes, run->note_count, note);
}

char *vs_flags_json(unsigned flags, const char *(*name)(unsigned flag))
{
    vs_buffer list = {0};
    vs_buffer_putc(&list, '[');
    for (unsigned flag = 1; name(flag); flag <<= 1) {
        if (flags & flag)
            vs_buffer_printf(&list, "%s\"%s\"", list.count > 1 ? "," : "", name(flag));
    }
    vs_buffer_putc(&list, ']');
    return vs_buffer_take(&list);
}

bool vs_same_profile(const vs_profile *a, const vs_profile *b)
{
    vs_profile built_in;
    vs_error unused;
    (void)vs_profile_load(NULL, &built_in, &unused);
    a = a ? a : &built_in;
    b = b ? b : &built_in;
    return a->total_memory == b->total_memory && a->context_overhead == b->context_overhead &&
           a->granularity == b->granularity && memcmp(a->costs, b->costs, sizeof a->costs) == 0;
}
