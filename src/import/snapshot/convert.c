/* From the values of a snapshot to a trace, GPU by GPU. */
#include "base/arith.h"
#include "base/text.h"
#include "import/simulation.h"
#include "import/snapshot/extras.h"

static vs_status survey_entries(vs_recording *recording)
{
    unsigned actions = 0;
    size_t requests = 0;
    bool has_stacks = false;
    for (size_t i = 0; i < recording->entry_count; i++) {
        const vs_entry *entry = &recording->entries[i];
        actions |= 1U << entry->action;
        requests += vs_entry_requests(entry);
        has_stacks |= entry->stack != VS_EMPTY;
        if (!vs_entry_grows(entry) && !vs_entry_releases(entry))
            continue;
        recording->has_release_stacks |= entry->stack != VS_EMPTY && vs_entry_releases(entry);
        if (!VS_PUSH(&recording->segment_entries, entry))
            return vs_fail_no_memory(recording->error);
    }
    recording->actions_seen = actions;
    recording->request_count = requests;
    recording->has_stacks = has_stacks;
    /* Before 2.3 a release has the stack that last used its memory, which says nothing. */
    recording->has_release_stacks &= recording->settings->are_named;
    return VS_OK;
}

/* Works back from the final reserved bytes. If the file shows more growth than it ends with, the
 * final state is missing or the trace is, and the trace is taken to start from nothing. */
static vs_status total_reserved(vs_recording *recording)
{
    uint64_t *facts = recording->gpu->facts;
    int64_t change = 0;
    int64_t highest = 0;
    int64_t lowest = 0;
    VS_EACH (entry, &recording->segment_entries) {
        int64_t size = (int64_t)(*entry)->size;
        change += vs_entry_grows(*entry) ? size : -size;
        highest = change > highest ? change : highest;
        lowest = change < lowest ? change : lowest;
        if (highest - lowest >= (int64_t)VS_SIZE_LIMIT)
            return vs_fail(recording->error, VS_BAD_INPUT, "its segments are impossibly large");
    }
    int64_t initial = (int64_t)vs_min(facts[VS_FACT_FINAL_RESERVED], VS_SIZE_LIMIT) - change;
    bool consistent = initial + lowest >= 0;
    initial = consistent ? initial : -lowest;
    facts[VS_FACT_INITIAL_RESERVED] = (uint64_t)initial;
    facts[VS_FACT_PEAK_RESERVED] = (uint64_t)(initial + highest);
    facts[VS_FACT_FINAL_RESERVED] = (uint64_t)(initial + change);
    facts[VS_FACT_INCOMPLETE] = initial > 0;
    if (consistent)
        return VS_OK;
    return vs_trace_add_note(recording->trace, recording->error,
                             "The final segments do not agree with the entries; reserved bytes "
                             "follow the entries.");
}

/* A ring buffer can cut through a flush, whose cause is then lost. The trace starts after it. */
static uint64_t skip_cut_flush(vs_recording *recording)
{
    uint64_t reserved = recording->gpu->facts[VS_FACT_INITIAL_RESERVED];
    vs_step step = vs_read_step(recording, 0, reserved, false);
    if (step.own_from != 0 || step.end == 0)
        return reserved;
    size_t skipped = 0;
    while (skipped < step.end && vs_entry_releases(&recording->entries[skipped]))
        reserved = vs_subtract_saturating(reserved, recording->entries[skipped++].size);
    /* If it held the peak, the start is the only place where a replay could reach it. */
    if (recording->gpu->facts[VS_FACT_PEAK_RESERVED] ==
        recording->gpu->facts[VS_FACT_INITIAL_RESERVED])
        return recording->gpu->facts[VS_FACT_INITIAL_RESERVED];
    recording->entries += skipped;
    recording->entry_count -= skipped;
    return reserved;
}

/* Nor does a free that it cut in two count as pending: during a capture it would never complete. */
static void skip_cut_free(vs_recording *recording, uint64_t reserved)
{
    if (recording->entry_count == 0 || recording->entries[0].action != VS_ACTION_FREE_COMPLETED ||
        vs_read_step(recording, 0, reserved, false).late_from == 0)
        return;
    recording->entries++;
    recording->entry_count--;
}

