/* Turns the memory events of a profiler trace into a trace. */
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "import/profiler/profiler.h"
#include "import/profiler/totals.h"
#include "import/wrong_file.h"

#define note(profiler, ...) vs_trace_add_note((profiler)->trace, (profiler)->error, __VA_ARGS__)

typedef struct conversion {
    vs_profiler *profiler;
    vs_log_converter converter;
    vs_totals totals;
    bool saw_failure;
    size_t next_step;
} conversion;

static vs_status describe_device(vs_profiler *profiler, vs_gpu *gpu)
{
    VS_EACH (device, &profiler->devices) {
        if (device->number != (uint64_t)gpu->number)
            continue;
        gpu->facts[VS_FACT_TOTAL_MEMORY] = device->total_memory;
        gpu->name =
            vs_stacks_add_string(&profiler->trace->stacks, device->name, strlen(device->name));
        if (gpu->name == VS_NONE)
            return vs_fail_no_memory(profiler->error);
    }
    return VS_OK;
}

static vs_status add_marks(conversion *c, uint64_t time)
{
    vs_profiler *profiler = c->profiler;
    for (; c->next_step < profiler->steps.count; c->next_step++) {
        const vs_profiler_step *step = &profiler->steps.items[c->next_step];
        if (step->time > time)
            break;
        char text[40];
        (void)snprintf(text, sizeof text, "ProfilerStep#%" PRIu64, step->number);
        uint32_t name = vs_stacks_add_string(&profiler->trace->stacks, text, strlen(text));
        if (name == VS_NONE)
            return vs_fail_no_memory(profiler->error);
        VS_TRY(vs_gpu_add_event(c->converter.gpu, VS_EVENT_MARK, name, 0, profiler->error));
    }
    return VS_OK;
}

/* The reserved bytes that the allocator would have held had it served the request without releasing
 * anything, if that release, or the failure, looks forced by a full card; otherwise 0. */
static uint64_t refused_total(const conversion *c, const vs_record *record, vs_change change)
{
    uint64_t before = record->reserved + change.released - change.grown;
    uint64_t wanted = before + vs_segment_size_for(record->size);
    if (record->kind == VS_EVENT_FAILED)
        return record->reserved + vs_segment_size_for(record->size);
    if (record->kind != VS_EVENT_ALLOCATE || change.released == 0 ||
        wanted <= c->totals.peak_reserved)
        return 0;
    uint64_t card = c->converter.gpu->facts[VS_FACT_TOTAL_MEMORY];
    return c->saw_failure || (card > 0 && wanted > card - card / 10) ? wanted : 0;
}

static void bound_capacity(conversion *c, uint64_t refused)
{
    uint64_t *facts = c->converter.gpu->facts;
    uint64_t high = vs_min(vs_max(refused - 1, c->totals.peak_reserved), VS_SIZE_LIMIT - 1);
    facts[VS_FACT_CAPACITY_LOW] = c->totals.peak_reserved;
    if (facts[VS_FACT_CAPACITY_HIGH] == 0 || high < facts[VS_FACT_CAPACITY_HIGH])
        facts[VS_FACT_CAPACITY_HIGH] = high;
}

/* Adds what the step in reserved bytes at a record shows: an empty_cache call, a new segment. */
static vs_status add_change(conversion *c, size_t index)
{
    vs_gpu *gpu = c->converter.gpu;
    const vs_record *record = &c->totals.log.items[index];
    vs_change change = vs_totals_change(&c->totals, index);
    uint64_t refused = refused_total(c, record, change);
    if (refused > 0)
        bound_capacity(c, refused);
    else if (change.released > 0)
        VS_TRY(vs_gpu_add_event(gpu, VS_EVENT_EMPTY_CACHE, 0, 0, c->profiler->error));

    if (change.grown == 0 || record->kind != VS_EVENT_ALLOCATE || record->address == 0 ||
        c->totals.expandable)
        return VS_OK;
    vs_observation segment = {.address = record->address,
                              .size = change.grown,
                              .event = (uint32_t)gpu->events.count,
                              .kind = VS_SEEN_ALLOCATE};
    return VS_PUSH(&gpu->observations, segment) ? VS_OK : vs_fail_no_memory(c->profiler->error);
}

static vs_status add_start(conversion *c)
{
    vs_profiler *profiler = c->profiler;
    vs_gpu *gpu = c->converter.gpu;
    const vs_totals *totals = &c->totals;
    gpu->facts[VS_FACT_INITIAL_RESERVED] = totals->initial_reserved;
    gpu->facts[VS_FACT_PEAK_RESERVED] = totals->peak_reserved;
    gpu->facts[VS_FACT_FINAL_RESERVED] = totals->log.items[totals->log.count - 1].reserved;
    if (totals->expandable) {
        VS_TRY(vs_trace_set(profiler->trace, VS_PROPERTY_SETTINGS, "expandable_segments:True",
                            profiler->error));
        VS_TRY(note(profiler, "Reserved memory grows by pages, so the trace is taken to have been "
                              "recorded with expandable segments."));
    }
    if (totals->initial_reserved == 0)
        return VS_OK;
    gpu->facts[VS_FACT_INCOMPLETE] = 1;
    profiler->trace->flags |= VS_TRACE_LOSSY;
    VS_TRY(vs_totals_rebuild_start(totals, gpu, profiler->error));
    return note(profiler, "Profiling began with %s reserved and %s allocated on GPU %d. %s",
                VS_SIZE(totals->initial_reserved), VS_SIZE(totals->initial_allocated), gpu->number,
                gpu->initial_segments.count
                    ? "That layout is not recorded; it was estimated from the events that follow."
                    : "That layout is not recorded, so a replay starts from the live bytes alone.");
}

