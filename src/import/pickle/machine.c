/* A streaming reader for pickles that hold only data, protocols 2 to 5.
 *
 * It is the pickle machine without the opcodes that import or call, so it executes nothing. It has
 * no recursion: nesting costs only entries on its own stack. It leaves most trace entries to
 * shape.c.
 */
#include "import/pickle/machine.h"

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "import/format.h"
#include "import/pickle/opcodes.h"
#include "import/pickle/shape.h"

enum {
    OLDEST_PROTOCOL = 2,
    NEWEST_PROTOCOL = 5,
    NESTING_LIMIT = 1000,
    LARGEST_MEMO_GAP = 1 << 16,
    LONGEST_FIXED_OPCODE = 16 /* with its argument, and some to spare */
};

/* Besides trace entries: PyTorch's C++ writer puts a whole list on the stack before it appends it.
 */
#define STACK_LIMIT (1U << 22)

typedef struct machine {
    vs_reader *reader;
    vs_snapshot snapshot;
    VS_ARRAY(vs_value) stack;
    vs_memo memo;
    vs_shape_reader shapes;
    vs_pickle_shortcut *shortcut;
    size_t marks[NESTING_LIMIT];
    size_t depth;
} machine;

static vs_status no_memory(const machine *vm)
{
    return vs_fail_no_memory(vm->reader->error);
}

static vs_status malformed(const machine *vm, const char *what)
{
    return vs_reader_fail(vm->reader, "the pickle is damaged: %s", what);
}

static inline uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value |= (uint64_t)bytes[i] << 8 * i;
    return value;
}

static inline vs_status read_number(machine *vm, size_t size, uint64_t *value)
{
    if (!vs_reader_need(vm->reader, size))
        return vs_reader_cut_short(vm->reader, "the pickle");
    *value = little_endian(vm->reader->next, size);
    vm->reader->next += size;
    return VS_OK;
}

/* The stack */

static vs_status grow_stack(machine *vm)
{
    if (vm->stack.count >= STACK_LIMIT + vm->snapshot.entries.count)
        return vs_reader_fail(vm->reader, "it has more than the limit of %s values in one list",
                              VS_COUNT(STACK_LIMIT));
    return VS_RESERVE(&vm->stack, 1) ? VS_OK : no_memory(vm);
}

static inline vs_status push(machine *vm, vs_value value)
{
    if (vm->stack.count == vm->stack.capacity)
        VS_TRY(grow_stack(vm));
    vm->stack.items[vm->stack.count++] = value;
    return VS_OK;
}

static vs_status push_integer(machine *vm, int64_t integer)
{
    return push(vm, (vs_value){.tag = VS_VALUE_INTEGER, .integer = integer});
}

static size_t above_mark(const machine *vm)
{
    return vm->stack.count - (vm->depth ? vm->marks[vm->depth - 1] : 0);
}

static vs_status set_mark(machine *vm)
{
    if (vm->depth == NESTING_LIMIT)
        return vs_reader_fail(vm->reader, "it nests deeper than the limit of %d", NESTING_LIMIT);
    vm->marks[vm->depth++] = vm->stack.count;
    return VS_OK;
}

/* Removes the last mark, and says how many values lie above it. */
static vs_status take_mark(machine *vm, size_t *count)
{
    if (vm->depth == 0)
        return malformed(vm, "it uses a mark that was never set");
    *count = above_mark(vm);
    vm->depth--;
    return VS_OK;
}

static vs_status require_values(const machine *vm, size_t count)
{
    return above_mark(vm) >= count ? VS_OK : malformed(vm, "it uses a value that is not there");
}

/* The memo */

static void set_slot(machine *vm, size_t slot, vs_value value)
{
    uint32_t *packed = &vm->memo.items[slot];
    if (*packed != vs_memo_pack(value) && vs_shapes_rely_on(vs_memo_unpack(*packed, slot)))
        vs_shape_reader_clear(&vm->shapes);
    *packed = vs_memo_pack(value);
}

