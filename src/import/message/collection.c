#include "import/message/collection.h"

#include "base/array.h"

enum {
    MOST_GPUS = 1024
};

static int worth(const vs_message *message)
{
    if (message->form >= VS_MESSAGE_SUMMARY)
        return message->ooms != VS_UNSTATED && message->ooms > 0 ? 2 : 0;
    bool is_whole = message->allocated != VS_UNSTATED || message->request == VS_SIZE_LIMIT ||
                    message->form == VS_MESSAGE_REJECTION;
    return is_whole ? 3 : 1;
}

/* A copy may have been cut short, but not before these. */
static bool is_same(const vs_message *a, const vs_message *b)
{
    return a->gpu == b->gpu && a->request == b->request && a->total == b->total &&
           a->free == b->free && a->allocated == b->allocated &&
           (a->cached == b->cached || a->cached == VS_UNSTATED || b->cached == VS_UNSTATED);
}

/* A handler often logs the error, and a server passes it on, with no traceback or with its own. */
static void merge(vs_message *kept, const vs_message *copy)
{
    if ((kept->cached == VS_UNSTATED && copy->cached != VS_UNSTATED) ||
        (!*kept->file && !kept->phase && (*copy->file || copy->phase) &&
         copy->cached == kept->cached)) {
        uint64_t earlier = kept->earlier;
        *kept = *copy;
        kept->earlier = earlier;
    }
}

bool vs_collect_message(vs_collection *collection, const vs_message *message)
{
    vs_log *log = &collection->log;
    if ((message->gpu != VS_UNSTATED && message->gpu >= MOST_GPUS) ||
        (log->count && worth(message) < worth(log->items)))
        return true;
    if (log->count && worth(message) > worth(log->items)) {
        log->count = 0;
        vs_map_clear(&collection->places);
    }
    uint64_t key = (message->rank + 1) * (MOST_GPUS + 1) + (message->gpu + 1);
    uint32_t index = vs_map_get(&collection->places, key);
    if (index == VS_NONE)
        return vs_map_put(&collection->places, key, (uint32_t)log->count) && VS_PUSH(log, *message);
    vs_message *kept = &log->items[index];
    if (is_same(kept, message)) {
        merge(kept, message);
        return true;
    }
    uint64_t earlier = kept->earlier + 1;
    *kept = *message;
    kept->earlier = earlier;
    return true;
}

static bool is_echo(const vs_log *log, const vs_message *message)
{
    for (size_t i = 0; message->rank == VS_UNSTATED && i < log->count; i++) {
        if (log->items[i].rank != VS_UNSTATED && is_same(&log->items[i], message))
            return true;
    }
    return false;
}

void vs_drop_echoes(vs_log *log)
{
    size_t kept = 0;
    VS_EACH (message, log) {
        if (!is_echo(log, message))
            log->items[kept++] = *message;
    }
    log->count = kept;
}
