/* The schema, which docs/results.md documents, and its migrations. */
#include "store/schema.h"

#include "model/run.h"
#include "trace/trace.h"

#define APPLICATION_ID 0x56524d53 /* "VRMS" */

#define RUN_COLUMNS_1                                                                              \
    "  id INTEGER PRIMARY KEY AUTOINCREMENT,\n"                                                    \
    "  label TEXT NOT NULL, workload TEXT NOT NULL,\n"                                             \
    "  trace_hash TEXT NOT NULL REFERENCES traces (hash), gpu INTEGER NOT NULL,\n"                 \
    "  policy TEXT NOT NULL, binary_hash TEXT NOT NULL, device TEXT NOT NULL,\n"                   \
    "  capacity INTEGER NOT NULL, memory_limit INTEGER NOT NULL, total_memory INTEGER NOT NULL,\n" \
    "  model_version INTEGER NOT NULL,\n"                                                          \
    "  created TEXT NOT NULL, trace TEXT NOT NULL, allocator TEXT NOT NULL,\n"                     \
    "  fidelity TEXT NOT NULL, notes TEXT NOT NULL, digest TEXT NOT NULL,\n"                       \
    "  failed INTEGER NOT NULL, oom_event INTEGER NOT NULL, oom_size INTEGER NOT NULL,\n"          \
    "  events INTEGER NOT NULL, peak_event INTEGER NOT NULL,\n"                                    \
    "  allocations INTEGER NOT NULL, matched INTEGER NOT NULL,\n"                                  \
    "  descending_peak INTEGER NOT NULL, descending_failed INTEGER NOT NULL,\n"                    \
    "  ascending_peak INTEGER NOT NULL, ascending_failed INTEGER NOT NULL,\n"                      \
    "  peak_requested INTEGER NOT NULL, peak_allocated INTEGER NOT NULL,\n"                        \
    "  peak_active INTEGER NOT NULL, peak_reserved INTEGER NOT NULL,\n"                            \
    "  peak_inactive_split INTEGER NOT NULL, peak_device_used INTEGER NOT NULL,\n"                 \
    "  final_allocated INTEGER NOT NULL, final_reserved INTEGER NOT NULL,\n"                       \
    "  stranded_at_peak INTEGER NOT NULL, largest_free_at_peak INTEGER NOT NULL,\n"                \
    "  device_allocs INTEGER NOT NULL, device_frees INTEGER NOT NULL, retries INTEGER NOT NULL,\n" \
    "  sync_all_streams INTEGER NOT NULL, syncs INTEGER NOT NULL, driver_us INTEGER NOT NULL,\n"

static const char TABLES_1[] =
    "CREATE TABLE traces (\n"
    "  hash TEXT PRIMARY KEY,\n"
    "  data BLOB NOT NULL\n"
    ");\n"
    "CREATE TABLE runs (\n" RUN_COLUMNS_1 "  UNIQUE (" VS_KEY_1 ")\n"
    ");\n"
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
    ") WITHOUT ROWID;\n";

/* Version 1 kept in its notes what now has columns, and did not keep the profile. */
static const char TO_VERSION_2[] =
    "CREATE TEMP TABLE runs_1 AS SELECT * FROM runs;\n"
    "CREATE TEMP TABLE sequence_1 AS SELECT * FROM sqlite_sequence WHERE name = 'runs';\n"
    "DROP TABLE runs;\n"
    "CREATE TABLE runs (\n" RUN_COLUMNS_1
    "  profile TEXT NOT NULL, profile_json TEXT NOT NULL, what_if TEXT NOT NULL,\n"
    "  coverage TEXT NOT NULL, recorded_start INTEGER NOT NULL, limit_inferred INTEGER NOT NULL,\n"
    "  margin INTEGER NOT NULL,\n"
    "  UNIQUE (" VS_KEY_1 ", trace, what_if, profile_json)\n"
    ");\n"
    "CREATE INDEX runs_by_trace ON runs (trace_hash);\n"
    "INSERT INTO sqlite_sequence SELECT * FROM sequence_1;\n"
    "INSERT INTO runs SELECT *, '', '',\n"
    "  '[' || rtrim(\n"
    "    iif(instr(notes, 'What if every request'), '\"merge-streams\",', '') ||\n"
    "    iif(instr(notes, 'What if no free waits'), '\"immediate-frees\",', '') ||\n"
    "    iif(instr(notes, 'What if the program never'), '\"no-empty-cache\",', ''), ',') || ']',\n"
    "  '[' || rtrim(\n"
    "    iif(instr(notes, 'packed afresh'), '\"mid-run\",', '') ||\n"
    "    iif(fidelity = 'lower-bound' OR failed AND fidelity = 'exact', '\"cut-short\",', '') ||\n"
    "    iif(events = 0, '\"no-history\",', ''), ',') || ']',\n"
    "  policy = 'recorded' AND NOT instr(notes, 'packed afresh'),\n"
    "  instr(notes, 'The recording ran short of memory') > 0, 0\n"
    "FROM runs_1;\n"
    "DROP TABLE runs_1;\n"
    "DROP TABLE sequence_1;\n";

