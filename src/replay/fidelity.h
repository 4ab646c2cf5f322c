/* How far a result can be trusted, and why. */
#ifndef VS_REPLAY_FIDELITY_H
#define VS_REPLAY_FIDELITY_H

#include "replay/plan.h"

/* Sets the fidelity and the notes that give its reasons. False if the host is out of memory. */
bool vs_run_assess(vs_run *run, const vs_plan *plan, const vs_pass_result *result);

/* What vs_run_assess would set the fidelity to. */
vs_fidelity vs_fidelity_of(const vs_plan *plan, const vs_pass_result *result);

#endif
