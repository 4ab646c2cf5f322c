#include "analyze/scale/recordings.h"

#include "base/number.h"
#include "base/text.h"
#include "batch/batch.h"
#include "model/claims.h"
#include "program/demand.h"
#include "program/projection.h"

enum {
    MODEL_TOLERANCE = 10 /* one part in this many: masks and positions grow with the length */
};

vs_status vs_check_scale_value(uint64_t value, vs_error *error)
{
    if (value == 0 || value > VS_SCALE_MOST_VALUE)
        return vs_fail(error, VS_BAD_INPUT, "a batch size or length is from 1 to %s, not %s",
                       VS_COUNT(VS_SCALE_MOST_VALUE), VS_COUNT(value));
    return VS_OK;
}

static vs_status check_values(const vs_batch *batch, const vs_scale_options *options,
                              vs_error *error)
{
    if (batch->input_count < 2 || batch->input_count > VS_SCALE_MOST_RECORDINGS)
        return vs_fail(error, VS_BAD_INPUT,
                       "scale takes 2 to %d recordings of one program, at different batch sizes or "
                       "lengths",
                       VS_SCALE_MOST_RECORDINGS);
    if (options->from_count != batch->input_count)
        return vs_fail(error, VS_BAD_INPUT,
                       "there are %zu recordings and %zu value%s; give the batch size or length of "
                       "each, in their order, as in --from 2,4",
                       batch->input_count, options->from_count, vs_plural(options->from_count));
    for (size_t i = 0; i < options->from_count; i++) {
        VS_TRY(vs_check_scale_value(options->from[i], error));
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (options->from[earlier] == options->from[i])
                return vs_fail(error, VS_BAD_INPUT,
                               "two recordings have the value %s; each needs its own",
                               VS_COUNT(options->from[i]));
        }
    }
    return VS_OK;
}

/* One recording */

static vs_status choose_gpu(const vs_batch *batch, vs_scale_recording *recording, vs_error *error)
{
    const vs_trace *trace = recording->trace;
    if (!batch->has_gpu && trace->gpus.count > 1)
        return vs_fail(error, VS_BAD_INPUT, "it uses %zu GPUs; name one, as in --gpu %d",
                       trace->gpus.count, trace->gpus.items[0]->number);
    while (!vs_batch_selects(batch, trace, recording->gpu_index))
        recording->gpu_index++;
    return VS_OK;
}

static bool ran_out_of_memory(const vs_gpu *gpu)
{
    VS_EACH (event, &gpu->events) {
        if (event->kind == VS_EVENT_FAILED && vs_event_is_needed(event))
            return true;
    }
    return false;
}

static vs_status check_recording(const vs_program *program, vs_error *error)
{
    const vs_gpu *gpu = program->gpu;
    VS_TRY(vs_check_coverage(vs_gpu_coverage(program->trace, gpu), error));
    if (ran_out_of_memory(gpu))
        return vs_fail(error, VS_BAD_INPUT,
                       "it ran out of memory, so it lacks part of a step; record a smaller batch "
                       "or length");
    if (!vs_gpu_is_complete(gpu))
        return vs_fail(error, VS_BAD_INPUT,
                       "it begins mid-run, so it does not show what made its first blocks; record "
                       "from the start, as `vramsim record` does");
    if (!program->has_stacks)
        return vs_fail(error, VS_BAD_INPUT,
                       "it has no stacks, by which requests are matched; record with `vramsim "
                       "record`, or with stacks=\"python\"");
    if (vs_gpu_has_mode(gpu, VS_MODE_RESTORED))
        return vs_fail(error, VS_BAD_INPUT,
                       "its CUDA graphs put blocks back at addresses that hold for its own sizes "
                       "only; record without torch.compile's mode=\"reduce-overhead\"");
    if (vs_demand_floor(gpu).bytes > VS_SCALE_MOST_BYTES)
        return vs_fail(error, VS_BAD_INPUT, "its tensors exceed the limit of 16 TiB");
    return VS_OK;
}

