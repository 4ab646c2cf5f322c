#!/usr/bin/env bash
# What all commands share: help, formats, messages and exit statuses.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

trace=$TRACES/growing-batch.pickle.zst

mapfile -t commands < <(vramsim --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
contains "the help lists the commands" "${commands[*]}" replay
for command in "${commands[@]}"; do
    contains "$command has help with an example" \
        "$(vramsim "$command" --help | sed -n '/^Example:/,$p')" "vramsim $command"
done

vramsim replay "$trace" >/dev/null
for words in "replay $trace" "validate $trace" "info $trace" policies runs; do
    read -ra arguments <<<"$words"
    name=${arguments[0]}
    is "$name speaks JSON" "$(vramsim "${arguments[@]}" --format json | jq .schema)" 1
    contains "$name speaks Markdown" "$(vramsim "${arguments[@]}" --format markdown)" '| ---'
    vramsim "${arguments[@]}" --format csv >rows.csv
    is "$name speaks CSV, a row for each item" \
        "$(sqlite3 :memory: '.import --csv rows.csv t' 'SELECT count(*) FROM t' 2>&1)" \
        "$(vramsim "${arguments[@]}" --format json | jq 'first(.[] | arrays) | length')"
done

exits "no command" 2 "name a command" vramsim
exits "a mistyped command" 2 "did you mean 'replay'" vramsim repaly "$trace"
exits "a mistyped flag" 2 "did you mean --capacity" vramsim replay "$trace" --capacty 1GiB
exits "a mistyped policy" 2 "did you mean 'cuda-malloc'" vramsim replay "$trace" -p cuda_malloc
exits "a mistyped format" 2 "did you mean 'json'" vramsim info "$trace" --format jsno
exits "a flag with no value" 2 "--capacity" vramsim replay "$trace" --capacity
exits "a size that is none" 2 "'lots'" vramsim replay "$trace" --capacity lots
exits "no trace" 2 "TRACE" vramsim replay
exits "a missing file" 2 "nothing.pickle" vramsim replay nothing.pickle
exits "a folder" 2 "." vramsim replay .
exits "a GPU that the trace lacks" 2 "only of 0" vramsim replay "$trace" --gpu 3
exits "a simulated out-of-memory error is a result" 0 "Out of memory at event" \
    vramsim replay "$trace" -p torch --capacity 1GiB
exits "a mismatch fails validate, which shows it" 1 "first mismatch is at event" \
    vramsim validate "$trace" -p torch,max_split_size_mb:128

is "a bad trace costs the others nothing" \
    "$(query '[.runs[].workload]' replay nothing.pickle "$trace" -p recorded 2>/dev/null)" \
    '["growing-batch"]'
is "runs follow the order of the command line" \
    "$(query '[.runs[] | .workload + " " + .policy] | join(", ")' replay \
        "$TRACES/tiny-tensor.pickle.zst" "$trace" -p cuda-malloc -p recorded)" \
    "tiny-tensor cuda-malloc, tiny-tensor recorded, growing-batch cuda-malloc, growing-batch recorded"
is "a trace can come from a pipe" "$(query '.runs[0].digest' replay - -p recorded <"$trace")" \
    "$(query '.runs[0].digest' replay "$trace" -p recorded)"

suite=("$TRACES"/{growing-batch,streams-prefetch,cuda-graphs}*.pickle.zst)
for jobs in 1 2 7; do
    vramsim replay "${suite[@]}" -j $jobs --format json --db "$jobs.db" |
        jq 'del(.runs[].created)' >"$jobs.json"
done
is "two threads give the same JSON as one" "$(<2.json)" "$(<1.json)"
is "so do seven" "$(<7.json)" "$(<1.json)"

# shellcheck disable=SC2016
succeeds "a reader that has gone away is no failure" \
    bash -o pipefail -c '"$0" replay "$@" --no-db --format json | true' "$VRAMSIM" "${suite[@]}"
# shellcheck disable=SC2016
exits "an output that cannot be written is one" 3 "No space left" \
    bash -c '"$0" policies >/dev/full' "$VRAMSIM"

cp "$trace" kept.zst
ln -s kept.zst alias.zst
for words in explain fit tune replay validate info history "compare $trace"; do
    read -ra arguments <<<"$words"
    exits "${arguments[0]} does not overwrite its input" 2 "it is the input too" \
        vramsim "${arguments[@]}" kept.zst -o alias.zst
done
exits "nor a file that a flag names" 2 "it is the input too" \
    vramsim replay "$trace" --profile kept.zst -o kept.zst
exits "nor a plugin" 2 "it is the input too" vramsim replay "$trace" -p ./kept.zst,a:1 -o kept.zst
also succeeds "the input is intact" cmp "$trace" kept.zst
exits "convert does not overwrite the database" 2 "it is the database" \
    vramsim convert "$trace" vramsim.db

contains "the help of --format has all that a command writes" \
    "$(vramsim compare --help | grep -e '--format FORMAT')" tap
lacks "the help leaves out a flag that does nothing" "$(vramsim info --help)" --db
lacks "for each command its own" "$(vramsim merge --help)" --gpu
succeeds "but the flag is accepted" vramsim info "$trace" --db other.db -j 2

echo 'alloc a 8000MiB' >one.trace
echo 'alloc a 8002MiB' >other.trace
contains "one event is singular" "$(vramsim replay one.trace --no-db)" $'1 event\n'
contains "a change too small for a percentage is a size" "$(vramsim compare other.trace one.trace)" \
    "fell 2 MiB, from"
collecting=(replay one.trace --no-db -p 'torch,garbage_collection_threshold:0.6')
contains "collection with no limit is said to be off" "$(vramsim "${collecting[@]}")" \
    "Garbage collection is off"
lacks "and not with one" "$(vramsim "${collecting[@]}" --limit 9GiB)" "Garbage collection is off"

echo 'alloc a 20MiB' >flags.trace
is "a flag may be abbreviated" "$(query '.runs[0].capacity' replay --cap=1GiB flags.trace -ptorch)" \
    $((1024 * MIB))
exits "unless that is ambiguous" 2 "--l could be --limit or --label" vramsim replay flags.trace --l 1

finish
