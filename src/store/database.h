/* The connection behind a vs_store, and the few SQLite idioms that the store uses. */
#ifndef VS_STORE_DATABASE_H
#define VS_STORE_DATABASE_H

#include <sqlite3.h>

#include <vramsim/store.h>

#include "base/buffer.h"

struct vs_store {
    sqlite3 *db;
    char *path;
    bool lacks_locks; /* a call has failed because its file system does */
};

/* VS_OK for SQLITE_OK, SQLITE_ROW and SQLITE_DONE; otherwise a message that names the file. */
vs_status vs_db_check(vs_store *store, int code, vs_error *error);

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

/* Appends the first column of every row. */
vs_status vs_db_texts(vs_store *store, const char *sql, vs_text_list *texts, vs_error *error);

/* Takes the write lock, waiting for other writers. */
vs_status vs_db_begin(vs_store *store, vs_error *error);

/* Commits if `status` is VS_OK and rolls back if not. Returns the outcome of the whole. */
vs_status vs_db_end(vs_store *store, vs_status status, vs_error *error);

/* traces.c: keeps what vs_binary_write gave. */
vs_status vs_store_put_encoded(vs_store *store, const char *hash, const vs_buffer *encoded,
                               vs_error *error);

/* traces.c: appends a trace as it was stored, or nothing if it is missing. */
vs_status vs_store_get_encoded(vs_store *store, const char *hash, vs_buffer *encoded,
                               vs_error *error);

/* traces.c: these hold those bytes to their hash. They use the store only for its name, so any
 * thread may call them. */
vs_status vs_store_check_encoded(const vs_store *store, const char *hash, const vs_buffer *encoded,
                                 vs_error *error);
vs_status vs_store_decode(const vs_store *store, const char *hash, const vs_buffer *encoded,
                          const char *name, vs_trace **trace, vs_error *error);

/* labels.c */
vs_status vs_store_has_label(vs_store *store, const char *label, bool *found, vs_error *error);

/* write_run.c: stores a trace and its runs in one transaction, in place of any with the same keys.
 * The runs need their label and workload, and get their id, hash and time. */
vs_status vs_store_put(vs_store *store, const char *hash, const vs_buffer *encoded,
                       vs_run *const *runs, size_t count, vs_error *error);

/* write_run.c: within a transaction. With `keep_existing`, `run->id` is 0 if the key was taken. */
vs_status vs_store_insert(vs_store *store, vs_run *run, bool keep_existing, vs_error *error);

/* read_runs.c: prepares `head`, a WHERE clause on `runs` for the filter, and `tail`. */
vs_status vs_store_select(vs_store *store, const char *head, const vs_run_filter *filter,
                          const char *tail, sqlite3_stmt **statement, vs_error *error);

#endif
