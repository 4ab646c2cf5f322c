/* The statements of a text trace that are replayed, and the blocks that were live before them. */
#include "base/text.h"
#include "trace/text/parser.h"

/* Where the allocation that goes by some name is kept. */
typedef struct block_name {
    const char *text;
    vs_map *map; /* NULL for "_", which names nothing */
    uint64_t key;
    uint64_t address; /* if the name is one; otherwise 0 */
} block_name;

static vs_status take_block_name(vs_text_parser *parser, block_name *name)
{
    *name = (block_name){0};
    VS_TRY(vs_words_text(&parser->words, "the name of the block", &name->text));
    if (vs_word_address(name->text, &name->address)) {
        name->map = &parser->current->blocks_by_address;
        name->key = name->address;
    } else if (!vs_equal(name->text, "_")) {
        uint32_t id;
        VS_TRY(vs_text_name(parser, name->text, &id));
        name->map = &parser->current->blocks_by_name;
        name->key = id;
    }
    return VS_OK;
}

static uint32_t find_block(const block_name *name)
{
    return name->map ? vs_map_get(name->map, name->key) : VS_NONE;
}

static bool is_pending(const vs_text_parser *parser, uint32_t allocation)
{
    return vs_map_get(&parser->current->pending, allocation) != VS_NONE;
}

static vs_status set_pending(vs_text_parser *parser, uint32_t allocation)
{
    return vs_map_put(&parser->current->pending, allocation, 1) ? VS_OK
                                                                : vs_fail_no_memory(parser->error);
}

static uint16_t own_stream(const vs_text_parser *parser, uint32_t allocation)
{
    return parser->current->gpu->allocations.items[allocation].stream;
}

/* Gives the statement's time, if it has one, to the events so far. */
static vs_status stamp(vs_text_parser *parser)
{
    const char *text = vs_words_keyed(&parser->words, "time");
    if (!text)
        return VS_OK;
    uint64_t time;
    VS_TRY(vs_word_number(text, &time, parser->error));
    return vs_gpu_stamp(parser->current->gpu, time, parser->error);
}

static vs_status add_event(vs_text_parser *parser, vs_event_kind kind, uint32_t subject,
                           uint16_t stream)
{
    VS_TRY(vs_gpu_add_event(parser->current->gpu, kind, subject, stream, parser->error));
    return stamp(parser);
}

/* Makes a live or pending block reusable, and its name with it. */
static vs_status end_block(vs_text_parser *parser, const block_name *name, uint16_t stream)
{
    uint32_t allocation = vs_map_take(name->map, name->key);
    bool was_pending = vs_map_take(&parser->current->pending, allocation) != VS_NONE;
    return add_event(parser, was_pending ? VS_EVENT_FREE_COMPLETED : VS_EVENT_FREE, allocation,
                     stream);
}

/* Gives the name to the allocation that is added next. */
static vs_status claim_name(vs_text_parser *parser, const block_name *name)
{
    uint32_t holder = find_block(name);
    if (holder != VS_NONE && !parser->tolerant)
        return vs_text_fail(parser,
                            "the block '%.80s' is still %s; release it first, or choose another "
                            "name ('_' serves for a block that is never freed)",
                            name->text, is_pending(parser, holder) ? "pending" : "live");
    if (holder != VS_NONE) {
        parser->lapses.missed_frees++;
        VS_TRY(end_block(parser, name, own_stream(parser, holder)));
    }
    uint32_t next = (uint32_t)parser->current->gpu->allocations.count;
    if (name->map && !vs_map_put(name->map, name->key, next))
        return vs_fail_no_memory(parser->error);
    return VS_OK;
}

/* Leaves out a statement that `tolerant` excuses. */
static vs_status excuse(vs_text_parser *parser, uint64_t *lapses)
{
    VS_EACH (word, &parser->words.words)
        word->taken = true;
    ++*lapses;
    return VS_OK;
}

