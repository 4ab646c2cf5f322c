#!/usr/bin/env bash
# The database, through the command line and the sqlite3 shell.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

trace=$TRACES/growing-batch.pickle.zst

store() {
    vramsim replay "$trace" "$@" >/dev/null
}

sql() {
    sqlite3 "${2:-vramsim.db}" "$1"
}

succeeds "--no-db runs" store -p recorded --no-db
also prints_nothing "and leaves nothing behind" ls
VRAMSIM_DB=elsewhere.db store -p recorded
is "VRAMSIM_DB names the database" "$(ls)" elsewhere.db

vramsim replay "$trace" -p recorded -p cuda-malloc --capacity 4300MiB --label first --format json |
    jq -S .runs >printed.json
sqlite3 -json vramsim.db 'SELECT * FROM results' |
    jq -S 'map((.oom, .notes, .coverage, .what_if, .peak_reserved_range) |= (. // "null" | fromjson) | del(.oom | nulls))' >stored.json
rounded='map(.fragmentation |= (. * 10000 | round))'
is "the view results has every JSON key, with its value" "$(jq "$rounded" stored.json)" \
    "$(jq "$rounded" printed.json)"
is "runs gives them back as replay printed them" "$(vramsim runs --format json | jq -S .runs)" \
    "$(cat printed.json)"
is "a timeline is thinned, and keeps its peaks" \
    "$(sql 'SELECT count(*) <= 1001 AND max(reserved) = peak_reserved
            AND max(allocated) = peak_allocated FROM samples JOIN runs ON id = run GROUP BY run')" \
    $'1\n1'

store -p recorded --capacity 4300MiB --label first
is "a run with the same key replaces the old one" "$(sql 'SELECT count(*) FROM results')" 2
is "with its timeline" "$(sql 'SELECT count(DISTINCT run) FROM samples')" 2
store -p recorded --capacity 4300MiB --label second
store -p recorded --limit 4300MiB --label first
is "another label or limit is another run" "$(sql 'SELECT count(*) FROM results')" 4
zstd -dc "$trace" | gzip >renamed.gz
vramsim replay renamed.gz -p recorded >/dev/null
is "a trace is kept once, whatever its file is like" "$(sql 'SELECT count(*) FROM traces')" 1
sql "SELECT writefile('kept', data) FROM traces" >/dev/null
is "and can be taken out again" "$(query '.runs[0].digest' replay kept -p recorded)" \
    "$(query '.runs[0].digest' replay "$trace" -p recorded)"

label="it's'); DROP TABLE runs; --"
store -p recorded --label "$label" --db 'file:odd?name.db'
is "a label and a file name stay text" "$(sql 'SELECT label FROM results' './file:odd?name.db')" \
    "$label"

# refuses_untouched FILE PART
refuses_untouched() {
    local before
    before=$(sha256sum "$1")
    exits "$1 is refused" 2 "$2" store -p recorded --db "$1"
    also is "$1 is left untouched" "$(sha256sum "$1")" "$before"
}

echo 'some notes, long enough that nobody could take them for an empty file' >notes.txt
refuses_untouched notes.txt "not a vramsim database"
sql 'CREATE TABLE runs (miles)' foreign.db
refuses_untouched foreign.db "not a vramsim database"
cp vramsim.db newer.db
sql 'PRAGMA user_version = 999' newer.db
refuses_untouched newer.db "from a newer vramsim"
exits "a folder that is not there" 3 "nowhere/runs.db" store -p recorded --db nowhere/runs.db

fill_disk() (
    ulimit -f 40
    vramsim replay "$TRACES/llama-varlen.pickle.zst" -p recorded
)
exits "on a full disk the results are still printed" 3 "6,118 MiB" fill_disk
is "and the earlier runs are intact" "$(sql 'PRAGMA integrity_check; SELECT count(*) FROM runs')" \
    $'ok\n5'

writers=()
for writer in 1 2 3 4 5 6 7 8; do
    store -p recorded -p cuda-malloc -p bfc --label "writer $writer" --db shared.db &
    writers+=($!)
done
failures=0
for writer in "${writers[@]}"; do
    wait "$writer" || ((++failures))
done
is "eight writers can start on one new database" $failures 0
is "and none loses a run" "$(sql 'PRAGMA integrity_check; SELECT count(*) FROM runs' shared.db)" \
    $'ok\n24'

finish
