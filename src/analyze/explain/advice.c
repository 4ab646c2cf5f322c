/* Replays the program with one thing changed at a time, and keeps the changes that help.
 *
 * No changed policy can start from the recorded layout, so the baseline does not either: packing
 * the first blocks afresh would otherwise pass for a gain.
 */
#include <string.h>

#include "analyze/explain/state.h"
#include "analyze/fit/capacity_search.h"
#include "analyze/tune/search_space.h"
#include "replay/pool.h"

#define NOTABLE_GAIN (20 * VS_MIB) /* one ordinary large segment */

enum {
    NOTABLE_SHARE = 20, /* a gain in memory counts from one part in this many */
    EQUAL_SHARE = 30,   /* and two gains within one part in this many are alike */
    NOTABLE_SYNCS = 10  /* saved; they must also halve */
};

typedef struct trial {
    const vs_setting_set *set; /* NULL if the settings stay */
    unsigned edit;
    vs_trace *edited;
    vs_pass pass;
    vs_outcome outcome;
} trial;

typedef struct trials {
    vs_explain_state *state;
    bool has_failed;
    bool is_about_room; /* memory ran short, so what counts is the capacity needed, not the peak */
    vs_search_space space;
    VS_ARRAY(trial) trials; /* the baseline first */
    VS_ARRAY(trial *) kept; /* likewise */
} trials;

/* Setting up */

static vs_pass baseline_pass(const trials *testing)
{
    const vs_explain_state *state = testing->state;
    vs_plan likely = state->plan;
    vs_pass pass = likely.pass;
    state->explanation->advice_starts_afresh = pass.adopt;
    pass.adopt = pass.room_varies = false;
    const uint64_t *room =
        pass.limit && (!pass.capacity || pass.limit < pass.capacity) ? &pass.limit : &pass.capacity;
    state->explanation->advice_room = *room;
    state->explanation->advice_room_is_limit = room == &pass.limit;
    return pass;
}

static bool has_event(const vs_gpu *gpu, vs_event_kind kind)
{
    VS_EACH (event, &gpu->events) {
        if (event->kind == kind && (kind != VS_EVENT_EMPTY_CACHE || event->subject == 0))
            return true;
    }
    return false;
}

static bool would_change(const vs_gpu *gpu, unsigned edit)
{
    if (edit == VS_EDIT_MERGE_STREAMS) {
        VS_EACH (allocation, &gpu->allocations) {
            if (allocation->stream != gpu->allocations.items[0].stream)
                return true;
        }
        return false;
    }
    return has_event(gpu, edit == VS_EDIT_IMMEDIATE_FREES ? VS_EVENT_FREE_REQUESTED
                                                          : VS_EVENT_EMPTY_CACHE);
}

static vs_status plan_trials(trials *testing)
{
    vs_explain_state *state = testing->state;
    vs_pass baseline = baseline_pass(testing);
    /* A fraction of a card whose size is unknown cannot be confirmed. */
    const char *without =
        vs_pass_properties(&baseline).total_is_assumed ? "per_process_memory_fraction" : NULL;
    if (vs_is_bundled_torch(baseline.policy))
        VS_TRY(vs_space_open(&testing->space, &baseline, without, state->error));
    bool ok = VS_PUSH(&testing->trials, (trial){.pass = baseline});
    for (size_t i = 1; ok && i < testing->space.sets.count; i++) {
        trial changed = {.set = &testing->space.sets.items[i], .pass = baseline};
        changed.pass.policy = changed.set->policy;
        ok = VS_PUSH(&testing->trials, changed);
    }
    for (unsigned edit = 1; ok && vs_edit_name(edit); edit <<= 1) {
        if (would_change(state->gpu, edit))
            ok = VS_PUSH(&testing->trials, (trial){.edit = edit, .pass = baseline});
    }
    return ok ? VS_OK : vs_fail_no_memory(state->error);
}

/* Replaying */

/* The room is what is being measured, so a limit is lifted, unless garbage collection needs it. */
static vs_status find_min_capacity(const trials *testing, trial *own, uint64_t budget,
                                   vs_error *error)
{
    vs_pass pass = own->pass;
    if (!vs_policy_collects_garbage(pass.policy))
        pass.limit = 0;
    vs_capacity_search search;
    vs_status status = vs_search_open(&search, &pass, testing->state->explanation->floor, error);
    if (status == VS_OK && search.finishes)
        status = vs_search_continue(&search, VS_LOWEST_FIT, budget, error);
    if (status == VS_OK && search.finishes)
        own->outcome.min_capacity = vs_search_edge(&search, VS_LOWEST_FIT);
    vs_search_close(&search);
    return status;
}

static vs_status run_trial(void *context, size_t index, vs_error *error)
{
    const trials *testing = context;
    trial *own = &testing->trials.items[index];
    if (own->edit) {
        VS_TRY(vs_trace_edit(own->pass.trace, own->edit, &own->edited, error));
        own->pass.trace = own->edited;
        own->pass.gpu = own->edited->gpus.items[testing->state->options->replay.gpu_index];
    }
    vs_pass_result result;
    vs_status status = vs_pass_run(&own->pass, &result, error);
    own->outcome = (vs_outcome){result.oom, result.metrics.peak_reserved, result.metrics.syncs};
    vs_pass_result_clear(&result);
    if (status != VS_OK || !testing->is_about_room || (own->outcome.oom && index > 0))
        return status;
    return find_min_capacity(testing, own, VS_BUDGET_QUICK, error);
}

