/* The page that torch.cuda._memory_viz.trace_plot writes. Its script holds the snapshot, a pickle,
 * as {"name": ..., "base64": "..."}. Nothing else in the page is looked at. */
#include "base/text.h"
#include "import/format.h"
#include "import/json/splitter.h"

typedef struct base64_state {
    uint32_t bits;
    unsigned bit_count;
    bool ended;
} base64_state;

/* -1 if it is no digit of base 64. */
static int base64_digit(uint8_t byte)
{
    if (byte >= 'A' && byte <= 'Z')
        return byte - 'A';
    if (byte >= 'a' && byte <= 'z')
        return byte - 'a' + 26;
    if (byte >= '0' && byte <= '9')
        return byte - '0' + 52;
    if (byte == '+')
        return 62;
    return byte == '/' ? 63 : -1;
}

/* Decodes up to the closing quote. */
static vs_status read_base64(void *state, vs_reader *input, uint8_t *bytes, size_t capacity,
                             size_t *size)
{
    base64_state *base64 = state;
    for (*size = 0; *size < capacity && !base64->ended; input->next++) {
        if (!vs_reader_need(input, 1))
            return vs_reader_cut_short(input, "the snapshot in the page");
        int digit = base64_digit(*input->next);
        base64->ended = *input->next == '"';
        if (digit < 0 && !strchr("\"=\\ \t\r\n", *input->next))
            return vs_reader_fail(input, "the snapshot in the page is not valid base64");
        if (digit < 0)
            continue;
        base64->bits = (base64->bits & 0xffU) << 6 | (uint32_t)digit;
        base64->bit_count += 6;
        if (base64->bit_count >= 8) {
            base64->bit_count -= 8;
            bytes[(*size)++] = (uint8_t)(base64->bits >> base64->bit_count);
        }
    }
    return VS_OK;
}

static bool skip_past(vs_reader *reader, const char *text)
{
    size_t length = strlen(text);
    while (vs_reader_need(reader, length)) {
        const uint8_t *found = memmem(reader->next, vs_reader_available(reader), text, length);
        reader->next = found ? found + length : reader->end - (length - 1);
        if (found)
            return true;
    }
    return false;
}

static bool skip_byte(vs_reader *reader, char byte)
{
    bool found = vs_json_peek(reader) == byte;
    reader->next += found;
    return found;
}

static vs_status read_html(vs_reader **reader, vs_trace *trace)
{
    static const vs_filter base64 = {sizeof(base64_state), read_base64, NULL};
    while (skip_past(*reader, "\"base64\"")) {
        if (skip_byte(*reader, ':') && skip_byte(*reader, '"')) {
            VS_TRY(vs_reader_filter(reader, &base64));
            return vs_pickle_format.read(reader, trace);
        }
    }
    VS_TRY((*reader)->status);
    return vs_fail((*reader)->error, VS_BAD_INPUT,
                   "it is a web page with no snapshot in it; a download may have saved an error "
                   "page, a sign-in page or a preview instead of the raw file");
}

static bool recognizes_html(const uint8_t *head, size_t size)
{
    static const char *const tags[] = {"<html",       "<HTML",       "<!DOCTYPE h",
                                       "<!doctype h", "<!DOCTYPE H", "<script"};
    size_t first = vs_head_skip_space(head, size, 0);
    for (size_t i = 0; first < size && head[first] == '<' && i < sizeof tags / sizeof *tags; i++) {
        if (vs_head_contains(head, size, tags[i]))
            return true;
    }
    return false;
}

const vs_file_format vs_html_format = {recognizes_html, read_html};
