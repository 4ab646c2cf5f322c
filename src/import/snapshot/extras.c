#include "import/snapshot/extras.h"

#include "base/arith.h"
#include "base/text.h"

static int compare_interjections(const void *a, const void *b)
{
    const vs_interjection *first = a;
    const vs_interjection *second = b;
    int order = vs_compare(first->time_us, second->time_us);
    order = order ? order : vs_compare(first->earliest_entry, second->earliest_entry);
    return order ? order : vs_compare(first->position, second->position);
}

/* The start of each record_function range becomes a mark. Annotations have a ring buffer of their
 * own, so those from before the first entry are left out. */
static vs_status read_annotations(vs_recording *recording, vs_interjections *interjections)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value list = vs_snapshot_get(snapshot, recording->root, "external_annotations");
    bool is_cut = recording->gpu->initial_segments.count > 0;
    for (size_t i = 0; recording->entry_count > 0 && i < vs_snapshot_length(snapshot, list); i++) {
        vs_value dict = vs_snapshot_item(snapshot, list, i);
        vs_value name = vs_snapshot_get(snapshot, dict, "name");
        const char *stage =
            vs_snapshot_text(snapshot, vs_snapshot_get(snapshot, dict, "stage"), "");
        vs_interjection mark = {.position = i, .kind = VS_EVENT_MARK};
        uint64_t device = 0;
        (void)vs_value_number(vs_snapshot_get(snapshot, dict, "device"), &device);
        if (name.tag != VS_VALUE_STRING || !vs_equal(stage, "START") ||
            device != (uint64_t)recording->gpu->number ||
            !vs_value_number(vs_snapshot_get(snapshot, dict, "time_us"), &mark.time_us) ||
            (is_cut && mark.time_us < recording->entries[0].time_us))
            continue;
        mark.subject = vs_copy_string(recording->copier, (uint32_t)name.id);
        if (mark.subject == VS_NONE || !VS_PUSH(interjections, mark))
            return vs_fail_no_memory(recording->error);
    }
    return VS_OK;
}

vs_status vs_read_interjections(vs_recording *recording, vs_interjections *interjections)
{
    VS_TRY(read_annotations(recording, interjections));
    VS_TRY(vs_read_recorded_flushes(recording, interjections));
    VS_SORT(interjections, compare_interjections);
    return VS_OK;
}
