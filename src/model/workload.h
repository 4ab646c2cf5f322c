/* A workload is the program that a trace was recorded from. Runs pair by its name. */
#ifndef VS_MODEL_WORKLOAD_H
#define VS_MODEL_WORKLOAD_H

#include <vramsim/replay.h>

typedef struct vs_workload {
    char text[1024];
} vs_workload;

/* The name of the file up to its first dot that is not between two digits. */
vs_workload vs_workload_of(const char *path);

/* The name to pair a run by. Version 1 of the database cut names at any dot, so its llama-3 may be
 * today's llama-3.2-1b. */
vs_workload vs_run_workload(const vs_run *run);

#endif
