#include "analyze/recommend/search_space.h"

#include "base/arith.h"
#include "base/text.h"

#define FRACTION_KEY "per_process_memory_fraction"

/* Switches garbage collection on, and keeps next to nothing from the program. */
#define ENABLING_FRACTION FRACTION_KEY ":0.999"

/* Until this release, expandable segments with max_split_size_mb fail an assertion. */
#define FIRST_RELEASE_WITH_THE_PAIR "2.5"

enum {
    MOST_VALUES = 12
};

/* Among equals the earlier value wins, so the mild and familiar ones come first. */
static const struct {
    const char *key;
    const char *values[MOST_VALUES];
} TUNABLES[VS_TUNABLE_COUNT] = {
    [VS_TUNABLE_EXPANDABLE] = {"expandable_segments", {"True"}},
    [VS_TUNABLE_MAX_SPLIT] = {"max_split_size_mb",
                              {"512", "128", "256", "1024", "2048", "4096", "8192", "64", "32",
                               "21"}},
    [VS_TUNABLE_DIVISIONS] = {"roundup_power2_divisions", {"4", "8", "16", "32", "2"}},
    [VS_TUNABLE_LARGE_SEGMENT] = {"large_segment_size_mb", {"12", "40", "128"}},
    [VS_TUNABLE_NON_SPLIT_ROUNDING] = {"max_non_split_rounding_mb", {"64", "256", "1024"}},
    [VS_TUNABLE_COLLECTION] = {"garbage_collection_threshold", {"0.8", "0.6"}},
};

bool vs_is_bundled_torch(const vs_loaded_policy *loaded)
{
    return !loaded->library && vs_equal(loaded->table.name, "torch");
}

unsigned vs_set_options(const vs_setting_set *set)
{
    unsigned options = 0;
    for (vs_tunable option = 0; option < VS_TUNABLE_COUNT; option++)
        options |= set->values[option] ? 1U << option : 0;
    return options;
}

static bool adds_fraction(const vs_search_space *space, const vs_setting_set *set)
{
    return set->values[VS_TUNABLE_COLLECTION] && !space->has_fraction;
}

unsigned vs_space_complexity(const vs_search_space *space, const vs_setting_set *set)
{
    return (unsigned)__builtin_popcount(vs_set_options(set)) +
           (set != space->sets.items && adds_fraction(space, set));
}

bool vs_space_allows(const vs_search_space *space, const vs_setting_set *set)
{
    return !(vs_set_options(set) & space->ruled_out);
}

/* Adding */

static bool makes_sense(const vs_search_space *space, const vs_setting_set *set)
{
    const char *const *values = set->values;
    if (values[VS_TUNABLE_NON_SPLIT_ROUNDING] && !values[VS_TUNABLE_MAX_SPLIT])
        return false;
    if (values[VS_TUNABLE_EXPANDABLE] && values[VS_TUNABLE_MAX_SPLIT] &&
        vs_compare_versions(space->release, FIRST_RELEASE_WITH_THE_PAIR) < 0)
        return false;
    return vs_space_allows(space, set) && !(adds_fraction(space, set) && space->fraction_ruled_out);
}

static vs_status load_policy(const char *text, vs_loaded_policy **loaded, vs_error *error)
{
    *loaded = NULL;
    return text ? vs_policy_load(text, &(vs_load_options){.built_in_only = true}, loaded, error)
                : vs_fail_no_memory(error);
}

static vs_status open_set(const vs_search_space *space, vs_setting_set *set, vs_error *error)
{
    vs_buffer text = {0};
    vs_buffer_printf(&text, "torch@%s%s", space->release, vs_buffer_text(&space->other_settings));
    for (vs_tunable option = 0; option < VS_TUNABLE_COUNT; option++) {
        if (set->values[option])
            vs_buffer_printf(&text, ",%s:%s", TUNABLES[option].key, set->values[option]);
    }
    vs_buffer_puts(&text, adds_fraction(space, set) ? "," ENABLING_FRACTION : "");
    vs_status status = load_policy(text.failed ? NULL : text.items, &set->policy, error);
    vs_buffer_clear(&text);
    return status;
}

/* Takes over the set's choice. */
static vs_status add_if_new(vs_search_space *space, vs_setting_set set, vs_error *error)
{
    bool is_new = true;
    VS_EACH (other, &space->sets)
        is_new &= !vs_equal(other->policy->name, set.policy->name);
    if (is_new && VS_PUSH(&space->sets, set))
        return VS_OK;
    vs_policy_unload(set.policy);
    return is_new ? vs_fail_no_memory(error) : VS_OK;
}

/* The release's own parser decides which options and values it has. */
static vs_status offer(vs_search_space *space, vs_setting_set set, vs_error *error)
{
    if (!makes_sense(space, &set))
        return VS_OK;
    vs_status status = open_set(space, &set, error);
    if (status == VS_OK)
        return add_if_new(space, set, error);
    return status == VS_BAD_INPUT ? VS_OK : status;
}

/* No segment is much larger than the largest request, so a higher threshold would do nothing. */
static bool is_out_of_reach(const vs_search_space *space, vs_tunable option, const char *value)
{
    return option == VS_TUNABLE_MAX_SPLIT &&
           strtoull(value, NULL, 10) * VS_MIB > vs_round_up(space->largest_request, 2 * VS_MIB);
}

static vs_status vary(vs_search_space *space, vs_setting_set base, vs_error *error)
{
    for (vs_tunable option = 0; option < VS_TUNABLE_COUNT; option++) {
        vs_setting_set set = base;
        set.values[option] = NULL;
        VS_TRY(offer(space, set, error));
        for (const char *const *value = TUNABLES[option].values; *value; value++) {
            set.values[option] = *value;
            if (!is_out_of_reach(space, option, *value))
                VS_TRY(offer(space, set, error));
        }
    }
    return VS_OK;
}

