/* The conclusion that an explanation opens with, and the figures behind it. */
#include "base/text.h"
#include "report/answers/answers.h"

enum {
    NOTABLE_SHARE = 10 /* one part in this many */
};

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

static void say_largest_waste(vs_document *document, const vs_explanation *explanation)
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
    if (explanation->breakdown[largest] > explanation->reserved / NOTABLE_SHARE)
        vs_say_more(document, " Another %s %s.", VS_SIZE(explanation->breakdown[largest]),
                    fates[largest]);
}

/* A leak, or a cache that keeps growing, belongs in the conclusion. */
static void say_alarm(vs_document *document, const vs_growth *growth)
{
    if (growth->steps < VS_STEPS_FOR_A_TREND)
        return;
    if (growth->cache == VS_CACHE_FRAGMENTING)
        vs_say_more(document,
                    " The cache is fragmenting: it keeps growing, faster than the tensors.");
    else if (growth->tensors == VS_TENSORS_LEAKING && !growth->freed_later)
        vs_say_more(document, " Every step leaves %s more behind, which looks like a leak.",
                    VS_SIZE(growth->live_per_step));
}

static void say_state(vs_document *document, const vs_explanation *explanation)
{
    uint64_t live = explanation->breakdown[VS_SHARE_LIVE];
    vs_say(document, VS_PART_FINDING, "%s", "");
    say_moment(document, explanation);
    if (explanation->reserved == 0)
        vs_say_more(document, ", the allocator holds nothing on GPU %d.", explanation->gpu);
    else
        vs_say_more(document, ", GPU %d has %s reserved, of which live tensors hold %s (%s).",
                    explanation->gpu, VS_SIZE(explanation->reserved), VS_SIZE(live),
                    vs_share_text(live, explanation->reserved).text);
    say_largest_waste(document, explanation);
    say_alarm(document, &explanation->growth);
    if (explanation->run->oom)
        vs_say_more(document, " It runs out of memory at event %s.",
                    VS_COUNT(explanation->run->oom_event));
}

/* With one */

static void say_bound(vs_document *document, const vs_failure *failure)
{
    vs_say_more(document, "the %s ", failure->bound_is_limit ? "limit" : "capacity");
    if (vs_equal(VS_SIZE(failure->bound_low), VS_SIZE(failure->bound_high)))
        vs_say_more(document, "of %s", VS_SIZE(failure->bound_high));
    else
        vs_say_more(document, "(at least %s, and under %s)", VS_SIZE(failure->bound_low),
                    VS_SIZE(failure->bound_high + 1));
}

static bool is_granted_as_given(const vs_explanation *explanation)
{
    return explanation->diagnosis == VS_DIAGNOSIS_UNEXPLAINED &&
           explanation->failure.bound_is_given;
}

static void say_granted(vs_document *document, const vs_explanation *explanation)
{
    vs_say(document, VS_PART_FINDING,
           "GPU %d ran out of memory in the recording, but the request would be granted in ",
           explanation->gpu);
    say_bound(document, &explanation->failure);
    vs_say_more(document, ".");
}

static void say_headline(vs_document *document, const vs_explanation *explanation)
{
    static const char *const reasons[] = {
        [VS_DIAGNOSIS_FULL] = "because it is full: no allocator setting can help",
        [VS_DIAGNOSIS_FRAGMENTED] =
            "because of fragmentation: the tensors so far would have fitted",
        [VS_DIAGNOSIS_HELD_ELSEWHERE] = "because the memory is held elsewhere",
        [VS_DIAGNOSIS_UNEXPLAINED] = "for no reason that the trace shows",
    };
    static const char *const keepers[] = {
        [VS_KEEPER_NONE] = "",
        [VS_KEEPER_PRIVATE_POOL] = ", by a private pool's cache",
        [VS_KEEPER_PENDING_FREE] = ", by freed blocks that wait for another stream",
        [VS_KEEPER_UNFLUSHED_CACHE] = ", by a cache that could not be flushed",
        [VS_KEEPER_OUTSIDE] = ", outside the allocator",
    };
    const vs_failure *failure = &explanation->failure;
    bool happened = explanation->run->fidelity == VS_FIDELITY_EXACT || failure->was_recorded;
    if (explanation->diagnosis == VS_DIAGNOSIS_UNKNOWN) {
        vs_say(document, VS_PART_FINDING,
               "The replay of GPU %d runs out of memory, but whether the program would is unknown.",
               explanation->gpu);
        return;
    }
    vs_say(document, VS_PART_FINDING, "GPU %d %s%s %s%s.", explanation->gpu,
           failure->survived ? "refused a request"
           : happened        ? "ran out of memory"
                             : "would run out of memory",
           failure->certain ? "" : ", most likely", reasons[explanation->diagnosis],
           keepers[failure->keeper]);
}

static void say_request(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    if (failure->at_start) {
        vs_say(document, VS_PART_TEXT, "The tensors that the recording starts with take");
        return;
    }
    vs_say(document, VS_PART_TEXT, "Event %s is a request for %s, from ",
           VS_COUNT(explanation->event), VS_SIZE(failure->size));
    vs_say_site(document, &failure->site);
    uint64_t live = explanation->breakdown[VS_SHARE_LIVE];
    if (live > 0)
        vs_say_more(document, ". With the %s of live tensors that makes", VS_SIZE(live));
    else
        vs_say_more(document, ". No tensor is live, so all that is needed is");
}

