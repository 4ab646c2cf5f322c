/* Runs on a GPU, beside their simulations. */
#include "model/measured.h"
#include "report/page/sections.h"

/* A figure that both the simulator and a GPU give. */
typedef struct figure {
    const char *key;
    uint64_t (*of)(const vs_metrics *metrics);
    vs_short_text (*text)(uint64_t value);
} figure;

static uint64_t peak_of(const vs_metrics *metrics)
{
    return metrics->peak_reserved;
}

static uint64_t calls_of(const vs_metrics *metrics)
{
    return metrics->device_allocs + metrics->device_frees;
}

static uint64_t nanoseconds_of(const vs_metrics *metrics)
{
    return metrics->driver_us * 1000;
}

static const figure FIGURES[] = {
    {"peak", peak_of, vs_size_text},
    {"calls", calls_of, vs_count_text},
    {"time", nanoseconds_of, vs_duration_text},
};

static void put_sides(vs_document *document, json_t *row, const figure *shown, const vs_run *run,
                      const vs_run *simulated)
{
    json_t *sides = vs_put_object(document, row, shown->key);
    uint64_t real = shown->of(&run->metrics);
    vs_put_text(document, sides, "real", shown->text(real).text);
    if (!simulated)
        return;
    uint64_t predicted = shown->of(&simulated->metrics);
    vs_put_text(document, sides, "predicted", shown->text(predicted).text);
    vs_put_text(document, sides, "error",
                predicted == real ? "same" : vs_percent_change_text(predicted, real).text);
}

static void put_gpu_run(const vs_section_context *context, json_t *row, const vs_run *run,
                        const vs_run *simulated)
{
    vs_document *document = context->document;
    vs_put_run_name(context, row, run);
    for (size_t i = 0; i < VS_COUNT_OF(FIGURES); i++)
        put_sides(document, row, &FIGURES[i], run, simulated);
    vs_put_format(document, row, "card", "%s, driver %s",
                  vs_measurement_of(run, VS_MEASURED_GPU).text,
                  vs_measurement_of(run, VS_MEASURED_DRIVER).text);
    vs_put_text(document, row, "driver_peak",
                VS_SIZE(vs_measurement_of(run, VS_MEASURED_PEAK_USED).number));
    vs_put_text(document, row, "median",
                vs_duration_text(vs_measurement_of(run, VS_MEASURED_MEDIAN).number).text);
    vs_put_text(document, row, "worst",
                vs_duration_text(vs_measurement_of(run, VS_MEASURED_WORST).number).text);
}

static void put_summary(vs_document *document, json_t *section, size_t matching, size_t simulated)
{
    if (simulated == 0)
        return;
    if (simulated == 1)
        vs_put_format(document, section, "summary", "On the GPU, peak reserved is %s.",
                      matching ? "as simulated" : "not as simulated");
    else
        vs_put_format(document, section, "summary",
                      "On the GPU, peak reserved is as simulated in %zu of %zu runs.", matching,
                      simulated);
}

void vs_put_measured(const vs_section_context *context, json_t *parent)
{
    vs_document *document = context->document;
    const vs_run_group *group = context->group;
    json_t *section = NULL;
    json_t *list = NULL;
    size_t simulations = 0;
    size_t matching = 0;
    for (size_t i = 0; i < group->detail_count; i++) {
        const vs_run_detail *detail = &group->details[i];
        const vs_run *run = detail->run;
        if (!vs_is_measured(run))
            continue;
        if (!section) {
            section = vs_put_object(document, parent, "measured");
            list = vs_put_list(document, section, "gpu_runs");
        }
        const vs_run *simulated =
            detail->explanation ? detail->explanation->run : vs_simulation_of(group, run);
        put_gpu_run(context, vs_put_object(document, list, NULL), run, simulated);
        simulations += simulated != NULL;
        matching += simulated && simulated->oom == run->oom &&
                    simulated->metrics.peak_reserved == run->metrics.peak_reserved;
    }
    put_summary(document, section, matching, simulations);
}
