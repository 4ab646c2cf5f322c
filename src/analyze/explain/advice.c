/* The recommended setting and the what-ifs, as far as they help notably. */
#include "analyze/explain/state.h"
#include "analyze/recommend/recommend.h"
#include "replay/pool.h"

#define NOTABLE_GAIN (20 * VS_MIB) /* one ordinary large segment */

enum {
    NOTABLE_SHARE = 20, /* a gain in memory counts from one part in this many */
    NOTABLE_SYNCS = 10  /* saved; they must also halve */
};

typedef struct what_if {
    unsigned edit;
    vs_trial trial;
} what_if;

typedef struct advisor {
    vs_explain_state *state;
    vs_recommender recommender;
    VS_ARRAY(what_if) what_ifs;
} advisor;

/* cuDNN's trials and the capture of a graph flush the cache themselves, and a graph, FSDP and DDP
 * choose their own streams. */
static bool is_up_to_the_user(const vs_explain_state *state, unsigned edit)
{
    if (state->gpu->pools.count > 1)
        return edit == VS_EDIT_IMMEDIATE_FREES;
    if (edit == VS_EDIT_NO_EMPTY_CACHE)
        return !vs_gpu_has_mode(state->gpu, VS_MODE_OPTIONAL);
    return state->explanation->roles[VS_ROLE_COMMUNICATION].most == 0;
}

static bool would_change(const vs_gpu *gpu, unsigned edit)
{
    VS_EACH (event, &gpu->events) {
        if (edit == VS_EDIT_MERGE_STREAMS && vs_event_names_allocation(event) &&
            gpu->allocations.items[event->subject].stream != gpu->allocations.items[0].stream)
            return true;
        if (edit == VS_EDIT_IMMEDIATE_FREES && event->kind == VS_EVENT_FREE_REQUESTED)
            return true;
        if (edit == VS_EDIT_NO_EMPTY_CACHE && event->kind == VS_EVENT_EMPTY_CACHE &&
            !event->subject)
            return true;
    }
    return false;
}

static vs_status try_what_if(void *context, size_t index, vs_error *error)
{
    const advisor *work = context;
    what_if *own = &work->what_ifs.items[index];
    return vs_try_edit(&work->recommender, own->edit, &own->trial, error);
}

/* 0 is unknown. */
static bool is_notably_less(uint64_t size, uint64_t other)
{
    return size &&
           vs_subtract_saturating(other, size) > vs_max(NOTABLE_GAIN, other / NOTABLE_SHARE);
}

static bool helps(const vs_trial *changed, const vs_trial *current)
{
    if (!changed->gets_through || !current->gets_through)
        return changed->gets_through;
    const vs_metrics *before = &current->metrics;
    const vs_metrics *after = &changed->metrics;
    bool saves_syncs = before->syncs >= after->syncs + vs_max(after->syncs, NOTABLE_SYNCS);
    return is_notably_less(changed->min_capacity, current->min_capacity) ||
           is_notably_less(after->peak_reserved, before->peak_reserved) ||
           (saves_syncs && !is_notably_less(before->peak_reserved, after->peak_reserved));
}

static vs_outcome outcome_of(const vs_trial *trial)
{
    return (vs_outcome){vs_verdict_of(trial->claims, trial->gets_through),
                        trial->metrics.peak_reserved, trial->metrics.syncs, trial->min_capacity};
}

/* The setting comes first, as it is the easiest to try. */
static bool publish(const advisor *work)
{
    const vs_recommender *recommender = &work->recommender;
    const vs_trial *current = &recommender->trials.items[VS_CURRENT];
    size_t best = recommender->shown[0];
    const vs_trial *chosen = &recommender->trials.items[best];
    vs_explanation *explanation = work->state->explanation;
    explanation->terms = recommender->terms;
    work->state->nothing_fits = current->claims.fails && !chosen->gets_through;
    explanation->changes_tried = recommender->trials.count - 1 + work->what_ifs.count;
    vs_advice *next = explanation->advice = vs_zeroed(work->what_ifs.count + 1, sizeof *next);
    if (!next)
        return false;
    if (best != VS_CURRENT && current->claims.fails && helps(chosen, current)) {
        *next = (vs_advice){vs_space_conf(&recommender->space, best), 0, outcome_of(current),
                            outcome_of(chosen)};
        if (!next++->conf)
            return false;
    }
    VS_EACH (own, &work->what_ifs) {
        if (helps(&own->trial, current))
            *next++ = (vs_advice){NULL, own->edit, outcome_of(current), outcome_of(&own->trial)};
    }
    explanation->advice_count = (size_t)(next - explanation->advice);
    return true;
}

static vs_status advise(advisor *work, vs_error *error)
{
    const vs_explain_state *state = work->state;
    VS_TRY(vs_recommend(&work->recommender, state->trace, &state->forecast, state->replay, NULL,
                        state->workers, error));
    bool has_baseline = work->recommender.trials.items[VS_CURRENT].claims.fails;
    for (unsigned edit = 1; has_baseline && vs_edit_name(edit); edit <<= 1) {
        if (is_up_to_the_user(state, edit) && would_change(state->gpu, edit) &&
            !VS_PUSH(&work->what_ifs, (what_if){edit}))
            return vs_fail_no_memory(error);
    }
    VS_TRY(vs_for_each(state->workers, work->what_ifs.count, try_what_if, work, error));
    return publish(work) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_find_advice(vs_explain_state *state)
{
    const vs_explanation *explanation = state->explanation;
    if (state->options->skips_advice || !state->claims.answers ||
        explanation->failure.outlook == VS_OUTLOOK_SHRINK)
        return VS_OK;
    advisor work = {state};
    vs_status status = advise(&work, state->error);
    free(work.what_ifs.items);
    vs_recommender_close(&work.recommender);
    return status;
}
