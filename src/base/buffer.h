/* A growable run of bytes, for building text or binary output.
 *
 * Running out of memory is sticky: later appends do nothing, so check `failed` once, at the end.
 * A zeroed buffer is empty.
 */
#ifndef VS_BASE_BUFFER_H
#define VS_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

#include <vramsim/error.h>

typedef struct vs_buffer {
    char *items; /* followed by a NUL, unless NULL */
    size_t count;
    size_t capacity;
    bool failed;
} vs_buffer;

void vs_buffer_append(vs_buffer *buffer, const void *bytes, size_t size);
void vs_buffer_puts(vs_buffer *buffer, const char *text);
void vs_buffer_putc(vs_buffer *buffer, char byte);
void vs_buffer_repeat(vs_buffer *buffer, char byte, size_t count);
VS_PRINTF(2, 3) void vs_buffer_printf(vs_buffer *buffer, const char *format, ...);
VS_PRINTF(2, 0) void vs_buffer_vprintf(vs_buffer *buffer, const char *format, va_list arguments);

/* The contents as a string; never NULL. */
static inline const char *vs_buffer_text(const vs_buffer *buffer)
{
    return buffer->items ? buffer->items : "";
}

/* Forgets the contents, but keeps the memory and any failure. */
void vs_buffer_rewind(vs_buffer *buffer);

/* Hands the contents to the caller, who frees them, and empties the buffer. NULL if it failed. */
char *vs_buffer_take(vs_buffer *buffer);

void vs_buffer_clear(vs_buffer *buffer);

/* A new string, or NULL if the host is out of memory. */
VS_PRINTF(1, 2) char *vs_format(const char *format, ...);

#endif
