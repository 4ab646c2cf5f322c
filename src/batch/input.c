/* Opening the inputs of a batch. */
#include "base/text.h"
#include "batch/batch.h"
#include "replay/pool.h"
#include "trace/trace.h"

const char *vs_input_name(const vs_input *input)
{
    const char *names[] = {input->trace ? input->trace->name : NULL, input->path, input->label,
                           input->path_or_label, ""};
    const char **name = names;
    while (!*name)
        name++;
    return *name;
}

bool vs_batch_selects(const vs_batch *batch, const vs_trace *trace, size_t gpu_index)
{
    return !batch->has_gpu || trace->gpus.items[gpu_index]->number == batch->gpu;
}

bool vs_batch_repeats_policy(const vs_batch *batch, size_t index)
{
    for (size_t earlier = 0; earlier < index; earlier++) {
        if (vs_equal(batch->policies[earlier], batch->policies[index]))
            return true;
    }
    return false;
}

static vs_status check_gpu(const vs_batch *batch, const char *name, const vs_trace *trace,
                           vs_error *error)
{
    for (size_t i = 0; i < trace->gpus.count; i++) {
        if (vs_batch_selects(batch, trace, i))
            return VS_OK;
    }
    if (trace->gpus.count == 0)
        return vs_fail(error, VS_BAD_INPUT, "%s: it shows no use of any GPU", name);
    vs_buffer used = {0};
    VS_EACH (gpu, &trace->gpus)
        vs_buffer_printf(&used, "%s%d", used.count ? ", " : "", (*gpu)->number);
    vs_error_set(error, VS_BAD_INPUT, "%s: it shows no use of GPU %d, only of %s", name, batch->gpu,
                 vs_buffer_text(&used));
    vs_buffer_clear(&used);
    return VS_BAD_INPUT;
}

vs_status vs_batch_open(const vs_batch *batch, const vs_input *input, const vs_trace **trace,
                        vs_trace **owned, vs_error *error)
{
    vs_trace *read = NULL;
    *trace = *owned = NULL;
    if (input->label)
        return vs_fail(error, VS_BAD_INPUT, "'%s' is no trace file", vs_input_name(input));
    vs_workers share = vs_workers_share(&batch->workers, batch->input_count);
    if (!input->trace)
        VS_TRY(vs_trace_open_with(vs_input_name(input), &share, &read, error));
    const vs_trace *original = read ? read : input->trace;
    vs_status status = check_gpu(batch, vs_input_name(input), original, error);
    if (status == VS_OK && batch->edits == 0) {
        *trace = original;
        *owned = read;
        return VS_OK;
    }
    if (status == VS_OK)
        status = vs_trace_edit(original, batch->edits, owned, error);
    vs_trace_free(read);
    *trace = *owned;
    return status;
}
