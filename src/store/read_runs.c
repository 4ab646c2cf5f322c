/* Finding stored runs. */
#include "base/arith.h"
#include "base/array.h"
#include "base/text.h"
#include "store/columns.h"

#define POLICY_WITHOUT_VERSION                                                                 \
    "substr(policy, 1, instr(policy || '@', '@') - 1) || substr(policy, instr(policy || ',', " \
    "','))"

vs_status vs_store_select(vs_store *store, const char *head, const vs_run_filter *filter,
                          const char *tail, sqlite3_stmt **statement, vs_error *error)
{
    const struct {
        const char *condition;
        const char *text;
    } texts[] = {
        {"label = ?", filter->label},
        {"workload = ?", filter->workload},
        {"without_home(?) IN (without_home(policy), " POLICY_WITHOUT_VERSION ")", filter->policy},
        {"device = ?", filter->device},
        {"CASE WHEN failed THEN 'oom' ELSE 'ok' END = ?", filter->status},
    };
    vs_buffer sql = {0};
    vs_buffer_printf(&sql, "%s WHERE 1", head);
    for (size_t i = 0; i < VS_COUNT_OF(texts); i++) {
        if (texts[i].text)
            vs_buffer_printf(&sql, " AND %s", texts[i].condition);
    }
    if (filter->id)
        vs_buffer_printf(&sql, " AND id = %lld", (long long)filter->id);
    if (filter->has_gpu)
        vs_buffer_printf(&sql, " AND gpu = %d", filter->gpu);
    vs_buffer_puts(&sql, tail);
    VS_TRY(vs_db_prepare_built(store, &sql, statement, error));

    int parameter = 0;
    for (size_t i = 0; i < VS_COUNT_OF(texts); i++) {
        char *valid = texts[i].text ? vs_valid_utf8(texts[i].text) : NULL;
        if (texts[i].text &&
            (!valid || sqlite3_bind_text(*statement, ++parameter, valid, -1, free)))
            return vs_fail_no_memory(error);
    }
    return VS_OK;
}

typedef struct finder {
    vs_store *store;
    sqlite3_stmt *runs;
    sqlite3_stmt *samples; /* NULL if they are not wanted */
    sqlite3_stmt *measurements;
    vs_error *error;
} finder;

static uint64_t number(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column) & INT64_MAX;
}

static vs_status load_samples(finder *finding, vs_run *run)
{
    sqlite3_stmt *row = finding->samples;
    VS_ARRAY(vs_sample) samples = {0};
    sqlite3_reset(row);
    sqlite3_bind_int64(row, 1, run->id);
    int code;
    while ((code = sqlite3_step(row)) == SQLITE_ROW) {
        vs_sample sample = {number(row, 0),           number(row, 1),
                            number(row, 2),           number(row, 3),
                            (uint32_t)number(row, 4), (uint32_t)number(row, 5),
                            (uint32_t)number(row, 6)};
        if (!VS_PUSH(&samples, sample))
            break;
    }
    run->samples = samples.items;
    run->sample_count = samples.count;
    return vs_db_check(finding->store, code == SQLITE_ROW ? SQLITE_NOMEM : code, finding->error);
}

static bool read_measurement(sqlite3_stmt *row, vs_measurement *measurement)
{
    bool is_text = sqlite3_column_type(row, 1) == SQLITE_TEXT;
    const char *name = (const char *)sqlite3_column_text(row, 0);
    const char *text = is_text ? (const char *)sqlite3_column_text(row, 1) : "";
    if (!name || !text)
        return false;
    vs_copy_text(measurement->name, sizeof measurement->name, name);
    vs_copy_text(measurement->text, sizeof measurement->text, text);
    measurement->number = is_text ? 0 : number(row, 1);
    return true;
}

static vs_status load_measurements(finder *finding, vs_run *run)
{
    sqlite3_stmt *row = finding->measurements;
    VS_ARRAY(vs_measurement) measurements = {0};
    sqlite3_reset(row);
    sqlite3_bind_int64(row, 1, run->id);
    int code;
    while ((code = sqlite3_step(row)) == SQLITE_ROW) {
        vs_measurement measurement = {0};
        if (!read_measurement(row, &measurement) || !VS_PUSH(&measurements, measurement))
            break;
    }
    run->measurements = measurements.items;
    run->measurement_count = measurements.count;
    return vs_db_check(finding->store, code == SQLITE_ROW ? SQLITE_NOMEM : code, finding->error);
}

static vs_status load_runs(finder *finding, vs_run_list *runs)
{
    int code;
    while ((code = sqlite3_step(finding->runs)) == SQLITE_ROW) {
        vs_run *run = VS_RESERVE(runs, 1) ? calloc(1, sizeof *run) : NULL;
        if (!run)
            return vs_fail_no_memory(finding->error);
        runs->items[runs->count++] = run;
        if (!vs_columns_read(finding->runs, run))
            return vs_fail_no_memory(finding->error);
        VS_TRY(load_measurements(finding, run));
        if (finding->samples)
            VS_TRY(load_samples(finding, run));
    }
    return vs_db_check(finding->store, code, finding->error);
}

static vs_status prepare(finder *finding, const vs_run_filter *filter)
{
    VS_TRY(vs_db_prepare(finding->store,
                         "SELECT name, value FROM measurements WHERE run = ? ORDER BY position",
                         &finding->measurements, finding->error));
    if (filter->with_samples)
        VS_TRY(vs_db_prepare(finding->store,
                             "SELECT event, reserved, allocated, requested, flushes, retries, "
                             "failures FROM samples WHERE run = ? ORDER BY event",
                             &finding->samples, finding->error));
    vs_buffer head = {0};
    vs_buffer_puts(&head, "SELECT id, ");
    vs_columns_list(&head);
    vs_buffer_puts(&head, " FROM runs");
    vs_status status = head.failed
                           ? vs_fail_no_memory(finding->error)
                           : vs_store_select(finding->store, head.items, filter, " ORDER BY id",
                                             &finding->runs, finding->error);
    vs_buffer_clear(&head);
    return status;
}

vs_status vs_store_find(vs_store *store, const vs_run_filter *filter, vs_run_list *runs,
                        vs_error *error)
{
    finder finding = {.store = store, .error = error};
    vs_status status = prepare(&finding, filter);
    if (status == VS_OK)
        status = load_runs(&finding, runs);
    sqlite3_finalize(finding.runs);
    sqlite3_finalize(finding.samples);
    sqlite3_finalize(finding.measurements);
    return status;
}
