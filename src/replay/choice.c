#include "replay/choice.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/text.h"
#include "replay/options.h"
#include "replay/plugin.h"

#define VS_BUNDLED(table) extern const vs_policy table;
#include "bundled.def"
#undef VS_BUNDLED

static const vs_policy *const BUNDLED[] = {
#define VS_BUNDLED(table) &(table),
#include "bundled.def"
#undef VS_BUNDLED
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

static vs_status find_table(vs_choice *choice, const char *name, const vs_choice_options *options,
                            vs_error *error)
{
    const vs_policy *built_in = vs_policy_named(name);
    choice->runner = runner_of(built_in);
    if (options->built_in_only && (!built_in || choice->runner))
        return vs_fail(error, VS_BAD_INPUT,
                       "it is not a bundled policy, and outside code is loaded only when the "
                       "command line names it");
    if (built_in) {
        choice->table = *built_in;
        return VS_OK;
    }
    if (vs_plugin_is_path(name))
        return vs_plugin_load(choice, name, error);
    char *path;
    VS_TRY(vs_plugin_search(name, options->plugin_path, &path, error));
    vs_status status = path ? vs_plugin_load(choice, path, error) : reject_name(name, error);
    free(path);
    return status;
}

/* Whether `version` is the release, or a patch or build of it such as "2.11.0+cu130". */
static bool is_of_release(const char *version, const char *release)
{
    return vs_starts_with(version, release) && !isdigit((unsigned char)version[strlen(release)]);
}

static vs_status choose_version(vs_choice *choice, const char *wanted, const char *fallback,
                                vs_error *error)
{
    const vs_policy *table = &choice->table;
    if (!table->release)
        return wanted ? vs_fail(error, VS_BAD_INPUT, "%s has no versions", table->name) : VS_OK;

    const char *sought = wanted ? wanted : fallback;
    const char *oldest = "";
    vs_release release;
    for (size_t i = 0; table->release(i, &release); i++) {
        oldest = i == 0 ? release.name : oldest;
        vs_copy_text(choice->version, sizeof choice->version, release.name);
        if (sought && is_of_release(sought, release.name))
            return VS_OK;
    }
    if (!wanted)
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT, "%s has no version '%s'; they run from %s to %s",
                   table->name, wanted, oldest, choice->version);
}

/* PyTorch's other backend is a policy of its own. */
static bool selects_async_backend(const vs_choice *choice, const char *settings)
{
    const char *backend = strstr(settings, "backend");
    if (!vs_equal(choice->table.name, "torch") || !backend ||
        vs_compare_versions(choice->version, "2.0") < 0)
        return false;
    backend += strlen("backend");
    return vs_starts_with(backend + strspn(backend, ": \t"), "cudaMallocAsync");
}

static vs_status take_settings(vs_choice *choice, const char *settings, vs_error *error)
{
    if (strlen(settings) >= VS_SETTINGS_LENGTH)
        return vs_fail(error, VS_BAD_INPUT, "its options are too long");
    if (!choice->table.canonicalize)
        return vs_options_parse(choice, settings, error);
    return choice->table.canonicalize(choice->version, settings, choice->settings,
                                      sizeof choice->settings, error);
}

/* `text` is cut up in place. */
static vs_status choose(vs_choice *choice, char *text, const vs_choice_options *options,
                        vs_error *error)
{
    char *name = strsep(&text, ",");
    const char *settings = text ? text : "";
    char *version = vs_plugin_is_path(name) ? NULL : strchr(name, '@');
    if (version)
        *version++ = '\0';

    const char *shown_name = name;
    VS_TRY(find_table(choice, name, options, error));
    VS_TRY(choose_version(choice, version, options->default_version, error));
    if (selects_async_backend(choice, settings)) {
        shown_name = "cuda-async";
        settings = "";
        choice->version[0] = '\0';
        VS_TRY(find_table(choice, shown_name, options, error));
    }
    VS_TRY(take_settings(choice, settings, error));
    if (choice->runner)
        VS_TRY(choice->runner->prepare(choice, error));

    bool shows_version = *choice->version && !vs_plugin_is_path(name);
    choice->name = vs_format("%s%s%s%s%s", shown_name, shows_version ? "@" : "",
                             shows_version ? choice->version : "", *choice->settings ? "," : "",
                             choice->settings);
    return choice->name ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_choice_open(const char *text, const vs_choice_options *options, vs_choice **choice,
                         vs_error *error)
{
    *choice = calloc(1, sizeof **choice);
    char *copy = strdup(text);
    vs_status status =
        *choice && copy ? choose(*choice, copy, options, error) : vs_fail_no_memory(error);
    free(copy);
    if (status != VS_OK) {
        vs_error_prefix(error, "policy '%s': ", text);
        vs_choice_close(*choice);
        *choice = NULL;
    }
    return status;
}

void vs_choice_close(vs_choice *choice)
{
    if (!choice)
        return;
    vs_plugin_unload(choice);
    free(choice->option_text);
    free(choice->name);
    free(choice);
}

vs_status vs_choice_check_bundled(const char *text, vs_error *error)
{
    vs_choice *choice;
    VS_TRY(vs_choice_open(text, &(vs_choice_options){.built_in_only = true}, &choice, error));
    vs_choice_close(choice);
    return VS_OK;
}

bool vs_choice_collects_garbage(const vs_choice *choice)
{
    return strstr(choice->settings, "garbage_collection_threshold") != NULL;
}
