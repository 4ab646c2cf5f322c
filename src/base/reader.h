/* Streaming input: a window of bytes over a file, a pipe, memory, or a filter on another reader.
 *
 * A parser reads straight from [next, end) and asks for more when it runs short:
 *
 *     if (!vs_reader_need(reader, 4))
 *         return vs_reader_cut_short(reader, "a length");
 *
 * Asking for more can move the window, so pointers into it do not outlive that call.
 */
#ifndef VS_BASE_READER_H
#define VS_BASE_READER_H

#include <vramsim/device.h>
#include <vramsim/workers.h>

/* The most that a parser can ask to see at once. */
#define VS_WINDOW_LIMIT (256 * VS_MIB)

/* The most that one reader yields, which bounds the work that a compression bomb can cause. */
#define VS_INPUT_LIMIT (64 * VS_GIB)

/* What a reader asks of its source each time. It stays in the cache until the parser has it. */
#define VS_READ_SIZE (128 * VS_KIB)

typedef struct vs_source {
    void *state;
    /* Gives up to `capacity` bytes, which is VS_READ_SIZE; `*size` is 0 only at the
     * end of the input. */
    vs_status (*read)(void *state, uint8_t *bytes, size_t capacity, size_t *size, vs_error *error);
    void (*close)(void *state);
} vs_source;

typedef struct vs_reader {
    const uint8_t *next;
    const uint8_t *end;
    vs_status status; /* why the input stopped early; VS_OK if it did not */
    vs_error *error;
    const char *path; /* of the regular file whose bytes it yields unchanged; otherwise NULL */

    vs_source source;
    uint8_t *window;
    size_t window_size;
    uint64_t end_offset; /* of `end`, from the start of the input */
    bool exhausted;
    bool has_spare_thread; /* for vs_reader_decompress */
} vs_reader;

/* A `path` of "-" is standard input. It must outlive the reader. If `workers` allow a second
 * thread, a regular file is decompressed on that. `error` receives this and every later failure. */
vs_status vs_reader_open_file(const char *path, const vs_workers *workers, vs_reader **reader,
                              vs_error *error);

/* `bytes` must outlive the reader. */
vs_status vs_reader_open_memory(const void *bytes, size_t size, vs_reader **reader,
                                vs_error *error);

/* Takes over `source`, even on failure. */
vs_status vs_reader_open(vs_source source, vs_reader **reader, vs_error *error);

/* A filter turns the bytes of one reader into those of another. */
typedef struct vs_filter {
    size_t state_size;          /* the state starts out zeroed */
    bool (*start)(void *state); /* false if the host is out of memory */
    /* As vs_source.read. Failures go to input->error. */
    vs_status (*read)(void *state, vs_reader *input, uint8_t *bytes, size_t capacity, size_t *size);
    void (*finish)(void *state); /* may be NULL; called only if `start` succeeded */
} vs_filter;

/* Replaces `*reader` by one that yields the filtered bytes and owns the original. On failure
 * `*reader` may be NULL; closing it is right either way. */
vs_status vs_reader_filter(vs_reader **reader, const vs_filter *filter);

/* Moves the filter of a new `reader`, and its `input`, to another thread, if one can be had.
 * Closing waits for that thread, so `input` must be a file that never blocks. */
void vs_reader_read_ahead(vs_reader *reader, vs_reader *input);

/* Filters the input through gzip or zstd if it starts like one; otherwise leaves it alone. */
vs_status vs_reader_decompress(vs_reader **reader);

/* Filters the input into UTF-8 if it starts with a byte order mark, and skips the mark. */
vs_status vs_reader_to_utf8(vs_reader **reader);

void vs_reader_close(vs_reader *reader);

static inline size_t vs_reader_available(const vs_reader *reader)
{
    return (size_t)(reader->end - reader->next);
}

/* The slow path of vs_reader_need. */
bool vs_reader_refill(vs_reader *reader, size_t size);

/* Makes `size` bytes available at `next`. False if the input ends or fails first; whatever was
 * left is then available. */
static inline bool vs_reader_need(vs_reader *reader, size_t size)
{
    return vs_reader_available(reader) >= size || vs_reader_refill(reader, size);
}

bool vs_reader_starts_with(vs_reader *reader, const void *prefix, size_t size);

/* Of `next`, from the start of the input. */
static inline uint64_t vs_reader_offset(const vs_reader *reader)
{
    return reader->end_offset - vs_reader_available(reader);
}

/* Reads to the end, so that a checksum there is verified, and frees what a decompressor holds. */
vs_status vs_reader_drain(vs_reader *reader);

/* Describes a fault in the input at the current offset, unless the reader itself failed first. */
VS_PRINTF(2, 3) void vs_reader_describe_fault(vs_reader *reader, const char *format, ...);

static inline vs_status vs_reader_fault_status(const vs_reader *reader)
{
    return reader->status != VS_OK ? reader->status : VS_BAD_INPUT;
}

#define vs_reader_fail(reader, ...) \
    (vs_reader_describe_fault(reader, __VA_ARGS__), vs_reader_fault_status(reader))

/* The failure to return when vs_reader_need gives false inside `what`. */
#define vs_reader_cut_short(reader, what)                                                       \
    vs_reader_fail(reader, "the file ends inside %s; it looks like a cut-off copy or download", \
                   what)

#endif
