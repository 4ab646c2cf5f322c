#include "import/message/input.h"

#include "base/arith.h"
#include "import/wrong_file.h"

enum {
    LEAST_PRINTABLE_PER_CONTROL = 32
};

/* NULs do not count: a log may have holes, or parts that PowerShell appended in UTF-16. */
static bool is_text(const uint8_t *head, size_t size)
{
    size_t printable = 0;
    size_t controls = 0;
    for (size_t i = 0; i < size; i++) {
        printable += head[i] >= ' ';
        controls += head[i] < ' ' && !strchr("\a\b\t\n\r\033", head[i]);
    }
    return printable > controls * LEAST_PRINTABLE_PER_CONTROL;
}

bool vs_may_be_log(const uint8_t *head, size_t size)
{
    const vs_file_format *format = vs_recognize_format(head, size);
    if (format == &vs_json_format)
        return !vs_head_contains(head, size, "\"traceEvents\"") &&
               !vs_head_contains(head, size, "\"total_size\"") &&
               !vs_head_contains(head, size, "\"device_traces\"");
    if (format == &vs_text_format)
        return !vs_head_contains(head, size, "\nalloc ") &&
               !vs_head_contains(head, vs_min(size, 6), "alloc ");
    return format != &vs_binary_format && format != &vs_nsight_format &&
           format != &vs_pickle_format && is_text(head, size);
}

bool vs_starts_like_log(const uint8_t *head, size_t size)
{
    vs_log_search *search = vs_may_be_log(head, size) ? vs_log_search_new() : NULL;
    vs_log *log = NULL;
    if (search) {
        const char *hint;
        vs_error ignored;
        vs_log_search_feed(search, head, size);
        (void)vs_log_search_finish(search, &log, &hint, &ignored);
    }
    bool found = log != NULL;
    vs_log_free(log);
    vs_log_search_free(search);
    return found;
}

/* An input whose bytes are searched as they are read. */
typedef struct searched_input {
    vs_reader *reader;
    vs_log_search *search;
} searched_input;

static vs_status read_searched(void *state, uint8_t *bytes, size_t capacity, size_t *size,
                               vs_error *error)
{
    (void)error;
    searched_input *input = state;
    (void)vs_reader_need(input->reader, 1);
    *size = vs_min(vs_reader_available(input->reader), capacity);
    memcpy(bytes, input->reader->next, *size);
    input->reader->next += *size;
    vs_log_search_feed(input->search, bytes, *size);
    return *size ? VS_OK : input->reader->status;
}

static void keep_open(void *state)
{
    (void)state;
}

static vs_status try_as_trace(searched_input *input, const char *name, vs_trace **trace)
{
    vs_reader *reader = input->reader;
    size_t size = vs_min(vs_reader_available(reader), VS_HEAD_SIZE);
    if (!vs_recognize_format(reader->next, size)) {
        const char *other = vs_identify_wrong_file(reader->next, size);
        return vs_fail(reader->error, VS_BAD_INPUT,
                       "%s: it holds no out-of-memory error, memory_summary() or memory_stats() of "
                       "PyTorch, and is no trace: %s",
                       name, other ? other : vs_guess_wrong_file(reader->next, size));
    }
    vs_reader *searched;
    VS_TRY(vs_reader_open((vs_source){input, read_searched, keep_open}, &searched, reader->error));
    return vs_trace_read(searched, name, trace);
}

/* If no message is found, the error stays that of the attempt to read a trace. */
static vs_status search_rest(searched_input *input, const char *name, vs_log **log)
{
    vs_reader *reader = input->reader;
    for (; vs_reader_need(reader, 1); reader->next = reader->end)
        vs_log_search_feed(input->search, reader->next, vs_reader_available(reader));
    if (reader->status != VS_OK) {
        vs_error_prefix(reader->error, "%s: ", name);
        return reader->status;
    }
    const char *hint;
    VS_TRY(vs_log_search_finish(input->search, log, &hint, reader->error));
    if (!*log && hint)
        vs_error_set(reader->error, VS_BAD_INPUT, "%s: %s", name, hint);
    return *log ? VS_OK : VS_BAD_INPUT;
}

static vs_status read_text(vs_reader *reader, const char *name, vs_trace **trace, vs_log **log)
{
    searched_input input = {reader, vs_log_search_new()};
    vs_status status =
        input.search ? try_as_trace(&input, name, trace) : vs_fail_no_memory(reader->error);
    if (status == VS_BAD_INPUT && reader->status == VS_OK)
        status = search_rest(&input, name, log);
    vs_log_search_free(input.search);
    vs_reader_close(reader);
    return status;
}

vs_status vs_read_trace_or_log(vs_reader *reader, const char *name, vs_trace **trace, vs_log **log)
{
    vs_error *error = reader->error;
    *trace = NULL;
    *log = NULL;
    vs_status status = vs_reader_unwrap(&reader);
    if (status != VS_OK) {
        vs_reader_close(reader);
        vs_error_prefix(error, "%s: ", name);
        return status;
    }
    return vs_may_be_log(reader->next, vs_min(vs_reader_available(reader), VS_HEAD_SIZE))
               ? read_text(reader, name, trace, log)
               : vs_trace_read(reader, name, trace);
}
