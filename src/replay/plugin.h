/* Loading a policy from a shared library. */
#ifndef VS_REPLAY_PLUGIN_H
#define VS_REPLAY_PLUGIN_H

#include <vramsim/policy.h>

/* Whether a policy's name is the path of a plugin rather than a name to look up. */
bool vs_plugin_is_path(const char *name);

/* Looks for NAME.so in `folders`, which are separated by ':'. `*path` is NULL if there is none;
 * otherwise the caller frees it. */
vs_status vs_plugin_search(const char *name, const char *folders, char **path, vs_error *error);

/* Fills in a zeroed `table`. If `*library` is set, even by a call that failed, dlclose it. */
vs_status vs_plugin_load(const char *path, void **library, vs_policy *table, vs_error *error);

#endif
