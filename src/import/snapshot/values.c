#include "import/snapshot/values.h"

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"

static const char *const WORDS[] = {
    "",
    "action",
    "addr",
    "size",
    "stream",
    "time_us",
    "frames",
    "forward_frames",
    "pool_id",
    "device_free",
    "compile_context",
    "user_metadata",
    "filename",
    "line",
    "name",
    "segments",
    "alloc",
    "free_requested",
    "free_completed",
    "segment_alloc",
    "segment_free",
    "segment_map",
    "segment_unmap",
    "oom",
};

_Static_assert(VS_COUNT_OF(WORDS) == VS_FIRST_ACTION + VS_ACTION_OTHER,
               "every word needs its text");

enum {
    VALUES_PER_CONTAINER = 2 /* that take about as much memory as an empty one */
};

/* The known keys of one dict. */
typedef struct fields {
    uint64_t present;
    const vs_value *values[VS_KEY_END]; /* valid where present */
} fields;

vs_status vs_snapshot_init(vs_snapshot *snapshot, vs_error *error)
{
    *snapshot = (vs_snapshot){.error = error};
    if (!vs_stacks_init(&snapshot->stacks))
        return vs_fail_no_memory(error);
    for (size_t i = 0; i < VS_COUNT_OF(WORDS); i++) {
        if (vs_stacks_add_string(&snapshot->stacks, WORDS[i], strlen(WORDS[i])) == VS_NONE)
            return vs_fail_no_memory(error);
    }
    return vs_gpu_init(&snapshot->names, error);
}

void vs_snapshot_clear(vs_snapshot *snapshot)
{
    VS_EACH (container, &snapshot->containers)
        free(container->values.items);
    free(snapshot->containers.items);
    free(snapshot->entries.items);
    free(snapshot->frames.items);
    vs_map_clear(&snapshot->frames_by_line);
    vs_gpu_clear(&snapshot->names);
    vs_stacks_clear(&snapshot->stacks);
    *snapshot = (vs_snapshot){0};
}

static vs_status reject(const vs_snapshot *snapshot, const char *what)
{
    return vs_fail(snapshot->error, VS_BAD_INPUT, "%s", what);
}

static vs_status become(const vs_snapshot *snapshot, vs_value *value, vs_value_tag tag, size_t id)
{
    if (id == VS_NONE)
        return vs_fail_no_memory(snapshot->error);
    if (id >= VS_VALUE_ID_LIMIT)
        return vs_fail(snapshot->error, VS_BAD_INPUT, "it has more than the limit of %s objects",
                       VS_COUNT(VS_VALUE_ID_LIMIT));
    value->tag = tag;
    value->id = id;
    return VS_OK;
}

vs_status vs_snapshot_string(vs_snapshot *snapshot, const char *text, size_t size, vs_value *value)
{
    return become(snapshot, value, VS_VALUE_STRING,
                  vs_stacks_add_string(&snapshot->stacks, text, size));
}

/* Generic containers */

static vs_status count_values(vs_snapshot *snapshot, size_t count)
{
    snapshot->value_count += count;
    if (snapshot->value_count <= VS_TREE_LIMIT + VS_TREE_VALUES_PER_ENTRY * snapshot->entries.count)
        return VS_OK;
    return vs_fail(snapshot->error, VS_BAD_INPUT,
                   "it has more than the limit of %s values besides trace entries",
                   VS_COUNT(VS_TREE_LIMIT));
}

static vs_status make_container(vs_snapshot *snapshot, vs_value *value, vs_value_tag tag)
{
    VS_TRY(count_values(snapshot, VALUES_PER_CONTAINER));
    if (!VS_PUSH(&snapshot->containers, (vs_container){0}))
        return vs_fail_no_memory(snapshot->error);
    return become(snapshot, value, tag, snapshot->containers.count - 1);
}

static vs_status add_values(vs_snapshot *snapshot, vs_container *container, const vs_value *items,
                            size_t count)
{
    VS_TRY(count_values(snapshot, count));
    if (!VS_RESERVE(&container->values, container->entry_count + count))
        return vs_fail_no_memory(snapshot->error);
    for (; container->entry_count > 0; container->entry_count--)
        container->values.items[container->values.count++] =
            (vs_value){.tag = VS_VALUE_ENTRY, .id = container->first_entry++};
    for (size_t i = 0; i < count; i++)
        container->values.items[container->values.count++] = items[i];
    return VS_OK;
}

