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
    bool given_room;        /* the caller set a capacity or a limit */
    bool inferred_room;     /* the capacity or the limit comes from signs of pressure */
    bool dropped_layout;    /* the recorded starting layout exceeds the given room */
    bool assumed_allocator; /* `recorded`, but the trace does not say what made it */
} vs_plan;

/* Close the plan afterwards, whatever the status. */
vs_status vs_plan_open(const vs_trace *trace, const vs_replay_options *options, vs_plan *plan,
                       vs_error *error);
void vs_plan_close(vs_plan *plan);

/* "recorded", or the canonical name of the policy. */
const char *vs_plan_name(const vs_plan *plan);

/* Whether a pass of this GPU did just what the recording shows. */
bool vs_pass_reproduces(const vs_pass *pass, const vs_pass_result *result);

/* Checks a policy's name and options without a trace. */
vs_status vs_policy_check(const char *policy, const vs_conditions *conditions, vs_error *error);

/* Checks the form of a device's name. */
vs_status vs_device_check(const char *device, vs_error *error);

/* recorded.c: the part of vs_plan_open that settles `recorded`. */
vs_status vs_plan_recorded(vs_plan *plan, vs_error *error);

/* recorded.c: whether the recording shows its room only as a range, by running short of it. */
bool vs_room_is_inferred(const vs_gpu *gpu);

/* recorded.c: the room to try a change in. `recorded` takes the least that reproduces the
 * recording, where a failure can leave no space for any cure; the middle of the range stands for
 * the real room then. */
void vs_plan_take_likely_room(vs_plan *plan);

/* Whether garbage collection goes by the ages of cached blocks from before the first event. */
bool vs_pass_lacks_ages(const vs_pass *pass);

/* replay.c: carries a plan out. */
vs_status vs_plan_replay(const vs_plan *plan, vs_run **run, vs_error *error);

#endif
