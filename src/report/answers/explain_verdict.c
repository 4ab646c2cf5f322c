/* The lines that an explanation, and a page, open with: the cause, the size, and what to do. */
#include "base/arith.h"
#include "base/text.h"
#include "report/answers/answers.h"

#define NOTABLE_GROWTH 1.2 /* of a batch over the last */

enum {
    NOTABLE_SHARE = 10, /* one part in this many */
    MAIN_ROLE_SHARE = 4
};

/* The role that holds the most; VS_ROLE_UNKNOWN if that says little. */
static vs_role main_role(const vs_explanation *explanation)
{
    const vs_role_usage *roles = explanation->roles;
    vs_role main = VS_ROLE_UNKNOWN;
    for (vs_role role = 0; role < VS_ROLE_COUNT; role++)
        main = roles[role].bytes > roles[main].bytes ? role : main;
    bool says_little = main == VS_ROLE_EARLIER ||
                       roles[main].bytes < explanation->breakdown[VS_SHARE_LIVE] / MAIN_ROLE_SHARE;
    return says_little ? VS_ROLE_UNKNOWN : main;
}

static void say_main_role(vs_document *document, const vs_explanation *explanation)
{
    vs_role role = main_role(explanation);
    const char *label = vs_role_label(role);
    if (role != VS_ROLE_UNKNOWN)
        vs_say_more(document, " The largest part is %c%s, %s.", *label - 'A' + 'a', label + 1,
                    VS_SIZE(explanation->roles[role].bytes));
}

static const vs_advice *setting_of(const vs_explanation *explanation)
{
    return explanation->advice_count && !explanation->advice->edit ? explanation->advice : NULL;
}

/* Adds "Set expandable_segments:True". */
static void say_setting(vs_document *document, const vs_advice *setting)
{
    vs_say_more(document, *setting->conf ? " Set %s" : " Go back to the default settings%s",
                setting->conf);
}

/* The line that keeps a tensor is often the caller of the one that makes it. */
static void say_origin(vs_document *document, const vs_site *site)
{
    vs_say_site(document, site);
    for (size_t level = 0; !site->called_from.file && level < site->depth; level++) {
        const vs_code_line *caller = &site->stack[level];
        if (vs_equal(caller->file, site->place.file) && caller->line != site->place.line) {
            vs_say_more(document, " via line %u", caller->line);
            return;
        }
    }
}

static void say_pile(vs_document *document, const vs_explanation *explanation)
{
    const vs_growth *growth = &explanation->growth;
    const char *turn = growth->is_after_training ? "pass" : "step";
    if (vs_growth_leaks(growth)) {
        vs_say_more(document, "leaks %s a %s, ", VS_SIZE(growth->live_per_step), turn);
        vs_say_more(document,
                    growth->site_per_step == growth->live_per_step ? "from " : "most of all from ");
        say_origin(document, &growth->origin);
        if (growth->fills_by_step)
            vs_say_more(document, ", and is full by about %s %s", turn,
                        VS_COUNT(growth->fills_by_step));
        vs_say_more(document, ". Unless the program means to keep those tensors, drop them, or "
                              "keep only .item() or .detach().cpu().");
    } else if (growth->tensors == VS_TENSORS_BURSTS) {
        vs_say_more(document, "piles up %s a %s from ", VS_SIZE(growth->live_per_step), turn);
        say_origin(document, &growth->origin);
        vs_say_more(document,
                    ", freed in a burst every %s %s, as with reference cycles. Break the cycle, or "
                    "call gc.collect() each time: the tensors then peak at %s instead of %s.",
                    VS_COUNT(growth->steps_per_burst),
                    growth->is_after_training ? "passes" : "steps", VS_SIZE(growth->peak_if_freed),
                    VS_SIZE(explanation->floor));
    }
}

static bool has_pile(const vs_growth *growth)
{
    return vs_growth_leaks(growth) || growth->tensors == VS_TENSORS_BURSTS;
}

/* With no failure */

static void say_moment(vs_document *document, const vs_explanation *explanation)
{
    if (explanation->run->events == 0)
        vs_say_more(document, "In this snapshot");
    else if (explanation->at == VS_AT_PEAK)
        vs_say_more(document, "At its peak");
    else if (explanation->at == VS_AT_END)
        vs_say_more(document, "At the end");
    else
        vs_say_more(document, "%s event %s",
                    explanation->at == VS_AT_MARK ? "At the mark at" : "After",
                    VS_COUNT(explanation->event));
}

