/* Expands the repeat blocks of a text trace, so that the rest of the reader never sees one. */
#ifndef VS_TRACE_TEXT_REPEAT_H
#define VS_TRACE_TEXT_REPEAT_H

#include "base/buffer.h"
#include "trace/text/words.h"

#define VS_REPEAT_DEPTH_LIMIT 32

/* The lines and the bytes that all blocks together may expand to. Fuzzers get fewer bytes. */
#define VS_REPEAT_LINE_LIMIT 30000000U
#ifndef VS_REPEAT_LIMIT
#define VS_REPEAT_LIMIT (2 * VS_GIB)
#endif

typedef struct vs_held_line {
    size_t offset; /* in vs_repeater.held_text */
    size_t end;    /* of a `repeat` line, the index of its `end`; otherwise 0 */
    uint64_t number;
} vs_held_line;

typedef struct vs_loop {
    char variable[32]; /* "" if it has none */
    uint64_t index;
    uint64_t count;
} vs_loop;

/* Set the first three fields and zero the rest. */
typedef struct vs_repeater {
    vs_status (*emit)(void *context, char *line); /* may change the line */
    void *context;
    vs_error *error;

    uint64_t number; /* of the line that a failure is about */
    vs_buffer held_text;
    VS_ARRAY(vs_held_line) held;
    size_t open[VS_REPEAT_DEPTH_LIMIT]; /* the held `repeat` lines that still lack their `end` */
    size_t open_count;
    vs_loop loops[VS_REPEAT_DEPTH_LIMIT];
    size_t loop_count;
    vs_buffer expanded;
    uint64_t expanded_lines;
    uint64_t expanded_bytes;
} vs_repeater;

/* Emits the line at once, or holds it until the outermost block ends. */
vs_status vs_repeater_feed(vs_repeater *repeater, char *line, uint64_t number);

/* Fails if a block is still open. */
vs_status vs_repeater_finish(vs_repeater *repeater);

void vs_repeater_clear(vs_repeater *repeater);

#endif
