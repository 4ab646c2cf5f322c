/* A policy that serves a running program on one GPU, where a replay would feed it a trace.
 *
 * allocator.cpp puts one behind PyTorch's allocator interface for each GPU. The caller keeps calls
 * on one vs_live apart; they may come from any thread, whatever its CUDA context.
 *
 * A failure is described by vs_live_message. After VS_DEVICE_FULL or VS_BAD_INPUT all goes on
 * working. After any other, the policy's books may be wrong, so every later call fails likewise,
 * but for those that destructors make: they do nothing.
 */
#ifndef VS_DEPLOY_LIVE_H
#define VS_DEPLOY_LIVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <vramsim/error.h>

typedef struct vs_live vs_live;
struct vs_loaded_policy;

/* PyTorch's name for a private pool; zeros are the default one. */
typedef struct vs_live_pool_id {
    uint64_t parts[2];
} vs_live_pool_id;

typedef struct vs_live_request {
    uint64_t size; /* above 0 */
    void *stream;  /* a CUstream */
    vs_live_pool_id pool;
    uint64_t address; /* 0, or where the policy once put such a block, and must put it again */
} vs_live_request;

typedef struct vs_tally {
    uint64_t current;
    uint64_t peak;
    uint64_t added;
    uint64_t removed;
} vs_tally;

/* In the order of PyTorch's statistics. */
enum {
    VS_LIVE_ALL,
    VS_LIVE_SMALL, /* requests of up to 1 MiB */
    VS_LIVE_LARGE,
    VS_LIVE_CLASSES
};

/* Of the whole run, whatever the program resets. */
typedef struct vs_live_summary {
    uint64_t peak_reserved;
    uint64_t peak_allocated;
    uint64_t retries;
} vs_live_summary;

/* An *active* block is one that the program holds, or has freed while a stream still uses it. */
typedef struct vs_live_stats {
    vs_tally allocated_blocks[VS_LIVE_CLASSES];
    vs_tally allocated_bytes[VS_LIVE_CLASSES];
    vs_tally active_blocks[VS_LIVE_CLASSES];
    vs_tally active_bytes[VS_LIVE_CLASSES];
    vs_tally requested_bytes[VS_LIVE_CLASSES];
    vs_tally reserved_bytes;
    uint64_t retries;
    uint64_t failures;
    uint64_t waits;
    uint64_t device_allocs;
    uint64_t device_frees;
    vs_live_summary summary;
} vs_live_stats;

typedef struct vs_live_room {
    uint64_t total;     /* the card */
    uint64_t free;      /* by the driver's figure */
    uint64_t available; /* what the memory fraction leaves of that */
} vs_live_room;

/* A segment or a block. */
typedef struct vs_live_part {
    vs_live_request place; /* a request that would restore it */
    uint64_t requested;    /* of an active block */
    bool is_active;
    bool is_held;
    bool is_small; /* these two of a segment */
    bool is_expandable;
} vs_live_part;

typedef struct vs_live_walker {
    void *context;
    void (*segment)(void *context, const vs_live_part *segment);
    void (*block)(void *context, const vs_live_part *block);
} vs_live_walker;

/* live.c */

/* Touches the GPU only at the first call that needs it. NULL if the host is out of memory. With
 * `checks`, a bundled policy is held to the rules of replay/checker.h, as a plugin always is. */
VS_API vs_live *vs_live_open(const struct vs_loaded_policy *policy, int gpu, bool checks);
VS_API void vs_live_close(vs_live *live);
VS_API const char *vs_live_message(const vs_live *live);

/* The caller may reset them, all but `current` and the summary. */
VS_API vs_live_stats *vs_live_stats_of(vs_live *live);

/* The share of the card, from 0 to 1, beyond which no more is reserved. */
VS_API vs_status vs_live_set_fraction(vs_live *live, double fraction);

/* Lets kernels of another GPU use all memory that is mapped here, now or later. */
VS_API vs_status vs_live_add_peer(vs_live *live, int gpu);

VS_API vs_status vs_live_measure(vs_live *live, vs_live_room *room);

/* empty_cache(). It does nothing during a capture. */
VS_API vs_status vs_live_flush(vs_live *live, vs_live_pool_id pool);

/* blocks.c. A block is named by its address; `size` is all that it holds. */

VS_API vs_status vs_live_allocate(vs_live *live, const vs_live_request *request, uint64_t *address,
                                  uint64_t *size);
VS_API vs_status vs_live_free(vs_live *live, uint64_t address, uint64_t *size);

/* record_stream(): once freed, the block waits for the work that `stream` has by then. The
 * stream may be another GPU's. */
VS_API vs_status vs_live_share(vs_live *live, uint64_t address, void *stream, int gpu);

/* layout.c: describes each segment, and then its blocks by ascending address. */
VS_API vs_status vs_live_walk(vs_live *live, const vs_live_walker *walker);

/* pools.c. A pool lives while it has users. */

VS_API vs_status vs_live_add_user(vs_live *live, vs_live_pool_id pool);
VS_API vs_status vs_live_drop_user(vs_live *live, vs_live_pool_id pool);
VS_API uint32_t vs_live_user_count(const vs_live *live, vs_live_pool_id pool);

/* Around a CUDA graph capture, or whatever may be one. Its pool must have got a user just before,
 * while no stream was being captured yet. Captures may overlap. */
VS_API vs_status vs_live_begin_capture(vs_live *live);
VS_API vs_status vs_live_end_capture(vs_live *live);

#endif
