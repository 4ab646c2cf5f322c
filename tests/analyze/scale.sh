#!/usr/bin/env bash
# Predictions for other batch sizes and lengths.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# The expected figures are those of real runs on the H100 that made these recordings.
batches=("$TRACES"/programs/gpt2.b{2,3}-l512.pickle.zst --from '2,3' -p recorded)
lengths=("$TRACES"/programs/gpt2.b2-l{128,256,512}.pickle.zst)
peaks='[.points[] | .value, .peak_requested, .peak_reserved]'
is "two batches predict larger ones" "$(query "$peaks" scale "${batches[@]}" --to 4,12)" \
    "[4,3799677448,4221566976,12,8972548616,10280239104]"
is "and the largest that ran under a limit" \
    "$(query '[.largest[0].value, .points[].status]' scale "${batches[@]}" --limit 9GiB)" '[11,"ok","oom"]'
is "three lengths predict a longer one" \
    "$(query "$peaks" scale "${lengths[@]}" --from 128,256,512 --to 1024 -p recorded)" \
    "[1024,4328163848,4762632192]"
is "so do two, in any order, as the squares are exact" \
    "$(query "$peaks" scale "${lengths[1]}" "${lengths[0]}" --from '256, 128' --to 1024 -p recorded)" \
    "[1024,4328163848,4762632192]"
is "parameters and optimizer state are fixed; activations grow, partly with the square" \
    "$(query '.roles | [.parameters.growing, .optimizer.growing, .optimizer.fixed / .parameters.fixed,
        (.activations | 0 < .superlinear and .superlinear < .growing)]' \
        scale "${lengths[@]}" --from 128,256,512 --to 1024 -p recorded)" "[0,0,2,true]"
exits "a wrong value gives a range" 0 "do not settle how the tensors grow" \
    vramsim scale "${lengths[@]:0:2}" --from 128,170 --to 4096 -p recorded
exits "values in the wrong order are refused" 2 "in the order of the recordings" \
    vramsim scale "${batches[@]:0:2}" --from 3,2
exits "so are two programs" 2 "not of one program" \
    vramsim scale "${batches[0]}" "$TRACES/resnet-train.pickle.zst" --from 2,3
exits "and a recording that began mid-run" 2 "midrun.pickle.zst: it begins mid-run" \
    vramsim scale "$TRACES"/llama-varlen.{midrun.,}pickle.zst --from 2,3

# write VALUE LINE...: VALUE.trace has 100 MiB of weights, and then these lines.
write() {
    printf '%s\n' 'alloc w 100MiB site=train.py:1:build' "${@:2}" >"$1.trace"
}

# grows SIZE VALUE...: a trace for each value, with a tensor of SIZE, an expression in x.
grows() {
    for x in "${@:2}"; do write "$x" "alloc a $(($1)) site=train.py:2:step"; done
}

# predicts NAME SIZE TARGET VALUE...
predicts() {
    local values=("${@:4}") x=$3
    local want=$(($2 + 100 * MIB))
    grows "$2" "${values[@]}"
    is "$1" "$(query '[.points[0].peak_requested, .doubt]' scale "${values[@]/%/.trace}" \
        --from "$(tr ' ' , <<<"${values[*]}")" --to "$3" -p torch)" "[$want,null]"
}

predicts "a length less one" '(x - 1) * MIB' 4000 100 150
predicts "a prompt with its new tokens" '(x + 8) * MIB' 4000 100 150
predicts "the square of a side less its border" '(x - 2) ** 2 * 512' 1000 64 96
predicts "the square of a side after strides" '((x + 31) / 32) ** 2 * MIB' 1000 100 150 200
predicts "a length padded to 64" '(x + 63) / 64 * 64 * MIB' 1000 100 150 300
predicts "a cube" 'x ** 3 * 4096' 100 16 24
predicts "a line with a fixed part, from three" '(x + 50) * MIB' 500 2 3 4
predicts "a line and a square in one block, from three" '(30 * x + x * x) * MIB' 50 2 4 8
predicts "a smaller value than those recorded" 'x * MIB' 1 4 8
write 2 'alloc a 64MiB site=train.py:2:step'
write 4 'alloc a 136MiB site=train.py:2:step'
is "from two, that block gets a range that holds the truth, 30x + x * x" \
    "$(query ".points[0].peak_reserved_range | .[0] < 4100 * $MIB and 4100 * $MIB <= .[1]" \
        scale 2.trace 4.trace --from 2,4 --to 50 -p cuda-malloc)" true
exits "which the answer opens with" 0 "the job reserves between" \
    vramsim scale 2.trace 4.trace --from 2,4 --to 50

# As in a backward pass, these requests have no stack.
write 2 'alloc a 20MiB' 'alloc g 50MiB' 'alloc b 2MiB' 'alloc scratch 64' 'free scratch'
write 4 'alloc index 4' 'alloc a 40MiB' 'alloc extra 8' 'alloc g 50MiB' 'alloc b 4MiB' \
    'alloc scratch 8MiB' 'free scratch'
