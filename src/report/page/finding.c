/* The sentence that a group opens with, and the few that support it. */
#include "base/arith.h"
#include "model/policy_name.h"
#include "model/run.h"
#include "report/page/sections.h"

enum {
    EVENTS_PER_AFFORDABLE_SYNC = 20, /* a policy that adds more syncs is not put forward */
    NOTABLE_GAIN = 100               /* one part in this many of the peak */
};

/* The sentences are built as a document, like those of the views that a page quotes. */
typedef struct sentences {
    const vs_section_context *context;
    vs_document words;
} sentences;

static void start(sentences *text, vs_part_kind kind)
{
    vs_say(&text->words, kind, "%s", "");
}

static void say_name(sentences *text, const vs_run *run)
{
    vs_buffer name = {0};
    vs_append_run_name(&name, text->context, run);
    vs_say_more(&text->words, "%s", vs_buffer_text(&name));
    text->words.failed |= name.failed;
    vs_buffer_clear(&name);
}

/* The settings of a run that changes nothing else about `base`; otherwise NULL. */
static const char *settings_of(const vs_run *run, const vs_run *base)
{
    size_t length = vs_policy_release_length(base->spec.allocator);
    bool only_settings = strncmp(run->policy, base->spec.allocator, length) == 0 &&
                         run->policy[length] == ',' &&
                         vs_equal(run->spec.device, base->spec.device) &&
                         !vs_equal(run->spec.allocator, base->spec.allocator);
    return only_settings ? run->policy + length + 1 : NULL;
}

static void say_rival(sentences *text, const vs_run *run, const vs_run *base)
{
    if (settings_of(run, base))
        vs_say_more(&text->words, "%s", settings_of(run, base));
    else
        say_name(text, run);
}

static const vs_explanation *explanation_of(const sentences *text, const vs_run *run)
{
    const vs_run_detail *detail = vs_detail_of(text->context->group, run);
    return detail ? detail->explanation : NULL;
}

/* The line is for a shell, so it is made of settings that have just been parsed and replayed, and
 * never of a database's text. */
static void say_how_to_adopt(sentences *text, const vs_run *run, const vs_run *base)
{
    const vs_explanation *explanation = explanation_of(text, run);
    const char *policy = explanation ? explanation->run->policy : "";
    if (settings_of(run, base) && vs_starts_with(policy, "torch@") && strchr(policy, ','))
        vs_say_export(&text->words, strchr(policy, ',') + 1);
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
        [VS_DIAGNOSIS_FULL] = " because its live tensors leave no room",
        [VS_DIAGNOSIS_FRAGMENTED] = " through fragmentation",
        [VS_DIAGNOSIS_HELD_ELSEWHERE] = " because the room is held elsewhere",
        [VS_DIAGNOSIS_OK] = "",
        [VS_DIAGNOSIS_UNEXPLAINED] = "",
    };
    const vs_explanation *explanation = explanation_of(text, run);
    const char *reason = explanation ? reasons[explanation->diagnosis] : "";
    vs_say(&text->words, VS_PART_FINDING, "%s runs out of memory%s%s", vs_workload_of(run),
           *reason && !explanation->failure.certain ? ", most likely" : "", reason);
}

static void say_request(sentences *text, const vs_run *run)
{
    vs_say(&text->words, VS_PART_TEXT,
           "A request for %s fails at event %s of %s, with %s reserved and %s allocated.",
           VS_SIZE(run->oom_size), VS_COUNT(run->oom_event), VS_COUNT(run->events),
           VS_SIZE(run->metrics.final_reserved), VS_SIZE(run->metrics.final_allocated));
}

static void say_lone_run(sentences *text, const vs_run *run)
{
    vs_say(&text->words, VS_PART_FINDING, "%s reserves %s at its peak, for at most %s of tensors.",
           vs_workload_of(run), VS_SIZE(peak(run)), VS_SIZE(run->metrics.peak_requested));
    vs_say(&text->words, VS_PART_TEXT, "The other %s, or %s, is what %s adds.",
           VS_SIZE(vs_overhead_of(run)), vs_percent_text(vs_fragmentation(&run->metrics)).text,
           run->spec.allocator);
}

