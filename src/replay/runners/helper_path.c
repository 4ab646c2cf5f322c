#include <dlfcn.h>
#include <libgen.h>
#include <link.h>
#include <unistd.h>

#include "base/text.h"
#include "replay/runners/child.h"

/* From bin/ or lib/, wherever the install was moved. */
static const char RELATIVE_FOLDER[] = "../libexec/vramsim";

/* The way to the helpers from `folder`, which may be one of theirs. */
static const char *way_from(const char *folder)
{
    return vs_ends_with(folder, "/libexec/vramsim/deploy") ? ".." : RELATIVE_FOLDER;
}

vs_status vs_helper_path(const char *relative, char path[VS_PATH_LENGTH], vs_error *error)
{
    Dl_info info;
    struct link_map *object = NULL;
    bool is_library =
        dladdr1(RELATIVE_FOLDER, &info, (void **)&object, RTLD_DL_LINKMAP) && *object->l_name;
    char own[PATH_MAX];
    const char *folder =
        realpath(is_library ? object->l_name : "/proc/self/exe", own) ? dirname(own) : NULL;
    if (folder &&
        snprintf(path, PATH_MAX, "%s/%s/%s", folder, way_from(folder), relative) < PATH_MAX &&
        access(path, F_OK) == 0)
        return VS_OK;
    /* configure may have put them elsewhere, or the library deeper, as in lib/x86_64-linux-gnu. */
    if (snprintf(path, PATH_MAX, "%s/%s", VS_HELPER_FOLDER, relative) < PATH_MAX &&
        access(path, F_OK) == 0)
        return VS_OK;
    return vs_fail(error, VS_ENVIRONMENT, "this install of vramsim lacks %s", path);
}
