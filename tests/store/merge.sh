#!/usr/bin/env bash
# Uniting databases. The recipe for GNU parallel is in docs/results.md, which tests/docs.sh runs.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

# contents DB: all but the ids, in a fixed order.
contents() {
    vramsim runs --db "$1" --format json | jq -c '.runs[] | del(.id)' | sort
    sqlite3 "$1" 'SELECT label, workload, policy, event, reserved, allocated FROM samples
        JOIN runs ON id = run ORDER BY 1, 2, 3, 4; SELECT hash, hex(data) FROM traces ORDER BY 1;
        SELECT name, value FROM measurements ORDER BY 1'
}

counts='[.merged[] | "\(.added)+\(.present)"] | join(" ")'
keep old a.trace 'alloc x 20MiB; free x; alloc y 30MiB' --db all.db -p torch -p bfc
keep old b.trace 'alloc x 30MiB site=m.py:1:f' --db all.db
keep new b.trace 'alloc x 40MiB site=m.py:1:f' --db all.db
keep new a.trace 'alloc x 20MiB; free x; alloc y 30MiB' --db all.db
sqlite3 all.db "INSERT INTO measurements VALUES (3, 0, 'card', 'H100'), (3, 1, 'calls', 7)"
for shard in 1 2; do
    cp all.db shard$shard.db
done
vramsim runs 4 5 --delete --db shard1.db >/dev/null
vramsim runs 1 2 --delete --db shard2.db >/dev/null
before=$(sha256sum shard*.db)

is "a run that two shards have is added once" "$(ask "$counts" merge shard2.db shard1.db)" "3+0 2+1"
is "nothing is lost: runs, timelines, measurements, traces" "$(contents vramsim.db)" \
    "$(contents all.db)"
is "merging again adds nothing" "$(ask "$counts" merge shard1.db vramsim.db)" "0+3 0+5"
also is "the shards are left as they were" "$(sha256sum shard*.db)" "$before"
is "causes are found from the union" \
    "$(ask '.pairs[0].sites[0].bytes | mib' compare old new --name b)" 10

echo 'some notes, long enough that nobody could take them for an empty file' >notes.txt
exits "a file that is no database is reported" 2 "notes.txt is not a vramsim database" \
    vramsim merge shard1.db notes.txt shard2.db --db rest.db
is "and costs the others nothing" "$(contents rest.db)" "$(contents all.db)"
: >empty.db
exits "so is one that a killed job left empty" 2 "empty.db is empty" vramsim merge empty.db
also is "which stays empty" "$(wc -c <empty.db)" 0
exits "and one that is missing" 2 "shard3.db" vramsim merge shard3.db --db unmade.db
also prints_nothing "which makes no database" find . -name 'unmade*'

if parallel --version 2>/dev/null | grep -q 'GNU parallel'; then
    HOME=$scratch parallel --will-cite -j 4 "$VRAMSIM" merge {} --db together.db \
        ::: shard1.db shard2.db all.db shard1.db >/dev/null
    is "merges can run side by side" "$(contents together.db)" "$(contents all.db)"
else
    skip "merges can run side by side" "GNU parallel is not installed"
fi

finish
