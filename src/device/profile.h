/* A device profile: what a card is like, and what its driver calls cost. */
#ifndef VS_DEVICE_PROFILE_H
#define VS_DEVICE_PROFILE_H

#include <jansson.h>

#include "device/driver.h"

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
vs_status vs_profile_load(const char *path, vs_profile *profile, vs_error *error);

/* What a profile file holds. NULL if the host is out of memory. */
json_t *vs_profile_json(const vs_profile *profile);

/* As a profile file spells it: "allocate", "free" and so on. */
const char *vs_call_name(vs_call_kind kind);

uint64_t vs_profile_cost(const vs_profile *profile, const vs_call *call);

#endif
