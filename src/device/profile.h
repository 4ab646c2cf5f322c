/* A device profile: what a card is like, and what its driver calls cost. */
#ifndef VS_DEVICE_PROFILE_H
#define VS_DEVICE_PROFILE_H

#include "device/driver.h"

/* Reads the text of a profile file. */
vs_status vs_profile_parse(const char *text, vs_profile *profile, vs_error *error);

uint64_t vs_profile_cost(const vs_profile *profile, const vs_call *call);

#endif
