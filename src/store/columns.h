/* How the fields of a vs_run map to the columns of the table `runs`. */
#ifndef VS_STORE_COLUMNS_H
#define VS_STORE_COLUMNS_H

#include "store/database.h"

/* Appends the names of all columns but `id`, separated by commas, and returns how many there are.
 */
size_t vs_columns_list(vs_buffer *sql);

/* Binds parameters 1 and up, in that order. Returns an SQLite code. The run must outlive them. */
int vs_columns_bind(sqlite3_stmt *statement, const vs_run *run);

/* Reads a row of `id` followed by those columns. False if the host is out of memory. */
bool vs_columns_read(sqlite3_stmt *row, vs_run *run);

#endif
