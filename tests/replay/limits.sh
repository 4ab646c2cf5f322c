#!/usr/bin/env bash
# Every policy runs under the recording's limit and within the card, and `replay` claims no more
# than the recording shows.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# change POLICY ARGUMENT...: its cell in the column Change, against `recorded`.
change() {
    vramsim replay -p recorded -p "$@" --no-db | sed -n 's/^\(torch\|cuda\)[^ ]* *[0-9,]* MiB *\([^ ]*\).*/\2/p'
}
expandable=torch,expandable_segments:True
split=torch,max_split_size_mb:128

capped=$TRACES/llama-varlen.cap5500.pickle.zst
is "every row has the same limit" "$(query '[.runs[].limit] | unique | length' replay "$capped")" 1
is "the one that compare takes" "$(query '.runs[0] | .fidelity, .limit' replay "$capped" -p recorded)" \
    "$(query '"exact", .pairs[0].new.limit' compare "$capped" --new $split)"
# In 4,700 MiB the GPU's peak was the same with and without the setting.
is "a setting is not charged for memory that it was free to take" \
    "$(query '[.runs[].peak_reserved <= 4700 * 1048576] | all' replay \
        "$TRACES/growing-batch.cap4700.pickle.zst" -p recorded -p $split)" true

# A small block pins the first segment, so a cache needs 180 MiB where the tensors take 110.
write_case 'fact capacity 120MiB; alloc a 100MiB; free a; alloc b 30MiB; alloc c 80MiB'
is "a recorded capacity holds for all" "$(change torch case.trace) $(change cuda-malloc case.trace)" \
    "OOM fits"

write_case 'alloc a 600MiB'
is "the card less its context bounds the capacity" \
    "$(query '.runs[0] | [.status, .capacity]' replay case.trace -p torch --total-memory 1GiB)" \
    "[\"oom\",$((1024 * MIB - 552402944))]"
is "even one that is given" \
    "$(query '.runs[0].status' replay case.trace -p torch --total-memory 1GiB --capacity 2GiB)" oom
exits "a card that the context fills is refused" 2 "nothing left beside a context" \
    vramsim replay case.trace -p torch --total-memory 256MiB --no-db
write_case 'fact total-memory 1GiB; fact outside 100MiB; fact capacity 924MiB; alloc a 1GiB'
is "a larger card lifts the recorded capacity" \
    "$(in_mib '.runs[0].capacity' replay case.trace -p recorded --total-memory 2GiB)" 1948
write_case 'fact total-memory 16GiB; fact outside 8GiB; fact capacity 8GiB; alloc a 1GiB'
is "other processes are not taken along to another card" \
    "$(query '.runs[0].capacity' replay case.trace -p recorded --total-memory 2GiB)" \
    $((2048 * MIB - 552402944))
is "nor counted in the card to choose" "$(in_mib '.fits[0].card' fit case.trace -p recorded)" 1551

# Recorded from the start, this setting costs 216% more.
late=$TRACES/llama-varlen.truncated.pickle.zst
is "mid-run, plain segments get no percentage" "$(change $split "$late")" unknown
contains "and the way to get one is named" "$(query '.runs[0].notes' replay "$late" -p $split)" \
    "Record from the start"
contains "expandable segments do" "$(change $expandable "$late")" %
# A real run with this setting finished in the same limit.
is "a recording that is cut short shows a cure if its steps show the rest" \
    "$(change $expandable "$capped")" fits
write_case 'fact capacity 120MiB; alloc a 100MiB; free a; alloc b 10MiB; fail 95MiB'
is "and otherwise none" "$(change $expandable case.trace)" unknown

write_case 'platform ascend; fact peak-reserved 20MiB; alloc a 20MiB'
exits "an allocator with no model gets no prediction" 2 "It reserved 20 MiB at its peak" \
    vramsim replay case.trace --no-db

printf 'Thread,Time,Action,Pointer,Size,Stream\n' >pool.csv
printf '1,00:00:00.1,allocate,0x7f0000%s,4194304,0\n' 000100 c00100 400100 >>pool.csv
exits "an RMM log that no default pool reproduces has no \`recorded\`" 2 "-p rmm-pool,initial_size" \
    vramsim replay pool.csv -p recorded --no-db
is "but can be replayed" "$(query '.runs[0].status' replay pool.csv -p rmm-pool)" ok

finish
