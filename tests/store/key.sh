#!/usr/bin/env bash
# All that decides a result is in the key of a run, also after a migration.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

echo 'alloc a 20MiB' >job.0.trace
cp job.0.trace job.1.trace
jq -n '{schema: 1, gpu: "slow", total_memory: 8e9, context_overhead: 1, granularity: 2097152,
    costs: (["allocate", "free", "map", "unmap", "reserve", "release", "wait"]
        | map({(.): {fixed_ns: 1000000, per_gib_ns: 0}}) | add)}' >slow.json
vramsim replay job.0.trace -p torch --db usual.db >/dev/null
vramsim replay job.0.trace -p torch --profile slow.json --db slow.db >/dev/null
is "merge keeps a run under another profile" \
    "$(ask '[.merged[].added]' merge usual.db slow.db --db both.db)" "[1,1]"
is "each names its profile" "$(ask '.runs[1] | [.profile, .driver_us]' runs --db both.db)" \
    '["slow",1000]'
exits "a file is replayed with the profile of a label" 0 "The gate passes" \
    vramsim compare '' job.0.trace --db slow.db --fail-on 'driver_us>+5%' --fail-on 'driver_us>1000'
is "also under a policy that is named" \
    "$(ask '.pairs[0].new.driver_us' compare '' job.0.trace -p torch --db slow.db)" 1000
vramsim replay job.?.trace -p torch --db ranks.db >/dev/null
is "equal ranks stay apart" "$(ask '[.runs[].trace]' runs --db ranks.db)" \
    '["job.0.trace","job.1.trace"]'

cp job.0.trace llama-3.2-1b.v2.trace
is "a dot between digits ends no workload" "$(query '.runs[0].workload' replay llama-3.2-1b.v2.trace)" \
    llama-3.2-1b
HOME=$PWD vramsim replay "$PWD/job.0.trace" -p torch --db home.db >/dev/null
# shellcheck disable=SC2088
is "the home folder is not stored" "$(sqlite3 home.db 'SELECT trace FROM runs')" "~/job.0.trace"

idle=$TRACES/idle-stream.pickle.zst
vramsim replay "$idle" -p recorded --label main --db edits.db >/dev/null
vramsim replay "$idle" -p recorded --label main --db edits.db --what-if merge-streams >/dev/null
vramsim replay "$idle" -p recorded --label next --db edits.db >/dev/null
verdicts='[.pairs[] | .verdict, .base.what_if[], .new.what_if[]]'
is "a what-if does not replace the real run" "$(ask "$verdicts" compare main next --db edits.db)" \
    '["unchanged"]'
exits "nor is it missed in a gate" 0 passes vramsim compare main next --db edits.db --fail-on oom
is "against a file either" "$(ask "$verdicts" compare main "$idle" --db edits.db)" '["unchanged"]'
is "it pairs with the same what-if" \
    "$(ask "$verdicts" compare main "$idle" --db edits.db --what-if merge-streams)" \
    '["unchanged","merge-streams","merge-streams"]'

zstd -dq "$SOURCE_DIR/tests/store/released/database-1-notes.db.zst" -o vramsim.db
before=$(sha256sum vramsim.db)
is "the what-ifs of version 1 are known" "$(ask '[.runs[] | .what_if]' runs --label old)" \
    '[[],["merge-streams","no-empty-cache"]]'
is "and what each recording covers" "$(ask '[.runs[] | .coverage[]]' runs --label partial)" \
    '["mid-run","mid-run","cut-short","cut-short"]'
is "but not the profile" "$(ask '[.runs[].profile] | unique' runs)" "[null]"
exits "an old what-if does not stand for the real run" 0 "The gate passes" \
    vramsim compare old "$idle" --fail-on 'peak_reserved>+1%' --fail-on 'driver_us>+1%'
echo 'alloc a 20MiB' >llama-3.2-1b.trace
is "an old name that was cut at a dot still pairs" \
    "$(ask '[.pairs[] | .base.trace, .verdict]' compare names llama-3.2-1b.trace)" \
    '["llama-3.2-1b.trace","unchanged"]'
also is "reading does not upgrade it" "$(sha256sum vramsim.db*)" "$before"
vramsim replay job.0.trace -p torch >/dev/null
is "writing does" "$(sqlite3 vramsim.db 'PRAGMA user_version; PRAGMA journal_mode')" $'2\ndelete'
is "the id of a deleted run is not used again" "$(ask '.runs[-1].id' runs)" 10
is "the recorded starts and inferred limits are known" \
    "$(sqlite3 vramsim.db "SELECT recorded_start || limit_inferred FROM runs
        WHERE label = 'partial' ORDER BY id" | xargs)" "10 00 11 00"

echo 'alloc a 80MiB' >llama-3.1-8b.trace
vramsim replay llama-3.2-1b.trace llama-3.1-8b.trace -p torch --label renamed >/dev/null
exits "old and new names pair" 0 "in all 2 pairs" vramsim compare names renamed --fail-on oom

finish
