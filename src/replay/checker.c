#include "replay/checker.h"

#include <inttypes.h>

#define BLOCK_FORMAT "the block of %" PRIu64 " bytes at 0x%" PRIx64
#define POOL_FORMAT "private pool (%" PRIu64 ", %" PRIu64 ")"
#define STREAM_FORMAT "stream %#" PRIx64

/* A block, or what later blocks have left of a freed one. */
typedef struct use {
    vs_node node; /* key: address, and never an alias */
    uint64_t size;
    uint64_t shift; /* from here to the alias that the block is at; otherwise 0 */
    uint64_t freed_at;
    vs_block_state state;
    vs_stream stream;      /* that asked for it */
    vs_stream last_stream; /* that freed it, or that its pending free waits for */
    vs_pool pool;
} use;

bool vs_checker_init(vs_checker *checker)
{
    checker->records.record_size = sizeof(use);
    checker->streams = vs_zeroed(checker->gpu->streams.count, sizeof *checker->streams);
    checker->abandoned = vs_zeroed(checker->gpu->pools.count, sizeof *checker->abandoned);
    return checker->streams && checker->abandoned;
}

void vs_checker_clear(vs_checker *checker)
{
    vs_slab_clear(&checker->records);
    free(checker->streams);
    free(checker->abandoned);
}

/* The record of uses */

static use *use_of(vs_node *node)
{
    return node ? VS_OWNER(node, use, node) : NULL;
}

/* The lowest use that overlaps `span`, or NULL. */
static use *first_use_in(const vs_checker *checker, vs_span span)
{
    use *found = use_of(vs_tree_at_most(&checker->uses, span.address));
    if (!found || found->node.key + found->size <= span.address)
        found = use_of(found ? vs_tree_next(&found->node) : vs_tree_first(&checker->uses));
    return found && found->node.key < vs_span_end(span) ? found : NULL;
}

static vs_status add_use(vs_checker *checker, use like, vs_span span)
{
    if (span.size == 0)
        return VS_OK;
    use *added = vs_slab_take(&checker->records);
    if (!added)
        return vs_fail_no_memory(checker->error);
    *added = like;
    added->node = (vs_node){.key = span.address};
    added->size = span.size;
    vs_tree_insert(&checker->uses, &added->node);
    return VS_OK;
}

/* Forgets the part of `old` that lies in `span`. */
static vs_status cut_use(vs_checker *checker, use *old, vs_span span)
{
    use kept = *old;
    vs_tree_remove(&checker->uses, &old->node);
    vs_slab_give(&checker->records, old);
    VS_TRY(add_use(checker, kept, vs_span_between(kept.node.key, span.address)));
    return add_use(checker, kept, vs_span_between(vs_span_end(span), kept.node.key + kept.size));
}

/* The rules */

static vs_status fault(vs_checker *checker, vs_span block, const char *what)
{
    return vs_fail(checker->error, VS_POLICY_FAULT, BLOCK_FORMAT " %s", block.size, block.address,
                   what);
}

static vs_status stream_fault(vs_checker *checker, vs_span block, vs_stream taker, const use *old)
{
    const uint64_t *handles = checker->gpu->streams.items;
    return vs_fail(checker->error, VS_POLICY_FAULT,
                   BLOCK_FORMAT " went to " STREAM_FORMAT " while " STREAM_FORMAT
                                " may still use that memory: %s",
                   block.size, block.address, handles[taker], handles[old->last_stream],
                   old->state == VS_BLOCK_PENDING ? "its free is pending"
                                                  : "nothing has waited since it was freed there");
}

static vs_status pool_fault(vs_checker *checker, vs_span block, vs_pool pool, const char *what)
{
    const uint64_t *id = checker->gpu->pools.items[pool].id;
    return vs_fail(checker->error, VS_POLICY_FAULT,
                   BLOCK_FORMAT " %s, but has memory of " POOL_FORMAT
                                ", which a CUDA graph may use for as long as that pool lives",
                   block.size, block.address, what, id[0], id[1]);
}

static bool is_kept_by_pool(const vs_checker *checker, const use *freed)
{
    return checker->guards_pools && freed->pool != 0 &&
           !(checker->gpu->pools.items[freed->pool].flags & VS_POOL_USE_ON_OOM) &&
           freed->freed_at > checker->abandoned[freed->pool];
}

static bool is_safe_for(const vs_checker *checker, const use *freed, vs_stream taker)
{
    return taker == freed->stream || taker == freed->last_stream ||
           freed->freed_at <= checker->all_finished ||
           freed->freed_at <= checker->streams[freed->last_stream].finished ||
           freed->freed_at <= checker->streams[taker].ordered;
}

