#include "analyze/tune/menu.h"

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
} KNOBS[VS_KNOB_COUNT] = {
    [VS_KNOB_EXPANDABLE] = {"expandable_segments", {"True"}},
    [VS_KNOB_MAX_SPLIT] = {"max_split_size_mb",
                           {"512", "128", "256", "1024", "2048", "4096", "8192", "64", "32", "21"}},
    [VS_KNOB_DIVISIONS] = {"roundup_power2_divisions", {"4", "8", "16", "32", "2"}},
    [VS_KNOB_LARGE_SEGMENT] = {"large_segment_size_mb", {"12", "40", "128"}},
    [VS_KNOB_NON_SPLIT_ROUNDING] = {"max_non_split_rounding_mb", {"64", "256", "1024"}},
    [VS_KNOB_COLLECTION] = {"garbage_collection_threshold", {"0.8", "0.6"}},
};

bool vs_is_bundled_torch(const vs_choice *choice)
{
    return !choice->library && vs_equal(choice->table.name, "torch");
}

unsigned vs_recipe_knobs(const vs_recipe *recipe)
{
    unsigned knobs = 0;
    for (vs_knob knob = 0; knob < VS_KNOB_COUNT; knob++)
        knobs |= recipe->values[knob] ? 1U << knob : 0;
    return knobs;
}

static bool adds_fraction(const vs_menu *menu, const vs_recipe *recipe)
{
    return recipe->values[VS_KNOB_COLLECTION] && !menu->has_fraction;
}

unsigned vs_menu_complexity(const vs_menu *menu, const vs_recipe *recipe)
{
    return (unsigned)__builtin_popcount(vs_recipe_knobs(recipe)) +
           (recipe != menu->recipes.items && adds_fraction(menu, recipe));
}

bool vs_menu_allows(const vs_menu *menu, const vs_recipe *recipe)
{
    return !(vs_recipe_knobs(recipe) & menu->ruled_out);
}

/* Adding */

static bool makes_sense(const vs_menu *menu, const vs_recipe *recipe)
{
    const char *const *values = recipe->values;
    if (values[VS_KNOB_NON_SPLIT_ROUNDING] && !values[VS_KNOB_MAX_SPLIT])
        return false;
    if (values[VS_KNOB_EXPANDABLE] && values[VS_KNOB_MAX_SPLIT] &&
        vs_compare_versions(menu->release, FIRST_RELEASE_WITH_THE_PAIR) < 0)
        return false;
    return vs_menu_allows(menu, recipe) &&
           !(adds_fraction(menu, recipe) && menu->fraction_ruled_out);
}

static vs_status open_choice(const char *text, vs_choice **choice, vs_error *error)
{
    *choice = NULL;
    return text ? vs_choice_open(text, &(vs_choice_options){.built_in_only = true}, choice, error)
                : vs_fail_no_memory(error);
}

static vs_status open_recipe(const vs_menu *menu, vs_recipe *recipe, vs_error *error)
{
    vs_buffer text = {0};
    vs_buffer_printf(&text, "torch@%s%s", menu->release, vs_buffer_text(&menu->other_settings));
    for (vs_knob knob = 0; knob < VS_KNOB_COUNT; knob++) {
        if (recipe->values[knob])
            vs_buffer_printf(&text, ",%s:%s", KNOBS[knob].key, recipe->values[knob]);
    }
    vs_buffer_puts(&text, adds_fraction(menu, recipe) ? "," ENABLING_FRACTION : "");
    vs_status status = open_choice(text.failed ? NULL : text.items, &recipe->choice, error);
    vs_buffer_clear(&text);
    return status;
}

/* Takes over the recipe's choice. */
static vs_status add_if_new(vs_menu *menu, vs_recipe recipe, vs_error *error)
{
    bool is_new = true;
    VS_EACH (other, &menu->recipes)
        is_new &= !vs_equal(other->choice->name, recipe.choice->name);
    if (is_new && VS_PUSH(&menu->recipes, recipe))
        return VS_OK;
    vs_choice_close(recipe.choice);
    return is_new ? vs_fail_no_memory(error) : VS_OK;
}

/* The release's own parser decides which options and values it has. */
static vs_status offer(vs_menu *menu, vs_recipe recipe, vs_error *error)
{
    if (!makes_sense(menu, &recipe))
        return VS_OK;
    vs_status status = open_recipe(menu, &recipe, error);
    if (status == VS_OK)
        return add_if_new(menu, recipe, error);
    return status == VS_BAD_INPUT ? VS_OK : status;
}

