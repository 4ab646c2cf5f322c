#include "cli/filter.h"

#include "base/intern.h"
#include "base/text.h"

const vs_flag vs_filter_label = {"label", 0, "NAME", "only runs with this label"};
const vs_flag vs_filter_workload = {"name", 0, "NAME", "only runs of this workload"};
const vs_flag vs_filter_policy = {"policy", 'p', "POLICY", "only runs of this policy, as listed"};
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

static vs_status reject_label(vs_cli *cli, const char *label, const vs_run_list *all)
{
    vs_interner seen = {0};
    vs_buffer listed = {0};
    vs_suggestion nearest = {.typed = label};
    bool exists = false;
    VS_EACH (run, all) {
        const char *other = (*run)->label;
        size_t known = seen.entries.count;
        if (vs_intern(&seen, other, strlen(other)) != known)
            continue;
        exists |= vs_equal(other, label);
        vs_suggestion_offer(&nearest, other);
        if (known <= MOST_LABELS_LISTED)
            vs_buffer_printf(&listed, known == MOST_LABELS_LISTED ? ", ..." : "%s'%s'",
                             known ? ", " : "", other);
    }
    if (!exists) {
        (void)vs_cli_usage(cli, "there is no label '%s' in %s, which has %s", label,
                           vs_cli_database(cli), listed.count ? listed.items : "no runs");
        vs_error_suggest(&cli->error, &nearest);
    }
    vs_buffer_clear(&listed);
    vs_interner_clear(&seen);
    return exists ? VS_OK : VS_BAD_INPUT;
}

vs_status vs_cli_find_label(vs_cli *cli, vs_store *store, const vs_run_filter *filter,
                            vs_run_list *runs)
{
    size_t before = runs->count;
    VS_TRY(vs_store_find(store, filter, runs, &cli->error));
    if (runs->count > before || !filter->label)
        return VS_OK;
    vs_run_list all = {0};
    vs_status status = vs_store_find(store, &(vs_run_filter){0}, &all, &cli->error);
    if (status == VS_OK)
        status = reject_label(cli, filter->label, &all);
    vs_run_list_clear(&all);
    return status;
}
