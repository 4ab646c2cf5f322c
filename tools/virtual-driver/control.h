/* How a harness steers the virtual driver. A process that attaches no device gets a simulated one
 * of the driver's own at its first call. */
#ifndef VS_VIRTUAL_CONTROL_H
#define VS_VIRTUAL_CONTROL_H

#include <vramsim/device.h>

#define VS_VIRTUAL_CONTROL_SYMBOL "vs_virtual_driver"

/* The exit status of a process that made a call which is not simulated. */
#define VS_VIRTUAL_EXIT_UNSIMULATED 86

#define VS_VIRTUAL_NO_EVENT UINT32_MAX

typedef struct vs_virtual_counts {
    uint64_t refusals;    /* calls that failed for lack of device memory */
    uint64_t waits;       /* passed to the device */
    uint64_t nanoseconds; /* spent in calls that reach the driver's state, while timed */
} vs_virtual_counts;

typedef struct vs_virtual_control {
    /* Forwards every later call to `device`. */
    void (*attach)(vs_device *device, bool timed);

    /* The driver gathers a run of page maps, of unmaps or of event waits into one call on the
     * device. This passes on whatever is still gathered, and gives the first failure of the device
     * other than VS_DEVICE_FULL. */
    vs_status (*settle)(void);

    /* The next CUDA event to be recorded stands for `event`, and stays unfinished until
     * `complete_event` or a wait. Any other finishes at once. VS_VIRTUAL_NO_EVENT cancels. */
    void (*expect_event)(vs_event_id event);
    void (*complete_event)(vs_event_id event);

    /* Every stream reports that it is being captured into this graph; 0 is none. */
    void (*set_capture)(uint64_t graph);

    /* The CUDA release that the client was built with, such as 10020. */
    void (*set_runtime_version)(int version);

    /* A new stream. Handles ascend. */
    void *(*new_stream)(void);

    const vs_virtual_counts *counts;
} vs_virtual_control;

#endif
