/* The names of what a run on a real GPU measures. They are stored, and appear in JSON. */
#ifndef VS_MODEL_MEASURED_H
#define VS_MODEL_MEASURED_H

#include <string.h>

#include <vramsim/replay.h>

#define VS_MEASURED_GPU "gpu_name"
#define VS_MEASURED_DRIVER "driver_version"
#define VS_MEASURED_TOTAL "card_bytes"
#define VS_MEASURED_CAPACITY "capacity_bytes"
#define VS_MEASURED_CONTEXT "context_overhead_bytes"
#define VS_MEASURED_PEAK_USED "driver_peak_used_bytes"
#define VS_MEASURED_GAP "driver_largest_gap_bytes"
#define VS_MEASURED_MEDIAN "latency_median_ns"
#define VS_MEASURED_P99 "latency_p99_ns"
#define VS_MEASURED_WORST "latency_worst_ns"
#define VS_MEASURED_TOUCHED "touched_blocks"

/* The measurement with this name, or one that is all zero. */
static inline vs_measurement vs_measured_in(const vs_measurement *measurements, size_t count,
                                            const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(measurements[i].name, name) == 0)
            return measurements[i];
    }
    return (vs_measurement){0};
}

static inline vs_measurement vs_measurement_of(const vs_run *run, const char *name)
{
    return vs_measured_in(run->measurements, run->measurement_count, name);
}

/* Whether the run was on a real GPU. */
static inline bool vs_is_measured(const vs_run *run)
{
    return strcmp(run->spec.device, "sim") != 0;
}

#endif
