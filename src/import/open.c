/* Opening a trace: unwraps the input, and picks a reader by what the file starts with. */
#include "base/arith.h"
#include "base/text.h"
#include "import/format.h"
#include "import/wrong_file.h"
#include "trace/binary.h"
#include "trace/driver_calls.h"
#include "trace/load.h"
#include "trace/text.h"

static bool recognizes_binary(const uint8_t *head, size_t size)
{
    return size >= VS_BINARY_MAGIC_SIZE && memcmp(head, VS_BINARY_MAGIC, VS_BINARY_MAGIC_SIZE) == 0;
}

const vs_file_format vs_binary_format = {recognizes_binary, vs_binary_read};
const vs_file_format vs_text_format = {vs_text_recognizes, vs_text_read};

/* Those with the surest signs come first. An RMM log may start with any title. */
static const vs_file_format *const FORMATS[] = {
    &vs_binary_format, &vs_nsight_format, &vs_pickle_format, &vs_html_format,
    &vs_json_format,   &vs_rmm_format,    &vs_text_format,
};

static vs_status choose_format(vs_reader *reader, const vs_file_format **format)
{
    (void)vs_reader_need(reader, VS_HEAD_SIZE);
    VS_TRY(reader->status);
    size_t size = vs_min(vs_reader_available(reader), VS_HEAD_SIZE);
    const char *refusal = vs_identify_wrong_file(reader->next, size);
    for (size_t i = 0; !refusal && i < VS_COUNT_OF(FORMATS); i++) {
        *format = FORMATS[i];
        if (FORMATS[i]->recognizes(reader->next, size))
            return VS_OK;
    }
    return vs_fail(reader->error, VS_BAD_INPUT, "%s",
                   refusal ? refusal : vs_guess_wrong_file(reader->next, size));
}

static vs_status read_any_format(vs_reader **reader, vs_trace *trace)
{
    const vs_file_format *format = NULL;
    VS_TRY(vs_reader_decompress(reader));
    VS_TRY(vs_reader_to_utf8(reader));
    VS_TRY(choose_format(*reader, &format));
    trace->stacks.shortens_homes = format != &vs_binary_format && format != &vs_text_format;
    return format->read(reader, trace);
}

static vs_status load(vs_reader *reader, const char *name, vs_trace **trace, vs_error *error)
{
    VS_TRY(vs_trace_load(reader, read_any_format, name, trace));
    vs_status status = vs_review_driver_calls(*trace, error);
    if (status != VS_OK) {
        vs_trace_free(*trace);
        *trace = NULL;
    }
    return status;
}

vs_status vs_trace_open(const char *path, vs_trace **trace, vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    vs_status status = vs_reader_open_file(path, &reader, error);
    if (status != VS_OK) {
        vs_error_prefix(error, "%s: ", path);
        return status;
    }
    return load(reader, path, trace, error);
}

vs_status vs_trace_parse(const void *bytes, size_t size, const char *name, vs_trace **trace,
                         vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    VS_TRY(vs_reader_open_memory(bytes, size, &reader, error));
    return load(reader, name, trace, error);
}