/* Lists */

static bool continues_entries(const vs_container *list, const vs_value *items, size_t count)
{
    size_t expected = list->entry_count ? list->first_entry + list->entry_count : items[0].id;
    for (size_t i = 0; i < count; i++) {
        if (items[i].tag != VS_VALUE_ENTRY || items[i].id != expected + i)
            return false;
    }
    return list->values.count == 0;
}

static vs_status widen_pair(vs_snapshot *snapshot, vs_value *pair)
{
    vs_value items[] = {vs_snapshot_item(snapshot, *pair, 0), vs_snapshot_item(snapshot, *pair, 1)};
    VS_TRY(make_container(snapshot, pair, VS_VALUE_LIST));
    return add_values(snapshot, &VS_LAST(&snapshot->containers), items, 2);
}

/* Anything in a list of frames that is not a frame is left out. */
static vs_status extend_stack(vs_snapshot *snapshot, vs_value *list, const vs_value *items,
                              size_t count)
{
    uint32_t old = list->tag == VS_VALUE_STACK ? (uint32_t)list->id : VS_EMPTY;
    size_t depth = vs_stacks_depth(&snapshot->stacks, old);
    if (depth + count > VS_STACK_LIMIT)
        return vs_fail(snapshot->error, VS_BAD_INPUT,
                       "a stack has more than the limit of %s frames", VS_COUNT(VS_STACK_LIMIT));
    if (!VS_RESERVE(&snapshot->frames, depth + count))
        return vs_fail_no_memory(snapshot->error);
    uint32_t *frames = snapshot->frames.items;
    if (depth)
        memcpy(frames, vs_interned_bytes(&snapshot->stacks.stacks, old), depth * sizeof *frames);
    for (size_t i = 0; i < count; i++) {
        if (items[i].tag == VS_VALUE_FRAME) {
            frames[depth++] = (uint32_t)items[i].id;
        } else if (vs_is_traceback_line(snapshot, items[i])) {
            frames[depth] = vs_traceback_frame(snapshot, items[i]);
            if (frames[depth++] == VS_NONE)
                return vs_fail_no_memory(snapshot->error);
        }
    }
    return become(snapshot, list, VS_VALUE_STACK,
                  vs_stacks_add_stack(&snapshot->stacks, frames, depth));
}

vs_status vs_snapshot_append(vs_snapshot *snapshot, vs_value *list, const vs_value *items,
                             size_t count)
{
    if (count == 0)
        return VS_OK;
    if (list->tag == VS_VALUE_STACK ||
        (list->tag == VS_VALUE_EMPTY_LIST &&
         (items[0].tag == VS_VALUE_FRAME || vs_is_traceback_line(snapshot, items[0]))))
        return extend_stack(snapshot, list, items, count);
    if (list->tag == VS_VALUE_EMPTY_LIST && count == 2 && items[0].tag == VS_VALUE_INTEGER &&
        items[1].tag == VS_VALUE_INTEGER && vs_value_pair(items[0].id, items[1].id, list))
        return VS_OK;
    if (list->tag == VS_VALUE_PAIR)
        VS_TRY(widen_pair(snapshot, list));
    if (list->tag == VS_VALUE_EMPTY_LIST)
        VS_TRY(make_container(snapshot, list, VS_VALUE_LIST));
    if (list->tag != VS_VALUE_LIST)
        return reject(snapshot, "it appends to something that is not a list");

    vs_container *container = &snapshot->containers.items[list->id];
    if (!continues_entries(container, items, count))
        return add_values(snapshot, container, items, count);
    if (container->entry_count == 0)
        container->first_entry = items[0].id;
    container->entry_count += count;
    return VS_OK;
}

/* Dicts */

static inline vs_value field(const fields *dict, vs_word key)
{
    return dict->present >> key & 1 ? *dict->values[key] : (vs_value){0};
}

static vs_status make_frame(vs_snapshot *snapshot, const fields *dict, vs_value *value)
{
    uint64_t line = 0;
    (void)vs_value_number(field(dict, VS_KEY_LINE), &line);
    vs_value name = field(dict, VS_KEY_NAME);
    vs_frame frame = {.file = (uint32_t)field(dict, VS_KEY_FILENAME).id,
                      .function = name.tag == VS_VALUE_STRING ? (uint32_t)name.id : VS_EMPTY,
                      .line = (uint32_t)vs_min(line, UINT32_MAX)};
    return become(snapshot, value, VS_VALUE_FRAME, vs_stacks_add_frame(&snapshot->stacks, frame));
}