static vs_status take_request(vs_text_parser *parser, uint64_t address, vs_allocation *allocation)
{
    const vs_text_gpu *current = parser->current;
    *allocation = (vs_allocation){
        .address = address,
        .stream = current->stream,
        .pool = current->open_pools.count ? VS_LAST(&current->open_pools) : 0,
    };
    VS_TRY(vs_words_size(&parser->words, &allocation->size));
    if (allocation->size == 0 && !parser->tolerant)
        return vs_text_fail(parser, "a size must be above 0");
    VS_TRY(vs_words_keyed_number(&parser->words, "address", &allocation->address));
    VS_TRY(vs_text_keyed_stream(parser, "stream", &allocation->stream));
    VS_TRY(vs_text_keyed_pool(parser, &allocation->pool));
    return vs_text_keyed_stack(parser, &allocation->stack);
}

static vs_status add_request(vs_text_parser *parser, vs_event_kind kind, vs_allocation allocation)
{
    vs_gpu *gpu = parser->current->gpu;
    VS_TRY(vs_gpu_add_request(gpu, kind, allocation, parser->error));
    for (const vs_term *mode = vs_mode_terms; mode->name; mode++) {
        if (vs_words_accept(&parser->words, mode->name)) {
            VS_LAST(&gpu->events).mode = (uint8_t)mode->value;
            break;
        }
    }
    return stamp(parser);
}

static vs_status read_alloc(vs_text_parser *parser)
{
    block_name name;
    vs_allocation allocation;
    VS_TRY(take_block_name(parser, &name));
    VS_TRY(take_request(parser, name.address, &allocation));
    if (allocation.size == 0)
        return excuse(parser, &parser->lapses.empty_requests);
    VS_TRY(claim_name(parser, &name));
    return add_request(parser, VS_EVENT_ALLOCATE, allocation);
}

static vs_status read_fail(vs_text_parser *parser)
{
    vs_allocation allocation;
    VS_TRY(take_request(parser, 0, &allocation));
    if (allocation.size == 0)
        return excuse(parser, &parser->lapses.empty_requests);
    return add_request(parser, VS_EVENT_FAILED, allocation);
}

static vs_status read_live(vs_text_parser *parser)
{
    vs_gpu *gpu = parser->current->gpu;
    block_name name;
    vs_allocation allocation;
    VS_TRY(take_block_name(parser, &name));
    VS_TRY(take_request(parser, name.address, &allocation));
    if (allocation.size == 0)
        return excuse(parser, &parser->lapses.empty_requests);
    vs_initial_block block = {.pending = vs_words_accept(&parser->words, "pending")};
    VS_TRY(vs_words_keyed_size(&parser->words, "block", &block.block_size));
    VS_TRY(claim_name(parser, &name));
    if (gpu->events.count > 0)
        return vs_text_fail(parser, "'live' describes the start, so it must come before the "
                                    "first event on its GPU");
    if (block.pending)
        VS_TRY(set_pending(parser, (uint32_t)gpu->allocations.count));
    return vs_gpu_add_initial(gpu, allocation, block, parser->error);
}

static vs_status unknown_block(vs_text_parser *parser, const block_name *name)
{
    if (parser->tolerant)
        return excuse(parser, &parser->lapses.unknown_frees);
    return vs_text_fail(parser, "no block named '%.80s' is live on GPU %d", name->text,
                        parser->current->gpu->number);
}

static vs_status read_free(vs_text_parser *parser)
{
    block_name name;
    VS_TRY(take_block_name(parser, &name));
    uint32_t allocation = find_block(&name);
    if (allocation == VS_NONE)
        return unknown_block(parser, &name);
    if (is_pending(parser, allocation))
        return vs_text_fail(parser, "the block '%.80s' is already freed; 'complete' ends its wait",
                            name.text);

    uint16_t user = VS_ALL_STREAMS;
    VS_TRY(vs_text_keyed_stream(parser, "pending", &user));
    if (user != VS_ALL_STREAMS) {
        VS_TRY(set_pending(parser, allocation));
        return add_event(parser, VS_EVENT_FREE_REQUESTED, allocation, user);
    }
    uint16_t stream = own_stream(parser, allocation);
    VS_TRY(vs_text_keyed_stream(parser, "stream", &stream));
    return end_block(parser, &name, stream);
}

