/* Whose release was it? A snapshot shows segments going back to the driver, but not why.
 *
 * The allocator releases only on its way to growing or failing, inside the program's request, so
 * its own releases carry the stack of the growth or `oom` entry that follows. An empty_cache call
 * has a stack of its own. Without stacks there is only a weaker sign: the growth would have taken
 * the allocator past the most that it ever held.
 *
 * A library can call empty_cache inside an operator, as cuDNN does after timing its algorithms, and
 * then share a Python stack with the request after it. So the sizes must allow for pressure too.
 * Where both readings remain, the rest of the recording decides: a program that never shows
 * pressure, and is known to flush in this way, flushed here too. See release_signs.c.
 */
#include "base/arith.h"
#include "import/snapshot/recording.h"

#define SMALL_SEGMENT (2 * VS_MIB)

static bool ends_step(const vs_entry *entry)
{
    return entry->action == VS_ACTION_ALLOC || entry->action == VS_ACTION_OOM ||
           entry->action == VS_ACTION_FREE_REQUESTED;
}

uint64_t vs_reserved_after(const vs_recording *recording, size_t first, size_t end,
                           uint64_t reserved)
{
    for (const vs_entry *entry = recording->entries + first; entry < recording->entries + end;
         entry++) {
        if (vs_entry_grows(entry))
            reserved = vs_add_saturating(reserved, entry->size);
        if (vs_entry_releases(entry))
            reserved = vs_subtract_saturating(reserved, entry->size);
    }
    return reserved;
}

/* The most that the step's request can have asked the driver, or the cap, for. */
static uint64_t demand(const vs_recording *recording, const vs_step *step, const vs_entry *cause)
{
    const vs_recorded_settings *settings = recording->settings;
    if (cause->action == VS_ACTION_SEGMENT_ALLOC || step->end == recording->entry_count)
        return cause->size;
    uint64_t rounded = vs_recorded_rounding(settings, recording->entries[step->end].size);
    uint64_t segment = vs_recorded_segment_size(settings, rounded);
    return cause->action == VS_ACTION_OOM ? segment : vs_max(segment, cause->size);
}

/* The growth or failure that the last release of the step led to, or NULL. */
static const vs_entry *find_cause(const vs_recording *recording, const vs_step *step)
{
    const vs_entry *cause = NULL;
    if (step->end < recording->entry_count && recording->entries[step->end].action == VS_ACTION_OOM)
        cause = &recording->entries[step->end];
    for (size_t i = step->end; i-- > step->first && !vs_entry_releases(&recording->entries[i]);) {
        if (vs_entry_grows(&recording->entries[i]))
            cause = &recording->entries[i];
    }
    return cause;
}

/* Where the trailing releases that can be the allocator's own begin. `mixed` is set if releases
 * with another stack come before them. */
static size_t find_suspects(const vs_recording *recording, const vs_step *step, uint32_t stack,
                            bool *mixed)
{
    size_t from = step->end;
    for (size_t i = step->end; i-- > step->first && !*mixed;) {
        const vs_entry *entry = &recording->entries[i];
        if (!vs_entry_releases(entry))
            continue;
        *mixed = recording->has_release_stacks && entry->stack != stack;
        from = *mixed ? from : i;
    }
    return from;
}

static bool shares_cache(const vs_entry *entry, const vs_entry *request)
{
    return entry->stream == request->stream && entry->pool == request->pool;
}

/* Whether the memory that an entry released lay in the request's cache, and was enough. Pages are
 * of the same reservation if they are near; reservations lie more than a card's size apart. */
static bool release_could_serve(const vs_recording *recording, const vs_entry *release,
                                const vs_entry *request, uint64_t rounded)
{
    const vs_recorded_settings *settings = recording->settings;
    bool small = rounded <= VS_LARGEST_SMALL;
    if (!shares_cache(release, request) || release->size < rounded)
        return false;
    if (release->action == VS_ACTION_SEGMENT_FREE)
        return (release->size == SMALL_SEGMENT) == small &&
               release->size <
                   (settings->are_named ? settings->max_split : settings->large_segment + 1);
    uint64_t distance =
        vs_max(release->address, request->address) - vs_min(release->address, request->address);
    return request->action == VS_ACTION_ALLOC && settings->max_split == UINT64_MAX &&
           (release->size % settings->large_segment != 0) == small &&
           distance < recording->gpu->facts[VS_FACT_PEAK_RESERVED];
}

/* Whether the block that was freed just before the step was enough. */
static bool last_free_could_serve(const vs_recording *recording, const vs_step *step,
                                  const vs_entry *request, uint64_t rounded)
{
    const vs_recorded_settings *settings = recording->settings;
    if (step->first < 2 || !vs_is_immediate_free(recording, step->first - 2) ||
        !settings->are_named || settings->max_split != UINT64_MAX)
        return false;
    const vs_entry *freed = &recording->entries[step->first - 1];
    uint64_t size = vs_recorded_rounding(settings, freed->size);
    return shares_cache(freed, request) && size >= rounded &&
           (size <= VS_LARGEST_SMALL) == (rounded <= VS_LARGEST_SMALL);
}

/* A retry needs a cache miss first. Had the request been made before the releases, it would have
 * taken some of that memory rather than run short. That is not sure while some was pending, or if
 * oversize blocks are set apart. */
static bool cache_could_serve(const vs_recording *recording, const vs_step *step, size_t from)
{
    if (step->end == recording->entry_count)
        return false;
    const vs_entry *request = &recording->entries[step->end];
    uint64_t rounded = vs_recorded_rounding(recording->settings, request->size);
    if (last_free_could_serve(recording, step, request, rounded))
        return true;
    for (size_t i = step->first; i < step->end; i++) {
        const vs_entry *entry = &recording->entries[i];
        if (entry->action == VS_ACTION_FREE_COMPLETED)
            return false;
        if (i >= from && vs_entry_releases(entry) &&
            release_could_serve(recording, entry, request, rounded))
            return true;
    }
    return false;
}

