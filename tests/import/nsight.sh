#!/usr/bin/env bash
# SQLite exports of Nsight Systems: one that is real, and variants made from the published schema.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
memory=CUDA_GPU_MEMORY_USAGE_EVENTS

# variant SQL: the sample with a change, in changed.sqlite.
variant() {
    rm -f changed.sqlite
    sqlite3 changed.sqlite <"$SOURCE_DIR/tests/import/samples/nsight.sql"
    sqlite3 changed.sqlite "$1" >/dev/null
}

as_text() {
    vramsim convert "$1" - --to text
}

variant 'PRAGMA journal_mode = WAL'
mkdir reports temporary
cp changed.sqlite 'reports/a?b#c%20.sqlite'
clean=$(as_text 'reports/a?b#c%20.sqlite')
is "device memory of the main process is kept, in order of time" \
    "$(grep -E '^(gpu|alloc|free|synchronize) ' <<<"$clean")" "gpu 0
alloc b0 4MiB address=0x7f0000000000 time=100
alloc b1 6MiB address=0x7f0002000000 time=200
synchronize 13 time=250
free b0 time=300
synchronize time=350
alloc b0 2MiB address=0x7f0000000000 time=400
gpu 1
alloc b0 8MiB address=0x7f0100000000 time=150"
contains "other processes are noted" "$clean" "Several processes"
contains "so is managed memory" "$clean" "managed memory were left out: 1"
lacks "the environment is not kept" "$clean" hunter2
also is "nothing is written beside the file" "$(find reports -type f | wc -l)" 1
is "plain calls replay exactly" \
    "$(query '.runs[0] | [.fidelity, .peak_reserved]' replay changed.sqlite -p recorded)" \
    "[\"exact\",$((10 * MIB))]"

is "it can be compressed and piped" "$(zstd -qc changed.sqlite | TMPDIR=temporary as_text -)" "$clean"
also is "which leaves no copy behind" "$(find temporary -type f | wc -l)" 0
exits "and needs somewhere to put one" 3 "set TMPDIR" \
    env TMPDIR=missing "$VRAMSIM" info - <changed.sqlite

variant "UPDATE $memory SET localMemoryPoolAddress = 1 << 40, localMemoryPoolSize = 32 << 20,
        localMemoryPoolReleaseThreshold = 1 << 30, streamId = 7;
    CREATE TABLE TARGET_INFO_CUDA_NULL_STREAM AS SELECT 7 AS streamId, 0 AS deviceId;
    CREATE TABLE ENUM_CUDA_MEMPOOL_OPER AS SELECT 2 AS id, 'CUDA_MEMPOOL_TRIMMED' AS name;
    CREATE TABLE CUDA_GPU_MEMORY_POOL_EVENTS AS
        SELECT 360 AS start, 0 AS deviceId, 100 << 24 AS globalPid, 2 AS operationType"
pooled=$(as_text changed.sqlite)
contains "pool calls name the pool and its threshold" "$pooled" \
    $'allocator cuda-async\nsettings release_threshold:1GiB'
contains "the pool's size is what was reserved" "$pooled" "fact peak-reserved 32MiB"
contains "a trim empties the cache, and the null stream is the default one" "$pooled" \
    $'empty_cache time=360\nalloc b0 2MiB address=0x7f0000000000 time=400'

sqlite3 changed.sqlite "ALTER TABLE CUDA_GPU_MEMORY_POOL_EVENTS ADD minBytesToKeep DEFAULT 67108864"
contains "a partial trim says what it keeps" "$(as_text changed.sqlite)" $'\ntrim 64MiB time=360\n'
# The pool grows and shrinks in steps of 32 MiB.
for case in 0:0 1:32 64MiB:64 65MiB:96 1GiB:256; do
    printf '%s\n' 'alloc a 256MiB' 'free a' "trim ${case%:*}" | vramsim convert - trim.vst 2>/dev/null
    is "a trim to ${case%:*} leaves ${case#*:} MiB" \
        "$(query '.runs[0].final_reserved' replay trim.vst -p cuda-async)" $((${case#*:} * MIB))
done

variant "DROP TABLE ENUM_CUDA_MEM_KIND; DROP TABLE ENUM_CUDA_DEV_MEM_EVENT_OPER;
    UPDATE $memory SET memKind = memKind - 10, memoryOperationType = memoryOperationType - 5"
is "an old export has the usual codes" "$(as_text changed.sqlite)" "$clean"

variant "ALTER TABLE $memory RENAME TO t; CREATE VIEW $memory AS
    WITH RECURSIVE endless(n) AS (SELECT 1 UNION ALL SELECT n FROM endless) SELECT * FROM t, endless"
exits "a view is not run" 2 "is a view" vramsim info changed.sqlite
if variant "ALTER TABLE $memory RENAME bytes TO b;
    ALTER TABLE $memory ADD bytes AS (b + 1)" 2>/dev/null; then
    exits "nor is a generated column" 2 "no stored column 'bytes'" vramsim info changed.sqlite
else
    skip "nor is a generated column" "this sqlite3 has none"
fi

variant "DROP TABLE $memory"
exits "an export without memory events says how to get them" 2 "--cuda-memory-usage=true" \
    vramsim info changed.sqlite
exits "a cut-off export says so" 2 "cut off" vramsim info - < <(head -c 1500 changed.sqlite)

zstd -dc "$TRACES/nsight/mesh.sql.zst" | sqlite3 real.sqlite
is "a real export has what its program counted" \
    "$(query '.runs[0] | [.fidelity, .device_allocs, .device_frees, .peak_requested, .final_allocated]' \
        replay real.sqlite -p recorded)" '["exact",72,48,179988680,128369184]'
sqlite3 real.sqlite "UPDATE $memory SET streamId = 7"
lacks "its default stream is the one that its context names" "$(as_text real.sqlite)" stream=
sqlite3 real.sqlite "UPDATE $memory SET streamId = 8"
contains "and no other" "$(as_text real.sqlite)" stream=8

finish
