/* The labels in a database. */
#include "base/array.h"
#include "base/text.h"
#include "store/database.h"

/* A merge keeps the time at which a run was stored, but gives it a new id. */
vs_status vs_store_labels(vs_store *store, vs_label_list *labels, vs_error *error)
{
    sqlite3_stmt *query;
    VS_TRY(vs_db_prepare(store,
                         "SELECT label FROM runs GROUP BY label ORDER BY min(created), min(id)",
                         &query, error));
    int code;
    while ((code = sqlite3_step(query)) == SQLITE_ROW) {
        const char *text = (const char *)sqlite3_column_text(query, 0);
        char *label = text && VS_RESERVE(labels, 1) ? strdup(text) : NULL;
        if (!label)
            break;
        labels->items[labels->count++] = label;
    }
    vs_status status = vs_db_check(store, code == SQLITE_ROW ? SQLITE_NOMEM : code, error);
    sqlite3_finalize(query);
    return status;
}

vs_status vs_store_has_label(vs_store *store, const char *label, bool *found, vs_error *error)
{
    sqlite3_stmt *query = NULL;
    vs_status status = vs_store_select(store, "SELECT 1 FROM runs",
                                       &(vs_run_filter){.label = label}, " LIMIT 1", &query, error);
    int code = status == VS_OK ? sqlite3_step(query) : SQLITE_DONE;
    *found = code == SQLITE_ROW;
    if (status == VS_OK)
        status = vs_db_check(store, code, error);
    sqlite3_finalize(query);
    return status;
}

void vs_label_list_clear(vs_label_list *labels)
{
    VS_EACH (label, labels)
        free(*label);
    free(labels->items);
    *labels = (vs_label_list){0};
}
