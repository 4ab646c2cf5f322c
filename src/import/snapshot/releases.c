/* Whose release was it? A snapshot shows segments going back to the driver, but not why.
 *
 * The allocator releases only on its way to growing or failing, inside the program's request, so
 * its own releases carry the stack of the growth or `oom` entry that follows. An empty_cache call
 * has a stack of its own. Without stacks there is only a weaker sign: the growth would have taken
 * the allocator past the most that it ever held.
 *
 * A library can call empty_cache inside an operator, as cuDNN does after timing its algorithms, and
 * then share a Python stack with the request after it. So the sizes must allow for pressure too.
 */
#include "base/arith.h"
#include "import/snapshot/recording.h"

#define SMALL_SEGMENT (2 * VS_MIB)

static bool ends_step(const vs_entry *entry)
{
    return entry->action == VS_ACTION_ALLOC || entry->action == VS_ACTION_OOM ||
           entry->action == VS_ACTION_FREE_REQUESTED;
}

static uint64_t reserved_before(const vs_recording *recording, size_t first, size_t index,
                                uint64_t reserved)
{
    for (const vs_entry *entry = recording->entries + first; entry < recording->entries + index;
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

/* Had the request been made before the releases, it would have taken one of those segments rather
 * than run short. That is not sure while some were pending, or if oversize blocks are set apart. */
static bool cache_could_serve(const vs_recording *recording, const vs_step *step, size_t from)
{
    const vs_recorded_settings *settings = recording->settings;
    if (step->end == recording->entry_count)
        return false;
    const vs_entry *request = &recording->entries[step->end];
    uint64_t rounded = vs_recorded_rounding(settings, request->size);
    uint64_t max_split = settings->are_named ? settings->max_split : settings->large_segment + 1;
    bool small = rounded <= VS_LARGEST_SMALL;
    for (size_t i = step->first; i < step->end; i++) {
        const vs_entry *entry = &recording->entries[i];
        if (entry->action == VS_ACTION_FREE_COMPLETED)
            return false;
        bool same_cache = entry->stream == request->stream && entry->pool == request->pool &&
                          (entry->size == SMALL_SEGMENT) == small;
        if (i >= from && entry->action == VS_ACTION_SEGMENT_FREE && same_cache &&
            entry->size >= rounded && entry->size < max_split)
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

static size_t find_own_releases(const vs_recording *recording, const vs_step *step,
                                const vs_entry *cause, uint64_t reserved)
{
    bool mixed = false;
    size_t from = find_suspects(recording, step, cause->stack, &mixed);
    bool stacks_decide =
        recording->has_release_stacks ? !mixed : recording->has_stacks && cause->stack == VS_EMPTY;
    reserved = reserved_before(recording, step->first, from, reserved);
    uint64_t wanted = demand(recording, step, cause);
    /* Others can take some of the card during a run; more than a quarter needs a failure as proof.
     */
    bool plausible = cause->action == VS_ACTION_OOM ||
                     looks_forced(recording, reserved, wanted + (reserved + wanted) / 3);
    bool own = stacks_decide ? plausible : looks_forced(recording, reserved, wanted);
    return own && !cache_could_serve(recording, step, from) ? from : step->end;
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
    reserved = reserved_before(recording, step->first, step->own_from, reserved);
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
        step.own_from = find_own_releases(recording, &step, cause, reserved);
    if (failed || step.own_from < step.end) {
        step.late_from = find_late_completions(recording, &step, failed);
        step.shortfall = find_shortfall(recording, &step, cause, reserved);
    }
    return step;
}
