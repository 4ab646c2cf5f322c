#!/usr/bin/env bash
# Comparisons, gates and histories claim no more than their recordings show.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

verdict='.pairs[0].verdict'
expandable=torch,expandable_segments:True
split=torch,max_split_size_mb:128

# gate STATUS PART RULE ARGUMENT...
gate() {
    exits "$3 gives $1: $2" "$1" "$2" prose compare --no-db --fail-on "$3" "${@:4}"
}

whole=$TRACES/growing-batch.pickle.zst
crash=$TRACES/growing-batch.cap4300.pickle.zst
gate 1 "now runs out of memory, asking for" 'peak_requested>+1%' "$whole" "$crash"
gate 1 "because of the changed limit" any_oom "$whole" "$crash" -p torch
gate 1 "Regression: its recording now ends in" any_oom "$whole" "$crash" -p torch --capacity 30GiB
gate 1 "Unchanged: it still runs out of memory" 'syncs>+0' "$crash" "$crash"
gate 0 "Improvement: it no longer runs out of memory" 'peak_reserved>+5%' "$crash" "$whole"
gate 1 "Unknown: a recording ends in" oom "$crash" --new $expandable
gate 1 "\`vramsim fit\` goes on" oom "$crash" --new $expandable
is "without a gate, two failures are no improvement" \
    "$(query "$verdict" compare "$crash" "$TRACES/pool-holds-cache.cap4096.pickle.zst")" unchanged

echo 'mark start' >empty.trace
gate 1 "The gate fails" 'peak_reserved>+5%' "$whole" empty.trace
is "an empty recording is no improvement" "$(query "$verdict" compare "$whole" empty.trace)" unknown
gate 2 "no history of requests" oom "$whole" "$TRACES/growing-batch.profiled.segments.json.zst"
write_case 'flags driver-calls; allocator cuda-malloc; alloc a 2MiB; alloc b 20MiB; alloc c 20MiB'
gate 2 "come from a caching allocator" oom case.trace case.trace

# Recorded from the start, max_split_size_mb:128 takes three times the memory.
late=$TRACES/llama-varlen.truncated.pickle.zst
gate 1 "Record from the start" 'peak_reserved>+5%' "$late" --new $split
gate 1 "Unknown: a recording starts mid-run" oom "$late" --base torch --new $split
gate 0 "The gate passes" 'peak_requested>+0' "$late" --new $split
gate 0 "only for the part recorded" 'peak_reserved>+5%' "$late" --new $expandable
gate 0 "Unchanged" 'peak_reserved>+5%' "$TRACES/llama-varlen.pickle.zst" "$late"
is "a history of releases has no values for it" \
    "$(query '[.points[] | .value, .changed] | unique' history "$late" --from 2.11)" "[null,false]"

# The recording starts with a segment of 512 MiB. Without it a and b take 12 and 100 MiB.
write_case 'allocator torch; segment 0x10000000 512MiB; live a 12MiB address=0x10000000 block=12MiB
            alloc b 100MiB'
run='.runs[0] | .status, .peak_reserved, .fidelity'
for flag in --capacity --limit; do
    is "a starting layout beyond $flag is repacked" \
        "$(in_mib "$run" replay case.trace -p recorded $flag 200MiB)" "ok 112 estimate"
    is "one within it is kept" \
        "$(in_mib '.runs[0].peak_reserved' replay case.trace -p recorded $flag 512MiB)" 512
done
contains "with a note" "$(prose replay case.trace --no-db -p recorded --capacity 200MiB)" \
    "starts with more reserved than the memory given"

# Under 150 MiB the cache is flushed once. The pool of cuda-async, in steps of 32 MiB, needs 160.
write_case 'fact capacity-low 150MiB; fact capacity-high 250MiB
            alloc a 100MiB; free a; alloc b 150MiB'
is "a failure that a higher limit in the range avoids is not claimed" \
    "$(query '.pairs[0] | [.verdict, .depends_on_room]' compare case.trace --new cuda-async)" \
    '["unknown",true]'
is "the real limit settles it" \
    "$(query '.pairs[0] | [.verdict, .depends_on_room]' compare case.trace --new cuda-async \
        --capacity 150MiB)" '["regression",false]'

# 60 MiB more of requests, and a starting cache that takes the peak from 112 to 512 MiB.
printf 'alloc a 12MiB\nalloc b 100MiB\n' >whole.trace
write_case 'allocator torch; segment 0x10000000 512MiB; live a 12MiB address=0x10000000 block=12MiB
            alloc b 160MiB'
is "the requests are not blamed for a starting cache" \
    "$(query '.pairs[0] | [.cause, .split.requests]' compare whole.trace case.trace)" '["unknown",null]'

finish
