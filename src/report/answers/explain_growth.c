/* What happens from step to step. */
#include "report/answers/answers.h"

static void say_tensors(vs_document *document, const vs_growth *growth)
{
    if (!growth->is_judged) {
        vs_say_more(document, " That is too few for a verdict on leaks.");
        return;
    }
    if (growth->tensors == VS_TENSORS_STEADY) {
        vs_say_more(document, " No leak: no line leaves more behind at every step.");
        return;
    }
    bool leaks = growth->tensors == VS_TENSORS_LEAKING;
    vs_say_more(document, " Live tensors rise by %s a step, ", VS_SIZE(growth->live_per_step));
    if (growth->site_per_step == growth->live_per_step)
        vs_say_more(document, "all from ");
    else
        vs_say_more(document, "%s of it from ", VS_SIZE(growth->site_per_step));
    vs_say_site(document, &growth->site);
    if (growth->tensors == VS_TENSORS_BURSTS)
        vs_say_more(document, "; they pile up and are freed at once, as reference cycles are.");
    else if (!leaks)
        vs_say_more(document, ": no leak, but the same tensors getting larger.");
    else if (growth->freed_later)
        vs_say_more(document, "; they pile up, but are freed later in the trace.");
    else
        vs_say_more(document, ": a leak, unless the program means to keep them.");
}

static void say_cache(vs_document *document, const vs_growth *growth, const vs_run *run)
{
    if (growth->last_growing_step == 0) {
        vs_say_more(document, " Reserved memory does not rise after the first step.");
        return;
    }
    vs_say_more(document, " After the first step, peak reserved goes from %s to %s",
                VS_SIZE(growth->first_reserved), VS_SIZE(growth->last_reserved));
    if (growth->cache == VS_CACHE_STEADY) {
        vs_say_more(document, ", in line with the tensors.");
        return;
    }
    if (growth->last_live > growth->first_live)
        vs_say_more(document, " and the tensors' peak only from %s to %s",
                    VS_SIZE(growth->first_live), VS_SIZE(growth->last_live));
    else
        vs_say_more(document, " while the tensors' peak stays at %s", VS_SIZE(growth->last_live));
    if (growth->cache == VS_CACHE_FRAGMENTING && (run->oom || run->metrics.retries))
        vs_say_more(document,
                    ": new requests keep missing the cached blocks, until the memory runs out.");
    else if (growth->cache == VS_CACHE_FRAGMENTING)
        vs_say_more(document, ": new requests keep missing the cached blocks, as late as step %s.",
                    VS_COUNT(growth->last_growing_step));
    else if (growth->last_growing_step == growth->steps && growth->steps < VS_STEPS_FOR_A_TREND)
        vs_say_more(document, ": the cache may still be warming up; record more steps to tell.");
    else if (growth->last_growing_step >= growth->steps)
        vs_say_more(document, ", and still rises in the last step.");
    else
        vs_say_more(document, ": the cache warmed up, then settled.");
}

void vs_say_growth(vs_document *document, const vs_explanation *explanation)
{
    const vs_growth *growth = &explanation->growth;
    uint64_t steps = explanation->program.steps;
    bool has_course = explanation->program.has_steps && explanation->run->events > 0;
    if (growth->steps == 0 && has_course && explanation->run->oom &&
        !explanation->failure.was_recorded)
        vs_say(document, VS_PART_TEXT,
               "Growth: the replay fails too early for a verdict on leaks.");
    else if (growth->steps == 0 && has_course)
        vs_say(document, VS_PART_TEXT,
               "Growth: %s step%s completed, so there is no verdict on leaks.",
               steps ? VS_COUNT(steps) : "no", vs_plural(steps ? steps : 1));
    if (growth->steps == 0)
        return;
    vs_say(document, VS_PART_TEXT,
           growth->is_after_training ? "Growth over %s passes after training."
                                     : "Growth over %s steps.",
           VS_COUNT(growth->steps));
    say_tensors(document, growth);
    /* A batch that is too large fills the memory whatever the cache does. */
    if (explanation->failure.outlook != VS_OUTLOOK_SHRINK)
        say_cache(document, growth, explanation->run);
}
