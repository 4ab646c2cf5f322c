#include "export/history.h"

#include "base/arith.h"

/* A span of addresses with something attached. */
typedef struct tagged {
    vs_node node; /* key: address */
    uint64_t size;
    uint32_t tag;
} tagged;

typedef struct history {
    vs_pickler *pickler;
    const vs_gpu *gpu;
    const vs_pass_result *result;
    size_t event;
    size_t next_call;
    size_t entry_count;
    uint64_t held;
    vs_slab records;
    vs_tree segments; /* tag: stream */
    vs_tree pending;  /* tag: allocation */
    vs_tree aliases;  /* tag: the index of its call */
    vs_tree lasting;  /* tag: allocation */
    size_t next_alias;
} history;

/* Spans */

static tagged *at_node(vs_node *node)
{
    return node ? VS_OWNER(node, tagged, node) : NULL;
}

static tagged *find_overlap(const vs_tree *tree, vs_span span)
{
    tagged *last = at_node(vs_tree_at_most(tree, vs_span_end(span) - 1));
    return last && last->node.key + last->size > span.address ? last : NULL;
}

static void remove_span(history *h, vs_tree *tree, tagged *record)
{
    vs_tree_remove(tree, &record->node);
    vs_slab_give(&h->records, record);
}

/* Replaces one that starts at the same address. */
static void add_span(history *h, vs_tree *tree, vs_span span, uint32_t tag)
{
    tagged *record = at_node(vs_tree_find(tree, span.address));
    if (record)
        remove_span(h, tree, record);
    record = vs_slab_take(&h->records);
    h->pickler->out->failed |= !record;
    if (record) {
        *record = (tagged){.node.key = span.address, .size = span.size, .tag = tag};
        vs_tree_insert(tree, &record->node);
    }
}

/* Entries */

static void open_entry(history *h, const char *action)
{
    enum {
        BATCH = 1000
    };
    if (++h->entry_count % BATCH == 0)
        vs_pickle_flush_list(h->pickler);
    vs_pickle_open_dict(h->pickler);
    vs_pickle_put_text(h->pickler, "action", action);
}

static void close_entry(history *h, uint64_t size, uint32_t stream, uint32_t stack)
{
    vs_pickle_put_number(h->pickler, "size", size);
    vs_pickle_put_number(h->pickler, "stream", h->gpu->streams.items[stream]);
    if (h->gpu->times.count > 0) {
        uint64_t time = h->gpu->times.items[vs_min(h->event, h->gpu->times.count - 1)];
        vs_pickle_put_number(h->pickler, "time_us", time / 1000);
    }
    vs_pickle_put_stack(h->pickler, "frames", stack);
    vs_pickle_close_dict(h->pickler);
}

static void write_block(history *h, const char *action, uint32_t allocation)
{
    const vs_allocation *request = &h->gpu->allocations.items[allocation];
    open_entry(h, action);
    vs_pickle_put_number(h->pickler, "addr", h->result->placements.items[allocation].address);
    if (request->pool != 0)
        vs_pickle_put_pair(h->pickler, "pool_id", h->gpu->pools.items[request->pool].id);
    close_entry(h, request->size, request->stream, request->stack);
}

static void write_failure(history *h, const vs_pass *pass, const vs_allocation *request)
{
    uint64_t total = pass->capacity ? pass->capacity : h->gpu->facts[VS_FACT_TOTAL_MEMORY];
    open_entry(h, "oom");
    vs_pickle_put_number(h->pickler, "device_free", vs_subtract_saturating(total, h->held));
    close_entry(h, request->size, request->stream, request->stack);
}

/* Aliases */

static void follow_aliases(history *h)
{
    const vs_call_log *log = &h->result->aliases;
    for (; h->next_alias < log->count; h->next_alias++) {
        const vs_logged_call *call = &log->items[h->next_alias];
        if (call->event != VS_NONE && call->event > h->event)
            return;
        tagged *ended = at_node(vs_tree_find(&h->aliases, call->address));
        if (ended)
            remove_span(h, &h->aliases, ended);
        if (call->kind == VS_CALL_MAP)
            add_span(h, &h->aliases, (vs_span){call->address, call->size}, (uint32_t)h->next_alias);
    }
}

