/* Picks the memory events out of a profiler trace. Other events are never parsed. */
#include "base/number.h"
#include "base/text.h"
#include "import/json/splitter.h"
#include "import/profiler/profiler.h"

#define MEMORY_EVENT "[memory]"
#define FAILURE_EVENT "[OutOfMemory]"
#define STEP_PREFIX "ProfilerStep#"

/* Of c10::DeviceType. */
enum {
    DEVICE_CUDA = 1,
    DEVICE_ROCM = 6,
    DEVICE_PLUGIN = 20 /* PrivateUse1 */
};

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Tools that rewrite traces may put numbers in quotes. */
static bool get_integer(const json_t *object, const char *key, int64_t *integer)
{
    const char *text = text_of(object, key);
    uint64_t magnitude;
    if (!vs_parse_integer(text + (*text == '-'), &magnitude) || magnitude > INT64_MAX)
        return vs_json_integer(json_object_get(object, key), integer);
    *integer = *text == '-' ? -(int64_t)magnitude : (int64_t)magnitude;
    return true;
}

static vs_status require_integer(vs_reader *reader, const json_t *args, const char *key,
                                 int64_t *integer)
{
    if (get_integer(args, key, integer))
        return VS_OK;
    return vs_reader_fail(reader, "the memory event that ends here has no whole number as '%s'",
                          key);
}

/* "ts" is in microseconds, with or without a fraction. */
static bool get_time(const json_t *event, uint64_t *nanoseconds)
{
    const json_t *ts = json_object_get(event, "ts");
    double microseconds = json_number_value(ts);
    if (!json_is_number(ts) && !vs_parse_real(text_of(event, "ts"), &microseconds))
        return false;
    if (microseconds < 0 || microseconds > 1e16)
        return false;
    uint64_t whole = (uint64_t)microseconds;
    *nanoseconds = whole * 1000 + (uint64_t)((microseconds - (double)whole) * 1000 + 0.5);
    return true;
}

/* Each process has an allocator of its own, so a GPU belongs to the first that is seen on it. */
static vs_status claim_gpu(vs_profiler *profiler, const json_t *event, uint64_t gpu, bool *owned)
{
    int64_t pid = 0;
    (void)get_integer(event, "pid", &pid);
    uint32_t process = (uint32_t)pid & INT32_MAX;
    uint32_t owner = vs_map_get(&profiler->process_by_gpu, gpu);
    *owned = owner == VS_NONE || owner == process;
    profiler->other_process_events += !*owned;
    if (owner == VS_NONE && !vs_map_put(&profiler->process_by_gpu, gpu, process))
        return vs_fail_no_memory(profiler->error);
    return VS_OK;
}

static void get_optional_figures(vs_profiler *profiler, const json_t *args, vs_record *record)
{
    int64_t address = 0;
    int64_t allocated = 0;
    int64_t reserved = 0;
    if (record->kind != VS_EVENT_FAILED && (!get_integer(args, "Addr", &address) || address == 0))
        profiler->lacks_addresses = true;
    if (!get_integer(args, "Total Allocated", &allocated) ||
        !get_integer(args, "Total Reserved", &reserved) || allocated < 0 || reserved < 0) {
        profiler->lacks_totals = true;
        allocated = reserved = 0;
    }
    record->address = (uint64_t)address;
    record->allocated = (uint64_t)allocated;
    record->reserved = (uint64_t)reserved;
}

static vs_status add_memory_event(vs_profiler *profiler, vs_reader *reader, const json_t *event,
                                  bool failed)
{
    const json_t *args = json_object_get(event, "args");
    int64_t type;
    VS_TRY(require_integer(reader, args, "Device Type", &type));
    if (type != DEVICE_CUDA && type != DEVICE_ROCM && type != DEVICE_PLUGIN) {
        profiler->other_device_events++;
        return VS_OK;
    }
    profiler->has_rocm_events |= type == DEVICE_ROCM;
    int64_t gpu;
    int64_t bytes;
    bool owned;
    VS_TRY(require_integer(reader, args, "Device Id", &gpu));
    VS_TRY(require_integer(reader, args, "Bytes", &bytes));
    VS_TRY(claim_gpu(profiler, event, (uint64_t)gpu, &owned));
    if (!owned || bytes == 0)
        return VS_OK;

    vs_record record = {.size = bytes < 0 ? 0 - (uint64_t)bytes : (uint64_t)bytes,
                        .kind = bytes < 0 ? VS_EVENT_FREE : VS_EVENT_ALLOCATE};
    if (failed)
        record.kind = VS_EVENT_FAILED;
    if (!get_time(event, &record.time))
        return vs_reader_fail(reader, "the memory event that ends here has no time as 'ts'");
    get_optional_figures(profiler, args, &record);
    return vs_records_add(type == DEVICE_PLUGIN ? &profiler->plugin_records : &profiler->records,
                          record, (uint64_t)gpu, profiler->error);
}

