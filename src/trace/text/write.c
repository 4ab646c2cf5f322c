/* Writes a trace as text. Blocks are named after their slots, so that names stay short. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "trace/text.h"
#include "trace/text/vocabulary.h"

typedef struct writer {
    const vs_trace *trace;
    const vs_gpu *gpu;
    vs_buffer *out;
    vs_map written_frames; /* sets */
    vs_map written_stacks;
} writer;

static bool needs_quotes(const char *text)
{
    for (const char *at = text; *at; at++) {
        if ((unsigned char)*at <= ' ' || strchr("\"#=\x7f", *at))
            return true;
    }
    return *text == '\0';
}

static void put_text(vs_buffer *out, const char *text)
{
    if (!needs_quotes(text)) {
        vs_buffer_puts(out, text);
        return;
    }
    vs_buffer_putc(out, '"');
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            vs_buffer_printf(out, "\\%c", *text);
        else if ((unsigned char)*text < ' ' || *text == '\x7f')
            vs_buffer_printf(out, "\\x%02x", (unsigned)*text);
        else
            vs_buffer_putc(out, *text);
    }
    vs_buffer_putc(out, '"');
}

static void put_string(writer *w, const char *before, uint32_t string)
{
    vs_buffer_puts(w->out, before);
    put_text(w->out, vs_stacks_string(&w->trace->stacks, string));
}

static void end_line(writer *w)
{
    vs_buffer_putc(w->out, '\n');
}

static void put_flags(writer *w, const vs_term *terms, uint32_t flags)
{
    for (; terms->name; terms++) {
        if (flags & terms->value)
            vs_buffer_printf(w->out, " %s", terms->name);
    }
}

/* Small handles are numbers that someone chose; large ones are pointers. */
static void put_stream(writer *w, const char *before, uint32_t stream)
{
    uint64_t handle = w->gpu->streams.items[stream];
    if (handle <= UINT16_MAX)
        vs_buffer_printf(w->out, "%s%" PRIu64, before, handle);
    else
        vs_buffer_printf(w->out, "%s0x%" PRIx64, before, handle);
}

static void put_pool(writer *w, const char *before, uint32_t pool)
{
    if (pool == 0)
        vs_buffer_printf(w->out, "%s" VS_DEFAULT_POOL_NAME, before);
    else
        vs_buffer_printf(w->out, "%sp%" PRIu32, before, pool);
}

/* True the first time that it is asked about an id. */
static bool is_new(writer *w, vs_map *written, uint32_t id)
{
    if (vs_map_get(written, id) != VS_NONE)
        return false;
    w->out->failed |= !vs_map_put(written, id, 1);
    return true;
}

static void define_stack(writer *w, uint32_t stack)
{
    if (stack == VS_EMPTY || !is_new(w, &w->written_stacks, stack))
        return;
    const vs_stacks *stacks = &w->trace->stacks;
    const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
    size_t depth = vs_stacks_depth(stacks, stack);
    for (size_t level = 0; level < depth; level++) {
        if (!is_new(w, &w->written_frames, frames[level]))
            continue;
        const vs_frame *frame = vs_stacks_frame(stacks, stack, level);
        vs_buffer_printf(w->out, "frame f%" PRIu32, frames[level]);
        put_string(w, " ", frame->file);
        vs_buffer_printf(w->out, " %" PRIu32, frame->line);
        put_string(w, " ", frame->function);
        end_line(w);
    }
    vs_buffer_printf(w->out, "stack s%" PRIu32, stack);
    for (size_t level = 0; level < depth; level++)
        vs_buffer_printf(w->out, " f%" PRIu32, frames[level]);
    end_line(w);
}

/* Once a pool has been entered, even the default pool is named, so that scopes do not matter. */
static void put_request(writer *w, const vs_allocation *allocation, bool name_pool)
{
    vs_buffer_printf(w->out, " %s", vs_size_literal(allocation->size).text);
    if (allocation->address)
        vs_buffer_printf(w->out, " address=0x%" PRIx64, allocation->address);
    if (allocation->stream)
        put_stream(w, " stream=", allocation->stream);
    if (allocation->pool || name_pool)
        put_pool(w, " pool=", allocation->pool);
    if (allocation->stack != VS_EMPTY)
        vs_buffer_printf(w->out, " stack=s%" PRIu32, allocation->stack);
}

static void put_mode(writer *w, const vs_event *event)
{
    for (const vs_term *mode = vs_mode_terms; mode->name; mode++) {
        if (mode->value == event->mode)
            vs_buffer_printf(w->out, " %s", mode->name);
    }
}

