/* The declared options of a policy. */
#ifndef VS_REPLAY_OPTIONS_H
#define VS_REPLAY_OPTIONS_H

#include "replay/loaded_policy.h"

/* Checks "key:value,key:value" against the table of `loaded`, and sets its values and settings. */
vs_status vs_options_parse(vs_loaded_policy *loaded, const char *text, vs_error *error);

/* "True or False", "a size" and so on. */
const char *vs_option_type_name(vs_option_type type);

#endif
