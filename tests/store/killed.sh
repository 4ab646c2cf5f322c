#!/usr/bin/env bash
# Writers are killed while they store runs, several at once. Whatever was stored must stay whole.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

sql() {
    sqlite3 -cmd '.timeout 60000' vramsim.db "$1"
}

printf 'repeat 300 as i\nalloc a 1MiB+{i}*1KiB\nfree a\nend\n' >small.trace
mapfile -t many < <(yes small.trace | head -n 3000)
vramsim replay small.trace -p torch -p bfc --label first >/dev/null
before=$(sql 'SELECT * FROM results ORDER BY id')

killed=0
for round in 1 2 3 4 5 6; do
    writers=()
    for writer in a b c; do
        "$VRAMSIM" replay "${many[@]}" -p torch -p bfc --label "$round$writer" >/dev/null &
        writers+=($!)
    done
    while kill -0 "${writers[0]}" && [[ -z $(sql "SELECT 1 FROM runs WHERE label GLOB '$round*'") ]]; do
        sleep 0.01
    done
    kill -KILL "${writers[@]}"
    for writer in "${writers[@]}"; do
        wait "$writer" || killed=$((killed + ($? == 128 + 9)))
    done
done 2>/dev/null

is "every writer was killed at work" $killed 18
also is "the file is sound" "$(sql 'PRAGMA integrity_check; PRAGMA foreign_key_check')" ok
is "the earlier runs are unchanged" "$(sql "SELECT * FROM results WHERE label = 'first' ORDER BY id")" "$before"
is "every run has all of its timeline" \
    "$(sql 'SELECT count(DISTINCT (SELECT count(*) FROM samples WHERE run = runs.id)) FROM runs')" 1
succeeds "and the next writer finds no lock" vramsim replay small.trace -p torch --label last

finish
