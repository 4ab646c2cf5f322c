#include "replay/plugin.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "replay/options.h"

bool vs_plugin_is_path(const char *name)
{
    return strchr(name, '/') || vs_ends_with(name, ".so");
}

vs_status vs_plugin_search(const char *name, const char *folders, char **path, vs_error *error)
{
    *path = NULL;
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        char *candidate = vs_format("%.*s/%s.so", (int)length, folders, name);
        if (!candidate)
            return vs_fail_no_memory(error);
        if (length > 0 && access(candidate, F_OK) == 0) {
            *path = candidate;
            return VS_OK;
        }
        free(candidate);
        folders += length + (folders[length] == ':');
    }
    return VS_OK;
}

static const char *missing_field(const vs_policy *table)
{
    if (!table->name)
        return "name";
    if (!table->create)
        return "create";
    if (!table->destroy)
        return "destroy";
    if (!table->allocate)
        return "allocate";
    if (!table->free)
        return "free";
    if (!table->defer_free != !table->complete_free)
        return table->defer_free ? "complete_free" : "defer_free";
    return NULL;
}

static vs_status check_options(const vs_option *options, vs_error *error)
{
    for (size_t i = 0; options && options[i].name; i++) {
        if (i == VS_OPTION_LIMIT)
            return vs_fail(error, VS_BAD_INPUT, "it declares more than %d options",
                           VS_OPTION_LIMIT);
        if ((unsigned)options[i].type > VS_OPTION_TEXT)
            return vs_fail(error, VS_BAD_INPUT, "its option %s has a type that this vramsim lacks",
                           options[i].name);
    }
    return VS_OK;
}

static vs_status take_table(vs_policy *table, const vs_policy *exported, vs_error *error)
{
    if (exported->abi != VS_POLICY_ABI)
        return vs_fail(error, VS_BAD_INPUT,
                       "it was built for version %u of the plugin interface, but this vramsim has "
                       "version %d",
                       exported->abi, VS_POLICY_ABI);
    if (exported->size < offsetof(vs_policy, defer_free))
        return vs_fail(error, VS_BAD_INPUT, "its table must set `size` to sizeof(vs_policy)");
    memcpy(table, exported, vs_min(exported->size, sizeof *table));

    const char *missing = missing_field(table);
    if (missing)
        return vs_fail(error, VS_BAD_INPUT, "its table lacks `%s`, which is required", missing);
    return check_options(table->options, error);
}

vs_status vs_plugin_load(const char *path, void **library, vs_policy *table, vs_error *error)
{
    /* Without a slash, dlopen would search the system's folders instead of the current one. */
    char *explicit_path = vs_format("%s%s", strchr(path, '/') ? "" : "./", path);
    if (!explicit_path)
        return vs_fail_no_memory(error);
    *library = dlopen(explicit_path, RTLD_NOW | RTLD_LOCAL);
    free(explicit_path);
    if (!*library)
        return vs_fail(error, VS_BAD_INPUT, "cannot load the plugin: %s", dlerror());

    const vs_policy *exported = dlsym(*library, VS_PLUGIN_SYMBOL);
    if (!exported)
        return vs_fail(error, VS_BAD_INPUT,
                       "it does not export the symbol `%s`; define the table with VS_PLUGIN",
                       VS_PLUGIN_SYMBOL);
    return take_table(table, exported, error);
}
