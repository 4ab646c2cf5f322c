/* The plan: the recommended setting, then what-ifs from the cheapest to the dearest, as far as they
 * help in a replay. Those that cost time or GPUs are tried only where no setting will do. */
#include "analyze/explain/state.h"
#include "analyze/recommend/peers.h"
#include "base/text.h"
#include "program/sites.h"
#include "remedy/what_if.h"
#include "replay/pool.h"

enum {
    NOTABLE_SYNCS = 10, /* saved; they must also halve */
    FEWEST_OWN_FLUSHES = 3,
    SPARE_SHARE = 5, /* less than one part in this many is little to spare */
    MOST_GPUS = 8,
    MOST_ADVICE = 4
};

/* Some what-ifs, under one set of settings. */
typedef struct change {
    size_t set;
    vs_advice advice;
    vs_trial trial;
} change;

typedef struct advisor {
    vs_explain_state *state;
    vs_recommender recommender;
    bool needs_remedy; /* the need is known, and no setting meets it */
    VS_ARRAY(change) changes;
} advisor;

/* What to try */

/* cuDNN's trials and the capture of a graph flush the cache themselves, and a trainer does as it
 * starts and ends. A graph, FSDP and DDP choose their own streams. */
static bool is_up_to_the_user(const vs_explain_state *state, unsigned edit)
{
    const vs_gpu *gpu = state->gpu;
    bool has_graphs = gpu->pools.count > 1;
    if (edit == VS_EDIT_MERGE_STREAMS || edit == VS_EDIT_IMMEDIATE_FREES)
        return state->explanation->roles[VS_ROLE_COMMUNICATION].most == 0 &&
               (!has_graphs || edit == VS_EDIT_IMMEDIATE_FREES);
    if (edit != VS_EDIT_NO_EMPTY_CACHE)
        return true;
    size_t flushes = 0;
    VS_EACH (event, &gpu->events)
        flushes += event->kind == VS_EVENT_EMPTY_CACHE;
    return flushes >= FEWEST_OWN_FLUSHES && !has_graphs && !vs_gpu_has_mode(gpu, VS_MODE_OPTIONAL);
}

static bool is_worth_trying(const advisor *work, unsigned edit)
{
    const vs_trial *current = &work->recommender.trials.items[VS_CURRENT];
    uint64_t floor = work->state->forecast.floor;
    if (edit == VS_EDIT_PREALLOCATE)
        return current->claims.fits &&
               work->state->explanation->failure.outlook != VS_OUTLOOK_SHRINK &&
               (!current->gets_through || current->metrics.peak_reserved > floor + floor / 2);
    return (edit < VS_EDIT_PREALLOCATE || work->needs_remedy) &&
           is_up_to_the_user(work->state, edit);
}

/* Alone, and where a remedy is needed, with the best setting too. */
static bool add_change(advisor *work, unsigned edits)
{
    size_t best = work->recommender.shown[0];
    return VS_PUSH(&work->changes, (change){VS_CURRENT, {.edit = edits}}) &&
           (!work->needs_remedy || best == VS_CURRENT ||
            VS_PUSH(&work->changes, (change){best, {.edit = edits}}));
}

static vs_status list_changes(advisor *work, vs_error *error)
{
    unsigned so_far = 0; /* the remedies that hold less */
    bool ok = true;
    const vs_what_if *what_if;
    for (size_t i = 0; ok && (what_if = vs_what_if_at(i)); i++) {
        unsigned edit = what_if->edit;
        vs_obstacle obstacle = {0};
        if (!is_worth_trying(work, edit))
            continue;
        VS_TRY(vs_check_what_if(what_if, &work->state->program, &obstacle, error));
        if (obstacle.reason)
            continue;
        for (unsigned gpus = 2; ok && edit == VS_EDIT_SHARD && gpus <= MOST_GPUS; gpus *= 2)
            ok = add_change(work, VS_EDIT_SHARD_OVER(gpus));
        ok = ok && (edit == VS_EDIT_SHARD || add_change(work, edit));
        if (!work->needs_remedy || edit < VS_EDIT_FREE_EARLIER || edit == VS_EDIT_PREALLOCATE)
            continue;
        edit = edit == VS_EDIT_SHARD ? VS_EDIT_SHARD_OVER(MOST_GPUS) : edit;
        ok = ok && (!so_far || add_change(work, so_far | edit));
        so_far |= edit;
    }
    return ok ? VS_OK : vs_fail_no_memory(error);
}

