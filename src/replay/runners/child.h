/* Running a helper program to its end, without letting it take this process down or hold it up. */
#ifndef VS_REPLAY_RUNNERS_CHILD_H
#define VS_REPLAY_RUNNERS_CHILD_H

#include <vramsim/host.h>

#include "replay/runners/job.h"

#define VS_CHILD_FILE_LIMIT 3

typedef struct vs_child {
    const char *const *arguments; /* the program first, NULL last */
    const int *files;             /* become its descriptors from 3 up */
    size_t file_count;
    const vs_progress *progress; /* it is killed if this stays odd too long; may be NULL */
    uint64_t timeout;            /* seconds */
} vs_child;

typedef struct vs_child_end {
    int status; /* as from waitpid */
    bool hung;
    char output_tail[400]; /* the end of what it printed, as one line */
} vs_child_end;

/* Fails only if the program could not be run or waited for. */
vs_status vs_child_run(const vs_child *child, vs_child_end *end, vs_error *error);

#endif
