#!/usr/bin/env bash
# free-earlier, share-pools and preallocate, on traces whose peaks follow from their sizes.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

reserved() {
    in_mib '.runs[0].peak_reserved' replay case.trace -p torch --check "$@"
}

requested() {
    in_mib '.runs[0].peak_requested' replay case.trace -p torch --check "$@"
}

notes() {
    query '.runs[0].notes | join(" ")' replay case.trace -p torch "$@"
}

write_case 'alloc weights 400MiB site=train.py:10:build; alloc out-1 400MiB site=model.py:90:head
repeat 6 as s
alloc hidden 300MiB site=model.py:50:block; alloc out{s} 400MiB site=model.py:90:head
free out{s-1}; alloc gradient 100MiB site=train.py:41:loop; free hidden; free gradient
end'
is "the last output lives until the next is made" "$(requested)" 1500
is "freed earlier, the peak moves to the gradient" "$(requested --what-if free-earlier)" 1200
contains "there are no graphs to share a pool" "$(notes --what-if share-pools)" \
    "\`share-pools\` does not apply to this recording: it has no two CUDA graphs"

write_case 'repeat 4; alloc a 100MiB site=a.py:1:f; alloc b 50MiB site=a.py:2:f; free a; free b; end'
contains "a loop that leaves nothing behind says so" "$(notes --what-if free-earlier)" "no step leaves"

graphs='repeat 3 as g; enter graph{g}; alloc work 300MiB-{g}*20MiB; free work; leave graph{g}; end'
write_case "$graphs"
is "each graph keeps its own pool" "$(reserved)" $((300 + 280 + 260))
is "shared, the first one's serves all" "$(reserved --what-if share-pools)" 300
released='.runs[0].final_reserved'
write_case "$graphs; abandon graph0; abandon graph1; empty_cache"
is "the shared pool lasts while any graph does" \
    "$(in_mib "$released" replay case.trace -p torch --check --what-if share-pools)" 300
write_case "$graphs; abandon graph0; abandon graph1; abandon graph2; empty_cache"
is "and goes with the last" \
    "$(in_mib "$released" replay case.trace -p torch --check --what-if share-pools)" 0
write_case "pool graph1 custom-allocator; $graphs"
is "a MemPool stays apart" "$(reserved --what-if share-pools)" $((300 + 280))

write_case 'alloc a 100MiB; alloc b 100MiB; free a; free b; alloc c 200MiB'
is "two segments cannot hold one larger block" "$(reserved)" 400
is "one that is made first can" "$(reserved --what-if preallocate)" 200
contains "the note gives its size" "$(notes --what-if preallocate)" "allocates and frees 200 MiB"
write_case 'alloc a 100MiB; alloc b 60MiB stream=1'
contains "other streams cannot use it" "$(notes --what-if preallocate)" "frees 100 MiB"
contains "unless they are merged" "$(notes --what-if preallocate --what-if merge-streams)" \
    "frees 160 MiB"
is "an edit that models nothing has no margin" "$(in_mib '.runs[0].peak_reserved_range[]' \
    replay case.trace -p torch --what-if preallocate)" "160 160"

finish
