#include "replay/deployable.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

#include <vramsim/host.h>

#include "base/text.h"

/* NULL if there is none. */
static const char *obstacle(const vs_loaded_policy *loaded)
{
    if (loaded->library)
        return NULL;
    if (vs_equal(loaded->table.name, "offline"))
        return "it must know every request beforehand";
    if (vs_is_pool_model(loaded))
        return "it is a model of the driver's pool; for the pool itself, set "
               "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync";
    return loaded->runner ? "it is an allocator binary, which a program can load by itself" : NULL;
}

vs_status vs_policy_load_deployable(const char *text, const vs_load_options *options,
                                    vs_loaded_policy **loaded, vs_error *error)
{
    *loaded = NULL;
    const char *reason = "it stands for the allocator of a recording";
    if (!vs_equal(text, "recorded")) {
        VS_TRY(vs_policy_load(text, options, loaded, error));
        reason = obstacle(*loaded);
    }
    if (!reason)
        return VS_OK;
    vs_policy_unload(*loaded);
    *loaded = NULL;
    return vs_fail(error, VS_BAD_INPUT, "policy '%s' cannot run a program: %s", text, reason);
}

static vs_status name_plugin(const vs_loaded_policy *loaded, char **name, vs_error *error)
{
    struct link_map *library = NULL;
    char path[PATH_MAX];
    if (dlinfo(loaded->library, RTLD_DI_LINKMAP, (void *)&library) != 0 ||
        !realpath(library->l_name, path))
        return vs_fail(error, VS_ENVIRONMENT, "cannot find the plugin again: %s", strerror(errno));
    if (strchr(path, ','))
        return vs_fail(error, VS_BAD_INPUT, "move the plugin to a path with no comma: %s", path);
    *name = vs_format("%s%s%s", path, *loaded->settings ? "," : "", loaded->settings);
    return VS_OK;
}

vs_status vs_policy_for_deploy(const char *policy, const char *plugin_path, char **portable,
                               vs_error *error)
{
    vs_loaded_policy *loaded;
    *portable = NULL;
    VS_TRY(vs_policy_load_deployable(policy, &(vs_load_options){plugin_path}, &loaded, error));
    vs_status status = VS_OK;
    if (loaded->library)
        status = name_plugin(loaded, portable, error);
    else
        *portable = strdup(policy);
    vs_policy_unload(loaded);
    return status == VS_OK && !*portable ? vs_fail_no_memory(error) : status;
}
