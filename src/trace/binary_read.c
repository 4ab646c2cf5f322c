/* Decoding a trace. It mirrors binary_write.c; vs_trace_finish checks what the numbers mean. */
#include "base/arith.h"
#include "base/text.h"
#include "trace/binary.h"
#include "trace/load.h"

#define LONGEST_PLAIN_NUMBER 9 /* bytes */

/* The first failure sticks, and every later read gives 0, so counts end their loops. Nothing is
 * allocated for a count until its items arrive. */
typedef struct decoder {
    vs_reader *reader;
    vs_trace *trace;
    vs_error *error;
    vs_status status;
} decoder;

static void require(decoder *decoding, bool condition, const char *fault)
{
    if (!condition && decoding->status == VS_OK)
        decoding->status = vs_reader_fail(decoding->reader, "the trace is damaged: %s", fault);
}

static void require_memory(decoder *decoding, bool allocated)
{
    if (!allocated && decoding->status == VS_OK)
        decoding->status = vs_fail_no_memory(decoding->error);
}

/* Calls a builder only while all is well, so that it cannot overwrite the first message. */
#define BUILD(decoding, call)              \
    do {                                   \
        if ((decoding)->status == VS_OK) { \
            (decoding)->status = (call);   \
        }                                  \
    } while (0)

static uint64_t get_carefully(decoder *decoding)
{
    vs_reader *reader = decoding->reader;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && decoding->status == VS_OK; shift += 7) {
        if (!vs_reader_need(reader, 1)) {
            decoding->status = vs_reader_cut_short(reader, "the trace");
            return 0;
        }
        uint8_t byte = *reader->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    require(decoding, false, "a number is too long");
    return 0;
}

/* Most numbers have under ten bytes and lie well inside the buffer, so need no check by the byte.
 */
static VS_ALWAYS_INLINE uint64_t get(decoder *decoding)
{
    vs_reader *reader = decoding->reader;
    const uint8_t *bytes = reader->next;
    if (VS_UNLIKELY(decoding->status != VS_OK || reader->end - bytes < LONGEST_PLAIN_NUMBER))
        return get_carefully(decoding);
    uint64_t value = 0;
    for (unsigned i = 0; i < LONGEST_PLAIN_NUMBER; i++) {
        value |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
        if (bytes[i] < 0x80) {
            reader->next += i + 1;
            return value;
        }
    }
    return get_carefully(decoding);
}

static VS_ALWAYS_INLINE uint64_t get_at_most(decoder *decoding, uint64_t limit)
{
    uint64_t value = get(decoding);
    require(decoding, value <= limit, "a number is out of range");
    return value <= limit ? value : 0;
}

static inline uint32_t get32(decoder *decoding)
{
    return (uint32_t)get_at_most(decoding, UINT32_MAX);
}

static inline uint16_t get16(decoder *decoding)
{
    return (uint16_t)get_at_most(decoding, UINT16_MAX);
}

static uint64_t get_change(decoder *decoding, uint64_t *previous)
{
    uint64_t zigzag = get(decoding);
    return *previous += zigzag >> 1 ^ (0 - (zigzag & 1));
}

