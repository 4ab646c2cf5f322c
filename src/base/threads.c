#include "base/threads.h"

#include <sched.h>

#include "base/arith.h"

unsigned vs_thread_count(const vs_workers *workers)
{
    cpu_set_t allowed;
    unsigned threads = workers->threads;
    if (threads == 0 && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        threads = (unsigned)CPU_COUNT(&allowed);
    return (unsigned)vs_min(vs_max(threads, 1), VS_MOST_THREADS);
}
