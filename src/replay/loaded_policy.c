#include "replay/loaded_policy.h"

#include <ctype.h>
#include <dlfcn.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/sha256.h"
#include "base/text.h"
#include "replay/offline/policy.h"
#include "replay/plugin.h"

#define FIRST_TORCH_WITH_POOLS "1.9"

#define VS_BUNDLED(table) extern const vs_policy table;
#include "bundled.def"
#undef VS_BUNDLED

static const vs_policy *const BUNDLED[] = {
#define VS_BUNDLED(table) &(table),
#include "bundled.def"
#undef VS_BUNDLED
    &vs_offline_policy,
};

const vs_policy *vs_policy_at(size_t index)
{
    if (index < VS_COUNT_OF(BUNDLED))
        return BUNDLED[index];
    const vs_runner *runner = vs_runner_at(index - VS_COUNT_OF(BUNDLED));
    return runner ? runner->description : NULL;
}

const vs_policy *vs_policy_named(const char *name)
{
    const vs_policy *table;
    for (size_t i = 0; (table = vs_policy_at(i)); i++) {
        if (vs_equal(table->name, name))
            break;
    }
    return table;
}

static const vs_runner *runner_of(const vs_policy *table)
{
    const vs_runner *runner;
    for (size_t i = 0; (runner = vs_runner_at(i)); i++) {
        if (runner->description == table)
            break;
    }
    return runner;
}

static vs_status reject_name(const char *name, vs_error *error)
{
    vs_suggestion nearest = {.typed = name};
    vs_suggestion_offer(&nearest, "recorded");
    for (size_t i = 0; vs_policy_at(i); i++)
        vs_suggestion_offer(&nearest, vs_policy_at(i)->name);
    if (strchr(name, ':') && !nearest.best)
        return vs_fail(error, VS_BAD_INPUT, "options follow the name of a policy, as in torch,%s",
                       name);
    vs_error_set(error, VS_BAD_INPUT, "there is no such policy (`vramsim policies` lists them)");
    return vs_error_suggest(error, &nearest);
}

static vs_status load_plugin(vs_loaded_policy *loaded, const char *path, vs_error *error)
{
    VS_TRY(vs_sha256_file(path, loaded->binary_hash, error));
    return vs_plugin_load(path, &loaded->library, &loaded->table, error);
}

static vs_status find_table(vs_loaded_policy *loaded, const char *name,
                            const vs_load_options *options, vs_error *error)
{
    const vs_policy *built_in = vs_policy_named(name);
    loaded->runner = runner_of(built_in);
    if (options->built_in_only && (!built_in || loaded->runner))
        return vs_fail(error, VS_BAD_INPUT,
                       "it is not a bundled policy, and outside code is loaded only when the "
                       "command line names it");
    if (built_in) {
        loaded->table = *built_in;
        return VS_OK;
    }
    if (vs_plugin_is_path(name))
        return load_plugin(loaded, name, error);
    char *path;
    VS_TRY(vs_plugin_search(name, options->plugin_path, &path, error));
    vs_status status = path ? load_plugin(loaded, path, error) : reject_name(name, error);
    free(path);
    return status;
}

/* Whether `version` is the release, or a patch or build of it such as "2.11.0+cu130". */
static bool is_of_release(const char *version, const char *release)
{
    return vs_starts_with(version, release) && !isdigit((unsigned char)version[strlen(release)]);
}

static vs_status choose_version(vs_loaded_policy *loaded, const char *wanted, const char *fallback,
                                vs_error *error)
{
    const vs_policy *table = &loaded->table;
    if (!table->release)
        return wanted ? vs_fail(error, VS_BAD_INPUT, "%s has no versions", table->name) : VS_OK;

    const char *sought = wanted ? wanted : fallback;
    const char *oldest = "";
    vs_release release;
    for (size_t i = 0; table->release(i, &release); i++) {
        oldest = i == 0 ? release.name : oldest;
        vs_copy_text(loaded->version, sizeof loaded->version, release.name);
        if (sought && is_of_release(sought, release.name))
            return VS_OK;
    }
    if (!wanted)
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT, "%s has no version '%s'; they run from %s to %s",
                   table->name, wanted, oldest, loaded->version);
}

static bool omits_version(const vs_loaded_policy *loaded)
{
    vs_release release;
    bool is_newest = false;
    for (size_t i = 0; loaded->table.release && loaded->table.release(i, &release); i++)
        is_newest = vs_equal(release.name, loaded->version);
    return is_newest && loaded->table.flags & VS_POLICY_OMITS_NEWEST_VERSION;
}

