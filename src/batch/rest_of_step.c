#include "batch/rest_of_step.h"

#include "base/arith.h"
#include "base/text.h"
#include "model/claims.h"
#include "model/run.h"
#include "program/forecast.h"
#include "replay/plan.h"

static vs_status runs_out(const vs_pass *pass, bool *oom, vs_error *error)
{
    vs_pass_result result;
    vs_status status = vs_pass_run(pass, &result, error);
    *oom = result.oom;
    vs_pass_result_clear(&result);
    return status;
}

/* Under an inferred capacity or limit, it fails only if it does at the top of the range too. */
static vs_status replay_forecast(const vs_plan *plan, const vs_trace *longer, bool *fits,
                                 bool *fails, vs_error *error)
{
    vs_pass pass = plan->pass;
    pass.trace = longer;
    pass.gpu = longer->gpus.items[0];
    pass.room_varies = pass.adopt = pass.check = false;
    VS_TRY(runs_out(&pass, fails, error));
    *fits = !*fails;
    if (*fits || !plan->limit_inferred)
        return VS_OK;
    uint64_t *bound = pass.limit ? &pass.limit : &pass.capacity;
    *bound = vs_max(*bound, plan->pass.gpu->facts[VS_FACT_CAPACITY_HIGH]);
    return runs_out(&pass, fails, error);
}

static vs_status replace_note(vs_run *run, const char *note, vs_error *error)
{
    const char *outdated = vs_claims_of(VS_COVERAGE_CUT_SHORT, "", false).reason;
    for (size_t i = 0; i < run->note_count; i++) {
        if (vs_equal(run->notes[i], outdated) && !vs_replace_text(&run->notes[i], note))
            return vs_fail_no_memory(error);
    }
    return VS_OK;
}

static vs_status judge(const vs_trace *trace, const vs_replay_options *options,
                       const vs_forecast *forecast, vs_run *run, vs_error *error)
{
    bool fits = true;
    bool fails = false;
    if (forecast->trace) {
        vs_plan plan;
        vs_status status = vs_plan_open(trace, options, &plan, error);
        if (status == VS_OK)
            status = replay_forecast(&plan, forecast->trace, &fits, &fails, error);
        vs_plan_close(&plan);
        VS_TRY(status);
    }
    vs_claims claims = vs_claims_of(forecast->coverage, run->spec.allocator, false);
    if (fits && claims.fits)
        return replace_note(run, VS_NOTE_REST_FITS, error);
    return fails && claims.fails ? replace_note(run, VS_NOTE_REST_FAILS, error) : VS_OK;
}

vs_status vs_note_rest_of_step(const vs_trace *trace, const vs_replay_options *options, vs_run *run,
                               vs_error *error)
{
    if (!(run->coverage & VS_COVERAGE_CUT_SHORT) || run->oom || !vs_equal(run->spec.device, "sim"))
        return VS_OK;
    vs_program program;
    vs_forecast forecast = {0};
    vs_status status =
        vs_program_open(&program, trace, trace->gpus.items[options->gpu_index], error);
    if (status == VS_OK)
        status = vs_make_forecast(&program, &forecast, error);
    if (status == VS_OK)
        status = judge(trace, options, &forecast, run, error);
    vs_trace_free(forecast.trace);
    vs_program_close(&program);
    return status;
}
