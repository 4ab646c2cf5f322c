/* Everything that is kept moves to a new table of strings, so nothing stays behind by accident. */
#include "trace/anonymize.h"

#include "base/arith.h"
#include "base/text.h"

typedef struct aliases {
    const char *prefix;
    vs_map by_string; /* from the old table to the new */
} aliases;

typedef struct anonymizer {
    vs_stack_copier copier;
    vs_site_finder *find_site;
    aliases files;
    aliases functions;
    aliases marks;
    bool out_of_memory;
} anonymizer;

static uint32_t checked(anonymizer *a, uint32_t id)
{
    a->out_of_memory |= id == VS_NONE;
    return id == VS_NONE ? VS_EMPTY : id;
}

static uint32_t keep(anonymizer *a, uint32_t string)
{
    return checked(a, vs_copy_string(&a->copier, string));
}

static uint32_t alias(anonymizer *a, aliases *kind, uint32_t string)
{
    uint32_t known = string == VS_EMPTY ? VS_EMPTY : vs_map_get(&kind->by_string, string);
    if (known != VS_NONE)
        return known;
    char text[40];
    (void)snprintf(text, sizeof text, "%s%zu", kind->prefix, kind->by_string.count + 1);
    uint32_t id = checked(a, vs_stacks_add_string(a->copier.to, text, strlen(text)));
    a->out_of_memory |= !vs_map_put(&kind->by_string, string, id);
    return id;
}

static uint32_t alias_stack(anonymizer *a, uint32_t stack)
{
    uint32_t id = vs_map_get(&a->copier.copied, stack);
    if (id != VS_NONE)
        return id;
    uint32_t site = a->find_site(a->copier.from, stack);
    size_t first = site == VS_NONE ? 0 : site;
    size_t depth = vs_stacks_depth(a->copier.from, stack) - first;
    uint32_t *frames = vs_zeroed(depth, sizeof *frames);
    for (size_t level = 0; frames && level < depth; level++) {
        vs_frame frame = *vs_stacks_frame(a->copier.from, stack, first + level);
        frame.file = alias(a, &a->files, frame.file);
        frame.function = alias(a, &a->functions, frame.function);
        frames[level] = checked(a, vs_stacks_add_frame(a->copier.to, frame));
    }
    id = checked(a, frames ? vs_stacks_add_stack(a->copier.to, frames, depth) : VS_NONE);
    free(frames);
    a->out_of_memory |= !vs_map_put(&a->copier.copied, stack, id);
    return id;
}

static void anonymize_gpu(anonymizer *a, vs_gpu *gpu)
{
    gpu->name = keep(a, gpu->name);
    VS_EACH (counter, &gpu->counters)
        counter->name = keep(a, counter->name);
    VS_EACH (allocation, &gpu->allocations)
        allocation->stack = alias_stack(a, allocation->stack);
    VS_EACH (event, &gpu->events) {
        if (event->kind == VS_EVENT_MARK)
            event->subject = alias(a, &a->marks, event->subject);
    }
    uint64_t origin = UINT64_MAX;
    VS_EACH (time, &gpu->times)
        origin = vs_min(origin, *time);
    VS_EACH (time, &gpu->times)
        *time -= origin;
}

vs_status vs_trace_anonymize(vs_trace *trace, vs_site_finder *find_site, vs_error *error)
{
    vs_stacks old = trace->stacks;
    anonymizer a = {.copier = {.from = &old, .to = &trace->stacks},
                    .find_site = find_site,
                    .files = {"file"},
                    .functions = {"function"},
                    .marks = {"mark"}};
    a.out_of_memory = !vs_stacks_init(&trace->stacks);
    for (size_t i = 0; i < VS_PROPERTY_COUNT; i++) {
        bool has_path = strpbrk(vs_stacks_string(&old, trace->properties[i]), "/\\");
        trace->properties[i] = has_path ? VS_EMPTY : keep(&a, trace->properties[i]);
    }
    VS_EACH (gpu, &trace->gpus)
        anonymize_gpu(&a, *gpu);
    trace->notes.count = 0;

    vs_stacks_clear(&old);
    vs_stack_copier_clear(&a.copier);
    vs_map_clear(&a.files.by_string);
    vs_map_clear(&a.functions.by_string);
    vs_map_clear(&a.marks.by_string);
    if (a.out_of_memory)
        return vs_fail_no_memory(error);
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_PLATFORM, vs_platform_name(trace->platform), error));
    return vs_trace_add_note(trace, error,
                             "The trace was anonymized: its names are made up, and its notes were "
                             "dropped.");
}

void vs_trace_keep_gpu(vs_trace *trace, int number)
{
    size_t kept = 0;
    VS_EACH (gpu, &trace->gpus) {
        if ((*gpu)->number == number) {
            trace->gpus.items[kept++] = *gpu;
        } else {
            vs_gpu_clear(*gpu);
            free(*gpu);
        }
    }
    trace->gpus.count = kept;
}
