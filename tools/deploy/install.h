/* How a policy gets into PyTorch. vramsim_deploy.py loads the library of this folder and calls
 * vs_deploy_install, which compiles allocator.cpp for that PyTorch and calls vs_deploy_replace. */
#ifndef VS_DEPLOY_INSTALL_H
#define VS_DEPLOY_INSTALL_H

#include "live.h"

/* Zeros for a GPU that was not used. */
typedef void vs_deploy_summary(size_t gpu, vs_live_summary *summary);

/* `torch_folder` is that of the PyTorch which this process has loaded, and `release` its version.
 * `plugin_path` may be NULL. The policy stays until the process ends. */
VS_API vs_status vs_deploy_install(const char *torch_folder, const char *release,
                                   const char *policy, const char *plugin_path,
                                   vs_deploy_summary **summary, vs_error *error);

/* `name` is for messages. Both last as long as the process. */
VS_API vs_status vs_deploy_replace(const struct vs_loaded_policy *policy, const char *name,
                                   vs_deploy_summary **summary, vs_error *error);

#endif
