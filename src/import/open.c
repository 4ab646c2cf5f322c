/* Opening a trace: unwraps the input, and picks a reader by what the file starts with. */
#include "base/arith.h"
#include "base/text.h"
#include "import/format.h"
#include "import/message/input.h"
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

const vs_file_format *vs_recognize_format(const uint8_t *head, size_t size)
{
    if (vs_identify_wrong_file(head, size))
        return NULL;
    for (size_t i = 0; i < VS_COUNT_OF(FORMATS); i++) {
        if (FORMATS[i]->recognizes(head, size))
            return FORMATS[i];
    }
    return NULL;
}

vs_status vs_reader_unwrap(vs_reader **reader)
{
    VS_TRY(vs_reader_decompress(reader));
    VS_TRY(vs_reader_to_utf8(reader));
    (void)vs_reader_need(*reader, VS_HEAD_SIZE);
    return (*reader)->status;
}

static vs_status refuse(const uint8_t *head, size_t size, vs_error *error)
{
    const char *refusal = vs_identify_wrong_file(head, size);
    bool may_be_log = !refusal && vs_may_be_log(head, size);
    return vs_fail(error, VS_BAD_INPUT, "%s%s", refusal ? refusal : vs_guess_wrong_file(head, size),
                   may_be_log ? ". For a log with an out-of-memory error, use `vramsim explain`"
                              : "");
}

static vs_status read_any_format(vs_reader **reader, vs_trace *trace)
{
    VS_TRY(vs_reader_unwrap(reader));
    vs_error *error = (*reader)->error;
    const uint8_t *head = (*reader)->next;
    size_t size = vs_min(vs_reader_available(*reader), VS_HEAD_SIZE);
    const vs_file_format *format = vs_recognize_format(head, size);
    bool is_log = vs_starts_like_log(head, size);
    trace->stacks.shortens_homes = format != &vs_binary_format && format != &vs_text_format;
    vs_status status = format ? format->read(reader, trace) : refuse(head, size, error);
    if (status == VS_BAD_INPUT && is_log)
        return vs_fail(error, status,
                       "it is a log with PyTorch's out-of-memory error or memory counters, which "
                       "have totals but no allocations; use `vramsim explain` on it, or record a "
                       "trace with `vramsim record`");
    return status;
}

vs_status vs_trace_read(vs_reader *reader, const char *name, vs_trace **trace)
{
    vs_error *error = reader->error;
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
    return vs_trace_open_with(path, &(vs_workers){.threads = 1}, trace, error);
}

vs_status vs_trace_open_with(const char *path, const vs_workers *workers, vs_trace **trace,
                             vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    vs_status status = vs_reader_open_file(path, workers, &reader, error);
    if (status != VS_OK) {
        vs_error_prefix(error, "%s: ", path);
        return status;
    }
    return vs_trace_read(reader, path, trace);
}

vs_status vs_trace_parse(const void *bytes, size_t size, const char *name, vs_trace **trace,
                         vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    VS_TRY(vs_reader_open_memory(bytes, size, &reader, error));
    return vs_trace_read(reader, name, trace);
}