/* Returns whether there is a notable one. */
static bool say_largest_waste(vs_document *document, const vs_explanation *explanation)
{
    static const char *const fates[] = {
        [VS_SHARE_ROUNDING] = "went into rounding their sizes up",
        [VS_SHARE_PENDING] = "has been freed, but waits for another stream",
        [VS_SHARE_PINNED] = "is free, but in partly used segments, which empty_cache cannot return",
        [VS_SHARE_CACHE] = "is cache, which PyTorch keeps for reuse and empty_cache would return",
        [VS_SHARE_OTHER_STREAMS] = "is cached for other streams, so the one at work cannot use it",
        [VS_SHARE_PRIVATE_POOLS] = "is free inside private pools, which only their owners can use",
    };
    vs_share largest = VS_SHARE_ROUNDING;
    for (vs_share share = largest; share < VS_SHARE_COUNT; share++)
        largest = explanation->breakdown[share] > explanation->breakdown[largest] ? share : largest;
    bool is_notable = explanation->breakdown[largest] > explanation->reserved / NOTABLE_SHARE;
    if (is_notable)
        vs_say_more(document, " Another %s %s.", VS_SIZE(explanation->breakdown[largest]),
                    fates[largest]);
    return is_notable;
}

static void say_second_step(vs_document *document, const vs_explanation *explanation)
{
    const vs_advice *setting = setting_of(explanation);
    vs_say_more(document, " A second step needs more: %s of tensors.",
                VS_SIZE(explanation->program.next_step_needs));
    if (!explanation->program.next_step_fails)
        return;
    vs_say_more(document, " It would run out of memory in ");
    vs_say_terms(document, &explanation->terms);
    vs_say_more(document, ".");
    if (setting) {
        say_setting(document, setting);
        vs_say_more(document, ".");
    }
}

static void say_state(vs_document *document, const vs_explanation *explanation)
{
    const vs_growth *growth = &explanation->growth;
    bool advises = explanation->at == VS_AT_PEAK && !explanation->program.next_step_fails;
    const vs_advice *setting = advises ? setting_of(explanation) : NULL;
    uint64_t live = explanation->breakdown[VS_SHARE_LIVE];
    bool cache_prevails = (growth->last_reserved - growth->first_reserved) / 2 >
                          growth->last_live - growth->first_live;
    bool fragments = growth->cache == VS_CACHE_FRAGMENTING;
    if (explanation->at == VS_AT_PEAK && has_pile(growth) && !(fragments && cache_prevails)) {
        fragments = false;
        vs_say_more(document, "%s ", vs_capital_gpu_text(document, explanation->gpu).text);
        say_pile(document, explanation);
        vs_say(document, VS_PART_TEXT, "%s", "");
        setting = NULL;
    }
    say_moment(document, explanation);
    if (explanation->reserved == 0)
        vs_say_more(document, ", the allocator holds nothing on %s.",
                    vs_gpu_text(document, explanation->gpu).text);
    else
        vs_say_more(document, ", %s has %s reserved, of which live tensors hold %s (%s).",
                    vs_gpu_text(document, explanation->gpu).text, VS_SIZE(explanation->reserved),
                    VS_SIZE(live), vs_share_text(live, explanation->reserved).text);
    if (fragments)
        vs_say_more(document,
                    " The cache is fragmenting: it is still outgrowing the tensors at the end.");
    else if (!say_largest_waste(document, explanation))
        say_main_role(document, explanation);
    if (setting) {
        bool lowers_peak = setting->after.peak_reserved < setting->before.peak_reserved;
        say_setting(document, setting);
        if (lowers_peak)
            vs_say_more(document, " to reserve %s.", VS_SIZE(setting->after.peak_reserved));
        else
            vs_say_more(document, " to fit a smaller card.");
    } else if (advises && explanation->advice_count && !has_pile(growth)) {
        vs_say_more(document, " If %s, it reserves %s.", explanation->advice->premise,
                    VS_SIZE(explanation->advice->after.peak_reserved));
    }
    if (explanation->run->oom)
        vs_say_more(document, " It runs out of memory at event %s.",
                    VS_COUNT(explanation->run->oom_event));
    else if (explanation->at == VS_AT_PEAK && explanation->program.steps == 1 &&
             explanation->program.next_step_needs > explanation->floor)
        say_second_step(document, explanation);
}

