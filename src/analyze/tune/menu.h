/* The menu: the PyTorch settings that are worth replaying, for one release and one trace. */
#ifndef VS_ANALYZE_TUNE_MENU_H
#define VS_ANALYZE_TUNE_MENU_H

#include "base/buffer.h"
#include "replay/pass.h"

/* The options that are searched, from the most usual to the least. */
typedef enum vs_knob {
    VS_KNOB_EXPANDABLE,
    VS_KNOB_MAX_SPLIT,
    VS_KNOB_DIVISIONS,
    VS_KNOB_LARGE_SEGMENT,
    VS_KNOB_NON_SPLIT_ROUNDING,
    VS_KNOB_COLLECTION,
    VS_KNOB_COUNT
} vs_knob;

/* One set of settings. */
typedef struct vs_recipe {
    const char *values[VS_KNOB_COUNT]; /* NULL is PyTorch's default */
    vs_choice *choice;
} vs_recipe;

typedef struct vs_menu {
    VS_ARRAY(vs_recipe) recipes; /* all different; the first is the current settings */

    const char *release;
    unsigned ruled_out; /* a bit for each knob */
    bool has_fraction;  /* one is in force already, as a limit or an option */
    bool fraction_ruled_out;
    uint64_t largest_request;
    char *current_items;      /* what the first recipe's values point into */
    vs_buffer other_settings; /* of the current ones, those that every recipe keeps */
} vs_menu;

/* Starts from the policy of `pass`, which must be `torch`, and adds the defaults and what is one
 * option away from either. `without` is as in vs_tune_options. Close the menu afterwards, whatever
 * the status. */
vs_status vs_menu_open(vs_menu *menu, const vs_pass *pass, const char *without, vs_error *error);
void vs_menu_close(vs_menu *menu);

/* Adds the recipes that differ from recipe `index` in one option, and that the release accepts. */
vs_status vs_menu_vary(vs_menu *menu, size_t index, vs_error *error);

/* Whether the recipe keeps clear of what was ruled out. Only the first may not. */
bool vs_menu_allows(const vs_menu *menu, const vs_recipe *recipe);

/* A bit for each knob that it sets. */
unsigned vs_recipe_knobs(const vs_recipe *recipe);

/* The options that a user has to write for it, beyond those that every recipe keeps. */
unsigned vs_menu_complexity(const vs_menu *menu, const vs_recipe *recipe);

bool vs_is_bundled_torch(const vs_choice *choice);

#endif
