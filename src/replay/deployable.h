/* The policies that can serve a running program. */
#ifndef VS_REPLAY_DEPLOYABLE_H
#define VS_REPLAY_DEPLOYABLE_H

#include "replay/loaded_policy.h"

/* vs_policy_load that refuses any other, with the reason. */
vs_status vs_policy_load_deployable(const char *text, const vs_load_options *options,
                                    vs_loaded_policy **loaded, vs_error *error);

#endif
