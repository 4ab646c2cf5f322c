/* Finds PyTorch's messages on memory in a log of any length, in one pass. */
#ifndef VS_IMPORT_MESSAGE_LOG_H
#define VS_IMPORT_MESSAGE_LOG_H

#include <vramsim/message.h>

typedef struct vs_log_search vs_log_search;

/* NULL if the host is out of memory. */
vs_log_search *vs_log_search_new(void);
void vs_log_search_free(vs_log_search *search);

/* Takes the next bytes of the log. Running out of memory is reported at the finish. */
void vs_log_search_feed(vs_log_search *search, const uint8_t *bytes, size_t size);

/* `*log` is NULL if no message was found; `*hint` is then a static sentence on what the text says
 * of memory instead, or NULL. */
vs_status vs_log_search_finish(vs_log_search *search, vs_log **log, const char **hint,
                               vs_error *error);

void vs_log_free(vs_log *log);

#endif
