#include "import/pickle/shape.h"

#include <string.h>

#include "base/arith.h"
#include "import/pickle/opcodes.h"

enum {
    LONGEST_SCALAR = 2 + UINT8_MAX + 1, /* a short string, memoized */
    LONGEST_FIELD = 10,                 /* but for a list of frames */
    MOST_FRAMES = 1000,                 /* that Python appends at once */
    MOST_SKIPS = 64,

    /* With this many bytes in sight, only a list of frames needs to look out for their end. */
    LOOKAHEAD = VS_FIELD_COUNT * (VS_LONGEST_GAP + LONGEST_FIELD) + 2 * LONGEST_SCALAR
};

/* Functions that take a cursor give false if they find something else than they read, and may then
 * leave `next` anywhere. */
typedef struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    const uint32_t *memo;
    size_t memo_count;
} cursor;

/* Values */

static inline bool skip_opcode(cursor *at, uint8_t opcode)
{
    if (*at->next != opcode)
        return false;
    at->next++;
    return true;
}

/* A number that is not negative. */
static VS_ALWAYS_INLINE bool read_number(cursor *at, uint64_t *number)
{
    const uint8_t *next = at->next;
    if (next[0] == LONG1) {
        size_t size = next[1];
        if (size == 0 || size > sizeof *number || next[1 + size] & 0x80)
            return false;
        *number = vs_uint64_at(next + 2) & UINT64_MAX >> (64 - 8 * size);
        at->next += 2 + size;
    } else if (next[0] == BININT1) {
        *number = next[1];
        at->next += 2;
    } else if (next[0] == BININT2) {
        *number = vs_uint32_at(next + 1) & UINT16_MAX;
        at->next += 3;
    } else if (next[0] == BININT && !(next[4] & 0x80)) {
        *number = vs_uint32_at(next + 1);
        at->next += 5;
    } else {
        return false;
    }
    return true;
}

/* An object from the memo. */
static inline bool read_reference(cursor *at, vs_value *value)
{
    const uint8_t *next = at->next;
    if (next[0] != LONG_BINGET && next[0] != BINGET)
        return false;
    size_t slot = next[0] == BINGET ? next[1] : vs_uint32_at(next + 1);
    if (slot >= at->memo_count || at->memo[slot] == 0)
        return false;
    *value = vs_memo_unpack(at->memo[slot], slot);
    at->next += next[0] == BINGET ? 2 : 5;
    return true;
}

static inline bool read_string_reference(cursor *at, vs_value *string)
{
    return read_reference(at, string) && string->tag == VS_VALUE_STRING;
}

/* Lists of frames. Python spells one as MARK, references and APPENDS, or as one reference and
 * APPEND. Those here are followed by SETITEMS. */

/* A list that has been read before. Its last byte and SETITEMS can also occur within a reference,
 * but what comes before them is then no known list. */
static inline bool read_known_list(const vs_shape_reader *shapes, cursor *at, uint32_t *stack)
{
    uint8_t closing = *at->next == MARK ? APPENDS : APPEND;
    const uint8_t *limit =
        at->next + vs_min((size_t)(at->end - at->next) - 1, shapes->longest_list);
    const uint8_t *end = at->next;
    do {
        end = memchr(end, closing, (size_t)(limit - end));
    } while (end && *++end != SETITEMS);
    uint32_t list =
        end ? vs_intern_find(&shapes->lists, at->next, (size_t)(end - at->next)) : VS_NONE;
    if (list == VS_NONE)
        return false;
    *stack = shapes->list_stacks.items[list];
    at->next = end;
    return true;
}

