/* Which frame of a stack is its site. */
#ifndef VS_PROGRAM_SITES_H
#define VS_PROGRAM_SITES_H

#include <vramsim/site.h>

#include "trace/trace.h"

/* The level of the innermost Python frame outside PyTorch; failing that, of the best frame there
 * is; VS_NONE if none says anything. */
uint32_t vs_site_level(const vs_stacks *stacks, uint32_t stack);

/* Fills in a zeroed site. False if the host is out of memory. */
bool vs_site_of_stack(const vs_stacks *stacks, uint32_t stack, bool with_stack, vs_site *site);

/* Fills in a zeroed site that is no line of code. */
bool vs_site_named(const char *description, vs_site *site);

void vs_site_clear(vs_site *site);

#endif
