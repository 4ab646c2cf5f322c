/* The schema, which docs/database.md documents, and its migrations. */
#include "base/arith.h"
#include "store/database.h"

#define APPLICATION_ID 0x56524d53 /* "VRMS" */

/* Step i takes a database from version i to version i + 1. A released step never changes. */
static const char *const MIGRATIONS[] = {
    "CREATE TABLE traces (\n"
    "  hash TEXT PRIMARY KEY,\n"
    "  data BLOB NOT NULL\n"
    ");\n"
    "CREATE TABLE runs (\n"
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"
    "  label TEXT NOT NULL, workload TEXT NOT NULL,\n"
    "  trace_hash TEXT NOT NULL REFERENCES traces (hash), gpu INTEGER NOT NULL,\n"
    "  policy TEXT NOT NULL, binary_hash TEXT NOT NULL, device TEXT NOT NULL,\n"
    "  capacity INTEGER NOT NULL, memory_limit INTEGER NOT NULL, total_memory INTEGER NOT NULL,\n"
    "  model_version INTEGER NOT NULL,\n"
    "  created TEXT NOT NULL, trace TEXT NOT NULL, allocator TEXT NOT NULL,\n"
    "  fidelity TEXT NOT NULL, notes TEXT NOT NULL, digest TEXT NOT NULL,\n"
    "  failed INTEGER NOT NULL, oom_event INTEGER NOT NULL, oom_size INTEGER NOT NULL,\n"
    "  events INTEGER NOT NULL, peak_event INTEGER NOT NULL,\n"
    "  allocations INTEGER NOT NULL, matched INTEGER NOT NULL,\n"
    "  descending_peak INTEGER NOT NULL, descending_failed INTEGER NOT NULL,\n"
    "  ascending_peak INTEGER NOT NULL, ascending_failed INTEGER NOT NULL,\n"
    "  peak_requested INTEGER NOT NULL, peak_allocated INTEGER NOT NULL,\n"
    "  peak_active INTEGER NOT NULL, peak_reserved INTEGER NOT NULL,\n"
    "  peak_inactive_split INTEGER NOT NULL, peak_device_used INTEGER NOT NULL,\n"
    "  final_allocated INTEGER NOT NULL, final_reserved INTEGER NOT NULL,\n"
    "  stranded_at_peak INTEGER NOT NULL, largest_free_at_peak INTEGER NOT NULL,\n"
    "  device_allocs INTEGER NOT NULL, device_frees INTEGER NOT NULL, retries INTEGER NOT NULL,\n"
    "  sync_all_streams INTEGER NOT NULL, syncs INTEGER NOT NULL, driver_us INTEGER NOT NULL,\n"
    "  UNIQUE (label, workload, trace_hash, gpu, policy, binary_hash, device, capacity,\n"
    "          memory_limit, total_memory, model_version)\n"
    ");\n"
    "CREATE INDEX runs_by_trace ON runs (trace_hash);\n"
    "CREATE TABLE samples (\n"
    "  run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE, event INTEGER NOT NULL,\n"
    "  reserved INTEGER NOT NULL, allocated INTEGER NOT NULL, requested INTEGER NOT NULL,\n"
    "  flushes INTEGER NOT NULL, retries INTEGER NOT NULL, failures INTEGER NOT NULL,\n"
    "  PRIMARY KEY (run, event)\n"
    ") WITHOUT ROWID;\n"
    "CREATE TABLE measurements (\n"
    "  run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE, position INTEGER NOT NULL,\n"
    "  name TEXT NOT NULL, value NOT NULL,\n"
    "  PRIMARY KEY (run, position)\n"
    ") WITHOUT ROWID;\n"
    "CREATE VIEW results AS SELECT\n"
    "  id, label, workload, trace, gpu, policy, allocator, device,\n"
    "  nullif(capacity, 0) AS capacity, nullif(memory_limit, 0) AS \"limit\",\n"
    "  CASE WHEN failed THEN 'oom' ELSE 'ok' END AS status,\n"
    "  CASE WHEN failed THEN '{\"event\":' || oom_event || ',\"size\":' || oom_size || '}' END\n"
    "    AS oom,\n"
    "  fidelity, notes, peak_requested, peak_allocated, peak_active, peak_reserved,\n"
    "  peak_inactive_split, peak_device_used,\n"
    "  '[' || min(peak_reserved, descending_peak, ascending_peak) || ',' ||\n"
    "    max(peak_reserved, descending_peak, ascending_peak) || ']' AS peak_reserved_range,\n"
    "  final_allocated, final_reserved,\n"
    "  coalesce(1 - 1.0 * peak_requested / peak_reserved, 0.0) AS fragmentation,\n"
    "  stranded_at_peak, largest_free_at_peak, device_allocs, device_frees, retries,\n"
    "  sync_all_streams, syncs, driver_us, digest, events, trace_hash,\n"
    "  nullif(binary_hash, '') AS binary_hash, model_version, created\n"
    "FROM runs;\n",
};

