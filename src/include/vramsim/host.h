/* This machine: its GPU, and the helpers that were installed with the library. */
#ifndef VRAMSIM_HOST_H
#define VRAMSIM_HOST_H

#include <vramsim/document.h>
#include <vramsim/profile.h>

#define VS_PATH_LENGTH 4096

/* The path of a helper, such as "record/site". VS_ENVIRONMENT if it is not installed. */
VS_API vs_status vs_helper_path(const char *relative, char path[VS_PATH_LENGTH], vs_error *error);

/* VS_ENVIRONMENT unless CUDA's driver loads; with `starts`, unless it also starts, in this process,
 * and has a GPU. */
VS_API vs_status vs_check_driver(bool starts, vs_error *error);

/* The releases of PyTorch whose allocator `vramsim deploy` can replace. */
#define VS_DEPLOY_OLDEST_RELEASE "2.8"
#define VS_DEPLOY_NEWEST_RELEASE "2.16"

/* Fails unless the policy can serve a running program. `portable` names it from any folder and
 * with no plugin path; the caller frees it. */
VS_API vs_status vs_policy_for_deploy(const char *policy, const char *plugin_path, char **portable,
                                      vs_error *error);

/* Measures a GPU: "cuda" or "cuda:N". Takes a few seconds and up to 2 GiB. */
VS_API vs_status vs_calibrate(const char *device, vs_profile *profile, vs_error *error);

/* `path`, which may be NULL, is where the profile was written. */
VS_API vs_status vs_profile_document(const vs_profile *profile, const char *path,
                                     vs_document **document, vs_error *error);

#endif
