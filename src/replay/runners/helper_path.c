#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "replay/runners/child.h"

/* From the folder of the code that is running to the helpers. */
static const char *const routes[] = {
    "../libexec/vramsim", /* bin/ or lib/ of an install, wherever it was moved */
    "../../vramsim",      /* a helper's own folder there */
    "tools",              /* the top of a build tree */
    "../tools",           /* its .libs/ */
    "../../tools",        /* its tests/NAME/ and tools/NAME/ */
    "../../../tools",
};

/* The folder of the shared library that holds this code, or else of the program. */
static bool find_own_folder(char folder[PATH_MAX])
{
    Dl_info info;
    struct link_map *object = NULL;
    bool is_library = dladdr1(routes, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    if (!realpath(is_library ? object->l_name : "/proc/self/exe", folder))
        return false;
    folder[vs_base_name(folder) - folder] = '\0';
    return true;
}

static bool exists(char path[PATH_MAX], const char *folder, const char *route, const char *relative)
{
    return snprintf(path, PATH_MAX, "%s%s/%s", folder, route, relative) < PATH_MAX &&
           access(path, F_OK) == 0;
}

vs_status vs_helper_path(const char *relative, char path[PATH_MAX], vs_error *error)
{
    char folder[PATH_MAX];
    if (find_own_folder(folder))
        for (size_t i = 0; i < VS_COUNT_OF(routes); i++)
            if (exists(path, folder, routes[i], relative))
                return VS_OK;
    if (exists(path, VS_HELPER_FOLDER, "", relative))
        return VS_OK;
    return vs_fail(error, VS_ENVIRONMENT, "this install of vramsim lacks %s/%s", VS_HELPER_FOLDER,
                   relative);
}
