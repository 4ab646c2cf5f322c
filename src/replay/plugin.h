/* Loading a policy from a shared library. */
#ifndef VS_REPLAY_PLUGIN_H
#define VS_REPLAY_PLUGIN_H

#include "replay/loaded_policy.h"

/* Whether a policy's name is the path of a plugin rather than a name to look up. */
bool vs_plugin_is_path(const char *name);

/* Looks for NAME.so in `folders`, which are separated by ':'. `*path` is NULL if there is none;
 * otherwise the caller frees it. */
vs_status vs_plugin_search(const char *name, const char *folders, char **path, vs_error *error);

/* Sets the table, library and binary_hash of `loaded`. */
vs_status vs_plugin_load(vs_loaded_policy *loaded, const char *path, vs_error *error);
void vs_plugin_unload(vs_loaded_policy *loaded);

#endif
