/* The statements of a text trace that describe it, and are not replayed. */
#include "base/number.h"
#include "base/text.h"
#include "trace/text.h"
#include "trace/text/parser.h"

static vs_status stored(vs_text_parser *parser, bool had_memory)
{
    return had_memory ? VS_OK : vs_fail_no_memory(parser->error);
}

static vs_status take_string(vs_text_parser *parser, const char *what, uint32_t *string)
{
    const char *text;
    VS_TRY(vs_words_text(&parser->words, what, &text));
    return vs_text_string(parser, text, string);
}

static vs_status take_name(vs_text_parser *parser, uint32_t *name)
{
    const char *text;
    VS_TRY(vs_words_text(&parser->words, "the name", &text));
    return vs_text_name(parser, text, name);
}

/* The whole trace */

static vs_status read_header(vs_text_parser *parser)
{
    uint64_t version;
    VS_TRY(vs_words_number(&parser->words, "the version of the format", &version));
    if (version == 0 || version > VS_TEXT_VERSION)
        return vs_text_fail(parser,
                            "it is in version %s of the text format, and this vramsim reads "
                            "only up to %d; use a newer vramsim",
                            VS_COUNT(version), VS_TEXT_VERSION);
    return VS_OK;
}

static vs_status read_format(vs_text_parser *parser)
{
    return take_string(parser, "the format", &parser->trace->properties[VS_PROPERTY_FORMAT]);
}

static vs_status read_allocator(vs_text_parser *parser)
{
    return take_string(parser, "the policy", &parser->trace->properties[VS_PROPERTY_ALLOCATOR]);
}

static vs_status read_settings(vs_text_parser *parser)
{
    return take_string(parser, "the list of settings",
                       &parser->trace->properties[VS_PROPERTY_SETTINGS]);
}

static vs_status read_other_settings(vs_text_parser *parser)
{
    return take_string(parser, "the list of settings",
                       &parser->trace->properties[VS_PROPERTY_OTHER_SETTINGS]);
}

static vs_status read_platform(vs_text_parser *parser)
{
    const char *name;
    VS_TRY(vs_words_text(&parser->words, "the platform", &name));
    if (vs_platform_named(name) == VS_PLATFORM_UNKNOWN)
        return vs_text_fail(parser, "the platform '%.80s' is not linux, windows, rocm or ascend",
                            name);
    return vs_trace_set(parser->trace, VS_PROPERTY_PLATFORM, name, parser->error);
}

static vs_status read_versions(vs_text_parser *parser)
{
    uint32_t *properties = parser->trace->properties;
    VS_TRY(take_string(parser, "the oldest version", &properties[VS_PROPERTY_OLDEST_VERSION]));
    const char *newest = vs_words_next(&parser->words);
    return vs_text_string(parser, newest ? newest : "", &properties[VS_PROPERTY_NEWEST_VERSION]);
}

static vs_status read_flags(vs_text_parser *parser)
{
    return vs_words_flags(&parser->words, vs_trace_flag_terms, &parser->trace->flags);
}

static vs_status read_note(vs_text_parser *parser)
{
    enum {
        NOTE_LIMIT = 1000
    };
    const char *text;
    VS_TRY(vs_words_text(&parser->words, "the text", &text));
    if (parser->trace->notes.count >= NOTE_LIMIT)
        return vs_text_fail(parser, "it has more than the limit of %d notes", NOTE_LIMIT);
    return vs_trace_add_note(parser->trace, parser->error, "%s", text);
}

static vs_status read_tolerant(vs_text_parser *parser)
{
    parser->tolerant = true;
    return VS_OK;
}

static vs_status read_frame(vs_text_parser *parser)
{
    uint32_t name;
    uint64_t line;
    vs_frame frame;
    VS_TRY(take_name(parser, &name));
    VS_TRY(take_string(parser, "the file", &frame.file));
    VS_TRY(vs_words_number(&parser->words, "the line number", &line));
    VS_TRY(take_string(parser, "the function", &frame.function));
    if (line > UINT32_MAX)
        return vs_text_fail(parser, "the line number is too large");
    frame.line = (uint32_t)line;
    uint32_t id = vs_stacks_add_frame(&parser->trace->stacks, frame);
    return stored(parser, id != VS_NONE && vs_map_put(&parser->frames_by_name, name, id));
}

/* `frames` has room for every word of the statement. */
static vs_status take_frames(vs_text_parser *parser, uint32_t *frames, uint32_t *stack)
{
    size_t depth = 0;
    for (const char *text; (text = vs_words_next(&parser->words)); depth++) {
        uint32_t name;
        VS_TRY(vs_text_name(parser, text, &name));
        frames[depth] = vs_map_get(&parser->frames_by_name, name);
        if (frames[depth] == VS_NONE)
            return vs_text_fail(parser, "no earlier line defines the frame '%.80s'", text);
    }
    if (depth > VS_STACK_LIMIT)
        return vs_text_fail(parser, "a stack is deeper than the limit of %s frames",
                            VS_COUNT(VS_STACK_LIMIT));
    *stack = vs_stacks_add_stack(&parser->trace->stacks, frames, depth);
    return stored(parser, *stack != VS_NONE);
}