static void say_prediction(sentences *text, const vs_run *run, const vs_run *simulated)
{
    vs_say(&text->words, VS_PART_FINDING, "On the GPU %s reserves %s at its peak",
           vs_workload_of(run), VS_SIZE(peak(run)));
    if (peak(run) == peak(simulated))
        vs_say_more(&text->words, ", exactly as simulated.");
    else
        vs_say_more(&text->words, ", against %s simulated.", VS_SIZE(peak(simulated)));
}

/* Policies on one trace. Each function returns the other run that the finding rests on. */

/* A change of settings is the easiest to make; then the fewer waits the better. */
static bool is_better_rescue(const vs_run *run, const vs_run *than, const vs_run *base)
{
    if (!settings_of(run, base) != !settings_of(than, base))
        return settings_of(run, base) != NULL;
    return run->metrics.syncs < than->metrics.syncs;
}

static void say_more_room(sentences *text, const vs_run *base)
{
    vs_say(&text->words, VS_PART_TEXT,
           "The runs that finish had more room, and used it. To see whether one would fit, "
           "replay them with ");
    vs_say_room_flags(&text->words, base);
    vs_say_more(&text->words, ".");
}

static const vs_run *say_rescue(sentences *text, const vs_run *base)
{
    const vs_run *rescuer = NULL;
    size_t finishers = 0;
    VS_EACH (run, &text->context->group->runs) {
        finishers += !(*run)->oom;
        if (vs_fits_room_of(*run, base) && (!rescuer || is_better_rescue(*run, rescuer, base)))
            rescuer = *run;
    }
    say_failure(text, base);
    if (rescuer) {
        vs_say_more(&text->words, ", but fits with ");
        say_rival(text, rescuer, base);
    }
    vs_say_more(&text->words, ".");
    say_request(text, base);
    const vs_explanation *explanation = explanation_of(text, base);
    uint64_t room = explanation ? explanation->failure.room_high : 0;
    if (rescuer)
        say_how_to_adopt(text, rescuer, base);
    else if (room > 0 && explanation->floor > room)
        vs_say(&text->words, VS_PART_TEXT,
               "The tensors alone come to %s, so no policy can finish in %s.",
               VS_SIZE(explanation->floor), VS_SIZE(room));
    else if (finishers)
        say_more_room(text, base);
    return rescuer ? rescuer : base;
}

static bool is_clearly_lower(const vs_run *run, const vs_run *than)
{
    return !run->oom && peak(run) < peak(than) - peak(than) / NOTABLE_GAIN;
}

typedef struct standings {
    const vs_run *best; /* the base, unless another is clearly lower at a fair price in syncs */
    const vs_run *lowest;
    const vs_run *highest;
    size_t failures;
} standings;

static standings rank(const vs_run_group *group, const vs_run *base)
{
    uint64_t affordable = base->metrics.syncs + base->events / EVENTS_PER_AFFORDABLE_SYNC;
    standings field = {base, base, base, 0};
    VS_EACH (item, &group->runs) {
        const vs_run *run = *item;
        if (is_clearly_lower(run, base) && peak(run) < peak(field.best) &&
            run->metrics.syncs <= affordable)
            field.best = run;
        field.lowest = !run->oom && peak(run) < peak(field.lowest) ? run : field.lowest;
        field.highest = !run->oom && peak(run) > peak(field.highest) ? run : field.highest;
        field.failures += run->oom;
    }
    return field;
}

static void say_others(sentences *text, const standings *field, const vs_run *base)
{
    vs_document *words = &text->words;
    vs_say(words, VS_PART_TEXT, "The tensors themselves need %s.",
           VS_SIZE(base->metrics.peak_requested));
    if (is_clearly_lower(base, field->highest)) {
        vs_say_more(words, " The highest run, ");
        say_rival(text, field->highest, base);
        vs_say_more(words, ", reserves %s.", VS_SIZE(peak(field->highest)));
    }
    if (is_clearly_lower(field->lowest, field->best)) {
        uint64_t syncs = field->lowest->metrics.syncs;
        vs_say(words, VS_PART_TEXT, "The lowest run, ");
        say_rival(text, field->lowest, base);
        vs_say_more(words, ", reserves %s, but waits for the device %s time%s.",
                    VS_SIZE(peak(field->lowest)), VS_COUNT(syncs), vs_plural(syncs));
    }
    if (field->failures)
        vs_say(words, VS_PART_TEXT, "%s of the runs %s in an out-of-memory error.",
               VS_COUNT(field->failures), field->failures == 1 ? "ends" : "end");
}

