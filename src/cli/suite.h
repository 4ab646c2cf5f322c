/* Replaying every trace that the command line names under a list of policies, and storing the runs.
 */
#ifndef VS_CLI_SUITE_H
#define VS_CLI_SUITE_H

#include "cli/cli.h"

typedef struct vs_suite {
    const char *const *policies;
    size_t policy_count;
    bool
        are_defaults; /* leave out those that the trace's release lacks, or that repeat the first */
    bool stores;
} vs_suite;

/* Appends the runs in the order of the command line. A trace or a run that fails is reported, and
 * the others go on. */
vs_status vs_suite_run(vs_cli *cli, const vs_suite *suite, vs_run_list *runs);

/* --name, or the file's name up to its first dot. NULL if the host is out of memory. */
char *vs_cli_workload(const vs_cli *cli, const char *path);

#endif
