/* Opening the traces and the database that the command line names. */
#include "cli/cli.h"

bool vs_cli_wants_gpu(const vs_cli *cli, const vs_trace *trace, size_t index)
{
    return cli->gpu < 0 || vs_trace_describe_gpu(trace, index).gpu == cli->gpu;
}

static vs_status check_gpu(const vs_cli *cli, const char *path, const vs_trace *trace,
                           vs_error *error)
{
    size_t count = vs_trace_describe(trace).gpu_count;
    for (size_t i = 0; i < count; i++) {
        if (vs_cli_wants_gpu(cli, trace, i))
            return VS_OK;
    }
    if (count == 0)
        return vs_fail(error, VS_BAD_INPUT, "%s: it shows no use of any GPU", path);
    vs_buffer used = {0};
    for (size_t i = 0; i < count; i++)
        vs_buffer_printf(&used, "%s%d", i ? ", " : "", vs_trace_describe_gpu(trace, i).gpu);
    vs_error_set(error, VS_BAD_INPUT, "%s: it shows no use of GPU %d, only of %s", path, cli->gpu,
                 vs_buffer_text(&used));
    vs_buffer_clear(&used);
    return VS_BAD_INPUT;
}

vs_status vs_cli_open_trace(const vs_cli *cli, const char *path, vs_trace **trace, vs_error *error)
{
    vs_trace *original;
    *trace = NULL;
    VS_TRY(vs_trace_open(path, &original, error));
    vs_status status = check_gpu(cli, path, original, error);
    if (status == VS_OK && cli->edits == 0) {
        *trace = original;
        return VS_OK;
    }
    if (status == VS_OK)
        status = vs_trace_edit(original, cli->edits, trace, error);
    vs_trace_free(original);
    return status;
}

vs_status vs_cli_for_each_gpu(vs_cli *cli, const char *list_key, vs_gpu_viewer *view)
{
    vs_trace *trace;
    VS_TRY(vs_cli_check_policies(cli));
    VS_TRY(vs_cli_open_trace(cli, cli->operands.items[0], &trace, &cli->error));
    vs_document document;
    vs_document_init(&document, list_key);
    vs_put_text(&document, document.json, "trace", cli->operands.items[0]);
    vs_replay_options options = cli->replay;
    options.policy = vs_cli_value(cli, &vs_flag_policy);
    vs_status status = VS_OK;
    for (; status == VS_OK && options.gpu_index < vs_trace_describe(trace).gpu_count;
         options.gpu_index++) {
        if (vs_cli_wants_gpu(cli, trace, options.gpu_index))
            status = view(cli, trace, options, &document);
    }
    vs_trace_free(trace);
    return vs_cli_emit(cli, &document, status);
}

const char *vs_cli_database(const vs_cli *cli)
{
    if (vs_cli_has(cli, &vs_flag_no_db))
        return NULL;
    const char *path = vs_cli_value(cli, &vs_flag_db);
    const char *from_environment = getenv("VRAMSIM_DB");
    if (path)
        return path;
    return from_environment && *from_environment ? from_environment : "vramsim.db";
}

vs_status vs_cli_open_store(vs_cli *cli, vs_store_mode mode, vs_store **store)
{
    const char *path = vs_cli_database(cli);
    *store = NULL;
    if (!path)
        return vs_cli_usage(cli, "this needs a database, so it cannot go with --no-db");
    return vs_store_open(path, mode, store, &cli->error);
}