static vs_status read_extent(const vs_snapshot *snapshot, const fields *dict, vs_entry *entry)
{
    bool has_size = vs_value_number(field(dict, VS_KEY_SIZE), &entry->size);
    if (entry->action == VS_ACTION_OOM) {
        if (!vs_value_number(field(dict, VS_KEY_DEVICE_FREE), &entry->address))
            entry->address = 0;
    } else if (!vs_value_number(field(dict, VS_KEY_ADDR), &entry->address)) {
        return reject(snapshot, "a trace entry has no valid `addr`");
    }
    if (!has_size || entry->size >= VS_SIZE_LIMIT)
        return reject(snapshot, "a trace entry has no valid `size`");
    return VS_OK;
}

static vs_status make_entry(vs_snapshot *snapshot, const fields *dict, vs_value *value)
{
    uint64_t time = 0;
    uint64_t handle = 0;
    (void)vs_value_number(field(dict, VS_KEY_TIME), &time);
    (void)vs_value_number(field(dict, VS_KEY_STREAM), &handle);
    vs_entry entry = {.time_us = time & VS_TIME_MASK,
                      .action = vs_action_named(field(dict, VS_KEY_ACTION)) & VS_ACTION_MASK,
                      .stack = vs_snapshot_stack(snapshot, field(dict, VS_KEY_FRAMES),
                                                 field(dict, VS_KEY_FORWARD_FRAMES))};
    if (entry.stack == VS_NONE)
        return vs_fail_no_memory(snapshot->error);
    if (entry.action != VS_ACTION_OTHER)
        VS_TRY(read_extent(snapshot, dict, &entry));
    if (handle != 0)
        VS_TRY(vs_gpu_stream(&snapshot->names, handle, &entry.stream, snapshot->error));
    VS_TRY(vs_snapshot_pool(snapshot, field(dict, VS_KEY_POOL), &entry.pool));

    snapshot->entry_keys |= dict->present;
    if (!VS_PUSH(&snapshot->entries, entry))
        return vs_fail_no_memory(snapshot->error);
    return become(snapshot, value, VS_VALUE_ENTRY, snapshot->entries.count - 1);
}

vs_status vs_snapshot_set_items(vs_snapshot *snapshot, vs_value *dict, const vs_value *items,
                                size_t count)
{
    if (count % 2 != 0)
        return reject(snapshot, "a key has no value");
    if (dict->tag == VS_VALUE_EMPTY_DICT) {
        fields known;
        known.present = 0;
        for (size_t i = 0; i < count; i += 2) {
            if (items[i].tag == VS_VALUE_STRING && items[i].id < VS_KEY_END) {
                known.present |= UINT64_C(1) << items[i].id;
                known.values[items[i].id] = &items[i + 1];
            }
        }
        /* Users add keys of their own to the outermost dict. */
        bool is_root = known.present >> VS_KEY_SEGMENTS & 1;
        if (!is_root && field(&known, VS_KEY_ACTION).tag == VS_VALUE_STRING)
            return make_entry(snapshot, &known, dict);
        if (!is_root && field(&known, VS_KEY_FILENAME).tag == VS_VALUE_STRING)
            return make_frame(snapshot, &known, dict);
        VS_TRY(make_container(snapshot, dict, VS_VALUE_DICT));
    }
    if (dict->tag != VS_VALUE_DICT)
        return reject(snapshot, "it sets items of something that is not a dict");
    return add_values(snapshot, &snapshot->containers.items[dict->id], items, count);
}

/* Reading */

size_t vs_snapshot_length(const vs_snapshot *snapshot, vs_value value)
{
    if (value.tag == VS_VALUE_PAIR)
        return 2;
    if (value.tag != VS_VALUE_LIST && value.tag != VS_VALUE_DICT)
        return 0;
    const vs_container *container = &snapshot->containers.items[value.id];
    return value.tag == VS_VALUE_DICT ? container->values.count / 2
                                      : container->values.count + container->entry_count;
}

