#include <inttypes.h>

#include "base/arith.h"
#include "cli/filter.h"

static const vs_flag flag_delete = {"delete", 0, NULL, "delete the selected runs"};

/* With ids, each must be there, so that a typing error deletes nothing. */
static vs_status select_runs(vs_cli *cli, vs_store *store, vs_run_filter filter, vs_run_list *runs)
{
    if (cli->operands.count == 0)
        return vs_store_find(store, &filter, runs, &cli->error);
    VS_EACH (operand, &cli->operands) {
        uint64_t id;
        if (!vs_parse_integer(*operand, &id) || id == 0 || id > INT64_MAX)
            return vs_cli_usage(cli, "'%s' is not the id of a run; select a label with --label",
                                *operand);
        size_t before = runs->count;
        filter.id = (int64_t)id;
        VS_TRY(vs_store_find(store, &filter, runs, &cli->error));
        if (runs->count == before)
            return vs_cli_usage(cli, "there is no matching run with id %" PRIu64, id);
    }
    return VS_OK;
}

static vs_status delete_runs(vs_cli *cli, vs_store *store, const vs_run_filter *filter,
                             const vs_run_list *runs)
{
    size_t deleted;
    if (cli->operands.count > 0) {
        VS_EACH (run, runs)
            VS_TRY(
                vs_store_delete(store, &(vs_run_filter){.id = (*run)->id}, &deleted, &cli->error));
        return VS_OK;
    }
    if (!filter->label && !filter->workload && !filter->policy && !filter->device &&
        !filter->status && !filter->has_gpu)
        return vs_cli_usage(cli, "--delete needs ids or a filter, such as --label");
    return vs_store_delete(store, filter, &deleted, &cli->error);
}

/* Taking the last value would list, or delete, other runs than were meant. */
static vs_status refuse_repeated_filters(vs_cli *cli)
{
    const vs_flag *const flags[] = {VS_FILTER_FLAGS, &vs_flag_gpu};
    for (size_t i = 0; i < VS_COUNT_OF(flags); i++) {
        if (vs_cli_count(cli, flags[i]) > 1)
            return vs_cli_usage(cli, "runs takes --%s only once", flags[i]->name);
    }
    return VS_OK;
}

static vs_status run(vs_cli *cli)
{
    bool deletes = vs_cli_has(cli, &flag_delete);
    vs_run_filter filter;
    vs_store *store;
    VS_TRY(refuse_repeated_filters(cli));
    VS_TRY(vs_cli_read_filter(cli, &filter));
    VS_TRY(vs_cli_open_store(cli, deletes ? VS_STORE_WRITE : VS_STORE_READ, &store));
    vs_run_list runs = {0};
    vs_document *document = NULL;
    vs_runs_view view = cli->operands.count ? VS_RUNS_IN_FULL : VS_RUNS_LISTED;
    vs_status status = select_runs(cli, store, filter, &runs);
    if (status == VS_OK && deletes)
        status = delete_runs(cli, store, &filter, &runs);
    if (status == VS_OK)
        status = vs_runs_document(&runs, deletes ? VS_RUNS_DELETED : view, &document, &cli->error);
    vs_run_list_clear(&runs);
    vs_store_close(store);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_runs_command = {
    .name = "runs",
    .summary = "list, show or delete stored runs",
    .operands = "[ID...]",
    .description =
        "Lists the stored runs that match the filters, oldest first. Given ids, it shows\n"
        "those runs in full. --delete removes them instead, with any trace that no\n"
        "other run uses.",
    .example = "vramsim runs --label nightly --format csv",
    .flags = (const vs_flag *const[]){VS_FILTER_FLAGS, &flag_delete, &vs_flag_output, NULL},
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_NO_DB | VS_IGNORES_JOBS,
    .run = run,
};
