/* Tells a log from a trace. A log may start like any text format, and a pipe is read only once. */
#ifndef VS_IMPORT_MESSAGE_INPUT_H
#define VS_IMPORT_MESSAGE_INPUT_H

#include "import/format.h"
#include "import/message/log.h"

/* Whether a file that starts so is text, with no sure sign of a trace. */
bool vs_may_be_log(const uint8_t *head, size_t size);

/* Whether it is, and there is a message in these bytes. */
bool vs_starts_like_log(const uint8_t *head, size_t size);

/* Gives a trace if the input is one, and otherwise the messages in it; the other is NULL. An input
 * with neither is VS_BAD_INPUT. Closes the reader. */
vs_status vs_read_trace_or_log(vs_reader *reader, const char *name, vs_trace **trace, vs_log **log);

#endif
