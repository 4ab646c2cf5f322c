/* Making a history of runs that are at hand. */
#ifndef VS_ANALYZE_COMPARE_HISTORY_H
#define VS_ANALYZE_COMPARE_HISTORY_H

#include <vramsim/history.h>

/* The history points into `steps` and their runs, which must outlive it. */
vs_status vs_history_make(const vs_history_step *steps, size_t step_count,
                          const vs_quantity *quantity, vs_history **history, vs_error *error);

/* Frees steps that own their names and their runs. */
void vs_history_steps_free(vs_history_step *steps, size_t count);

#endif
