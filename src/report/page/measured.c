/* Runs on a real GPU, beside their simulations. */
#include "base/arith.h"
#include "base/run.h"
#include "report/page/sections.h"

typedef enum unit {
    PLAIN,
    BYTES,
    NANOSECONDS,
    MICROSECONDS
} unit;

typedef struct figure {
    const char *name;
    const char *label;
    unit unit;
} figure;

static const figure METRICS[] = {
    {"peak_reserved", "Peak reserved", BYTES},
    {"peak_allocated", "Peak allocated", BYTES},
    {"device_allocs", "Driver allocations", PLAIN},
    {"device_frees", "Driver frees", PLAIN},
    {"syncs", "Syncs", PLAIN},
    {"retries", "Retries", PLAIN},
    {"driver_us", "Time in the driver", MICROSECONDS},
};

/* Any other measurement is shown under its own name. */
static const figure MEASUREMENTS[] = {
    {"gpu_name", "GPU", PLAIN},
    {"driver_version", "Driver", PLAIN},
    {"card_memory", "Memory of the card", BYTES},
    {"card_capacity", "Free for the allocator", BYTES},
    {"context_overhead", "Context", BYTES},
    {"driver_peak_used", "Peak by the driver's count", BYTES},
    {"driver_largest_gap", "Largest gap to that count", BYTES},
    {"latency_median_ns", "Allocation, median", NANOSECONDS},
    {"latency_p99_ns", "Allocation, 99th percentile", NANOSECONDS},
    {"latency_worst_ns", "Allocation, worst", NANOSECONDS},
    {"touched_blocks", "Blocks written and verified", PLAIN},
};

/* A time is given in the largest unit that leaves it two digits. */
static void put_value(vs_document *document, json_t *item, const char *key, uint64_t value,
                      unit kind)
{
    static const char *const times[] = {"ns", "µs", "ms", "s"};
    const uint64_t thousand = 1000;
    if (kind == PLAIN || kind == BYTES) {
        vs_put_text(document, item, key, kind == BYTES ? VS_SIZE(value) : VS_COUNT(value));
        return;
    }
    size_t power = kind == MICROSECONDS;
    for (; value >= 10 * thousand && power + 1 < VS_COUNT_OF(times); power++)
        value = value / thousand + (value % thousand >= thousand / 2);
    vs_put_format(document, item, key, "%s %s", VS_COUNT(value), times[power]);
}

static void put_metrics(vs_document *document, json_t *item, const vs_run *run,
                        const vs_run *simulated)
{
    json_t *rows = vs_put_list(document, item, "metrics");
    for (const figure *metric = METRICS; metric < METRICS + VS_COUNT_OF(METRICS); metric++) {
        const vs_metric_field *field = vs_metric_named(metric->name);
        uint64_t real = vs_metric_get(&run->metrics, field);
        json_t *row = vs_put_object(document, rows, NULL);
        vs_put_text(document, row, "label", metric->label);
        put_value(document, row, "real", real, metric->unit);
        if (!simulated)
            continue;
        uint64_t predicted = vs_metric_get(&simulated->metrics, field);
        put_value(document, row, "predicted", predicted, metric->unit);
        vs_put_text(document, row, "error",
                    predicted == real ? "same" : vs_percent_change_text(predicted, real).text);
    }
}

static void put_measurement(vs_document *document, json_t *item, const vs_measurement *measurement)
{
    figure known = {.label = measurement->name};
    for (size_t i = 0; i < VS_COUNT_OF(MEASUREMENTS); i++)
        known = vs_equal(MEASUREMENTS[i].name, measurement->name) ? MEASUREMENTS[i] : known;
    vs_put_text(document, item, "label", known.label);
    if (*measurement->text)
        vs_put_text(document, item, "real", measurement->text);
    else
        put_value(document, item, "real", measurement->number, known.unit);
}

/* A policy from outside cannot be simulated here, but its simulation may be stored too. */
static const vs_run *simulation_of(const vs_chapter *chapter, const vs_portrait *portrait)
{
    const vs_run *run = portrait->run;
    if (portrait->explanation)
        return portrait->explanation->run;
    VS_EACH (other, &chapter->runs) {
        if (!vs_is_measured(*other) && vs_equal((*other)->policy, run->policy) &&
            vs_same_trace(*other, run) && vs_same_room(*other, run))
            return *other;
    }
    return NULL;
}

void vs_put_measured(const vs_scene *scene, json_t *parent)
{
    vs_document *document = scene->document;
    const vs_chapter *chapter = scene->chapter;
    json_t *list = NULL;
    for (size_t i = 0; i < chapter->portrait_count; i++) {
        const vs_run *run = chapter->portraits[i].run;
        if (!vs_is_measured(run))
            continue;
        if (!list)
            list = vs_put_list(document, vs_put_object(document, parent, "measured"), "gpu_runs");
        json_t *item = vs_put_object(document, list, NULL);
        vs_put_run_name(scene, item, run);
        put_metrics(document, item, run, simulation_of(chapter, &chapter->portraits[i]));
        json_t *rows = vs_put_list(document, item, "measurements");
        for (size_t index = 0; index < run->measurement_count; index++)
            put_measurement(document, vs_put_object(document, rows, NULL),
                            &run->measurements[index]);
    }
}