static void write_mapping(history *h, const char *action, vs_span span, uint32_t allocation)
{
    const vs_allocation *cause = &h->gpu->allocations.items[allocation];
    open_entry(h, action);
    vs_pickle_put_number(h->pickler, "addr", span.address);
    close_entry(h, span.size, cause->stream, cause->stack);
}

/* A snapshot knows no aliases, so a block at one lies outside every segment. But the final layout
 * must follow from the history: for a block that lasts, its memory is shown as moving there. */
static void move_to_alias(history *h, uint32_t allocation)
{
    vs_span rest = h->result->placements.items[allocation];
    const tagged *lasting = at_node(vs_tree_find(&h->lasting, rest.address));
    if (!lasting || lasting->tag != allocation)
        return;
    follow_aliases(h);
    for (const tagged *alias;
         rest.size > 0 && (alias = find_overlap(&h->aliases, (vs_span){rest.address, 1}));) {
        vs_span part = vs_span_common(rest, (vs_span){alias->node.key, alias->size});
        uint64_t source =
            h->result->aliases.items[alias->tag].source + (part.address - alias->node.key);
        write_mapping(h, "segment_unmap", (vs_span){source, part.size}, allocation);
        rest = vs_span_between(vs_span_end(part), vs_span_end(rest));
    }
    if (rest.address > lasting->node.key)
        write_mapping(h, "segment_map", vs_span_between(lasting->node.key, rest.address),
                      allocation);
}

static void list_lasting_blocks(history *h)
{
    VS_EACH (block, &h->result->layout.blocks) {
        if (h->result->aliases.count > 0 && block->allocation != VS_NONE)
            add_span(h, &h->lasting, (vs_span){block->info.address, block->info.size},
                     block->allocation);
    }
}

/* Frees */

static void complete(history *h, tagged *block)
{
    write_block(h, "free_completed", block->tag);
    remove_span(h, &h->pending, block);
}

/* A policy that waits completes frees before the trace does. That shows when it uses their memory.
 */
static void complete_within(history *h, vs_span span)
{
    for (tagged *block; (block = find_overlap(&h->pending, span));)
        complete(h, block);
}

static void complete_allocation(history *h, uint32_t allocation)
{
    uint64_t address = h->result->placements.items[allocation].address;
    tagged *block = at_node(vs_tree_find(&h->pending, address));
    if (block && block->tag == allocation)
        complete(h, block);
}

static void request_free(history *h, uint32_t allocation)
{
    write_block(h, "free_requested", allocation);
    add_span(h, &h->pending, h->result->placements.items[allocation], allocation);
}

/* Completes the frees that the final layout no longer shows as pending. */
static void complete_the_rest(history *h)
{
    VS_EACH (block, &h->result->layout.blocks) {
        tagged *waiting = at_node(vs_tree_find(&h->pending, block->info.address));
        if (waiting && block->allocation == waiting->tag)
            remove_span(h, &h->pending, waiting);
    }
    complete_within(h, (vs_span){0, UINT64_MAX});
}

/* Driver calls */

static bool takes_memory(const vs_logged_call *call)
{
    return call->kind == VS_CALL_ALLOCATE || call->kind == VS_CALL_MAP;
}

static void hold(history *h, vs_span span, uint32_t stream)
{
    for (tagged *stale; (stale = at_node(vs_tree_at_least(&h->segments, span.address))) &&
                        stale->node.key < vs_span_end(span);)
        remove_span(h, &h->segments, stale);
    add_span(h, &h->segments, span, stream);
    h->held += span.size;
}