/* With one */

static void say_when(vs_document *document, const vs_explanation *explanation)
{
    static const char *const phases[VS_PHASE_COUNT] = {[VS_PHASE_FORWARD] = "the forward pass",
                                                       [VS_PHASE_BACKWARD] = "the backward pass",
                                                       [VS_PHASE_OPTIMIZER] = "the optimizer",
                                                       [VS_PHASE_EVALUATION] = "evaluation",
                                                       [VS_PHASE_GENERATION] = "generation"};
    const vs_outline *program = &explanation->program;
    const vs_failure *failure = &explanation->failure;
    bool happened = explanation->run->fidelity == VS_FIDELITY_EXACT || failure->was_recorded;
    vs_say_more(document, "%s %s", vs_capital_gpu_text(document, explanation->gpu).text,
                failure->survived ? "refused a request"
                : happened        ? "ran out of memory"
                                  : "would run out of memory");
    if (phases[program->phase])
        vs_say_more(document, " in %s", phases[program->phase]);
    if (program->phase >= VS_PHASE_FORWARD && program->phase <= VS_PHASE_OPTIMIZER &&
        !(explanation->run->coverage & VS_COVERAGE_MID_RUN) && (program->trains || !program->steps))
        vs_say_more(document, " of step %s", VS_COUNT(vs_max(program->step, 1)));
}

static void say_size(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    uint64_t least = failure->least_need ? failure->least_need : failure->needed;
    vs_say_more(document, "the tensors need %s%s", failure->needs ? "" : "at least ",
                VS_SIZE(failure->needs ? vs_max(failure->needs, least) : least));
    if (failure->bound_high) {
        vs_say_more(document, ", against ");
        vs_say_bound(document, failure);
    }
    vs_say_more(document, ".");
}

static const char *remedy_for(const vs_explanation *explanation)
{
    vs_phase phase = explanation->program.phase;
    vs_role role = phase == VS_PHASE_OPTIMIZER ? VS_ROLE_OPTIMIZER : main_role(explanation);
    bool trains = phase == VS_PHASE_FORWARD || phase == VS_PHASE_BACKWARD;
    if (explanation->failure.growth >= NOTABLE_GROWTH && role != VS_ROLE_OPTIMIZER)
        return "Cap the size of a batch";
    if (role == VS_ROLE_ACTIVATIONS && trains)
        return "Use a smaller batch, or activation checkpointing";
    if (role == VS_ROLE_OPTIMIZER)
        return "Give the optimizer fused=True, shard its state, or use one that keeps less";
    if (role == VS_ROLE_PARAMETERS || role == VS_ROLE_GRADIENTS || role == VS_ROLE_COMMUNICATION)
        return "Shard the model, or use a smaller one or fewer bits";
    if (role == VS_ROLE_CACHE)
        return "Generate fewer or shorter sequences at once";
    return role == VS_ROLE_UNKNOWN ? "Hold less at once, or use a larger card"
                                   : "Use a smaller batch";
}

static void say_shrink(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    if (has_pile(&explanation->growth)) {
        vs_say_more(document, " because it ");
        say_pile(document, explanation);
        return;
    }
    bool is_sure = failure->certain || failure->least_need > failure->bound_high;
    bool tensors_fit = explanation->diagnosis == VS_DIAGNOSIS_FRAGMENTED &&
                       failure->least_need <= failure->bound_high;
    if (tensors_fit)
        vs_say_more(document, ", since %s wastes too much: ",
                    vs_ran_on_torch(explanation) ? "every setting tried" : "this allocator");
    else
        vs_say_more(document,
                    ", and %sno allocator setting can help: ", is_sure ? "" : "most likely ");
    say_size(document, explanation);
    if (failure->bound_high && failure->size > failure->bound_high &&
        failure->growth < NOTABLE_GROWTH) {
        vs_say_more(document, " One request alone is too large: make that tensor smaller.");
        return;
    }
    if (failure->growth >= NOTABLE_GROWTH)
        vs_say_more(document, " This batch is %u.%u times as large as the last.",
                    (unsigned)(failure->growth * 10 + 0.5) / 10,
                    (unsigned)(failure->growth * 10 + 0.5) % 10);
    else
        say_main_role(document, explanation);
    if (explanation->paged.no_setting_fits)
        vs_say_more(document, " The program fits on vramsim's own allocator, `paged`.");
    else if (explanation->advice_count && explanation->advice->edit &&
             explanation->advice->after.fits == VS_FITS_YES)
        vs_say_more(document, " The program fits if %s%s.", explanation->advice->premise,
                    explanation->advice->conf ? ", with a setting" : "");
    else
        vs_say_more(document, " %s.", remedy_for(explanation));
}

