/* Reads the rows of a SQLite file that came from anywhere.
 *
 * A database can define views, triggers, virtual tables and generated columns, all of which are
 * programs. Only the stored columns of ordinary tables are read here, so none of them ever runs.
 */
#ifndef VS_IMPORT_NSIGHT_DATABASE_H
#define VS_IMPORT_NSIGHT_DATABASE_H

#include <sqlite3.h>

#include "base/reader.h"

typedef struct vs_database {
    sqlite3 *handle;
    vs_error *error;
    uint64_t size; /* bytes */
} vs_database;

/* Input that is not a plain file is first copied to a temporary one. Close the database afterwards,
 * whatever the status. */
vs_status vs_database_open(vs_database *database, vs_reader *reader);
void vs_database_close(vs_database *database);

typedef struct vs_scan {
    const char *table;
    const char *const *columns; /* ends with NULL */
    size_t required;            /* how many of the first must exist; the rest may read as NULL */
    vs_status (*row)(void *context, sqlite3_stmt *row);
    void *context;
} vs_scan;

/* Visits every row. A table that does not exist has none. */
vs_status vs_database_scan(vs_database *database, const vs_scan *scan);

vs_status vs_database_has_table(vs_database *database, const char *table, bool *found);

#endif
