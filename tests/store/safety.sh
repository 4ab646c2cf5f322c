#!/usr/bin/env bash
# Stored data is not overwritten, spoiled or locked away.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

echo 'alloc a 20MiB' >a.trace
echo 'alloc a 80MiB' >b.trace
count_runs() {
    sqlite3 "$1" 'SELECT count(*) FROM runs'
}

exits "the output may not be the new database" 2 "it is the database" \
    vramsim replay a.trace -p torch --db new.db -o new.db
exits "under any name" 2 "it is the database" vramsim replay a.trace -p torch --db new.db -o ./new.db
exits "nor another database" 2 "it is a database" vramsim replay a.trace -p torch -o new.db
exits "whatever the command" 2 "it is a database" vramsim convert a.trace new.db
is "which keeps its run" "$(count_runs new.db)" 1

vramsim replay a.trace b.trace -p torch --label x --db good.db >/dev/null
damage() {
    cp good.db "$1"
    sqlite3 "$1" "UPDATE traces SET data = $2 WHERE hash = (SELECT trace_hash FROM runs WHERE id = 1)"
}
traces() {
    sqlite3 "$1" 'SELECT hash, hex(data) FROM traces ORDER BY 1'
}
damage cut.db 'substr(data, 1, 20)'
damage swapped.db '(SELECT data FROM traces JOIN runs ON hash = trace_hash WHERE id = 2)'
for name in cut swapped; do
    exits "merge names a trace that is $name" 2 "left out 1 run whose trace is damaged" \
        vramsim merge $name.db --db "from-$name.db"
    is "and takes the rest" "$(count_runs "from-$name.db")" 1
done
exits "a comparison does not use it" 0 "is damaged" vramsim compare x a.trace --db swapped.db
vramsim merge good.db --db cut.db >/dev/null
is "merging a good copy mends it" "$(traces cut.db)" "$(traces good.db)"
vramsim replay a.trace -p torch --db swapped.db >/dev/null
is "and so does replaying one" "$(traces swapped.db)" "$(traces good.db)"

mkdir shared
cp good.db shared/2.db
zstd -dq "$SOURCE_DIR/tests/store/released/database-1.db.zst" -o shared/1.db
chmod 755 . && chmod 777 shared && chmod 444 shared/*.db
cp "$VRAMSIM" reader
reader=(./reader)
((EUID)) || reader=(setpriv --reuid=65534 --regid=65534 --clear-groups ./reader)
before=$(sha256sum shared/*)
for version in 1 2; do
    exits "version $version is read without write access" 0 "torch@" \
        "${reader[@]}" runs --db shared/$version.db
    exits "but not written" 3 "cannot write to the database" \
        "${reader[@]}" replay a.trace --db shared/$version.db
done
also is "and nothing is left behind" "$(sha256sum shared/*)" "$before"

$CC -D_GNU_SOURCE -shared -fPIC -o no_locks.so "$SOURCE_DIR/tests/store/no_locks.c" -ldl
unlocked() {
    ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./no_locks.so NO_LOCKS=$1 "$VRAMSIM" "${@:2}"
}
for cause in ENOLCK ENOSYS; do
    for database in unmade.db good.db; do
        output=$(unlocked $cause replay a.trace -p torch --db $database 2>&1)
        is "without locks ($cause), storing in $database fails" $? 3
        contains "the cause is named" "$output" "no working locks"
        contains "and the way out" "$output" "--no-db"
        contains "the results are still printed" "$output" "20 MiB"
    done
    exits "reading needs no locks" 0 "80 MiB" unlocked $cause runs --db good.db
done
also succeeds "no empty database is left" test ! -e unmade.db

finish