static void put_release(writer *w, const char *word, const vs_event *event)
{
    vs_buffer_printf(w->out, "%s b%" PRIu32, word, event->slot);
    if (event->kind == VS_EVENT_FREE_REQUESTED)
        put_stream(w, " pending=", event->stream);
    else if (event->stream != w->gpu->allocations.items[event->subject].stream)
        put_stream(w, " stream=", event->stream);
}

static void put_event(writer *w, const vs_event *event, bool name_pool)
{
    switch ((vs_event_kind)event->kind) {
    case VS_EVENT_ALLOCATE:
        vs_buffer_printf(w->out, "alloc b%" PRIu32, event->slot);
        put_request(w, &w->gpu->allocations.items[event->subject], name_pool);
        put_mode(w, event);
        break;
    case VS_EVENT_FAILED:
        vs_buffer_puts(w->out, "fail");
        put_request(w, &w->gpu->allocations.items[event->subject], name_pool);
        put_mode(w, event);
        break;
    case VS_EVENT_FREE:
    case VS_EVENT_FREE_REQUESTED:
        put_release(w, "free", event);
        break;
    case VS_EVENT_FREE_COMPLETED:
        put_release(w, "complete", event);
        break;
    case VS_EVENT_EMPTY_CACHE:
        vs_buffer_puts(w->out, "empty_cache");
        if (event->subject)
            put_pool(w, " ", event->subject);
        break;
    case VS_EVENT_TRIM:
        vs_buffer_printf(w->out, "trim %s", vs_size_literal(event->subject * VS_KIB).text);
        break;
    case VS_EVENT_SYNCHRONIZE:
        vs_buffer_puts(w->out, "synchronize");
        if (event->stream != VS_ALL_STREAMS)
            put_stream(w, " ", event->stream);
        break;
    case VS_EVENT_POOL_ENTER:
        put_pool(w, "enter ", event->subject);
        break;
    case VS_EVENT_POOL_LEAVE:
        put_pool(w, "leave ", event->subject);
        break;
    case VS_EVENT_POOL_ABANDON:
        put_pool(w, "abandon ", event->subject);
        break;
    case VS_EVENT_MARK:
        put_string(w, "mark ", event->subject);
        break;
    case VS_EVENT_KIND_COUNT:
        break;
    }
}

/* Writes the observations from `*next` on that were made up to event `index`. */
static void write_observations(writer *w, size_t *next, size_t index)
{
    for (; *next < w->gpu->observations.count; ++*next) {
        const vs_observation *seen = &w->gpu->observations.items[*next];
        if (seen->event > index)
            return;
        vs_buffer_printf(w->out, "seen %s 0x%" PRIx64 " %s", vs_observation_terms[seen->kind].name,
                         seen->address, vs_size_literal(seen->size).text);
        if (seen->stream)
            put_stream(w, " stream=", seen->stream);
        end_line(w);
    }
}

static void write_events(writer *w)
{
    const vs_gpu *gpu = w->gpu;
    size_t observation = 0;
    bool name_pool = false;
    for (size_t index = 0; index < gpu->events.count && !w->out->failed; index++) {
        const vs_event *event = &gpu->events.items[index];
        name_pool |= event->kind == VS_EVENT_POOL_ENTER;
        write_observations(w, &observation, index);
        put_event(w, event, name_pool);
        if (gpu->times.count)
            vs_buffer_printf(w->out, " time=%" PRIu64, gpu->times.items[index]);
        end_line(w);
    }
    write_observations(w, &observation, SIZE_MAX);
}

static void write_start(writer *w)
{
    VS_EACH (segment, &w->gpu->initial_segments) {
        vs_buffer_printf(w->out, "segment 0x%" PRIx64 " %s", segment->address,
                         vs_size_literal(segment->size).text);
        put_flags(w, vs_segment_flag_terms, segment->flags);
        if (segment->reservation)
            vs_buffer_printf(w->out, " reservation=0x%" PRIx64, segment->reservation);
        if (segment->stream)
            put_stream(w, " stream=", segment->stream);
        if (segment->pool)
            put_pool(w, " pool=", segment->pool);
        end_line(w);
    }
    for (size_t index = 0; index < w->gpu->initial_blocks.count; index++) {
        const vs_initial_block *block = &w->gpu->initial_blocks.items[index];
        vs_buffer_printf(w->out, "live b%zu", index);
        put_request(w, &w->gpu->allocations.items[index], false);
        if (block->block_size)
            vs_buffer_printf(w->out, " block=%s", vs_size_literal(block->block_size).text);
        if (block->pending)
            vs_buffer_puts(w->out, " pending");
        end_line(w);
    }
}

