/* Stored traces: each once, in the binary format, under its content hash. */
#include "base/text.h"
#include "store/database.h"
#include "trace/binary.h"

vs_status vs_store_put_encoded(vs_store *store, const char *hash, const void *bytes, size_t size,
                               vs_error *error)
{
    sqlite3_stmt *insert;
    VS_TRY(vs_db_prepare(store, "INSERT OR IGNORE INTO traces (hash, data) VALUES (?, ?)", &insert,
                         error));
    sqlite3_bind_text(insert, 1, hash, -1, SQLITE_STATIC);
    vs_status status =
        vs_db_check(store, sqlite3_bind_blob64(insert, 2, bytes, size, SQLITE_STATIC), error);
    if (status == VS_OK)
        status = vs_db_step(store, insert, error);
    sqlite3_finalize(insert);
    return status;
}

vs_status vs_store_put_trace(vs_store *store, const vs_trace *trace, char hash[VS_HASH_TEXT],
                             vs_error *error)
{
    vs_buffer encoded = {0};
    vs_status status = vs_binary_write(trace, &encoded, hash, error);
    if (status == VS_OK)
        status = vs_store_put_encoded(store, hash, encoded.items, encoded.count, error);
    vs_buffer_clear(&encoded);
    return status;
}

/* Leaves the query on the trace's row, if there is one. The caller finalizes it. */
static vs_status look_up(vs_store *store, const char *sql, const char *hash, sqlite3_stmt **query,
                         bool *found, vs_error *error)
{
    VS_TRY(vs_db_prepare(store, sql, query, error));
    sqlite3_bind_text(*query, 1, hash, -1, SQLITE_STATIC);
    int code = sqlite3_step(*query);
    *found = code == SQLITE_ROW;
    return vs_db_check(store, code, error);
}

/* The bytes belong to the query. */
static vs_status fetch(vs_store *store, const char *hash, sqlite3_stmt **query, const void **bytes,
                       size_t *size, vs_error *error)
{
    bool found = false;
    VS_TRY(look_up(store, "SELECT data FROM traces WHERE hash = ?", hash, query, &found, error));
    if (!found)
        return vs_fail(error, VS_BAD_INPUT, "the database %s has no trace %s", store->path, hash);
    *bytes = sqlite3_column_blob(*query, 0);
    *size = (size_t)sqlite3_column_bytes(*query, 0);
    return *bytes || sqlite3_errcode(store->db) != SQLITE_NOMEM ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_store_get_trace(vs_store *store, const char *hash, vs_trace **trace, vs_error *error)
{
    sqlite3_stmt *query = NULL;
    const void *bytes = NULL;
    size_t size = 0;
    *trace = NULL;
    char name[32];
    (void)snprintf(name, sizeof name, "stored trace %.12s", hash);
    vs_status status = fetch(store, hash, &query, &bytes, &size, error);
    if (status == VS_OK)
        status = vs_binary_decode(bytes, size, name, trace, error);
    sqlite3_finalize(query);
    return status;
}

vs_status vs_store_get_encoded(vs_store *store, const char *hash, vs_buffer *encoded,
                               vs_error *error)
{
    sqlite3_stmt *query = NULL;
    const void *bytes = NULL;
    size_t size = 0;
    vs_status status = fetch(store, hash, &query, &bytes, &size, error);
    if (status == VS_OK)
        vs_buffer_append(encoded, bytes ? bytes : "", size);
    sqlite3_finalize(query);
    return encoded->failed ? vs_fail_no_memory(error) : status;
}

vs_status vs_store_copy_trace(vs_store *store, vs_store *source, const char *hash, vs_error *error)
{
    sqlite3_stmt *query = NULL;
    bool present = false;
    vs_status status =
        look_up(store, "SELECT 1 FROM traces WHERE hash = ?", hash, &query, &present, error);
    sqlite3_finalize(query);
    if (status != VS_OK || present)
        return status;

    const void *bytes = NULL;
    size_t size = 0;
    status = fetch(source, hash, &query, &bytes, &size, error);
    if (status == VS_OK)
        status = vs_store_put_encoded(store, hash, bytes, size, error);
    sqlite3_finalize(query);
    return status;
}
