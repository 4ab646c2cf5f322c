#!/usr/bin/env bash
# Listing, showing and deleting stored runs.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

keep one a.trace 'alloc x 20MiB' -p torch@2.11 -p torch@2.0,max_split_size_mb:64 -p recorded
keep one b.trace 'gpu 1; alloc x 200MiB' --capacity 100MiB
keep two a.trace 'alloc x 20MiB' -p cuda-malloc

ids() {
    ask '[.runs[].id] | join(" ")' runs "$@"
}

count() {
    sqlite3 vramsim.db "SELECT count(*) FROM $1"
}

is "all, oldest first" "$(ids)" "1 2 3 4 5"
is "by label" "$(ids --label two)" 5
is "by workload" "$(ids --name a)" "1 2 3 5"
is "by policy" "$(ids -p torch@2.11)" "1 4"
is "by policy in any version" "$(ids -p torch,max_split_size_mb:64)" 2
is "which does not take in other settings, or recorded" "$(ids -p torch)" "1 4"
is "by GPU" "$(ids --gpu 1)" 4
is "by status" "$(ids --status oom)" 4
prints_nothing "by device" ids --device cuda
is "by several at once" "$(ids --label one --name a -p recorded)" 3
prints_nothing "a filter is no pattern" ids --label '%'
prints_nothing "nor SQL" ids --label "' OR 1 --"
is "by id, in the order given" "$(ids 5 2)" "5 2"
contains "an id shows the run in full" "$(prose runs 4)" "Out of memory at event 0 of 1"

exits "a repeated filter" 2 "--label only once" vramsim runs --label one --label two --delete
exits "a status that is none" 2 "ok or oom" vramsim runs --status failed
exits "a label in place of an id" 2 "--label" vramsim runs one
exits "deleting everything by accident" 2 "needs ids or a filter" vramsim runs --delete
exits "deleting an id that is not there" 2 "id 99" vramsim runs 1 99 --delete
is "none of which deletes anything" "$(count runs)" 5

exits "deleting by id" 0 "Deleted 1 run." vramsim runs 4 --delete
is "takes a trace that no other run uses" "$(count traces)" 1
exits "deleting by filter" 0 "Deleted 3 runs." vramsim runs --label one --delete
is "leaves the other runs, and their trace" "$(ids) $(count traces)" "5 1"
is "and only their timelines" "$(count 'samples WHERE run != 5')" 0
keep two c.trace 'alloc x 20MiB'
is "an id is never used again" "$(ids)" "5 6"
exits "a database that is not there" 2 "no database 'none.db'" vramsim runs --db none.db
also is "is not made" "$(ls)" vramsim.db

finish
