/* Reads text a line at a time. A line ends in LF, CR LF or CR. */
#ifndef VS_TRACE_LINES_H
#define VS_TRACE_LINES_H

#include "base/buffer.h"
#include "base/reader.h"

#define VS_LINE_LIMIT (16 * VS_MIB)

/* Set `reader` and zero the rest; release `text` afterwards. */
typedef struct vs_lines {
    vs_reader *reader;
    vs_buffer text;  /* the current line without its ending; the caller may change it */
    uint64_t number; /* of the current line, from 1 */
    bool terminated; /* false if the input ended inside it */
} vs_lines;

/* `*found` is false at the end of the input. */
vs_status vs_lines_next(vs_lines *lines, bool *found);

#endif