static bool read_new_list(vs_shape_reader *shapes, cursor *at, vs_stacks *stacks, uint32_t *stack)
{
    const uint8_t *start = at->next;
    bool has_mark = skip_opcode(at, MARK);
    uint32_t frames[MOST_FRAMES];
    size_t depth = 0;
    do {
        vs_value frame;
        if (depth == MOST_FRAMES || at->end - at->next < LONGEST_FIELD ||
            !read_reference(at, &frame) || frame.tag != VS_VALUE_FRAME)
            return false;
        frames[depth++] = (uint32_t)frame.id;
    } while (has_mark && *at->next != APPENDS);
    if (!skip_opcode(at, has_mark ? APPENDS : APPEND) || *at->next != SETITEMS)
        return false;

    size_t size = (size_t)(at->next - start);
    *stack = vs_stacks_add_stack(stacks, frames, depth);
    if (*stack >= VS_VALUE_ID_LIMIT || !VS_RESERVE(&shapes->list_stacks, 1))
        return false;
    if (vs_intern(&shapes->lists, start, size) == shapes->list_stacks.count)
        shapes->list_stacks.items[shapes->list_stacks.count++] = *stack;
    shapes->longest_list = vs_max(shapes->longest_list, size);
    return true;
}

/* The value of `frames`. Its origin is 0 if it is a new list. */
static inline bool read_frames(vs_shape_reader *shapes, cursor *at, vs_stacks *stacks,
                               vs_value *frames)
{
    if (!skip_opcode(at, EMPTY_LIST))
        return read_reference(at, frames);
    *frames = (vs_value){.tag = VS_VALUE_EMPTY_LIST};
    if (!skip_opcode(at, MEMOIZE))
        return false;
    if (*at->next == SETITEMS)
        return true;
    uint32_t stack;
    if (!read_known_list(shapes, at, &stack) && !read_new_list(shapes, at, stacks, &stack))
        return false;
    *frames = (vs_value){.tag = VS_VALUE_STACK, .id = stack};
    return true;
}

/* Learning a shape */

static bool set_gap(vs_gap *gap, const uint8_t *start, const uint8_t *end)
{
    gap->size = (size_t)(end - start);
    if (gap->size > VS_LONGEST_GAP)
        return false;
    for (size_t i = 0; 8 * i < gap->size; i++)
        gap->words[i] = vs_uint64_at(start + 8 * i);
    gap->last_mask = UINT64_MAX >> 8 * (-gap->size % 8);
    return true;
}

/* The MEMOIZE after a new object in a gap. */
static bool learn_object(vs_entry_shape *shape, cursor *at, vs_value object)
{
    if (shape->object_count == VS_MOST_GAP_OBJECTS || !skip_opcode(at, MEMOIZE))
        return false;
    shape->objects[shape->object_count++] = vs_memo_pack(object);
    return true;
}

static bool learn_pool(vs_entry_shape *shape, cursor *at, const vs_snapshot *snapshot)
{
    uint64_t id[2];
    vs_value pair;
    if (!read_number(at, &id[0]) || !read_number(at, &id[1]) || !skip_opcode(at, TUPLE2) ||
        !vs_value_pair(id[0], id[1], &pair))
        return false;
    uint32_t pool = vs_intern_find(&snapshot->names.pool_ids, id, sizeof id);
    shape->pool = (uint16_t)pool;
    return pool != VS_NONE && learn_object(shape, at, pair);
}

/* A value that no trace keeps, such as that of `compile_context`. */
static bool learn_unused(vs_entry_shape *shape, cursor *at, const vs_snapshot *snapshot)
{
    uint64_t number;
    vs_value string;
    if (!skip_opcode(at, SHORT_BINUNICODE))
        return skip_opcode(at, NONE) || read_number(at, &number) ||
               read_string_reference(at, &string);
    size_t size = *at->next++;
    string = (vs_value){.tag = VS_VALUE_STRING,
                        .id = vs_intern_find(&snapshot->stacks.strings, at->next, size)};
    at->next += size;
    return string.id < VS_VALUE_ID_LIMIT && learn_object(shape, at, string);
}

static const vs_word FIELD_KEYS[] = {VS_KEY_ACTION, VS_KEY_ADDR, VS_KEY_SIZE, VS_KEY_STREAM,
                                     VS_KEY_TIME};