/* The capacities that are shown are those that `fit` finds. */
static vs_status refine_trial(void *context, size_t index, vs_error *error)
{
    const trials *testing = context;
    return find_min_capacity(testing, testing->kept.items[index], VS_BUDGET_LOWEST_FIT, error);
}

/* Judging */

static uint64_t memory_of(const trials *testing, const trial *own)
{
    if (!testing->is_about_room)
        return own->outcome.peak_reserved;
    return own->outcome.min_capacity ? own->outcome.min_capacity : VS_SIZE_LIMIT;
}

static bool is_notably_less(uint64_t size, uint64_t other)
{
    return vs_subtract_saturating(other, size) > vs_max(NOTABLE_GAIN, other / NOTABLE_SHARE);
}

static bool saves_syncs(const trial *own, const trial *other)
{
    uint64_t syncs = own->outcome.syncs;
    return other->outcome.syncs >= syncs + vs_max(syncs, NOTABLE_SYNCS);
}

static bool helps(const trials *testing, const trial *changed)
{
    const trial *baseline = &testing->trials.items[0];
    if (changed->outcome.oom || baseline->outcome.oom)
        return !changed->outcome.oom;
    uint64_t before = memory_of(testing, baseline);
    uint64_t after = memory_of(testing, changed);
    if (is_notably_less(after, before))
        return true;
    /* With room to spare, syncs come from the program's own flushes, and no setting is the cure. */
    bool syncs_count = !testing->has_failed && (changed->edit || testing->is_about_room);
    return syncs_count && saves_syncs(changed, baseline) && !is_notably_less(before, after);
}

static bool is_preferable(const trials *testing, const trial *a, const trial *b)
{
    if (saves_syncs(a, b) || saves_syncs(b, a))
        return saves_syncs(a, b);
    return vs_space_complexity(&testing->space, a->set) <
           vs_space_complexity(&testing->space, b->set);
}

/* Of those that save about the most: the cheaper, the simpler, the earlier on the space. */
static trial *choose_setting(const trials *testing)
{
    uint64_t least = UINT64_MAX;
    VS_EACH (own, &testing->trials) {
        if (own->set && helps(testing, own))
            least = vs_min(least, memory_of(testing, own));
    }
    trial *best = NULL;
    VS_EACH (own, &testing->trials) {
        if (own->set && helps(testing, own) &&
            memory_of(testing, own) - least <= least / EQUAL_SHARE &&
            (!best || is_preferable(testing, own, best)))
            best = own;
    }
    return best;
}

/* The baseline, the best setting, and every edit that helps. */
static bool keep_helpful(trials *testing)
{
    trial *best = choose_setting(testing);
    bool ok = VS_PUSH(&testing->kept, testing->trials.items);
    ok = ok && (!best || VS_PUSH(&testing->kept, best));
    VS_EACH (own, &testing->trials)
        ok = ok && (!own->edit || !helps(testing, own) || VS_PUSH(&testing->kept, own));
    return ok;
}

/* Best first; among equals a setting, which is the easier to try, stays ahead. */
static void sort_kept(trials *testing)
{
    trial **kept = testing->kept.items;
    for (size_t i = 2; i < testing->kept.count; i++) {
        trial *own = kept[i];
        size_t place = i;
        for (; place > 1 && memory_of(testing, own) < memory_of(testing, kept[place - 1]); place--)
            kept[place] = kept[place - 1];
        kept[place] = own;
    }
}

static bool publish(const trials *testing)
{
    vs_explanation *explanation = testing->state->explanation;
    explanation->changes_tried = testing->trials.count - 1;
    explanation->advice = vs_zeroed(testing->kept.count, sizeof *explanation->advice);
    for (size_t i = 1; explanation->advice && i < testing->kept.count; i++) {
        const trial *own = testing->kept.items[i];
        if (!helps(testing, own))
            continue;
        vs_advice *advice = &explanation->advice[explanation->advice_count++];
        *advice = (vs_advice){own->set ? strdup(own->set->policy->settings) : NULL, own->edit,
                              testing->trials.items[0].outcome, own->outcome};
        if (own->set && !advice->conf)
            return false;
    }
    return explanation->advice != NULL;
}

static vs_status advise(trials *testing)
{
    const vs_workers *workers = &testing->state->options->workers;
    vs_error *error = testing->state->error;
    VS_TRY(plan_trials(testing));
    VS_TRY(vs_for_each(workers, testing->trials.count, run_trial, testing, error));
    if (!keep_helpful(testing))
        return vs_fail_no_memory(error);
    if (testing->is_about_room && testing->kept.count > 1)
        VS_TRY(vs_for_each(workers, testing->kept.count, refine_trial, testing, error));
    sort_kept(testing);
    return publish(testing) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_find_advice(vs_explain_state *state)
{
    const vs_explanation *explanation = state->explanation;
    bool is_full = explanation->diagnosis == VS_DIAGNOSIS_FULL;
    if (state->options->skips_advice || state->gpu->events.count == 0 ||
        (is_full && !explanation->failure.survived))
        return VS_OK;
    trials testing = {.state = state};
    testing.has_failed =
        state->whole.oom || (explanation->diagnosis != VS_DIAGNOSIS_OK && !is_full);
    testing.is_about_room = testing.has_failed || state->whole.metrics.retries > 0;
    vs_status status = advise(&testing);
    VS_EACH (own, &testing.trials)
        vs_trace_free(own->edited);
    free(testing.trials.items);
    free(testing.kept.items);
    vs_space_close(&testing.space);
    return status;
}
