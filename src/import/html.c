/* The page that torch.cuda._memory_viz.trace_plot writes. Its script holds the snapshot, a pickle,
 * as {"name": ..., "base64": "..."}. Nothing else in the page is looked at. */
#include <nettle/base64.h>

#include "base/arith.h"
#include "import/format.h"
#include "import/json/splitter.h"

/* Decodes up to the closing quote. A JSON writer may have put a backslash before each '/'. */
static vs_status read_base64(void *state, vs_reader *input, uint8_t *bytes, size_t capacity,
                             size_t *size)
{
    for (*size = 0; *size == 0 && !vs_reader_starts_with(input, "\"", 1);) {
        if (!vs_reader_need(input, 1))
            return vs_reader_cut_short(input, "the snapshot in the page");
        const uint8_t *text = input->next;
        size_t most = vs_min(vs_reader_available(input), capacity);
        size_t length = 0;
        while (length < most && text[length] != '"' && text[length] != '\\')
            length++;
        if (!base64_decode_update(state, size, bytes, length, (const char *)text))
            return vs_reader_fail(input, "the snapshot in the page is not valid base64");
        input->next += vs_max(length, 1);
    }
    return VS_OK;
}

static bool start_base64(void *state)
{
    base64_decode_init(state);
    return true;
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
    static const vs_filter base64 = {sizeof(struct base64_decode_ctx), start_base64, read_base64};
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
