#include "import/simulation.h"

#include "base/arith.h"

vs_status vs_read_simulation(const vs_snapshot *snapshot, vs_value root, vs_trace *trace)
{
    static const struct {
        vs_property property;
        const char *key;
    } sources[] = {
        {VS_PROPERTY_ALLOCATOR, "allocator"},
        {VS_PROPERTY_SETTINGS, "settings"},
        {VS_PROPERTY_OLDEST_VERSION, "version"},
        {VS_PROPERTY_NEWEST_VERSION, "version"},
    };
    vs_value origin = vs_snapshot_get(snapshot, root, VS_SIMULATION_KEY);
    if (origin.tag != VS_VALUE_DICT)
        return VS_OK;
    for (size_t i = 0; i < VS_COUNT_OF(sources); i++) {
        vs_value text = vs_snapshot_get(snapshot, origin, sources[i].key);
        VS_TRY(vs_trace_set(trace, sources[i].property, vs_snapshot_text(snapshot, text, ""),
                            snapshot->error));
    }
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_FORMAT, "simulated-snapshot", snapshot->error));
    return vs_trace_add_note(trace, snapshot->error,
                             "This snapshot was simulated by vramsim, not recorded on a GPU.");
}
