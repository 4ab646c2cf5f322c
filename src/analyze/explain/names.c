#include <vramsim/explain.h>

#include "base/arith.h"

#define NAME_FROM(names, index) ((size_t)(index) < VS_COUNT_OF(names) ? (names)[index] : "unknown")

const char *vs_moment_name(vs_moment moment)
{
    static const char *const names[] = {"default", "oom", "peak", "end", "event", "mark"};
    return NAME_FROM(names, moment);
}

const char *vs_share_name(vs_share share)
{
    static const char *const names[] = {"live",  "rounding",      "pending",      "pinned",
                                        "cache", "other_streams", "private_pools"};
    return NAME_FROM(names, share);
}

const char *vs_share_label(vs_share share)
{
    static const char *const labels[] = {
        "Live tensors",
        "Rounding of their sizes",
        "Freed, waiting for another stream",
        "Free, but inside partly used segments",
        "Cache that empty_cache would return",
        "Cache of other streams",
        "Free inside private pools",
    };
    return NAME_FROM(labels, share);
}

const char *vs_diagnosis_name(vs_diagnosis diagnosis)
{
    static const char *const names[] = {"ok",          "full",   "fragmented", "held-elsewhere",
                                        "unexplained", "unknown"};
    return NAME_FROM(names, diagnosis);
}

const char *vs_purpose_name(vs_purpose purpose)
{
    static const char *const names[] = {"tensor", "cuBLAS workspace", "cuDNN workspace",
                                        "cuDNN reserve space"};
    return NAME_FROM(names, purpose);
}
