#include "cli/cli.h"

static vs_status merge_one(vs_cli *cli, vs_store **store, const char *path, vs_merge_counts *counts)
{
    vs_store *source;
    VS_TRY(vs_store_open(path, VS_STORE_READ, &source, &cli->error));
    vs_status status = *store ? VS_OK : vs_cli_open_store(cli, VS_STORE_CREATE, store);
    if (status == VS_OK)
        status = vs_store_merge(*store, source, counts, &cli->error);
    vs_store_close(source);
    return status;
}

static vs_status run(vs_cli *cli)
{
    vs_merge_counts *counts = vs_zeroed(cli->operands.count, sizeof *counts);
    if (!counts)
        return vs_fail_no_memory(&cli->error);
    const char **merged = (const char **)cli->operands.items;
    size_t count = 0;
    vs_store *store = NULL;
    VS_EACH (path, &cli->operands) {
        counts[count] = (vs_merge_counts){0};
        vs_status status = merge_one(cli, &store, *path, &counts[count]);
        if (status != VS_OK)
            vs_cli_report(cli, status, &cli->error);
        if (status == VS_OK || counts[count].damaged)
            merged[count++] = *path;
    }
    vs_store_close(store);
    vs_document *document = NULL;
    vs_status status =
        count ? vs_merges_document(merged, counts, count, &document, &cli->error) : VS_OK;
    free(counts);
    return vs_cli_print(cli, document, status);
}

const vs_command vs_merge_command = {
    .name = "merge",
    .summary = "unite databases",
    .operands = "DB... [--db FILE]",
    .description =
        "Copies the runs of each DB, with their traces, into the database named by --db.\n"
        "A run whose key is there already is left as it is, so merging twice is safe.",
    .example = "vramsim merge shards/*.db --db nightly.db",
    .fewest_operands = 1,
    .most_operands = VS_MANY,
    .ignores = VS_IGNORES_NO_DB | VS_IGNORES_GPU | VS_IGNORES_JOBS,
    .run = run,
};