vs_status vs_space_vary(vs_search_space *space, size_t index, vs_error *error)
{
    return vary(space, space->sets.items[index], error);
}

/* Opening */

static vs_tunable option_named(const char *key)
{
    vs_tunable option = 0;
    while (option < VS_TUNABLE_COUNT && !vs_equal(TUNABLES[option].key, key))
        option++;
    return option;
}

static vs_status rule_out(vs_search_space *space, const char *key, vs_error *error)
{
    vs_tunable option = option_named(key);
    space->ruled_out |= option < VS_TUNABLE_COUNT ? 1U << option : 0;
    space->fraction_ruled_out |= vs_equal(key, FRACTION_KEY);
    if (option < VS_TUNABLE_COUNT || vs_equal(key, FRACTION_KEY) || !*key)
        return VS_OK;

    vs_suggestion nearest = {.typed = key};
    vs_buffer names = {0};
    for (option = 0; option < VS_TUNABLE_COUNT; option++) {
        vs_suggestion_offer(&nearest, TUNABLES[option].key);
        vs_buffer_printf(&names, "%s, ", TUNABLES[option].key);
    }
    vs_error_set(error, VS_BAD_INPUT,
                 "cannot rule out '%s': the options searched are %s" FRACTION_KEY, key,
                 vs_buffer_text(&names));
    vs_buffer_clear(&names);
    return vs_error_suggest(error, &nearest);
}

static vs_status read_exclusions(vs_search_space *space, const char *without, vs_error *error)
{
    char *keys = strdup(without ? without : "");
    vs_status status = keys ? VS_OK : vs_fail_no_memory(error);
    for (char *rest = keys; status == VS_OK && rest;)
        status = rule_out(space, strsep(&rest, ","), error);
    free(keys);
    return status;
}

/* Settings are "key:value,key:value", where a value may be a list in brackets. */
static size_t option_length(const char *text)
{
    size_t length = strcspn(text, ",[");
    length += text[length] == '[' ? strcspn(text + length, "]") : 0;
    return length + strcspn(text + length, ",");
}

static void take_apart(vs_search_space *space, vs_setting_set *current)
{
    for (char *rest = space->current_items; rest && *rest;) {
        char *value = rest;
        rest += option_length(rest);
        (void)strsep(&rest, ",");
        const char *key = strsep(&value, ":");
        vs_tunable option = option_named(key);
        if (option < VS_TUNABLE_COUNT)
            current->values[option] = value;
        else
            vs_buffer_printf(&space->other_settings, ",%s:%s", key, value);
        space->has_fraction |= vs_equal(key, FRACTION_KEY);
    }
}

vs_status vs_space_open(vs_search_space *space, const vs_pass *pass, const vs_trial_terms *terms,
                        const char *without, vs_error *error)
{
    *space =
        (vs_search_space){.release = pass->policy->version,
                          .has_fraction = terms->limit != 0,
                          .unmodelled = vs_trace_property(pass->trace, VS_PROPERTY_OTHER_SETTINGS)};
    vs_setting_set current = {0};
    if (!vs_is_bundled_torch(pass->policy))
        return VS_PUSH(&space->sets, current) ? VS_OK : vs_fail_no_memory(error);

    /* The user's own fraction stays, and of an unknown size it cannot be replayed. */
    space->fraction_ruled_out = strstr(space->unmodelled, FRACTION_KEY) != NULL;
    space->current_items = strdup(pass->policy->settings);
    VS_EACH (allocation, &pass->gpu->allocations)
        space->largest_request = vs_max(space->largest_request, allocation->size);
    take_apart(space, &current);
    if (!space->current_items || space->other_settings.failed)
        return vs_fail_no_memory(error);
    space->ruled_out = terms->obstacle ? 1U << VS_TUNABLE_EXPANDABLE : 0;
    VS_TRY(read_exclusions(space, without, error));
    VS_TRY(load_policy(pass->policy->name, &current.policy, error));
    VS_TRY(add_if_new(space, current, error));
    VS_TRY(vary(space, (vs_setting_set){0}, error));
    return vary(space, current, error);
}

/* Whether the settings have the key that `option` starts with. */
static bool sets_key(const char *settings, const char *option)
{
    size_t length = strcspn(option, ":") + 1;
    for (const char *rest = settings; *rest; rest += *rest == ',') {
        if (strncmp(rest, option, length) == 0)
            return true;
        rest += option_length(rest);
    }
    return false;
}

/* The recorded text goes into a line for a shell. No option of PyTorch has any other character. */
char *vs_space_conf(const vs_search_space *space, size_t index)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.+-:,[]> ";
    const char *settings = space->sets.items[index].policy->settings;
    vs_buffer conf = {0};
    vs_buffer_puts(&conf, settings);
    for (const char *rest = space->unmodelled; *rest; rest += *rest == ',') {
        size_t length = option_length(rest);
        if (length > 0 && strspn(rest, plain) >= length && !sets_key(settings, rest))
            vs_buffer_printf(&conf, "%s%.*s", conf.count ? "," : "", (int)length, rest);
        rest += length;
    }
    return vs_buffer_take(&conf);
}

void vs_space_close(vs_search_space *space)
{
    VS_EACH (set, &space->sets)
        vs_policy_unload(set->policy);
    free(space->sets.items);
    free(space->current_items);
    vs_buffer_clear(&space->other_settings);
    *space = (vs_search_space){0};
}
