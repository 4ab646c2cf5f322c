#include "base/text.h"
#include "report/views.h"

#define ADVICE_FOR_TORCH                                                                        \
    "For exact answers, record from the first allocation: run `vramsim record -o FILE -- "      \
    "COMMAND`, or call torch.cuda.memory._record_memory_history() before anything touches the " \
    "GPU, with no max_entries, and _dump_snapshot() at the end."

static const char *or_null(const char *text)
{
    return *text ? text : NULL;
}

static void put_gpu(vs_document *document, const vs_gpu_info *gpu)
{
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)gpu->gpu);
    vs_put_text(document, item, "name", or_null(gpu->name));
    vs_put_number(document, item, "allocations", gpu->allocations);
    vs_put(document, item, "complete", json_boolean(gpu->complete));
    vs_put_number(document, item, "initial_reserved", gpu->initial_reserved);
    vs_put_number(document, item, "final_reserved", gpu->final_reserved);
    vs_put_number(document, item, "peak_reserved", gpu->peak_reserved);
    vs_put_number(document, item, "events", gpu->events);
    vs_put_number(document, item, "initial_blocks", gpu->initial_blocks);
    vs_put_number(document, item, "failures", gpu->failures);
    vs_put(document, item, "ended_in_oom", json_boolean(gpu->ended_in_oom));
    vs_put_number(document, item, "streams", gpu->streams);
    vs_put_number(document, item, "private_pools", gpu->private_pools);
    vs_put_number(document, item, "marks", gpu->marks);
    vs_put_optional(document, item, "total_memory", gpu->total_memory);
    vs_put_optional(document, item, "capacity", gpu->capacity);
    vs_put_optional(document, item, "limit", gpu->limit);
    vs_put_optional(document, item, "outside", gpu->outside);
    json_t *range =
        vs_put(document, item, "capacity_range", gpu->capacity_low ? json_array() : json_null());
    if (gpu->capacity_low) {
        vs_put_number(document, range, NULL, gpu->capacity_low);
        vs_put_number(document, range, NULL, gpu->capacity_high);
    }
}

static void add_row(vs_document *document, const vs_gpu_info *gpu)
{
    bool has_totals = gpu->peak_reserved > 0 || gpu->allocations == 0;
    vs_cell(document, "%d", gpu->gpu);
    vs_cell_count(document, gpu->allocations);
    vs_cell_count(document, gpu->streams);
    vs_cell_count(document, gpu->private_pools);
    vs_cell(document, "%s", has_totals ? VS_SIZE(gpu->initial_reserved) : "unknown");
    vs_cell(document, "%s", has_totals ? VS_SIZE(gpu->peak_reserved) : "unknown");
    vs_cell(document, "%s", has_totals ? VS_SIZE(gpu->final_reserved) : "unknown");
    vs_cell(document, "%s", gpu->complete ? "yes" : "no");
}

static void say_remarks(vs_document *document, const vs_gpu_info *gpu)
{
    if (*gpu->name || gpu->total_memory) {
        vs_say(document, VS_PART_BULLET, "GPU %d: %s", gpu->gpu, *gpu->name ? gpu->name : "a card");
        if (gpu->total_memory)
            vs_say_more(document, " with %s", VS_SIZE(gpu->total_memory));
        if (gpu->limit)
            vs_say_more(document, ", limited to %s", VS_SIZE(gpu->limit));
        vs_say_more(document, ".");
    }
    if (!gpu->complete && gpu->allocations == 0)
        vs_say(document, VS_PART_BULLET,
               "GPU %d: a state with no requests. Its %s live block%s can be explained, but it "
               "cannot tell what the program needs.",
               gpu->gpu, VS_COUNT(gpu->initial_blocks), vs_plural(gpu->initial_blocks));
    else if (!gpu->complete)
        vs_say(document, VS_PART_BULLET,
               "GPU %d: begun mid-run or cut short, with %s block%s live at the start. Only "
               "`recorded` and expandable segments can be judged by it.",
               gpu->gpu, VS_COUNT(gpu->initial_blocks), vs_plural(gpu->initial_blocks));
    if (gpu->capacity_low)
        vs_say(document, VS_PART_BULLET,
               "GPU %d ran short of memory: the allocator could get between %s and %s.", gpu->gpu,
               VS_SIZE(gpu->capacity_low), VS_SIZE(gpu->capacity_high));
    if (gpu->failures)
        vs_say(document, VS_PART_BULLET, "GPU %d: %s out-of-memory error%s; %s.", gpu->gpu,
               VS_COUNT(gpu->failures), gpu->failures == 1 ? "" : "s",
               gpu->ended_in_oom ? "the recording ends there" : "the program went on");
}

