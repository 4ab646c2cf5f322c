/* The pickle reader as tests see it. All else uses vs_pickle_format. */
#ifndef VS_IMPORT_PICKLE_MACHINE_H
#define VS_IMPORT_PICKLE_MACHINE_H

#include "base/reader.h"
#include "trace/trace.h"

/* Reading trace entries by their shape, which changes no result and no message. */
typedef struct vs_pickle_shortcut {
    bool is_off;
    size_t entries_read; /* in this way; the reader adds to it */
} vs_pickle_shortcut;

vs_status vs_pickle_read(vs_reader *reader, vs_pickle_shortcut *shortcut, vs_trace *trace);

#endif
