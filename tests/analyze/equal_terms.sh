#!/usr/bin/env bash
# Runs that are set against each other start alike and have the same room, or the output says not.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# The recording starts with a segment of 512 MiB. Without it a and b take 12 and 100 MiB, and with
# four divisions b is rounded up to 112.
write_case 'allocator torch; segment 0x10000000 512MiB; live a 12MiB address=0x10000000 block=12MiB
            alloc b 100MiB'
rounding=torch,roundup_power2_divisions:4
peaks='.pairs[0] | .verdict, .base.peak_reserved, .new.peak_reserved'
is "the recorded allocator is no better than itself" \
    "$(in_mib "$peaks" compare case.trace --new torch)" "unchanged 112 112"
is "the recorded cache hides no regression" \
    "$(in_mib "$peaks" compare case.trace --new $rounding)" "regression 112 124"
is "nor makes one" \
    "$(in_mib "$peaks" compare case.trace --base $rounding --new recorded)" "improvement 124 112"
is "a recording keeps its cache against itself" \
    "$(in_mib "$peaks" compare case.trace case.trace)" "unchanged 512 512"
vramsim replay case.trace -p recorded --label old >/dev/null
vramsim replay case.trace -p $rounding --label new >/dev/null
exits "labels on one trace start alike too" 1 "both sides start without it" \
    prose compare old new --fail-on 'peak_reserved>+5%'

vramsim replay case.trace -p recorded -p torch --db both.db >/dev/null
contains "a page gives the allocator no credit for dropping the cache" \
    "$(vramsim report --db both.db --format html)" "No other run lowers the peak of 112"
vramsim replay case.trace -p recorded -p $rounding --db one.db >/dev/null
contains "or says that it is dropped" "$(vramsim report --db one.db --format html)" \
    "but starts without the recorded cache"

run='.runs[0] | .status, .peak_reserved, .fidelity'
for flag in --capacity --limit; do
    is "a starting layout beyond $flag is repacked" \
        "$(in_mib "$run" replay case.trace -p recorded $flag 200MiB)" "ok 112 estimate"
    is "one within it is kept" \
        "$(in_mib '.runs[0].peak_reserved' replay case.trace -p recorded $flag 512MiB)" 512
done
contains "with a note" "$(prose replay case.trace --no-db -p recorded --capacity 200MiB)" \
    "starts with more reserved than the memory given"

# The real limit was 8,192 MiB, in which max_split_size_mb:512 finished on the GPU. The recording
# shows only that 5,552 MiB were granted; the tensors alone need 5,568.
pinned=$TRACES/pinned-segment.cap8192.pickle.zst
split=(--new 'torch,max_split_size_mb:512')
outcome='.pairs[0] | [.base.fidelity, .new.status, .depends_on_room]'
is "a cure is tried in the middle of an inferred range" \
    "$(query "$outcome" compare "$pinned" "${split[@]}")" '["exact","ok",true]'
is "as explain tries it" "$(query '.pairs[0].new.limit' compare "$pinned" "${split[@]}")" \
    "$(query '.gpus[0].advice[0].room' explain "$pinned")"
contains "the text says what the verdict depends on" "$(prose compare "$pinned" "${split[@]}")" \
    "The verdict depends on the limit"
is "the real limit settles it" \
    "$(query "$outcome" compare "$pinned" "${split[@]}" --limit 8192MiB)" '["exact","ok",false]'

# 60 MiB more of requests, and a starting cache that takes the peak from 112 to 512 MiB.
printf 'alloc a 12MiB\nalloc b 100MiB\n' >whole.trace
write_case 'allocator torch; segment 0x10000000 512MiB; live a 12MiB address=0x10000000 block=12MiB
            alloc b 160MiB'
contains "a headline does not blame the requests for the rest" \
    "$(prose compare whole.trace case.trace)" \
    "only partly because of what the program requests: 340 MiB of the change"

finish
