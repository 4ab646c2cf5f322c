#include "analyze/explain/message.h"

#include "base/arith.h"
#include "base/array.h"
#include "batch/batch.h"
#include "import/message/input.h"
#include "program/platform.h"

/* With this much free beyond the request, the driver did not refuse for want of room. */
#define ROOM_TO_SPARE (512 * VS_MIB)

/* A context and the usual libraries take less. */
#define LEAST_HELD_ELSEWHERE (1536 * VS_MIB)
#define ROOM_FOR_A_CONTEXT VS_GIB

/* Figures are printed to 0.01 GiB, and a request may need a segment of 20 MiB. */
#define LIMIT_SLACK (48 * VS_MIB)

enum {
    ELSEWHERE_SHARE = 5, /* memory is held elsewhere from one part in this many of the card */
    CACHE_SHARE = 10,    /* below one part in this many, a cache is what any full card has left */
    UNRELEASABLE_PERCENT = 40
};

const char *vs_message_cause_name(vs_message_cause cause)
{
    static const char *const names[] = {
        [VS_MESSAGE_UNKNOWN] = "unknown",
        [VS_MESSAGE_ONE_REQUEST] = "one-request",
        [VS_MESSAGE_LIMIT] = "limit",
        [VS_MESSAGE_REFUSED] = "refused",
        [VS_MESSAGE_OTHER_PROCESS] = "other-process",
        [VS_MESSAGE_OUTSIDE] = "outside",
        [VS_MESSAGE_ELSEWHERE] = "elsewhere",
        [VS_MESSAGE_FRAGMENTATION] = "fragmentation",
        [VS_MESSAGE_FULL] = "full",
    };
    return (size_t)cause < VS_COUNT_OF(names) ? names[cause] : names[VS_MESSAGE_UNKNOWN];
}

static uint64_t or_zero(uint64_t figure)
{
    return figure == VS_UNSTATED ? 0 : figure;
}

/* PyTorch prints its limit whenever it has one, reached or not. */
static bool meets_limit(const vs_message *message)
{
    uint64_t held = message->allocated + or_zero(message->cached);
    return message->allowed != VS_UNSTATED && message->request <= message->free &&
           held + message->request + LIMIT_SLACK > message->allowed;
}

static bool is_held_elsewhere(const vs_message *message)
{
    uint64_t held = message->unaccounted;
    return held != VS_UNSTATED &&
           held >= vs_max(LEAST_HELD_ELSEWHERE, message->total / ELSEWHERE_SHARE) &&
           held > message->cached &&
           message->allocated + message->request + ROOM_FOR_A_CONTEXT <= message->total;
}

static vs_message_cause find_keeper(const vs_message *message)
{
    uint64_t half = message->unaccounted / 2;
    if (or_zero(message->other_processes) >= half)
        return VS_MESSAGE_OTHER_PROCESS;
    return or_zero(message->this_process) >= message->reserved + half ? VS_MESSAGE_OUTSIDE
                                                                      : VS_MESSAGE_ELSEWHERE;
}

/* The first that holds. No figure is above 2^61, so no sum overflows. */
static vs_message_cause cause_of_error(const vs_message *message)
{
    if (message->request > message->total || message->request == VS_SIZE_LIMIT)
        return VS_MESSAGE_ONE_REQUEST;
    if (message->form == VS_MESSAGE_REJECTION || message->segment_reserve != VS_UNSTATED)
        return VS_MESSAGE_LIMIT;
    if (message->total == VS_UNSTATED || message->allocated == VS_UNSTATED)
        return VS_MESSAGE_UNKNOWN;
    if (meets_limit(message))
        return VS_MESSAGE_LIMIT;
    if (or_zero(message->free) >= message->request + ROOM_TO_SPARE)
        return VS_MESSAGE_REFUSED;
    if (is_held_elsewhere(message))
        return find_keeper(message);
    uint64_t cached = or_zero(message->cached);
    if (message->request <= or_zero(message->free) + cached &&
        cached >= message->total / CACHE_SHARE)
        return VS_MESSAGE_FRAGMENTATION;
    bool is_all_accounted_for = message->unaccounted != VS_UNSTATED;
    return is_all_accounted_for || message->allocated + message->request > message->total / 10 * 9
               ? VS_MESSAGE_FULL
               : VS_MESSAGE_UNKNOWN;
}