static vs_status convert_gpu(conversion *c, vs_flat_log log)
{
    bool has_totals = !c->profiler->lacks_totals;
    if (has_totals)
        vs_totals_repair_order(log);
    VS_TRY(vs_converter_start(&c->converter, log));
    VS_TRY(describe_device(c->profiler, c->converter.gpu));
    if (has_totals) {
        c->totals = vs_totals_survey(log);
        /* The sign of expandable segments is CUDA's sizes. */
        c->totals.expandable &= c->profiler->trace->platform != VS_PLATFORM_ASCEND;
        VS_TRY(add_start(c));
    }
    /* Without totals, nothing shows that the allocator was empty at the start. */
    if (!has_totals || (c->profiler->steps.count > 0 && c->profiler->steps.items[0].number > 0))
        c->converter.gpu->facts[VS_FACT_INCOMPLETE] = 1;
    for (size_t i = 0; i < log.count; i++)
        c->saw_failure |= log.items[i].kind == VS_EVENT_FAILED;
    for (size_t i = 0; i < log.count; i++) {
        VS_TRY(add_marks(c, log.items[i].time));
        if (has_totals)
            VS_TRY(add_change(c, i));
        VS_TRY(vs_converter_add(&c->converter, &log.items[i]));
    }
    return vs_converter_finish(&c->converter);
}

static vs_status describe_trace(vs_profiler *profiler)
{
    vs_trace *trace = profiler->trace;
    bool early = profiler->lacks_addresses || profiler->lacks_totals;
    trace->flags |= VS_TRACE_BLOCK_SIZES | (early ? VS_TRACE_LOSSY : 0);
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_FORMAT, "pytorch-profiler", profiler->error));
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_ALLOCATOR, "torch", profiler->error));
    VS_TRY(
        vs_trace_set(trace, VS_PROPERTY_OLDEST_VERSION, early ? "1.8" : "1.10", profiler->error));
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_NEWEST_VERSION, early ? "1.9" : "", profiler->error));
    VS_TRY(note(profiler, "A profiler trace has no streams, pools, call stacks or allocator "
                          "settings; a snapshot from torch.cuda.memory._dump_snapshot() has."));
    if (profiler->lacks_addresses)
        VS_TRY(note(profiler, "The events have no addresses, so each free was paired with the "
                              "newest live block of its size."));
    if (profiler->lacks_totals)
        VS_TRY(note(profiler, "The events have no totals, so reserved memory, and what was "
                              "allocated before profiling began, are unknown."));
    if (profiler->other_process_events)
        VS_TRY(note(profiler,
                    "Several processes used one GPU. The first was kept; events of the others, "
                    "left out: %s.",
                    VS_COUNT(profiler->other_process_events)));
    return VS_OK;
}

static vs_status refuse_empty(vs_profiler *profiler)
{
    if (profiler->is_from_xla)
        return vs_fail(profiler->error, VS_BAD_INPUT,
                       "it is a trace of JAX's or TensorFlow's profiler, which vramsim does not "
                       "read; " VS_HOW_TO_RECORD_JAX);
    if (profiler->other_device_events > 0 || profiler->plugin_records.count > 0)
        return vs_fail(profiler->error, VS_BAD_INPUT,
                       "it is a profiler trace with memory events, but none on a CUDA or ROCm GPU");
    return vs_fail(profiler->error, VS_BAD_INPUT,
                   "it is a Chrome trace with no memory events; record it with "
                   "torch.profiler.profile(profile_memory=True)");
}

static bool has_device_named(const vs_profiler *profiler, const char *part)
{
    VS_EACH (device, &profiler->devices) {
        if (strcasestr(device->name, part))
            return true;
    }
    return false;
}

static vs_platform find_platform(const vs_profiler *profiler)
{
    if (has_device_named(profiler, "Ascend") ||
        (profiler->has_ascend_events && profiler->records.count == 0))
        return VS_PLATFORM_ASCEND;
    bool is_amd = has_device_named(profiler, "AMD") || has_device_named(profiler, "Radeon") ||
                  has_device_named(profiler, "Instinct") || has_device_named(profiler, "ROCm");
    return is_amd || profiler->has_rocm_events ? VS_PLATFORM_ROCM : VS_PLATFORM_UNKNOWN;
}

static int compare_steps(const void *first, const void *second)
{
    const vs_profiler_step *a = first;
    const vs_profiler_step *b = second;
    return a->time != b->time ? vs_compare(a->time, b->time) : vs_compare(a->number, b->number);
}

vs_status vs_profiler_convert(vs_profiler *profiler)
{
    vs_platform platform = find_platform(profiler);
    if (platform == VS_PLATFORM_ASCEND && profiler->records.count == 0) {
        vs_records none = profiler->records;
        profiler->records = profiler->plugin_records;
        profiler->plugin_records = none;
    }
    if (profiler->records.count == 0)
        return refuse_empty(profiler);
    profiler->trace->platform = platform;
    VS_TRY(vs_trace_set(profiler->trace, VS_PROPERTY_PLATFORM, vs_platform_name(platform),
                        profiler->error));
    VS_TRY(describe_trace(profiler));
    VS_EACH (record, &profiler->records)
        record->address = profiler->lacks_addresses ? 0 : record->address;
    vs_records_sort(&profiler->records);
    VS_SORT(&profiler->steps, compare_steps);
    for (size_t first = 0; first < profiler->records.count;) {
        vs_flat_log log = vs_records_of_gpu(&profiler->records, first);
        conversion c = {
            .profiler = profiler,
            .converter = {.trace = profiler->trace, .error = profiler->error, .timed = true},
        };
        vs_status status = convert_gpu(&c, log);
        vs_converter_clear(&c.converter);
        VS_TRY(status);
        first += log.count;
    }
    return VS_OK;
}
