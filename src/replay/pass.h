/* A pass: one trip through a trace, with one policy, on one device, under one address order.
 *
 * A run, and every analysis, is made of passes. A request and a result are plain data, so that a
 * runner can carry a pass out in another process.
 */
#ifndef VS_REPLAY_PASS_H
#define VS_REPLAY_PASS_H

#include <vramsim/replay.h>

#include "device/driver.h"
#include "device/profile.h"
#include "device/sim.h"
#include "replay/layout.h"
#include "replay/loaded_policy.h"
#include "replay/offline/packing.h"
#include "trace/trace.h"

/* What a pass keeps besides its metrics. */
enum {
    VS_KEEP_SAMPLES = 1,
    VS_KEEP_PLACEMENTS = 2,
    VS_KEEP_CALLS = 4,
    VS_KEEP_LAYOUT = 8 /* where the pass stopped */
};

typedef struct vs_pass {
    const vs_trace *trace;
    const vs_gpu *gpu;
    const vs_loaded_policy *policy;
    uint64_t capacity; /* as in vs_conditions */
    uint64_t limit;
    uint64_t total_memory;
    const char *device; /* NULL is "sim" */
    vs_profile profile;
    vs_order order;
    const vs_script *script; /* addresses for VS_ORDER_MODEL to hand out; NULL is the trace's own */
    bool adopt;              /* start from the recorded layout, not only from its live blocks */
    bool room_varies;        /* at the inferred capacity, refuse whatever the recorded driver did */
    bool check;              /* every invariant, at every event */
    bool unrounded;          /* reserved bytes are those asked of the driver, not its whole pages */
    bool touch;
    bool reserved_only; /* the result lacks what is summed over blocks; see vs_pass_result */
    bool stops_early;
    uint64_t stop_after; /* with `stops_early`, the number of events to replay */
    unsigned keep;
    uint32_t most_samples; /* as in vs_replay_options */
    vs_packing *packing;   /* for `offline`; the plan owns it */

    /* Set by vs_pass_run. */
    bool is_outside_code; /* checked even without `check`, in all but its walk */
    bool merges_pools;    /* a bundled model of an allocator without private pools: see pass.c */
    bool guards_pools;    /* whether the checker applies its rule for private pools */
} vs_pass;

/* A driver call that the policy made. Waits are left out. */
typedef struct vs_logged_call {
    uint64_t address;
    uint64_t size;
    uint32_t event; /* during which it was made; VS_NONE while the starting state was built */
    vs_call_kind kind;
    uint64_t source; /* as in vs_call */
} vs_logged_call;

typedef VS_ARRAY(vs_logged_call) vs_call_log;

/* With `reserved_only` a pass is much quicker. It then has no samples, digest or match, and no
 * metric of requested, allocated, active or inactive bytes. */
typedef struct vs_pass_result {
    vs_metrics metrics; /* all but the two figures "at peak", which need a layout */
    bool oom;
    uint64_t oom_event;
    uint64_t oom_size;
    uint64_t events_done;
    uint64_t peak_event;    /* events replayed when reserved bytes first peaked */
    uint64_t least_refused; /* as in vs_driver_counts */
    uint64_t peak_held;     /* bytes asked of the driver, as an allocator counts them itself */
    uint64_t final_held;
    uint64_t digest;
    vs_match match;
    char caveat[200]; /* from the policy; "" if none */

    VS_ARRAY(vs_sample) samples;
    VS_ARRAY(vs_span) placements; /* by allocation; size 0 where it failed or was never reached */
    vs_call_log calls;
    vs_call_log aliases; /* their maps and unmaps, which `calls` leaves out */
    VS_ARRAY(vs_measurement) measurements;
    vs_layout layout;
} vs_pass_result;

/* Carries out the pass, through the policy's runner if it has one. Clear the result afterwards,
 * whatever the status. */
vs_status vs_pass_run(const vs_pass *pass, vs_pass_result *result, vs_error *error);

/* Carries out the pass in this process, with the table of the policy. */
vs_status vs_pass_run_here(const vs_pass *pass, vs_pass_result *result, vs_error *error);

/* equal_passes.c: likewise, unless the result is known from an equal pass. */
vs_status vs_pass_run_once(const vs_pass *pass, vs_pass_result *result, vs_error *error);

/* The event loop itself, on a backend that it closes. `policy` stands in for the policy's table. */
vs_status vs_pass_run_on(const vs_pass *pass, const vs_policy *policy, vs_backend *backend,
                         vs_pass_result *result, vs_error *error);

/* vs_pass_run_here for a pass whose device is a real GPU. */
vs_status vs_pass_run_on_gpu(const vs_pass *pass, vs_pass_result *result, vs_error *error);

bool vs_pass_is_simulated(const vs_pass *pass);

/* A restored block goes where an earlier one was. */
static inline bool vs_pass_keeps_placements(const vs_pass *pass)
{
    return pass->keep & VS_KEEP_PLACEMENTS || pass->gpu->origins.count > 0;
}

/* Restores and gaps also go by whether the addresses so far are the recorded ones. */
static inline bool vs_pass_needs_placements(const vs_pass *pass)
{
    return !pass->reserved_only || vs_pass_keeps_placements(pass) ||
           vs_gpu_has_mode(pass->gpu, VS_MODE_RESTORED) || vs_gpu_has_mode(pass->gpu, VS_MODE_GAP);
}

/* What the simulated device of a pass is like. */
vs_device_properties vs_pass_properties(const vs_pass *pass);

/* Appends the calls that granted memory to a script. False if the host is out of memory. */
bool vs_script_from_calls(vs_script *script, const vs_pass_result *result);

void vs_pass_result_clear(vs_pass_result *result);

#endif
