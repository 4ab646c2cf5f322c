/* The figures behind the verdict on a failure. */
#include "base/text.h"
#include "report/answers/answers.h"

void vs_say_bound(vs_document *document, const vs_failure *failure)
{
    vs_say_more(document, "the %s ", failure->bound_is_limit ? "limit" : "capacity");
    if (vs_equal(VS_SIZE(failure->bound_low), VS_SIZE(failure->bound_high)))
        vs_say_more(document, "of %s", VS_SIZE(failure->bound_high));
    else
        vs_say_more(document, "(at least %s, and under %s)", VS_SIZE(failure->bound_low),
                    VS_SIZE(failure->bound_high + 1));
}

bool vs_ran_on_torch(const vs_explanation *explanation)
{
    return vs_starts_with(explanation->run->spec.allocator, "torch@");
}

static bool is_granted_as_given(const vs_explanation *explanation)
{
    return explanation->diagnosis == VS_DIAGNOSIS_UNEXPLAINED &&
           explanation->failure.bound_is_given;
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
        vs_say_bound(document, failure);
    }
    vs_say_more(document, ".");
}

static void say_keeper(vs_document *document, const vs_explanation *explanation)
{
    static const char *const fates[] = {
        [VS_KEEPER_PRIVATE_POOL] =
            "lies unused in private pools (CUDA graphs or MemPool), which keep "
            "their cache until they are deleted",
        [VS_KEEPER_PENDING_FREE] = "had been freed while another stream still used it, as after "
                                   "record_stream",
        [VS_KEEPER_UNFLUSHED_CACHE] = "is cache that was not returned",
        [VS_KEEPER_OUTSIDE] = "of the card is taken by the context, libraries and other processes, "
                              "far more than a context needs",
    };
    const vs_failure *failure = &explanation->failure;
    vs_say_more(document, " But %s %s", VS_SIZE(failure->kept), fates[failure->keeper]);
    if (failure->keeper == VS_KEEPER_UNFLUSHED_CACHE && vs_ran_on_torch(explanation))
        vs_say_more(document,
                    ": PyTorch cannot flush during a graph capture or inside use_mem_pool");
    vs_say_more(document, ".");
}

static void say_cause(vs_document *document, const vs_explanation *explanation)
{
    const vs_failure *failure = &explanation->failure;
    const uint64_t *shares = explanation->breakdown;
    uint64_t holes = shares[VS_SHARE_PINNED] + shares[VS_SHARE_PRIVATE_POOLS];
    if (failure->outlook == VS_OUTLOOK_SHRINK && failure->least_need > failure->needed &&
        failure->least_need > failure->bound_high)
        vs_say_more(document, " What was still to come takes the tensors to %s%s.",
                    failure->needs ? "" : "at least ", VS_SIZE(failure->least_need));
    else if (explanation->diagnosis == VS_DIAGNOSIS_HELD_ELSEWHERE)
        say_keeper(document, explanation);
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
    else if (explanation->diagnosis == VS_DIAGNOSIS_FULL ||
             explanation->diagnosis == VS_DIAGNOSIS_UNKNOWN)
        return;
    else if (holes >= shares[VS_SHARE_ROUNDING] && holes > 0)
        vs_say_more(
            document,
            " But %s of free space is stranded inside partly used segments, where the largest "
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
        return;
    }
    vs_say_verdict(document, explanation);
    if (explanation->diagnosis != VS_DIAGNOSIS_OK) {
        say_request(document, explanation);
        say_balance(document, explanation);
        say_cause(document, explanation);
        say_doubts(document, explanation);
    }
    if (explanation->doubt && explanation->failure.outlook == VS_OUTLOOK_UNKNOWN)
        vs_say(document, VS_PART_TEXT, "%s", explanation->doubt);
}