/* Trying */

/* Takes over `text`. */
static void join(vs_buffer *all, const char *separator, char *text)
{
    all->failed |= !text;
    vs_buffer_printf(all, "%s%s", all->count ? separator : "", text ? text : "");
    free(text);
}

static bool describe(vs_advice *advice, const vs_trace *edited, const vs_gpu *gpu)
{
    vs_buffer premise = {0};
    vs_buffer cost = {0};
    vs_buffer code = {0};
    const vs_what_if *what_if;
    for (size_t i = 0; (what_if = vs_what_if_at(i)); i++) {
        if (!(advice->edit & what_if->edit))
            continue;
        join(&premise, ", and ", vs_what_if_premise(what_if, edited, gpu));
        join(&cost, "; ", strdup(what_if->cost));
        join(&code, "\n", vs_what_if_code(what_if, edited, gpu));
    }
    advice->premise = vs_buffer_take(&premise);
    advice->cost = vs_buffer_take(&cost);
    advice->code = vs_buffer_take(&code);
    return advice->premise && advice->cost && advice->code;
}

/* A what-if whose effect the trace cannot show is passed over. */
static vs_status try_change(void *context, size_t index, vs_error *error)
{
    const advisor *work = context;
    const vs_setup *setup = &work->recommender.setup;
    change *own = &work->changes.items[index];
    vs_trace *edited;
    vs_status status = vs_trace_edit(setup->pass.trace, own->advice.edit, &edited, error);
    if (status != VS_OK)
        return status == VS_BAD_INPUT ? VS_OK : status;
    status = describe(&own->advice, edited, edited->gpus.items[setup->gpu_index])
                 ? vs_try_edited(&work->recommender, own->set, edited, &own->trial, error)
                 : vs_fail_no_memory(error);
    vs_trace_free(edited);
    return status;
}

/* Judging */

/* A peak that cuDNN's trial workspaces may set is only what was there to take. */
static bool helps(const advisor *work, const vs_trial *changed)
{
    const vs_trial *current = &work->recommender.trials.items[VS_CURRENT];
    if (!changed->gets_through || !current->gets_through)
        return changed->gets_through;
    const vs_metrics *before = &current->metrics;
    const vs_metrics *after = &changed->metrics;
    const vs_explanation *explanation = work->state->explanation;
    bool peak_counts = !vs_gpu_has_mode(work->state->gpu, VS_MODE_OPTIONAL) ||
                       explanation->breakdown[VS_SHARE_LIVE] <= explanation->floor;
    bool saves_syncs = before->syncs >= after->syncs + vs_max(after->syncs, NOTABLE_SYNCS);
    return vs_is_notably_less(changed->min_capacity, current->min_capacity) ||
           (peak_counts && vs_is_notably_less(after->peak_reserved, before->peak_reserved)) ||
           (saves_syncs && !vs_is_notably_less(before->peak_reserved, after->peak_reserved));
}

static vs_status try_helpful_on_peers(advisor *work, vs_error *error)
{
    const vs_recommender *recommender = &work->recommender;
    VS_ARRAY(vs_proposal) proposals = {0};
    bool ok = true;
    VS_EACH (own, &work->changes) {
        const vs_loaded_policy *policy =
            own->set == VS_CURRENT ? NULL : recommender->space.sets.items[own->set].policy;
        if (ok && helps(work, &own->trial))
            ok = VS_PUSH(&proposals, (vs_proposal){policy, own->advice.edit, &own->trial});
    }
    vs_status status = ok ? vs_try_on_peers(recommender, proposals.items, proposals.count, error)
                          : vs_fail_no_memory(error);
    free(proposals.items);
    return status;
}

/* Whether a part of the change, or the same on fewer GPUs, is advised already. */
static bool is_overdone(const vs_explanation *explanation, const change *own)
{
    for (size_t i = 0; i < explanation->advice_count; i++) {
        const vs_advice *earlier = &explanation->advice[i];
        unsigned flags = earlier->edit & (2 * VS_EDIT_SHARD - 1);
        if (flags && (own->advice.edit & flags) == flags)
            return true;
    }
    return false;
}

