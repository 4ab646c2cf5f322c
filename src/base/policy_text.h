/* The parts of a policy as users write it and runs keep it: NAME[@VERSION][,SETTINGS]. */
#ifndef VS_BASE_POLICY_TEXT_H
#define VS_BASE_POLICY_TEXT_H

#include <string.h>

/* The length of NAME. */
static inline size_t vs_policy_name_length(const char *policy)
{
    return strcspn(policy, "@,");
}

/* The length of NAME[@VERSION]. */
static inline size_t vs_policy_release_length(const char *policy)
{
    return strcspn(policy, ",");
}

/* ",SETTINGS", with its comma, or "". */
static inline const char *vs_policy_settings(const char *policy)
{
    return policy + vs_policy_release_length(policy);
}

#endif