#define CURRENT_VERSION ((int64_t)VS_COUNT_OF(MIGRATIONS))

/* The version of our database, or 0 for an empty file. Call it within a transaction. */
static vs_status identify(vs_store *store, int64_t *version, vs_error *error)
{
    int64_t application;
    int64_t objects;
    VS_TRY(vs_db_integer(store, "PRAGMA application_id", &application, error));
    VS_TRY(vs_db_integer(store, "PRAGMA user_version", version, error));
    VS_TRY(vs_db_integer(store, "SELECT count(*) FROM sqlite_master", &objects, error));
    bool is_empty = application == 0 && *version == 0 && objects == 0;
    if (!is_empty && (application != APPLICATION_ID || *version < 1))
        return vs_db_check(store, SQLITE_NOTADB, error);
    if (*version > CURRENT_VERSION)
        return vs_fail(
            error, VS_BAD_INPUT,
            "the database %s has schema version %d, from a newer vramsim; this one reads "
            "up to %d and left it untouched",
            store->path, (int)*version, (int)CURRENT_VERSION);
    return VS_OK;
}

/* Looks again under the write lock, since another process may have got there first. */
static vs_status migrate(vs_store *store, vs_error *error)
{
    int64_t version;
    VS_TRY(identify(store, &version, error));
    for (; version < CURRENT_VERSION; version++)
        VS_TRY(vs_db_execute(store, MIGRATIONS[version], error));
    char stamp[96];
    (void)snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, (int)version);
    return vs_db_execute(store, stamp, error);
}

/* SQLite does not wait for the lock that this switch needs. */
static vs_status switch_to_wal(vs_store *store, vs_error *error)
{
    const int attempts = 3000;
    const int pause_ms = 10;
    int code = SQLITE_BUSY;
    for (int attempt = 0; attempt < attempts && code == SQLITE_BUSY; attempt++) {
        if (attempt > 0)
            sqlite3_sleep(pause_ms);
        code = sqlite3_exec(store->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    }
    return vs_db_check(store, code, error);
}

vs_status vs_schema_prepare(vs_store *store, vs_error *error)
{
    /* Closing a foreign file must not fold its log into it. */
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    int64_t version = 0;
    VS_TRY(vs_db_execute(store, "PRAGMA trusted_schema = OFF; BEGIN", error));
    VS_TRY(identify(store, &version, error));
    VS_TRY(vs_db_execute(store, "COMMIT", error));
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);

    if (version < CURRENT_VERSION) {
        VS_TRY(vs_db_begin(store, error));
        VS_TRY(vs_db_end(store, migrate(store, error), error));
    }
    if (!sqlite3_db_readonly(store->db, "main"))
        VS_TRY(switch_to_wal(store, error));
    return vs_db_execute(store, "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL", error);
}
