/* Turns the names in a text trace into GPUs, streams, pools and stacks. */
#include "base/number.h"
#include "base/text.h"
#include "trace/text/parser.h"

vs_status vs_text_select_gpu(vs_text_parser *parser, uint64_t number)
{
    if (number >= VS_GPU_LIMIT)
        return vs_text_fail(parser, "GPUs are numbered from 0 to %u", VS_GPU_LIMIT - 1);
    if (!parser->gpus[number]) {
        vs_gpu *gpu;
        VS_TRY(vs_trace_gpu(parser->trace, number, &gpu, parser->error));
        parser->gpus[number] = calloc(1, sizeof(vs_text_gpu));
        if (!parser->gpus[number])
            return vs_fail_no_memory(parser->error);
        parser->gpus[number]->gpu = gpu;
    }
    parser->current = parser->gpus[number];
    return VS_OK;
}

vs_status vs_text_name(vs_text_parser *parser, const char *text, uint32_t *name)
{
    *name = vs_intern(&parser->names, text, strlen(text));
    return *name != VS_NONE ? VS_OK : vs_fail_no_memory(parser->error);
}

static vs_status add_string(vs_text_parser *parser, const char *text, size_t size, uint32_t *string)
{
    if (size > VS_STRING_LIMIT)
        return vs_text_fail(parser, "a string is longer than the limit of %s",
                            VS_SIZE(VS_STRING_LIMIT));
    *string = vs_stacks_add_string(&parser->trace->stacks, text, size);
    return *string != VS_NONE ? VS_OK : vs_fail_no_memory(parser->error);
}

vs_status vs_text_string(vs_text_parser *parser, const char *text, uint32_t *string)
{
    return add_string(parser, text, strlen(text), string);
}

/* Adds a pool with an id of the form (0, k) that no pool has yet. */
static vs_status add_user_pool(vs_text_parser *parser, uint16_t *pool)
{
    vs_gpu *gpu = parser->current->gpu;
    size_t known = gpu->pools.count;
    for (uint64_t id[2] = {0, known}; gpu->pools.count == known; id[1]++)
        VS_TRY(vs_gpu_pool(gpu, id, pool, parser->error));
    return VS_OK;
}

vs_status vs_text_pool(vs_text_parser *parser, const char *text, uint16_t *pool)
{
    *pool = 0;
    if (vs_equal(text, VS_DEFAULT_POOL_NAME))
        return VS_OK;
    uint32_t name;
    VS_TRY(vs_text_name(parser, text, &name));
    uint32_t known = vs_map_get(&parser->current->pools_by_name, name);
    if (known != VS_NONE) {
        *pool = (uint16_t)known;
        return VS_OK;
    }
    VS_TRY(add_user_pool(parser, pool));
    if (!vs_map_put(&parser->current->pools_by_name, name, *pool))
        return vs_fail_no_memory(parser->error);
    return VS_OK;
}

vs_status vs_text_keyed_pool(vs_text_parser *parser, uint16_t *pool)
{
    const char *text = vs_words_keyed(&parser->words, "pool");
    return text ? vs_text_pool(parser, text, pool) : VS_OK;
}

vs_status vs_text_keyed_stream(vs_text_parser *parser, const char *key, uint16_t *stream)
{
    const char *text = vs_words_keyed(&parser->words, key);
    if (!text)
        return VS_OK;
    uint64_t handle;
    VS_TRY(vs_word_number(text, &handle, parser->error));
    return vs_gpu_stream(parser->current->gpu, handle, stream, parser->error);
}

/* The colon before the line of FILE:LINE[:FUNCTION], or NULL. The other parts may hold colons. */
static const char *find_line(const char *site)
{
    for (const char *colon = strchr(site, ':'); colon; colon = strchr(colon + 1, ':')) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits > 0 && digits < 10 && (colon[1 + digits] == ':' || colon[1 + digits] == '\0'))
            return colon;
    }
    return NULL;
}

static vs_status add_site(vs_text_parser *parser, const char *site, uint32_t *stack)
{
    const char *colon = find_line(site);
    if (!colon)
        return vs_text_fail(parser, "'%.80s' is not a site; write FILE:LINE or FILE:LINE:FUNCTION",
                            site);
    char *rest;
    vs_frame frame = {.line = (uint32_t)strtoul(colon + 1, &rest, 10)};
    VS_TRY(add_string(parser, site, (size_t)(colon - site), &frame.file));
    VS_TRY(vs_text_string(parser, rest + (*rest == ':'), &frame.function));
    uint32_t id = vs_stacks_add_frame(&parser->trace->stacks, frame);
    *stack = id == VS_NONE ? VS_NONE : vs_stacks_add_stack(&parser->trace->stacks, &id, 1);
    return *stack != VS_NONE ? VS_OK : vs_fail_no_memory(parser->error);
}

vs_status vs_text_keyed_stack(vs_text_parser *parser, uint32_t *stack)
{
    const char *site = vs_words_keyed(&parser->words, "site");
    const char *text = vs_words_keyed(&parser->words, "stack");
    if (site && text)
        return vs_text_fail(parser, "give either site= or stack=, not both");
    if (!text)
        return site ? add_site(parser, site, stack) : VS_OK;
    uint32_t name;
    VS_TRY(vs_text_name(parser, text, &name));
    *stack = vs_map_get(&parser->stacks_by_name, name);
    if (*stack == VS_NONE)
        return vs_text_fail(parser, "no earlier line defines the stack '%.80s'", text);
    return VS_OK;
}