static vs_status memoize(machine *vm, uint64_t slot)
{
    VS_TRY(require_values(vm, 1));
    vs_value *top = &VS_LAST(&vm->stack);
    if (top->tag == VS_VALUE_INTEGER || top->tag == VS_VALUE_REAL)
        return malformed(vm, "it memoizes a number, which no writer does");
    if (slot > vm->memo.count + LARGEST_MEMO_GAP || slot >= VS_MEMO_LIMIT)
        return malformed(vm, "a memo slot is out of sequence");
    while (vm->memo.count <= slot) {
        if (!VS_PUSH(&vm->memo, 0))
            return no_memory(vm);
    }
    set_slot(vm, slot, *top);
    top->origin = (uint32_t)slot + 1;
    return VS_OK;
}

static vs_status recall(machine *vm, uint64_t slot)
{
    if (slot >= vm->memo.count || vm->memo.items[slot] == 0)
        return malformed(vm, "it refers to an object that it never defined");
    return push(vm, vs_memo_unpack(vm->memo.items[slot], slot));
}

/* Containers */

/* Moves the top `count` values into the list or dict below them. */
static vs_status fill(machine *vm, size_t count, bool dict)
{
    VS_TRY(require_values(vm, count + 1));
    vm->stack.count -= count;
    vs_value *target = &VS_LAST(&vm->stack);
    VS_TRY(vs_reader_locate(vm->reader,
                            dict ? vs_snapshot_set_items(&vm->snapshot, target, target + 1, count)
                                 : vs_snapshot_append(&vm->snapshot, target, target + 1, count)));
    if (target->origin)
        set_slot(vm, target->origin - 1, *target);
    return VS_OK;
}

static vs_status fill_from_mark(machine *vm, bool dict)
{
    size_t count = 0;
    VS_TRY(take_mark(vm, &count));
    return fill(vm, count, dict);
}

static vs_status make_tuple(machine *vm, size_t count)
{
    VS_TRY(require_values(vm, count));
    vm->stack.count -= count;
    vs_value tuple = {.tag = VS_VALUE_EMPTY_LIST};
    if (count)
        VS_TRY(vs_reader_locate(
            vm->reader,
            vs_snapshot_append(&vm->snapshot, &tuple, vm->stack.items + vm->stack.count, count)));
    return push(vm, tuple);
}

static vs_status drop(machine *vm, size_t count)
{
    VS_TRY(require_values(vm, count));
    vm->stack.count -= count;
    return VS_OK;
}

static vs_status from_mark(machine *vm, vs_status (*operation)(machine *, size_t))
{
    size_t count = 0;
    VS_TRY(take_mark(vm, &count));
    return operation(vm, count);
}

/* Scalars */

/* Reads a length of `length_size` bytes, and makes that many more available. */
static vs_status read_length(machine *vm, size_t length_size, uint64_t *length)
{
    VS_TRY(read_number(vm, length_size, length));
    if (*length > VS_STRING_LIMIT)
        return vs_reader_fail(vm->reader, "a string of %s bytes is longer than the limit of %s",
                              VS_COUNT(*length), VS_SIZE(VS_STRING_LIMIT));
    return vs_reader_need(vm->reader, *length) ? VS_OK
                                               : vs_reader_cut_short(vm->reader, "a string");
}

static vs_status read_string(machine *vm, size_t length_size)
{
    uint64_t length = 0;
    vs_value string = {0};
    VS_TRY(read_length(vm, length_size, &length));
    VS_TRY(vs_reader_locate(
        vm->reader,
        vs_snapshot_string(&vm->snapshot, (const char *)vm->reader->next, length, &string)));
    vm->reader->next += length;
    return push(vm, string);
}

static vs_status skip_bytes(machine *vm, size_t length_size)
{
    uint64_t length = 0;
    VS_TRY(read_length(vm, length_size, &length));
    vm->reader->next += length;
    return push(vm, (vs_value){.tag = VS_VALUE_NULL});
}

/* An integer too wide for 64 bits is nothing that a snapshot needs. */
static vs_status read_long(machine *vm)
{
    uint64_t size = 0;
    VS_TRY(read_length(vm, 1, &size));
    const uint8_t *bytes = vm->reader->next;
    vm->reader->next += size;
    if (size > sizeof(int64_t))
        return push(vm, (vs_value){.tag = VS_VALUE_NULL});
    uint64_t value = little_endian(bytes, size);
    if (size > 0 && size < sizeof value && bytes[size - 1] & 0x80)
        value |= UINT64_MAX << 8 * size;
    return push_integer(vm, (int64_t)value);
}