/* No segment is much larger than the largest request, so a higher threshold would do nothing. */
static bool is_out_of_reach(const vs_menu *menu, vs_knob knob, const char *value)
{
    return knob == VS_KNOB_MAX_SPLIT &&
           strtoull(value, NULL, 10) * VS_MIB > vs_round_up(menu->largest_request, 2 * VS_MIB);
}

static vs_status vary(vs_menu *menu, vs_recipe base, vs_error *error)
{
    for (vs_knob knob = 0; knob < VS_KNOB_COUNT; knob++) {
        vs_recipe recipe = base;
        recipe.values[knob] = NULL;
        VS_TRY(offer(menu, recipe, error));
        for (const char *const *value = KNOBS[knob].values; *value; value++) {
            recipe.values[knob] = *value;
            if (!is_out_of_reach(menu, knob, *value))
                VS_TRY(offer(menu, recipe, error));
        }
    }
    return VS_OK;
}

vs_status vs_menu_vary(vs_menu *menu, size_t index, vs_error *error)
{
    return vary(menu, menu->recipes.items[index], error);
}

/* Opening */

static vs_knob knob_named(const char *key)
{
    vs_knob knob = 0;
    while (knob < VS_KNOB_COUNT && !vs_equal(KNOBS[knob].key, key))
        knob++;
    return knob;
}

static vs_status rule_out(vs_menu *menu, const char *key, vs_error *error)
{
    vs_knob knob = knob_named(key);
    menu->ruled_out |= knob < VS_KNOB_COUNT ? 1U << knob : 0;
    menu->fraction_ruled_out |= vs_equal(key, FRACTION_KEY);
    if (knob < VS_KNOB_COUNT || vs_equal(key, FRACTION_KEY) || !*key)
        return VS_OK;

    vs_suggestion nearest = {.typed = key};
    vs_buffer names = {0};
    for (knob = 0; knob < VS_KNOB_COUNT; knob++) {
        vs_suggestion_offer(&nearest, KNOBS[knob].key);
        vs_buffer_printf(&names, "%s, ", KNOBS[knob].key);
    }
    vs_error_set(error, VS_BAD_INPUT,
                 "cannot rule out '%s': the options searched are %s" FRACTION_KEY, key,
                 vs_buffer_text(&names));
    vs_buffer_clear(&names);
    return vs_error_suggest(error, &nearest);
}

static vs_status read_exclusions(vs_menu *menu, const char *without, vs_error *error)
{
    char *keys = strdup(without ? without : "");
    vs_status status = keys ? VS_OK : vs_fail_no_memory(error);
    for (char *rest = keys; status == VS_OK && rest;)
        status = rule_out(menu, strsep(&rest, ","), error);
    free(keys);
    return status;
}

/* Canonical settings are "key:value,key:value", where a value may be a list in brackets. */
static void take_apart(vs_menu *menu, vs_recipe *current)
{
    for (char *rest = menu->current_items; rest && *rest;) {
        const char *key = strsep(&rest, ":");
        const char *value = rest;
        rest += *rest == '[' ? strcspn(rest, "]") : 0;
        (void)strsep(&rest, ",");
        vs_knob knob = knob_named(key);
        if (knob < VS_KNOB_COUNT)
            current->values[knob] = value;
        else
            vs_buffer_printf(&menu->other_settings, ",%s:%s", key, value);
        menu->has_fraction |= vs_equal(key, FRACTION_KEY);
    }
}

vs_status vs_menu_open(vs_menu *menu, const vs_pass *pass, const char *without, vs_error *error)
{
    *menu = (vs_menu){.release = pass->choice->version,
                      .has_fraction = pass->limit != 0,
                      .current_items = strdup(pass->choice->settings)};
    VS_EACH (allocation, &pass->gpu->allocations)
        menu->largest_request = vs_max(menu->largest_request, allocation->size);
    vs_recipe current = {0};
    take_apart(menu, &current);
    if (!menu->current_items || menu->other_settings.failed)
        return vs_fail_no_memory(error);
    VS_TRY(read_exclusions(menu, without, error));
    VS_TRY(open_choice(pass->choice->name, &current.choice, error));
    VS_TRY(add_if_new(menu, current, error));
    VS_TRY(vary(menu, (vs_recipe){0}, error));
    return vary(menu, current, error);
}

void vs_menu_close(vs_menu *menu)
{
    VS_EACH (recipe, &menu->recipes)
        vs_choice_close(recipe->choice);
    free(menu->recipes.items);
    free(menu->current_items);
    vs_buffer_clear(&menu->other_settings);
    *menu = (vs_menu){0};
}