vs_value vs_snapshot_item(const vs_snapshot *snapshot, vs_value list, size_t index)
{
    if (list.tag == VS_VALUE_PAIR && index < 2)
        return (vs_value){.tag = VS_VALUE_INTEGER,
                          .id = index == 0 ? list.id >> VS_PAIR_BITS
                                           : list.id % (1U << VS_PAIR_BITS)};
    if (list.tag != VS_VALUE_LIST || index >= vs_snapshot_length(snapshot, list))
        return (vs_value){0};
    const vs_container *container = &snapshot->containers.items[list.id];
    if (container->entry_count)
        return (vs_value){.tag = VS_VALUE_ENTRY, .id = container->first_entry + index};
    return container->values.items[index];
}

vs_value vs_snapshot_key(const vs_snapshot *snapshot, vs_value dict, size_t index)
{
    if (dict.tag != VS_VALUE_DICT || index >= vs_snapshot_length(snapshot, dict))
        return (vs_value){0};
    return snapshot->containers.items[dict.id].values.items[2 * index];
}

vs_value vs_snapshot_get(const vs_snapshot *snapshot, vs_value dict, const char *key)
{
    if (dict.tag != VS_VALUE_DICT)
        return (vs_value){0};
    uint32_t wanted = vs_intern_find(&snapshot->stacks.strings, key, strlen(key));
    const vs_container *container = &snapshot->containers.items[dict.id];
    for (size_t i = container->values.count; i >= 2; i -= 2) {
        const vs_value *pair = &container->values.items[i - 2];
        if (pair->tag == VS_VALUE_STRING && pair->id == wanted)
            return pair[1];
    }
    return (vs_value){0};
}

const char *vs_snapshot_text(const vs_snapshot *snapshot, vs_value value, const char *fallback)
{
    if (value.tag != VS_VALUE_STRING)
        return fallback;
    return vs_stacks_string(&snapshot->stacks, (uint32_t)value.id);
}

/* A tool that went through doubles may have written 512.0. */
bool vs_value_number(vs_value value, uint64_t *number)
{
    if (value.tag == VS_VALUE_REAL && value.real >= 0 && value.real < 0x1p53 &&
        value.real == (double)(int64_t)value.real)
        value = (vs_value){.tag = VS_VALUE_INTEGER, .integer = (int64_t)value.real};
    if (value.tag != VS_VALUE_INTEGER || value.integer < 0)
        return false;
    *number = (uint64_t)value.integer;
    return true;
}

vs_status vs_snapshot_pool(vs_snapshot *snapshot, vs_value pair, uint16_t *pool)
{
    uint64_t id[2];
    *pool = VS_UNKNOWN_POOL;
    if (pair.tag == VS_VALUE_ABSENT ||
        !vs_value_number(vs_snapshot_item(snapshot, pair, 0), &id[0]) ||
        !vs_value_number(vs_snapshot_item(snapshot, pair, 1), &id[1]))
        return VS_OK;
    return vs_gpu_pool(&snapshot->names, id, pool, snapshot->error);
}

vs_status vs_snapshot_check_sharing(const vs_snapshot *snapshot, vs_value segments, vs_value traces)
{
    uint64_t listed = 0;
    for (size_t i = 0; i < vs_snapshot_length(snapshot, traces); i++)
        listed += vs_snapshot_length(snapshot, vs_snapshot_item(snapshot, traces, i));
    for (size_t i = 0; i < vs_snapshot_length(snapshot, segments); i++) {
        vs_value segment = vs_snapshot_item(snapshot, segments, i);
        listed += vs_snapshot_length(snapshot, vs_snapshot_get(snapshot, segment, "blocks"));
    }
    if (listed <= snapshot->entries.count + snapshot->value_count + VS_SHARED_LIMIT)
        return VS_OK;
    return vs_fail(snapshot->error, VS_BAD_INPUT,
                   "its GPUs or segments share lists, which repeats more than the limit of %s "
                   "entries and blocks; PyTorch gives each a list of its own",
                   VS_COUNT(VS_SHARED_LIMIT));
}

bool vs_snapshot_saw(const vs_snapshot *snapshot, const char *key)
{
    uint32_t word = vs_intern_find(&snapshot->stacks.strings, key, strlen(key));
    return word < VS_KEY_END && snapshot->entry_keys >> word & 1;
}
