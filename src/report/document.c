#include "report/document.h"

#include <inttypes.h>

#include "base/arith.h"
#include "base/home.h"
#include "base/text.h"

enum {
    JSON_SCHEMA = 1,
    REAL_DIGITS = 9,
    USUAL_WIDTH = 100
};

void vs_document_init(vs_document *document, const char *list_key)
{
    *document = (vs_document){.json = json_object()};
    vs_put_number(document, document->json, "schema", JSON_SCHEMA);
    document->list = vs_put(document, document->json, list_key, json_array());
}

void vs_document_clear(vs_document *document)
{
    json_decref(document->json);
    json_decref(document->page);
    json_decref(document->plot);
    json_decref(document->figure);
    VS_EACH (text, &document->texts)
        free(*text);
    VS_EACH (test, &document->tests)
        free(test->description);
    free(document->texts.items);
    free(document->parts.items);
    free(document->tests.items);
    *document = (vs_document){0};
}

vs_document *vs_document_new(const char *list_key)
{
    vs_document *document = malloc(sizeof *document);
    if (document)
        vs_document_init(document, list_key);
    return document;
}

vs_status vs_document_finish(vs_document *document, vs_document **finished, vs_error *error)
{
    *finished = document && !document->failed ? document : NULL;
    if (*finished)
        return VS_OK;
    vs_document_free(document);
    return vs_fail_no_memory(error);
}

void vs_document_free(vs_document *document)
{
    if (document)
        vs_document_clear(document);
    free(document);
}

char *vs_without_homes(char *text)
{
    if (text)
        vs_shorten_homes(text, getenv("HOME"));
    return text;
}

/* For people */

VS_PRINTF(2, 0) static char *extend(const char *start, const char *format, va_list arguments)
{
    vs_buffer text = {0};
    vs_buffer_puts(&text, start);
    vs_buffer_vprintf(&text, format, arguments);
    return vs_without_homes(vs_buffer_take(&text));
}

static void start_part(vs_document *document, vs_part_kind kind)
{
    document->failed |= !VS_PUSH(&document->parts, (vs_part){kind, document->texts.count});
}

/* Takes over `text`. */
static void add_text(vs_document *document, char *text)
{
    document->failed |= !text || document->parts.count == 0;
    if (!document->failed && VS_PUSH(&document->texts, text)) {
        VS_LAST(&document->parts).text_count++;
        return;
    }
    document->failed = true;
    free(text);
}

void vs_say(vs_document *document, vs_part_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    start_part(document, kind);
    add_text(document, extend("", format, arguments));
    va_end(arguments);
}

void vs_say_more(vs_document *document, const char *format, ...)
{
    if (document->failed || document->texts.count == 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *longer = extend(VS_LAST(&document->texts), format, arguments);
    va_end(arguments);
    free(VS_LAST(&document->texts));
    VS_LAST(&document->texts) = longer;
    document->failed = !longer;
}

void vs_table(vs_document *document, const char *headings)
{
    start_part(document, VS_PART_TABLE);
    for (const char *next = headings; next && !document->failed;) {
        vs_part *table = &VS_LAST(&document->parts);
        bool right = *next == '>';
        size_t length = strcspn(next, "|");
        table->right_aligned |= (uint64_t)right << table->columns++;
        add_text(document, strndup(next + right, length - right));
        next = next[length] ? next + length + 1 : NULL;
    }
}

void vs_cell(vs_document *document, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_text(document, extend("", format, arguments));
    va_end(arguments);
}

void vs_cell_size(vs_document *document, uint64_t size)
{
    vs_cell(document, "%s", VS_SIZE(size));
}

void vs_cell_count(vs_document *document, uint64_t count)
{
    vs_cell(document, "%s", VS_COUNT(count));
}

void vs_add_test(vs_document *document, bool passed, const char *skipped, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *description = extend("", format, arguments);
    va_end(arguments);
    if (description && VS_PUSH(&document->tests, (vs_tap_test){passed, skipped, description}))
        return;
    document->failed = true;
    free(description);
}

/* For programs */

json_t *vs_put(vs_document *document, json_t *parent, const char *key, json_t *value)
{
    int result =
        key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value);
    document->failed |= result != 0;
    return result == 0 ? value : NULL;
}

