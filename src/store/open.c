/* Opening a database. It has a rollback journal, not a write-ahead log: a log makes even a reader
 * create files beside it, which then lock its owner out. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/home.h"
#include "base/text.h"
#include "store/schema.h"

enum {
    LOCK_PAUSE_MS = 10,
    LOCK_ATTEMPTS = 10 * 60 * 1000 / LOCK_PAUSE_MS
};

/* SQLite takes a file system that has no locks for one whose lock is held. */
static int wait_for_lock(void *context, int attempts)
{
    vs_store *store = context;
    store->lacks_locks = errno == ENOLCK;
    return !store->lacks_locks && attempts < LOCK_ATTEMPTS && sqlite3_sleep(LOCK_PAUSE_MS) > 0;
}

/* For SQL: a plugin's path is stored with its home folder cut, but by version 1 with it. */
static void without_home(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const char *given = (const char *)sqlite3_value_text(values[0]);
    char *text = given ? strdup(given) : NULL;
    if (!text) {
        sqlite3_result_error_nomem(call);
        return;
    }
    vs_shorten_homes(text, getenv("HOME"));
    sqlite3_result_text(call, text, -1, free);
}

static vs_status check_path(const char *path, vs_store_mode mode, vs_error *error)
{
    struct stat file;
    bool exists = stat(path, &file) == 0;
    if (exists && !S_ISREG(file.st_mode))
        return vs_fail(error, VS_BAD_INPUT, "%s is not a file, so not a database", path);
    if (exists && file.st_size == 0 && mode != VS_STORE_CREATE)
        return vs_fail(error, VS_BAD_INPUT, "%s is empty, so not a database", path);
    if (exists || (mode == VS_STORE_CREATE && *path))
        return VS_OK;
    return vs_fail(error, VS_BAD_INPUT,
                   "there is no database '%s' (%s); `vramsim replay` makes one", path,
                   strerror(errno));
}

/* As a URI with everything escaped, so that no file name means anything special to SQLite. */
static vs_status connect(vs_store *store, int flags, const char *query, int64_t *version,
                         vs_error *error)
{
    vs_buffer uri = {0};
    vs_buffer_puts(&uri, *store->path == '/' ? "file:" : "file:./");
    for (const char *byte = store->path; *byte; byte++)
        vs_buffer_printf(&uri, "%%%02x", (unsigned char)*byte);
    vs_buffer_puts(&uri, query);
    sqlite3_close(store->db);
    store->db = NULL;
    int code = uri.failed ? SQLITE_NOMEM
                          : sqlite3_open_v2(uri.items, &store->db, flags | SQLITE_OPEN_URI, NULL);
    vs_buffer_clear(&uri);
    VS_TRY(vs_db_check(store, code, error));
    sqlite3_busy_handler(store->db, wait_for_lock, store);

    /* Closing a foreign file must not fold its log into it. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    VS_TRY(vs_db_execute(store, "PRAGMA trusted_schema = OFF; BEGIN", error));
    VS_TRY(vs_db_end(store, vs_schema_version(store, version, error), error));
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return VS_OK;
}

/* Version 1 had a log. Without its file, nobody has the database open, and it holds every run. */
static bool has_idle_log(const char *path)
{
    enum {
        WRITE_VERSION_AT = 18,
        WITH_LOG = 2
    };
    unsigned char header[WRITE_VERSION_AT + 1] = {0};
    char *log = vs_format("%s-wal", path);
    FILE *file = log && access(log, F_OK) != 0 ? fopen(path, "rbe") : NULL;
    free(log);
    if (!file)
        return false;
    size_t size = fread(header, 1, sizeof header, file);
    (void)fclose(file);
    return size == sizeof header && header[WRITE_VERSION_AT] == WITH_LOG;
}

/* A file that is not to be changed is upgraded in a temporary copy. */
static vs_status switch_to_copy(vs_store *store, vs_error *error)
{
    sqlite3 *original = store->db;
    int code = sqlite3_open("", &store->db);
    sqlite3_backup *copying =
        code == SQLITE_OK ? sqlite3_backup_init(store->db, "main", original, "main") : NULL;
    if (copying)
        sqlite3_backup_step(copying, -1);
    code = copying ? sqlite3_backup_finish(copying) : SQLITE_NOMEM;
    sqlite3_close(original);
    VS_TRY(vs_db_check(store, code, error));
    return vs_db_execute(store, "PRAGMA trusted_schema = OFF", error);
}

/* Read-write if it may be, so that SQLite can roll back what a killed writer left. */
static vs_status open_to_read(vs_store *store, vs_error *error)
{
    int64_t version = 0;
    bool is_idle = has_idle_log(store->path);
    vs_status status = is_idle ? VS_OK : connect(store, SQLITE_OPEN_READWRITE, "", &version, error);
    if (is_idle || (status != VS_OK && store->lacks_locks))
        status = connect(store, SQLITE_OPEN_READONLY, "?immutable=1", &version, error);
    VS_TRY(status);
    if (version < VS_SCHEMA_VERSION) {
        VS_TRY(switch_to_copy(store, error));
        VS_TRY(vs_schema_upgrade(store, error));
    }
    return vs_db_execute(store, "PRAGMA query_only = ON", error);
}

static vs_status open_to_write(vs_store *store, int create, vs_error *error)
{
    int64_t version = 0;
    if (access(store->path, W_OK) != 0 && errno != ENOENT)
        return vs_fail(error, VS_ENVIRONMENT, "cannot write to the database %s: %s", store->path,
                       strerror(errno));
    VS_TRY(connect(store, SQLITE_OPEN_READWRITE | create, "", &version, error));
    if (version < VS_SCHEMA_VERSION)
        VS_TRY(vs_schema_upgrade(store, error));
    /* While others have the file open its log must stay, and a later writer tries again. */
    (void)sqlite3_exec(store->db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL);
    return vs_db_execute(store, "PRAGMA foreign_keys = ON", error);
}

static void remove_if_empty(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0 && file.st_size == 0)
        (void)unlink(path);
}

vs_status vs_store_open(const char *path, vs_store_mode mode, vs_store **store, vs_error *error)
{
    *store = NULL;
    VS_TRY(check_path(path, mode, error));
    bool is_new = access(path, F_OK) != 0;
    vs_store *opened = calloc(1, sizeof *opened);
    vs_status status;
    if (!opened || !(opened->path = strdup(path)))
        status = vs_fail_no_memory(error);
    else if (mode == VS_STORE_READ)
        status = open_to_read(opened, error);
    else
        status = open_to_write(opened, mode == VS_STORE_CREATE ? SQLITE_OPEN_CREATE : 0, error);
    if (status == VS_OK)
        status = vs_db_check(opened,
                             sqlite3_create_function(opened->db, "without_home", 1, SQLITE_UTF8,
                                                     NULL, without_home, NULL, NULL),
                             error);
    if (status == VS_OK) {
        *store = opened;
        return VS_OK;
    }
    vs_store_close(opened);
    if (is_new)
        remove_if_empty(path);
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
