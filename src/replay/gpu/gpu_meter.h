/* A pass on a real GPU is measured on both sides of the policy:
 *
 *     engine -> metered policy -> policy -> driver -> meter -> CUDA backend
 *
 * The metered policy is a table that times each request and, for `touch`, fills and checks each
 * block. The meter is a backend that reads the driver's own figure of used memory after each call.
 */
#ifndef VS_REPLAY_GPU_METER_H
#define VS_REPLAY_GPU_METER_H

#include "device/cuda/pattern.h"
#include "replay/pass.h"

typedef struct vs_gpu_meter {
    vs_backend backend;
    vs_backend *cuda;
    vs_card *card;
    vs_painter *painter;     /* NULL without `touch` */
    const vs_policy *policy; /* behind the metered policy */
    vs_cu_handle pool;       /* if set, it takes the memory, and calls are only booked */

    uint64_t free_at_start;
    uint64_t booked;      /* by the policy's calls, in whole pages */
    uint64_t peak_used;   /* by the driver's figure */
    uint64_t largest_gap; /* between the two, either way */
    uint64_t reading_ns;  /* spent in reading that figure or a pattern; no latency includes it */
    uint64_t pool_ns;     /* spent in calls on the pool */

    /* The metered policy's. */
    void *state; /* the policy's */
    const vs_driver *driver;
    VS_ARRAY(uint64_t) latencies;
    vs_slab records;
    vs_tree blocks;  /* in use; key: the number of the request */
    vs_tree pending; /* those of them that were freed; key: the event */
    uint64_t touched;
    vs_error at_end; /* of checking the blocks that were never freed */
} vs_gpu_meter;

/* Takes over `cuda`. Closing meter->backend leaves the figures for vs_gpu_meter_report. */
vs_status vs_gpu_meter_init(vs_gpu_meter *meter, vs_card *card, vs_backend *cuda);
vs_status vs_gpu_meter_report(vs_gpu_meter *meter, vs_pass_result *result);
void vs_gpu_meter_clear(vs_gpu_meter *meter);

/* The meter behind the device that a policy was given. */
vs_gpu_meter *vs_gpu_meter_of(vs_device *device);

/* metered_policy.c */

/* The table that stands in front of meter->policy. */
vs_policy vs_metered_policy(const vs_policy *policy);

/* The block that waited for `event` may be reused from now on. */
vs_status vs_metered_complete(vs_gpu_meter *meter, vs_event_id event);

/* real_pool.c: what `cuda-async` is on a GPU. */

extern const vs_policy vs_real_pool_policy;

/* Whatever the driver needs for a pool's own tables, it has taken when this returns. If `*pool` is
 * set, destroy it afterwards. */
vs_status vs_real_pool_create(vs_card *card, const vs_loaded_policy *loaded, vs_cu_handle *pool);

#endif
