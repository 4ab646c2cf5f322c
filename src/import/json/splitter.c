#include "import/json/splitter.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"

static bool is_space(int byte)
{
    return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t';
}

int vs_json_peek(vs_reader *reader)
{
    for (; vs_reader_need(reader, 1); reader->next++) {
        if (!is_space(*reader->next))
            return *reader->next;
    }
    return -1;
}

static vs_status unexpected(vs_reader *reader, const char *wanted)
{
    int byte = vs_json_peek(reader);
    if (byte < 0)
        return vs_reader_cut_short(reader, "its JSON");
    if (byte == '\'')
        return vs_reader_fail(reader, "it looks like a Python value that was printed, not JSON; "
                                      "save it with pickle.dump or json.dump");
    return vs_reader_fail(reader, "the JSON is malformed: %s should come next", wanted);
}

/* Copying */

/* Moves the reader to `stop`, and appends what it passed to `out`, which may be NULL. */
static vs_status pass(vs_reader *reader, const uint8_t *stop, vs_buffer *out)
{
    const uint8_t *start = reader->next;
    reader->next = stop;
    if (!out)
        return VS_OK;
    if (out->count + (size_t)(stop - start) > VS_JSON_PIECE_LIMIT)
        return vs_reader_fail(reader, "one item of the JSON is larger than the limit of %s",
                              VS_SIZE(VS_JSON_PIECE_LIMIT));
    vs_buffer_append(out, start, (size_t)(stop - start));
    return out->failed ? vs_fail_no_memory(reader->error) : VS_OK;
}

/* The reader is at the opening quote. */
static vs_status pass_string(vs_reader *reader, vs_buffer *out)
{
    for (size_t known = 1; vs_reader_need(reader, known + 1);) {
        const uint8_t *stop = reader->next + known;
        while (stop < reader->end && *stop != '"' && *stop != '\\')
            stop++;
        if (stop < reader->end && *stop == '"')
            return pass(reader, stop + 1, out);
        known = stop < reader->end ? 2 : 0; /* a backslash and the byte that it escapes */
        VS_TRY(pass(reader, stop, out));
    }
    return vs_reader_cut_short(reader, "a JSON string");
}

/* A number, true, false or null. */
static vs_status pass_scalar(vs_reader *reader, vs_buffer *out)
{
    uint64_t start = vs_reader_offset(reader);
    while (vs_reader_need(reader, 1) && !is_space(*reader->next) && !strchr(",]}", *reader->next))
        VS_TRY(pass(reader, reader->next + 1, out));
    return vs_reader_offset(reader) > start ? reader->status : unexpected(reader, "a value");
}

static bool is_structural(uint8_t byte)
{
    return byte == '"' || byte == '[' || byte == ']' || byte == '{' || byte == '}';
}

/* Passes a string inside a container, and the list after it if that is to be substituted. */
static vs_status pass_member(vs_reader *reader, vs_buffer *out,
                             const vs_json_substitute *substitute)
{
    size_t start = out ? out->count : 0;
    VS_TRY(pass_string(reader, out));
    if (!out || !substitute || !vs_equal(out->items + start, substitute->key) ||
        vs_json_peek(reader) != ':')
        return VS_OK;
    VS_TRY(pass(reader, reader->next + 1, out));
    return vs_json_peek(reader) == '[' ? substitute->take(substitute->context, out) : VS_OK;
}

static vs_status pass_container(vs_reader *reader, vs_buffer *out,
                                const vs_json_substitute *substitute)
{
    for (int depth = 0; vs_reader_need(reader, 1);) {
        const uint8_t *stop = reader->next;
        while (stop < reader->end && !is_structural(*stop))
            stop++;
        if (stop == reader->end) {
            VS_TRY(pass(reader, stop, out));
        } else if (*stop == '"') {
            VS_TRY(pass(reader, stop, out));
            VS_TRY(pass_member(reader, out, substitute));
        } else {
            depth += *stop == '[' || *stop == '{' ? 1 : -1;
            VS_TRY(pass(reader, stop + 1, out));
            if (depth > VS_JSON_DEPTH_LIMIT)
                return vs_reader_fail(reader, "the JSON nests deeper than the limit of %d levels",
                                      VS_JSON_DEPTH_LIMIT);
            if (depth == 0)
                return VS_OK;
        }
    }
    return vs_reader_cut_short(reader, "its JSON");
}

vs_status vs_json_take(vs_reader *reader, vs_buffer *out, const vs_json_substitute *substitute)
{
    if (out)
        vs_buffer_rewind(out);
    int first = vs_json_peek(reader);
    if (first == '[' || first == '{')
        return pass_container(reader, out, substitute);
    return first == '"' ? pass_string(reader, out) : pass_scalar(reader, out);
}

vs_status vs_json_skip(vs_reader *reader)
{
    return vs_json_take(reader, NULL, NULL);
}

