/* Deleting runs, and uniting databases. */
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

/* Only the traces of these runs are candidates: another process may have just stored a trace whose
 * runs are still to come. */
static vs_status delete_runs(vs_store *store, const vs_run_filter *filter, size_t *deleted,
                             vs_error *error)
{
    VS_TRY(execute_filtered(store, "CREATE TEMP TABLE doomed AS SELECT trace_hash FROM runs",
                            filter, error));
    VS_TRY(execute_filtered(store, "DELETE FROM runs", filter, error));
    *deleted = (size_t)sqlite3_changes(store->db);
    return vs_db_execute(store,
                         "DELETE FROM traces WHERE hash IN (SELECT trace_hash FROM doomed) AND "
                         "NOT EXISTS (SELECT 1 FROM runs WHERE trace_hash = traces.hash);"
                         "DROP TABLE doomed",
                         error);
}

vs_status vs_store_delete(vs_store *store, const vs_run_filter *filter, size_t *deleted,
                          vs_error *error)
{
    *deleted = 0;
    VS_TRY(vs_db_begin(store, error));
    return vs_db_end(store, delete_runs(store, filter, deleted, error), error);
}

static vs_status insert_with_trace(vs_store *store, vs_store *source, vs_run *run, vs_error *error)
{
    VS_TRY(vs_store_copy_trace(store, source, run->spec.trace_hash, error));
    return vs_store_insert(store, run, true, error);
}

/* Timelines are loaded one run at a time, so that a large source costs little memory. */
static vs_status merge_run(vs_store *store, vs_store *source, int64_t id, vs_merge_counts *counts,
                           vs_error *error)
{
    vs_run_list found = {0};
    vs_status status =
        vs_store_find(source, &(vs_run_filter){.id = id, .with_samples = true}, &found, error);
    if (status == VS_OK && found.count == 1) {
        status = vs_db_begin(store, error);
        if (status == VS_OK)
            status =
                vs_db_end(store, insert_with_trace(store, source, found.items[0], error), error);
        counts->added += status == VS_OK && found.items[0]->id != 0;
        counts->present += status == VS_OK && found.items[0]->id == 0;
    }
    vs_run_list_clear(&found);
    return status;
}

vs_status vs_store_merge(vs_store *store, vs_store *source, vs_merge_counts *counts,
                         vs_error *error)
{
    vs_run_list runs = {0};
    *counts = (vs_merge_counts){0};
    vs_status status = vs_store_find(source, &(vs_run_filter){0}, &runs, error);
    for (size_t i = 0; status == VS_OK && i < runs.count; i++)
        status = merge_run(store, source, runs.items[i]->id, counts, error);
    vs_run_list_clear(&runs);
    return status;
}
