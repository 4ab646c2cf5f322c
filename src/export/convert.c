#include <vramsim/convert.h>

#include "base/arith.h"
#include "batch/batch.h"
#include "export/snapshot.h"
#include "export/speedscope.h"
#include "program/sites.h"
#include "trace/anonymize.h"
#include "trace/binary.h"
#include "trace/text.h"

const char *vs_trace_form_name(vs_trace_form form)
{
    static const char *const names[] = {"text", "binary", "snapshot", "speedscope"};
    return (size_t)form < VS_COUNT_OF(names) ? names[form] : NULL;
}

static vs_status write_trace(const vs_trace *trace, vs_trace_form form, vs_replay_options replay,
                             vs_written_trace *written, vs_error *error)
{
    vs_buffer bytes = {0};
    *written = (vs_written_trace){form};
    vs_status status = form == VS_FORM_TEXT         ? vs_text_write(trace, &bytes, error)
                       : form == VS_FORM_SPEEDSCOPE ? vs_export_speedscope(trace, &bytes, error)
                       : form == VS_FORM_BINARY
                           ? vs_binary_write(trace, &bytes, NULL, error)
                           : vs_export_snapshot(trace, replay, &bytes, &written->oom, error);
    if (status != VS_OK) {
        vs_buffer_clear(&bytes);
        return status;
    }
    written->bytes = bytes.items;
    written->size = bytes.count;
    return VS_OK;
}

vs_status vs_trace_write(const vs_trace *trace, vs_trace_form form, vs_written_trace *written,
                         vs_error *error)
{
    return write_trace(trace, form, (vs_replay_options){0}, written, error);
}

static vs_status convert(const vs_batch *batch, const vs_convert_options *options, vs_trace **trace,
                         vs_written_trace *written, vs_error *error)
{
    const vs_trace *original;
    VS_TRY(vs_batch_open(batch, batch->inputs, &original, trace, error));
    if (!*trace)
        VS_TRY(vs_trace_edit(original, 0, trace, error));
    if (batch->has_gpu)
        vs_trace_keep_gpu(*trace, batch->gpu);
    if (options->anonymizes)
        VS_TRY(vs_trace_anonymize(*trace, vs_site_level, error));
    vs_replay_options replay = batch->replay;
    replay.policy = batch->policy_count ? batch->policies[0] : NULL;
    return write_trace(*trace, options->form, replay, written, error);
}

vs_status vs_convert(const vs_batch *batch, const vs_convert_options *options,
                     vs_written_trace *written, vs_error *error)
{
    *written = (vs_written_trace){options->form};
    if (batch->input_count != 1 || batch->policy_count > 1)
        return vs_fail(error, VS_BAD_INPUT, "a conversion takes one trace, and at most one policy");
    VS_TRY(vs_batch_check(batch, error));
    vs_trace *trace;
    vs_status status = convert(batch, options, &trace, written, error);
    vs_trace_free(trace);
    return status;
}