/* Skips the items in front of the next field, and its key. `*key` is 0 at the end of the items. */
static bool learn_gap(vs_entry_shape *shape, cursor *at, const vs_snapshot *snapshot, uint64_t *key)
{
    const uint8_t *start = at->next;
    for (*key = 0; *at->next != SETITEMS;) {
        vs_value name;
        if (at->next - start > VS_LONGEST_GAP || !read_string_reference(at, &name))
            return false;
        bool is_known = name.id < VS_KEY_END;
        shape->keys |= is_known ? UINT64_C(1) << name.id : 0;
        if (is_known && name.id != VS_KEY_POOL && name.id != VS_KEY_COMPILE_CONTEXT &&
            name.id != VS_KEY_USER_METADATA) {
            *key = name.id;
            return *key != 0;
        }
        if (!(name.id == VS_KEY_POOL ? learn_pool : learn_unused)(shape, at, snapshot))
            return false;
    }
    return true;
}

static bool skip_field(cursor *at, vs_shape_field field)
{
    vs_value action;
    uint64_t number;
    return field == VS_FIELD_ACTION ? read_reference(at, &action) : read_number(at, &number);
}

static bool learn_shape(vs_entry_shape *shape, cursor at, const vs_snapshot *snapshot)
{
    const uint8_t *start = at.next;
    uint64_t key = 0;
    shape->keys = shape->object_count = 0;
    shape->pool = VS_UNKNOWN_POOL;
    if (!skip_opcode(&at, EMPTY_DICT) || !skip_opcode(&at, MEMOIZE) || !skip_opcode(&at, MARK) ||
        !learn_gap(shape, &at, snapshot, &key))
        return false;
    vs_shape_field field = 0;
    for (; field < VS_FIELD_FRAMES && key == FIELD_KEYS[field]; field++) {
        if (!set_gap(&shape->gaps[field], start, at.next) || !skip_field(&at, field))
            return false;
        start = at.next;
        if (!learn_gap(shape, &at, snapshot, &key))
            return false;
    }
    shape->has_time = field > VS_FIELD_TIME;
    shape->has_frames = key == VS_KEY_FRAMES;
    return field > VS_FIELD_STREAM && (shape->has_frames || key == 0) &&
           set_gap(&shape->gaps[VS_FIELD_FRAMES], start, at.next);
}

static bool learn_next_shape(vs_shape_reader *shapes, const vs_reader *reader, const vs_memo *memo,
                             const vs_snapshot *snapshot)
{
    if (vs_reader_available(reader) < LOOKAHEAD || *reader->next != EMPTY_DICT)
        return false;
    cursor at = {reader->next, reader->end, memo->items, memo->count};
    shapes->has_shape = learn_shape(&shapes->shape, at, snapshot);
    return shapes->has_shape;
}

/* Reading by a shape */

static inline bool skip_gap(cursor *at, const vs_gap *gap)
{
    const uint8_t *next = at->next;
    const uint64_t *word = gap->words;
    at->next += gap->size;
    for (; at->next - next > 8; next += 8) {
        if (vs_uint64_at(next) != *word++)
            return false;
    }
    return at->next == next || ((vs_uint64_at(next) ^ *word) & gap->last_mask) == 0;
}

