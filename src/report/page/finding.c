/* The sentence that a group opens with, and the few that support it. */
#include "model/claims.h"
#include "report/page/sections.h"

/* The sentences are built as a document, like those of the views that a page quotes. */
typedef struct sentences {
    const vs_section_context *context;
    vs_document words;
} sentences;

static void say_name(sentences *text, const vs_run *run)
{
    vs_buffer name = {0};
    vs_append_run_name(&name, text->context, run);
    vs_say_more(&text->words, "%s", vs_buffer_text(&name));
    text->words.failed |= name.failed;
    vs_buffer_clear(&name);
}

static const vs_explanation *explanation_of(const sentences *text, const vs_run *run)
{
    const vs_run_detail *detail = vs_detail_of(text->context->group, run);
    return detail ? detail->explanation : NULL;
}

static uint64_t peak(const vs_run *run)
{
    return run->metrics.peak_reserved;
}

static vs_short_text change_share(const vs_run *before, const vs_run *after)
{
    return vs_amount_of_change(peak(before), peak(after));
}

/* One run */

static void say_failure(sentences *text, const vs_run *run)
{
    static const char *const reasons[] = {
        [VS_DIAGNOSIS_FULL] = " because its live tensors fill the memory",
        [VS_DIAGNOSIS_FRAGMENTED] = " through fragmentation",
        [VS_DIAGNOSIS_HELD_ELSEWHERE] = " because the memory is held elsewhere",
        [VS_DIAGNOSIS_OK] = "",
        [VS_DIAGNOSIS_UNEXPLAINED] = "",
        [VS_DIAGNOSIS_UNKNOWN] = " in the replay",
    };
    const vs_explanation *explanation = explanation_of(text, run);
    const char *reason = explanation ? reasons[explanation->diagnosis] : "";
    vs_say(&text->words, VS_PART_FINDING, "%s runs out of memory%s%s", vs_name_of_run(run),
           *reason && explanation->diagnosis != VS_DIAGNOSIS_UNKNOWN &&
                   !explanation->failure.certain
               ? ", most likely"
               : "",
           reason);
}

static void say_request(sentences *text, const vs_run *run)
{
    vs_say(&text->words, VS_PART_TEXT,
           "A request for %s fails at event %s of %s, with %s reserved and %s allocated.",
           VS_SIZE(run->oom_size), VS_COUNT(run->oom_event), VS_COUNT(run->events),
           VS_SIZE(run->metrics.final_reserved), VS_SIZE(run->metrics.final_allocated));
}

static void say_prediction(sentences *text, const vs_run *run, const vs_run *simulated)
{
    vs_say(&text->words, VS_PART_FINDING, "On the GPU %s reserves %s at its peak",
           vs_name_of_run(run), VS_SIZE(peak(run)));
    if (peak(run) == peak(simulated))
        vs_say_more(&text->words, ", exactly as simulated.");
    else
        vs_say_more(&text->words, ", against %s simulated.", VS_SIZE(peak(simulated)));
}

/* Policies on one trace */

/* The setting that `explain` and `tune` recommend for the first run; NULL if there is none. Its
 * line for a shell is made of settings that have just been replayed, and never of a database's
 * text. */
static const vs_advice *setting_for(const vs_explanation *explanation)
{
    return explanation && explanation->advice_count && !explanation->advice->edit
               ? explanation->advice
               : NULL;
}

