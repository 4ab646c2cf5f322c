#include "analyze/compare/inquest.h"

#include "base/text.h"
#include "model/run.h"

static void give_back(const vs_inquest *inquest, vs_pair_side side, const vs_trace *trace)
{
    const vs_trace_source *source = &inquest->options->sources[side];
    if (trace && source->close)
        source->close(source->context, trace);
}

vs_status vs_inquest_borrow(vs_inquest *inquest, vs_pair_side side)
{
    const vs_trace_source *source = &inquest->options->sources[side];
    const vs_run *run = inquest->pair->runs[side];
    const vs_trace *trace = NULL;
    if (inquest->traces[side])
        return VS_OK;
    if (!source->open)
        return vs_fail(inquest->error, VS_BAD_INPUT, "the trace %s is not at hand", run->trace);
    VS_TRY(source->open(source->context, run, &trace, inquest->error));
    for (size_t i = 0; i < trace->gpus.count; i++) {
        if (trace->gpus.items[i]->number == run->spec.gpu) {
            inquest->traces[side] = trace;
            inquest->gpu_indexes[side] = i;
            return VS_OK;
        }
    }
    give_back(inquest, side, trace);
    return vs_fail(inquest->error, VS_BAD_INPUT, "the trace %s has no GPU %d", run->trace,
                   run->spec.gpu);
}

void vs_inquest_close(vs_inquest *inquest)
{
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        give_back(inquest, side, inquest->traces[side]);
        inquest->traces[side] = NULL;
    }
}

vs_status vs_inquest_plan(const vs_inquest *inquest, vs_pair_side requests, vs_pair_side allocator,
                          vs_plan *plan)
{
    const vs_run *run = inquest->pair->runs[allocator];
    *plan = (vs_plan){0};
    if (!inquest->options->sources[allocator].loads_outside_code)
        VS_TRY(vs_policy_check_bundled(run->spec.allocator, inquest->error));
    vs_replay_options options = {
        .policy = run->spec.allocator,
        .gpu_index = inquest->gpu_indexes[requests],
        .conditions = {run->spec.capacity, run->spec.limit, run->spec.total_memory,
                       inquest->options->plugin_path, .as_given = true},
    };
    return vs_plan_open(inquest->traces[requests], &options, plan, inquest->error);
}

vs_status vs_inquest_note(const vs_inquest *inquest, const char *format, ...)
{
    vs_pair *pair = inquest->pair;
    char note[2 * VS_ERROR_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (vs_notes_contain(pair->notes, pair->note_count, note) ||
        vs_notes_append(&pair->notes, &pair->note_count, strdup(note)))
        return VS_OK;
    return vs_fail_no_memory(inquest->error);
}

vs_status vs_inquest_tolerate(const vs_inquest *inquest, vs_status status, const char *what)
{
    if (status != VS_BAD_INPUT && status != VS_POLICY_FAULT)
        return status;
    return vs_inquest_note(inquest, "Could not find %s: %s.", what, inquest->error->message);
}
