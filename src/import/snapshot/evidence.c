/* Settings that show in what the allocator did. A file may not name them, or may name only those in
 * force at its end. */
#include "import/snapshot/recording.h"

#define MOST_DIVISIONS 64

typedef struct growth_tally {
    size_t by_pages;
    size_t by_segments;
} growth_tally;

static growth_tally tally_entries(const vs_snapshot *snapshot)
{
    growth_tally tally = {0};
    VS_EACH (entry, &snapshot->entries) {
        tally.by_pages += entry->action == VS_ACTION_SEGMENT_MAP;
        tally.by_segments += entry->action == VS_ACTION_SEGMENT_ALLOC &&
                             (entry->pool == 0 || entry->pool == VS_UNKNOWN_POOL);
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
        vs_value flag = vs_snapshot_get(snapshot, segment, "is_expandable");
        if (flag.tag == VS_VALUE_BOOL && flag.integer)
            tally.by_pages++;
        else if (is_private(snapshot, segment))
            *any_private = true;
        else
            tally.by_segments++;
    }
    return tally;
}

bool vs_shows_expandable(const vs_snapshot *snapshot, vs_value segments, bool stated, bool *mixed)
{
    bool any_private = false;
    growth_tally held = tally_segments(snapshot, segments, &any_private);
    growth_tally grown = tally_entries(snapshot);
    /* Before 2.12 an entry does not say that it is in a private pool. */
    if (any_private && held.by_segments == 0)
        grown.by_segments = 0;
    *mixed = grown.by_pages + held.by_pages > 0 && grown.by_segments + held.by_segments > 0;
    if (grown.by_pages + grown.by_segments > 0)
        return grown.by_pages >= grown.by_segments;
    return held.by_pages + held.by_segments > 0 && !*mixed ? held.by_pages > 0 : stated || *mixed;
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
