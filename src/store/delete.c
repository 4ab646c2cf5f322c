/* Deleting runs. */
#include "store/database.h"

static vs_status execute_filtered(vs_store *store, const char *head, const vs_run_filter *filter,
                                  vs_error *error)
{
    sqlite3_stmt *statement = NULL;
    vs_status status = vs_store_select(store, head, filter, "", &statement, error);
    if (status == VS_OK)
        status = vs_db_step(store, statement, error);
    sqlite3_finalize(statement);
    return status;
}

static vs_status delete_runs(vs_store *store, const vs_run_filter *filter, size_t *deleted,
                             vs_error *error)
{
    VS_TRY(execute_filtered(store, "DELETE FROM runs", filter, error));
    *deleted = (size_t)sqlite3_changes(store->db);
    return vs_db_execute(
        store, "DELETE FROM traces WHERE hash NOT IN (SELECT trace_hash FROM runs)", error);
}

vs_status vs_store_delete(vs_store *store, const vs_run_filter *filter, size_t *deleted,
                          vs_error *error)
{
    *deleted = 0;
    VS_TRY(vs_db_begin(store, error));
    return vs_db_end(store, delete_runs(store, filter, deleted, error), error);
}
