/* Turns JSON into the values of a snapshot, a piece at a time. */
#ifndef VS_IMPORT_JSON_VALUES_H
#define VS_IMPORT_JSON_VALUES_H

#include "base/buffer.h"
#include "base/reader.h"
#include "import/snapshot/values.h"

typedef VS_ARRAY(vs_value) vs_value_array;

/* Set `reader` and `snapshot`, and zero the rest. */
typedef struct vs_json_values {
    vs_reader *reader;
    vs_snapshot *snapshot;
    bool lenient; /* a malformed piece reads as null */

    vs_buffer piece;
    vs_value_array piece_stacks; /* what the numbers put in place of its stacks stand for */
    vs_value_array operands;     /* the items of the containers being built */

    /* Most of a snapshot is the same few stacks over and over, so each is parsed once. */
    vs_buffer stack_text;
    vs_interner known_texts;
    vs_value_array known_stacks; /* by the id of their text */
} vs_json_values;

/* Reads the next value. Lists, and lists in lists, can be of any length. */
vs_status vs_json_read_value(vs_json_values *values, vs_value *value);

void vs_json_values_clear(vs_json_values *values);

#endif
