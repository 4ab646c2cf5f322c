#include "model/measured.h"
#include "report/views.h"

vs_short_text vs_duration_text(uint64_t nanoseconds)
{
    vs_short_text duration;
    bool in_milliseconds = nanoseconds >= 1000000;
    uint64_t tenths = (nanoseconds / (in_milliseconds ? 10000 : 10) + 5) / 10;
    if (nanoseconds < 1000)
        (void)snprintf(duration.text, sizeof duration.text, "%u ns", (unsigned)nanoseconds);
    else
        (void)snprintf(duration.text, sizeof duration.text, "%.26s.%u %s", VS_COUNT(tenths / 10),
                       (unsigned)(tenths % 10), in_milliseconds ? "ms" : "us");
    return duration;
}

void vs_cell_duration(vs_document *document, uint64_t nanoseconds)
{
    vs_cell(document, "%s", vs_duration_text(nanoseconds).text);
}

void vs_view_measured(vs_document *document, vs_run *const *runs, size_t count)
{
    vs_say(document, VS_PART_TEXT, "Measured on %s (driver %s), with %s in use beforehand:",
           vs_measurement_of(runs[0], VS_MEASURED_GPU).text,
           vs_measurement_of(runs[0], VS_MEASURED_DRIVER).text,
           VS_SIZE(vs_measurement_of(runs[0], VS_MEASURED_CONTEXT).number));
    vs_table(document, "Policy|>Driver's peak|>In driver calls|>Median request|>99th pct.|>Worst");
    uint64_t touched = 0;
    for (size_t i = 0; i < count; i++) {
        const vs_run *run = runs[i];
        vs_cell_policy(document, run);
        vs_cell_size(document, vs_measurement_of(run, VS_MEASURED_PEAK_USED).number);
        vs_cell_duration(document, run->metrics.driver_us * 1000);
        vs_cell_duration(document, vs_measurement_of(run, VS_MEASURED_MEDIAN).number);
        vs_cell_duration(document, vs_measurement_of(run, VS_MEASURED_P99).number);
        vs_cell_duration(document, vs_measurement_of(run, VS_MEASURED_WORST).number);
        touched += vs_measurement_of(run, VS_MEASURED_TOUCHED).number;
    }
    if (touched > 0)
        vs_say(document, VS_PART_BULLET,
               "All %s blocks kept their pattern. The times include waits for writing it.",
               VS_COUNT(touched));
}
