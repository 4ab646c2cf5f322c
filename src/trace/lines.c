#include "trace/lines.h"

#include "base/number.h"

static void skip_ending(vs_reader *reader)
{
    bool carriage_return = *reader->next++ == '\r';
    if (carriage_return && vs_reader_starts_with(reader, "\n", 1))
        reader->next++;
}

vs_status vs_lines_next(vs_lines *lines, bool *found)
{
    vs_reader *reader = lines->reader;
    vs_buffer_rewind(&lines->text);
    lines->number++;
    lines->terminated = false;
    while (!lines->terminated && vs_reader_need(reader, 1)) {
        const uint8_t *stop = reader->next;
        while (stop < reader->end && *stop != '\n' && *stop != '\r')
            stop++;
        size_t size = (size_t)(stop - reader->next);
        if (lines->text.count + size > VS_LINE_LIMIT)
            return vs_fail(reader->error, VS_BAD_INPUT, "line %s is longer than the limit of %s",
                           VS_COUNT(lines->number), VS_SIZE(VS_LINE_LIMIT));
        vs_buffer_append(&lines->text, reader->next, size);
        if (lines->text.failed)
            return vs_fail_no_memory(reader->error);
        reader->next = stop;
        lines->terminated = stop < reader->end;
    }
    if (lines->terminated)
        skip_ending(reader);
    *found = lines->terminated || lines->text.count > 0;
    return reader->status;
}
