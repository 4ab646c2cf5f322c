#include "cli/filter.h"

const vs_flag vs_filter_label = {"label", 0, "NAME", "only runs with this label"};
const vs_flag vs_filter_workload = {"name", 0, "NAME", "only runs of this workload"};
const vs_flag vs_filter_policy = {"policy", 'p', "POLICY",
                                  "only runs of this policy; @VERSION is optional"};
const vs_flag vs_filter_device = {"device", 0, "DEVICE", "only runs on this device"};
const vs_flag vs_filter_status = {"status", 0, "STATUS", "only runs that ended ok, or in oom"};

vs_status vs_cli_read_filter(vs_cli *cli, vs_run_filter *filter)
{
    static const char *const statuses[] = {"ok", "oom", NULL};
    *filter = (vs_run_filter){
        .label = vs_cli_value(cli, &vs_filter_label),
        .workload = vs_cli_value(cli, &vs_filter_workload),
        .policy = vs_cli_value(cli, &vs_filter_policy),
        .device = vs_cli_value(cli, &vs_filter_device),
        .status = vs_cli_value(cli, &vs_filter_status),
        .has_gpu = cli->batch.has_gpu,
        .gpu = cli->batch.gpu,
    };
    size_t unused;
    return filter->status ? vs_cli_choose(cli, &vs_filter_status, filter->status, statuses, &unused)
                          : VS_OK;
}