static vs_status read_stack(vs_text_parser *parser)
{
    uint32_t name;
    uint32_t stack = VS_EMPTY;
    VS_TRY(take_name(parser, &name));
    uint32_t *frames = vs_zeroed(parser->words.words.count, sizeof *frames);
    vs_status status = frames ? take_frames(parser, frames, &stack) : stored(parser, false);
    free(frames);
    VS_TRY(status);
    return stored(parser, vs_map_put(&parser->stacks_by_name, name, stack));
}

/* One GPU */

static vs_status read_gpu(vs_text_parser *parser)
{
    uint64_t number;
    VS_TRY(vs_words_number(&parser->words, "the number of the GPU", &number));
    VS_TRY(vs_text_select_gpu(parser, number));
    const char *name = vs_words_keyed(&parser->words, "name");
    return name ? vs_text_string(parser, name, &parser->current->gpu->name) : VS_OK;
}

static vs_status read_fact(vs_text_parser *parser)
{
    uint32_t fact = 0;
    VS_TRY(vs_words_term(&parser->words, "the name of a fact", vs_fact_terms, &fact));
    return vs_words_size(&parser->words, &parser->current->gpu->facts[fact]);
}

static vs_status read_counter(vs_text_parser *parser)
{
    vs_counter counter;
    VS_TRY(take_string(parser, "the name", &counter.name));
    VS_TRY(vs_words_number(&parser->words, "the value", &counter.value));
    return stored(parser, VS_PUSH(&parser->current->gpu->counters, counter));
}

static vs_status read_stream(vs_text_parser *parser)
{
    uint64_t handle;
    VS_TRY(vs_words_number(&parser->words, "the stream", &handle));
    return vs_gpu_stream(parser->current->gpu, handle, &parser->current->stream, parser->error);
}

static vs_status name_pool_by_id(vs_text_parser *parser, const char *text, const char *id_text)
{
    char first[24];
    uint64_t id[2];
    const char *comma = strchr(id_text, ',');
    vs_copy_text(first, sizeof first, id_text);
    first[strcspn(first, ",")] = '\0';
    if (!comma || !vs_parse_integer(first, &id[0]) || !vs_parse_integer(comma + 1, &id[1]))
        return vs_text_fail(parser, "a pool's id is two numbers, as in id=1,0");

    uint32_t name;
    uint16_t pool;
    VS_TRY(vs_text_name(parser, text, &name));
    VS_TRY(vs_gpu_pool(parser->current->gpu, id, &pool, parser->error));
    return stored(parser, vs_map_put(&parser->current->pools_by_name, name, pool));
}

static vs_status read_pool(vs_text_parser *parser)
{
    const char *text;
    VS_TRY(vs_words_text(&parser->words, "the name", &text));
    const char *id = vs_words_keyed(&parser->words, "id");
    if (id)
        VS_TRY(name_pool_by_id(parser, text, id));
    uint16_t pool;
    VS_TRY(vs_text_pool(parser, text, &pool));
    if (pool == 0)
        return vs_text_fail(parser, "only a private pool can be described; `default`, or id=0,0, "
                                    "is the default pool");
    return vs_words_flags(&parser->words, vs_pool_flag_terms,
                          &parser->current->gpu->pools.items[pool].flags);
}

static vs_status read_segment(vs_text_parser *parser)
{
    vs_segment_info segment = {0};
    uint16_t stream = parser->current->stream;
    uint16_t pool = 0;
    VS_TRY(vs_words_number(&parser->words, "the address", &segment.address));
    VS_TRY(vs_words_size(&parser->words, &segment.size));
    VS_TRY(vs_words_flags(&parser->words, vs_segment_flag_terms, &segment.flags));
    VS_TRY(vs_words_keyed_number(&parser->words, "reservation", &segment.reservation));
    VS_TRY(vs_text_keyed_stream(parser, "stream", &stream));
    VS_TRY(vs_text_keyed_pool(parser, &pool));
    segment.stream = stream;
    segment.pool = pool;
    return stored(parser, VS_PUSH(&parser->current->gpu->initial_segments, segment));
}

static vs_status read_seen(vs_text_parser *parser)
{
    vs_gpu *gpu = parser->current->gpu;
    vs_observation seen = {.event = (uint32_t)gpu->events.count, .stream = parser->current->stream};
    uint32_t kind = 0;
    VS_TRY(vs_words_term(&parser->words, "alloc, free, map or unmap", vs_observation_terms, &kind));
    VS_TRY(vs_words_number(&parser->words, "the address", &seen.address));
    VS_TRY(vs_words_size(&parser->words, &seen.size));
    VS_TRY(vs_text_keyed_stream(parser, "stream", &seen.stream));
    seen.kind = (uint8_t)kind;
    return stored(parser, VS_PUSH(&gpu->observations, seen));
}

const vs_statement vs_declaration_statements[] = {
    {"seen", read_seen, true},
    {"gpu", read_gpu, false},
    {"stream", read_stream, true},
    {"frame", read_frame, false},
    {"stack", read_stack, false},
    {"pool", read_pool, true},
    {"segment", read_segment, true},
    {"fact", read_fact, true},
    {"counter", read_counter, true},
    {VS_TEXT_HEADER, read_header, false},
    {"format", read_format, false},
    {"allocator", read_allocator, false},
    {"settings", read_settings, false},
    {"versions", read_versions, false},
    {"flags", read_flags, false},
    {"note", read_note, false},
    {"tolerant", read_tolerant, false},
    {"platform", read_platform, false},
    {"other-settings", read_other_settings, false},
    {NULL, NULL, false},
};
