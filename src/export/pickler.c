#include "export/pickler.h"

#include <string.h>

#include "base/arith.h"

enum {
    MARK = '(',
    STOP = '.',
    BININT = 'J',
    BININT1 = 'K',
    BININT2 = 'M',
    BINUNICODE = 'X',
    EMPTY_LIST = ']',
    APPENDS = 'e',
    BINGET = 'h',
    LONG_BINGET = 'j',
    LONG_BINPUT = 'r',
    SETITEMS = 'u',
    EMPTY_DICT = '}',
    PROTO = 0x80,
    TUPLE2 = 0x86,
    NEWTRUE = 0x88,
    NEWFALSE = 0x89,
    LONG1 = 0x8a
};

typedef enum memo_kind {
    MEMO_TEXT,
    MEMO_FRAME,
    MEMO_STACK
} memo_kind;

/* A byte, then `value` in `width` little-endian bytes. */
static void emit(vs_pickler *pickler, unsigned first, uint64_t value, size_t width)
{
    uint8_t bytes[10] = {(uint8_t)first};
    for (size_t i = 1; i <= width; i++, value >>= 8)
        bytes[i] = (uint8_t)value;
    vs_buffer_append(pickler->out, bytes, 1 + width);
}

static void opcode(vs_pickler *pickler, unsigned code)
{
    emit(pickler, code, 0, 0);
}

static uint64_t memo_key(memo_kind kind, uint32_t id)
{
    return (uint64_t)kind << 32 | id;
}

/* Refers to the value if it was written before. */
static bool recall(vs_pickler *pickler, memo_kind kind, uint32_t id)
{
    uint32_t slot = vs_map_get(&pickler->memo, memo_key(kind, id));
    if (slot <= UINT8_MAX)
        emit(pickler, BINGET, slot, 1);
    else if (slot != VS_NONE)
        emit(pickler, LONG_BINGET, slot, 4);
    return slot != VS_NONE;
}

static void memoize(vs_pickler *pickler, memo_kind kind, uint32_t id)
{
    uint32_t slot = (uint32_t)pickler->memo.count;
    pickler->out->failed |= !vs_map_put(&pickler->memo, memo_key(kind, id), slot);
    emit(pickler, LONG_BINPUT, slot, 4);
}

void vs_pickle_start(vs_pickler *pickler)
{
    emit(pickler, PROTO, 2, 1);
}

void vs_pickle_finish(vs_pickler *pickler)
{
    opcode(pickler, STOP);
    vs_interner_clear(&pickler->texts);
    vs_map_clear(&pickler->text_by_string);
    vs_map_clear(&pickler->memo);
}

void vs_pickle_open_dict(vs_pickler *pickler)
{
    opcode(pickler, EMPTY_DICT);
    opcode(pickler, MARK);
}

void vs_pickle_close_dict(vs_pickler *pickler)
{
    opcode(pickler, SETITEMS);
}

void vs_pickle_open_list(vs_pickler *pickler)
{
    opcode(pickler, EMPTY_LIST);
    opcode(pickler, MARK);
}

void vs_pickle_close_list(vs_pickler *pickler)
{
    opcode(pickler, APPENDS);
}

void vs_pickle_flush_list(vs_pickler *pickler)
{
    opcode(pickler, APPENDS);
    opcode(pickler, MARK);
}

void vs_pickle_text(vs_pickler *pickler, const char *text)
{
    size_t size = strlen(text);
    uint32_t id = vs_intern(&pickler->texts, text, size);
    pickler->out->failed |= id == VS_NONE;
    if (recall(pickler, MEMO_TEXT, id))
        return;
    emit(pickler, BINUNICODE, size, 4);
    vs_buffer_append(pickler->out, text, size);
    memoize(pickler, MEMO_TEXT, id);
}

static void write_number(vs_pickler *pickler, uint64_t number)
{
    if (number <= UINT8_MAX) {
        emit(pickler, BININT1, number, 1);
    } else if (number <= UINT16_MAX) {
        emit(pickler, BININT2, number, 2);
    } else if (number <= INT32_MAX) {
        emit(pickler, BININT, number, 4);
    } else {
        unsigned width = (vs_floor_log2(number) + 1) / 8 + 1; /* with room for a sign bit */
        opcode(pickler, LONG1);
        emit(pickler, width, number, width);
    }
}

void vs_pickle_put_text(vs_pickler *pickler, const char *key, const char *text)
{
    vs_pickle_text(pickler, key);
    vs_pickle_text(pickler, text);
}

void vs_pickle_put_number(vs_pickler *pickler, const char *key, uint64_t number)
{
    vs_pickle_text(pickler, key);
    write_number(pickler, number);
}

void vs_pickle_put_flag(vs_pickler *pickler, const char *key, bool flag)
{
    vs_pickle_text(pickler, key);
    opcode(pickler, flag ? NEWTRUE : NEWFALSE);
}

void vs_pickle_put_pair(vs_pickler *pickler, const char *key, const uint64_t pair[2])
{
    vs_pickle_text(pickler, key);
    write_number(pickler, pair[0]);
    write_number(pickler, pair[1]);
    opcode(pickler, TUPLE2);
}

/* Frames share their strings, so each is found by its id and read only once. */
static void put_string(vs_pickler *pickler, const char *key, uint32_t string)
{
    vs_pickle_text(pickler, key);
    uint32_t text = vs_map_get(&pickler->text_by_string, string);
    if (text != VS_NONE && recall(pickler, MEMO_TEXT, text))
        return;
    const char *bytes = vs_stacks_string(pickler->stacks, string);
    vs_pickle_text(pickler, bytes);
    text = vs_intern_find(&pickler->texts, bytes, strlen(bytes));
    pickler->out->failed |= text == VS_NONE || !vs_map_put(&pickler->text_by_string, string, text);
}

static void write_frame(vs_pickler *pickler, uint32_t id)
{
    if (recall(pickler, MEMO_FRAME, id))
        return;
    const vs_frame *frame = vs_interned_bytes(&pickler->stacks->frames, id);
    vs_pickle_open_dict(pickler);
    put_string(pickler, "name", frame->function);
    put_string(pickler, "filename", frame->file);
    vs_pickle_put_number(pickler, "line", frame->line);
    vs_pickle_close_dict(pickler);
    memoize(pickler, MEMO_FRAME, id);
}

void vs_pickle_put_stack(vs_pickler *pickler, const char *key, uint32_t stack)
{
    vs_pickle_text(pickler, key);
    if (recall(pickler, MEMO_STACK, stack))
        return;
    const uint32_t *frames = vs_interned_bytes(&pickler->stacks->stacks, stack);
    vs_pickle_open_list(pickler);
    for (size_t level = 0; level < vs_stacks_depth(pickler->stacks, stack); level++)
        write_frame(pickler, frames[level]);
    vs_pickle_close_list(pickler);
    memoize(pickler, MEMO_STACK, stack);
}