static vs_status read_complete(vs_text_parser *parser)
{
    block_name name;
    VS_TRY(take_block_name(parser, &name));
    uint32_t allocation = find_block(&name);
    if (allocation == VS_NONE)
        return unknown_block(parser, &name);
    if (!is_pending(parser, allocation))
        return vs_text_fail(parser, "the block '%.80s' was not freed with pending=STREAM",
                            name.text);
    uint16_t stream = own_stream(parser, allocation);
    VS_TRY(vs_text_keyed_stream(parser, "stream", &stream));
    return end_block(parser, &name, stream);
}

static vs_status read_empty_cache(vs_text_parser *parser)
{
    const char *name = vs_words_next(&parser->words);
    uint16_t pool = 0;
    if (name)
        VS_TRY(vs_text_pool(parser, name, &pool));
    return add_event(parser, VS_EVENT_EMPTY_CACHE, pool, 0);
}

static vs_status read_trim(vs_text_parser *parser)
{
    uint64_t keep;
    VS_TRY(vs_words_size(&parser->words, &keep));
    VS_TRY(vs_gpu_add_trim(parser->current->gpu, keep, parser->error));
    return stamp(parser);
}

static vs_status read_synchronize(vs_text_parser *parser)
{
    const char *text = vs_words_next(&parser->words);
    uint16_t stream = VS_ALL_STREAMS;
    if (text) {
        uint64_t handle;
        VS_TRY(vs_word_number(text, &handle, parser->error));
        VS_TRY(vs_gpu_stream(parser->current->gpu, handle, &stream, parser->error));
    } else {
        VS_TRY(vs_text_keyed_stream(parser, "stream", &stream));
    }
    return add_event(parser, VS_EVENT_SYNCHRONIZE, 0, stream);
}

static vs_status read_mark(vs_text_parser *parser)
{
    const char *text;
    uint32_t name;
    VS_TRY(vs_words_text(&parser->words, "the name of the mark", &text));
    VS_TRY(vs_text_string(parser, text, &name));
    return add_event(parser, VS_EVENT_MARK, name, 0);
}

static vs_status add_pool_event(vs_text_parser *parser, vs_event_kind kind, uint16_t *pool)
{
    const char *name;
    VS_TRY(vs_words_text(&parser->words, "the name of the pool", &name));
    VS_TRY(vs_text_pool(parser, name, pool));
    return add_event(parser, kind, *pool, 0);
}

static vs_status read_enter(vs_text_parser *parser)
{
    uint16_t pool;
    VS_TRY(add_pool_event(parser, VS_EVENT_POOL_ENTER, &pool));
    return VS_PUSH(&parser->current->open_pools, pool) ? VS_OK : vs_fail_no_memory(parser->error);
}

static vs_status read_leave(vs_text_parser *parser)
{
    uint16_t pool;
    VS_TRY(add_pool_event(parser, VS_EVENT_POOL_LEAVE, &pool));
    uint16_t *open = parser->current->open_pools.items;
    size_t *count = &parser->current->open_pools.count;
    for (size_t i = *count; i-- > 0;) {
        if (open[i] == pool) {
            memmove(&open[i], &open[i + 1], (--*count - i) * sizeof *open);
            break;
        }
    }
    return VS_OK;
}

static vs_status read_abandon(vs_text_parser *parser)
{
    uint16_t pool;
    return add_pool_event(parser, VS_EVENT_POOL_ABANDON, &pool);
}

const vs_statement vs_event_statements[] = {
    {"alloc", read_alloc, true},
    {"free", read_free, true},
    {"complete", read_complete, true},
    {"synchronize", read_synchronize, true},
    {"mark", read_mark, true},
    {"live", read_live, true},
    {"fail", read_fail, true},
    {"empty_cache", read_empty_cache, true},
    {"enter", read_enter, true},
    {"leave", read_leave, true},
    {"abandon", read_abandon, true},
    {"trim", read_trim, true},
    {NULL, NULL, false},
};