static vs_status check_reuse(vs_checker *checker, vs_span block, const vs_allocation *request,
                             const use *old)
{
    if (old->state == VS_BLOCK_LIVE)
        return fault(checker, block, "overlaps one that is live");
    if (old->state == VS_BLOCK_PENDING)
        return stream_fault(checker, block, request->stream, old);
    if (old->pool != request->pool && is_kept_by_pool(checker, old))
        return pool_fault(checker, block, old->pool, "went to another pool");
    return is_safe_for(checker, old, request->stream)
               ? VS_OK
               : stream_fault(checker, block, request->stream, old);
}

vs_status vs_checker_occupy(vs_checker *checker, vs_span block, const vs_allocation *request)
{
    if (block.size < request->size)
        return fault(checker, block, "is smaller than its request");
    if (!vs_driver_holds(checker->driver, block))
        return fault(checker, block, "lies outside the memory that the policy holds");
    use live = {.state = VS_BLOCK_LIVE, .stream = request->stream, .pool = request->pool};
    for (vs_span rest = block; rest.size > 0;) {
        live.shift = rest.address;
        vs_span part = vs_driver_resolve(checker->driver, &rest);
        live.shift -= part.address;
        for (use *old; (old = first_use_in(checker, part));) {
            VS_TRY(check_reuse(checker, block, request, old));
            VS_TRY(cut_use(checker, old, part));
        }
        VS_TRY(add_use(checker, live, part));
    }
    return VS_OK;
}

/* The use of the next part of a block that is live or pending. */
static use *take_part(const vs_checker *checker, vs_span *rest)
{
    uint64_t address = vs_driver_resolve(checker->driver, rest).address;
    return VS_OWNER(vs_tree_find(&checker->uses, address), use, node);
}

void vs_checker_defer(vs_checker *checker, vs_span block, vs_stream user)
{
    checker->now++;
    while (block.size > 0) {
        use *part = take_part(checker, &block);
        part->state = VS_BLOCK_PENDING;
        part->last_stream = user;
        part->freed_at = checker->now;
    }
}

void vs_checker_vacate(vs_checker *checker, vs_span block, vs_stream freed_on)
{
    while (block.size > 0) {
        use *part = take_part(checker, &block);
        if (part->state == VS_BLOCK_LIVE)
            part->freed_at = ++checker->now;
        part->state = VS_BLOCK_FREE;
        part->last_stream = freed_on;
    }
}

/* Another block may be using the same pages, by another address. */
static vs_status check_alias_release(vs_checker *checker, const vs_call *call)
{
    vs_span source = {call->source, call->size};
    for (use *old = first_use_in(checker, source); old && old->node.key < vs_span_end(source);
         old = use_of(vs_tree_next(&old->node))) {
        if (old->shift != call->address - call->source)
            continue;
        if (old->state != VS_BLOCK_FREE || is_kept_by_pool(checker, old))
            return fault(checker, (vs_span){call->address, call->size},
                         "was unmapped while part of it was in use");
    }
    return VS_OK;
}

static vs_status check_release(vs_checker *checker, vs_span released)
{
    for (use *old; (old = first_use_in(checker, released));) {
        if (old->state != VS_BLOCK_FREE)
            return fault(checker, released, "went back to the driver while part of it was in use");
        if (is_kept_by_pool(checker, old))
            return pool_fault(checker, released, old->pool, "went back to the driver");
        VS_TRY(cut_use(checker, old, released));
    }
    return VS_OK;
}

vs_status vs_checker_call(vs_checker *checker, const vs_call *call)
{
    if (call->event_count > 0)
        return VS_OK;
    bool releases = call->kind == VS_CALL_FREE || call->kind == VS_CALL_UNMAP;
    bool waits_for_all = call->is_ordering ? call->stream == VS_ALL_STREAMS
                                           : call->kind == VS_CALL_WAIT && call->event_count == 0;
    if (releases || waits_for_all)
        checker->all_finished = checker->now;
    else if (call->is_ordering && call->stream < checker->gpu->streams.count)
        checker->streams[call->stream].ordered = checker->now;
    if (releases && call->source)
        return check_alias_release(checker, call);
    return releases ? check_release(checker, (vs_span){call->address, call->size}) : VS_OK;
}

void vs_checker_event(vs_checker *checker, const vs_event *event)
{
    if (event->kind == VS_EVENT_SYNCHRONIZE && event->stream == VS_ALL_STREAMS)
        checker->all_finished = checker->now;
    else if (event->kind == VS_EVENT_SYNCHRONIZE)
        checker->streams[event->stream].finished = checker->now;
    else if (event->kind == VS_EVENT_POOL_ABANDON)
        checker->abandoned[event->subject] = UINT64_MAX;
    else if (event->kind == VS_EVENT_POOL_ENTER && checker->abandoned[event->subject] == UINT64_MAX)
        checker->abandoned[event->subject] = checker->now;
}
