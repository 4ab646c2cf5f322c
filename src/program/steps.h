/* The repeating step of a program. */
#ifndef VS_PROGRAM_STEPS_H
#define VS_PROGRAM_STEPS_H

#include "program/program.h"

typedef VS_ARRAY(uint32_t) vs_step_starts;

/* Among the first `events`, the event that starts each repetition of the outermost loop; none if
 * there is no loop. */
vs_status vs_find_steps(const vs_program *program, uint32_t events, vs_step_starts *starts,
                        vs_error *error);

#endif
