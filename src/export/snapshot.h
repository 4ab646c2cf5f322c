/* A simulated run as the pickle that torch.cuda.memory._dump_snapshot() would have written. */
#ifndef VS_EXPORT_SNAPSHOT_H
#define VS_EXPORT_SNAPSHOT_H

#include <vramsim/replay.h>

#include "base/buffer.h"

/* Replays every GPU of the trace and appends the pickle to `out`. A run that ends out of memory
 * gives the snapshot of that moment, and sets `*oom`. */
vs_status vs_export_snapshot(const vs_trace *trace, vs_replay_options options, vs_buffer *out,
                             bool *oom, vs_error *error);

#endif