/* The base's own allocator without the recorded cache, if that was replayed too; else the base. */
static const vs_run *find_fair_base(const vs_run_group *group, const vs_run *base)
{
    VS_EACH (item, &group->runs) {
        const vs_run *run = *item;
        if (!vs_start_alike(run, base) && vs_equal(run->spec.allocator, base->spec.allocator) &&
            vs_equal(run->spec.device, base->spec.device) && vs_same_room(run, base) && !run->oom)
            return run;
    }
    return base;
}

static void say_starts(sentences *text, const vs_run *first, const vs_run *base, const vs_run *best)
{
    if (base != first)
        vs_say(&text->words, VS_PART_TEXT,
               "The recording starts mid-run, so this compares runs that start without its cache. "
               "With it, the recorded allocator peaks at %s.",
               VS_SIZE(peak(first)));
    else if (!vs_start_alike(best, base))
        vs_say(&text->words, VS_PART_TEXT,
               "Part of that is not the policy's doing. To start both alike, use vramsim compare "
               "with --new.");
}

static const vs_run *say_contest(sentences *text, const vs_run *first)
{
    const vs_run_group *group = text->context->group;
    const vs_run *base = vs_run_starts_afresh(first) ? first : find_fair_base(group, first);
    standings field = rank(group, base);
    start(text, VS_PART_FINDING);
    if (field.best != base) {
        say_rival(text, field.best, base);
        vs_say_more(
            &text->words, " lowers peak reserved by %s, from %s to %s%s.",
            change_share(base, field.best).text, VS_SIZE(peak(base)), VS_SIZE(peak(field.best)),
            vs_start_alike(field.best, base) ? "" : ", but starts without the recorded cache");
        say_how_to_adopt(text, field.best, base);
    } else {
        vs_say_more(&text->words, "No other run lowers the peak of %s by more than 1%%%s.",
                    VS_SIZE(peak(base)),
                    is_clearly_lower(field.lowest, base) ? " without many more syncs" : "");
    }
    say_starts(text, first, base, field.best);
    say_others(text, &field, base);
    return field.best;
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
    vs_say(words, VS_PART_FINDING, "%s ", vs_workload_of(after));
    if (before->oom)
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
    vs_say_more(words, "%s.",
                vs_same_trace(before, after) && !vs_start_alike(before, after)
                    ? "; only one of them starts with the recorded cache"
                    : "");
}

static void say_pair(sentences *text, const vs_pair *pair)
{
    vs_say(&text->words, VS_PART_FINDING, "%s: ", vs_workload_of(pair->runs[VS_NEW]));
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
           "Over several traces, %s peaks at between %s and %s reserved.", vs_workload_of(ends[0]),
           VS_SIZE(peak(ends[0])), VS_SIZE(peak(ends[1])));
    vs_say(&text->words, VS_PART_TEXT,
           "The traces may hold different requests; vramsim compare "
           "tells those apart from what the allocator did.");
}

/* With no change to tell of. Sets `grounds` to the runs that the finding rests on. */
static void say_state(sentences *text, const vs_run *grounds[VS_SIDE_COUNT])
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
    } else if (base->oom) {
        grounds[1] = say_rescue(text, base);
    } else if (one_policy && measured) {
        grounds[0] = grounds[1] = measured;
        say_prediction(text, measured, explanation_of(text, measured)->run);
    } else if (group->runs.count == 1) {
        say_lone_run(text, base);
    } else {
        grounds[1] = say_contest(text, base);
    }
}

void vs_put_finding(const vs_section_context *context, json_t *item)
{
    sentences text = {context};
    const vs_run *grounds[VS_SIDE_COUNT];
    if (!vs_find_change(context->group, grounds)) {
        say_state(&text, grounds);
    } else if (context->group->pair) {
        say_pair(&text, context->group->pair);
    } else {
        say_change(&text, grounds[VS_BASE], grounds[VS_NEW]);
        say_turning_point(&text);
    }
    vs_put_opening(context->document, item, &text.words);
    vs_put_grade(context->document, item, grounds, VS_COUNT_OF(grounds));
    vs_document_clear(&text.words);
}
