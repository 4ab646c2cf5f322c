#include "report/page/values.h"

#include "base/text.h"

#define NO_BREAK_SPACE "\xc2\xa0"
#define LONG_FINDING 120 /* characters, from which it is set smaller */

void vs_put_buffer(vs_document *document, json_t *parent, const char *key, vs_buffer *buffer)
{
    document->failed |= buffer->failed;
    vs_put_text(document, parent, key, vs_buffer_text(buffer));
    vs_buffer_clear(buffer);
}

void vs_put_format(vs_document *document, json_t *parent, const char *key, const char *format, ...)
{
    vs_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    vs_buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    vs_put_buffer(document, parent, key, &text);
}

void vs_put_prose(vs_document *document, json_t *parent, const char *key, const char *text)
{
    vs_buffer prose = {0};
    for (const char *byte = text; *byte; byte++) {
        if (vs_starts_with(byte, " MiB") || vs_starts_with(byte, " KiB"))
            vs_buffer_puts(&prose, NO_BREAK_SPACE);
        else
            vs_buffer_putc(&prose, *byte);
    }
    vs_put_buffer(document, parent, key, &prose);
}

void vs_put_finding_text(vs_document *document, json_t *opening, const char *text)
{
    vs_put_prose(document, opening, "finding", text);
    vs_put_flag(document, opening, "long", strlen(text) >= LONG_FINDING);
}

void vs_put_pieces(vs_document *document, json_t *parent, const char *key, const char *text,
                   char separator)
{
    char *whole = vs_without_homes(strdup(text));
    document->failed |= !whole;
    text = whole ? whole : "";
    json_t *pieces = vs_put_list(document, parent, key);
    while (*text) {
        const char *cut = strchr(text, separator);
        size_t length = cut ? (size_t)(cut + 1 - text) : strlen(text);
        vs_put_format(document, pieces, NULL, "%.*s", (int)length, text);
        text += length;
    }
    free(whole);
}

void vs_put_figure(vs_document *document, json_t *parent, const char *key, double value,
                   const char *text)
{
    json_t *figure = vs_put_object(document, parent, key);
    vs_put_real(document, figure, "value", value);
    vs_put_text(document, figure, "text", text);
    vs_put_flag(document, figure, "zero", value == 0);
}

void vs_put_size(vs_document *document, json_t *parent, const char *key, uint64_t size)
{
    vs_put_figure(document, parent, key, (double)size, VS_SIZE(size));
}

void vs_put_count(vs_document *document, json_t *parent, const char *key, uint64_t count)
{
    vs_put_figure(document, parent, key, (double)count, VS_COUNT(count));
}

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xc0U) != 0x80;
}

void vs_put_shortened(vs_document *document, json_t *parent, const char *key, const char *text,
                      size_t most)
{
    char *whole = vs_without_homes(strdup(text));
    document->failed |= !whole;
    text = whole ? whole : "";
    size_t length = 0;
    for (const char *byte = text; *byte; byte++)
        length += starts_character(*byte);

    vs_buffer shorter = {0};
    size_t head = most / 3;
    size_t position = 0; /* of the current character, from 1 */
    for (const char *byte = text; *byte; byte++) {
        position += starts_character(*byte);
        if (length <= most || position <= head || length - position < most - head - 1)
            vs_buffer_putc(&shorter, *byte);
        else if (position == head + 1 && starts_character(*byte))
            vs_buffer_puts(&shorter, "…");
    }
    vs_put_buffer(document, parent, key, &shorter);
    free(whole);
}
