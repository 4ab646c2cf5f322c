#include "store/database.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"

enum {
    LOCK_PATIENCE_MS = 10 * 60 * 1000
};

vs_status vs_db_check(const vs_store *store, int code, vs_error *error)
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

static vs_status check_path(const char *path, vs_store_mode mode, vs_error *error)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return vs_fail(error, VS_BAD_INPUT, "%s is not a file, so not a database", path);
    if (exists && file.st_size == 0 && mode == VS_STORE_EXISTING)
        return vs_fail(error, VS_BAD_INPUT, "%s is empty, so not a database", path);
    if (exists || (mode == VS_STORE_CREATE && *path))
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT,
                   "there is no database '%s' (%s); `vramsim replay` makes one", path,
                   strerror(errno));
}

/* As a URI with everything escaped, so that no file name means anything special to SQLite. */
static vs_status connect(vs_store *store, int flags, const char *query, vs_error *error)
{
    vs_buffer uri = {0};
    vs_buffer_puts(&uri, *store->path == '/' ? "file:" : "file:./");
    for (const char *byte = store->path; *byte; byte++)
        vs_buffer_printf(&uri, "%%%02x", (unsigned char)*byte);
    vs_buffer_puts(&uri, query);
    int code = uri.failed ? SQLITE_NOMEM
                          : sqlite3_open_v2(uri.items, &store->db, flags | SQLITE_OPEN_URI, NULL);
    vs_buffer_clear(&uri);
    VS_TRY(vs_db_check(store, code, error));
    sqlite3_busy_timeout(store->db, LOCK_PATIENCE_MS);
    return vs_schema_prepare(store, error);
}

/* A write-ahead log needs a folder that can be written to. In one that cannot, such as a mounted
 * CI artifact, nobody is writing either. */
static vs_status open_or_read(vs_store *store, vs_store_mode mode, vs_error *error)
{
    int create = mode == VS_STORE_CREATE ? SQLITE_OPEN_CREATE : 0;
    vs_status status = connect(store, SQLITE_OPEN_READWRITE | create, "", error);
    int code = sqlite3_errcode(store->db);
    if (status == VS_OK || create || (code != SQLITE_READONLY && code != SQLITE_CANTOPEN))
        return status;
    sqlite3_close(store->db);
    store->db = NULL;
    return connect(store, SQLITE_OPEN_READONLY, "?immutable=1", error);
}

vs_status vs_store_open(const char *path, vs_store_mode mode, vs_store **store, vs_error *error)
{
    *store = NULL;
    VS_TRY(check_path(path, mode, error));
    vs_store *opened = calloc(1, sizeof *opened);
    if (!opened)
        return vs_fail_no_memory(error);
    opened->path = strdup(path);
    vs_status status = opened->path ? open_or_read(opened, mode, error) : vs_fail_no_memory(error);
    if (status == VS_OK)
        *store = opened;
    else
        vs_store_close(opened);
    return status;
}

void vs_store_close(vs_store *store)
{
    if (!store)
        return;
    sqlite3_close(store->db);
    free(store->path);
    free(store);
}
