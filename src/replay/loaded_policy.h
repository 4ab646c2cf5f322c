/* A policy as the user named it, found, loaded and with its options checked. */
#ifndef VS_REPLAY_LOADED_POLICY_H
#define VS_REPLAY_LOADED_POLICY_H

#include <vramsim/replay.h>

#include "replay/options.h"

struct vs_pass;
struct vs_pass_result;

/* An allocator that cannot live behind the policy table in this process. */
typedef struct vs_runner {
    /* Name, summary, flags and options; it needs no callbacks. */
    const vs_policy *description;

    /* Checks what the options name, and sets binary_hash. Called once, on loading. */
    vs_status (*prepare)(struct vs_loaded_policy *loaded, vs_error *error);

    vs_status (*run)(const struct vs_pass *pass, struct vs_pass_result *result, vs_error *error);
} vs_runner;

/* The built-in runners; NULL past the last. */
const vs_runner *vs_runner_at(size_t index);

struct vs_loaded_policy {
    vs_policy table;
    const vs_runner *runner; /* NULL if the table does the work */
    void *library;           /* the plugin that the table came from, or NULL */
    char *name;              /* canonical: NAME[@VERSION][,SETTINGS] */
    char version[16];
    char settings[VS_SETTINGS_LENGTH]; /* canonical: no spaces, no defaults, in declared order */
    vs_option_value values[VS_OPTION_LIMIT];
    char *text;                     /* as given, but cut up; text values point into it */
    char binary_hash[VS_HASH_TEXT]; /* of outside code; "" for a built-in policy */
};

typedef struct vs_load_options {
    const char *plugin_path;
    const char *default_version; /* for a name with no '@'; NULL or "" is the newest */
    bool built_in_only; /* for a name that came from a trace or a database: load no outside code */
} vs_load_options;

/* `text` is NAME[@VERSION][,KEY:VALUE...]. "recorded" cannot be loaded; see replay/plan.h. */
vs_status vs_policy_load(const char *text, const vs_load_options *options,
                         vs_loaded_policy **loaded, vs_error *error);

/* Whether its settings switch on PyTorch's garbage collection, which also needs a limit to run. */
bool vs_policy_collects_garbage(const vs_loaded_policy *loaded);

/* Whether it keeps private pools apart. A plugin may do so without saying. */
bool vs_policy_has_pools(const vs_loaded_policy *loaded);

/* Whether a GPU runs the driver's own pool in place of this policy. */
bool vs_is_pool_model(const vs_loaded_policy *loaded);

/* Fails unless `text` names a policy that needs no outside code. */
vs_status vs_policy_check_bundled(const char *text, vs_error *error);

/* A built-in policy or runner by its bare name, or NULL. */
const vs_policy *vs_policy_named(const char *name);

#endif
