/* Storing runs, with their timelines and measurements. */
#include <stdlib.h>
#include <time.h>

#include "base/arith.h"
#include "base/home.h"
#include "base/text.h"
#include "store/columns.h"
#include "store/schema.h"

static vs_status insert_row(vs_store *store, vs_run *run, bool keep_existing, vs_error *error)
{
    vs_buffer sql = {0};
    vs_buffer_printf(&sql, "INSERT OR %s INTO runs (", keep_existing ? "IGNORE" : "REPLACE");
    size_t count = vs_columns_list(&sql);
    for (size_t i = 0; i < count; i++)
        vs_buffer_puts(&sql, i == 0 ? ") VALUES (?" : ", ?");
    vs_buffer_putc(&sql, ')');

    sqlite3_stmt *insert;
    VS_TRY(vs_db_prepare_built(store, &sql, &insert, error));
    vs_status status = vs_db_check(store, vs_columns_bind(insert, run), error);
    if (status == VS_OK)
        status = vs_db_step(store, insert, error);
    sqlite3_finalize(insert);
    run->id =
        status == VS_OK && sqlite3_changes(store->db) ? sqlite3_last_insert_rowid(store->db) : 0;
    return status;
}

static vs_status insert_samples(vs_store *store, const vs_run *run, vs_error *error)
{
    sqlite3_stmt *insert;
    VS_TRY(vs_db_prepare(store, "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?)", &insert,
                         error));
    vs_status status = VS_OK;
    for (size_t i = 0; status == VS_OK && i < run->sample_count; i++) {
        const vs_sample *sample = &run->samples[i];
        const uint64_t values[] = {(uint64_t)run->id, sample->event,     sample->reserved,
                                   sample->allocated, sample->requested, sample->flushes,
                                   sample->retries,   sample->failures};
        for (size_t value = 0; value < VS_COUNT_OF(values); value++)
            sqlite3_bind_int64(insert, (int)value + 1, (int64_t)values[value]);
        status = vs_db_step(store, insert, error);
    }
    sqlite3_finalize(insert);
    return status;
}

static vs_status insert_measurements(vs_store *store, const vs_run *run, vs_error *error)
{
    sqlite3_stmt *insert;
    VS_TRY(vs_db_prepare(store, "INSERT INTO measurements VALUES (?, ?, ?, ?)", &insert, error));
    vs_status status = VS_OK;
    for (size_t i = 0; status == VS_OK && i < run->measurement_count; i++) {
        const vs_measurement *measurement = &run->measurements[i];
        sqlite3_bind_int64(insert, 1, run->id);
        sqlite3_bind_int64(insert, 2, (int64_t)i);
        sqlite3_bind_text(insert, 3, measurement->name, -1, SQLITE_STATIC);
        if (*measurement->text)
            sqlite3_bind_text(insert, 4, measurement->text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_int64(insert, 4, (int64_t)measurement->number);
        status = vs_db_step(store, insert, error);
    }
    sqlite3_finalize(insert);
    return status;
}

vs_status vs_store_insert(vs_store *store, vs_run *run, bool keep_existing, vs_error *error)
{
    VS_TRY(insert_row(store, run, keep_existing, error));
    if (run->id == 0)
        return VS_OK;
    VS_TRY(insert_samples(store, run, error));
    return insert_measurements(store, run, error);
}

/* Version 1 did not keep the profile, so such a run gives way to the same run under any. */
static vs_status delete_older_twin(vs_store *store, const vs_run *run, vs_error *error)
{
    char sql[512];
    (void)snprintf(sql, sizeof sql,
                   "DELETE FROM runs WHERE profile_json = '' AND (" VS_KEY_1 ") = (SELECT " VS_KEY_1
                   " FROM runs WHERE id = %lld)",
                   (long long)run->id);
    return vs_db_execute(store, sql, error);
}

static vs_status put_run(vs_store *store, const char *hash, vs_run *run, vs_error *error)
{
    char now[32] = "";
    struct tm parts;
    time_t seconds = time(NULL);
    if (gmtime_r(&seconds, &parts))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (!vs_replace_text(&run->created, now))
        return vs_fail_no_memory(error);
    vs_copy_text(run->spec.trace_hash, sizeof run->spec.trace_hash, hash);
    const char *home = getenv("HOME");
    vs_shorten_homes(run->trace, home);
    vs_shorten_homes(run->policy, home);
    vs_shorten_homes(run->spec.allocator, home);
    for (size_t i = 0; i < run->note_count; i++)
        vs_shorten_homes(run->notes[i], home);
    VS_TRY(vs_store_insert(store, run, false, error));
    return delete_older_twin(store, run, error);
}

vs_status vs_store_put(vs_store *store, const char *hash, const vs_buffer *encoded,
                       vs_run *const *runs, size_t count, vs_error *error)
{
    VS_TRY(vs_db_begin(store, error));
    vs_status status = vs_store_put_encoded(store, hash, encoded, error);
    for (size_t i = 0; status == VS_OK && i < count; i++)
        status = put_run(store, hash, runs[i], error);
    status = vs_db_end(store, status, error);
    for (size_t i = 0; status != VS_OK && i < count; i++)
        runs[i]->id = 0;
    return status;
}