static vs_message_cause cause_of_counters(const vs_message *message)
{
    bool is_scattered =
        or_zero(message->unreleasable) > message->reserved / 100 * UNRELEASABLE_PERCENT;
    return or_zero(message->ooms) && is_scattered ? VS_MESSAGE_FRAGMENTATION : VS_MESSAGE_UNKNOWN;
}

/* Under a limit, the cache covers the shortfall if the tensors and the request fit without it. */
static bool is_fragmented(const vs_message *message)
{
    if (message->cause != VS_MESSAGE_LIMIT || message->allowed == VS_UNSTATED)
        return message->cause == VS_MESSAGE_FRAGMENTATION;
    return or_zero(message->cached) > 0 &&
           message->allocated + message->request <= message->allowed;
}

/* Windows ignores expandable segments, as most builds for ROCm do, so they are advised only where
 * the log shows Linux and CUDA. Once they are on, no block is stranded by splitting. */
static const char *choose_setting(const vs_log *log, const vs_message *message)
{
    if (!message->is_fragmented || log->expands || log->is_deployed || log->device == VS_LOG_XPU ||
        message->era == VS_SINCE_1_0)
        return NULL;
    bool can_expand =
        message->era == VS_SINCE_2_1 && log->device == VS_LOG_CUDA && log->system == VS_LOG_LINUX;
    return can_expand ? "expandable_segments:True" : "max_split_size_mb:128";
}

static vs_status check_options(const vs_batch *batch, const vs_explain_options *options,
                               vs_error *error)
{
    const vs_conditions *given = &batch->replay.conditions;
    if (options->at > VS_AT_OOM || batch->policy_count || batch->edits || given->capacity ||
        given->limit || given->total_memory)
        return vs_fail(error, VS_BAD_INPUT,
                       "it is a log, which shows one instant and cannot be replayed; another "
                       "moment, policy, card or what-if needs a trace from `vramsim record`");
    return VS_OK;
}

vs_status vs_explain_log(const vs_batch *batch, const vs_explain_options *options, vs_log *log,
                         vs_error *error)
{
    VS_TRY(check_options(batch, options, error));
    vs_platform platform = log->device == VS_LOG_HIP   ? VS_PLATFORM_ROCM
                           : log->device == VS_LOG_NPU ? VS_PLATFORM_ASCEND
                                                       : VS_PLATFORM_UNKNOWN;
    log->variable = vs_settings_variable(&(vs_trace){.platform = platform});
    size_t kept = 0;
    VS_EACH (message, log) {
        message->cause = message->form < VS_MESSAGE_SUMMARY ? cause_of_error(message)
                                                            : cause_of_counters(message);
        message->is_fragmented = is_fragmented(message);
        message->setting = choose_setting(log, message);
        if (!batch->has_gpu || message->gpu == (uint64_t)batch->gpu)
            log->items[kept++] = *message;
    }
    log->count = kept;
    return kept ? VS_OK
                : vs_fail(error, VS_BAD_INPUT, "none of its messages names GPU %d", batch->gpu);
}

vs_status vs_open_explained(const vs_batch *batch, const vs_explain_options *options, vs_log **log,
                            vs_trace **trace, vs_error *error)
{
    const char *path = vs_input_name(batch->inputs);
    vs_reader *reader;
    *trace = NULL;
    vs_status status = vs_reader_open_file(path, &batch->workers, &reader, error);
    if (status == VS_OK)
        VS_TRY(vs_read_trace_or_log(reader, path, trace, log));
    if (status == VS_OK && *log)
        status = vs_explain_log(batch, options, *log, error);
    if (status != VS_OK)
        vs_error_prefix(error, "%s: ", path);
    return status;
}
