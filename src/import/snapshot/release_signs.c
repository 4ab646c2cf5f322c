/* What a recording as a whole says about its releases, for the steps that do not tell on their own.
 *
 * With context="alloc", PyTorch gathers no stack in a free or an empty_cache call. A
 * free then repeats the stack of its request, and a segment that the program releases has the stack
 * that made it, or none if it was ever split. Only a release inside a request has that request's
 * stack.
 */
#include "base/arith.h"
#include "import/snapshot/recording.h"

/* False in `*repeats` unless there is a free with a stack, and each has that of its request. */
static bool survey_frees(const vs_recording *recording, vs_map *stacks, bool *repeats)
{
    *repeats = false;
    for (size_t i = 0; i < recording->entry_count; i++) {
        const vs_entry *entry = &recording->entries[i];
        if (entry->action == VS_ACTION_ALLOC && !vs_map_put(stacks, entry->address, entry->stack))
            return false;
        if (entry->action != VS_ACTION_FREE_REQUESTED)
            continue;
        uint32_t own = vs_map_take(stacks, entry->address);
        if (own != VS_NONE && own != entry->stack) {
            *repeats = false;
            return true;
        }
        *repeats |= own != VS_NONE && own != VS_EMPTY;
    }
    return true;
}

/* Only the first block of a reservation holds a stack, so of several unmaps in a row only one can
 * inherit it. `makers` maps a segment to its stack; `mappers` is the set of stacks that mapped. */
static bool may_inherit(const vs_entry *release, bool follows_its_like, const vs_map *makers,
                        const vs_map *mappers)
{
    if (release->stack == VS_EMPTY)
        return true;
    if (release->action == VS_ACTION_SEGMENT_UNMAP)
        return !follows_its_like && vs_map_get(mappers, release->stack) != VS_NONE;
    return vs_map_get(makers, release->address) == release->stack;
}

static bool mark_inherited(vs_recording *recording, vs_map *makers, vs_map *mappers)
{
    for (size_t i = 0; i < recording->entry_count; i++) {
        vs_entry *entry = &recording->entries[i];
        if ((entry->action == VS_ACTION_SEGMENT_ALLOC &&
             !vs_map_put(makers, entry->address, entry->stack)) ||
            (entry->action == VS_ACTION_SEGMENT_MAP && !vs_map_put(mappers, entry->stack, 1)))
            return false;
        bool follows_its_like =
            i > 0 && entry[-1].action == entry->action && entry[-1].stack == entry->stack;
        entry->may_inherit =
            vs_entry_releases(entry) && may_inherit(entry, follows_its_like, makers, mappers);
    }
    return true;
}

static void survey_steps(vs_recording *recording)
{
    vs_release_signs found = recording->signs;
    uint64_t reserved = recording->gpu->facts[VS_FACT_INITIAL_RESERVED];
    for (size_t i = 0; i < recording->entry_count;) {
        if (vs_is_immediate_free(recording, i)) {
            i += 2;
            continue;
        }
        vs_step step = vs_read_step(recording, i, reserved, false);
        found.shows_pressure |= step.own_from < step.end && !step.is_guess;
        found.hides_flushes |= step.hides_flush;
        reserved = vs_reserved_after(recording, i, step.end, reserved);
        i = vs_max(step.end, i + 1);
    }
    recording->signs = found;
}

vs_status vs_read_release_signs(vs_recording *recording)
{
    vs_release_signs *signs = &recording->signs;
    const vs_recorded_settings *settings = recording->settings;
    if (!vs_recording_saw(recording, VS_ACTION_SEGMENT_FREE) &&
        !vs_recording_saw(recording, VS_ACTION_SEGMENT_UNMAP))
        return VS_OK;
    uint64_t retries = 0;
    bool counted = vs_recorded_retries(recording, &retries);
    signs->shows_pressure = retries > 0 || vs_recording_saw(recording, VS_ACTION_OOM);
    signs->never_released = counted && !signs->shows_pressure &&
                            settings->max_split == UINT64_MAX &&
                            settings->collection_threshold == 0;

    vs_map maps[3] = {{0}};
    bool had_memory = !settings->are_named || survey_frees(recording, &maps[0], &signs->inherits);
    had_memory = had_memory && (!signs->inherits || mark_inherited(recording, &maps[1], &maps[2]));
    for (size_t i = 0; i < VS_COUNT_OF(maps); i++)
        vs_map_clear(&maps[i]);
    if (!had_memory)
        return vs_fail_no_memory(recording->error);
    recording->has_release_stacks |= signs->inherits;
    survey_steps(recording);
    return VS_OK;
}
