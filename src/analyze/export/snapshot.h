/* A simulated run as the pickle that torch.cuda.memory._dump_snapshot() would have written. */
#ifndef VS_ANALYZE_EXPORT_SNAPSHOT_H
#define VS_ANALYZE_EXPORT_SNAPSHOT_H

#include <vramsim/replay.h>

#include "base/buffer.h"

typedef struct vs_export {
    const vs_trace *trace;
    const char *policy;
    vs_conditions conditions;
    const size_t *gpu_indexes; /* ascending */
    size_t gpu_count;
} vs_export;

/* Replays the trace and appends the pickle to `out`. A run that ends out of memory gives the
 * snapshot of that moment, and sets `*oom`. */
vs_status vs_export_snapshot(const vs_export *request, vs_buffer *out, bool *oom, vs_error *error);

#endif
