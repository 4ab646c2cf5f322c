/* The connection behind a vs_store, and the few SQLite idioms that the store uses. */
#ifndef VS_STORE_DATABASE_H
#define VS_STORE_DATABASE_H

#include <sqlite3.h>

#include <vramsim/store.h>

#include "base/buffer.h"

struct vs_store {
    sqlite3 *db;
    char *path;
};

/* VS_OK for SQLITE_OK, SQLITE_ROW and SQLITE_DONE; otherwise a message that names the file. */
vs_status vs_db_check(const vs_store *store, int code, vs_error *error);

vs_status vs_db_execute(vs_store *store, const char *sql, vs_error *error);
vs_status vs_db_prepare(vs_store *store, const char *sql, sqlite3_stmt **statement,
                        vs_error *error);

/* Prepares the text in `sql`, and clears the buffer. */
vs_status vs_db_prepare_built(vs_store *store, vs_buffer *sql, sqlite3_stmt **statement,
                              vs_error *error);

/* Steps a statement that returns no rows, and resets it. */
vs_status vs_db_step(vs_store *store, sqlite3_stmt *statement, vs_error *error);

/* The first column of the first row; 0 if there is none. */
vs_status vs_db_integer(vs_store *store, const char *sql, int64_t *value, vs_error *error);

/* Takes the write lock, waiting for other writers. */
vs_status vs_db_begin(vs_store *store, vs_error *error);

/* Commits if `status` is VS_OK and rolls back if not. Returns the outcome of the whole. */
vs_status vs_db_end(vs_store *store, vs_status status, vs_error *error);

/* schema.c: refuses a foreign file, creates or migrates ours. */
vs_status vs_schema_prepare(vs_store *store, vs_error *error);

/* traces.c: vs_store_put_trace for a trace that vs_binary_write has encoded already. */
vs_status vs_store_put_encoded(vs_store *store, const char *hash, const void *bytes, size_t size,
                               vs_error *error);

/* traces.c: appends a stored trace as it was encoded, for vs_binary_decode. */
vs_status vs_store_get_encoded(vs_store *store, const char *hash, vs_buffer *encoded,
                               vs_error *error);

/* traces.c: gives `store` the trace with this hash, unless it has it. */
vs_status vs_store_copy_trace(vs_store *store, vs_store *source, const char *hash, vs_error *error);

/* labels.c */
vs_status vs_store_has_label(vs_store *store, const char *label, bool *found, vs_error *error);

/* write_run.c: within a transaction. With `keep_existing`, `run->id` is 0 if the key was taken. */
vs_status vs_store_insert(vs_store *store, vs_run *run, bool keep_existing, vs_error *error);

/* read_runs.c: prepares `head`, a WHERE clause on `runs` for the filter, and `tail`. */
vs_status vs_store_select(vs_store *store, const char *head, const vs_run_filter *filter,
                          const char *tail, sqlite3_stmt **statement, vs_error *error);

#endif
