#include "model/claims.h"

#include "base/text.h"
#include "model/policy_name.h"

#define RECORD_FROM_THE_START "Record from the start, with `vramsim record -- python train.py`."

/* Plain segments keep the shape that earlier requests gave them, so a replay that lacks those can
 * be off by half. Pages, and an allocator with no cache, hold little more than what is live. */
static bool depends_on_its_past(const char *allocator)
{
    vs_policy_name policy = vs_policy_name_parse(allocator);
    return !vs_equal(policy.name, "cuda-malloc") &&
           (!strstr(policy.settings, ",expandable_segments:True") ||
            strstr(policy.settings, ",max_split_size_mb"));
}

static const char *refusal(unsigned coverage)
{
    if (coverage & VS_COVERAGE_NO_MODEL)
        return "The recording is from an Ascend NPU, whose allocator no policy models. `vramsim "
               "info` gives its recorded figures.";
    if (coverage & VS_COVERAGE_NO_HISTORY)
        return "The recording has no history of requests, so it cannot show what the program "
               "needs. " RECORD_FROM_THE_START;
    if (coverage & VS_COVERAGE_BELOW_CACHE)
        return "These driver calls come from a caching allocator, so they cannot show what the "
               "program needs. Record its tensors, or turn its cache off.";
    return NULL;
}

vs_claims vs_claims_of(unsigned coverage, const char *allocator, bool recorded_start)
{
    if (refusal(coverage)) {
        bool as_recorded = recorded_start &&
                           (coverage & ~(unsigned)VS_COVERAGE_MID_RUN) == VS_COVERAGE_BELOW_CACHE;
        return (vs_claims){.figures = as_recorded, .reason = refusal(coverage)};
    }

    vs_claims claims = {true, true, true, true, true};
    if (coverage & VS_COVERAGE_MID_RUN && !recorded_start) {
        claims.figures = claims.fits = claims.fails = !depends_on_its_past(allocator);
        claims.reason =
            claims.figures
                ? "The recording starts mid-run, so this holds only for the part recorded."
                : "The recording starts mid-run, and what this policy would have cached by then is "
                  "unknown. " RECORD_FROM_THE_START;
    }
    if (coverage & VS_COVERAGE_CUT_SHORT) {
        claims.requests = claims.figures = false;
        if (claims.fits && !(coverage & VS_COVERAGE_REST_IS_KNOWN)) {
            claims.fits = false;
            claims.reason = "The recording ends in an out-of-memory error, so what the rest of the "
                            "program needs is unknown. Record it on a larger card, or with a "
                            "smaller batch.";
        }
    }
    if (coverage & VS_COVERAGE_OPEN_LIMIT && claims.fails) {
        claims.fails = false;
        claims.reason =
            "Whether it fails depends on the limit, which the recording shows only as a "
            "range; give the real one with --limit or --capacity.";
    }
    return claims;
}

vs_status vs_check_coverage(unsigned coverage, vs_error *error)
{
    return refusal(coverage) ? vs_fail(error, VS_BAD_INPUT, "%s", refusal(coverage)) : VS_OK;
}