/* PyTorch's other backend is a policy of its own. */
static bool selects_async_backend(const vs_loaded_policy *loaded, const char *settings)
{
    const char *backend = strstr(settings, "backend");
    if (!vs_equal(loaded->table.name, "torch") || !backend ||
        vs_compare_versions(loaded->version, "2.0") < 0)
        return false;
    backend += strlen("backend");
    return vs_starts_with(backend + strspn(backend, ": \t"), "cudaMallocAsync");
}

static vs_status take_settings(vs_loaded_policy *loaded, char *settings, vs_error *error)
{
    if (strlen(settings) >= VS_SETTINGS_LENGTH)
        return vs_fail(error, VS_BAD_INPUT, "its options are too long");
    if (!loaded->table.canonicalize)
        return vs_options_parse(&loaded->table, settings, loaded->values, loaded->settings, error);
    return loaded->table.canonicalize(loaded->version, settings, loaded->settings,
                                      sizeof loaded->settings, error);
}

static vs_status load(vs_loaded_policy *loaded, const vs_load_options *options, vs_error *error)
{
    char *name = loaded->text;
    char *settings = name + strcspn(name, ",");
    if (*settings)
        *settings++ = '\0';
    char *version = vs_plugin_is_path(name) ? NULL : strchr(name, '@');
    if (version)
        *version++ = '\0';

    const char *shown_name = name;
    VS_TRY(find_table(loaded, name, options, error));
    VS_TRY(choose_version(loaded, version, options->default_version, error));
    if (selects_async_backend(loaded, settings)) {
        shown_name = "cuda-async";
        *settings = '\0';
        loaded->version[0] = '\0';
        VS_TRY(find_table(loaded, shown_name, options, error));
    }
    VS_TRY(take_settings(loaded, settings, error));
    if (loaded->runner)
        VS_TRY(loaded->runner->prepare(loaded, error));

    bool shows_version = *loaded->version && !vs_plugin_is_path(name) && !omits_version(loaded);
    loaded->name = vs_format("%s%s%s%s%s", shown_name, shows_version ? "@" : "",
                             shows_version ? loaded->version : "", *loaded->settings ? "," : "",
                             loaded->settings);
    return loaded->name ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_policy_load(const char *text, const vs_load_options *options,
                         vs_loaded_policy **loaded, vs_error *error)
{
    *loaded = calloc(1, sizeof **loaded);
    if (*loaded)
        (*loaded)->text = strdup(text);
    vs_status status =
        *loaded && (*loaded)->text ? load(*loaded, options, error) : vs_fail_no_memory(error);
    if (status != VS_OK) {
        vs_error_prefix(error, "policy '%s': ", text);
        vs_policy_unload(*loaded);
        *loaded = NULL;
    }
    return status;
}

/* A built-in policy is not loaded, since it may have options that are required. */
vs_status vs_policy_find(const char *name, const char *plugin_path, const vs_policy **table,
                         vs_loaded_policy **loaded, vs_error *error)
{
    *loaded = NULL;
    *table = vs_policy_named(name);
    if (*table)
        return VS_OK;
    VS_TRY(vs_policy_load(name, &(vs_load_options){.plugin_path = plugin_path}, loaded, error));
    *table = &(*loaded)->table;
    return VS_OK;
}

void vs_policy_unload(vs_loaded_policy *loaded)
{
    if (!loaded)
        return;
    if (loaded->library)
        dlclose(loaded->library);
    free(loaded->text);
    free(loaded->name);
    free(loaded);
}

vs_status vs_policy_check_bundled(const char *text, vs_error *error)
{
    vs_loaded_policy *loaded;
    VS_TRY(vs_policy_load(text, &(vs_load_options){.built_in_only = true}, &loaded, error));
    vs_policy_unload(loaded);
    return VS_OK;
}

bool vs_policy_collects_garbage(const vs_loaded_policy *loaded)
{
    return strstr(loaded->settings, "garbage_collection_threshold") != NULL;
}

bool vs_policy_has_pools(const vs_loaded_policy *loaded)
{
    return loaded->table.change_pool &&
           (!*loaded->version || vs_compare_versions(loaded->version, FIRST_TORCH_WITH_POOLS) >= 0);
}

bool vs_is_pool_model(const vs_loaded_policy *loaded)
{
    return !loaded->library && loaded->table.name && vs_equal(loaded->table.name, "cuda-async");
}