static void say_cause(vs_document *document, const vs_explanation *explanation)
{
    static const char *const reasons[] = {
        [VS_DIAGNOSIS_FULL] = "because it is full",
        [VS_DIAGNOSIS_FRAGMENTED] = "because of fragmentation",
        [VS_DIAGNOSIS_HELD_ELSEWHERE] = "because the memory is held",
        [VS_DIAGNOSIS_UNEXPLAINED] = "for no reason that the trace shows",
    };
    static const char *const keepers[] = {
        [VS_KEEPER_NONE] = "",
        [VS_KEEPER_PRIVATE_POOL] = " by a private pool's cache",
        [VS_KEEPER_PENDING_FREE] = " by freed blocks that wait for another stream",
        [VS_KEEPER_UNFLUSHED_CACHE] = " by a cache that could not be flushed",
        [VS_KEEPER_OUTSIDE] = " outside the allocator",
    };
    const vs_failure *failure = &explanation->failure;
    const vs_advice *setting = setting_of(explanation);
    bool has_only_begun = !failure->survived && !failure->needs &&
                          explanation->program.steps == 0 &&
                          explanation->program.phase >= VS_PHASE_FORWARD &&
                          explanation->program.phase <= VS_PHASE_OPTIMIZER;
    if (has_only_begun && explanation->diagnosis == VS_DIAGNOSIS_FRAGMENTED)
        vs_say_more(document, ": ");
    else
        vs_say_more(document, "%s %s%s: ", failure->certain ? "" : ", most likely",
                    reasons[explanation->diagnosis], keepers[failure->keeper]);
    say_size(document, explanation);
    if (failure->outlook == VS_OUTLOOK_SETTING) {
        say_setting(document, setting);
        vs_say_more(document,
                    setting->after.fits == VS_FITS_YES
                        ? "."
                        : ", which gets this step through; later, larger steps may need more.");
    } else if (explanation->paged.no_setting_fits) {
        vs_say_more(document, " The program fits on vramsim's own allocator, `paged`.");
    } else if (has_only_begun) {
        vs_say_more(document, " No step had finished, so it may need far more. %s.",
                    remedy_for(explanation));
    } else if (!failure->survived && !failure->needs) {
        if (setting && *setting->conf)
            vs_say_more(document, " Try %s; whether the rest then fits is unknown.", setting->conf);
        else
            vs_say_more(document, " Whether a setting would cure it is unknown.");
    }
}

void vs_say_verdict(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    vs_say(document, VS_PART_FINDING, "%s", "");
    if (explanation->diagnosis == VS_DIAGNOSIS_OK) {
        say_state(document, explanation);
    } else if (failure->outlook == VS_OUTLOOK_SHRINK) {
        say_when(document, explanation);
        say_shrink(document, explanation);
    } else if (explanation->diagnosis == VS_DIAGNOSIS_UNKNOWN) {
        vs_say_more(
            document,
            "The replay of %s runs out of memory, but whether the program would is unknown.",
            vs_gpu_text(document, explanation->gpu).text);
    } else if (explanation->diagnosis == VS_DIAGNOSIS_UNEXPLAINED && failure->bound_is_given) {
        vs_say_more(document,
                    "%s ran out of memory in the recording, but the request would be granted in ",
                    vs_capital_gpu_text(document, explanation->gpu).text);
        vs_say_bound(document, failure);
        vs_say_more(document, ".");
    } else {
        say_when(document, explanation);
        say_cause(document, explanation);
    }
}
