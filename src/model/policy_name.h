/* The parts of a policy as users write it and runs keep it: NAME[@VERSION][,SETTINGS]. */
#ifndef VS_MODEL_POLICY_NAME_H
#define VS_MODEL_POLICY_NAME_H

#include <stdbool.h>
#include <stddef.h>

/* Stands for the allocator, release and settings that made the trace. */
#define VS_RECORDED "recorded"

typedef struct vs_policy_name {
    char name[64];        /* cut off if it is longer, as only the path of a plugin can be */
    char version[16];     /* "" if it has none */
    const char *settings; /* ",SETTINGS", with its comma, or ""; it points into the text */
} vs_policy_name;

vs_policy_name vs_policy_name_parse(const char *policy);

/* NULL is `recorded` too. */
bool vs_policy_is_recorded(const char *policy);

/* The length of NAME. */
size_t vs_policy_name_length(const char *policy);

/* The length of NAME[@VERSION]. */
size_t vs_policy_release_length(const char *policy);

/* ",SETTINGS", with its comma, or "". */
const char *vs_policy_settings(const char *policy);

#endif
