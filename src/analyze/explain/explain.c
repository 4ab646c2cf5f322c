#include "analyze/explain/explain.h"

#include "analyze/explain/message.h"
#include "analyze/explain/state.h"
#include "analyze/fit/setup.h"
#include "base/number.h"
#include "base/text.h"
#include "import/message/log.h"
#include "model/notes.h"
#include "model/run.h"
#include "program/frames.h"
#include "program/sites.h"

static vs_status replay_whole(vs_explain_state *state)
{
    vs_replay_options options = *state->replay;
    options.device = NULL;
    options.touch = false;
    VS_TRY(vs_plan_open(state->trace, &options, &state->plan, state->error));
    vs_pass pass = state->plan.pass;
    pass.reserved_only = true;
    pass.keep = VS_KEEP_CALLS | (state->gpu->failure_count ? VS_KEEP_PLACEMENTS : 0);
    VS_TRY(vs_pass_run(&pass, &state->whole, state->error));
    return vs_plan_replay(&state->plan, &state->explanation->run, state->error);
}

/* What was measured outside the allocator says nothing of a card that the caller made up. */
static uint64_t find_outside(const vs_explain_state *state)
{
    const vs_conditions *given = &state->replay->conditions;
    uint64_t capacity = state->plan.pass.capacity;
    bool capacity_is_known = capacity && (!state->plan.limit_inferred ||
                                          capacity == state->gpu->facts[VS_FACT_CAPACITY_HIGH]);
    if (given->total_memory && capacity_is_known)
        return vs_subtract_saturating(given->total_memory, capacity);
    return given->capacity ? 0 : state->gpu->facts[VS_FACT_OUTSIDE];
}

static vs_status find_claims(vs_explain_state *state)
{
    const vs_run_spec *spec = &state->explanation->run->spec;
    VS_TRY(vs_make_forecast(&state->program, &state->forecast, state->error));
    unsigned coverage = state->forecast.coverage;
    state->claims = vs_claims_of(coverage, spec->allocator, spec->recorded_start);
    if (coverage & VS_COVERAGE_REST_IS_KNOWN &&
        !vs_note_known_rest(state->explanation->run, &state->forecast))
        return vs_fail_no_memory(state->error);
    state->explanation->doubt = state->claims.answers ? state->claims.reason : NULL;
    for (uint32_t i = 0; state->gpu->failure_count && i < state->gpu->events.count; i++) {
        const vs_event *event = &state->gpu->events.items[i];
        state->explanation->caught += event->kind == VS_EVENT_FAILED && vs_event_is_needed(event) &&
                                      i != state->gpu->final_failure;
    }
    return VS_OK;
}

/* Advice on a recording that ends in a failure rests on the steps up to there. */
static bool note_later_steps(const vs_explain_state *state)
{
    const vs_explanation *explanation = state->explanation;
    const vs_forecast *forecast = &state->forecast;
    bool advises = explanation->advice_count || explanation->paged.is_made;
    return !advises || !(forecast->coverage & VS_COVERAGE_REST_IS_KNOWN) ||
           vs_run_has_note(explanation->run, forecast->note) ||
           vs_run_add_note(explanation->run, "%s", forecast->note);
}

static bool note_autotuning(const vs_explain_state *state)
{
    const vs_explanation *explanation = state->explanation;
    uint64_t bytes = 0;
    for (size_t i = 0; i < explanation->block_count; i++) {
        uint32_t allocation = state->layout.blocks.items[i].allocation;
        if (explanation->blocks[i].state == VS_BLOCK_LIVE && allocation != VS_NONE &&
            vs_caller_of(&state->program, allocation)->flags & VS_FRAME_AUTOTUNES)
            bytes += explanation->blocks[i].requested;
    }
    return bytes == 0 ||
           vs_run_add_note(explanation->run,
                           "torch.compile holds %s here to time its kernels. A run with a warm "
                           "compile cache skips that, and needs less here: record a second run.",
                           VS_SIZE(bytes));
}

static vs_status explain(vs_explain_state *state)
{
    vs_explanation *explanation = state->explanation;
    VS_TRY(vs_program_open(&state->program, state->trace, state->gpu, state->error));
    vs_demand_peak floor = state->program.floor;
    *explanation = (vs_explanation){.gpu = state->gpu->number,
                                    .recorded_peak = state->gpu->facts[VS_FACT_PEAK_RESERVED],
                                    .floor = floor.bytes,
                                    .floor_event = vs_subtract_saturating(floor.events_done, 1)};
    if (state->trace->platform == VS_PLATFORM_ASCEND)
        return VS_OK;
    VS_TRY(replay_whole(state));
    VS_TRY(find_claims(state));
    explanation->outside = find_outside(state);
    explanation->usual_context = state->plan.pass.profile.context_overhead;

    VS_TRY(vs_find_moment(state));
    VS_TRY(vs_break_down(state));
    VS_TRY(vs_find_holders(state));
    VS_TRY(vs_diagnose(state));
    VS_TRY(vs_find_growth(state));
    VS_TRY(vs_find_outline(state));
    vs_weigh_failure(state);
    VS_TRY(vs_find_advice(state));
    vs_settle_outlook(state);
    if (!note_later_steps(state) || !note_autotuning(state))
        return vs_fail_no_memory(state->error);
    return vs_find_best_case(state);
}

