/* What the files behind live.h share. */
#ifndef VS_DEPLOY_STATE_H
#define VS_DEPLOY_STATE_H

#include "device/cuda/backend.h"
#include "live.h"
#include "replay/checker.h"
#include "replay/loaded_policy.h"

/* A policy is told its numbers of streams and pools at the start, so it is told these. */
enum {
    VS_LIVE_STREAMS = 1024,
    VS_LIVE_POOLS = 1024
};

/* A policy learns of a capture by a pool being entered. This one serves only that, and no request.
 */
#define VS_LIVE_CAPTURE_POOL 1

typedef enum vs_live_block_state {
    VS_LIVE_UNUSED,
    VS_LIVE_HELD,
    VS_LIVE_PENDING,
    VS_LIVE_AWAITED /* pending, and named in the policy's wait that is under way */
} vs_live_block_state;

/* Its index is also the id of the event that its pending free waits for. */
typedef struct vs_live_block {
    vs_request request;
    vs_placement placement;
    vs_live_block_state state;
    uint32_t next_unused;
    VS_ARRAY(vs_stream) sharers; /* while pending, `count` is how many have not finished */
} vs_live_block;

static inline vs_span vs_live_span_of(const vs_live_block *block)
{
    return (vs_span){block->placement.address, block->placement.size};
}

/* A pending free's wait for one stream. */
typedef struct vs_live_wait {
    struct vs_live_wait *next;
    vs_cu_handle event; /* NULL until first needed */
    uint32_t block;
    bool is_recorded; /* not while the capture lasts that the free came in */
} vs_live_wait;

typedef struct vs_live_stream {
    vs_live_wait *first_wait;
    vs_live_wait *last_wait;
    vs_live_wait *spare_waits;
    int gpu;
    vs_cu_handle context;  /* of another GPU, once needed */
    bool freed_since_mark; /* see vs_live_mark_streams */
} vs_live_stream;

typedef struct vs_live_pool {
    uint32_t users;
    uint32_t blocks;    /* active ones */
    bool is_recyclable; /* it has neither, and has been flushed since */
} vs_live_pool;

struct vs_live {
    const vs_loaded_policy *loaded;
    const vs_policy *policy;
    vs_policy_config config;
    void *state; /* the policy's */
    int gpu;
    bool is_started;
    vs_error error;
    vs_error fault; /* the first failure that cannot be recovered from */
    vs_live_stats stats;
    double fraction;
    double policy_fraction; /* that the policy was created with, and enforces itself */

    VS_ARRAY(vs_live_block) blocks;
    uint32_t first_unused;
    vs_map block_at;

    vs_map stream_numbers;
    uint32_t stream_count;
    bool has_unrecorded_waits;
    uint64_t stream_handles[VS_LIVE_STREAMS];
    vs_live_stream streams[VS_LIVE_STREAMS];
    size_t wait_count;

    uint32_t pool_count;
    uint32_t captures;
    vs_pool_info pool_infos[VS_LIVE_POOLS];
    vs_live_pool pools[VS_LIVE_POOLS];

    vs_card card;
    vs_backend *cuda;
    vs_backend backend; /* in front of `cuda` */
    vs_driver driver;
    VS_ARRAY(vs_cu_access) peers;
    vs_cu_handle callers_context;
    int callers_capture_mode;
    bool uses_driver;     /* the call under way has switched those two */
    vs_cu_handle barrier; /* an event that covers all streams */
    bool freed_since_barrier;
    bool has_ordered; /* the policy has asked for one */
    bool is_marked;   /* vs_live_mark_streams has recorded it */

    bool checks;
    vs_gpu names; /* of the streams and pools, for the checker */
    vs_checker checker;
};

/* live.c */

/* A call of live.h that may reach the policy or the driver begins with this, and then returns
 * through vs_live_end whatever the status. */
vs_status vs_live_begin(vs_live *live);
vs_status vs_live_end(vs_live *live, vs_status status);

void vs_tally_add(vs_tally *tally, uint64_t amount);
void vs_tally_remove(vs_tally *tally, uint64_t amount);

/* device.c */

vs_status vs_live_open_device(vs_live *live);
void vs_live_close_device(vs_live *live);

/* Readies this thread for driver calls, until vs_live_leave_driver. */
vs_status vs_live_use_driver(vs_live *live);
void vs_live_leave_driver(vs_live *live);

vs_status vs_live_make_event(vs_live *live, vs_cu_handle *event);

/* Bytes; UINT64_MAX if there is none. */
uint64_t vs_live_limit(const vs_live *live);
vs_status vs_live_open_to_peer(vs_live *live, const vs_cu_access *peer);

/* blocks.c */

/* Takes a freed block off the books, before the policy may reuse it. */
void vs_live_retire(vs_live *live, uint32_t index);

/* streams.c */

vs_status vs_live_stream_number(vs_live *live, void *handle, int gpu, vs_stream *number);

static inline vs_cu_handle vs_live_handle_of(const vs_live *live, vs_stream stream)
{
    return (vs_cu_handle)(uintptr_t)live->stream_handles[stream];
}

/* The policy's vs_device_order. */
vs_status vs_live_order(vs_live *live, vs_stream stream);

/* Marks the work that streams have been given so far. Call it where a capture may soon begin. */
vs_status vs_live_mark_streams(vs_live *live);

/* Whether the driver says that any of the program's streams is being captured. */
vs_status vs_live_is_capturing(vs_live *live, bool *captured);

/* pending.c */

/* Makes a freed block wait for its sharers. */
vs_status vs_live_defer(vs_live *live, uint32_t index);

/* Gives the policy the pending blocks whose sharers have finished. */
vs_status vs_live_poll(vs_live *live);

/* The policy's `wait`, and its `order_after`. */
vs_status vs_live_await(vs_live *live, const vs_call *call);
void vs_live_close_waits(vs_live *live);

/* pools.c */

/* VS_NONE if there is no such pool. */
vs_pool vs_live_pool_number(const vs_live *live, vs_live_pool_id id);

/* Call it after the policy has flushed a pool, or with 0 all of them. */
void vs_live_note_flush(vs_live *live, vs_pool flushed);

#endif
