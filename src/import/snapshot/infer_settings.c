/* Settings that show in what the allocator did. A file may not name them, or may name only those in
 * force at its end. */
#include "import/snapshot/recording.h"

#define MOST_DIVISIONS 64

typedef struct growth_tally {
    size_t by_pages;
    size_t by_segments;
} growth_tally;

static growth_tally tally_entries(const vs_snapshot *snapshot, vs_value traces)
{
    growth_tally tally = {0};
    for (size_t gpu = 0; gpu < vs_snapshot_length(snapshot, traces); gpu++) {
        vs_value list = vs_snapshot_item(snapshot, traces, gpu);
        for (size_t i = 0, count = vs_snapshot_length(snapshot, list); i < count; i++) {
            vs_value item = vs_snapshot_item(snapshot, list, i);
            if (item.tag != VS_VALUE_ENTRY)
                break;
            const vs_entry *entry = &snapshot->entries.items[item.id];
            tally.by_pages += entry->action == VS_ACTION_SEGMENT_MAP;
            tally.by_segments += entry->action == VS_ACTION_SEGMENT_ALLOC &&
                                 (entry->pool == 0 || entry->pool == VS_UNKNOWN_POOL);
        }
    }
    return tally;
}

static bool is_private(const vs_snapshot *snapshot, vs_value segment)
{
    vs_value pool = vs_snapshot_get(snapshot, segment, "segment_pool_id");
    return vs_snapshot_item(snapshot, pool, 0).id || vs_snapshot_item(snapshot, pool, 1).id;
}

/* A private pool can have plain segments whatever the setting. */
static growth_tally tally_segments(const vs_snapshot *snapshot, vs_value segments,
                                   bool *any_private)
{
    growth_tally tally = {0};
    for (size_t i = 0; i < vs_snapshot_length(snapshot, segments); i++) {
        vs_value segment = vs_snapshot_item(snapshot, segments, i);
        if (vs_value_is_true(vs_snapshot_get(snapshot, segment, "is_expandable")))
            tally.by_pages++;
        else if (is_private(snapshot, segment))
            *any_private = true;
        else
            tally.by_segments++;
    }
    return tally;
}

vs_growth vs_shown_growth(const vs_snapshot *snapshot, vs_value traces, vs_value segments,
                          bool stated)
{
    bool any_private = false;
    growth_tally held = tally_segments(snapshot, segments, &any_private);
    growth_tally grown = tally_entries(snapshot, traces);
    /* Before 2.12 an entry does not say that it is in a private pool. */
    if (any_private && held.by_segments == 0)
        grown.by_segments = 0;
    vs_growth growth = {grown.by_pages + held.by_pages > 0,
                        grown.by_segments + held.by_segments > 0, stated};
    if (grown.by_pages + grown.by_segments > 0)
        growth.mostly_by_pages = grown.by_pages >= grown.by_segments;
    else if (growth.by_pages || growth.by_segments)
        growth.mostly_by_pages = growth.by_pages;
    return growth;
}

/* A new segment is for the request that comes right after it. */
static bool explains_segments(const vs_snapshot *snapshot, const vs_recorded_settings *settings)
{
    for (size_t i = 1; i < snapshot->entries.count; i++) {
        const vs_entry *request = &snapshot->entries.items[i];
        const vs_entry *growth = request - 1;
        if (growth->action != VS_ACTION_SEGMENT_ALLOC || request->action != VS_ACTION_ALLOC ||
            growth->address != request->address)
            continue;
        uint64_t rounded = vs_recorded_rounding(settings, request->size);
        if (growth->size != vs_recorded_segment_size(settings, rounded))
            return false;
    }
    return true;
}

uint64_t vs_shown_divisions(const vs_snapshot *snapshot, const vs_recorded_settings *settings)
{
    vs_recorded_settings trial = *settings;
    for (uint64_t divisions = 1; divisions <= MOST_DIVISIONS; divisions *= 2) {
        for (size_t slot = 0; slot < VS_DIVISION_SLOTS; slot++)
            trial.divisions[slot] = divisions;
        if (explains_segments(snapshot, &trial))
            return divisions > 1 ? divisions : 0;
    }
    return 0;
}