/* Reads a count, then runs its body that many times, or until a failure. */
#define REPEAT(decoding, index, limit)                                     \
    for (uint64_t index = 0, index##_count = get_at_most(decoding, limit); \
         (index) < index##_count && (decoding)->status == VS_OK; (index)++)

static void require_new(decoder *decoding, uint32_t id, uint64_t expected)
{
    require_memory(decoding, id != VS_NONE);
    require(decoding, id == expected, "a string, frame or stack appears twice");
}

static void get_strings(decoder *decoding)
{
    vs_reader *reader = decoding->reader;
    REPEAT (decoding, i, INT32_MAX) {
        /* Repairing invalid UTF-8 can triple a string that was within the limit. */
        size_t size = get_at_most(decoding, 3 * (uint64_t)VS_STRING_LIMIT);
        if (decoding->status != VS_OK)
            return;
        if (!vs_reader_need(reader, size)) {
            decoding->status = vs_reader_cut_short(reader, "a string");
            return;
        }
        const char *text = (const char *)reader->next;
        require_new(decoding, vs_stacks_add_string(&decoding->trace->stacks, text, size), i + 1);
        reader->next += size;
    }
}

static void get_stacks(decoder *decoding)
{
    vs_stacks *stacks = &decoding->trace->stacks;
    uint64_t last_string = stacks->strings.entries.count - 1;
    REPEAT (decoding, i, INT32_MAX) {
        vs_frame frame;
        frame.file = (uint32_t)get_at_most(decoding, last_string);
        frame.function = (uint32_t)get_at_most(decoding, last_string);
        frame.line = get32(decoding);
        require_new(decoding, vs_stacks_add_frame(stacks, frame), i);
    }
    VS_ARRAY(uint32_t) frames = {0};
    REPEAT (decoding, i, INT32_MAX) {
        frames.count = 0;
        REPEAT (decoding, level, VS_STACK_LIMIT) {
            uint32_t frame = get32(decoding);
            require(decoding, frame < stacks->frames.entries.count, "a stack has an unknown frame");
            require_memory(decoding, VS_PUSH(&frames, frame));
        }
        require_new(decoding, vs_stacks_add_stack(stacks, frames.items, frames.count), i + 1);
    }
    free(frames.items);
}

static void get_names(decoder *decoding, vs_gpu *gpu)
{
    gpu->name = get32(decoding);
    REPEAT (decoding, fact, VS_FACT_COUNT)
        gpu->facts[fact] = get(decoding);
    REPEAT (decoding, i, UINT16_MAX) {
        vs_counter counter = {.name = get32(decoding)};
        counter.value = get(decoding);
        require_memory(decoding, VS_PUSH(&gpu->counters, counter));
    }
    uint16_t number = 0;
    REPEAT (decoding, i, VS_STREAM_LIMIT) {
        uint64_t handle = get(decoding);
        BUILD(decoding, vs_gpu_stream(gpu, handle, &number, decoding->error));
        require(decoding, number == i + 1, "a stream appears twice");
    }
    number = 0;
    REPEAT (decoding, i, VS_POOL_LIMIT) {
        uint64_t id[2] = {get(decoding)};
        id[1] = get(decoding);
        BUILD(decoding, vs_gpu_pool(gpu, id, &number, decoding->error));
        require(decoding, number == i + 1, "a pool appears twice");
        gpu->pools.items[number].flags = get32(decoding);
    }
}

static vs_allocation get_allocation(decoder *decoding, uint64_t *address)
{
    vs_allocation allocation = {.size = get(decoding)};
    allocation.address = get_change(decoding, address);
    allocation.stack = get32(decoding);
    allocation.stream = get16(decoding);
    allocation.pool = get16(decoding);
    return allocation;
}

static void get_start(decoder *decoding, vs_gpu *gpu)
{
    REPEAT (decoding, i, VS_EVENT_LIMIT) {
        vs_segment_info segment = {.address = get(decoding)};
        segment.size = get(decoding);
        segment.reservation = get(decoding);
        segment.stream = get16(decoding);
        segment.pool = get16(decoding);
        segment.flags = get32(decoding);
        require_memory(decoding, VS_PUSH(&gpu->initial_segments, segment));
    }
    uint64_t address = 0;
    REPEAT (decoding, i, VS_EVENT_LIMIT) {
        vs_allocation allocation = get_allocation(decoding, &address);
        vs_initial_block block = {.block_size = get(decoding)};
        block.pending = get_at_most(decoding, 1);
        BUILD(decoding, vs_gpu_add_initial(gpu, allocation, block, decoding->error));
    }
}

static void get_events(decoder *decoding, vs_gpu *gpu)
{
    uint64_t address = 0;
    REPEAT (decoding, i, VS_EVENT_LIMIT) {
        uint64_t code = get_at_most(decoding, VS_MODE_COUNT * VS_BINARY_MODE_STEP - 1);
        vs_event event = {.kind = code % VS_BINARY_MODE_STEP};
        if (vs_event_requests(&event)) {
            vs_allocation allocation = get_allocation(decoding, &address);
            BUILD(decoding, vs_gpu_add_request(gpu, event.kind, allocation, decoding->error));
            if (decoding->status == VS_OK)
                VS_LAST(&gpu->events).mode = (uint8_t)(code / VS_BINARY_MODE_STEP);
            continue;
        }
        require(decoding, code < VS_EVENT_KIND_COUNT, "a number is out of range");
        event.subject = get32(decoding);
        event.stream = get16(decoding);
        if (vs_event_names_allocation(&event))
            event.subject = (uint32_t)gpu->allocations.count - event.subject;
        BUILD(decoding,
              vs_gpu_add_event(gpu, event.kind, event.subject, event.stream, decoding->error));
    }
}

static void get_evidence(decoder *decoding, vs_gpu *gpu)
{
    uint64_t time = 0;
    REPEAT (decoding, i, gpu->events.count)
        require_memory(decoding, VS_PUSH(&gpu->times, get_change(decoding, &time)));

    uint64_t event = 0;
    uint64_t address = 0;
    REPEAT (decoding, i, VS_EVENT_LIMIT) {
        vs_observation seen = {.kind = (uint8_t)get_at_most(decoding, VS_SEEN_KIND_COUNT - 1)};
        seen.event = (uint32_t)get_change(decoding, &event);
        seen.address = get_change(decoding, &address);
        seen.size = get(decoding);
        seen.stream = get16(decoding);
        require_memory(decoding, VS_PUSH(&gpu->observations, seen));
    }
}

static void get_gpu(decoder *decoding)
{
    vs_trace *trace = decoding->trace;
    uint64_t number = get(decoding);
    require(decoding, trace->gpus.count == 0 || number > (uint64_t)VS_LAST(&trace->gpus)->number,
            "its GPUs are out of order");
    vs_gpu *gpu = NULL;
    BUILD(decoding, vs_trace_gpu(trace, number, &gpu, decoding->error));
    if (decoding->status != VS_OK)
        return;
    get_names(decoding, gpu);
    get_start(decoding, gpu);
    get_events(decoding, gpu);
    get_evidence(decoding, gpu);
}

static vs_status read_body(vs_reader *reader, vs_trace *trace)
{
    decoder decoding = {reader, trace, reader->error, VS_OK};
    trace->flags = get32(&decoding);
    get_strings(&decoding);
    get_stacks(&decoding);
    REPEAT (&decoding, property, VS_PROPERTY_COUNT)
        trace->properties[property] = get32(&decoding);
    REPEAT (&decoding, i, trace->stacks.strings.entries.count)
        require_memory(&decoding, VS_PUSH(&trace->notes, get32(&decoding)));
    REPEAT (&decoding, i, VS_GPU_LIMIT)
        get_gpu(&decoding);
    VS_TRY(decoding.status);
    /* Looking for more also verifies the checksum. */
    require(&decoding, !vs_reader_need(reader, 1), "it goes on after its end");
    return decoding.status != VS_OK ? decoding.status : reader->status;
}

vs_status vs_binary_read(vs_reader **reader, vs_trace *trace)
{
    if (!vs_reader_starts_with(*reader, VS_BINARY_MAGIC, VS_BINARY_MAGIC_SIZE))
        return vs_reader_fail(*reader, "it is not a vramsim binary trace");
    if (!vs_reader_need(*reader, VS_BINARY_MAGIC_SIZE + 1))
        return vs_reader_cut_short(*reader, "its header");
    (*reader)->next += VS_BINARY_MAGIC_SIZE;
    unsigned version = *(*reader)->next;
    if (version == 0 || version > VS_BINARY_VERSION)
        return vs_reader_fail(*reader,
                              "it is in binary format %u, but this vramsim reads only up to %d; "
                              "use a newer vramsim",
                              version, VS_BINARY_VERSION);
    (*reader)->next++;
    VS_TRY(vs_reader_decompress(reader));
    return read_body(*reader, trace);
}

vs_status vs_binary_decode(const void *bytes, size_t size, const char *name, vs_trace **trace,
                           vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    VS_TRY(vs_reader_open_memory(bytes, size, &reader, error));
    return vs_trace_load(reader, vs_binary_read, name, trace);
}