static vs_status add_initial_segments(vs_recording *recording, const vs_segment_list *segments)
{
    VS_EACH (segment, segments) {
        uint16_t stream = (uint16_t)segment->stream;
        uint16_t pool = (uint16_t)segment->pool;
        VS_TRY(vs_translate_owner(recording, &stream, &pool));
        if (!VS_PUSH(&recording->gpu->initial_segments, *segment))
            return vs_fail_no_memory(recording->error);
        VS_LAST(&recording->gpu->initial_segments).stream = stream;
        VS_LAST(&recording->gpu->initial_segments).pool = pool;
    }
    return VS_OK;
}

static vs_status add_start(vs_recording *recording)
{
    vs_segment_list segments = {0};
    vs_status status = vs_find_initial_segments(recording, &segments);
    if (status == VS_OK)
        status = add_initial_segments(recording, &segments);
    if (status == VS_OK)
        status = vs_add_early_blocks(recording, &segments);
    free(segments.items);
    return status;
}

static vs_status convert_recording(vs_recording *recording, vs_value segments)
{
    VS_TRY(survey_entries(recording));
    VS_TRY(vs_read_final_state(recording, segments));
    VS_TRY(total_reserved(recording));
    VS_TRY(vs_assign_pools(recording));
    VS_TRY(vs_mark_restores(recording));
    VS_TRY(vs_read_release_signs(recording));
    uint64_t reserved = skip_cut_flush(recording);
    skip_cut_free(recording, reserved);
    VS_TRY(add_start(recording));
    VS_TRY(vs_add_requests(recording, reserved));
    vs_infer_pool_flags(recording);
    return vs_read_extras(recording);
}

/* The entries of a list normally lie side by side in the snapshot already. If a pickle shared or
 * reordered them, they are copied, and `*copy` is for the caller to free. */
static vs_status find_entries(vs_recording *recording, vs_value list, vs_entry **copy)
{
    vs_snapshot *snapshot = recording->snapshot;
    size_t count = vs_snapshot_length(snapshot, list);
    if (list.tag == VS_VALUE_LIST && snapshot->containers.items[list.id].entry_count) {
        recording->entries =
            snapshot->entries.items + snapshot->containers.items[list.id].first_entry;
        recording->entry_count = count;
        return VS_OK;
    }
    recording->entries = *copy = vs_zeroed(count, sizeof **copy);
    if (!*copy)
        return vs_fail_no_memory(recording->error);
    for (size_t i = 0; i < count; i++) {
        vs_value item = vs_snapshot_item(snapshot, list, i);
        if (item.tag != VS_VALUE_ENTRY)
            return vs_fail(recording->error, VS_BAD_INPUT, "trace entry %zu has no `action`", i);
        recording->entries[recording->entry_count++] = snapshot->entries.items[item.id];
    }
    return VS_OK;
}

/* `recording` is a copy with the fields that all GPUs share. */
static vs_status convert_gpu(vs_recording recording, vs_value segments, vs_value entries)
{
    vs_entry *copy = NULL;
    vs_status status = find_entries(&recording, entries, &copy);
    if (status == VS_OK)
        status = convert_recording(&recording, segments);
    if (status == VS_BAD_INPUT)
        vs_error_prefix(recording.error, "GPU %d: ", recording.gpu->number);
    free(copy);
    free(recording.segment_entries.items);
    free(recording.final_segments.items);
    free(recording.final_blocks.items);
    return status;
}

/* Every visible GPU has a list, and a `snapshot` marker can be all that is in it. */
static bool shows_activity(const vs_snapshot *snapshot, vs_value entries)
{
    for (size_t i = 0; i < vs_snapshot_length(snapshot, entries); i++) {
        vs_value item = vs_snapshot_item(snapshot, entries, i);
        if (item.tag != VS_VALUE_ENTRY ||
            snapshot->entries.items[item.id].action != VS_ACTION_OTHER)
            return true;
    }
    return false;
}

