#include "cli/filter.h"

#include "base/text.h"
#include "store/database.h"

const vs_flag vs_filter_label = {"label", 0, "NAME", "only runs with this label"};
const vs_flag vs_filter_workload = {"name", 0, "NAME", "only runs of this workload"};
const vs_flag vs_filter_policy = {"policy", 'p', "POLICY",
                                  "only runs of this policy; @VERSION is optional"};
const vs_flag vs_filter_device = {"device", 0, "DEVICE", "only runs on this device"};
const vs_flag vs_filter_status = {"status", 0, "STATUS", "only runs that ended ok, or in oom"};

enum {
    MOST_LABELS_LISTED = 8
};

vs_status vs_cli_read_filter(vs_cli *cli, vs_run_filter *filter)
{
    static const char *const statuses[] = {"ok", "oom", NULL};
    *filter = (vs_run_filter){
        .label = vs_cli_value(cli, &vs_filter_label),
        .workload = vs_cli_value(cli, &vs_filter_workload),
        .policy = vs_cli_value(cli, &vs_filter_policy),
        .device = vs_cli_value(cli, &vs_filter_device),
        .status = vs_cli_value(cli, &vs_filter_status),
        .has_gpu = cli->gpu >= 0,
        .gpu = cli->gpu,
    };
    size_t unused;
    return filter->status ? vs_cli_choose(cli, &vs_filter_status, filter->status, statuses, &unused)
                          : VS_OK;
}

static vs_status reject_label(vs_cli *cli, const char *label, const vs_label_list *labels)
{
    vs_buffer listed = {0};
    vs_suggestion nearest = {.typed = label};
    for (size_t i = 0; i < labels->count; i++) {
        vs_suggestion_offer(&nearest, labels->items[i]);
        if (i <= MOST_LABELS_LISTED)
            vs_buffer_printf(&listed, i == MOST_LABELS_LISTED ? ", ..." : "%s'%s'", i ? ", " : "",
                             labels->items[i]);
    }
    (void)vs_cli_usage(cli, "there is no label '%s' in %s, which has %s", label,
                       vs_cli_database(cli), listed.count ? listed.items : "no runs");
    vs_buffer_clear(&listed);
    return vs_error_suggest(&cli->error, &nearest);
}

vs_status vs_cli_check_label(vs_cli *cli, vs_store *store, const char *label)
{
    bool found;
    VS_TRY(vs_store_has_label(store, label, &found, &cli->error));
    if (found)
        return VS_OK;
    vs_label_list labels = {0};
    vs_status status = vs_store_labels(store, &labels, &cli->error);
    if (status == VS_OK)
        status = reject_label(cli, label, &labels);
    vs_label_list_clear(&labels);
    return status;
}

vs_status vs_cli_find_label(vs_cli *cli, vs_store *store, const vs_run_filter *filter,
                            vs_run_list *runs)
{
    if (filter->label)
        VS_TRY(vs_cli_check_label(cli, store, filter->label));
    return vs_store_find(store, filter, runs, &cli->error);
}
