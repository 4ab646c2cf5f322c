#!/usr/bin/env bash
# The advice of `explain`: each piece must hold when it is replayed on its own.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

write_case 'alloc a 1000MiB; free a; alloc small 16MiB; alloc b 1000MiB'
is "advice on a failure gives the capacities before and after" \
    "$(in_mib '.gpus[0].advice[0] | .room, (.before, .after | .status, .min_capacity)' \
        explain case.trace --capacity 1500MiB)" "1500 oom 2000 ok 1020"
contains "and the text gives the gain and the syncs" "$(prose explain case.trace --capacity 1500MiB)" \
    "avoids the error, and needs 1,020 MiB instead of 2,000 MiB, with no syncs: export PYTORCH_CUDA"
is "a full card gets none" "$(query '.gpus[0].advice' explain case.trace --capacity 1010MiB)" '[]'
is "nor does --no-advice" "$(query '.gpus[0].advice' explain case.trace --no-advice)" '[]'
is "nor a release with no options, which is left with a what-if" \
    "$(query '[.gpus[0].advice[] | .conf // .what_if]' explain case.trace -p torch@1.9)" '["preallocate"]'

# This recording ends in step 5, so it cannot show a longer batch after that.
text=$(prose explain "$TRACES/llama-varlen.cap5500.pickle.zst" --limit 5500MiB)
contains "a need from a failed run is for its steps" "$text" "MiB for the steps recorded"
contains "and later ones may need more" "$text" "A later, larger batch would need more."
lacks "a whole run has no such doubt" \
    "$(prose explain "$TRACES/llama-varlen.pickle.zst" --limit 5500MiB)" "A later, larger batch"

write_case 'alloc a 100MiB'
contains "where nothing helps it says so" "$(prose explain case.trace)" "No advice"
write_case 'allocator torch; platform windows; segment 0x10000000 512MiB; live a 12MiB address=0x10000000 block=12MiB
            alloc b 12MiB'
is "dropping the recorded cache is no gain of plain segments" \
    "$(query '.gpus[0].advice' explain case.trace)" '[]'
write_case 'alloc a 12MiB; gpu 1; alloc a 100MiB stream=1; free a; alloc b 100MiB'
is "an edit is tried on the right GPU" "$(query '[.gpus[] | [.advice[].what_if]]' explain case.trace)" \
    '[[],["merge-streams"]]'

# advises TRACE CHANGE [FLAG...]: it is among the advice, and `replay` gives the same outcome.
advises() {
    local trace=$TRACES/$1.pickle.zst change=(-p "torch@2.11,$2")
    local outcome='[.status, .peak_reserved, .syncs]'
    [[ $2 == *-* ]] && change=(-p recorded --what-if "$2")
    is "$1: '$2' is advised, and holds" \
        "$(query ".gpus[0].advice[] | select((.conf // .what_if) == \"$2\").after | $outcome" \
            explain "$trace" "${@:3}")" \
        "$(query ".runs[0] | $outcome" replay "$trace" "${change[@]}" "${@:3}")"
}

advises idle-stream merge-streams
advises streams-prefetch immediate-frees
advises vgg-repeat no-empty-cache
advises growing-batch expandable_segments:True
advises growing-batch expandable_segments:True --limit 4300MiB
advises alternating-keep.expandable-split128 ""
is "the folklore that triples llama-varlen is not advised" \
    "$(query '[.gpus[0].advice[].conf]' explain "$TRACES/llama-varlen.pickle.zst")" \
    '["expandable_segments:True"]'

finish
