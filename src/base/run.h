/* Helpers for the code that fills in a vs_run: the replay and the store. */
#ifndef VS_BASE_RUN_H
#define VS_BASE_RUN_H

#include <vramsim/replay.h>

/* False if the host is out of memory. */
VS_PRINTF(2, 3) bool vs_run_add_note(vs_run *run, const char *format, ...);

void vs_metric_set(vs_metrics *metrics, const vs_metric_field *field, uint64_t value);

/* NULL if there is none. */
const vs_metric_field *vs_metric_named(const char *name);

#endif
