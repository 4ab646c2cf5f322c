/* The declared options of a policy. */
#ifndef VS_REPLAY_OPTIONS_H
#define VS_REPLAY_OPTIONS_H

#include <vramsim/policy.h>

#define VS_OPTION_LIMIT 32
#define VS_SETTINGS_LENGTH 4096

/* Checks "key:value,key:value" against the options of `table`. Sets one value for each, and writes
 * the canonical form to `settings`. `text` is cut up in place, and text values point into it. */
vs_status vs_options_parse(const vs_policy *table, char *text, vs_option_value *values,
                           char settings[VS_SETTINGS_LENGTH], vs_error *error);

/* "True or False", "a size" and so on. */
const char *vs_option_type_name(vs_option_type type);

#endif