/* Takes over the texts of `advice`. */
static bool add_advice(const advisor *work, size_t set, vs_advice *advice, const vs_trial *trial)
{
    vs_explanation *explanation = work->state->explanation;
    vs_advice *added = &explanation->advice[explanation->advice_count++];
    *added = *advice;
    *advice = (vs_advice){0};
    added->before = vs_outcome_of(&work->recommender.trials.items[VS_CURRENT]);
    added->after = vs_outcome_of(trial);
    added->conf = set == VS_CURRENT ? NULL : vs_space_conf(&work->recommender.space, set);
    if (added->edit & VS_EDIT_FREE_EARLIER &&
        !vs_find_stale_line(&work->state->trace->stacks, &work->state->program, &added->stale_site,
                            &added->stale_bytes))
        return false;
    return set == VS_CURRENT || added->conf;
}

static bool publish(advisor *work)
{
    const vs_recommender *recommender = &work->recommender;
    size_t best = recommender->shown[0];
    const vs_trial *chosen = &recommender->trials.items[best];
    vs_explanation *explanation = work->state->explanation;
    explanation->terms = recommender->terms;
    explanation->changes_tried = recommender->trials.count - 1 + work->changes.count;
    explanation->advice = vs_zeroed(MOST_ADVICE, sizeof(vs_advice));
    bool ok = explanation->advice != NULL;
    if (ok && best != VS_CURRENT && recommender->trials.items[VS_CURRENT].claims.fails &&
        helps(work, chosen))
        ok = add_advice(work, best, &(vs_advice){0}, chosen);
    VS_EACH (own, &work->changes) {
        if (ok && explanation->advice_count < MOST_ADVICE && helps(work, &own->trial) &&
            !is_overdone(explanation, own))
            ok = add_advice(work, own->set, &own->advice, &own->trial);
    }
    return ok;
}

static vs_status advise(advisor *work, vs_error *error)
{
    vs_explain_state *state = work->state;
    vs_explanation *explanation = state->explanation;
    const vs_recommender *recommender = &work->recommender;
    VS_TRY(vs_recommend(&work->recommender, state->trace, &state->forecast, state->replay, NULL,
                        state->peers, state->workers, error));
    if (recommender->trials.items[VS_CURRENT].claims.fails) {
        state->nothing_fits = !recommender->trials.items[recommender->shown[0]].gets_through;
        explanation->program.next_step_fails = state->forecast.trace && !explanation->run->oom &&
                                               state->gpu->final_failure == VS_NONE &&
                                               !recommender->trials.items[VS_CURRENT].gets_through;
        work->needs_remedy = state->nothing_fits &&
                             (explanation->failure.needs || explanation->program.next_step_fails);
        VS_TRY(list_changes(work, error));
    }
    VS_TRY(vs_for_each(state->workers, work->changes.count, try_change, work, error));
    VS_TRY(try_helpful_on_peers(work, error));
    return publish(work) ? vs_consider_paged(state, recommender) : vs_fail_no_memory(error);
}

void vs_advice_clear(vs_advice *advice)
{
    free(advice->conf);
    free(advice->premise);
    free(advice->cost);
    free(advice->code);
    vs_site_clear(&advice->stale_site);
}

/* A first step that fails with little to spare has more to come, and the second needs more again.
 * A setting would only get it a few requests further. */
static bool is_full_in_first_step(const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    vs_phase phase = explanation->program.phase;
    return explanation->diagnosis != VS_DIAGNOSIS_OK && !failure->survived && !failure->needs &&
           explanation->program.steps == 0 && phase >= VS_PHASE_FORWARD &&
           phase <= VS_PHASE_OPTIMIZER &&
           failure->least_need > failure->bound_high - failure->bound_high / SPARE_SHARE;
}

/* No replay can show a cure for a leak, or for a need that is too large and otherwise unknown. */
vs_status vs_find_advice(vs_explain_state *state)
{
    const vs_explanation *explanation = state->explanation;
    if (state->options->skips_advice || !state->claims.answers ||
        is_full_in_first_step(explanation) ||
        (explanation->failure.outlook == VS_OUTLOOK_SHRINK &&
         (!explanation->failure.needs || vs_growth_leaks(&explanation->growth))))
        return VS_OK;
    advisor work = {state};
    vs_status status = advise(&work, state->error);
    VS_EACH (own, &work.changes)
        vs_advice_clear(&own->advice);
    free(work.changes.items);
    vs_recommender_close(&work.recommender);
    return status;
}