static bool looks_forced(const vs_recording *recording, uint64_t reserved, uint64_t wanted)
{
    uint64_t peak = recording->gpu->facts[VS_FACT_PEAK_RESERVED];
    double threshold = recording->settings->collection_threshold;
    return vs_add_saturating(reserved, wanted) > peak ||
           (threshold > 0 && (double)reserved > threshold * (double)peak);
}

/* Whether the program's releases from `from` on would have had the stack of the request too. */
static bool could_share_stack(const vs_recording *recording, const vs_step *step, size_t from,
                              uint32_t stack)
{
    if (!recording->signs.inherits)
        return vs_follows_workspace(recording, step->first) &&
               recording->entries[step->first - 3].stack == stack;
    for (const vs_entry *entry = recording->entries + from; entry < recording->entries + step->end;
         entry++) {
        if (vs_entry_releases(entry) && !entry->may_inherit)
            return false;
    }
    return true;
}

static bool sizes_allow_pressure(const vs_recording *recording, const vs_step *step, size_t from,
                                 const vs_entry *cause, uint64_t reserved, bool stacks_agree)
{
    reserved = vs_reserved_after(recording, step->first, from, reserved);
    uint64_t wanted = demand(recording, step, cause);
    if (cache_could_serve(recording, step, from))
        return false;
    if (!stacks_agree)
        return looks_forced(recording, reserved, wanted);
    /* Others can take some of the card during a run; more than a quarter needs a failure as proof.
     */
    return cause->action == VS_ACTION_OOM ||
           looks_forced(recording, reserved, wanted + (reserved + wanted) / 3);
}

/* Sets own_from, is_guess and hides_flush. */
static void find_own_releases(const vs_recording *recording, vs_step *step, const vs_entry *cause,
                              uint64_t reserved)
{
    const vs_release_signs *signs = &recording->signs;
    bool mixed = false;
    size_t from = find_suspects(recording, step, cause->stack, &mixed);
    if (signs->inherits && mixed) {
        step->hides_flush = true; /* and it left the allocator nothing to release */
        return;
    }
    if (from == step->end || signs->never_released)
        return;
    bool has_stacks =
        recording->has_release_stacks || (recording->has_stacks && cause->stack == VS_EMPTY);
    bool in_doubt = has_stacks && could_share_stack(recording, step, from, cause->stack);
    bool stacks_agree = has_stacks && !mixed && !(in_doubt && signs->inherits);
    if (!sizes_allow_pressure(recording, step, from, cause, reserved, stacks_agree)) {
        step->hides_flush = in_doubt;
    } else if (!in_doubt || signs->shows_pressure || !signs->hides_flushes) {
        step->own_from = from;
        step->is_guess = in_doubt || !recording->has_release_stacks;
    }
}

/* Completions come from the poll before the lookup, or from a flush after it. Those of a flush must
 * not be replayed before the request, whose lookup would then find their blocks. Deferring polled
 * ones too does no harm, as long as a flush really follows. */
static size_t find_late_completions(const vs_recording *recording, const vs_step *step, bool failed)
{
    if (!vs_recording_saw(recording, VS_ACTION_FREE_REQUESTED))
        return step->own_from; /* skip_actions left completions as the only sign of a free */
    bool flushed = failed;
    if (step->own_from < step->end)
        flushed |= recording->settings->collection_threshold == 0 &&
                   recording->settings->max_split == UINT64_MAX;
    size_t after_empty_cache = step->first;
    for (size_t i = step->first; i < step->end; i++) {
        const vs_entry *entry = &recording->entries[i];
        if (vs_entry_releases(entry) && i < step->own_from)
            after_empty_cache = i + 1;
        else if (vs_entry_releases(entry))
            flushed |= entry->action == VS_ACTION_SEGMENT_UNMAP || entry->size == SMALL_SEGMENT;
    }
    return flushed && recording->settings->collection_threshold == 0 ? after_empty_cache
                                                                     : step->own_from;
}

/* Growth was refused at reserved + demand, or collection began above threshold * limit. */
static uint64_t find_shortfall(const vs_recording *recording, const vs_step *step,
                               const vs_entry *cause, uint64_t reserved)
{
    reserved = vs_reserved_after(recording, step->first, step->own_from, reserved);
    uint64_t refused = vs_add_saturating(reserved, demand(recording, step, cause));
    double threshold = recording->settings->collection_threshold;
    double collected = threshold > 0 ? (double)reserved / threshold : 0;
    if (collected > (double)refused && collected < (double)VS_SIZE_LIMIT)
        return (uint64_t)collected + 1;
    return refused;
}

vs_step vs_read_step(const vs_recording *recording, size_t first, uint64_t reserved, bool flushed)
{
    vs_step step = {.first = first, .end = first};
    while (step.end < recording->entry_count && !ends_step(&recording->entries[step.end]))
        step.end++;
    step.own_from = step.late_from = step.end;
    const vs_entry *cause = find_cause(recording, &step);
    if (!cause || (!recording->settings->is_torch && cause->action != VS_ACTION_OOM))
        return step;

    bool failed =
        step.end < recording->entry_count && recording->entries[step.end].action == VS_ACTION_OOM;
    if (!flushed)
        find_own_releases(recording, &step, cause, reserved);
    if (failed || step.own_from < step.end) {
        step.late_from = find_late_completions(recording, &step, failed);
        step.shortfall = find_shortfall(recording, &step, cause, reserved);
    }
    return step;
}
