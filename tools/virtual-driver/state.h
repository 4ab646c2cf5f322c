/* What the files of the virtual driver share. Like the real driver, it is one per process. */
#ifndef VS_VIRTUAL_STATE_H
#define VS_VIRTUAL_STATE_H

#include "control.h"
#include "include/cuda.h"

#define VS_VIRTUAL_GPU_NAME "vramsim virtual GPU"

typedef struct vs_virtual_state {
    vs_device *device;
    bool is_attached; /* to a harness, whose checker would not hear of an alias */
    vs_virtual_counts counts;
    vs_status fault;
    uint64_t capture;
} vs_virtual_state;

extern vs_virtual_state vs_virtual;

/* An entry point that touches any state calls `enter` first, which takes the lock and gives the
 * device, and ends with `return vs_virtual_leave(result)`. The pair may be nested. */
vs_device *vs_virtual_enter(void);
CUresult vs_virtual_leave(CUresult result);

/* The driver's word for an answer of the device. Counts a refusal, and remembers a fault. */
CUresult vs_virtual_result(vs_status status);

/* Passes all gathered work to the device. Call it before any other call on the device. */
CUresult vs_virtual_settle(void);

/* Says that `name` is not simulated, and ends the process. */
_Noreturn void vs_virtual_unsimulated(const char *name);

/* memory.c */
CUresult vs_virtual_settle_pages(void);

/* pool.c: what a wait of the host does to the pool. */
CUresult vs_virtual_trim_pool(void);

/* streams.c */
CUresult vs_virtual_settle_events(void);
CUresult vs_virtual_settle_synchronize(void);
bool vs_virtual_take_synchronize(void); /* whether one was gathered; it is then dropped */
void vs_virtual_expect_event(vs_event_id event);
void vs_virtual_complete_event(vs_event_id event);

/* The client waited for a stream or an event, or found it finished. The checker takes that for a
 * wait on all streams, so that it never blames a safe allocator. */
void vs_virtual_order_streams(void);

/* runtime.c */
void vs_virtual_set_runtime_version(int version);

/* unsimulated.c: a function that stops the process, for a client that looks `name` up. */
void *vs_virtual_placeholder(const char *name);

#endif
