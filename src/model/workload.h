/* A workload is the program that a trace was recorded from. Runs pair by its name. */
#ifndef VS_MODEL_WORKLOAD_H
#define VS_MODEL_WORKLOAD_H

/* The name of the file up to its first dot that is not between two digits, for the caller to free.
 * NULL if the host is out of memory. */
char *vs_workload_name(const char *path);

#endif
