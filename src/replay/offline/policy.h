/* `offline`: the one policy that is shown the trace. It is no allocator that a program could use,
 * but a measure of how little one could need. */
#ifndef VS_REPLAY_OFFLINE_POLICY_H
#define VS_REPLAY_OFFLINE_POLICY_H

#include "replay/offline/packing.h"

/* The config that a replay gives to `create` is the first member of this. */
typedef struct vs_offline_config {
    vs_policy_config config;
    const vs_gpu *gpu;
    const vs_packing *packing; /* made beforehand, for many passes; or NULL */
    const uint32_t *event;     /* the one being replayed, or VS_NONE before the first */
} vs_offline_config;

extern const vs_policy vs_offline_policy;

#endif
