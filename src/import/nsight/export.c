/* The SQLite export of an Nsight Systems report recorded with --cuda-memory-usage=true: CUPTI's
 * records of driver calls. Such a file holds the program's environment too, which is not read. */
#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "import/flat_log.h"
#include "import/format.h"
#include "import/nsight/database.h"

#define MEMORY_TABLE "CUDA_GPU_MEMORY_USAGE_EVENTS"

/* The members of Nsight's enumerations that matter here. */
enum {
    ALLOCATION,
    DEALLOCATION,
    DEVICE_MEMORY,
    ARRAY_MEMORY,
    MANAGED_MEMORY,
    STREAM_WAIT,
    CONTEXT_WAIT,
    POOL_DESTROY,
    POOL_TRIM,
    CODE_COUNT
};

/* An export numbers them in tables of its own; `usual` serves if it lacks the table. */
static const struct {
    const char *table;
    const char *suffix; /* of the member's name */
    int64_t usual;
} codes[CODE_COUNT] = {
    [ALLOCATION] = {"ENUM_CUDA_DEV_MEM_EVENT_OPER", "_ALLOCATION", 0},
    [DEALLOCATION] = {"ENUM_CUDA_DEV_MEM_EVENT_OPER", "_DEALLOCATION", 1},
    [DEVICE_MEMORY] = {"ENUM_CUDA_MEM_KIND", "_DEVICE", 2},
    [ARRAY_MEMORY] = {"ENUM_CUDA_MEM_KIND", "_ARRAY", 3},
    [MANAGED_MEMORY] = {"ENUM_CUDA_MEM_KIND", "_MANAGED", 4},
    [STREAM_WAIT] = {"ENUM_CUPTI_SYNC_TYPE", "_STREAM_SYNCHRONIZE", 3},
    [CONTEXT_WAIT] = {"ENUM_CUPTI_SYNC_TYPE", "_CONTEXT_SYNCHRONIZE", 4},
    [POOL_DESTROY] = {"ENUM_CUDA_MEMPOOL_OPER", "_DESTROYED", 2},
    [POOL_TRIM] = {"ENUM_CUDA_MEMPOOL_OPER", "_TRIMMED", 3},
};

/* The first columns of every scan of events. */
enum {
    TIME,
    DEVICE,
    OPERATION,
    OWN_COLUMNS
};

/* A process on a GPU. */
typedef struct user {
    uint64_t gpu;
    uint64_t process;
    uint64_t bytes; /* allocated in all */
} user;

typedef struct export_file {
    vs_trace *trace;
    vs_error *error;
    vs_database database;
    int64_t codes[CODE_COUNT];
    size_t code_sought;
    VS_ARRAY(user) users;
    vs_map user_by_key;
    vs_map owner_by_gpu;    /* the user whose calls are kept */
    vs_map default_streams; /* a set of keys */
    vs_records records;
    uint64_t managed_calls;
    uint64_t plain_calls;
    uint64_t pool_calls;
    uint64_t release_threshold;
} export_file;

