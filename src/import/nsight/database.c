#include "import/nsight/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static vs_status fail(vs_database *database)
{
    int code = sqlite3_errcode(database->handle);
    if (code == SQLITE_NOMEM)
        return vs_fail_no_memory(database->error);
    return vs_fail(database->error, VS_BAD_INPUT, "it is a SQLite database that %s (%s)",
                   code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? "is damaged or cut off"
                                                                   : "cannot be read",
                   sqlite3_errmsg(database->handle));
}

/* Opening */

/* An immutable database is read with no locks, and no journal is looked for or made beside it. */
static char *immutable_uri(const char *path)
{
    vs_buffer uri = {0};
    vs_buffer_puts(&uri, *path == '/' ? "file://" : "file:./");
    for (; *path; path++) {
        if (strchr("%?#", *path))
            vs_buffer_printf(&uri, "%%%02x", (unsigned)*path);
        else
            vs_buffer_putc(&uri, *path);
    }
    vs_buffer_puts(&uri, "?immutable=1");
    return vs_buffer_take(&uri);
}

static int forbid_programs(void *context, int action, const char *first, const char *second,
                           const char *schema, const char *view)
{
    (void)context, (void)first, (void)second, (void)schema;
    bool plain = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_PRAGMA;
    return plain && !view ? SQLITE_OK : SQLITE_DENY;
}

