/* Equal terms for `recorded` and another policy on one trace: how they start, and their room. */
#include "analyze/compare/inquest.h"
#include "analyze/compare/judge.h"
#include "base/number.h"
#include "base/text.h"
#include "model/measured.h"
#include "model/run.h"

/* Sets `side` to that of `recorded`, or to VS_SIDE_COUNT if the pair is of any other kind. */
static vs_status find_recorded_side(vs_inquest *inquest, vs_pair_side *side)
{
    const vs_run *base = inquest->pair->runs[VS_BASE];
    const vs_run *next = inquest->pair->runs[VS_NEW];
    bool base_is_recorded = vs_equal(base->policy, VS_RECORDED);
    *side = VS_SIDE_COUNT;
    if (base_is_recorded == vs_equal(next->policy, VS_RECORDED) || base->spec.gpu != next->spec.gpu)
        return VS_OK;
    VS_TRY(vs_inquest_borrow(inquest, VS_BASE));
    VS_TRY(vs_inquest_borrow(inquest, VS_NEW));
    if (inquest->traces[VS_BASE] == inquest->traces[VS_NEW] ||
        (*base->spec.trace_hash && vs_equal(base->spec.trace_hash, next->spec.trace_hash)))
        *side = base_is_recorded ? VS_BASE : VS_NEW;
    return VS_OK;
}

/* With no starting layout. A `room` above 0 stands in for the side's own limit, or capacity. */
static vs_status replay_side(const vs_inquest *inquest, vs_pair_side side, uint64_t room,
                             vs_run **run)
{
    vs_plan plan;
    vs_status status = vs_inquest_plan(inquest, side, side, &plan);
    if (room)
        *(plan.pass.limit ? &plan.pass.limit : &plan.pass.capacity) = room;
    if (status == VS_OK)
        status = vs_plan_replay(&plan, run, inquest->error);
    vs_plan_close(&plan);
    return status;
}

/* The start */

static vs_status start_afresh(const vs_inquest *inquest, vs_pair_side side)
{
    vs_run *recorded = inquest->pair->runs[side];
    if (vs_inquest_gpu(inquest, side)->initial_segments.count == 0 || vs_is_measured(recorded) ||
        vs_run_starts_afresh(recorded))
        return VS_OK;
    vs_run *afresh = NULL;
    VS_TRY(replay_side(inquest, side, 0, &afresh));
    inquest->pair->runs[side] = afresh;
    vs_status status =
        vs_run_file_like(afresh, recorded)
            ? vs_inquest_note(inquest,
                              "The recording starts mid-run, with a cache that no other policy can "
                              "take over, so both sides start without it. With it, `recorded` "
                              "peaks at %s.",
                              VS_SIZE(recorded->metrics.peak_reserved))
            : vs_fail_no_memory(inquest->error);
    vs_run_free(recorded);
    return status;
}

/* The room */

/* A room in which the recorded allocator would have acted otherwise was not the real one. */
static vs_status try_room(const vs_comparison *comparison, const vs_inquest *inquest,
                          vs_pair_side recorded, uint64_t room, vs_trend *verdict)
{
    const vs_pair *pair = inquest->pair;
    vs_pair trial = {0};
    vs_status status = VS_OK;
    for (vs_pair_side side = 0; status == VS_OK && side < VS_SIDE_COUNT; side++)
        status = replay_side(inquest, side, room, &trial.runs[side]);
    *verdict = pair->verdict;
    if (status == VS_OK && (pair->runs[recorded]->fidelity != VS_FIDELITY_EXACT ||
                            trial.runs[recorded]->fidelity == VS_FIDELITY_EXACT)) {
        vs_judge_pair(comparison, &trial);
        *verdict = trial.verdict;
    }
    vs_run_free(trial.runs[VS_BASE]);
    vs_run_free(trial.runs[VS_NEW]);
    return status;
}

static vs_status try_ends_of_range(const vs_comparison *comparison, const vs_inquest *inquest,
                                   vs_pair_side recorded)
{
    vs_pair *pair = inquest->pair;
    const vs_gpu *gpu = vs_inquest_gpu(inquest, recorded);
    const uint64_t ends[] = {gpu->facts[VS_FACT_CAPACITY_LOW], gpu->facts[VS_FACT_CAPACITY_HIGH]};
    if (!inquest->options->in_recorded_room || !vs_limit_is_inferred(gpu) || ends[0] >= ends[1])
        return VS_OK;
    const char *flag = pair->runs[recorded]->spec.limit ? "limit" : "capacity";
    for (size_t i = 0; i < VS_COUNT_OF(ends); i++) {
        vs_trend verdict;
        VS_TRY(try_room(comparison, inquest, recorded, ends[i], &verdict));
        if (verdict == pair->verdict)
            continue;
        pair->depends_on_room = true;
        VS_TRY(vs_inquest_note(inquest,
                               "The %s may have been as %s as %s, and then the verdict is '%s'.",
                               flag, i ? "high" : "low", VS_SIZE(ends[i]), vs_trend_name(verdict)));
    }
    return VS_OK;
}

vs_status vs_judge_on_equal_terms(const vs_comparison *comparison, vs_inquest *inquest)
{
    vs_pair_side recorded;
    vs_status status = find_recorded_side(inquest, &recorded);
    if (recorded != VS_SIDE_COUNT)
        status = start_afresh(inquest, recorded);
    vs_judge_pair(comparison, inquest->pair);
    if (status == VS_OK && recorded != VS_SIDE_COUNT)
        status = try_ends_of_range(comparison, inquest, recorded);
    return vs_inquest_tolerate(inquest, status, "whether the two ran on equal terms");
}