static vs_status read_real(machine *vm)
{
    uint64_t bits = 0;
    VS_TRY(read_number(vm, sizeof bits, &bits));
    bits = __builtin_bswap64(bits);
    vs_value value = {.tag = VS_VALUE_REAL};
    memcpy(&value.real, &bits, sizeof bits);
    return push(vm, value);
}

/* Opcodes */

static vs_status refuse(machine *vm, uint8_t opcode)
{
    vm->reader->next--;
    switch (opcode) {
    case GLOBAL:
    case STACK_GLOBAL:
    case REDUCE:
    case BUILD:
    case NEWOBJ:
    case NEWOBJ_EX:
    case INST:
    case OBJ:
    case EXT1:
    case EXT2:
    case EXT4:
    case PERSID:
    case BINPERSID:
        return vs_reader_fail(vm->reader,
                              "this pickle imports or calls Python code (opcode 0x%02x), which a "
                              "memory snapshot never does; it looks like a model checkpoint or "
                              "another saved object. Nothing was executed",
                              opcode);
    default:
        return vs_reader_fail(vm->reader, "the pickle is damaged: unknown opcode 0x%02x", opcode);
    }
}

static size_t argument_size(uint8_t opcode)
{
    switch (opcode) {
    case BININT1:
    case BINGET:
    case BINPUT:
    case PROTO:
        return 1;
    case BININT2:
        return 2;
    case BININT:
    case LONG_BINGET:
    case LONG_BINPUT:
        return 4;
    case FRAME:
        return 8;
    default:
        return 0;
    }
}

static vs_status push_scalar(machine *vm, uint8_t opcode, uint64_t argument)
{
    switch (opcode) {
    case NONE:
        return push(vm, (vs_value){.tag = VS_VALUE_NULL});
    case NEWTRUE:
    case NEWFALSE:
        return push(vm, (vs_value){.tag = VS_VALUE_BOOL, .integer = opcode == NEWTRUE});
    case BININT1:
    case BININT2:
        return push_integer(vm, (int64_t)argument);
    case BININT:
        return push_integer(vm, (int32_t)argument);
    case LONG1:
        return read_long(vm);
    case BINFLOAT:
        return read_real(vm);
    case SHORT_BINUNICODE:
    case SHORT_BINSTRING:
        return read_string(vm, 1);
    case BINUNICODE:
    case BINSTRING:
        return read_string(vm, 4);
    case BINUNICODE8:
        return read_string(vm, 8);
    case SHORT_BINBYTES:
        return skip_bytes(vm, 1);
    case BINBYTES:
        return skip_bytes(vm, 4);
    case BINBYTES8:
        return skip_bytes(vm, 8);
    default:
        return refuse(vm, opcode);
    }
}

static vs_status execute(machine *vm, uint8_t opcode, uint64_t argument)
{
    switch (opcode) {
    case PROTO:
    case FRAME:
        return VS_OK;
    case MARK:
        return set_mark(vm);
    case POP:
        return drop(vm, 1);
    case POP_MARK:
        return from_mark(vm, drop);
    case BINGET:
    case LONG_BINGET:
        return recall(vm, argument);
    case BINPUT:
    case LONG_BINPUT:
        return memoize(vm, argument);
    case MEMOIZE:
        return memoize(vm, vm->memo.count);
    case EMPTY_DICT:
        return push(vm, (vs_value){.tag = VS_VALUE_EMPTY_DICT});
    case EMPTY_LIST:
    case EMPTY_TUPLE:
    case EMPTY_SET:
        return push(vm, (vs_value){.tag = VS_VALUE_EMPTY_LIST});
    case APPEND:
        return fill(vm, 1, false);
    case APPENDS:
    case ADDITEMS:
        return fill_from_mark(vm, false);
    case SETITEM:
        return fill(vm, 2, true);
    case SETITEMS:
        return fill_from_mark(vm, true);
    case TUPLE:
    case FROZENSET:
        return from_mark(vm, make_tuple);
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        return make_tuple(vm, opcode - TUPLE1 + 1U);
    default:
        return push_scalar(vm, opcode, argument);
    }
}

/* Four in five opcodes of a snapshot recall a key or a frame, or push a number. This takes a run of
 * those with its state in registers, and leaves anything unusual to `execute`. */
