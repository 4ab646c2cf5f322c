/* Frees that wait on another stream. The trace says when each event completes; PyTorch notices only
 * when it next polls, at the start of a request, or when a flush waits. */
#include "torch/torch.h"

/* The stamp of a pending block whose event has completed. */
#define EVENT_DONE UINT64_MAX

/* PyTorch takes up a free made inside a scope only at its next poll or flush. Until then the
 * block's node has this for a tie-break. */
#define DELAYED 1

/* Added to the ticket of a delayed block that still waits, to keep it behind all others. */
#define LAST_IN_LINE (UINT64_C(1) << 63)

static void enqueue(vs_torch *torch, vs_tree *queue, vs_block *block, bool delayed)
{
    uint64_t place = delayed && queue == &torch->waiting ? LAST_IN_LINE : 0;
    block->node = (vs_node){.key = place + torch->next_ticket++, .tie = delayed ? DELAYED : 0};
    vs_tree_insert(queue, &block->node);
}

static void record_delayed_events(vs_torch *torch)
{
    for (vs_node *node; (node = vs_tree_at_least(&torch->waiting, LAST_IN_LINE));) {
        vs_tree_remove(&torch->waiting, node);
        enqueue(torch, &torch->waiting, vs_block_of(node), false);
    }
}

static void finish(vs_torch *torch, vs_tree *queue, vs_node *node)
{
    vs_tree_remove(queue, node);
    (void)vs_torch_free(torch, (vs_handle){.pointer = vs_block_of(node)}, 0);
}

vs_status vs_torch_defer_free(void *state, vs_handle handle, vs_stream user, vs_event_id event)
{
    (void)user;
    vs_torch *torch = state;
    vs_block *block = handle.pointer;
    block->state = VS_BLOCK_PENDING;
    block->stamp = event;
    torch->worth_polling |= torch->blocking_scopes > 0;
    enqueue(torch, &torch->waiting, block, torch->blocking_scopes > 0);
    return VS_OK;
}

/* With a single queue the block keeps its place, behind any event that is still unfinished. */
vs_status vs_torch_complete_free(void *state, vs_handle handle)
{
    vs_torch *torch = state;
    vs_block *block = handle.pointer;
    block->stamp = EVENT_DONE;
    torch->worth_polling = true;
    if (vs_torch_has(torch, VS_TORCH_QUEUE_PER_STREAM)) {
        vs_tree_remove(&torch->waiting, &block->node);
        enqueue(torch, &torch->finished, block, block->node.tie == DELAYED);
    }
    return VS_OK;
}

static void drain_done(vs_torch *torch, vs_tree *queue)
{
    for (vs_node *node = vs_tree_first(queue); node && vs_block_of(node)->stamp == EVENT_DONE;
         node = vs_tree_first(queue))
        finish(torch, queue, node);
}

void vs_torch_poll(vs_torch *torch)
{
    if (torch->blocking_scopes > 0)
        return;
    torch->worth_polling = false;
    record_delayed_events(torch);
    drain_done(torch, &torch->finished);
    drain_done(torch, &torch->waiting);
}

static bool is_in_pool(const vs_node *node, vs_pool pool)
{
    return pool == 0 || vs_block_of(node)->segment->info.pool == pool;
}

static void drain_pool(vs_torch *torch, vs_tree *queue, vs_pool pool)
{
    vs_node *next = vs_tree_first(queue);
    while (next) {
        vs_node *node = next;
        next = vs_tree_next(node);
        bool is_due = queue == &torch->finished && node->tie == DELAYED;
        if (is_due || is_in_pool(node, pool))
            finish(torch, queue, node);
    }
}

vs_status vs_torch_wait(vs_torch *torch, vs_pool pool)
{
    torch->events.count = 0;
    for (vs_node *node = vs_tree_first(&torch->waiting); node; node = vs_tree_next(node)) {
        uint64_t event = vs_block_of(node)->stamp;
        if (event != EVENT_DONE && is_in_pool(node, pool) &&
            !VS_PUSH(&torch->events, (vs_event_id)event))
            return vs_torch_no_memory(torch);
    }
    vs_device *device = torch->config.device;
    VS_TRY(device->wait(device, torch->events.items, torch->events.count));
    drain_pool(torch, &torch->finished, pool);
    drain_pool(torch, &torch->waiting, pool);
    return VS_OK;
}
