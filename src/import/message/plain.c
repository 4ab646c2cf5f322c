#include "import/message/plain.h"

#include "import/message/phrase.h"

enum {
    BELL = 7,
    ESCAPE = 27
};

static bool ends_with(const vs_buffer *text, size_t left_out, const char *suffix)
{
    size_t length = strlen(suffix) + left_out;
    return text->count >= length &&
           memcmp(text->items + text->count - length, suffix, length - left_out) == 0;
}

static bool ends_with_drive(const vs_buffer *text)
{
    return text->count >= 3 && ends_with(text, 0, ":") &&
           vs_is_letter(text->items[text->count - 2]) && !vs_is_word(text->items[text->count - 3]);
}

/* "Q:\n" may well be a prompt in JSON, so a drive alone is no sign before an escape's letter. */
static bool starts_windows_path(const vs_buffer *text, uint8_t next)
{
    if (ends_with(text, 0, "site-packages"))
        return next == 't' || !strchr("nru\"x0", next);
    return ends_with_drive(text) && (ends_with(text, 2, "File \"") || !strchr("nrtu\"'x0", next));
}

static void put_text(vs_plain *plain, uint8_t byte, vs_buffer *text)
{
    plain->state = byte == ESCAPE ? VS_PLAIN_ESCAPE : VS_PLAIN_TEXT;
    if (byte == '\n' || byte == '\r' || byte == '"')
        plain->separator = 0;
    if (byte == '\\') {
        plain->state = VS_PLAIN_BACKSLASHES;
        plain->backslashes = 1;
    } else if (byte != ESCAPE && byte != '\0') {
        vs_buffer_putc(text, (char)byte);
    }
}

static void put_after_backslashes(vs_plain *plain, uint8_t byte, vs_buffer *text)
{
    if (!plain->separator && starts_windows_path(text, byte)) {
        plain->separator = plain->backslashes;
        plain->shows_windows = true;
    }
    bool is_escape = plain->backslashes != plain->separator;
    if (is_escape && strchr("ux0", byte)) {
        plain->state = VS_PLAIN_CODE;
        plain->code = 0;
        plain->base = byte == '0' ? 8 : 16;
        plain->digits_left = byte == 'u' ? 4 : 2;
    } else if (is_escape && strchr("nrt\"'/", byte)) {
        put_text(plain, byte == 't' ? ' ' : vs_is_letter((char)byte) ? '\r' : byte, text);
    } else {
        vs_buffer_putc(text, '\\');
        put_text(plain, byte, text);
    }
}

static void put_code_digit(vs_plain *plain, uint8_t byte, vs_buffer *text)
{
    static const char digits[] = "0123456789abcdef";
    const char *digit = memchr(digits, vs_is_letter((char)byte) ? byte | ' ' : byte, plain->base);
    if (!digit) {
        put_text(plain, byte, text);
        return;
    }
    plain->code = plain->code * plain->base + (unsigned)(digit - digits);
    if (--plain->digits_left == 0)
        put_text(plain,
                 plain->code == '\n'  ? '\r'
                 : plain->code < 0x80 ? (uint8_t)plain->code
                                      : ' ',
                 text);
}

static vs_plain_state after_terminal_code(vs_plain_state state, uint8_t byte)
{
    if (state == VS_PLAIN_COMMAND)
        return byte == ESCAPE ? VS_PLAIN_ESCAPE : byte == BELL ? VS_PLAIN_TEXT : state;
    if (state == VS_PLAIN_SEQUENCE)
        return byte >= '@' ? VS_PLAIN_TEXT : state;
    if (byte == '[' || byte == ']')
        return byte == '[' ? VS_PLAIN_SEQUENCE : VS_PLAIN_COMMAND;
    return byte >= '0' ? VS_PLAIN_TEXT : state;
}

static void put(vs_plain *plain, uint8_t byte, vs_buffer *text)
{
    if (plain->state == VS_PLAIN_TEXT || byte == '\n')
        put_text(plain, byte, text);
    else if (plain->state == VS_PLAIN_BACKSLASHES && byte == '\\')
        plain->backslashes++;
    else if (plain->state == VS_PLAIN_BACKSLASHES)
        put_after_backslashes(plain, byte, text);
    else if (plain->state == VS_PLAIN_CODE)
        put_code_digit(plain, byte, text);
    else if (plain->state == VS_PLAIN_COMMAND && byte == '\\')
        plain->state = VS_PLAIN_TEXT; /* its end, escaped or not */
    else
        plain->state = after_terminal_code(plain->state, byte);
}

void vs_plain_append(vs_plain *plain, const uint8_t *bytes, size_t size, vs_buffer *text)
{
    for (size_t at = 0; at < size; at++) {
        if (plain->state == VS_PLAIN_TEXT && !plain->separator) {
            size_t start = at;
            while (at < size && bytes[at] != '\\' && bytes[at] != ESCAPE && bytes[at] != '\0')
                at++;
            vs_buffer_append(text, bytes + start, at - start);
        }
        if (at < size && bytes[at] != '\0')
            put(plain, bytes[at], text);
    }
}