static void push_run(machine *vm)
{
    const uint8_t *next = vm->reader->next;
    const uint8_t *end = vm->reader->end;
    const uint32_t *memo = vm->memo.items;
    size_t memo_count = vm->memo.count;
    vs_value *stack = vm->stack.items;
    size_t count = vm->stack.count;
    size_t room = vm->stack.capacity;

    for (; end - next >= LONGEST_FIXED_OPCODE && count < room; count++) {
        uint8_t opcode = *next;
        if (opcode == LONG_BINGET || opcode == BINGET) {
            size_t slot = opcode == BINGET ? next[1] : vs_uint32_at(next + 1);
            if (slot >= memo_count || memo[slot] == 0)
                break;
            stack[count] = vs_memo_unpack(memo[slot], slot);
            next += opcode == BINGET ? 2 : 5;
        } else if (opcode == BININT1) {
            stack[count] = (vs_value){.tag = VS_VALUE_INTEGER, .integer = next[1]};
            next += 2;
        } else if (opcode == BININT) {
            stack[count] =
                (vs_value){.tag = VS_VALUE_INTEGER, .integer = (int32_t)vs_uint32_at(next + 1)};
            next += 5;
        } else {
            break;
        }
    }
    vm->reader->next = next;
    vm->stack.count = count;
}

/* Near a limit the machine reads on alone, so that it alone decides where a file passes one. */
static void push_shaped_entries(machine *vm)
{
    if (vm->shortcut->is_off || vm->depth > NESTING_LIMIT / 2 ||
        vm->stack.count == vm->stack.capacity || vm->stack.capacity > STACK_LIMIT / 2)
        return;
    size_t count = vs_read_shaped_entries(&vm->shapes, vm->reader, &vm->memo, &vm->snapshot,
                                          vm->stack.items + vm->stack.count,
                                          vm->stack.capacity - vm->stack.count);
    vm->stack.count += count;
    vm->shortcut->entries_read += count;
}

static vs_status run(machine *vm)
{
    for (;;) {
        push_run(vm);
        if (vs_reader_available(vm->reader) > 0 && *vm->reader->next == EMPTY_DICT)
            push_shaped_entries(vm);
        if (!vs_reader_need(vm->reader, 1))
            return vs_reader_cut_short(vm->reader, "the pickle");
        uint8_t opcode = *vm->reader->next++;
        if (opcode == STOP)
            return require_values(vm, 1);
        uint64_t argument = 0;
        if (argument_size(opcode) > 0)
            VS_TRY(read_number(vm, argument_size(opcode), &argument));
        VS_TRY(execute(vm, opcode, argument));
    }
}

/* torch.save used to write a magic number as a pickle of its own, before the real one. */
static vs_status require_container(const machine *vm, vs_value root)
{
    if (root.tag >= VS_VALUE_EMPTY_LIST)
        return VS_OK;
    return vs_fail(vm->reader->error, VS_BAD_INPUT,
                   "this pickle holds a single value, not a memory snapshot; it looks like a model "
                   "checkpoint in torch.save's old format");
}

static vs_status read_with(machine *vm, vs_trace *trace)
{
    VS_TRY(vs_snapshot_init(&vm->snapshot, vm->reader->error));
    VS_TRY(run(vm));
    vs_value root = VS_LAST(&vm->stack);
    VS_TRY(require_container(vm, root));
    VS_TRY(vs_reader_drain(vm->reader));
    free(vm->memo.items);
    vm->memo.items = NULL;
    free(vm->stack.items);
    vm->stack.items = NULL;
    vs_shape_reader_clear(&vm->shapes);
    return vs_snapshot_convert(&vm->snapshot, root, trace);
}

vs_status vs_pickle_read(vs_reader *reader, vs_pickle_shortcut *shortcut, vs_trace *trace)
{
    machine vm = {.reader = reader, .shortcut = shortcut};
    vs_status status = read_with(&vm, trace);
    vs_snapshot_clear(&vm.snapshot);
    free(vm.stack.items);
    free(vm.memo.items);
    vs_shape_reader_clear(&vm.shapes);
    return status;
}

static vs_status read_pickle(vs_reader **reader, vs_trace *trace)
{
    return vs_pickle_read(*reader, &(vs_pickle_shortcut){0}, trace);
}

static bool is_pickle(const uint8_t *head, size_t size)
{
    return size >= 2 && head[0] == PROTO && head[1] >= OLDEST_PROTOCOL &&
           head[1] <= NEWEST_PROTOCOL;
}

const vs_file_format vs_pickle_format = {is_pickle, read_pickle};
