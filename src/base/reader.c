#include "base/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "base/threads.h"

#define FIRST_WINDOW_SIZE (2 * VS_READ_SIZE)

vs_status vs_reader_open(vs_source source, vs_reader **reader, vs_error *error)
{
    *reader = malloc(sizeof **reader);
    uint8_t *window = malloc(FIRST_WINDOW_SIZE);
    if (!*reader || !window) {
        free(*reader);
        free(window);
        *reader = NULL;
        source.close(source.state);
        return vs_fail_no_memory(error);
    }
    **reader = (vs_reader){.next = window,
                           .end = window,
                           .error = error,
                           .source = source,
                           .window = window,
                           .window_size = FIRST_WINDOW_SIZE};
    return VS_OK;
}

static void close_source(vs_reader *reader)
{
    if (reader->source.close)
        reader->source.close(reader->source.state);
    reader->source = (vs_source){0};
}

void vs_reader_close(vs_reader *reader)
{
    if (!reader)
        return;
    close_source(reader);
    free(reader->window);
    free(reader);
}

vs_status vs_reader_open_memory(const void *bytes, size_t size, vs_reader **reader, vs_error *error)
{
    *reader = malloc(sizeof **reader);
    if (!*reader)
        return vs_fail_no_memory(error);
    const uint8_t *start = size ? bytes : "";
    **reader = (vs_reader){
        .next = start, .end = start + size, .error = error, .end_offset = size, .exhausted = true};
    return VS_OK;
}

/* Files */

static vs_status read_file(void *state, uint8_t *bytes, size_t capacity, size_t *size,
                           vs_error *error)
{
    ssize_t got;
    do {
        got = read(*(int *)state, bytes, capacity);
    } while (got < 0 && errno == EINTR);
    if (got < 0 && errno == EISDIR)
        return vs_fail(error, VS_BAD_INPUT, "it is a folder; name the trace files inside it");
    if (got < 0)
        return vs_fail(error, VS_ENVIRONMENT, "cannot read it: %s", strerror(errno));
    *size = (size_t)got;
    return VS_OK;
}

static void close_file(void *state)
{
    (void)close(*(int *)state);
    free(state);
}

vs_status vs_reader_open_file(const char *path, const vs_workers *workers, vs_reader **reader,
                              vs_error *error)
{
    *reader = NULL;
    int *descriptor = malloc(sizeof *descriptor);
    if (!descriptor)
        return vs_fail_no_memory(error);
    *descriptor = vs_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                      : open(path, O_RDONLY | O_CLOEXEC);
    if (*descriptor < 0) {
        vs_error_set(error, VS_BAD_INPUT, "cannot open it: %s", strerror(errno));
        free(descriptor);
        return VS_BAD_INPUT;
    }
    struct stat file;
    bool regular = fstat(*descriptor, &file) == 0 && S_ISREG(file.st_mode);
    VS_TRY(vs_reader_open((vs_source){descriptor, read_file, close_file}, reader, error));
    (*reader)->path = regular && !vs_equal(path, "-") ? path : NULL;
    (*reader)->has_spare_thread = regular && vs_thread_count(workers) > 1;
    return VS_OK;
}

/* Filters */

typedef struct filtered {
    const vs_filter *filter;
    vs_reader *input;
    max_align_t state[];
} filtered;

static vs_status read_filtered(void *state, uint8_t *bytes, size_t capacity, size_t *size,
                               vs_error *error)
{
    (void)error;
    filtered *source = state;
    VS_TRY(source->filter->read(source->state, source->input, bytes, capacity, size));
    return *size == 0 ? source->input->status : VS_OK;
}

static void close_filtered(void *state)
{
    filtered *source = state;
    if (source->filter->finish)
        source->filter->finish(source->state);
    vs_reader_close(source->input);
    free(source);
}

vs_status vs_reader_filter(vs_reader **reader, const vs_filter *filter)
{
    vs_error *error = (*reader)->error;
    filtered *source = calloc(1, sizeof *source + filter->state_size);
    if (!source || !filter->start(source->state)) {
        free(source);
        return vs_fail_no_memory(error);
    }
    source->filter = filter;
    source->input = *reader;
    return vs_reader_open((vs_source){source, read_filtered, close_filtered}, reader, error);
}

/* The window */

/* Moves the unread bytes to the front, and doubles the window if no read fits after them. Growing
 * only as bytes arrive keeps a false length in the input from costing memory. */
static vs_status make_room(vs_reader *reader)
{
    size_t unread = vs_reader_available(reader);
    if (reader->next != reader->window)
        memmove(reader->window, reader->next, unread);
    vs_status status = VS_OK;
    if (unread + VS_READ_SIZE > reader->window_size) {
        /* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI): a window is never empty */
        uint8_t *larger = realloc(reader->window, 2 * reader->window_size);
        if (larger) {
            reader->window = larger;
            reader->window_size *= 2;
        } else {
            status = vs_fail_no_memory(reader->error);
        }
    }
    reader->next = reader->window;
    reader->end = reader->window + unread;
    return status;
}

static vs_status read_more(vs_reader *reader)
{
    VS_TRY(make_room(reader));
    size_t unread = vs_reader_available(reader);
    size_t size = 0;
    VS_TRY(reader->source.read(reader->source.state, reader->window + unread, VS_READ_SIZE, &size,
                               reader->error));
    reader->exhausted = size == 0;
    reader->end += size;
    reader->end_offset += size;
    if (reader->end_offset > VS_INPUT_LIMIT)
        return vs_fail(reader->error, VS_BAD_INPUT, "it holds more than the limit of %s",
                       vs_size_literal(VS_INPUT_LIMIT).text);
    return VS_OK;
}

bool vs_reader_refill(vs_reader *reader, size_t size)
{
    if (size > VS_WINDOW_LIMIT && reader->status == VS_OK)
        reader->status = vs_reader_fail(reader, "one item is larger than the limit of %s",
                                        VS_SIZE(VS_WINDOW_LIMIT));
    while (vs_reader_available(reader) < size && !reader->exhausted && reader->status == VS_OK)
        reader->status = read_more(reader);
    return vs_reader_available(reader) >= size;
}

bool vs_reader_starts_with(vs_reader *reader, const void *prefix, size_t size)
{
    return vs_reader_need(reader, size) && memcmp(reader->next, prefix, size) == 0;
}

vs_status vs_reader_drain(vs_reader *reader)
{
    do {
        reader->next = reader->end;
    } while (vs_reader_need(reader, 1));
    close_source(reader);
    return reader->status;
}

void vs_reader_describe_fault(vs_reader *reader, const char *format, ...)
{
    if (reader->status != VS_OK)
        return;
    va_list arguments;
    va_start(arguments, format);
    reader->error->status = VS_BAD_INPUT;
    (void)vsnprintf(reader->error->message, sizeof reader->error->message, format, arguments);
    va_end(arguments);
    vs_error_prefix(reader->error, "at byte offset %" PRIu64 ": ", vs_reader_offset(reader));
}
