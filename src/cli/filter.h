/* The flags that select stored runs. */
#ifndef VS_CLI_FILTER_H
#define VS_CLI_FILTER_H

#include "cli/cli.h"

extern const vs_flag vs_filter_label, vs_filter_workload, vs_filter_policy, vs_filter_device,
    vs_filter_status;

#define VS_FILTER_FLAGS \
    &vs_filter_label, &vs_filter_workload, &vs_filter_policy, &vs_filter_device, &vs_filter_status

/* From those flags and --gpu. A repeated flag counts with its last value. */
vs_status vs_cli_read_filter(vs_cli *cli, vs_run_filter *filter);

#endif
