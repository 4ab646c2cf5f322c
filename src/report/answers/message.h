/* The document of `explain` for a log. */
#ifndef VS_REPORT_ANSWERS_MESSAGE_H
#define VS_REPORT_ANSWERS_MESSAGE_H

#include <vramsim/message.h>

#include "report/answers/answers.h"

void vs_view_log(vs_document *document, const vs_log *log);

/* The cause, its size and what to do, and any line to paste. */
void vs_say_message_finding(vs_document *document, const vs_log *log, const vs_message *message);

vs_short_text vs_request_text(const vs_message *message);

static inline bool vs_is_stated(uint64_t figure)
{
    return figure != VS_UNSTATED;
}

#endif
