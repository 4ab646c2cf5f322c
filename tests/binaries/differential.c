/* Holds the model of one PyTorch release to that release's own binary.
 *
 *     differential RELEASE FOLDER ROUNDS [TRACE...]
 *
 * Replays ROUNDS rounds of trials, and each TRACE under several settings, through both. Prints the
 * binary's digests of round 0 as lines for digests.txt, and each mismatch on standard error.
 */
#include <inttypes.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "binaries/trial.h"
#include "support/tap.h"
#include "torch/settings.h"

typedef struct comparison {
    const char *release;
    char *model;
    char *binary;
    unsigned round;
    const char *suite; /* whose digest is being gathered */
    uint64_t digest;
    uint64_t trials;
    uint64_t cut_short; /* by rejected settings, or by a fault of PyTorch's own */
    uint64_t requests;
    uint64_t allocations;
    uint64_t retries;
    uint64_t mismatches;
} comparison;

static bool placements_differ(const vs_pass_result *model, const vs_pass_result *binary,
                              const vs_gpu *gpu, vs_buffer *why)
{
    for (size_t i = 0; i < model->placements.count; i++) {
        vs_span ours = model->placements.items[i];
        vs_span theirs = binary->placements.items[i];
        if (ours.address == theirs.address && ours.size == theirs.size)
            continue;
        vs_buffer_printf(why,
                         "allocation %zu (%" PRIu64 " bytes, pool %u): model %" PRIu64
                         " at %#" PRIx64 ", binary %" PRIu64 " at %#" PRIx64 "; ",
                         i, gpu->allocations.items[i].size, gpu->allocations.items[i].pool,
                         ours.size, ours.address, theirs.size, theirs.address);
        return true;
    }
    return false;
}

static void describe_call(const vs_pass_result *result, size_t index, const char *whose,
                          vs_buffer *why)
{
    static const char *const kinds[] = {"allocate", "free", "map", "unmap", "reserve", "release"};
    if (index >= result->calls.count)
        return;
    const vs_logged_call *call = &result->calls.items[index];
    vs_buffer_printf(why, "at event %u the %s calls %s on %" PRIu64 " at %#" PRIx64 "; ",
                     call->event, whose, kinds[call->kind], call->size, call->address);
}

static bool is_same_call(const vs_logged_call *a, const vs_logged_call *b)
{
    return a->event == b->event && a->kind == b->kind && a->address == b->address &&
           a->size == b->size;
}

static void describe_calls(const vs_pass_result *model, const vs_pass_result *binary,
                           vs_buffer *why)
{
    size_t same = 0;
    while (same < vs_min(model->calls.count, binary->calls.count) &&
           is_same_call(&model->calls.items[same], &binary->calls.items[same]))
        same++;
    for (size_t i = vs_subtract_saturating(same, 1); i < same + 3; i++)
        describe_call(model, i, "model", why);
    for (size_t i = same; i < same + 3; i++)
        describe_call(binary, i, "binary", why);
}

/* The binary's own count of a metric; where the release keeps none, the replay's. */
static uint64_t own_count(const vs_pass_result *binary, const vs_metric_field *field)
{
    VS_EACH (figure, &binary->measurements)
        if (vs_starts_with(figure->name, "torch_") && vs_equal(figure->name + 6, field->name))
            return figure->number;
    return vs_metric_get(&binary->metrics, field);
}

/* A replay stops counting a pending block when the trace completes it, and PyTorch when it next
 * polls. The two differ only if a scope, or the single queue of old releases, holds the poll up. */
static bool counts_late(const comparison *comparing, const trial *which, const char *metric)
{
    bool single_queue = vs_compare_versions(comparing->release, "1.11") < 0;
    return (vs_equal(metric, "peak_active") || vs_equal(metric, "peak_requested")) &&
           which->shape.flags & (WORKLOAD_GRAPHS | (single_queue ? WORKLOAD_DISORDER : 0U));
}