/* Walking */

/* A comma before the closing bracket is let pass: some releases of the profiler write one. */
static vs_status next_member(vs_reader *reader, size_t index, const char brackets[2], bool *found)
{
    int byte = vs_json_peek(reader);
    if (index == 0 && byte != brackets[0])
        return unexpected(reader, brackets[0] == '[' ? "a list" : "an object");
    if (index > 0 && byte != ',' && byte != brackets[1])
        return unexpected(reader, "a comma or a closing bracket");
    reader->next += byte != brackets[1];
    *found = vs_json_peek(reader) != brackets[1];
    reader->next += !*found;
    return VS_OK;
}

vs_status vs_json_next_item(vs_reader *reader, size_t index, bool *found)
{
    return next_member(reader, index, "[]", found);
}

vs_status vs_json_next_key(vs_reader *reader, size_t index, char key[VS_JSON_KEY_SIZE], bool *found)
{
    VS_TRY(next_member(reader, index, "{}", found));
    if (!*found)
        return VS_OK;
    if (vs_json_peek(reader) != '"')
        return unexpected(reader, "a key in double quotes");

    vs_buffer text = {0};
    json_t *string = NULL;
    vs_status status = pass_string(reader, &text);
    if (status == VS_OK)
        status = vs_json_parse(reader, &text, &string);
    if (status == VS_OK)
        vs_copy_text(key, VS_JSON_KEY_SIZE, json_string_value(string));
    json_decref(string);
    vs_buffer_clear(&text);
    VS_TRY(status);

    if (vs_json_peek(reader) != ':')
        return unexpected(reader, "a colon");
    reader->next++;
    return VS_OK;
}

/* Parsing */

#define PARSE_FLAGS (JSON_DECODE_ANY | JSON_ALLOW_NUL)

static bool is_escape_between(const char *text, const char *first, const char *last)
{
    return vs_starts_with(text, "\\u") && strspn(text + 2, "0123456789abcdefABCDEF") >= 4 &&
           strncasecmp(text + 2, first, 4) >= 0 && strncasecmp(text + 2, last, 4) <= 0;
}

/* Python escapes a file name's undecodable byte as half of a surrogate pair. */
static void replace_lone_surrogates(char *text)
{
    enum {
        ESCAPE = 6
    };
    while ((text = strchr(text, '\\')) && text[1] != '\0') {
        bool is_pair = is_escape_between(text, "d800", "dbff") &&
                       is_escape_between(text + ESCAPE, "dc00", "dfff");
        if (!is_pair && is_escape_between(text, "d800", "dfff"))
            memcpy(text, "\\ufffd", ESCAPE); /* NOLINT(bugprone-not-null-terminated-result) */
        text += is_pair ? 2 * ESCAPE : 2;
    }
}

/* A second try, for what Python and editors write and jansson refuses: bytes that are not UTF-8,
 * lone surrogates, and integers from 2^63 on. */
static json_t *parse_loosely(const vs_buffer *piece, json_error_t *fault)
{
    vs_buffer valid = {0};
    vs_append_utf8(&valid, piece->items, piece->count);
    if (!valid.failed && valid.count > 0)
        replace_lone_surrogates(valid.items);
    json_t *value = NULL;
    if (!valid.failed) {
        value = json_loadb(valid.items, valid.count, PARSE_FLAGS, fault);
        if (!value && json_error_code(fault) == json_error_numeric_overflow)
            value =
                json_loadb(valid.items, valid.count, PARSE_FLAGS | JSON_DECODE_INT_AS_REAL, fault);
    }
    vs_buffer_clear(&valid);
    return value;
}

vs_status vs_json_parse(vs_reader *reader, const vs_buffer *piece, json_t **value)
{
    json_error_t fault = {0};
    *value = json_loadb(vs_buffer_text(piece), piece->count, PARSE_FLAGS, &fault);
    if (!*value)
        *value = parse_loosely(piece, &fault);
    if (*value)
        return VS_OK;
    /* jansson gives no text for most failures to allocate. */
    if (fault.text[0] == '\0' || json_error_code(&fault) == json_error_out_of_memory)
        return vs_fail_no_memory(reader->error);
    if (vs_ends_with(fault.text, "'''"))
        return vs_reader_fail(reader, "it looks like a Python value that was printed, not JSON; "
                                      "save it with pickle.dump or json.dump");
    return vs_reader_fail(reader, "the JSON item that ends here is malformed: %s", fault.text);
}

bool vs_json_integer(const json_t *value, int64_t *integer)
{
    if (json_is_integer(value)) {
        *integer = json_integer_value(value);
        return true;
    }
    double real = json_real_value(value);
    if (!json_is_real(value) || fabs(real) > 0x1p53)
        return false;
    *integer = (int64_t)real;
    return (double)*integer == real;
}
