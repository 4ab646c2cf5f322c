/* A document's main list as CSV (RFC 4180): a row per item and a column per key. Nested objects
 * give dotted names; a list stays JSON text within one cell. */
#include "base/text.h"
#include "report/document.h"

/* A spreadsheet would run such text as a formula. A leading apostrophe keeps it text. */
static bool looks_like_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@", *text);
}

static void append_text(vs_buffer *out, const char *text)
{
    vs_buffer printable = {0};
    vs_append_printable(&printable, text);
    text = vs_buffer_text(&printable);
    bool quoted = strpbrk(text, ",\";") != NULL;
    vs_buffer_puts(out, quoted ? "\"" : "");
    vs_buffer_puts(out, looks_like_formula(text) ? "'" : "");
    for (; *text; text++)
        vs_buffer_repeat(out, *text, *text == '"' ? 2 : 1);
    vs_buffer_puts(out, quoted ? "\"" : "");
    out->failed |= printable.failed;
    vs_buffer_clear(&printable);
}

static void append_value(vs_buffer *out, const json_t *value)
{
    if (json_is_string(value))
        append_text(out, json_string_value(value));
    if (!value || json_is_null(value) || json_is_string(value))
        return;
    char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(9));
    out->failed |= !text;
    if (text && json_is_array(value))
        append_text(out, text);
    else if (text)
        vs_buffer_puts(out, text);
    free(text);
}

/* Documents nest a few levels at most. False if the host is out of memory. */
static bool flatten(json_t *object, const char *prefix, json_t *row, json_t *columns)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        char *name = vs_format("%s%s%s", prefix, *prefix ? "." : "", key);
        bool added =
            name && (json_is_object(value) ? flatten(value, name, row, columns)
                                           : json_object_set(row, name, value) == 0 &&
                                                 json_object_set(columns, name, value) == 0);
        free(name);
        if (!added)
            return false;
    }
    return true;
}

/* With a NULL row, the names of the columns. */
static void append_row(vs_buffer *out, json_t *columns, const json_t *row)
{
    const char *separator = "";
    for (void *column = json_object_iter(columns); column;
         column = json_object_iter_next(columns, column)) {
        const char *name = json_object_iter_key(column);
        vs_buffer_puts(out, separator);
        if (row)
            append_value(out, json_object_get(row, name));
        else
            append_text(out, name);
        separator = ",";
    }
    vs_buffer_putc(out, '\n');
}

void vs_render_csv(const vs_document *document, vs_buffer *out)
{
    json_t *columns = json_object();
    json_t *rows = json_array();
    out->failed |= !columns || !rows;
    for (size_t i = 0; !out->failed && i < json_array_size(document->list); i++) {
        json_t *row = json_object();
        out->failed |= json_array_append_new(rows, row) != 0 ||
                       !flatten(json_array_get(document->list, i), "", row, columns);
    }
    if (json_array_size(rows) > 0)
        append_row(out, columns, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        append_row(out, columns, json_array_get(rows, i));
    json_decref(columns);
    json_decref(rows);
}
