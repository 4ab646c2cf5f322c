#include "install.h"

#include <dlfcn.h>

#include <vramsim/host.h>

#include "base/text.h"
#include "device/cuda/api.h"
#include "replay/deployable.h"
#include "replay/runners/torch_install.h"

static vs_status replace_allocator(const char *torch_folder, const vs_loaded_policy *loaded,
                                   vs_deploy_summary **summary, vs_error *error)
{
    vs_torch_install install;
    char hash[VS_HASH_TEXT];
    char path[PATH_MAX];
    VS_TRY(vs_torch_install_find(torch_folder, &install, error));
    VS_TRY(vs_torch_install_hash(&install, hash, error));
    VS_TRY(vs_torch_install_bridge(&install, hash, VS_BRIDGE_DEPLOY, path, error));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    __typeof__(vs_deploy_replace) *replace = NULL;
    if (library)
        *(void **)&replace = dlsym(library, "vs_deploy_replace");
    if (!replace)
        return vs_fail(error, VS_ENVIRONMENT, "cannot load the bridge: %s", dlerror());
    return replace(loaded, loaded->name, summary, error);
}

vs_status vs_deploy_install(const char *torch_folder, const char *release, const char *policy,
                            const char *plugin_path, vs_deploy_summary **summary, vs_error *error)
{
    if (vs_compare_versions(release, VS_DEPLOY_OLDEST_RELEASE) < 0 ||
        vs_compare_versions(release, VS_DEPLOY_NEWEST_RELEASE) > 0)
        return vs_fail(error, VS_ENVIRONMENT, "this needs PyTorch %s to %s, not %s",
                       VS_DEPLOY_OLDEST_RELEASE, VS_DEPLOY_NEWEST_RELEASE, release);
    /* Loaded, not started: the program may yet fork, or set CUDA_VISIBLE_DEVICES. */
    vs_cu_api api;
    VS_TRY(vs_cu_load(&api, error));
    VS_TRY(vs_cu_find_live_calls(&api, error));
    vs_loaded_policy *loaded;
    VS_TRY(vs_policy_load_deployable(policy, &(vs_load_options){plugin_path, release}, &loaded,
                                     error));
    vs_status status = replace_allocator(torch_folder, loaded, summary, error);
    if (status != VS_OK)
        vs_policy_unload(loaded);
    return status;
}
