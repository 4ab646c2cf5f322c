/* A device profile: what a card is like, and what its driver calls cost. */
#ifndef VRAMSIM_PROFILE_H
#define VRAMSIM_PROFILE_H

#include <vramsim/device.h>

typedef enum vs_call_kind {
    VS_CALL_ALLOCATE,
    VS_CALL_FREE,
    VS_CALL_MAP,
    VS_CALL_UNMAP,
    VS_CALL_RESERVE,
    VS_CALL_RELEASE,
    VS_CALL_WAIT
} vs_call_kind;

/* A call costs fixed_ns, plus per_gib_ns for each GiB of its size. */
typedef struct vs_cost {
    uint64_t fixed_ns;
    uint64_t per_gib_ns;
} vs_cost;

typedef struct vs_profile {
    char gpu[80];
    char driver[80];
    uint64_t total_memory;
    uint64_t context_overhead; /* in use before the first allocation */
    uint64_t granularity;
    vs_cost costs[VS_CALL_WAIT + 1]; /* by vs_call_kind, on an idle device */
} vs_profile;

/* Reads the profile file at `path`; NULL gives the built-in profile. */
VS_API vs_status vs_profile_load(const char *path, vs_profile *profile, vs_error *error);

/* What a profile file holds, for the caller to free. NULL if the host is out of memory. */
VS_API char *vs_profile_text(const vs_profile *profile);

/* As a profile file spells it: "allocate", "free" and so on. */
VS_API const char *vs_call_name(vs_call_kind kind);

#endif
