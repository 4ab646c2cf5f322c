/* Bringing the two runs of a pair under the same conditions, and the verdict that follows. */
#include "analyze/compare/pair_analysis.h"
#include "analyze/compare/verdict.h"
#include "base/number.h"
#include "base/text.h"
#include "model/measured.h"
#include "model/run.h"

/* Replaces a run by what today's model makes of it under `profile`. */
static vs_status replay_again(vs_pair_analysis *analysis, vs_pair_side side,
                              const vs_profile *profile)
{
    vs_run *old = analysis->pair->runs[side];
    vs_run *run;
    VS_TRY(vs_check_run_is_safe(old, analysis->error));
    VS_TRY(vs_pair_borrow(analysis, side));
    vs_replay_options options = vs_options_like(old, analysis->plugin_path);
    options.gpu_index = analysis->gpu_indexes[side];
    options.profile = profile;
    VS_TRY(vs_replay(analysis->traces[side], &options, &run, analysis->error));
    analysis->pair->runs[side] = run;
    run->id = old->id;
    bool ok = vs_run_file_like(run, old) &&
              (!old->created || vs_replace_text(&run->created, old->created));
    uint64_t peak = old->metrics.peak_reserved;
    vs_run_free(old);
    if (!ok)
        return vs_fail_no_memory(analysis->error);
    if (!run->id || peak == run->metrics.peak_reserved)
        return VS_OK;
    return vs_pair_note(analysis,
                        "The %s run is from an older vramsim, where it peaked at %s, and was "
                        "replayed again.",
                        side == VS_BASE ? "base" : "new", VS_SIZE(peak));
}

/* A stored run sets the profile for one that is not, and an outdated run follows its partner. */
static vs_status match_partner(vs_pair_analysis *analysis, vs_pair_side side)
{
    const vs_run *run = analysis->pair->runs[side];
    const vs_run *partner = analysis->pair->runs[side == VS_BASE ? VS_NEW : VS_BASE];
    const vs_profile *own = vs_run_profile(run);
    const vs_profile *other = vs_run_profile(partner);
    bool is_outdated = (run->spec.model_version != partner->spec.model_version &&
                        run->spec.model_version != VS_MODEL_VERSION) ||
                       (!own && other);
    bool follows = !vs_run_is_stored(run) && other && !vs_same_profile(own, other);
    if (vs_is_measured(run) || !(is_outdated || follows))
        return VS_OK;
    return vs_pair_tolerate(analysis, replay_again(analysis, side, own && !follows ? own : other),
                            "what this version of the model makes of a stored run");
}

/* A limit that the recording shows only as a range */

static vs_status replay_under(const vs_pair_analysis *analysis, vs_pair_side side, uint64_t bound,
                              vs_run **run)
{
    vs_plan plan;
    vs_replay_options options = vs_options_like(analysis->pair->runs[side], analysis->plugin_path);
    options.gpu_index = analysis->gpu_indexes[side];
    vs_status status = vs_plan_open(analysis->traces[side], &options, &plan, analysis->error);
    *(plan.pass.limit ? &plan.pass.limit : &plan.pass.capacity) = bound;
    if (status == VS_OK)
        status = vs_plan_replay(&plan, run, analysis->error);
    vs_plan_close(&plan);
    return status;
}

/* A limit under which the recorded allocator would have acted otherwise was not the real one. */
static vs_status verdict_under(const vs_pair_analysis *analysis, uint64_t bound, vs_trend *verdict)
{
    const vs_pair *pair = analysis->pair;
    vs_pair trial = {0};
    vs_status status = VS_OK;
    bool is_possible = true;
    for (vs_pair_side side = 0; status == VS_OK && side < VS_SIDE_COUNT; side++) {
        status = replay_under(analysis, side, bound, &trial.runs[side]);
        if (status == VS_OK)
            trial.runs[side]->metrics.min_capacity = pair->runs[side]->metrics.min_capacity;
        is_possible &= status == VS_OK && (pair->runs[side]->fidelity != VS_FIDELITY_EXACT ||
                                           trial.runs[side]->fidelity == VS_FIDELITY_EXACT);
    }
    if (is_possible)
        vs_decide_pair(analysis->comparison, &trial);
    *verdict = is_possible ? trial.verdict : pair->verdict;
    vs_run_free(trial.runs[VS_BASE]);
    vs_run_free(trial.runs[VS_NEW]);
    return status;
}

static vs_status try_ends_of_range(vs_pair_analysis *analysis)
{
    vs_pair *pair = analysis->pair;
    const vs_run *base = pair->runs[VS_BASE];
    if (!base->spec.limit_inferred || !analysis->traces[VS_BASE] ||
        analysis->traces[VS_BASE] != analysis->traces[VS_NEW])
        return VS_OK;
    VS_TRY(vs_pair_borrow(analysis, VS_BASE));
    VS_TRY(vs_pair_borrow(analysis, VS_NEW));
    const vs_gpu *gpu = analysis->gpus[VS_BASE];
    const uint64_t ends[] = {gpu->facts[VS_FACT_CAPACITY_LOW], gpu->facts[VS_FACT_CAPACITY_HIGH]};
    for (size_t i = 0; vs_limit_is_inferred(gpu) && ends[0] < ends[1] && i < VS_COUNT_OF(ends);
         i++) {
        vs_trend verdict;
        VS_TRY(verdict_under(analysis, ends[i], &verdict));
        if (verdict == pair->verdict)
            continue;
        pair->depends_on_limit = true;
        VS_TRY(vs_pair_note(analysis,
                            "The %s may have been as %s as %s, and then the verdict is '%s'.",
                            base->spec.limit ? "limit" : "capacity", i ? "high" : "low",
                            VS_SIZE(ends[i]), vs_trend_name(verdict)));
    }
    return VS_OK;
}

vs_status vs_decide_under_same_conditions(vs_pair_analysis *analysis)
{
    VS_TRY(match_partner(analysis, VS_BASE));
    VS_TRY(match_partner(analysis, VS_NEW));
    for (vs_pair_side side = 0; side < VS_SIDE_COUNT; side++) {
        uint64_t *capacity = &analysis->pair->runs[side]->metrics.min_capacity;
        VS_TRY(vs_pair_tolerate(analysis, vs_pair_find_min_capacity(analysis, side, side, capacity),
                                "the smallest capacity"));
    }
    vs_decide_pair(analysis->comparison, analysis->pair);
    return vs_pair_tolerate(analysis, try_ends_of_range(analysis),
                            "whether the verdict depends on the limit");
}
