/* A file format. To add one, define its table and list it in open.c. */
#ifndef VS_IMPORT_FORMAT_H
#define VS_IMPORT_FORMAT_H

#include <inttypes.h>
#include <string.h>

#include "base/reader.h"
#include "base/text.h"
#include "trace/trace.h"

/* How much of a file `recognizes` is shown, if the file is that long. */
#define VS_HEAD_SIZE 65536

typedef struct vs_file_format {
    /* Whether the file starts like this format, once it is decompressed and any text is UTF-8. */
    bool (*recognizes)(const uint8_t *head, size_t size);

    /* Reads the file from its start into a new, empty trace; the caller finishes the trace and puts
     * the file's name in front of any message. May stack filters on `*reader`. */
    vs_status (*read)(vs_reader **reader, vs_trace *trace);
} vs_file_format;

extern const vs_file_format vs_binary_format;
extern const vs_file_format vs_html_format;
extern const vs_file_format vs_json_format; /* snapshots and profiler traces */
extern const vs_file_format vs_nsight_format;
extern const vs_file_format vs_pickle_format;
extern const vs_file_format vs_rmm_format;
extern const vs_file_format vs_text_format;

/* Decompresses the input, turns any text into UTF-8, and makes its head available. */
vs_status vs_reader_unwrap(vs_reader **reader);

/* The format that a file starts like; NULL if none. */
const vs_file_format *vs_recognize_format(const uint8_t *head, size_t size);

/* Reads a trace in any format, and closes the reader. */
vs_status vs_trace_read(vs_reader *reader, const char *name, vs_trace **trace);

/* Adds the offset to a message about the input that came from outside the reader. */
static inline vs_status vs_reader_locate(const vs_reader *reader, vs_status status)
{
    if (status == VS_BAD_INPUT)
        vs_error_prefix(reader->error, "at byte offset %" PRIu64 ": ", vs_reader_offset(reader));
    return status;
}

static inline bool vs_head_contains(const uint8_t *head, size_t size, const char *text)
{
    return memmem(head, size, text, strlen(text)) != NULL;
}

/* The first position from `at` on that is not white space; `size` if there is none. */
static inline size_t vs_head_skip_space(const uint8_t *head, size_t size, size_t at)
{
    while (at < size && head[at] != '\0' && strchr(" \t\r\n", head[at]))
        at++;
    return at;
}

#endif
