/* Opening a trace: decompress, tell the format by its content, and read it. */
#include "base/arith.h"
#include "base/text.h"
#include "import/format.h"
#include "trace/binary.h"
#include "trace/load.h"

static bool is_binary(const uint8_t *head, size_t size)
{
    return size >= VS_BINARY_MAGIC_SIZE && memcmp(head, VS_BINARY_MAGIC, VS_BINARY_MAGIC_SIZE) == 0;
}

static const vs_file_format binary_format = {is_binary, vs_binary_read};

static const vs_file_format *const FORMATS[] = {&binary_format, &vs_pickle_format};

static vs_status read_any(vs_reader **reader, vs_trace *trace)
{
    VS_TRY(vs_reader_decompress(reader));
    (void)vs_reader_need(*reader, VS_HEAD_SIZE);
    size_t size = vs_min(vs_reader_available(*reader), VS_HEAD_SIZE);
    for (size_t i = 0; i < VS_COUNT_OF(FORMATS); i++) {
        if (FORMATS[i]->recognizes((*reader)->next, size))
            return FORMATS[i]->read(reader, trace);
    }
    return vs_reader_fail(*reader, size ? "it is in no format that vramsim reads" : "it is empty");
}

vs_status vs_trace_open(const char *path, vs_trace **trace, vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    vs_status status = vs_reader_open_file(path, &reader, error);
    if (status == VS_OK)
        return vs_trace_load(reader, read_any, path, trace);
    vs_error_prefix(error, "%s: ", path);
    return status;
}

vs_status vs_trace_parse(const void *bytes, size_t size, const char *name, vs_trace **trace,
                         vs_error *error)
{
    vs_reader *reader;
    *trace = NULL;
    VS_TRY(vs_reader_open_memory(bytes, size, &reader, error));
    return vs_trace_load(reader, read_any, name, trace);
}
