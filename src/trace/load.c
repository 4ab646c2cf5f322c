#include "trace/load.h"

#include "base/text.h"

static vs_status fill(vs_reader **reader, vs_trace_parser *parse, const char *name, vs_trace *trace)
{
    vs_error *error = (*reader)->error;
    trace->name = strdup(name);
    if (!trace->name)
        return vs_fail_no_memory(error);
    VS_TRY(parse(reader, trace));
    return vs_trace_finish(trace, error);
}

vs_status vs_trace_load(vs_reader *reader, vs_trace_parser *parse, const char *name,
                        vs_trace **trace)
{
    vs_error *error = reader->error;
    vs_status status = vs_trace_new(trace, error);
    if (status == VS_OK)
        status = fill(&reader, parse, name, *trace);
    vs_reader_close(reader);
    if (status != VS_OK) {
        vs_error_prefix(error, "%s: ", name);
        vs_trace_free(*trace);
        *trace = NULL;
    }
    return status;
}
