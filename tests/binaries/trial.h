/* Trials: the traces, settings and conditions under which the model is held to a real binary.
 *
 * `differential` runs them through both. `digests.test` runs round 0 through the model alone, and
 * compares with what the binaries gave.
 */
#ifndef VS_TESTS_BINARIES_TRIAL_H
#define VS_TESTS_BINARIES_TRIAL_H

#include "binaries/workload.h"
#include "replay/pass.h"

typedef struct trial {
    const char *suite;
    char settings[256];
    bool may_be_rejected; /* its settings may be wrong for the release */
    workload shape;
    uint64_t capacity;
    uint64_t limit;
    uint64_t total_memory;
    vs_order order;
    uint64_t stop_after; /* events; 0 is all */
} trial;

typedef void trial_visitor(const trial *next, void *context);

/* Visits, suite by suite, the trials that apply to a release such as "2.11". Each round has other
 * seeds; those after round 0 have longer traces. */
void trials_visit(const char *release, unsigned round, trial_visitor *visit, void *context);

/* Whether the release has private pools that the only binary to be had was built without. */
bool trial_build_lacks_pools(const char *release);

typedef struct outcome {
    vs_error error; /* its status is VS_OK if there is a result */
    vs_pass_result result;
} outcome;

/* `allocator` is a policy without the trial's settings. Clear outcome->result afterwards. */
void trial_run(const trial *which, const vs_trace *trace, size_t gpu_index, const char *allocator,
               outcome *out);

/* The trial, up to the event at which the model says that the release frees memory that it still
 * uses. What a binary does from there on is undefined. */
trial trial_while_defined(const trial *which, const vs_trace *trace, size_t gpu_index,
                          const char *model);

/* Whether the binary stopped on an assertion of its own, or the model says that it would. */
bool trial_asserted(const outcome *out);

/* Whether model and binary must agree on a metric. */
bool trial_compares(const trial *which, const char *release, const char *metric);

uint64_t digest_text(const char *text);

/* Of every placement, driver call and compared metric; or of how the run was cut short. */
uint64_t trial_digest(const trial *which, const char *release, const outcome *out);

#endif
