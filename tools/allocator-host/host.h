/* The allocator host: the process in which an allocator binary meets the virtual driver.
 *
 * It dresses the binary as an ordinary policy and carries out one pass. The binaries keep their
 * state in globals and cannot be reset, so there is one of everything here.
 */
#ifndef VS_HOST_H
#define VS_HOST_H

#include "../virtual-driver/control.h"
#include "bridge/bridge.h"
#include "replay/runners/job.h"

typedef struct vs_host_state {
    vs_job job;
    vs_progress *progress;
    const vs_virtual_control *driver;
    vs_error *error; /* of the pass */
} vs_host_state;

extern vs_host_state vs_host;

/* Call this on the way into the binary and again on the way out, so that a hang is noticed. */
static inline void vs_host_cross(void)
{
    uint64_t count = atomic_load_explicit(&vs_host.progress->crossings, memory_order_relaxed);
    atomic_store_explicit(&vs_host.progress->crossings, count + 1, memory_order_relaxed);
}

/* load.c: loads the virtual driver over `device`, and then the binary's library. */
vs_status vs_host_load(vs_device *device, void **library, vs_error *error);
vs_status vs_host_find(void *library, const char *name, void **symbol, vs_error *error);

/* static_runtime.c: if the loaded library at `path` has NVIDIA's runtime built in, sends its calls
 * to the same-named functions of `driver`. */
vs_status vs_redirect_static_runtime(const char *path, void *driver, vs_error *error);

/* lanes.c. PyTorch completes pending frees in order within each stream. A *lane* is a stream of the
 * host's own; each free gets one such that the trace's order of completions can be kept. */
typedef struct vs_lanes {
    VS_ARRAY(uint8_t) of_free; /* in the order of the trace */
    size_t next;
    uint32_t first_stream; /* lanes are numbered after the trace's own streams */
    uint32_t count;
} vs_lanes;

vs_status vs_lanes_plan(const vs_gpu *gpu, vs_lanes *lanes, vs_error *error);

/* The stream for the next pending free. */
uint32_t vs_lanes_next(vs_lanes *lanes);

/* torch_start.c: loads the bridge and starts PyTorch's allocator as the job says. */
vs_status vs_torch_start(vs_device *device, uint32_t lane_count, const vs_bridge **bridge,
                         vs_error *error);

/* The callbacks of each kind of binary. */
extern const vs_policy vs_hosted_torch;
extern const vs_policy vs_hosted_pluggable;

/* torch.c: adds the allocator's own statistics to the result of the pass. */
vs_status vs_torch_report(vs_pass_result *result, vs_error *error);

/* timing.c: measures the allocator alone, in place of a pass. Of the metrics it sets only peak and
 * final allocated, and peak reserved. */
vs_status vs_torch_time(vs_pass_result *result, vs_error *error);

#endif
