/* The libFuzzer targets, one per parser: fuzzer --target=NAME. Build and run them with ./run.
 *
 * Whatever parses must also replay with every invariant checked, and must come back the same from
 * the text format and from the binary one.
 */
#include <stdlib.h>

#include <vramsim.h>

#include "analyze/explain/message.h"
#include "base/arith.h"
#include "base/text.h"
#include "export/snapshot.h"
#include "import/format.h"
#include "import/message/input.h"
#include "trace/binary.h"
#include "trace/load.h"
#include "trace/text.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

typedef struct target {
    const char *name;
    const vs_file_format *format; /* NULL is the whole way in: unwrapping, then recognition */
} target;

static const target targets[] = {
    {"pickle", &vs_pickle_format},
    {"binary", &vs_binary_format},
    {"text", &vs_text_format},
    {"json", &vs_json_format},
    {"rmm", &vs_rmm_format},
    {"nsight", &vs_nsight_format},
    {"wrapped", NULL},
    {"log", NULL},
};

static const target *chosen;

static void require(bool held, const char *what, const vs_error *error)
{
    if (held)
        return;
    (void)fprintf(stderr, "%s: %s\n", what, error->message);
    abort();
}

typedef struct trickle {
    const uint8_t *next;
    size_t left;
} trickle;

/* Gives a few bytes at a time, so that every token can straddle the end of the window. */
static vs_status read_trickle(void *state, uint8_t *bytes, size_t capacity, size_t *size,
                              vs_error *error)
{
    (void)error;
    trickle *input = state;
    *size = vs_min(vs_min(capacity, input->left), 1 + input->left / 8);
    memcpy(bytes, input->next, *size);
    input->next += *size;
    input->left -= *size;
    return VS_OK;
}

static void close_trickle(void *state)
{
    (void)state;
}

/* From memory, a read past the end shows; from a source, a stale pointer into the window does. */
static vs_status parse(const uint8_t *bytes, size_t size, vs_trace **trace, vs_error *error)
{
    if (!chosen->format)
        return vs_trace_parse(bytes, size, "input", trace, error);
    trickle input = {bytes, size};
    vs_reader *reader;
    VS_TRY(size % 2
               ? vs_reader_open((vs_source){&input, read_trickle, close_trickle}, &reader, error)
               : vs_reader_open_memory(bytes, size, &reader, error));
    return vs_trace_load(reader, chosen->format->read, "input", trace);
}

/* A trace may name a policy or settings that do not exist; that is bad input, and gives 0. */
static uint64_t replay(const vs_trace *trace, const char *policy)
{
    uint64_t digest = 0;
    for (size_t gpu = 0; gpu < vs_trace_describe(trace).gpu_count; gpu++) {
        vs_error error = {0};
        vs_run *run = NULL;
        vs_replay_options options = {.policy = policy, .gpu_index = gpu, .check = true};
        vs_status status = vs_replay(trace, &options, &run, &error);
        require(status == VS_OK || status == VS_BAD_INPUT, policy, &error);
        digest = status == VS_OK ? vs_mix(digest, run->digest) : digest;
        vs_run_free(run);
    }
    return digest;
}

static void check_copy(const vs_trace *trace, bool as_text, uint64_t digest)
{
    vs_error error = {0};
    vs_buffer bytes = {0};
    vs_trace *copy;
    vs_status status = as_text ? vs_text_write(trace, &bytes, &error)
                               : vs_binary_write(trace, &bytes, NULL, &error);
    require(status == VS_OK, "writing a copy", &error);
    status = vs_trace_parse(bytes.items, bytes.count, "copy", &copy, &error);
    require(status == VS_OK, "reading the copy", &error);
    require(replay(copy, "recorded") == digest, "the copy replays differently", &error);
    vs_trace_free(copy);
    vs_buffer_clear(&bytes);
}

static void check_export(const vs_trace *trace, const char *policy)
{
    vs_error error = {0};
    vs_buffer bytes = {0};
    bool oom;
    vs_status status =
        vs_export_snapshot(trace, (vs_replay_options){.policy = policy}, &bytes, &oom, &error);
    require(status == VS_OK || status == VS_BAD_INPUT, "writing a snapshot", &error);
    vs_buffer_clear(&bytes);
}

/* Whatever is found in a log must have a cause that can be put into words. */
static void check_log(const uint8_t *bytes, size_t size)
{
    vs_error error = {0};
    trickle input = {bytes, size};
    vs_reader *reader;
    vs_trace *trace = NULL;
    vs_explanations found = {.trace = (char[]){"input"}};
    vs_status status =
        vs_reader_open((vs_source){&input, read_trickle, close_trickle}, &reader, &error);
    if (status == VS_OK)
        status = vs_read_trace_or_log(reader, "input", &trace, &found.log);
    require(status == VS_OK || error.message[0] != '\0', "a failure has no message", &error);
    vs_trace_free(trace);
    if (!found.log)
        return;
    vs_document *document;
    char *text = NULL;
    require(vs_explain_log(&(vs_batch){0}, &(vs_explain_options){0}, found.log, &error) == VS_OK &&
                vs_explanations_document(&found, 0, &document, &error) == VS_OK &&
                vs_render(document, &(vs_style){0}, &text, &error) == VS_OK,
            "explaining a log", &error);
    require(!strstr(text, "17,592,186,044,416 MiB"), "a missing figure is shown as a size", &error);
    free(text);
    vs_document_free(document);
    vs_log_free(found.log);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (vs_equal(chosen->name, "log")) {
        check_log(bytes, size);
        return 0;
    }
    vs_error error = {0};
    vs_trace *trace = NULL;
    if (parse(bytes, size, &trace, &error) != VS_OK) {
        require(error.message[0] != '\0', "a failure has no message", &error);
        return 0;
    }
    static const char *const others[] = {"torch@1.0",
                                         "torch,expandable_segments:True",
                                         "torch,max_split_size_mb:32",
                                         "cuda-malloc",
                                         "cuda-async",
                                         "bfc",
                                         "rmm-pool"};
    replay(trace, others[size % VS_COUNT_OF(others)]);
    if (size % 5 == 0)
        check_export(trace, others[size % VS_COUNT_OF(others)]);
    check_copy(trace, size % 8 != 0, replay(trace, "recorded"));
    vs_trace_free(trace);
    return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer declares it so. */
int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    static const char option[] = "--target=";
    for (int i = 1; i < *count; i++) {
        const char *argument = (*arguments)[i];
        for (size_t t = 0; vs_starts_with(argument, option) && t < VS_COUNT_OF(targets); t++) {
            if (vs_equal(argument + strlen(option), targets[t].name))
                chosen = &targets[t];
        }
    }
    require(chosen, "usage", &(vs_error){.message = "fuzzer --target=NAME [CORPUS...]"});
    return 0;
}
