#include "cli/cli.h"

static vs_status merge_one(vs_cli *cli, vs_store **store, const char *path, vs_document *document)
{
    vs_store *source;
    vs_merge_counts counts;
    VS_TRY(vs_store_open(path, VS_STORE_EXISTING, &source, &cli->error));
    vs_status status = *store ? VS_OK : vs_cli_open_store(cli, VS_STORE_CREATE, store);
    if (status == VS_OK)
        status = vs_store_merge(*store, source, &counts, &cli->error);
    vs_store_close(source);
    VS_TRY(status);

    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_text(document, item, "database", path);
    vs_put_number(document, item, "added", counts.added);
    vs_put_number(document, item, "present", counts.present);
    vs_cell(document, "%s", path);
    vs_cell_count(document, counts.added);
    vs_cell_count(document, counts.present);
    return VS_OK;
}

static vs_status run(vs_cli *cli)
{
    vs_store *store = NULL;
    vs_document document;
    vs_document_init(&document, "merged");
    vs_table(&document, "From|>Runs added|>Already there");
    VS_EACH (path, &cli->operands) {
        vs_status status = merge_one(cli, &store, *path, &document);
        if (status != VS_OK)
            vs_cli_report(cli, status, &cli->error);
    }
    vs_store_close(store);
    if (json_array_size(document.list) > 0 || document.failed)
        return vs_cli_emit(cli, &document, VS_OK);
    vs_document_clear(&document);
    return VS_OK;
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
