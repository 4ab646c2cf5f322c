/* Turns a log into plain text, a piece at a time: drops terminal codes and NULs, and undoes the
 * backslash escapes of JSON and of Python's repr, however many times they were applied. */
#ifndef VS_IMPORT_MESSAGE_PLAIN_H
#define VS_IMPORT_MESSAGE_PLAIN_H

#include <stdint.h>

#include "base/buffer.h"

typedef enum vs_plain_state {
    VS_PLAIN_TEXT,
    VS_PLAIN_ESCAPE,   /* after ESC */
    VS_PLAIN_SEQUENCE, /* after ESC [, as in a colour */
    VS_PLAIN_COMMAND,  /* after ESC ], as in a link */
    VS_PLAIN_BACKSLASHES,
    VS_PLAIN_CODE /* in the digits of \u001b, \x1b or \033 */
} vs_plain_state;

/* Starts out zeroed. */
typedef struct vs_plain {
    vs_plain_state state;
    size_t backslashes;
    size_t separator; /* inside a Windows path, how many backslashes stand for one; otherwise 0 */
    unsigned code;
    unsigned base;
    unsigned digits_left;
    bool shows_windows;
} vs_plain;

/* Appends to `text`, whose end must stay as the last call left it. An escaped line break becomes
 * CR, so that LF still counts the lines of the file. */
void vs_plain_append(vs_plain *plain, const uint8_t *bytes, size_t size, vs_buffer *text);

#endif
