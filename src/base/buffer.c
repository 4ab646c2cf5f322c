#include "base/buffer.h"

#include <string.h>

#include "base/arith.h"
#include "base/array.h"

/* Lengthens the buffer by `size` bytes and returns where they go, or NULL. */
static char *extend(vs_buffer *buffer, size_t size)
{
    if (buffer->failed || !VS_RESERVE(buffer, vs_add_saturating(size, 1))) {
        buffer->failed = true;
        return NULL;
    }
    char *place = buffer->items + buffer->count;
    buffer->count += size;
    place[size] = '\0';
    return place;
}

void vs_buffer_append(vs_buffer *buffer, const void *bytes, size_t size)
{
    char *place = extend(buffer, size);
    if (place && size)
        memcpy(place, bytes, size);
}

void vs_buffer_puts(vs_buffer *buffer, const char *text)
{
    vs_buffer_append(buffer, text, strlen(text));
}

void vs_buffer_putc(vs_buffer *buffer, char byte)
{
    vs_buffer_append(buffer, &byte, 1);
}

void vs_buffer_repeat(vs_buffer *buffer, char byte, size_t count)
{
    char *place = extend(buffer, count);
    if (place)
        memset(place, byte, count);
}

void vs_buffer_vprintf(vs_buffer *buffer, const char *format, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length < 0) {
        buffer->failed = true;
        return;
    }
    char *place = extend(buffer, (size_t)length);
    if (place)
        (void)vsnprintf(place, (size_t)length + 1, format, arguments);
}

void vs_buffer_printf(vs_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vs_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

void vs_buffer_rewind(vs_buffer *buffer)
{
    buffer->count = 0;
    if (buffer->items)
        buffer->items[0] = '\0';
}

char *vs_buffer_take(vs_buffer *buffer)
{
    char *text = NULL;
    if (extend(buffer, 0)) {
        text = buffer->items;
        buffer->items = NULL;
    }
    vs_buffer_clear(buffer);
    return text;
}

void vs_buffer_clear(vs_buffer *buffer)
{
    free(buffer->items);
    *buffer = (vs_buffer){0};
}

char *vs_format(const char *format, ...)
{
    vs_buffer buffer = {0};
    va_list arguments;
    va_start(arguments, format);
    vs_buffer_vprintf(&buffer, format, arguments);
    va_end(arguments);
    return vs_buffer_take(&buffer);
}
