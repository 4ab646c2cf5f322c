/* A plan: a replay with every open question settled, from which passes can be copied.
 *
 * Most of the work is for `recorded`, which stands for the allocator, release and settings that
 * made the trace, its starting layout, and the capacity or limit that it ran under.
 */
#ifndef VS_REPLAY_PLAN_H
#define VS_REPLAY_PLAN_H

#include "model/policy_name.h"
#include "replay/pass.h"

typedef struct vs_plan {
    vs_pass pass;
    vs_loaded_policy *policy;
    bool recorded;
    bool limit_given;       /* the caller set a capacity or a limit */
    bool limit_inferred;    /* the capacity or the limit comes from signs of pressure */
    bool dropped_layout;    /* the recorded starting layout exceeds the given limit */
    bool assumed_allocator; /* `recorded`, but the trace does not say what made it */
    bool reproduces;        /* `recorded` puts every block at its recorded address */
} vs_plan;

/* Close the plan afterwards, whatever the status. */
vs_status vs_plan_open(const vs_trace *trace, const vs_replay_options *options, vs_plan *plan,
                       vs_error *error);
void vs_plan_close(vs_plan *plan);

/* Like vs_plan_open, but `recorded` may be a mere guess, which is yet to be checked. */
vs_status vs_plan_open_to_check(const vs_trace *trace, const vs_replay_options *options,
                                vs_plan *plan, vs_error *error);

/* What was asked for to get `run`, but for its GPU and device: what was inferred is left open. They
 * point into the run. */
vs_replay_options vs_options_like(const vs_run *run, const char *plugin_path);

/* The options under which a replay of `trace` is `run` again, but simulated. They point into the
 * run. */
vs_status vs_options_of_run(const vs_trace *trace, const vs_run *run, const char *plugin_path,
                            vs_replay_options *options, vs_error *error);

/* "recorded", or the canonical name of the policy. */
const char *vs_plan_name(const vs_plan *plan);

/* See vs_run_spec.recorded_start. */
static inline bool vs_plan_starts_as_recorded(const vs_plan *plan)
{
    return plan->recorded && (plan->pass.adopt || plan->pass.gpu->initial_segments.count == 0);
}

/* Whether a pass of this GPU did just what the recording shows. */
bool vs_pass_reproduces(const vs_pass *pass, const vs_pass_result *result);

/* Checks a policy's name and options without a trace. */
vs_status vs_policy_check(const char *policy, const vs_conditions *conditions, vs_error *error);

/* Checks the form of a device's name. */
vs_status vs_device_check(const char *device, vs_error *error);

/* recorded.c: the part of vs_plan_open that settles `recorded`. */
vs_status vs_plan_recorded(vs_plan *plan, vs_error *error);

/* recorded.c: in less memory than it takes, the recorded cache would never have built up. */
void vs_plan_drop_oversized_layout(vs_plan *plan);

/* limits.c: two more parts of vs_plan_open, before and after that one. */
vs_status vs_plan_take_recorded_limits(vs_plan *plan, vs_error *error);
vs_status vs_plan_bound_by_card(vs_plan *plan, vs_error *error);

/* limits.c: what the program takes of a card beside its allocator. A recording cannot tell its
 * context from other processes, so above twice the usual context, only the usual one counts. */
uint64_t vs_context_size(const vs_gpu *gpu, const vs_profile *profile);

/* limits.c: whether the recording shows its capacity or limit only as a range, by running short. */
bool vs_limit_is_inferred(const vs_gpu *gpu);

/* Whether garbage collection goes by the ages of cached blocks from before the first event. */
bool vs_pass_lacks_ages(const vs_pass *pass);

/* replay.c: carries a plan out. */
vs_status vs_plan_replay(const vs_plan *plan, vs_run **run, vs_error *error);

#endif
