/* Seeded random traces of a program that loops: mostly over one step, now and then over another. */
#ifndef VS_TESTS_LOOPING_TRACE_H
#define VS_TESTS_LOOPING_TRACE_H

#include "trace/trace.h"

/* The seed also decides whether there are streams, pools, flushes, failures and leaks. Ends the
 * program if the host is out of memory. */
vs_trace *looping_trace(uint64_t seed);

#endif
