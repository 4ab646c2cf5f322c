/* What explain, fit and tune share when they are given the ranks of a job. */
#include "cli/cli.h"

bool vs_cli_is_job(vs_cli *cli)
{
    bool is_job = vs_is_job(&cli->batch);
    cli->batch.on_failure = is_job ? vs_cli_on_failure : NULL;
    return is_job;
}

vs_status vs_cli_print_job(vs_cli *cli, vs_job *job, size_t top)
{
    vs_document *document;
    vs_status status = vs_job_document(job, top, &document, &cli->error);
    vs_job_free(job);
    return vs_cli_print(cli, document, status);
}
