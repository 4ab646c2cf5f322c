#include "import/json/values.h"

#include "base/text.h"
#include "import/format.h"
#include "import/json/splitter.h"

#define STACK_KEY "frames"

/* The known stacks are forgotten when their text passes this size. */
#define KNOWN_TEXT_LIMIT (64 * VS_MIB)

/* From jansson's tree */

static vs_status convert(vs_json_values *values, json_t *json, vs_value *value);

static vs_status push(vs_json_values *values, vs_value_array *array, vs_value value)
{
    return VS_PUSH(array, value) ? VS_OK : vs_fail_no_memory(values->reader->error);
}

static vs_status convert_array(vs_json_values *values, json_t *array, vs_value *list)
{
    size_t base = values->operands.count;
    size_t count = json_array_size(array);
    for (size_t index = 0; index < count; index++) {
        vs_value item;
        VS_TRY(convert(values, json_array_get(array, index), &item));
        VS_TRY(push(values, &values->operands, item));
    }
    values->operands.count = base;
    *list = (vs_value){.tag = VS_VALUE_EMPTY_LIST};
    return count ? vs_snapshot_append(values->snapshot, list, values->operands.items + base, count)
                 : VS_OK;
}

static vs_status push_member(vs_json_values *values, const char *key, json_t *json)
{
    vs_value value;
    VS_TRY(vs_snapshot_string(values->snapshot, key, strlen(key), &value));
    VS_TRY(push(values, &values->operands, value));
    VS_TRY(convert(values, json, &value));
    if (value.tag == VS_VALUE_INTEGER && value.id < values->piece_stacks.count &&
        vs_equal(key, STACK_KEY))
        value = values->piece_stacks.items[value.id];
    return push(values, &values->operands, value);
}

static vs_status convert_object(vs_json_values *values, json_t *object, vs_value *dict)
{
    size_t base = values->operands.count;
    const char *key;
    json_t *member;
    json_object_foreach (object, key, member)
        VS_TRY(push_member(values, key, member));
    size_t count = values->operands.count - base;
    values->operands.count = base;
    *dict = (vs_value){.tag = VS_VALUE_EMPTY_DICT};
    return count
               ? vs_snapshot_set_items(values->snapshot, dict, values->operands.items + base, count)
               : VS_OK;
}

static vs_status convert(vs_json_values *values, json_t *json, vs_value *value)
{
    *value = (vs_value){.tag = VS_VALUE_NULL};
    if (json_is_object(json))
        return convert_object(values, json, value);
    if (json_is_array(json))
        return convert_array(values, json, value);
    if (json_is_string(json))
        return vs_snapshot_string(values->snapshot, json_string_value(json),
                                  json_string_length(json), value);
    if (vs_json_integer(json, &value->integer))
        value->tag = VS_VALUE_INTEGER;
    else if (json_is_real(json))
        *value = (vs_value){.tag = VS_VALUE_REAL, .real = json_real_value(json)};
    else if (json_is_boolean(json))
        *value = (vs_value){.tag = VS_VALUE_BOOL, .integer = json_is_true(json)};
    return VS_OK;
}

static vs_status parse_piece(vs_json_values *values, const vs_buffer *piece, vs_value *value)
{
    json_t *json;
    *value = (vs_value){.tag = VS_VALUE_NULL};
    vs_status status = vs_json_parse(values->reader, piece, &json);
    if (status != VS_OK)
        return values->lenient && status == VS_BAD_INPUT ? values->reader->status : status;
    status = convert(values, json, value);
    json_decref(json);
    return vs_reader_locate(values->reader, status);
}

/* Stacks */

/* Guesses the length of the list that the reader is at, without following its strings: up to the
 * first ']' that comes after a '}'. 0 if that is not in the window. A wrong guess does no harm,
 * since only the whole text of a list is ever known. */
static size_t guess_stack_length(const vs_reader *reader)
{
    enum {
        BRACKETS_TRIED = 256
    };
    const uint8_t *bracket = reader->next;
    for (int tried = 0; tried < BRACKETS_TRIED; tried++) {
        bracket = memchr(bracket + 1, ']', (size_t)(reader->end - bracket) - 1);
        if (!bracket)
            break;
        const uint8_t *before = bracket - 1;
        while (*before <= ' ')
            before--;
        if (*before == '}' || before == reader->next)
            return (size_t)(bracket - reader->next) + 1;
    }
    return 0;
}

static vs_status learn_stack(vs_json_values *values, uint32_t *id)
{
    const vs_buffer *text = &values->stack_text;
    if (values->known_texts.bytes.count > KNOWN_TEXT_LIMIT) {
        vs_interner_clear(&values->known_texts);
        values->known_stacks.count = 0;
    }
    vs_value stack;
    VS_TRY(parse_piece(values, text, &stack));
    *id = vs_intern(&values->known_texts, text->items, text->count);
    if (*id == VS_NONE)
        return vs_fail_no_memory(values->reader->error);
    return push(values, &values->known_stacks, stack);
}

static vs_status read_stack(vs_json_values *values, uint32_t *id)
{
    vs_reader *reader = values->reader;
    size_t length = guess_stack_length(reader);
    *id = vs_intern_find(&values->known_texts, reader->next, length);
    if (*id != VS_NONE) {
        reader->next += length;
        return VS_OK;
    }
    VS_TRY(vs_json_take(reader, &values->stack_text, NULL));
    *id = vs_intern_find(&values->known_texts, values->stack_text.items, values->stack_text.count);
    return *id == VS_NONE ? learn_stack(values, id) : VS_OK;
}

static vs_status substitute_stack(void *context, vs_buffer *out)
{
    vs_json_values *values = context;
    uint32_t id;
    VS_TRY(read_stack(values, &id));
    vs_buffer_printf(out, "%zu", values->piece_stacks.count);
    return push(values, &values->piece_stacks, values->known_stacks.items[id]);
}

/* Splitting */

static vs_status read_piece(vs_json_values *values, vs_value *value)
{
    vs_json_substitute stacks = {"\"" STACK_KEY "\"", substitute_stack, values};
    values->piece_stacks.count = 0;
    VS_TRY(vs_json_take(values->reader, &values->piece, &stacks));
    return parse_piece(values, &values->piece, value);
}

/* Splits lists down to `levels` deep. */
static vs_status read_value(vs_json_values *values, int levels, vs_value *value)
{
    if (levels == 0 || vs_json_peek(values->reader) != '[')
        return read_piece(values, value);
    *value = (vs_value){.tag = VS_VALUE_EMPTY_LIST};
    for (size_t index = 0;; index++) {
        bool found;
        VS_TRY(vs_json_next_item(values->reader, index, &found));
        if (!found)
            return VS_OK;
        vs_value item;
        VS_TRY(read_value(values, levels - 1, &item));
        VS_TRY(vs_reader_locate(values->reader,
                                vs_snapshot_append(values->snapshot, value, &item, 1)));
    }
}

vs_status vs_json_read_value(vs_json_values *values, vs_value *value)
{
    return read_value(values, 2, value);
}

void vs_json_values_clear(vs_json_values *values)
{
    vs_buffer_clear(&values->piece);
    vs_buffer_clear(&values->stack_text);
    vs_interner_clear(&values->known_texts);
    free(values->piece_stacks.items);
    free(values->operands.items);
    free(values->known_stacks.items);
}