void vs_put_text(vs_document *document, json_t *parent, const char *key, const char *text)
{
    char *valid = text ? vs_without_homes(vs_valid_utf8(text)) : NULL;
    vs_put(document, parent, key, text ? json_string(valid) : json_null());
    free(valid);
}

void vs_put_number(vs_document *document, json_t *parent, const char *key, uint64_t number)
{
    vs_put(document, parent, key, json_integer((json_int_t)vs_min(number, INT64_MAX)));
}

void vs_put_optional(vs_document *document, json_t *parent, const char *key, uint64_t number)
{
    if (number)
        vs_put_number(document, parent, key, number);
    else
        vs_put(document, parent, key, json_null());
}

void vs_put_address(vs_document *document, json_t *parent, const char *key, uint64_t address)
{
    char text[24];
    (void)snprintf(text, sizeof text, "0x%" PRIx64, address);
    vs_put_text(document, parent, key, address ? text : NULL);
}

/* Rendering */

static int append_json(const char *bytes, size_t size, void *out)
{
    vs_buffer_append(out, bytes, size);
    return 0;
}

static void render_json(const vs_document *document, vs_buffer *out)
{
    size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(REAL_DIGITS);
    out->failed |= json_dump_callback(document->json, append_json, out, flags) != 0;
    vs_buffer_putc(out, '\n');
}

/* A '#' would start a directive, which could turn a failure into a skip. */
static void append_tap_text(vs_buffer *out, const char *text)
{
    vs_buffer printable = {0};
    vs_append_printable(&printable, text);
    for (const char *byte = vs_buffer_text(&printable); *byte; byte++) {
        if (*byte == '#' || *byte == '\\')
            vs_buffer_putc(out, '\\');
        vs_buffer_putc(out, *byte);
    }
    out->failed |= printable.failed;
    vs_buffer_clear(&printable);
}

static void render_tap(const vs_document *document, vs_buffer *out)
{
    vs_buffer_printf(out, "TAP version 13\n1..%zu\n", document->tests.count);
    size_t number = 0;
    VS_EACH (test, &document->tests) {
        vs_buffer_printf(out, "%sok %zu - ", test->passed ? "" : "not ", ++number);
        append_tap_text(out, test->description);
        if (test->skipped)
            vs_buffer_printf(out, " # SKIP %s", test->skipped);
        vs_buffer_putc(out, '\n');
    }
}

vs_status vs_render(const vs_document *document, const vs_style *style, char **text,
                    vs_error *error)
{
    static void (*const renderers[VS_FORMAT_COUNT])(const vs_document *, vs_buffer *) = {
        [VS_FORMAT_JSON] = render_json,
        [VS_FORMAT_CSV] = vs_render_csv,
        [VS_FORMAT_MARKDOWN] = vs_render_markdown,
        [VS_FORMAT_TAP] = render_tap,
        [VS_FORMAT_HTML] = vs_render_html,
        [VS_FORMAT_SVG] = vs_render_svg,
    };
    *text = NULL;
    if (document->failed)
        return vs_fail_no_memory(error);
    if ((size_t)style->format >= VS_FORMAT_COUNT)
        return vs_fail(error, VS_BAD_INPUT, "there is no such output format");
    if (style->format == VS_FORMAT_SVG && !document->plot)
        return vs_fail(error, VS_BAD_INPUT, "an SVG file needs a plot, and the document has none");
    vs_buffer out = {0};
    vs_style terminal = {style->format, style->color, style->width ? style->width : USUAL_WIDTH};
    if (style->format == VS_FORMAT_TABLE)
        vs_render_terminal(document, terminal, &out);
    else
        renderers[style->format](document, &out);
    *text = vs_buffer_take(&out);
    return *text ? VS_OK : vs_fail_no_memory(error);
}