is "requests that come and go pair with no tensor, and a workspace that jumps grows like its tensors" \
    "$(query '.points[0].peak_requested' scale 2.trace 4.trace --from 2,4 --to 40 -p torch)" \
    $(((100 + 400 + 50 + 40 + 80) * MIB + 40 + 80))
printf 'alloc w 100MiB site=b2.py:1:build\nalloc a 20MiB site=b2.py:2:step\n' >2.trace
printf 'alloc w 100MiB site=b4.py:7:build\nalloc a 40MiB site=b4.py:9:step\n' >4.trace
is "a script may be renamed and edited" \
    "$(query '.points[0].peak_requested' scale 2.trace 4.trace --from 2,4 --to 8 -p torch)" $((180 * MIB))

two=(2.trace 4.trace --from '2,4')
largest() {
    query '.largest[0] | [.safe_value, .value, .most_value]' scale "${two[@]}" "$@"
}

for x in 2 4; do
    printf '%s\n' 'frame init model.py 1 __init__' 'frame forward model.py 2 forward' \
        'frame main serve.py 3 generate' 'stack build init main' 'stack call forward main' \
        'alloc w 100MiB stack=build' "alloc a ${x}MiB stack=call" >$x.trace
done
is "a model that the user's own generate() builds is parameters" \
    "$(query .roles.parameters.fixed scale "${two[@]}" --to 8 -p torch)" $((100 * MIB))
for x in 2 4; do
    printf '%s\n' 'alloc w 100MiB site=model.py:1:__init__' "alloc a ${x}0MiB site=model.py:2:forward" \
        'alloc g 100MiB' 'free a' 'alloc state 200MiB site=/lib/torch/optim/adam.py:1:step' 'free g' >$x.trace
done
is "after one step, a second holds the optimizer's state beside the activations" \
    "$(query '.points[0].peak_requested' scale "${two[@]}" --to 30 -p torch)" $((700 * MIB))

grows 'x * 10 * MIB' 2 4
is "the largest in a capacity" "$(largest -p cuda-malloc --capacity 1005MiB)" "[90,90,90]"
is "may be smaller than those recorded" "$(largest -p cuda-malloc --capacity 110MiB)" "[1,1,1]"
exits "or there is none" 0 "Not even a batch or length of 1 fits in 100 MiB" \
    vramsim scale "${two[@]}" --capacity 100MiB
sed -i '1i fact total-memory 8GiB\nfact outside 600MiB' 2.trace 4.trace
is "a card loses its context" "$(largest -p cuda-malloc --total-memory 1705MiB)" "[100,100,100]"
is "with no question, the card is the recorded one" "$(largest -p cuda-malloc)" "[749,749,749]"
sed -i 's/outside .*/outside 5GiB/' 2.trace 4.trace
is "other processes are not counted, but a usual context of 527 MiB" \
    "$(largest -p cuda-malloc --total-memory 1630MiB)" "[100,100,100]"

# From 1 to 10 MiB, a block takes a segment of 20 MiB; a larger one takes just its own size.
grows 'x * MIB' 2 4
is "a fit above a failure is found" "$(largest -p torch --capacity 116MiB)" "[1,16,16]"
is "but is not the answer if it stands alone" "$(largest -p torch --capacity 110MiB)" "[1,1,10]"

for x in 2 4; do
    write $x "alloc a $((x * 10))MiB stream=1 site=a.py:2:f" 'free a' "alloc b $((x * 10))MiB site=a.py:3:f"
done
is "a what-if applies after scaling" \
    "$(query '.points[0].peak_reserved' scale "${two[@]}" --to 20 -p torch --what-if merge-streams)" \
    $((300 * MIB))
page=$(vramsim scale "${two[@]}" --capacity 1GiB --format html)
contains "the page draws the capacity" "$page" ">Capacity 1,024 MiB</text>"
contains "and the tensors" "$page" 'data-tip="At 2: 120 MiB"'

refuses() {
    exits "refused: $1" 2 "$2" vramsim scale "${@:3}"
}

refuses "one recording" "takes 2 to 8 recordings" 2.trace --from 2
refuses "no values" "2 recordings and 0 values" 2.trace 4.trace
refuses "equal values" "two recordings have the value 2" 2.trace 4.trace --from 2,2
refuses "a value of 0" "from 1 to 1,000,000,000" "${two[@]}" --to 0
refuses "a fraction" "whole numbers" "${two[@]}" --to 1.5
refuses "a value past 64 bits" "whole numbers" "${two[@]}" --to 99999999999999999999
refuses "a huge value" "limit of 16 TiB" "${two[@]}" --to 1000000000
refuses "a huge card" "at most 8 TiB" "${two[@]}" --capacity 1000TiB
refuses "the same sizes twice" "no tensor is larger" 2.trace 2.trace --from 2,4
for x in 2 4; do write $x "repeat $x" 'alloc _ 10MiB site=a.py:2:f' end; done
refuses "more tensors, not larger ones" "as a loop over the length does" "${two[@]}"
write 4 'fail 1GiB site=a.py:2:f'
refuses "a recording that ran out of memory" "4.trace: it ran out of memory" "${two[@]}"
echo 'alloc a 1MiB' >4.trace
refuses "one without stacks" "4.trace: it has no stacks" "${two[@]}"

finish