/* `cause` is the request that the call was made for, or a zeroed one. */
static void write_call(history *h, const vs_logged_call *call, const vs_allocation *cause)
{
    static const char *const actions[] = {[VS_CALL_ALLOCATE] = "segment_alloc",
                                          [VS_CALL_FREE] = "segment_free",
                                          [VS_CALL_MAP] = "segment_map",
                                          [VS_CALL_UNMAP] = "segment_unmap"};
    if (call->kind >= VS_COUNT_OF(actions))
        return;
    vs_span span = {call->address, call->size};
    if (takes_memory(call)) {
        hold(h, span, cause->stream);
    } else {
        complete_within(h, span);
        h->held = vs_subtract_saturating(h->held, span.size);
    }
    if (call->event == VS_NONE)
        return;
    const tagged *segment = at_node(vs_tree_at_most(&h->segments, span.address));
    open_entry(h, actions[call->kind]);
    vs_pickle_put_number(h->pickler, "addr", span.address);
    close_entry(h, span.size, segment ? segment->tag : 0, cause->stack);
}

static void write_calls(history *h, size_t end, const vs_allocation *cause)
{
    for (; h->next_call < end; h->next_call++)
        write_call(h, &h->result->calls.items[h->next_call], cause);
}

/* Past the calls of `event`; with `growth_only`, past the last of them that took memory. */
static size_t end_of_calls(const history *h, uint32_t event, bool growth_only)
{
    const vs_logged_call *calls = h->result->calls.items;
    size_t end = h->next_call;
    for (size_t i = end; i < h->result->calls.count && calls[i].event == event; i++) {
        if (!growth_only || takes_memory(&calls[i]))
            end = i + 1;
    }
    return end;
}

/* Events */

static void write_request(history *h, const vs_pass *pass, const vs_event *event)
{
    const vs_allocation *request = &h->gpu->allocations.items[event->subject];
    vs_span placement = h->result->placements.items[event->subject];
    write_calls(h, end_of_calls(h, (uint32_t)h->event, placement.size > 0), request);
    if (placement.size == 0) {
        write_failure(h, pass, request);
        return;
    }
    complete_within(h, placement);
    move_to_alias(h, event->subject);
    write_block(h, "alloc", event->subject);
    if (event->kind == VS_EVENT_FAILED) {
        request_free(h, event->subject);
        complete_allocation(h, event->subject);
    }
}

static void write_event(history *h, const vs_pass *pass, const vs_event *event)
{
    if (vs_event_requests(event))
        write_request(h, pass, event);
    if (event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_REQUESTED)
        request_free(h, event->subject);
    if (event->kind == VS_EVENT_FREE || event->kind == VS_EVENT_FREE_COMPLETED)
        complete_allocation(h, event->subject);
    write_calls(h, end_of_calls(h, (uint32_t)h->event, false), &(vs_allocation){0});
}

/* The starting state gets no entries, as in a real snapshot begun mid-run. */
static void take_start(history *h, const vs_pass *pass)
{
    VS_EACH (segment, &h->gpu->initial_segments) {
        if (pass->adopt)
            hold(h, (vs_span){segment->address, segment->size}, segment->stream);
    }
    write_calls(h, end_of_calls(h, VS_NONE, false), &(vs_allocation){0});
    for (uint32_t i = 0; i < h->gpu->initial_blocks.count; i++) {
        if (h->gpu->initial_blocks.items[i].pending && h->result->placements.items[i].size > 0)
            add_span(h, &h->pending, h->result->placements.items[i], i);
    }
}

static bool built_start(const history *h)
{
    size_t count = h->gpu->initial_blocks.count;
    for (size_t i = 0; i < count; i++) {
        if (h->result->placements.items[i].size == 0)
            return false;
    }
    return true;
}

void vs_pickle_history(vs_pickler *pickler, const vs_pass *pass, const vs_pass_result *result)
{
    history h = {.pickler = pickler,
                 .gpu = pass->gpu,
                 .result = result,
                 .records = {.record_size = sizeof(tagged)}};
    take_start(&h, pass);
    list_lasting_blocks(&h);
    size_t end =
        vs_min(result->oom ? result->oom_event + 1 : result->events_done, pass->gpu->events.count);
    for (end = built_start(&h) ? end : 0; h.event < end; h.event++)
        write_event(&h, pass, &pass->gpu->events.items[h.event]);
    complete_the_rest(&h);
    vs_slab_clear(&h.records);
}