/* All fields but the frames. Failures and markers have other fields, and are rare. */
static inline bool read_scalars(const vs_entry_shape *shape, cursor *at,
                                const vs_snapshot *snapshot, vs_entry *entry)
{
    const vs_gap *gaps = shape->gaps;
    vs_value name;
    uint64_t address;
    uint64_t size;
    uint64_t handle;
    uint64_t time = 0;
    if (!skip_gap(at, &gaps[VS_FIELD_ACTION]) || !read_string_reference(at, &name) ||
        !skip_gap(at, &gaps[VS_FIELD_ADDR]) || !read_number(at, &address) ||
        !skip_gap(at, &gaps[VS_FIELD_SIZE]) || !read_number(at, &size) ||
        !skip_gap(at, &gaps[VS_FIELD_STREAM]) || !read_number(at, &handle) ||
        (shape->has_time && (!skip_gap(at, &gaps[VS_FIELD_TIME]) || !read_number(at, &time))))
        return false;
    vs_action action = vs_action_named(name);
    uint32_t stream = handle ? vs_map_get(&snapshot->names.stream_by_handle, handle) : 0;
    *entry = (vs_entry){.address = address,
                        .size = size,
                        .time_us = time & VS_TIME_MASK,
                        .action = action & VS_ACTION_MASK,
                        .stream = (uint16_t)stream,
                        .pool = shape->pool};
    return action < VS_ACTION_OOM && size < VS_SIZE_LIMIT && stream != VS_NONE;
}

/* Reads entries for as long as they have the shape, and the arrays have room: it is for the machine
 * to grow those, and to refuse what passes a limit. */
static size_t read_entries(vs_shape_reader *shapes, vs_reader *reader, vs_memo *memo,
                           vs_snapshot *snapshot, vs_value *values, size_t most)
{
    const vs_entry_shape *shape = &shapes->shape;
    size_t first = snapshot->entries.count;
    size_t slots = vs_min(memo->capacity, VS_MEMO_LIMIT) - memo->count;
    most = vs_min(most, slots / (VS_MOST_GAP_OBJECTS + 2));
    most = vs_min(most, vs_min(snapshot->entries.capacity, VS_VALUE_ID_LIMIT) - first);

    cursor at = {reader->next, reader->end, memo->items, memo->count};
    size_t count = 0;
    for (; count < most && at.end - at.next >= LOOKAHEAD; count++) {
        vs_entry *entry = &snapshot->entries.items[first + count];
        vs_value frames = {0};
        if (!read_scalars(shape, &at, snapshot, entry) ||
            !skip_gap(&at, &shape->gaps[VS_FIELD_FRAMES]) ||
            (shape->has_frames && !read_frames(shapes, &at, &snapshot->stacks, &frames)) ||
            !skip_opcode(&at, SETITEMS))
            break;
        entry->stack = frames.tag == VS_VALUE_STACK ? (uint32_t)frames.id : VS_EMPTY;

        uint32_t *slot = memo->items + at.memo_count;
        slot[0] = vs_memo_pack((vs_value){.tag = VS_VALUE_ENTRY, .id = first + count});
        values[count] = vs_memo_unpack(slot[0], at.memo_count);
        memcpy(slot + 1, shape->objects, sizeof shape->objects);
        slot[1 + shape->object_count] = vs_memo_pack(frames);
        at.memo_count += 1 + shape->object_count + (shape->has_frames && frames.origin == 0);
        reader->next = at.next;
    }
    memo->count = at.memo_count;
    snapshot->entries.count += count;
    snapshot->entry_keys |= count ? shape->keys : 0;
    return count;
}

size_t vs_read_shaped_entries(vs_shape_reader *shapes, vs_reader *reader, vs_memo *memo,
                              vs_snapshot *snapshot, vs_value *values, size_t most)
{
    if (shapes->skips > 0) {
        shapes->skips--;
        return 0;
    }
    size_t count =
        shapes->has_shape ? read_entries(shapes, reader, memo, snapshot, values, most) : 0;
    while (count < most && learn_next_shape(shapes, reader, memo, snapshot)) {
        size_t more = read_entries(shapes, reader, memo, snapshot, values + count, most - count);
        if (more == 0)
            break;
        count += more;
    }
    shapes->misses = count ? 0 : shapes->misses + 1;
    shapes->skips = vs_min(shapes->misses / 8, MOST_SKIPS);
    return count;
}

void vs_shape_reader_clear(vs_shape_reader *shapes)
{
    vs_interner_clear(&shapes->lists);
    free(shapes->list_stacks.items);
    *shapes = (vs_shape_reader){0};
}