static void say_balance(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    vs_say_more(document, " %s", VS_SIZE(failure->needed));
    if (failure->bound_high > 0) {
        vs_say_more(document, ", %s ",
                    !failure->certain                       ? "against"
                    : failure->needed > failure->bound_high ? "which exceeds"
                                                            : "which is within");
        say_bound(document, failure);
    }
    vs_say_more(document, ".");
}

static void say_keeper(vs_document *document, const vs_failure *failure)
{
    static const char *const fates[] = {
        [VS_KEEPER_PRIVATE_POOL] =
            "lies unused in private pools (CUDA graphs or MemPool), which keep "
            "their cache until they are deleted",
        [VS_KEEPER_PENDING_FREE] = "had been freed while another stream still used it, as after "
                                   "record_stream",
        [VS_KEEPER_UNFLUSHED_CACHE] =
            "is cache that was not returned: PyTorch cannot flush during a "
            "graph capture or inside use_mem_pool",
        [VS_KEEPER_OUTSIDE] = "of the card is taken by the context, libraries and other processes, "
                              "far more than a context needs",
    };
    vs_say_more(document, " But %s %s.", VS_SIZE(failure->kept), fates[failure->keeper]);
}

static void say_cause(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    const uint64_t *shares = explanation->breakdown;
    uint64_t holes = shares[VS_SHARE_PINNED] + shares[VS_SHARE_PRIVATE_POOLS];
    if (explanation->diagnosis == VS_DIAGNOSIS_HELD_ELSEWHERE)
        say_keeper(document, failure);
    else if (is_granted_as_given(explanation))
        vs_say_more(document,
                    " So the recording had less than that; leave out --%s to see what it "
                    "shows of its own.",
                    failure->bound_is_limit ? "limit" : "capacity");
    else if (explanation->diagnosis == VS_DIAGNOSIS_UNEXPLAINED)
        vs_say_more(document,
                    " The replay grants the request. Another process may have taken the "
                    "memory, or a memory fraction may have been set; if you know how much "
                    "there was, give it as --capacity or --limit.");
    else if (explanation->diagnosis == VS_DIAGNOSIS_FULL)
        vs_say_more(document, " The program has to hold less at once, or be given more memory.");
    else if (holes >= shares[VS_SHARE_ROUNDING] && holes > 0)
        vs_say_more(
            document,
            " But %s of free space is pinned inside partly used segments, where the largest "
            "hole for this request is %s.",
            VS_SIZE(holes), VS_SIZE(failure->largest_hole));
    else
        vs_say_more(document, " But rounding has taken %s, and the request needs whole pages too.",
                    VS_SIZE(shares[VS_SHARE_ROUNDING]));
}

static void say_doubts(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    bool is_full = explanation->diagnosis == VS_DIAGNOSIS_FULL;
    if (!failure->certain && explanation->diagnosis != VS_DIAGNOSIS_UNKNOWN)
        vs_say_more(document, " If the %s was %s %s, then %s; give --%s to settle it.",
                    failure->bound_is_limit ? "limit" : "capacity", is_full ? "at least" : "below",
                    VS_SIZE(failure->needed),
                    is_full ? "the tensors would have fitted" : "it was simply full",
                    failure->bound_is_limit ? "limit" : "capacity");
    if (failure->survived)
        vs_say_more(document, " The program caught this error and went on.");
    else if (!is_full && failure->bound_high > 0 && explanation->floor > failure->bound_high &&
             explanation->floor > failure->needed)
        vs_say_more(document, " Later the tensors alone need %s, so no setting can finish the run.",
                    VS_SIZE(explanation->floor));
}

static void say_failure(vs_document *document, const vs_explanation *explanation)
{
    if (is_granted_as_given(explanation))
        say_granted(document, explanation);
    else
        say_headline(document, explanation);
    if (explanation->doubt)
        vs_say_more(document, " %s", explanation->doubt);
    say_request(document, explanation);
    say_balance(document, explanation);
    say_cause(document, explanation);
    say_doubts(document, explanation);
}

static void say_recorded(vs_document *document, const vs_explanation *explanation)
{
    vs_say(document, VS_PART_FINDING, "As recorded, the tensors on NPU %d took at most %s",
           explanation->gpu, VS_SIZE(explanation->floor));
    if (explanation->recorded_peak)
        vs_say_more(document, ", and the allocator reserved at most %s",
                    VS_SIZE(explanation->recorded_peak));
    vs_say_more(document,
                ". Nothing is predicted: no policy models the allocator of an Ascend NPU.");
}

void vs_say_explain_finding(vs_document *document, const vs_explanation *explanation)
{
    if (!explanation->run) {
        say_recorded(document, explanation);
    } else if (explanation->diagnosis != VS_DIAGNOSIS_OK) {
        say_failure(document, explanation);
    } else {
        say_state(document, explanation);
        if (explanation->doubt)
            vs_say_more(document, " %s", explanation->doubt);
    }
}
