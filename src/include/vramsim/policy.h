/* The policy interface: one table, the same for bundled allocators and for plugins.
 *
 * A plugin is a shared library that exports the table under one name:
 *
 *     VS_PLUGIN = {.abi = VS_POLICY_ABI, .size = sizeof(vs_policy), .name = "mine", ...};
 *
 * Several replays can run at once on different threads, each with its own state, and one result
 * can take several replays. A policy must therefore keep nothing in global variables, and must
 * give the same placements for the same calls.
 */
#ifndef VRAMSIM_POLICY_H
#define VRAMSIM_POLICY_H

#include <vramsim/device.h>

/* Changes only if a table could no longer be read. Fields are only ever appended, and `size`
 * tells the loader which of them a plugin knows. */
#define VS_POLICY_ABI 1

#define VS_PLUGIN_SYMBOL "vs_plugin"
#define VS_PLUGIN __attribute__((visibility("default"))) const vs_policy vs_plugin

/* Options */

typedef enum vs_option_type {
    VS_OPTION_BOOL,    /* True or False */
    VS_OPTION_INTEGER, /* not negative */
    VS_OPTION_SIZE,    /* bytes, or a number with a unit */
    VS_OPTION_REAL,
    VS_OPTION_TEXT
} vs_option_type;

typedef struct vs_option {
    const char *name; /* NULL ends a list */
    vs_option_type type;
    const char *fallback; /* the default, as a user would write it; NULL if one must be given */
    const char *help;
    uint64_t minimum; /* bounds of an integer or a size */
    uint64_t maximum; /* 0 is no bound */
} vs_option;

typedef union vs_option_value {
    bool flag;       /* VS_OPTION_BOOL */
    uint64_t number; /* VS_OPTION_INTEGER, VS_OPTION_SIZE */
    double real;
    const char *text;
} vs_option_value;

/* Requests */

/* Pools are numbered densely. Pool 0 is the default one; the others are private pools, as made by
 * CUDA graphs and torch.cuda.MemPool. A graph uses its addresses again at each launch, so until a
 * pool is abandoned, what was freed in it must go neither to another pool nor to the driver. */
typedef uint32_t vs_pool;

enum {
    VS_POOL_NO_SPLIT = 1,        /* its blocks are never split */
    VS_POOL_USE_ON_OOM = 2,      /* lends its cache to the default pool when the device is full */
    VS_POOL_CUSTOM_ALLOCATOR = 4 /* has its own backing allocator, so no expandable segments */
};

typedef struct vs_pool_info {
    uint64_t id[2]; /* PyTorch's name for it: (k, 0) is a graph's own, (0, k) the user's */
    uint32_t flags;
} vs_pool_info;

typedef enum vs_pool_change {
    VS_POOL_ENTER,  /* a graph capture or use_mem_pool block begins */
    VS_POOL_LEAVE,  /* and ends */
    VS_POOL_ABANDON /* its last owner is gone: a flush may now release its memory */
} vs_pool_change;

typedef struct vs_request {
    uint64_t size; /* above 0 and below VS_SIZE_LIMIT */
    vs_stream stream;
    vs_pool pool;
} vs_request;

/* The policy's own name for a block that it handed out: a pointer, an index or the address. */
typedef union vs_handle {
    void *pointer;
    uint64_t number;
} vs_handle;

typedef struct vs_placement {
    uint64_t address;
    uint64_t size; /* all that the caller got, rounding included; it counts as allocated */
    vs_handle handle;
} vs_placement;

/* What `create` is given. Everything it points to outlives the state. In a running program the two
 * counts are upper bounds, and a pool's id is filled in just before its first use. */
typedef struct vs_policy_config {
    vs_device *device;
    vs_error *error;               /* where any callback describes a failure of its own */
    const vs_option_value *values; /* one per declared option, in their order */
    const char *version;           /* what followed '@', or "" */
    const char *settings;          /* the options in canonical form: "key:value,key:value" */
    uint64_t limit;                /* PyTorch's memory fraction in bytes; 0 is none */
    uint32_t stream_count;
    uint32_t pool_count;
    const vs_pool_info *pools;
} vs_policy_config;

/* Introspection */

typedef struct vs_policy_counters {
    uint64_t retries;             /* requests that made the policy flush its cache */
    uint64_t peak_inactive_split; /* the most free bytes ever inside partly used segments */
    const char *caveat;           /* static text: why this run is only an estimate; or NULL */
} vs_policy_counters;

typedef enum vs_block_state {
    VS_BLOCK_FREE,
    VS_BLOCK_LIVE,
    VS_BLOCK_PENDING /* freed by the program, but waiting for another stream */
} vs_block_state;

enum {
    VS_SEGMENT_SMALL = 1,     /* serves small requests only */
    VS_SEGMENT_EXPANDABLE = 2 /* a mapped run of a reservation */
};

