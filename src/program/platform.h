/* Which of PyTorch's settings can work where a trace was recorded, and how they are set there. */
#ifndef VS_PROGRAM_PLATFORM_H
#define VS_PROGRAM_PLATFORM_H

#include "trace/trace.h"

/* Why expandable_segments:True must not be advised for the trace on a release of PyTorch such as
 * "2.8", as a static sentence; NULL if nothing speaks against it. */
const char *vs_expandable_obstacle(const vs_trace *trace, const char *release);

/* The environment variable that holds the allocator's settings. */
const char *vs_settings_variable(const vs_trace *trace);

#endif
