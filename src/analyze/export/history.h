/* The history of a simulated run, as the trace entries of a PyTorch snapshot. */
#ifndef VS_ANALYZE_EXPORT_HISTORY_H
#define VS_ANALYZE_EXPORT_HISTORY_H

#include "analyze/export/pickler.h"
#include "replay/pass.h"

/* Writes the entries into the open list. The result has its placements, calls and layout. */
void vs_pickle_history(vs_pickler *pickler, const vs_pass *pass, const vs_pass_result *result);

#endif
