/* The files that the sections work on. */
#include <unistd.h>

#include "base/file.h"
#include "bench.h"
#include "support/tap.h"
#include "trace/binary.h"

/* Small enough that the live blocks fit one card. */
const random_trace_options MANY_BLOCKS = {
    .seed = 1, .requests = 1000000, .live_blocks = 100000, .largest = 4 * VS_MIB};

vs_trace *open_trace(const char *path)
{
    vs_trace *trace;
    vs_error error;
    REQUIRE_OK(vs_trace_open(path, &trace, &error), &error);
    return trace;
}

void unpack_recording(const recording *source, const char *path)
{
    run_command(WORDS("sh", "-c", "zstd -dcf \"$0\" >\"$1\"", source->path, path), -1, NULL);
}

typedef struct order {
    const random_trace_options *options;
    const char *path;
} order;

static void generate(const void *context)
{
    const order *wanted = context;
    vs_trace *trace = random_trace(wanted->options);
    vs_buffer bytes = {0};
    vs_error error;
    REQUIRE_OK(vs_binary_write(trace, &bytes, NULL, &error), &error);
    REQUIRE_OK(vs_replace_file(wanted->path, bytes.items, bytes.count, &error), &error);
    vs_buffer_clear(&bytes);
    vs_trace_free(trace);
}

void write_random_trace(const random_trace_options *options, const char *path)
{
    run_apart(generate, &(order){options, path});
}

void remove_database(const char *path)
{
    /* A command that ended well has left no journal beside it. */
    (void)unlink(path);
}