static uint64_t number_at(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

/* Of a process or a stream on a GPU. */
static uint64_t key_of(uint64_t gpu, uint64_t id)
{
    return id * VS_GPU_LIMIT + gpu % VS_GPU_LIMIT;
}

static uint64_t process_at(sqlite3_stmt *row, int column)
{
    return number_at(row, column) >> 24 & 0xffffff;
}

static bool is_code(const export_file *file, sqlite3_stmt *row, int column, size_t code)
{
    return sqlite3_column_type(row, column) != SQLITE_NULL &&
           sqlite3_column_int64(row, column) == file->codes[code];
}

static vs_status scan(export_file *file, const char *table, const char *const *columns,
                      size_t required, vs_status (*row)(void *, sqlite3_stmt *))
{
    return vs_database_scan(&file->database, &(vs_scan){table, columns, required, row, file});
}

/* Codes */

static vs_status see_code(void *context, sqlite3_stmt *row)
{
    export_file *file = context;
    const char *name = (const char *)sqlite3_column_text(row, 1);
    if (name && vs_ends_with(name, codes[file->code_sought].suffix))
        file->codes[file->code_sought] = sqlite3_column_int64(row, 0);
    return VS_OK;
}

static vs_status see_default_stream(void *context, sqlite3_stmt *row)
{
    export_file *file = context;
    if (!vs_map_put(&file->default_streams, key_of(number_at(row, 0), number_at(row, 1)), 1))
        return vs_fail_no_memory(file->error);
    return VS_OK;
}

static vs_status read_codes(export_file *file)
{
    static const char *const members[] = {"id", "name", NULL};
    static const char *const streams[] = {"deviceId", "streamId", NULL};
    static const char *const contexts[] = {"deviceId", "nullStreamId", NULL};
    for (size_t code = 0; code < CODE_COUNT; code++) {
        file->codes[code] = codes[code].usual;
        file->code_sought = code;
        VS_TRY(scan(file, codes[code].table, members, 0, see_code));
    }
    /* Newer exports have only the first of these tables. */
    VS_TRY(scan(file, "TARGET_INFO_CUDA_CONTEXT_INFO", contexts, 0, see_default_stream));
    return scan(file, "TARGET_INFO_CUDA_NULL_STREAM", streams, 0, see_default_stream);
}

/* CUPTI gives the default stream a number like any other, and none to a plain cudaMalloc. */
static uint64_t stream_at(const export_file *file, sqlite3_stmt *row, int column)
{
    uint64_t stream = number_at(row, column);
    uint64_t key = key_of(number_at(row, DEVICE), stream);
    return stream >= UINT32_MAX || vs_map_get(&file->default_streams, key) != VS_NONE ? 0 : stream;
}

/* Allocations and frees */

enum {
    KIND = OWN_COLUMNS,
    ADDRESS,
    BYTES,
    PROCESS,
    STREAM,
    POOL,
    POOL_SIZE,
    THRESHOLD
};
static const char *const memory_columns[] = {
    "start",
    "deviceId",
    "memoryOperationType",
    "memKind",
    "address",
    "bytes",
    "globalPid",
    "streamId",
    "localMemoryPoolAddress",
    "localMemoryPoolSize",
    "localMemoryPoolReleaseThreshold",
    NULL,
};

static bool is_device_memory(const export_file *file, sqlite3_stmt *row)
{
    return is_code(file, row, KIND, DEVICE_MEMORY) || is_code(file, row, KIND, ARRAY_MEMORY);
}

/* Each process has allocators of its own, so a GPU belongs to the one that allocates most on it. */
static vs_status see_user(void *context, sqlite3_stmt *row)
{
    export_file *file = context;
    bool allocates = is_code(file, row, OPERATION, ALLOCATION);
    file->managed_calls += allocates && is_code(file, row, KIND, MANAGED_MEMORY);
    if (!is_device_memory(file, row))
        return VS_OK;
    user seen = {number_at(row, DEVICE), process_at(row, PROCESS), 0};
    uint32_t index = vs_map_get(&file->user_by_key, key_of(seen.gpu, seen.process));
    if (index == VS_NONE) {
        index = (uint32_t)file->users.count;
        if (!VS_PUSH(&file->users, seen) ||
            !vs_map_put(&file->user_by_key, key_of(seen.gpu, seen.process), index))
            return vs_fail_no_memory(file->error);
    }
    user *users = file->users.items;
    if (allocates)
        users[index].bytes = vs_add_saturating(users[index].bytes, number_at(row, BYTES));
    uint32_t owner = vs_map_get(&file->owner_by_gpu, seen.gpu);
    if ((owner == VS_NONE || users[index].bytes > users[owner].bytes) &&
        !vs_map_put(&file->owner_by_gpu, seen.gpu, index))
        return vs_fail_no_memory(file->error);
    return VS_OK;
}

static vs_status add_record(export_file *file, sqlite3_stmt *row, vs_record record)
{
    int64_t time = sqlite3_column_int64(row, TIME);
    record.time = time > 0 ? (uint64_t)time : 0;
    return vs_records_add(&file->records, record, number_at(row, DEVICE), file->error);
}

static bool is_kept(const export_file *file, sqlite3_stmt *row, int process_column)
{
    uint32_t owner = vs_map_get(&file->owner_by_gpu, number_at(row, DEVICE));
    return owner != VS_NONE && file->users.items[owner].process == process_at(row, process_column);
}

static vs_status see_memory(void *context, sqlite3_stmt *row)
{
    export_file *file = context;
    bool allocates = is_code(file, row, OPERATION, ALLOCATION);
    if (!is_device_memory(file, row) || !is_kept(file, row, PROCESS) ||
        !(allocates || is_code(file, row, OPERATION, DEALLOCATION)))
        return VS_OK;
    bool pooled = number_at(row, POOL) != 0;
    file->pool_calls += allocates && pooled;
    file->plain_calls += allocates && !pooled;
    if (allocates && pooled)
        file->release_threshold = number_at(row, THRESHOLD);
    return add_record(file, row,
                      (vs_record){.kind = allocates ? VS_EVENT_ALLOCATE : VS_EVENT_FREE,
                                  .address = number_at(row, ADDRESS),
                                  .size = number_at(row, BYTES),
                                  .stream = stream_at(file, row, STREAM),
                                  .reserved = pooled ? number_at(row, POOL_SIZE) : 0});
}

/* Waits and trims */

static vs_status see_wait(void *context, sqlite3_stmt *row)
{
    export_file *file = context;
    bool on_stream = is_code(file, row, OPERATION, STREAM_WAIT);
    if (!is_kept(file, row, OWN_COLUMNS) ||
        !(on_stream || is_code(file, row, OPERATION, CONTEXT_WAIT)))
        return VS_OK;
    uint64_t stream = on_stream ? stream_at(file, row, OWN_COLUMNS + 1) : VS_RECORD_ALL_STREAMS;
    return add_record(file, row, (vs_record){.kind = VS_EVENT_SYNCHRONIZE, .stream = stream});
}

static vs_status see_pool_event(void *context, sqlite3_stmt *row)
{
    export_file *file = context;
    bool trims = is_code(file, row, OPERATION, POOL_TRIM);
    if (!is_kept(file, row, OWN_COLUMNS) || !(trims || is_code(file, row, OPERATION, POOL_DESTROY)))
        return VS_OK;
    uint64_t keep = trims ? vs_min(number_at(row, OWN_COLUMNS + 1), VS_SIZE_LIMIT - 1) : 0;
    return add_record(file, row, (vs_record){.kind = VS_EVENT_TRIM, .size = keep});
}

static vs_status read_records(export_file *file)
{
    static const char *const waits[] = {"end",       "deviceId", "syncType",
                                        "globalPid", "streamId", NULL};
    static const char *const pools[] = {"start",     "deviceId",       "operationType",
                                        "globalPid", "minBytesToKeep", NULL};
    VS_TRY(read_codes(file));
    VS_TRY(scan(file, MEMORY_TABLE, memory_columns, PROCESS, see_user));
    VS_TRY(scan(file, MEMORY_TABLE, memory_columns, PROCESS, see_memory));
    if (file->records.count == 0)
        return vs_fail(file->error, VS_BAD_INPUT,
                       "it is an Nsight Systems export with no allocations of device memory%s",
                       file->managed_calls ? ", only of managed memory" : "");
    VS_TRY(scan(file, "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", waits, 0, see_wait));
    return scan(file, "CUDA_GPU_MEMORY_POOL_EVENTS", pools, 0, see_pool_event);
}

/* The trace */

static bool is_mostly_pooled(const export_file *file)
{
    return file->pool_calls > file->plain_calls;
}

static vs_status add_gpu(export_file *file, vs_flat_log log)
{
    vs_gpu *gpu;
    VS_TRY(vs_flat_log_convert(file->trace, log, true, &gpu, file->error));
    uint64_t *facts = gpu->facts;
    for (size_t i = 0; i < log.count && is_mostly_pooled(file); i++) {
        if (log.items[i].reserved > 0 || log.items[i].kind == VS_EVENT_TRIM)
            facts[VS_FACT_FINAL_RESERVED] = log.items[i].reserved;
        facts[VS_FACT_PEAK_RESERVED] = vs_max(facts[VS_FACT_PEAK_RESERVED], log.items[i].reserved);
    }
    return VS_OK;
}

static vs_status describe_pool(export_file *file)
{
    char settings[64];
    (void)snprintf(settings, sizeof settings, "release_threshold:%s",
                   vs_size_literal(file->release_threshold).text);
    if (file->release_threshold < VS_SIZE_LIMIT)
        VS_TRY(vs_trace_set(file->trace, VS_PROPERTY_SETTINGS, settings, file->error));
    return vs_trace_set(file->trace, VS_PROPERTY_ALLOCATOR, "cuda-async", file->error);
}

static vs_status describe(export_file *file)
{
    vs_trace *trace = file->trace;
    trace->flags |= VS_TRACE_DRIVER_CALLS;
    VS_TRY(vs_trace_set(trace, VS_PROPERTY_FORMAT, "nsight-sqlite", file->error));
    VS_TRY(is_mostly_pooled(file)
               ? describe_pool(file)
               : vs_trace_set(trace, VS_PROPERTY_ALLOCATOR, "cuda-malloc", file->error));
    if (file->pool_calls && file->plain_calls) {
        trace->flags |= VS_TRACE_LOSSY;
        VS_TRY(vs_trace_add_note(trace, file->error,
                                 "Allocations from a stream-ordered pool (%s) and plain ones (%s) "
                                 "are mixed; a replay gives them all to one policy.",
                                 VS_COUNT(file->pool_calls), VS_COUNT(file->plain_calls)));
    }
    if (file->managed_calls)
        VS_TRY(vs_trace_add_note(trace, file->error,
                                 "Allocations of managed memory were left out: %s.",
                                 VS_COUNT(file->managed_calls)));
    if (file->users.count > file->owner_by_gpu.count)
        VS_TRY(vs_trace_add_note(trace, file->error,
                                 "Several processes used one GPU; only the one that allocated most "
                                 "on it was kept."));
    return VS_OK;
}

static vs_status refuse_database(export_file *file)
{
    static const char *const messages[][2] = {
        {"StringIds", "it is an Nsight Systems export with no memory events; record with: nsys "
                      "profile --cuda-memory-usage=true"},
        {"results", "it is a vramsim database of runs, not a trace; name it with --db, as in: "
                    "vramsim runs --db FILE"},
        {"StringTable", "it is a profile from nvprof; record with: nsys profile "
                        "--cuda-memory-usage=true"},
    };
    for (size_t i = 0; i < VS_COUNT_OF(messages); i++) {
        bool found;
        VS_TRY(vs_database_has_table(&file->database, messages[i][0], &found));
        if (found)
            return vs_fail(file->error, VS_BAD_INPUT, "%s", messages[i][1]);
    }
    return vs_fail(file->error, VS_BAD_INPUT,
                   "it is a SQLite database, but not an export of Nsight Systems");
}

static vs_status read_export(export_file *file, vs_reader *reader)
{
    bool found;
    VS_TRY(vs_database_open(&file->database, reader));
    VS_TRY(vs_database_has_table(&file->database, MEMORY_TABLE, &found));
    if (!found)
        return refuse_database(file);
    VS_TRY(read_records(file));
    VS_TRY(describe(file));
    vs_records_sort(&file->records);
    for (size_t first = 0; first < file->records.count;) {
        vs_flat_log log = vs_records_of_gpu(&file->records, first);
        VS_TRY(add_gpu(file, log));
        first += log.count;
    }
    return VS_OK;
}

static vs_status read_nsight(vs_reader **reader, vs_trace *trace)
{
    export_file file = {.trace = trace, .error = (*reader)->error};
    vs_status status = read_export(&file, *reader);
    vs_database_close(&file.database);
    vs_map_clear(&file.user_by_key);
    vs_map_clear(&file.owner_by_gpu);
    vs_map_clear(&file.default_streams);
    free(file.users.items);
    free(file.records.items);
    return status;
}

static bool recognizes_sqlite(const uint8_t *head, size_t size)
{
    static const char magic[] = "SQLite format 3";
    return size >= sizeof magic && memcmp(head, magic, sizeof magic) == 0;
}

const vs_file_format vs_nsight_format = {recognizes_sqlite, read_nsight};
