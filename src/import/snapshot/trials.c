/* Finds cuDNN's trial workspaces.
 *
 * With cudnn.benchmark, each new shape of a convolution takes the largest workspace that any plan
 * wants and that the memory left allows, and halves it until the request succeeds. It times the
 * plans, frees the workspace and calls emptyCache from C++. So a program runs without that request.
 */
#include "base/text.h"
#include "import/snapshot/recording.h"

static bool is_in_convolution(const vs_stacks *stacks, uint32_t stack)
{
    const vs_frame *innermost = vs_stacks_frame(stacks, stack, 0);
    return vs_equal(vs_base_name(vs_stacks_string(stacks, innermost->file)), "conv.py");
}

static bool is_in_trial(const vs_stacks *stacks, uint32_t stack)
{
    for (size_t level = 0; level < vs_stacks_depth(stacks, stack); level++) {
        const vs_frame *frame = vs_stacks_frame(stacks, stack, level);
        if (strstr(vs_stacks_string(stacks, frame->function), "generate_and_filter_plans"))
            return true;
    }
    return false;
}

/* Whether the operator that made `request` also called for `release`. The program's own
 * `del x; empty_cache()` leaves the same entries, and x is needed. */
static bool flushes_itself(const vs_recording *recording, const vs_entry *request,
                           const vs_entry *release)
{
    const vs_stacks *stacks = &recording->snapshot->stacks;
    if (is_in_trial(stacks, request->stack))
        return true;
    if (recording->has_release_stacks && !recording->signs.inherits)
        return release->stack == request->stack;
    if (vs_is_from_recorder(recording))
        return true; /* which saw no call from Python */
    if (request->stack == VS_EMPTY)
        return recording->has_stacks; /* in backward */
    return is_in_convolution(stacks, request->stack);
}

/* A failure records its size as rounded: by 512 bytes, or by up to half under divisions. */
static bool is_about_half(uint64_t size, uint64_t failed)
{
    return 2 * size <= failed + 1024 && 3 * size >= failed;
}

/* Marks the last request, and the failures that it is the half of. */
static void mark_last_request(vs_gpu *gpu)
{
    uint64_t size = 0;
    for (size_t i = gpu->events.count; i-- > 0;) {
        vs_event *event = &gpu->events.items[i];
        if (!vs_event_requests(event))
            continue;
        uint64_t earlier = gpu->allocations.items[event->subject].size;
        if (size != 0 && (event->kind != VS_EVENT_FAILED || !is_about_half(size, earlier)))
            return;
        event->mode = VS_MODE_OPTIONAL;
        size = earlier;
    }
}

void vs_mark_trial_workspace(vs_recording *recording, size_t first, size_t last_release)
{
    if (!recording->settings->is_torch || !vs_follows_workspace(recording, first))
        return;
    const vs_entry *request = &recording->entries[first - 3];
    if (request->pool == 0 && request->mode == VS_MODE_ORDINARY &&
        flushes_itself(recording, request, &recording->entries[last_release]))
        mark_last_request(recording->gpu);
}
