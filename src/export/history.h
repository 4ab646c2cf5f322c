/* The history of a simulated run, as the trace entries of a PyTorch snapshot. */
#ifndef VS_EXPORT_HISTORY_H
#define VS_EXPORT_HISTORY_H

#include "export/pickler.h"
#include "replay/pass.h"

/* Writes the entries into the open list. The result has its placements, calls and layout. */
void vs_pickle_history(vs_pickler *pickler, const vs_pass *pass, const vs_pass_result *result);

#endif