static void compare_counters(const comparison *comparing, const trial *which,
                             const vs_pass_result *model, const vs_pass_result *binary,
                             vs_buffer *why)
{
    const vs_metric_field *field;
    for (size_t i = 0; (field = vs_metric_field_at(i)); i++) {
        uint64_t ours = vs_metric_get(&model->metrics, field);
        uint64_t theirs = counts_late(comparing, which, field->name)
                              ? vs_metric_get(&binary->metrics, field)
                              : own_count(binary, field);
        if (ours != theirs && trial_compares(which, comparing->release, field->name))
            vs_buffer_printf(why, "%s: model %" PRIu64 ", binary %" PRIu64 "; ", field->name, ours,
                             theirs);
    }
}

static const char *verdict(const outcome *out)
{
    return out->error.status == VS_OK ? "ran" : out->error.message;
}

/* Leaves `why` empty if they agree. */
static void judge(const comparison *comparing, const trial *which, const vs_gpu *gpu,
                  const outcome *model, const outcome *binary, vs_buffer *why)
{
    bool model_ran = model->error.status == VS_OK;
    bool binary_ran = binary->error.status == VS_OK;
    if (model->error.status == VS_BAD_INPUT && binary->error.status == VS_BAD_INPUT &&
        which->may_be_rejected)
        return;
    if (trial_asserted(model) && trial_asserted(binary))
        return;
    if (!model_ran || !binary_ran) {
        vs_buffer_printf(why, "model: %s; binary: %s", verdict(model), verdict(binary));
        return;
    }
    if (!placements_differ(&model->result, &binary->result, gpu, why))
        compare_counters(comparing, which, &model->result, &binary->result, why);
    if (trial_digest(which, comparing->release, model) !=
        trial_digest(which, comparing->release, binary)) {
        vs_buffer_puts(why, "digests differ; ");
        describe_calls(&model->result, &binary->result, why);
    }
}

static void count_requests(comparison *comparing, const vs_gpu *gpu, const vs_pass_result *result)
{
    comparing->trials++;
    comparing->retries += result->metrics.retries;
    for (size_t i = 0; i < result->events_done; i++) {
        vs_event_kind kind = gpu->events.items[i].kind;
        comparing->requests += kind <= VS_EVENT_EMPTY_CACHE && kind != VS_EVENT_FREE_COMPLETED;
        comparing->allocations += kind == VS_EVENT_ALLOCATE || kind == VS_EVENT_FAILED;
    }
}

/* Returns the binary's digest. */
static uint64_t compare(comparison *comparing, const trial *whole, const vs_trace *trace,
                        size_t gpu_index)
{
    const trial defined = trial_while_defined(whole, trace, gpu_index, comparing->model);
    const trial *which = &defined;
    const vs_gpu *gpu = trace->gpus.items[gpu_index];
    outcome model;
    outcome binary;
    vs_buffer why = {0};
    trial_run(which, trace, gpu_index, comparing->model, &model);
    trial_run(which, trace, gpu_index, comparing->binary, &binary);
    judge(comparing, which, gpu, &model, &binary, &why);
    if (why.count > 0) {
        comparing->mismatches++;
        (void)fprintf(stderr, "%s %s [%s] seed %" PRIx64 " capacity %s limit %s: %s\n",
                      comparing->release, which->suite, which->settings, which->shape.seed,
                      VS_SIZE(which->capacity), VS_SIZE(which->limit), vs_buffer_text(&why));
    }
    comparing->cut_short += binary.error.status != VS_OK || which->stop_after;
    count_requests(comparing, gpu, &binary.result);
    uint64_t digest = trial_digest(which, comparing->release, &binary);
    vs_buffer_clear(&why);
    vs_pass_result_clear(&model.result);
    vs_pass_result_clear(&binary.result);
    return digest;
}

