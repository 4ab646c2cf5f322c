/* Whether `vramsim deploy` can run the program that a recording is of. */
#ifndef VS_PROGRAM_DEPLOYABLE_H
#define VS_PROGRAM_DEPLOYABLE_H

#include <vramsim/host.h>

#include "program/program.h"

/* True if the recording has the stacks to tell, and none of its GPUs shows anything that `deploy`
 * refuses. Its release lies between `oldest` and `newest`, where "" is open. No recording shows
 * that a tensor is sent to another process. */
bool vs_is_deployable(const vs_program *program, const char *oldest, const char *newest);

#endif
