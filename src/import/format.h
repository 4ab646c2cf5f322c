/* A file format. To add one, define its table and list it in open.c. */
#ifndef VS_IMPORT_FORMAT_H
#define VS_IMPORT_FORMAT_H

#include "base/reader.h"
#include "trace/trace.h"

/* How much of a file `recognizes` is shown, if the file is that long. */
#define VS_HEAD_SIZE 65536

typedef struct vs_file_format {
    /* Whether the decompressed file starts like this format. */
    bool (*recognizes)(const uint8_t *head, size_t size);

    /* Reads the file from its start into a new, empty trace; the caller finishes the trace and puts
     * the file's name in front of any message. May stack filters on `*reader`. */
    vs_status (*read)(vs_reader **reader, vs_trace *trace);
} vs_file_format;

extern const vs_file_format vs_pickle_format;

#endif