/* Contiguous memory that the policy got from the device. */
typedef struct vs_segment_info {
    uint64_t address;
    uint64_t size;
    uint64_t reservation; /* with VS_SEGMENT_EXPANDABLE, the base of its reservation */
    vs_stream stream;
    vs_pool pool;
    uint32_t flags;
} vs_segment_info;

typedef struct vs_block_info {
    uint64_t address;
    uint64_t size;
    uint64_t releasable; /* of a free block, the bytes that a flush would return to the driver */
    vs_block_state state;
} vs_block_info;

/* Receives each segment, then that segment's blocks by ascending address, with no gaps. */
typedef struct vs_walker {
    void *context;
    void (*segment)(void *context, const vs_segment_info *segment);
    void (*block)(void *context, const vs_block_info *block);
} vs_walker;

/* One version of a policy that has versions. All text is static. */
typedef struct vs_release {
    const char *name;
    const char *behaves_like; /* the oldest release that places every block the same way */
    const char *change;       /* what it changed; "" if nothing that a replay can see */
    bool checked;             /* compared with that release's own binary */
} vs_release;

/* The table */

enum {
    VS_POLICY_ESTIMATE = 1,          /* a fitted model: its results are never called exact */
    VS_POLICY_IGNORES_ADDRESSES = 2, /* the driver's choice of addresses cannot change its peak */
    VS_POLICY_COUNTS_PAGES = 4,      /* has no effect: every policy pays for whole pages */
    VS_POLICY_CHECKS_LIMIT = 8,      /* honours config->limit; for others the device enforces it */
    VS_POLICY_OMITS_NEWEST_VERSION = 256 /* in results, its newest release has no "@VERSION" */
};

typedef struct vs_policy {
    uint32_t abi;  /* VS_POLICY_ABI */
    uint32_t size; /* sizeof(vs_policy) */
    uint32_t flags;
    const char *name;
    const char *summary;         /* one line */
    const char *checked_against; /* what evidence there is that it is right; may be NULL */
    const vs_option *options;    /* may be NULL */

    /* Required. `destroy` frees host memory only; the device takes back its own. */
    vs_status (*create)(const vs_policy_config *config, void **state);
    void (*destroy)(void *state);

    /* Required. VS_DEVICE_FULL is the program's out-of-memory error; the policy must stay usable
     * after it. `free` makes the block reusable at once by its own stream and by `stream`, where
     * the program freed it. Any other must wait first: see `synchronize` and vs_device_order. */
    vs_status (*allocate)(void *state, const vs_request *request, vs_placement *placement);
    vs_status (*free)(void *state, vs_handle block, vs_stream stream);

    /* Everything below is optional. */

    /* Both or neither. The program freed a block that stream `user` still works on. The block
     * becomes reusable when `complete_free` is called, or when the policy waits for `event`, in
     * which case `complete_free` never comes. Without them, `free` is called on completion. */
    vs_status (*defer_free)(void *state, vs_handle block, vs_stream user, vs_event_id event);
    vs_status (*complete_free)(void *state, vs_handle block);

    /* empty_cache(): return cached memory to the driver. With a pool above 0, only that pool's. */
    vs_status (*flush)(void *state, vs_pool pool);

    /* The program itself waited for a stream, or with VS_ALL_STREAMS for the device. */
    vs_status (*synchronize)(void *state, vs_stream stream);

    vs_status (*change_pool)(void *state, vs_pool pool, vs_pool_change change);

    /* Fills in a zeroed structure. Called after every request that reached the device, so it
     * should take constant time. */
    void (*counters)(void *state, vs_policy_counters *counters);

    /* Describes all memory that the policy holds. Without it, the layout is pieced together from
     * device calls and placements. */
    void (*walk)(void *state, const vs_walker *walker);

    /* Takes over a segment of a recording that began mid-run, before any request. Segments come by
     * ascending address, and the device already counts them as held. `blocks` lists the blocks in
     * use, by ascending address, with address and size set; the policy sets each handle. For an
     * expandable segment the policy calls `reserve` once per reservation, and gets that base. */
    vs_status (*adopt)(void *state, const vs_segment_info *segment, vs_placement *blocks,
                       size_t count);

    /* For a policy with versions: describes release `index`, oldest first; false past the last. */
    bool (*release)(size_t index, vs_release *release);

    /* For a policy with a settings syntax of its own: checks `settings` and writes their canonical
     * form. `options` then serves the help text only, and config->values is NULL. */
    vs_status (*canonicalize)(const char *version, const char *settings, char *canonical,
                              size_t capacity, vs_error *error);

    /* Puts a CUDA graph's output back at an address that the policy gave out in the same pool
     * before, as torch.compile does. VS_DEVICE_FULL if that range is not free. Then, or without
     * this, the block is asked for with `allocate`. */
    vs_status (*restore)(void *state, const vs_request *request, uint64_t address,
                         vs_placement *placement);

    /* cudaMemPoolTrimTo(): return cached memory, but keep at least `keep` bytes reserved. Without
     * it, such a call does nothing. One that keeps nothing comes to `flush`. */
    vs_status (*trim)(void *state, uint64_t keep);
} vs_policy;

#endif