/* The range of a step appears again on the GPU's timeline. */
static vs_status add_step(vs_profiler *profiler, const json_t *event, const char *number)
{
    vs_profiler_step step;
    if (!vs_parse_integer(number, &step.number) || !get_time(event, &step.time) ||
        vs_starts_with(text_of(event, "cat"), "gpu_"))
        return VS_OK;
    return VS_PUSH(&profiler->steps, step) ? VS_OK : vs_fail_no_memory(profiler->error);
}

static vs_status add_event(vs_profiler *profiler, vs_reader *reader, const json_t *event)
{
    const char *name = text_of(event, "name");
    if (vs_equal(name, MEMORY_EVENT) || vs_equal(name, FAILURE_EVENT))
        return add_memory_event(profiler, reader, event, vs_equal(name, FAILURE_EVENT));
    if (vs_starts_with(name, STEP_PREFIX))
        return add_step(profiler, event, name + strlen(STEP_PREFIX));
    return VS_OK;
}

/* Only the names of its events show what wrote a trace that has no CUDA memory events. */
static void look_for_other_makers(vs_profiler *profiler, const char *event)
{
    if (strstr(event, "\"aclnn") || strstr(event, "Ascend Hardware") || strstr(event, "torch_npu"))
        profiler->has_ascend_events = true;
    profiler->is_from_xla |= strstr(event, "\"/host:CPU") != NULL;
}

static bool may_matter(const vs_buffer *piece)
{
    return strstr(piece->items, "\"" MEMORY_EVENT "\"") ||
           strstr(piece->items, "\"" FAILURE_EVENT "\"") || strstr(piece->items, "\"" STEP_PREFIX);
}

vs_status vs_profiler_read_events(vs_profiler *profiler, vs_reader *reader)
{
    for (size_t index = 0;; index++) {
        bool found;
        VS_TRY(vs_json_next_item(reader, index, &found));
        if (!found)
            return VS_OK;
        VS_TRY(vs_json_take(reader, &profiler->piece, NULL));
        if (profiler->records.count == 0)
            look_for_other_makers(profiler, profiler->piece.items);
        if (!may_matter(&profiler->piece))
            continue;
        json_t *event;
        VS_TRY(vs_json_parse(reader, &profiler->piece, &event));
        vs_status status = add_event(profiler, reader, event);
        json_decref(event);
        VS_TRY(status);
    }
}

static bool add_device(vs_profiler *profiler, const json_t *properties)
{
    int64_t number;
    int64_t total = 0;
    if (!get_integer(properties, "id", &number) || profiler->devices.count >= VS_GPU_LIMIT)
        return true;
    vs_profiler_device device = {.number = (uint64_t)number};
    if (get_integer(properties, "totalGlobalMem", &total) && (uint64_t)total < VS_SIZE_LIMIT)
        device.total_memory = (uint64_t)total;
    vs_copy_text(device.name, sizeof device.name, text_of(properties, "name"));
    return VS_PUSH(&profiler->devices, device);
}

/* A replay can do without these, so a malformed list is ignored. */
vs_status vs_profiler_read_devices(vs_profiler *profiler, vs_reader *reader)
{
    json_t *list;
    VS_TRY(vs_json_take(reader, &profiler->piece, NULL));
    vs_status status = vs_json_parse(reader, &profiler->piece, &list);
    if (status != VS_OK)
        return status == VS_BAD_INPUT ? VS_OK : status;
    bool stored = true;
    for (size_t index = 0; index < json_array_size(list) && stored; index++)
        stored = add_device(profiler, json_array_get(list, index));
    json_decref(list);
    return stored ? VS_OK : vs_fail_no_memory(profiler->error);
}

void vs_profiler_clear(vs_profiler *profiler)
{
    vs_buffer_clear(&profiler->piece);
    vs_map_clear(&profiler->process_by_gpu);
    free(profiler->records.items);
    free(profiler->plugin_records.items);
    free(profiler->steps.items);
    free(profiler->devices.items);
}