static vs_status add_used_gpus(vs_snapshot *snapshot, vs_value segments, vs_value traces,
                               vs_trace *trace)
{
    vs_gpu *gpu;
    for (size_t i = 0; i < vs_snapshot_length(snapshot, segments); i++) {
        vs_value segment = vs_snapshot_item(snapshot, segments, i);
        uint64_t device = 0;
        (void)vs_value_number(vs_snapshot_get(snapshot, segment, "device"), &device);
        VS_TRY(vs_trace_gpu(trace, device, &gpu, snapshot->error));
    }
    for (size_t device = 0; device < vs_snapshot_length(snapshot, traces); device++) {
        if (shows_activity(snapshot, vs_snapshot_item(snapshot, traces, device)))
            VS_TRY(vs_trace_gpu(trace, device, &gpu, snapshot->error));
    }
    /* An allocator that holds nothing is a state too. */
    return trace->gpus.count ? VS_OK : vs_trace_gpu(trace, 0, &gpu, snapshot->error);
}

static bool is_list(vs_value value)
{
    return value.tag == VS_VALUE_LIST || value.tag == VS_VALUE_EMPTY_LIST;
}

static bool is_snapshot(const vs_snapshot *snapshot, vs_value root, vs_value segments,
                        vs_value traces)
{
    if (root.tag != VS_VALUE_LIST)
        return is_list(segments) || is_list(traces);
    return vs_snapshot_get(snapshot, vs_snapshot_item(snapshot, root, 0), "total_size").tag !=
           VS_VALUE_ABSENT;
}

/* As a program leaves them that gathers one from each rank, or one at each step. */
static bool wraps_snapshots(const vs_snapshot *snapshot, vs_value root)
{
    for (size_t i = 0; i < vs_min(vs_snapshot_length(snapshot, root), 100); i++) {
        vs_value inner = root.tag == VS_VALUE_DICT
                             ? snapshot->containers.items[root.id].values.items[2 * i + 1]
                             : vs_snapshot_item(snapshot, root, i);
        if (is_list(vs_snapshot_get(snapshot, inner, "segments")))
            return true;
    }
    return false;
}

static vs_status refuse_other_data(const vs_snapshot *snapshot, vs_value root)
{
    if (wraps_snapshots(snapshot, root))
        return vs_fail(snapshot->error, VS_BAD_INPUT,
                       "it holds snapshots inside a list or dict of its own; save each in a file");
    return vs_fail(snapshot->error, VS_BAD_INPUT,
                   "it holds other data, not a memory snapshot: there is no list `segments` or "
                   "`device_traces`");
}

vs_status vs_snapshot_convert(vs_snapshot *snapshot, vs_value root, vs_trace *trace)
{
    vs_error *error = snapshot->error;
    vs_value segments = is_list(root) ? root : vs_snapshot_get(snapshot, root, "segments");
    vs_value traces = vs_snapshot_get(snapshot, root, "device_traces");
    if (!is_snapshot(snapshot, root, segments, traces))
        return refuse_other_data(snapshot, root);
    VS_TRY(vs_snapshot_check_sharing(snapshot, segments, traces));
    vs_recorded_settings settings;
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_FORMAT, "pytorch-snapshot", error));
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_ALLOCATOR, "torch", error));
    VS_TRY(vs_read_settings(snapshot, root, segments, &settings, trace));
    VS_TRY(vs_read_simulation(snapshot, root, trace));
    settings.is_torch = vs_equal(vs_trace_property(trace, VS_PROPERTY_ALLOCATOR), "torch");
    VS_TRY(add_used_gpus(snapshot, segments, traces, trace));

    vs_stack_copier copier = {&snapshot->stacks, &trace->stacks};
    vs_recording shared = {snapshot, root, &settings, &copier, trace, .error = error};
    vs_status status = VS_OK;
    for (size_t i = 0; status == VS_OK && i < trace->gpus.count; i++) {
        shared.gpu = trace->gpus.items[i];
        status = convert_gpu(shared, segments,
                             vs_snapshot_item(snapshot, traces, (size_t)shared.gpu->number));
    }
    vs_stack_copier_clear(&copier);
    return status;
}
