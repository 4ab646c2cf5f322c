/* The opcodes of a pickle, by Python's names. Their arguments are little-endian. */
#ifndef VS_IMPORT_PICKLE_OPCODES_H
#define VS_IMPORT_PICKLE_OPCODES_H

#include <stddef.h>
#include <stdint.h>

/* clang-format off */
enum opcode {
    MARK = 0x28, EMPTY_TUPLE = 0x29, STOP = 0x2e, POP = 0x30, POP_MARK = 0x31,
    BINBYTES = 0x42, SHORT_BINBYTES = 0x43, BINFLOAT = 0x47, BININT = 0x4a, BININT1 = 0x4b,
    BININT2 = 0x4d, NONE = 0x4e, PERSID = 0x50, BINPERSID = 0x51, REDUCE = 0x52, BINSTRING = 0x54,
    SHORT_BINSTRING = 0x55, BINUNICODE = 0x58, EMPTY_LIST = 0x5d, APPEND = 0x61, BUILD = 0x62,
    GLOBAL = 0x63, APPENDS = 0x65, BINGET = 0x68, INST = 0x69, LONG_BINGET = 0x6a, OBJ = 0x6f,
    BINPUT = 0x71, LONG_BINPUT = 0x72, SETITEM = 0x73, TUPLE = 0x74, SETITEMS = 0x75,
    EMPTY_DICT = 0x7d, PROTO = 0x80, NEWOBJ = 0x81, EXT1 = 0x82, EXT2 = 0x83, EXT4 = 0x84,
    TUPLE1 = 0x85, TUPLE2 = 0x86, TUPLE3 = 0x87, NEWTRUE = 0x88, NEWFALSE = 0x89, LONG1 = 0x8a,
    SHORT_BINUNICODE = 0x8c, BINUNICODE8 = 0x8d, BINBYTES8 = 0x8e, EMPTY_SET = 0x8f,
    ADDITEMS = 0x90, FROZENSET = 0x91, NEWOBJ_EX = 0x92, STACK_GLOBAL = 0x93, MEMOIZE = 0x94,
    FRAME = 0x95
};
/* clang-format on */

/* These two are spelt out, so that compilers make each one load. */
static inline uint32_t vs_uint32_at(const uint8_t *bytes)
{
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

static inline uint64_t vs_uint64_at(const uint8_t *bytes)
{
    return vs_uint32_at(bytes) | (uint64_t)vs_uint32_at(bytes + 4) << 32;
}

#endif