static const char RESULTS_VIEW[] =
    "DROP VIEW IF EXISTS results;\n"
    "CREATE VIEW results AS SELECT\n"
    "  id, label, workload, trace, gpu, policy, allocator, device,\n"
    "  nullif(capacity, 0) AS capacity, nullif(memory_limit, 0) AS \"limit\",\n"
    "  CASE WHEN failed THEN 'oom' ELSE 'ok' END AS status,\n"
    "  CASE WHEN failed THEN '{\"event\":' || oom_event || ',\"size\":' || oom_size || '}' END\n"
    "    AS oom,\n"
    "  fidelity, notes, peak_requested, peak_allocated, peak_active, peak_reserved,\n"
    "  peak_inactive_split, peak_device_used,\n"
    "  '[' || (min(peak_reserved, descending_peak, ascending_peak) * 100 / (100 + margin)) || ',' "
    "||\n"
    "    (max(peak_reserved, descending_peak, ascending_peak) * (100 + margin) / 100) || ']'\n"
    "    AS peak_reserved_range,\n"
    "  final_allocated, final_reserved,\n"
    "  coalesce(1 - 1.0 * peak_requested / peak_reserved, 0.0) AS fragmentation,\n"
    "  stranded_at_peak, largest_free_at_peak, device_allocs, device_frees, retries,\n"
    "  sync_all_streams, syncs, driver_us, digest, events, trace_hash,\n"
    "  nullif(binary_hash, '') AS binary_hash, model_version, created,\n"
    "  coverage, what_if, nullif(profile, '') AS profile\n"
    "FROM runs;\n";

vs_status vs_schema_version(vs_store *store, int64_t *version, vs_error *error)
{
    int64_t application;
    int64_t objects;
    VS_TRY(vs_db_integer(store, "PRAGMA application_id", &application, error));
    VS_TRY(vs_db_integer(store, "PRAGMA user_version", version, error));
    VS_TRY(vs_db_integer(store, "SELECT count(*) FROM sqlite_master", &objects, error));
    bool is_empty = application == 0 && *version == 0 && objects == 0;
    if (!is_empty && (application != APPLICATION_ID || *version < 1))
        return vs_db_check(store, SQLITE_NOTADB, error);
    if (*version > VS_SCHEMA_VERSION)
        return vs_fail(
            error, VS_BAD_INPUT,
            "the database %s has schema version %d, from a newer vramsim; this one reads "
            "up to %d and left it untouched",
            store->path, (int)*version, VS_SCHEMA_VERSION);
    return VS_OK;
}

/* A run that reproduced its recording had no notes, so only the trace can say what it covers. */
static vs_status describe_runs_of(vs_store *store, const char *hash, vs_error *error)
{
    vs_trace *trace;
    vs_status status = vs_store_get_trace(store, hash, &trace, error);
    if (status != VS_OK)
        return status == VS_BAD_INPUT ? VS_OK : status;
    for (size_t i = 0; status == VS_OK && i < trace->gpus.count; i++) {
        const vs_gpu *gpu = trace->gpus.items[i];
        char *coverage = vs_flags_json(vs_gpu_coverage(trace, gpu), vs_coverage_name);
        char *sql = sqlite3_mprintf(
            "UPDATE runs SET coverage = %Q, recorded_start = recorded_start OR policy = 'recorded' "
            "AND %d, limit_inferred = limit_inferred OR policy = 'recorded' AND capacity + "
            "memory_limit > 0 AND capacity = %llu AND memory_limit = %llu WHERE trace_hash = %Q "
            "AND gpu = %d",
            coverage, gpu->initial_segments.count == 0,
            (unsigned long long)gpu->facts[VS_FACT_CAPACITY],
            (unsigned long long)gpu->facts[VS_FACT_LIMIT], hash, gpu->number);
        status = coverage && sql ? vs_db_execute(store, sql, error) : vs_fail_no_memory(error);
        sqlite3_free(sql);
        free(coverage);
    }
    vs_trace_free(trace);
    return status;
}

static vs_status describe_runs(vs_store *store, vs_error *error)
{
    vs_text_list hashes = {0};
    vs_status status = vs_db_texts(store, "SELECT hash FROM traces", &hashes, error);
    for (size_t i = 0; status == VS_OK && i < hashes.count; i++)
        status = describe_runs_of(store, hashes.items[i], error);
    vs_text_list_clear(&hashes);
    return status;
}

/* Looks again under the write lock, since another process may have got there first. */
static vs_status migrate(vs_store *store, vs_error *error)
{
    int64_t version;
    VS_TRY(vs_schema_version(store, &version, error));
    if (version < 1)
        VS_TRY(vs_db_execute(store, TABLES_1, error));
    if (version < 2) {
        VS_TRY(vs_db_execute(store, TO_VERSION_2, error));
        VS_TRY(describe_runs(store, error));
    }
    VS_TRY(vs_db_execute(store, RESULTS_VIEW, error));
    char stamp[96];
    (void)snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                   APPLICATION_ID, VS_SCHEMA_VERSION);
    return vs_db_execute(store, stamp, error);
}

/* Foreign keys must still be off, or the timelines would go with the old table of runs. */
vs_status vs_schema_upgrade(vs_store *store, vs_error *error)
{
    VS_TRY(vs_db_begin(store, error));
    return vs_db_end(store, migrate(store, error), error);
}
