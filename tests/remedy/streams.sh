#!/usr/bin/env bash
# merge-streams, immediate-frees and no-empty-cache, through replay and fit.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

write_case 'alloc a 100MiB stream=1; free a; alloc b 100MiB'
peak='.runs[0].peak_reserved'
is "two streams need two segments" "$(in_mib "$peak" replay case.trace -p torch)" 200
is "merged, they share one" "$(in_mib "$peak" replay case.trace -p torch --what-if merge-streams)" 100

write_case 'alloc a 100MiB; free a pending=1; alloc b 100MiB; complete a'
is "a pending free holds its block" "$(in_mib "$peak" replay case.trace -p torch)" 200
for edit in immediate-frees merge-streams; do
    is "but not with $edit" "$(in_mib "$peak" replay case.trace -p torch --what-if $edit)" 100
done
is "fit then needs no retry" "$(query '.fits[0].retries' fit case.trace -p torch) $(
    query '.fits[0].retries' fit case.trace -p torch --what-if immediate-frees)" "1 0"

write_case 'repeat 3; alloc a 100MiB; free a; empty_cache; end'
calls='.runs[0] | [.device_allocs, .syncs]'
is "each empty_cache costs a wait and a free" "$(query "$calls" replay case.trace -p torch)" '[3,6]'
is "without them the segment is reused" \
    "$(query "$calls" replay case.trace -p torch --what-if no-empty-cache)" '[1,0]'

write_case 'alloc a 100MiB stream=1; free a; empty_cache; alloc b 100MiB'
is "edits combine" "$(query "$calls" replay case.trace -p torch --what-if no-empty-cache \
    --what-if merge-streams)" '[1,0]'
exits "an unknown edit is refused" 2 merge-streams vramsim fit case.trace --what-if one-stream

trace=$TRACES/idle-stream.pickle.zst
is "an edited recording is a prediction, and says of what" \
    "$(in_mib '.runs[0] | .peak_reserved, .fidelity, .notes[0]' replay "$trace" -p recorded \
        --what-if merge-streams)" "3000 predicted What if every request is made on one stream."
is "it keeps the recorded release" \
    "$(query '.runs[0].allocator' replay "$TRACES/streams-prefetch.pickle.zst" -p recorded \
        --what-if immediate-frees)" torch@2.11

finish
