/* The key by which a snapshot that `vramsim convert -p` wrote says that it is no recording. It
 * holds a dict of three strings, allocator, version and settings, and the list `gpus`. Each item
 * of that has gpu, capacity, limit and total_memory, of which 0 is none. */
#ifndef VS_IMPORT_SIMULATION_H
#define VS_IMPORT_SIMULATION_H

#include "import/snapshot/values.h"

#define VS_SIMULATION_KEY "vramsim_simulation"

/* If the snapshot has the key, makes the trace name the simulated policy, and adds a note. */
vs_status vs_read_simulation(const vs_snapshot *snapshot, vs_value root, vs_trace *trace);

#endif