/* The headline is that of `explain`. */
static void say_opening(sentences *text, const vs_run *base)
{
    const vs_explanation *explanation = explanation_of(text, base);
    const vs_advice *setting = setting_for(explanation);
    vs_document *words = &text->words;
    if (explanation)
        vs_say_verdict(words, explanation);
    else if (base->oom)
        vs_say(words, VS_PART_FINDING, "%s runs out of memory.", vs_name_of_run(base));
    else
        vs_say(words, VS_PART_FINDING, "%s reserves %s at its peak.", vs_name_of_run(base),
               VS_SIZE(peak(base)));
    if (setting) {
        vs_say(words, VS_PART_TEXT, "%s",
               *setting->conf ? "That setting" : "Going back to the defaults");
        vs_say_gain(words, explanation, setting);
        vs_say_more(words, ".");
        vs_say_line_to_paste(words, &explanation->terms, setting->conf);
    }
    if (explanation && explanation->paged.no_setting_fits)
        vs_say_paged_offer(words, explanation);
    if (base->oom)
        say_request(text, base);
    if (explanation)
        vs_say_best_case(words, explanation);
    if (explanation && explanation->terms.obstacle)
        vs_say(words, VS_PART_TEXT, "%s", explanation->terms.obstacle);
    if (explanation && explanation->terms.doubt)
        vs_say(words, VS_PART_TEXT, "%s", explanation->terms.doubt);
}

static void say_extreme(sentences *text, const char *which, const vs_run *run)
{
    vs_say_more(&text->words, "The %s run, ", which);
    say_name(text, run);
    vs_say_more(&text->words, ", reserves %s, with %s sync%s. ", VS_SIZE(peak(run)),
                VS_COUNT(run->metrics.syncs), vs_plural(run->metrics.syncs));
}

static void say_others(sentences *text, const vs_run *base)
{
    const vs_run *lowest = base;
    const vs_run *highest = base;
    VS_EACH (item, &text->context->group->runs) {
        const vs_run *run = *item;
        if (run->oom || !vs_run_claims(run).figures)
            continue;
        lowest = peak(run) < peak(lowest) ? run : lowest;
        highest = peak(run) > peak(highest) ? run : highest;
    }
    const vs_explanation *explanation = explanation_of(text, base);
    bool has_best_case = explanation && explanation->best_case.reserved;
    if (lowest != base || highest != base || !has_best_case)
        vs_say(&text->words, VS_PART_TEXT, "%s", "");
    if (lowest != base)
        say_extreme(text, "lowest", lowest);
    if (highest != base)
        say_extreme(text, "highest", highest);
    if (!has_best_case)
        vs_say_more(&text->words, "The tensors themselves need %s, and %s adds %s.",
                    VS_SIZE(base->metrics.peak_requested), base->spec.allocator,
                    VS_SIZE(vs_overhead_of(base)));
}

/* Several traces or labels */

static void say_change(sentences *text, const vs_run *before, const vs_run *after)
{
    vs_document *words = &text->words;
    if (after->oom) {
        say_failure(text, after);
        vs_say_more(words, before->oom ? ", as it did before." : "; it used to fit.");
        say_request(text, after);
        return;
    }
    vs_say(words, VS_PART_FINDING, "%s ", vs_name_of_run(after));
    if (!vs_run_claims(after).figures || (!before->oom && !vs_run_claims(before).figures))
        vs_say_more(words, "cannot be compared. %s",
                    vs_run_claims(vs_run_claims(after).figures ? before : after).reason);
    else if (before->oom)
        vs_say_more(words, "now fits, in %s; it used to run out of memory.", VS_SIZE(peak(after)));
    else if (peak(before) == peak(after))
        vs_say_more(words, "peaks at %s reserved, as it did before.", VS_SIZE(peak(after)));
    else
        vs_say_more(words, "reserves %s %s at its peak: %s, %s from %s.",
                    change_share(before, after).text, peak(after) > peak(before) ? "more" : "less",
                    VS_SIZE(peak(after)), peak(after) > peak(before) ? "up" : "down",
                    VS_SIZE(peak(before)));
    vs_say(words, VS_PART_TEXT, "That is ");
    say_name(text, after);
    vs_say_more(words, " against ");
    say_name(text, before);
    vs_say_more(words, ".");
}

static void say_pair(sentences *text, const vs_pair *pair)
{
    vs_say(&text->words, VS_PART_FINDING, "%s: ", vs_name_of_run(pair->runs[VS_NEW]));
    vs_say_pair_change(&text->words, pair);
    vs_say_more(&text->words, ".");
}

