/* Which frame of a stack is its site. */
#ifndef VS_PROGRAM_SITES_H
#define VS_PROGRAM_SITES_H

#include <vramsim/site.h>

#include "trace/trace.h"

/* The level of the innermost Python frame outside PyTorch; failing that, of the best frame there
 * is; VS_NONE if none says anything. */
uint32_t vs_site_level(const vs_stacks *stacks, uint32_t stack);

/* The level of the innermost frame of the user's own code, or VS_NONE. */
uint32_t vs_user_level(const vs_stacks *stacks, uint32_t stack);

/* Whether a frame, whose VS_FRAME_ flags these are, tells a reader nothing of what allocates. */
bool vs_frame_is_glue(const char *function, uint32_t flags);

/* What to call the code behind a block that has no stack. */
const char *vs_stackless_name(const vs_stacks *stacks, bool predates_recording);

/* Fills in a zeroed site. False if the host is out of memory. */
bool vs_site_of_stack(const vs_stacks *stacks, uint32_t stack, bool with_stack, vs_site *site);

/* Fills in a zeroed site that is no line of code. */
bool vs_site_named(const char *description, vs_site *site);

void vs_code_line_clear(vs_code_line *line);
void vs_site_clear(vs_site *site);

#endif