static vs_status explain_gpu(const vs_batch_item *item, const vs_explain_options *options,
                             const vs_peers *peers, vs_explanation **explanation, vs_error *error)
{
    *explanation = calloc(1, sizeof **explanation);
    if (!*explanation)
        return vs_fail_no_memory(error);
    vs_explain_state state = {.options = options,
                              .replay = &item->options,
                              .peers = peers,
                              .workers = &item->workers,
                              .trace = item->trace,
                              .gpu = item->trace->gpus.items[item->options.gpu_index],
                              .failed_event = VS_NONE,
                              .explanation = *explanation,
                              .error = error};
    vs_status status = explain(&state);
    vs_layout_clear(&state.layout);
    vs_pass_result_clear(&state.whole);
    vs_plan_close(&state.plan);
    vs_program_close(&state.program);
    vs_trace_free(state.forecast.trace);
    if (status != VS_OK) {
        vs_explanation_free(*explanation);
        *explanation = NULL;
    }
    return status;
}

vs_status vs_explain_gpu(const vs_batch_item *item, const vs_explain_options *options,
                         vs_explanation **explanation, vs_error *error)
{
    return explain_gpu(item, options, NULL, explanation, error);
}

void vs_explanation_free(vs_explanation *explanation)
{
    if (!explanation)
        return;
    vs_run_free(explanation->run);
    vs_site_clear(&explanation->failure.site);
    vs_site_clear(&explanation->growth.site);
    vs_site_clear(&explanation->growth.origin);
    vs_free_holders(explanation);
    for (size_t i = 0; i < explanation->advice_count; i++)
        vs_advice_clear(&explanation->advice[i]);
    free(explanation->segments);
    free(explanation->blocks);
    free(explanation->advice);
    free(explanation);
}

/* A batch */

typedef struct explain_task {
    const vs_explain_options *options;
    const vs_peers *peers;
    vs_explanations *all;
    vs_error failure; /* the last, or the first that is no bad input */
} explain_task;

static vs_status run_item(void *context, const vs_batch_item *item, void **result, vs_error *error)
{
    const explain_task *task = context;
    vs_explanation *explanation;
    vs_status status = explain_gpu(item, task->options, task->peers, &explanation, error);
    *result = explanation;
    return status;
}

static void discard(void *result)
{
    vs_explanation_free(result);
}

static vs_status collect(void *context, const vs_batch_item *item, void *result, vs_error *error)
{
    vs_explanations *all = ((explain_task *)context)->all;
    all->gpu_count = item->gpu_count;
    if (VS_PUSH(all, result))
        return VS_OK;
    discard(result);
    return vs_fail_no_memory(error);
}

/* A failure or a mark usually belongs to one GPU of several; the others are passed over. */
static void pass_over(void *context, const vs_error *error)
{
    explain_task *task = context;
    if (task->failure.status != VS_OK && task->failure.status != VS_BAD_INPUT)
        return;
    task->failure = *error;
    if (!vs_notes_append(&task->all->notes, &task->all->note_count, strdup(error->message)))
        (void)vs_fail_no_memory(&task->failure);
}

static vs_status explain_batch(vs_batch batch, explain_task *task, vs_error *error)
{
    if (task->options->at != VS_AT_DEFAULT) {
        batch.on_failure = pass_over;
        batch.context = task;
    }
    VS_TRY(vs_batch_run(&batch, &(vs_batch_task){run_item, collect, discard, task}, error));
    if (task->failure.status == VS_OK || (task->failure.status == VS_BAD_INPUT && task->all->count))
        return VS_OK;
    *error = task->failure;
    return error->status;
}

static vs_status explain_input(vs_batch batch, explain_task *task, vs_error *error)
{
    VS_TRY(vs_check_one_input(&batch, "explain", 1, error));
    if (!task->all || !vs_replace_text(&task->all->trace, vs_input_name(batch.inputs)))
        return vs_fail_no_memory(error);
    if (batch.inputs->trace || batch.inputs->label)
        return explain_batch(batch, task, error);
    vs_trace *trace;
    VS_TRY(vs_batch_check(&batch, error));
    VS_TRY(vs_open_explained(&batch, task->options, &task->all->log, &trace, error));
    batch.inputs = &(vs_input){.trace = trace};
    vs_status status = trace ? explain_batch(batch, task, error) : VS_OK;
    vs_trace_free(trace);
    return status;
}

vs_status vs_explain_with_peers(const vs_batch *batch, const vs_explain_options *options,
                                const vs_peers *peers, vs_explanations **explanations,
                                vs_error *error)
{
    explain_task task = {options, peers, calloc(1, sizeof(vs_explanations))};
    vs_status status = explain_input(*batch, &task, error);
    *explanations = status == VS_OK ? task.all : NULL;
    if (status != VS_OK)
        vs_explanations_free(task.all);
    return status;
}

vs_status vs_explain(const vs_batch *batch, const vs_explain_options *options,
                     vs_explanations **explanations, vs_error *error)
{
    return vs_explain_with_peers(batch, options, NULL, explanations, error);
}

void vs_explanations_free(vs_explanations *explanations)
{
    if (!explanations)
        return;
    VS_EACH (explanation, explanations)
        vs_explanation_free(*explanation);
    vs_notes_free(explanations->notes, explanations->note_count);
    vs_log_free(explanations->log);
    free(explanations->items);
    free(explanations->trace);
    free(explanations);
}