static void write_figures(writer *w)
{
    for (const vs_term *fact = vs_fact_terms; fact->name; fact++) {
        if (w->gpu->facts[fact->value])
            vs_buffer_printf(w->out, "fact %s %s\n", fact->name,
                             vs_size_literal(w->gpu->facts[fact->value]).text);
    }
    VS_EACH (counter, &w->gpu->counters) {
        put_string(w, "counter ", counter->name);
        vs_buffer_printf(w->out, " %" PRIu64 "\n", counter->value);
    }
}

/* Lists the streams in descending order, which leaves the default stream selected. */
static void write_streams_and_pools(writer *w)
{
    size_t stream_count = w->gpu->streams.count;
    for (size_t stream = stream_count; stream_count > 1 && stream-- > 0;) {
        put_stream(w, "stream ", (uint32_t)stream);
        end_line(w);
    }
    for (uint32_t pool = 1; pool < w->gpu->pools.count; pool++) {
        const vs_pool_info *info = &w->gpu->pools.items[pool];
        put_pool(w, "pool ", pool);
        vs_buffer_printf(w->out, " id=%" PRIu64 ",%" PRIu64, info->id[0], info->id[1]);
        put_flags(w, vs_pool_flag_terms, info->flags);
        end_line(w);
    }
}

static void write_gpu(writer *w)
{
    vs_buffer_printf(w->out, "\ngpu %d", w->gpu->number);
    if (w->gpu->name != VS_EMPTY)
        put_string(w, " name=", w->gpu->name);
    end_line(w);
    write_figures(w);
    write_streams_and_pools(w);
    VS_EACH (allocation, &w->gpu->allocations)
        define_stack(w, allocation->stack);
    write_start(w);
    write_events(w);
}

static void write_property(writer *w, const char *statement, vs_property property)
{
    if (w->trace->properties[property] == VS_EMPTY)
        return;
    put_string(w, statement, w->trace->properties[property]);
    end_line(w);
}

static void write_header(writer *w)
{
    const uint32_t *properties = w->trace->properties;
    vs_buffer_printf(w->out, "%s %d\n", VS_TEXT_HEADER, VS_TEXT_VERSION);
    put_string(w, "format ", properties[VS_PROPERTY_FORMAT]);
    end_line(w);
    write_property(w, "allocator ", VS_PROPERTY_ALLOCATOR);
    write_property(w, "settings ", VS_PROPERTY_SETTINGS);
    write_property(w, "other-settings ", VS_PROPERTY_OTHER_SETTINGS);
    write_property(w, "platform ", VS_PROPERTY_PLATFORM);
    if (properties[VS_PROPERTY_OLDEST_VERSION] || properties[VS_PROPERTY_NEWEST_VERSION]) {
        put_string(w, "versions ", properties[VS_PROPERTY_OLDEST_VERSION]);
        if (properties[VS_PROPERTY_NEWEST_VERSION])
            put_string(w, " ", properties[VS_PROPERTY_NEWEST_VERSION]);
        end_line(w);
    }
    if (w->trace->flags) {
        vs_buffer_puts(w->out, "flags");
        put_flags(w, vs_trace_flag_terms, w->trace->flags);
        end_line(w);
    }
    VS_EACH (note, &w->trace->notes) {
        put_string(w, "note ", *note);
        end_line(w);
    }
}

/* The other formats keep a name once, however many frames share it. */
static vs_status check_frame_names(const vs_stacks *stacks, vs_error *error)
{
    uint64_t size = 0;
    for (uint32_t id = 0; id < stacks->frames.entries.count; id++) {
        const vs_frame *frame = vs_interned_bytes(&stacks->frames, id);
        size += vs_interned_size(&stacks->strings, frame->file) +
                vs_interned_size(&stacks->strings, frame->function);
    }
    if (size <= VS_GIB)
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT,
                   "as text, the names in its frames would pass the limit of 1 GiB; write a binary "
                   "trace (.vst)");
}

vs_status vs_text_write(const vs_trace *trace, vs_buffer *out, vs_error *error)
{
    VS_TRY(check_frame_names(&trace->stacks, error));
    writer w = {.trace = trace, .out = out};
    write_header(&w);
    VS_EACH (gpu, &trace->gpus) {
        w.gpu = *gpu;
        write_gpu(&w);
    }
    vs_map_clear(&w.written_frames);
    vs_map_clear(&w.written_stacks);
    return out->failed ? vs_fail_no_memory(error) : VS_OK;
}
