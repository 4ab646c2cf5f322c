/* The PyTorch settings that are worth replaying, for one release and one trace. */
#ifndef VS_ANALYZE_RECOMMEND_SEARCH_SPACE_H
#define VS_ANALYZE_RECOMMEND_SEARCH_SPACE_H

#include <vramsim/tune.h>

#include "base/buffer.h"
#include "replay/pass.h"

/* The options that are searched, from the most usual to the least. */
typedef enum vs_tunable {
    VS_TUNABLE_EXPANDABLE,
    VS_TUNABLE_MAX_SPLIT,
    VS_TUNABLE_DIVISIONS,
    VS_TUNABLE_LARGE_SEGMENT,
    VS_TUNABLE_NON_SPLIT_ROUNDING,
    VS_TUNABLE_COLLECTION,
    VS_TUNABLE_COUNT
} vs_tunable;

/* One set of settings. */
typedef struct vs_setting_set {
    const char *values[VS_TUNABLE_COUNT]; /* NULL is PyTorch's default */
    vs_loaded_policy *policy;
} vs_setting_set;

typedef struct vs_search_space {
    VS_ARRAY(vs_setting_set) sets; /* all different; the first is the current settings */

    const char *release;
    unsigned ruled_out; /* a bit for each option */
    bool has_fraction;  /* one is in force already, as a limit or an option */
    bool fraction_ruled_out;
    uint64_t largest_request;
    char *current_items;      /* what the first set's values point into */
    const char *unmodelled;   /* the recorded options that no replay uses */
    vs_buffer other_settings; /* of the current ones, those that every set keeps */
} vs_search_space;

/* Starts from the policy of `pass`, and if that is `torch`, adds the defaults and what is one
 * option away from either. `without` is as in vs_tune_options. Close the space afterwards, whatever
 * the status. */
vs_status vs_space_open(vs_search_space *space, const vs_pass *pass, const vs_trial_terms *terms,
                        const char *without, vs_error *error);
void vs_space_close(vs_search_space *space);

/* Adds the sets that differ from set `index` in one option, and that the release accepts. */
vs_status vs_space_vary(vs_search_space *space, size_t index, vs_error *error);

/* The whole of the variable for set `index`, with every recorded option that is not searched. The
 * caller frees it. NULL if the host is out of memory. */
char *vs_space_conf(const vs_search_space *space, size_t index);

/* Whether the set keeps clear of what was ruled out. Only the first may not. */
bool vs_space_allows(const vs_search_space *space, const vs_setting_set *set);

/* A bit for each option that it sets. */
unsigned vs_set_options(const vs_setting_set *set);

/* The options that a user has to write for it, beyond those that every set keeps. */
unsigned vs_space_complexity(const vs_search_space *space, const vs_setting_set *set);

bool vs_is_bundled_torch(const vs_loaded_policy *loaded);

#endif