static void end_suite(comparison *comparing, const char *next)
{
    if (comparing->suite && comparing->round == 0)
        printf("%s %s %016" PRIx64 "\n", comparing->release, comparing->suite, comparing->digest);
    comparing->suite = next;
    comparing->digest = 0;
}

static void compare_trial(const trial *which, void *context)
{
    comparison *comparing = context;
    if (!comparing->suite || !vs_equal(comparing->suite, which->suite))
        end_suite(comparing, which->suite);
    vs_trace *trace = workload_trace(&which->shape);
    comparing->digest = vs_mix(comparing->digest, compare(comparing, which, trace, 0));
    vs_trace_free(trace);
}

/* A recording with room to spare, on a card that it nearly fills, and under a limit. */
static void compare_recording(comparison *comparing, const vs_trace *trace, size_t gpu_index)
{
    static const struct {
        const char *settings;
        bool full;
        bool limited;
    } variants[] = {
        {""},
        {"", true},
        {"expandable_segments:True", true},
        {"max_split_size_mb:128,garbage_collection_threshold:0.7", false, true},
    };
    vs_gpu_info info = vs_trace_describe_gpu(trace, gpu_index);
    uint64_t tight = info.peak_reserved - info.peak_reserved / 16;
    unsigned flags = info.private_pools ? WORKLOAD_GRAPHS : 0U;
    VS_EACH (event, &trace->gpus.items[gpu_index]->events)
        flags |= event->kind == VS_EVENT_FREE_REQUESTED ? WORKLOAD_DISORDER : 0U;
    for (size_t i = 0; i < VS_COUNT_OF(variants); i++) {
        vs_torch_settings parsed;
        vs_error error;
        trial which = {.suite = trace->name,
                       .shape.flags = flags,
                       .capacity = variants[i].full ? tight : 0,
                       .limit = variants[i].limited ? tight : 0};
        (void)vs_copy_text(which.settings, sizeof which.settings, variants[i].settings);
        if (vs_torch_parse_settings(comparing->release, which.settings, &parsed, &error) == VS_OK)
            (void)compare(comparing, &which, trace, gpu_index);
    }
}

static void compare_file(comparison *comparing, const char *path)
{
    vs_error error;
    vs_trace *trace;
    REQUIRE_OK(vs_trace_open(path, &trace, &error), &error);
    for (size_t i = 0; i < trace->gpus.count; i++) {
        if (trace->gpus.items[i]->pools.count == 1 || !trial_build_lacks_pools(comparing->release))
            compare_recording(comparing, trace, i);
    }
    vs_trace_free(trace);
}

int main(int count, char **arguments)
{
    uint64_t rounds;
    if (count < 4 || !vs_parse_integer(arguments[3], &rounds)) {
        (void)fputs("usage: differential RELEASE FOLDER ROUNDS [TRACE...]\n", stderr);
        return 2;
    }
    comparison comparing = {.release = arguments[1],
                            .model = vs_format("torch@%s", arguments[1]),
                            .binary = vs_format("torch-binary,dir:%s", arguments[2])};
    REQUIRE(comparing.model && comparing.binary);
    for (; comparing.round < rounds; comparing.round++) {
        trials_visit(comparing.release, comparing.round, compare_trial, &comparing);
        end_suite(&comparing, NULL);
    }
    for (int i = 4; i < count; i++)
        compare_file(&comparing, arguments[i]);
    (void)fprintf(stderr,
                  "%s: %" PRIu64 " replays (%" PRIu64 " cut short), %" PRIu64 " requests, %" PRIu64
                  " allocations, %" PRIu64 " retries, %" PRIu64 " mismatches\n",
                  comparing.release, comparing.trials, comparing.cut_short, comparing.requests,
                  comparing.allocations, comparing.retries, comparing.mismatches);
    free(comparing.model);
    free(comparing.binary);
    return comparing.mismatches > 0;
}