/* A second step needs more than the first, which makes the optimizer's state only at its end. */
static vs_status add_second_step(vs_scale_recording *recording, vs_error *error)
{
    vs_projection projection = {0};
    if (vs_loop_count(&recording->program.steps) == 1)
        VS_TRY(vs_add_step(&recording->program, &projection, error));
    recording->longer = projection.trace;
    if (!recording->longer)
        return VS_OK;
    vs_program_close(&recording->program);
    return vs_program_open(&recording->program, recording->longer, recording->longer->gpus.items[0],
                           error);
}

static vs_status read_program(const vs_batch *batch, vs_scale_recording *recording, vs_error *error)
{
    VS_TRY(choose_gpu(batch, recording, error));
    VS_TRY(vs_program_open(&recording->program, recording->trace,
                           recording->trace->gpus.items[recording->gpu_index], error));
    VS_TRY(check_recording(&recording->program, error));
    return add_second_step(recording, error);
}

static vs_status open_recording(const vs_batch *batch, const vs_input *input,
                                vs_scale_recording *recording, vs_error *error)
{
    vs_batch unedited = {.has_gpu = batch->has_gpu, .gpu = batch->gpu, .workers = batch->workers};
    recording->name = vs_input_name(input);
    VS_TRY(vs_batch_open(&unedited, input, &recording->trace, &recording->owned, error));
    vs_status status = read_program(batch, recording, error);
    if (status == VS_BAD_INPUT)
        vs_error_prefix(error, "%s: ", recording->name);
    return status;
}

/* All of them */

static uint64_t parameter_bytes(const vs_program *program)
{
    uint64_t live = 0;
    uint64_t most = 0;
    VS_EACH (event, &program->gpu->events) {
        if (vs_event_names_allocation(event) &&
            program->roles[event->subject] == VS_ROLE_PARAMETERS)
            live = vs_need_after(program->gpu, event, live);
        most = vs_max(most, live);
    }
    return most;
}

static size_t recorded_steps(const vs_scale_recording *recording)
{
    return recording->longer ? 1 : vs_loop_count(&recording->program.steps);
}

static vs_status check_alike(const vs_scale_recording *one, const vs_scale_recording *other,
                             vs_error *error)
{
    uint64_t bytes[] = {parameter_bytes(&one->program), parameter_bytes(&other->program)};
    if (vs_magnitude(vs_signed_change(bytes[0], bytes[1])) >
        vs_max(bytes[1] / MODEL_TOLERANCE, VS_MIB))
        return vs_fail(error, VS_BAD_INPUT,
                       "%s and %s are not of one program: their models take %s and %s", one->name,
                       other->name, VS_SIZE(bytes[0]), VS_SIZE(bytes[1]));
    if (recorded_steps(one) != recorded_steps(other))
        return vs_fail(error, VS_BAD_INPUT,
                       "%s has %zu training step%s and %s has %zu; record the same number of "
                       "steps each time",
                       one->name, recorded_steps(one), vs_plural(recorded_steps(one)), other->name,
                       recorded_steps(other));
    return VS_OK;
}

vs_status vs_scale_recordings_open(vs_scale_recordings *recordings, const vs_batch *batch,
                                   const vs_scale_options *options, vs_error *error)
{
    *recordings = (vs_scale_recordings){0};
    VS_TRY(check_values(batch, options, error));
    recordings->count = batch->input_count;
    for (size_t input = 0; input < batch->input_count; input++) {
        vs_scale_recording *recording = recordings->items;
        for (size_t other = 0; other < batch->input_count; other++)
            recording += options->from[other] < options->from[input];
        recording->value = options->from[input];
        VS_TRY(open_recording(batch, &batch->inputs[input], recording, error));
    }
    for (size_t i = 0; i + 1 < recordings->count; i++)
        VS_TRY(check_alike(&recordings->items[i], &VS_LAST(recordings), error));
    return VS_OK;
}

void vs_scale_recordings_close(vs_scale_recordings *recordings)
{
    for (size_t i = 0; i < recordings->count; i++) {
        vs_program_close(&recordings->items[i].program);
        vs_trace_free(recordings->items[i].longer);
        vs_trace_free(recordings->items[i].owned);
    }
}
