#!/usr/bin/env bash
# `fit` on traces worked out by hand, and against real runs that were short of memory.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

edges='.fits[0] | .floor, .min_capacity, .safe_capacity'

write_case 'alloc a 60MiB; free a; alloc b 70MiB'
is "a flush lets the larger tensor take the place of the smaller" \
    "$(in_mib "$edges, .peak_reserved" fit case.trace -p torch)" "70 70 70 130"
is "at the cost of a retry, a wait and a free" \
    "$(query '.fits[0] | [.retries, .syncs, .exhaustive, .fidelity]' fit case.trace -p torch)" \
    '[1,2,true,"predicted"]'
write_case 'alloc a 1'
is "one byte needs one page" "$(in_mib '.fits[0].min_capacity' fit case.trace -p torch)" 2
write_case 'alloc a 1000GiB+1'
is "sizes beyond any card" "$(in_mib '.fits[0].min_capacity' fit case.trace -p torch)" 1024002
write_case 'alloc a 10MiB; fail 500MiB; alloc b 10MiB'
is "a failure that the program survived need not fit" \
    "$(in_mib "$edges" fit case.trace -p torch)" "20 20 20"
write_case 'alloc a 10MiB; fail 500MiB'
is "one that ended it must, and the answer is a lower bound" \
    "$(in_mib '.fits[0] | .min_capacity, .fidelity' fit case.trace -p torch)" "510 lower-bound"

# Below 250 MiB, x flushes the segment of a. From there on, `small` pins it, and `big` needs 260.
write_case 'alloc a 100MiB; free a; alloc x 150MiB stream=1; free x; alloc small 12MiB
            alloc big 160MiB'
is "fitting is not monotonic" "$(in_mib "$edges" fit case.trace -p torch)" "172 172 260"
answer='.fits[0] | .fits, .headroom'
is "--capacity above both" "$(in_mib "$answer" fit case.trace -p torch --capacity 300MiB)" "true 128"
is "--capacity below both" "$(in_mib "$answer" fit case.trace -p torch --capacity 170MiB)" "false -2"
is "--capacity in the gap" "$(in_mib "$answer" fit case.trace -p torch --capacity 255MiB)" "false null"
text=$(prose fit case.trace -p torch --capacity 200MiB)
contains "a yes comes first, with the headroom" "${text:0:70}" "Yes: GPU 0 fits in 200 MiB"
contains "and with a warning if it is luck" "$text" "28 MiB to spare. It is safe only from 260 MiB."
contains "the text recalls the context" "$text" "CUDA context"
exits "a no is a result, not a failure" 0 "No: GPU 0 does not fit" \
    vramsim fit case.trace -p torch --capacity 100MiB
contains "it says how much is missing" "$(prose fit case.trace -p torch --capacity 100MiB)" \
    "72 MiB short"
is "a limit stays in force" "$(in_mib "$edges" fit case.trace -p torch --limit 200MiB)" "172 172 172"
is "and can rule out every capacity" "$(in_mib "$edges" fit case.trace -p torch --limit 100MiB)" \
    "172 null null"
contains "which the text says" "$(prose fit case.trace -p torch --limit 100MiB)" \
    "does not finish in any capacity"
is "a fraction of an unknown card needs more than was reserved" \
    "$(in_mib '.fits[0].min_capacity' fit case.trace -p torch,per_process_memory_fraction:0.5)" 344
contains "garbage collection without a fraction is pointed out" \
    "$(prose fit case.trace -p torch,garbage_collection_threshold:0.5)" "Garbage collection is off"
is "policies keep their order" "$(query '[.fits[].policy]' fit case.trace -p cuda-malloc -p torch@1.2)" \
    '["cuda-malloc","torch@1.2"]'
write_case 'allocator torch; versions 1.2 1.2; alloc a 30MiB'
is "alternatives that the release lacks are left out" "$(query '[.fits[].policy]' fit case.trace)" \
    '["torch@1.2","cuda-async"]'
write_case 'alloc a 30MiB; gpu 3; alloc a 50MiB'
is "each GPU has its answer" "$(in_mib '.fits[].min_capacity' fit case.trace -p torch)" "30 50"
exits "a wrong policy is named" 2 "did you mean 'torch'" vramsim fit case.trace -p torhc

write_case 'allocator torch; segment 0x10000000 512MiB; live a 12MiB address=0x10000000 block=12MiB
            alloc b 12MiB'
is "a recording that starts with a cache proves only what it reserved" \
    "$(in_mib '.fits[0] | .min_capacity, .safe_capacity' fit case.trace -p recorded)" "null 512"
is "the limit that it ran under does not apply" \
    "$(in_mib '.fits[0] | .min_capacity, .limit, .recorded' fit \
        "$TRACES/pinned-segment.cap8192.pickle.zst" -p recorded)" "11104 null true"

# From the default recording alone, against the runs of counters.tsv.
for workload in growing-batch llama-varlen rnn-varlen; do
    trace=$TRACES/$workload.pickle.zst
    read -r least safe < <(query '.fits[0] | "\(.min_capacity) \(.safe_capacity)"' fit "$trace" -p recorded)
    while read -r label room status; do
        if [[ $status == ok ]]; then bound=("$least" -le); else bound=("$safe" -gt); fi
        compares "$workload: agrees with the real run $label, which was $status" "${bound[@]}" "$room"
    done < <(awk -F'\t' -v name=$workload '$1 == name && $3 == "-" && $4 + $5 > 0 {
        printf "%s %.0f %s\n", $2, $4 + $5, $7 }' "$TRACES/counters.tsv")
    is "$workload: replay finishes there, and not 2 MiB lower" \
        "$(query '.runs[0].status' replay "$trace" -p torch --capacity "$least") $(
            query '.runs[0].status' replay "$trace" -p torch --capacity $((least - 2 * MIB)))" "ok oom"
done

# An expandable segment reserves addresses for 9/8 of the card.
write_case 'alloc a 200GiB'
pages=(fit case.trace -p 'torch,expandable_segments:True')
contains "a 'never' that comes from the assumed card says so" "$(prose "${pages[@]}")" --total-memory
is "and a larger card ends it" \
    "$(in_mib '.fits[0].min_capacity' "${pages[@]}" --total-memory 256GiB)" 204800

# The pool reserves in steps of 32 MiB, and holds only its tensors to the limit.
write_case 'alloc a 101MiB'
contains "a need above the limit says why" "$(prose fit case.trace --limit 101MiB -p torch -p cuda-async)" \
    "needs 128 MiB, as that allocator reserves beyond the limit"

finish
