#!/usr/bin/env bash
# What `explain` says of allocators other than PyTorch's: the best case, and the offer of `paged`.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# best_case 'STATEMENT; ...' [FLAG...]: the bound, the packing, and what each saves, in MiB.
best_case() {
    write_case "$1"
    in_mib '.gpus[0].best_case | .bound, .packed, .saves_at_most, .packing_saves' \
        explain case.trace "${@:2}"
}

pinned='alloc a 1000MiB; free a; alloc small 16MiB; alloc b 1000MiB'
is "a packing reaches the bound" "$(best_case "$pinned")" "1016 1016 984 984"
contains "the text tells the two apart" "$(prose explain case.trace)" \
    "No allocator could save more than 984 MiB (49.2%) of peak reserved, as the tensors need \
1,016 MiB. A packing that knows the future saves 984 MiB."
contains "and so does the page" "$(vramsim report case.trace -p recorded --format html)" \
    "No allocator could save more than"
is "a run that fails has no peak to save from" "$(best_case "$pinned" --capacity 1500MiB)" \
    "1016 1016 null null"
is "--no-advice leaves the bound" "$(best_case "$pinned" --no-advice)" "1016 null 984 null"
is "so does a long trace" "$(best_case 'repeat 50001; alloc a 4MiB; free a; end')" "4 null 16 null"

is "a graph's pool is no saving" \
    "$(best_case 'enter g; alloc a 100MiB; free a; leave g; alloc b 100MiB')" "100 200 100 0"
contains "and is named" "$(prose explain case.trace)" "private pools apart"
is "nor is a block that another stream uses" \
    "$(best_case 'alloc a 100MiB; free a pending=1; alloc b 100MiB; complete a')" "100 200 100 0"
is "streams share memory" "$(best_case 'alloc a 100MiB stream=1; free a; alloc b 100MiB')" \
    "100 100 100 100"
contains "at a cost" "$(prose explain case.trace)" "at the cost of waits"
is "a trial workspace is left out" \
    "$(best_case 'alloc w 500MiB optional; free w; alloc a 100MiB')" "100 100 400 400"

write_case 'alloc a 64'
lacks "no saving reads as all there is" "$(prose explain case.trace)" "(100.0%)"

is "a recording that is cut short has only a bound" \
    "$(best_case 'alloc a 100MiB; fail 100MiB' --capacity 150MiB)" "200 null null null"
contains "and says why" "$(prose explain case.trace --capacity 150MiB)" \
    "is unknown, as the recording ends before the program does"
is "so does one begun mid-run" "$(best_case 'live a 100MiB; alloc b 100MiB')" "200 null null null"
is "the sizes of blocks bound nothing" "$(best_case 'flags block-sizes; alloc a 100MiB')" \
    "null null null null"

# The first stream keeps holes of 10 MiB, which no setting of PyTorch gives to the second.
program='frame f /env/site-packages/torch/nn/functional.py 1 linear; stack s f
    repeat 60 as i; alloc kept{i} 2MiB stack=s; alloc hole{i} 10MiB stack=s; end
    repeat 60 as i; free hole{i}; end
    repeat 60 as i; alloc other{i} 10MiB stream=1 stack=s; end'
snapshot='format pytorch-snapshot; allocator torch; versions 2.11 2.11'

# offer 'STATEMENT; ...' [FLAG...]
offer() {
    write_case "$1"
    query '.gpus[0].paged.command // "none"' explain case.trace "${@:2}"
}

# refused NAME 'STATEMENT; ...' [FLAG...]
refused() {
    is "paged is not offered $1" "$(offer "$2" --capacity 800MiB "${@:3}")" none
}

command='vramsim deploy paged -- python train.py'
is "paged is offered where no setting fits" "$(offer "$snapshot; $program" --capacity 800MiB)" "$command"
is "with the capacity that fit gives" \
    "$(query '.gpus[0].paged.after.min_capacity' explain case.trace --capacity 800MiB)" \
    "$(query '.fits[0].min_capacity' fit case.trace -p paged)"
text=$(prose explain case.trace --capacity 800MiB)
contains "the verdict names it" "$text" "The program fits on vramsim's own allocator"
contains "and the plan what it needs" "$text" "docs/deploy.md says"
contains "no setting is ruled out by tensors that fit" "$text" "every setting tried wastes too much"
for command_name in fit tune; do
    contains "$command_name points to it" "$(prose $command_name case.trace -p recorded --capacity 800MiB)" \
        "-p paged"
    lacks "but not below the 720 MiB of tensors" \
        "$(prose $command_name case.trace -p recorded --capacity 700MiB)" "-p paged"
done
vramsim replay case.trace -p recorded --capacity 800MiB >/dev/null
contains "the page has its command" "$(vramsim report --format html)" "$command"
is "it needs a little to spare" "$(offer "$snapshot; $program" --capacity 724MiB)" none
is "it is not offered where a setting does as well" \
    "$(offer "$snapshot; ${program%%repeat*}; ${pinned//MiB/MiB stack=s}" --capacity 1500MiB)" none

lacks "it is set against the least that any setting needs" \
    "$(prose explain "$TRACES/programs/ddp-uneven-rank2.pickle.zst")" "with the best setting"

capture='frame c /env/site-packages/torch/cuda/graphs.py 1 capture_begin; stack begin c
    alloc seed 8 stream=2 stack=begin'
in_pool='enter p; alloc in 8 stream=2; leave p'
is "a graph's own pool is no obstacle" \
    "$(offer "$snapshot; pool p id=1,0; $in_pool; $program" --capacity 800MiB)" "$command"
is "nor one that graphs share" \
    "$(offer "$snapshot; pool p id=0,1; $capture; $in_pool; $program" --capacity 800MiB)" "$command"
refused "beside a MemPool" "$snapshot; pool p id=0,1; $in_pool; $program"
refused "beside one on another GPU" "$snapshot; $program; gpu 1; pool p id=0,1; $in_pool"
refused "beside a custom allocator" \
    "$snapshot; pool p id=0,1 custom-allocator; $capture; $in_pool; $program"
refused "for graph trees" "$snapshot; $program
    frame t /env/site-packages/torch/_inductor/cudagraph_trees.py 1 run; stack tree t; alloc x 8 stack=tree"
refused "on ROCm" "$snapshot; platform rocm; $program"
refused "on Windows" "$snapshot; platform windows; $program"
refused "for an old release" "${snapshot//2.11/2.1}; $program"
refused "for one that -p names" "$snapshot; $program" -p torch@2.1
refused "for a trace that is no snapshot" "allocator torch; $program"
refused "with no stacks" "$snapshot; ${program// stack=s/}"

# The tensors take 720 MiB, and 730 with the request that ended the recording.
write_case "$snapshot; $program; fail 10MiB stack=s"
is "where the rest is unknown, so is the outcome of paged" \
    "$(query '.gpus[0].paged.after.status' explain case.trace --capacity 800MiB)" unknown
text=$(prose explain case.trace --capacity 800MiB)
contains "it is a thing to try" "$text" "also try vramsim's own allocator"
lacks "with no promise" "$text" "The program fits"
is "unless it fails too" "$(query '.gpus[0].paged' explain case.trace --capacity 728MiB)" null

# The tensors take 5,187 MiB, so only the allocator's waste can exceed this limit.
contains "an allocator with no settings is blamed itself" \
    "$(prose explain "$TRACES/llama-varlen.pickle.zst" -p paged --limit 5200MiB)" \
    "since this allocator wastes too much"

finish
