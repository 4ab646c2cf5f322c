#include "analyze/compare/pair_analysis.h"

#include "analyze/compare/verdict.h"
#include "analyze/fit/score.h"
#include "base/text.h"
#include "model/run.h"

vs_status vs_pair_borrow(vs_pair_analysis *analysis, vs_pair_side side)
{
    const vs_run *run = analysis->pair->runs[side];
    if (analysis->gpus[side])
        return VS_OK;
    if (!analysis->traces[side])
        VS_TRY(vs_archive_borrow(analysis->comparison->archive, run, &analysis->traces[side],
                                 &analysis->owned[side], analysis->error));
    vs_replay_options options;
    VS_TRY(vs_options_of_run(analysis->traces[side], run, NULL, &options, analysis->error));
    analysis->gpu_indexes[side] = options.gpu_index;
    analysis->gpus[side] = analysis->traces[side]->gpus.items[options.gpu_index];
    return VS_OK;
}

void vs_pair_close(vs_pair_analysis *analysis)
{
    vs_trace_free(analysis->owned[VS_BASE]);
    vs_trace_free(analysis->owned[VS_NEW]);
}

vs_status vs_pair_plan(const vs_pair_analysis *analysis, vs_pair_side requests,
                       vs_pair_side allocator, vs_plan *plan)
{
    const vs_run *run = analysis->pair->runs[allocator];
    const vs_run_spec *spec = &run->spec;
    *plan = (vs_plan){0};
    VS_TRY(vs_check_run_is_safe(run, analysis->error));
    vs_replay_options options = {
        .policy = spec->allocator,
        .gpu_index = analysis->gpu_indexes[requests],
        .conditions = {spec->capacity, spec->limit, spec->total_memory, analysis->plugin_path,
                       .as_given = true},
        .profile = vs_run_profile(run),
    };
    return vs_plan_open(analysis->traces[requests], &options, plan, analysis->error);
}

vs_status vs_pair_find_min_capacity(vs_pair_analysis *analysis, vs_pair_side requests,
                                    vs_pair_side allocator, uint64_t *capacity)
{
    bool is_named = false;
    for (size_t i = 0; i < analysis->comparison->rule_count; i++)
        is_named |= vs_is_min_capacity(&analysis->comparison->rules[i].quantity);
    if (!is_named)
        return VS_OK;
    const vs_run *run = analysis->pair->runs[allocator];
    VS_TRY(vs_check_run_is_safe(run, analysis->error));
    VS_TRY(vs_pair_borrow(analysis, requests));
    vs_replay_options options = vs_options_like(run, analysis->plugin_path);
    options.policy = requests == allocator ? run->policy : run->spec.allocator;
    options.gpu_index = analysis->gpu_indexes[requests];
    vs_score score;
    VS_TRY(vs_find_score(analysis->traces[requests], &options, &score, analysis->error));
    *capacity = score.min_capacity;
    return VS_OK;
}

vs_status vs_pair_note(const vs_pair_analysis *analysis, const char *format, ...)
{
    vs_pair *pair = analysis->pair;
    char note[2 * VS_ERROR_LENGTH];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    if (vs_notes_contain(pair->notes, pair->note_count, note) ||
        vs_notes_append(&pair->notes, &pair->note_count, strdup(note)))
        return VS_OK;
    return vs_fail_no_memory(analysis->error);
}

vs_status vs_pair_tolerate(const vs_pair_analysis *analysis, vs_status status, const char *what)
{
    if (status != VS_BAD_INPUT && status != VS_POLICY_FAULT)
        return status;
    return vs_pair_note(analysis, "Could not find %s: %s.", what, analysis->error->message);
}
