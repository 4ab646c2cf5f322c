/* A Chrome trace from torch.profiler, recorded with profile_memory=True.
 *
 * Only the figures of memory events, the numbers of steps, and the name and size of each GPU are
 * kept. Such a file can hold a dump of the environment, and none of that may reach a trace.
 */
#ifndef VS_IMPORT_PROFILER_PROFILER_H
#define VS_IMPORT_PROFILER_PROFILER_H

#include "base/buffer.h"
#include "base/reader.h"
#include "import/flat_log.h"

typedef struct vs_profiler_step {
    uint64_t time;
    uint64_t number;
} vs_profiler_step;

typedef struct vs_profiler_device {
    uint64_t number;
    uint64_t total_memory;
    char name[80];
} vs_profiler_device;

/* Set `trace` and `error`, and zero the rest. */
typedef struct vs_profiler {
    vs_trace *trace;
    vs_error *error;
    vs_buffer piece;
    vs_records records;
    vs_records plugin_records; /* of a device type that an extension of PyTorch added */
    bool has_rocm_events;
    bool has_ascend_events;
    bool is_from_xla;
    VS_ARRAY(vs_profiler_step) steps;
    VS_ARRAY(vs_profiler_device) devices;
    vs_map process_by_gpu;
    uint64_t other_device_events; /* of the host, or of an accelerator that is no GPU */
    uint64_t other_process_events;
    bool lacks_addresses;
    bool lacks_totals;
} vs_profiler;

/* The reader is at the value of "traceEvents", or of "deviceProperties". */
vs_status vs_profiler_read_events(vs_profiler *profiler, vs_reader *reader);
vs_status vs_profiler_read_devices(vs_profiler *profiler, vs_reader *reader);

/* Fills in the trace from what was read. */
vs_status vs_profiler_convert(vs_profiler *profiler);

void vs_profiler_clear(vs_profiler *profiler);

#endif