static void say_turning_point(sentences *text)
{
    const vs_history *history = text->context->group->history;
    const vs_history_series *series = vs_main_series(text->context->group);
    for (size_t step = 0; history->step_count > 2 && step < history->step_count; step++) {
        if (!series->points[step].changed)
            continue;
        vs_say(&text->words, VS_PART_TEXT, "The %s change in %s comes with %s.",
               series->change_count == 1 ? "only" : "first",
               vs_quantity_words(&history->quantity).text, history->steps[step].name);
        return;
    }
}

static void say_spread(sentences *text, const vs_run *ends[VS_SIDE_COUNT])
{
    VS_EACH (run, &text->context->group->runs) {
        ends[0] = peak(*run) < peak(ends[0]) ? *run : ends[0];
        ends[1] = peak(*run) > peak(ends[1]) ? *run : ends[1];
    }
    vs_say(&text->words, VS_PART_FINDING,
           "Over several traces, %s peaks at between %s and %s reserved.", vs_name_of_run(ends[0]),
           VS_SIZE(peak(ends[0])), VS_SIZE(peak(ends[1])));
    vs_say(&text->words, VS_PART_TEXT,
           "The traces may hold different requests; vramsim compare "
           "tells those apart from what the allocator did.");
}

/* With no change to tell of. Sets `grounds` to the runs that the finding rests on, and returns
 * whether it also rests on a prediction. */
static bool say_state(sentences *text, const vs_run *grounds[VS_SIDE_COUNT])
{
    const vs_run_group *group = text->context->group;
    const vs_run *base = group->runs.items[0];
    const vs_run *measured = NULL;
    bool one_trace = true;
    bool one_policy = true;
    VS_EACH (run, &group->runs) {
        one_trace &= vs_same_trace(*run, base);
        one_policy &= vs_equal((*run)->policy, base->policy);
        if (vs_is_measured(*run) && !(*run)->oom && explanation_of(text, *run))
            measured = *run;
    }
    grounds[0] = grounds[1] = base;
    if (!one_trace) {
        say_spread(text, grounds);
    } else if (!base->oom && one_policy && measured) {
        grounds[0] = grounds[1] = measured;
        say_prediction(text, measured, explanation_of(text, measured)->run);
    } else {
        say_opening(text, base);
        if (!base->oom)
            say_others(text, base);
        return setting_for(explanation_of(text, base));
    }
    return false;
}

/* It leads the details. */
static void put_job(const vs_section_context *context, json_t *item)
{
    const vs_run *worst = context->group->runs.items[0];
    vs_document words = {0};
    vs_say_job_outline(&words, worst, &context->group->job);
    if (*vs_label_of(worst))
        vs_say_more(&words, " That is under the label %s.", vs_label_of(worst));
    context->document->failed |= words.failed;
    if (!words.failed)
        vs_put_prose(context->document, item, "job", words.texts.items[0]);
    vs_document_clear(&words);
}

void vs_put_finding(const vs_section_context *context, json_t *item)
{
    sentences text = {context};
    const vs_run *grounds[VS_SIDE_COUNT];
    bool predicts = false;
    if (context->group->job.tally.total) {
        vs_speak_of_rank(&text.words, vs_rank_in(context->group->runs.items[0]->trace));
        put_job(context, item);
    }
    if (!vs_find_change(context->group, grounds)) {
        predicts = say_state(&text, grounds);
    } else if (context->group->pair) {
        say_pair(&text, context->group->pair);
    } else {
        say_change(&text, grounds[VS_BASE], grounds[VS_NEW]);
        say_turning_point(&text);
    }
    vs_put_opening(context->document, item, &text.words);
    vs_run prediction = *grounds[0];
    if (predicts && prediction.fidelity == VS_FIDELITY_EXACT) {
        prediction.fidelity = !prediction.coverage ? VS_FIDELITY_PREDICTED
                              : prediction.oom     ? VS_FIDELITY_LOWER_BOUND
                                                   : VS_FIDELITY_ESTIMATE;
        grounds[0] = &prediction;
    }
    vs_put_grade(context->document, item, grounds, VS_COUNT_OF(grounds));
    vs_document_clear(&text.words);
}