static void describe_file(vs_document *document, const char *name, const vs_trace_info *info)
{
    json_t *root = document->json;
    vs_put_text(document, root, "trace", name);
    vs_put_text(document, root, "format", info->format);
    vs_put_text(document, root, "allocator", or_null(info->allocator));
    char *settings =
        vs_format("%s%s%s", info->settings, *info->settings && *info->other_settings ? "," : "",
                  info->other_settings);
    document->failed |= !settings;
    vs_put_text(document, root, "settings", settings);
    vs_put_text(document, root, "platform", or_null(info->platform));
    vs_put_text(document, root, "oldest_version", or_null(info->oldest_version));
    vs_put_text(document, root, "newest_version", or_null(info->newest_version));
    vs_put_text(document, root, "level", info->driver_calls ? "driver-calls" : "tensors");
    vs_put_text(document, root, "sizes", info->block_sizes ? "block" : "requested");

    vs_say(document, VS_PART_HEADING, "%s", name);
    vs_say(document, VS_PART_BULLET, "Format: %s; %s, with %s.", info->format,
           info->driver_calls ? "driver calls" : "tensors",
           info->block_sizes ? "block sizes" : "the sizes requested");
    vs_say(document, VS_PART_BULLET, "Allocator: %s",
           *info->allocator ? info->allocator : "not named");
    if (*info->oldest_version && !*info->newest_version)
        vs_say_more(document, " %s or later", info->oldest_version);
    else if (*info->oldest_version && !vs_equal(info->oldest_version, info->newest_version))
        vs_say_more(document, " %s to %s", info->oldest_version, info->newest_version);
    else if (*info->newest_version)
        vs_say_more(document, " %s", info->newest_version);
    vs_say_more(document, ".");
    vs_say(document, VS_PART_BULLET, "Settings: %s.",
           settings && *settings ? settings : "none recorded, or the defaults");
    if (*info->platform)
        vs_say(document, VS_PART_BULLET, "Platform: %s.", info->platform);
    free(settings);
}

static void view_trace(vs_document *document, const char *name, const vs_trace *trace, int only_gpu)
{
    vs_trace_info info = vs_trace_describe(trace);
    describe_file(document, name, &info);
    vs_table(
        document,
        ">GPU|>Allocations|>Streams|>Private pools|>Reserved at start|>At peak|>At end|Complete");
    bool could_be_better = info.block_sizes;
    for (size_t i = 0; i < info.gpu_count; i++) {
        vs_gpu_info gpu = vs_trace_describe_gpu(trace, i);
        if (only_gpu >= 0 && gpu.gpu != only_gpu)
            continue;
        put_gpu(document, &gpu);
        add_row(document, &gpu);
        could_be_better |= !gpu.complete;
    }
    for (size_t i = 0; i < info.gpu_count; i++) {
        vs_gpu_info gpu = vs_trace_describe_gpu(trace, i);
        if (only_gpu < 0 || gpu.gpu == only_gpu)
            say_remarks(document, &gpu);
    }

    json_t *notes = vs_put(document, document->json, "notes", json_array());
    for (size_t i = 0; vs_trace_note(trace, i); i++) {
        vs_put_text(document, notes, NULL, vs_trace_note(trace, i));
        vs_say(document, VS_PART_BULLET, "%s", vs_trace_note(trace, i));
    }
    const char *advice = NULL;
    if (could_be_better)
        advice = vs_equal(info.allocator, "torch")
                     ? ADVICE_FOR_TORCH
                     : "For better answers, start recording before the program's first allocation.";
    vs_put_text(document, document->json, "advice", advice);
    if (advice)
        vs_say(document, VS_PART_TEXT, "%s", advice);
}

vs_status vs_trace_document(const vs_trace *trace, const char *name, int gpu,
                            vs_document **document, vs_error *error)
{
    bool is_used = false;
    for (size_t i = 0; i < vs_trace_describe(trace).gpu_count; i++)
        is_used |= gpu < 0 || vs_trace_describe_gpu(trace, i).gpu == gpu;
    *document = NULL;
    if (!is_used && gpu < 0)
        return vs_fail(error, VS_BAD_INPUT, "%s: it shows no use of any GPU", name);
    if (!is_used)
        return vs_fail(error, VS_BAD_INPUT, "%s: it shows no use of GPU %d", name, gpu);
    vs_document *made = vs_document_new("gpus");
    if (made)
        view_trace(made, name, trace, gpu);
    return vs_document_finish(made, document, error);
}
