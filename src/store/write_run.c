/* Storing one run, with its timeline and measurements. */
#include <stdlib.h>
#include <time.h>

#include "base/arith.h"
#include "base/text.h"
#include "store/columns.h"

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

static bool file_run(vs_run *run, const vs_filing *filing)
{
    char now[32] = "";
    struct tm parts;
    time_t seconds = time(NULL);
    if (gmtime_r(&seconds, &parts))
        (void)strftime(now, sizeof now, "%Y-%m-%dT%H:%M:%SZ", &parts);
    if (filing->trace_hash != run->spec.trace_hash)
        vs_copy_text(run->spec.trace_hash, sizeof run->spec.trace_hash, filing->trace_hash);
    return vs_replace_text(&run->label, filing->label ? filing->label : "") &&
           vs_replace_text(&run->workload, filing->workload) && vs_replace_text(&run->created, now);
}

vs_status vs_store_put_run(vs_store *store, const vs_filing *filing, vs_run *run, vs_error *error)
{
    if (!file_run(run, filing))
        return vs_fail_no_memory(error);
    VS_TRY(vs_db_begin(store, error));
    vs_status status = vs_db_end(store, vs_store_insert(store, run, false, error), error);
    run->id = status == VS_OK ? run->id : 0;
    return status;
}
