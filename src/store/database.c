#include "store/database.h"

#include "base/array.h"
#include "base/text.h"
#include "model/notes.h"

vs_status vs_db_check(vs_store *store, int code, vs_error *error)
{
    switch (code & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return VS_OK;
    case SQLITE_NOMEM:
        return vs_fail_no_memory(error);
    case SQLITE_NOTADB:
        return vs_fail(error, VS_BAD_INPUT, "%s is not a vramsim database; it was left untouched",
                       store->path);
    case SQLITE_CORRUPT:
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
        return vs_fail(error, VS_BAD_INPUT, "the database %s is damaged or was altered: %s",
                       store->path, sqlite3_errmsg(store->db));
    default:
        code = sqlite3_extended_errcode(store->db);
        store->lacks_locks |= code == SQLITE_IOERR_LOCK || code == SQLITE_IOERR_RDLOCK ||
                              code == SQLITE_IOERR_UNLOCK || code == SQLITE_IOERR_SHMLOCK ||
                              code == SQLITE_IOERR_CHECKRESERVEDLOCK;
        if (store->lacks_locks)
            return vs_fail(error, VS_ENVIRONMENT,
                           "cannot lock the database %s: its file system has no working locks",
                           store->path);
        return vs_fail(error, VS_ENVIRONMENT, "cannot use the database %s: %s", store->path,
                       sqlite3_errmsg(store->db));
    }
}

vs_status vs_db_execute(vs_store *store, const char *sql, vs_error *error)
{
    return vs_db_check(store, sqlite3_exec(store->db, sql, NULL, NULL, NULL), error);
}

vs_status vs_db_prepare(vs_store *store, const char *sql, sqlite3_stmt **statement, vs_error *error)
{
    return vs_db_check(store, sqlite3_prepare_v2(store->db, sql, -1, statement, NULL), error);
}

vs_status vs_db_prepare_built(vs_store *store, vs_buffer *sql, sqlite3_stmt **statement,
                              vs_error *error)
{
    *statement = NULL;
    vs_status status = sql->failed ? vs_fail_no_memory(error)
                                   : vs_db_prepare(store, vs_buffer_text(sql), statement, error);
    vs_buffer_clear(sql);
    return status;
}

vs_status vs_db_step(vs_store *store, sqlite3_stmt *statement, vs_error *error)
{
    vs_status status = vs_db_check(store, sqlite3_step(statement), error);
    sqlite3_reset(statement);
    return status;
}

vs_status vs_db_integer(vs_store *store, const char *sql, int64_t *value, vs_error *error)
{
    sqlite3_stmt *query;
    VS_TRY(vs_db_prepare(store, sql, &query, error));
    int code = sqlite3_step(query);
    *value = code == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    vs_status status = vs_db_check(store, code, error);
    sqlite3_finalize(query);
    return status;
}

vs_status vs_db_texts(vs_store *store, const char *sql, vs_text_list *texts, vs_error *error)
{
    sqlite3_stmt *query;
    VS_TRY(vs_db_prepare(store, sql, &query, error));
    int code;
    while ((code = sqlite3_step(query)) == SQLITE_ROW) {
        const char *text = (const char *)sqlite3_column_text(query, 0);
        char *copy = text && VS_RESERVE(texts, 1) ? strdup(text) : NULL;
        if (!copy)
            break;
        texts->items[texts->count++] = copy;
    }
    vs_status status = vs_db_check(store, code == SQLITE_ROW ? SQLITE_NOMEM : code, error);
    sqlite3_finalize(query);
    return status;
}

void vs_text_list_clear(vs_text_list *texts)
{
    vs_notes_free(texts->items, texts->count);
    *texts = (vs_text_list){0};
}

vs_status vs_db_begin(vs_store *store, vs_error *error)
{
    return vs_db_execute(store, "BEGIN IMMEDIATE", error);
}

vs_status vs_db_end(vs_store *store, vs_status status, vs_error *error)
{
    if (status == VS_OK)
        status = vs_db_execute(store, "COMMIT", error);
    if (status != VS_OK)
        (void)sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return status;
}