static vs_status open_path(vs_database *database, const char *path)
{
    struct stat file;
    char *uri = immutable_uri(path);
    if (!uri)
        return vs_fail_no_memory(database->error);
    database->size = stat(path, &file) == 0 ? (uint64_t)file.st_size : 0;
    int code =
        sqlite3_open_v2(uri, &database->handle, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    free(uri);
    return code == SQLITE_OK ? VS_OK : fail(database);
}

static vs_status restrict_database(vs_database *database)
{
    sqlite3_set_authorizer(database->handle, forbid_programs, NULL);
    sqlite3_limit(database->handle, SQLITE_LIMIT_LENGTH, (int)(16 * VS_MIB));
#if SQLITE_VERSION_NUMBER >= 3031000
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(database->handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_drop_modules(database->handle, NULL);
#endif
    int code = sqlite3_exec(database->handle, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
    return code == SQLITE_OK ? VS_OK : fail(database);
}

static vs_status refuse_copy(vs_error *error, const char *folder, int cause)
{
    return vs_fail(error, VS_ENVIRONMENT,
                   "cannot make a temporary copy of the database in %s: %s; set TMPDIR, or name "
                   "the uncompressed file",
                   folder, strerror(cause));
}

static vs_status copy_input(vs_reader *reader, int descriptor, const char *folder)
{
    for (; vs_reader_need(reader, 1); reader->next = reader->end) {
        int cause = vs_write_all(descriptor, reader->next, vs_reader_available(reader));
        if (cause)
            return refuse_copy(reader->error, folder, cause);
    }
    return reader->status;
}

/* The copy loses its name as soon as it is open, and its space when the database is closed. */
static vs_status open_copy(vs_database *database, vs_reader *reader)
{
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    char *path = vs_format("%s/vramsim-XXXXXX", folder);
    if (!path)
        return vs_fail_no_memory(database->error);
    int descriptor = mkostemp(path, O_CLOEXEC);
    vs_status status = descriptor < 0 ? refuse_copy(database->error, folder, errno)
                                      : copy_input(reader, descriptor, folder);
    if (status == VS_OK)
        status = open_path(database, path);
    if (descriptor >= 0) {
        (void)unlink(path);
        (void)close(descriptor);
    }
    free(path);
    return status;
}

vs_status vs_database_open(vs_database *database, vs_reader *reader)
{
    *database = (vs_database){.error = reader->error};
    VS_TRY(reader->path ? open_path(database, reader->path) : open_copy(database, reader));
    return restrict_database(database);
}

void vs_database_close(vs_database *database)
{
    sqlite3_close(database->handle);
}

/* Reading */

static vs_status each_row(vs_database *database, const vs_buffer *sql,
                          vs_status (*visit)(void *context, sqlite3_stmt *row), void *context)
{
    sqlite3_stmt *row;
    if (sql->failed)
        return vs_fail_no_memory(database->error);
    if (sqlite3_prepare_v2(database->handle, sql->items, -1, &row, NULL) != SQLITE_OK)
        return fail(database);
    vs_status status = VS_OK;
    int code = SQLITE_DONE;
    /* Pages that are linked more than once can make a small file yield rows without end. */
    for (uint64_t rows = 0; status == VS_OK && (code = sqlite3_step(row)) == SQLITE_ROW; rows++) {
        status =
            rows < database->size / 4
                ? visit(context, row)
                : vs_fail(
                      database->error, VS_BAD_INPUT,
                      "it is a damaged SQLite database: it has more rows than its size can hold");
    }
    if (status == VS_OK && code != SQLITE_DONE)
        status = fail(database);
    sqlite3_finalize(row);
    return status;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

typedef struct table_shape {
    const vs_scan *scan;
    bool exists;
    bool is_program;
    uint32_t present; /* a bit for each of the scan's columns */
} table_shape;

static vs_status see_definition(void *context, sqlite3_stmt *row)
{
    table_shape *shape = context;
    if (strcasecmp(text_at(row, 0), shape->scan->table) == 0) {
        shape->exists = true;
        shape->is_program |= strncasecmp(text_at(row, 1), "CREATE TABLE", 12) != 0;
    }
    return VS_OK;
}

/* table_info leaves out generated columns, which thus count as absent. */
static vs_status see_column(void *context, sqlite3_stmt *row)
{
    table_shape *shape = context;
    for (size_t i = 0; shape->scan->columns[i]; i++) {
        if (strcasecmp(text_at(row, 1), shape->scan->columns[i]) == 0)
            shape->present |= 1U << i;
    }
    return VS_OK;
}

static vs_status find_table(vs_database *database, table_shape *shape, vs_buffer *sql)
{
    vs_buffer_puts(sql, "SELECT name, sql FROM sqlite_master");
    return each_row(database, sql, see_definition, shape);
}

static vs_status scan_table(vs_database *database, const vs_scan *scan, vs_buffer *sql)
{
    table_shape shape = {.scan = scan};
    VS_TRY(find_table(database, &shape, sql));
    if (!shape.exists)
        return VS_OK;
    if (shape.is_program)
        return vs_fail(database->error, VS_BAD_INPUT,
                       "its %s is a view or a virtual table, which Nsight Systems does not write "
                       "and vramsim does not run",
                       scan->table);
    vs_buffer_rewind(sql);
    vs_buffer_printf(sql, "PRAGMA table_info(%s)", scan->table);
    VS_TRY(each_row(database, sql, see_column, &shape));

    vs_buffer_rewind(sql);
    for (size_t i = 0; scan->columns[i]; i++) {
        bool present = shape.present >> i & 1;
        if (!present && i < scan->required)
            return vs_fail(database->error, VS_BAD_INPUT, "its table %s has no stored column '%s'",
                           scan->table, scan->columns[i]);
        vs_buffer_printf(sql, present ? "%s [%s]" : "%s NULL AS [%s]", i ? "," : "SELECT",
                         scan->columns[i]);
    }
    vs_buffer_printf(sql, " FROM %s NOT INDEXED", scan->table);
    return each_row(database, sql, scan->row, scan->context);
}

vs_status vs_database_scan(vs_database *database, const vs_scan *scan)
{
    vs_buffer sql = {0};
    vs_status status = scan_table(database, scan, &sql);
    vs_buffer_clear(&sql);
    return status;
}

vs_status vs_database_has_table(vs_database *database, const char *table, bool *found)
{
    vs_buffer sql = {0};
    table_shape shape = {.scan = &(vs_scan){.table = table}};
    vs_status status = find_table(database, &shape, &sql);
    vs_buffer_clear(&sql);
    *found = shape.exists;
    return status;
}
