/* What the coverage of a recording lets any command say about a replay of it. */
#ifndef VS_MODEL_CLAIMS_H
#define VS_MODEL_CLAIMS_H

#include <vramsim/replay.h>

typedef struct vs_claims {
    bool answers;  /* the recording shows the program's requests. If not, no gate may use it */
    bool requests; /* peak_requested is the program's */
    bool figures;  /* so are the other figures: they may give a percentage, and pass a gate */
    bool fits;     /* if the replay finishes, the program does: "yes", "avoids the error" */
    bool fails;    /* if the replay runs out of memory, the program does */

    /* A static sentence on why a claim is withheld, or holds only for the part recorded, and how to
     * record so that it does. NULL if there is nothing to say. */
    const char *reason;
} vs_claims;

/* `coverage` has VS_COVERAGE_ flags, `allocator` is canonical, and `recorded_start` is as in
 * vs_run_spec. */
vs_claims vs_claims_of(unsigned coverage, const char *allocator, bool recorded_start);

static inline vs_claims vs_run_claims(const vs_run *run)
{
    return vs_claims_of(run->coverage, run->spec.allocator, run->spec.recorded_start);
}

/* VS_BAD_INPUT, with the reason, unless a recording with this coverage answers. */
vs_status vs_check_coverage(unsigned coverage, vs_error *error);

#endif
