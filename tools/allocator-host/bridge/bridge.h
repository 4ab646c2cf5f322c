/* The bridge: one C interface to the caching allocator of any PyTorch release. It is compiled
 * against the headers of the install that it will drive. */
#ifndef VS_BRIDGE_H
#define VS_BRIDGE_H

#include <stdbool.h>
#include <stdint.h>

#define VS_BRIDGE_SYMBOL "vs_torch_bridge"

/* In place of a figure that the release does not count. */
#define VS_BRIDGE_UNCOUNTED UINT64_MAX

/* The allocator's own statistics. */
typedef struct vs_bridge_stats {
    uint64_t allocated;
    uint64_t reserved;
    uint64_t peak_requested;
    uint64_t peak_allocated;
    uint64_t peak_active;
    uint64_t peak_reserved;
    uint64_t peak_inactive_split;
    uint64_t retries;
    uint64_t failures;
    uint64_t sync_all_streams;
    uint64_t device_allocs;
    uint64_t device_frees;
} vs_bridge_stats;

typedef struct vs_bridge_pool {
    uint64_t id[2];
    bool is_graph; /* its scopes are graph captures, not use_mem_pool blocks */
    bool no_split;
    bool use_on_oom;
} vs_bridge_pool;

typedef struct vs_bridge_setup {
    uint32_t stream_count; /* stream 0 is the default one; the handles of the rest ascend */
    uint32_t pool_count;   /* pool 0 is the default one */
    const vs_bridge_pool *pools;
    void (*set_capture)(uint64_t graph); /* of the virtual driver */
} vs_bridge_setup;

/* Each call gives NULL, or the text of what PyTorch threw, valid until the next call. A release
 * without private pools serves every request from the default one. */
typedef struct vs_bridge {
    const char *version; /* "" if the install does not say */
    int cuda_version;    /* such as 12080 */
    bool reads_settings; /* from PYTORCH_CUDA_ALLOC_CONF */
    bool flush_waits;    /* for pending frees */
    bool has_pools;
    bool empties_one_pool; /* if not, `empty_cache` does nothing for a pool above 0 */

    const char *(*start)(const vs_bridge_setup *setup);
    const char *(*set_memory_fraction)(double fraction);
    const char *(*allocate)(uint64_t size, uint32_t stream, uint32_t pool, uint64_t *address);
    const char *(*free)(uint64_t address);
    const char *(*record_stream)(uint64_t address, uint32_t stream);
    const char *(*empty_cache)(uint32_t pool);
    const char *(*enter_pool)(uint32_t pool);
    const char *(*leave_pool)(uint32_t pool);
    const char *(*abandon_pool)(uint32_t pool);
    const char *(*read_stats)(vs_bridge_stats *stats);
} vs_bridge;

#endif
