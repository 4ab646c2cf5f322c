#ifndef VS_BASE_THREADS_H
#define VS_BASE_THREADS_H

#include <vramsim/workers.h>

#define VS_MOST_THREADS 256

/* How many threads the workers allow: from 1 to VS_MOST_THREADS. */
unsigned vs_thread_count(const vs_workers *workers);

#endif
