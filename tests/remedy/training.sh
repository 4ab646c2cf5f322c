#!/usr/bin/env bash
# recompute, shard and fused-optimizer on a model that is small enough to follow by hand. In MiB,
# each of 4 layers has 40 of parameters and 80 of state, saves 100, and has an output of 10.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

setup='frame main train.py 5 main; frame init model.py 3 __init__; frame model model.py 30 forward
frame first model.py 10 forward; frame second model.py 11 forward
frame linear torch/nn/modules/linear.py 134 forward
frame state torch/optim/adam.py 170 _init_group
frame update torch/optim/adam.py 700 _multi_tensor_adam
stack build init main; stack hidden linear first model main; stack output second model main
stack state state main; stack update update main
repeat 4 as i; alloc w{i} 40MiB stack=build; end'
forward='repeat 4 as i; alloc h{i} 100MiB stack=hidden; alloc x{i} 10MiB stack=output; end'
backward='alloc dy 2MiB; free x3
alloc g3 40MiB; free h3; free x2; alloc g2 40MiB; free h2; free x1; alloc g1 40MiB; free h1; free x0
alloc g0 40MiB; free h0; alloc dx 2MiB; free dx; free dy'
state='repeat 4 as i; alloc s{i} 80MiB stack=state; end'
update='repeat 4 as i; alloc t{i} 40MiB stack=update; end; repeat 4 as i; free t{i}; end'
zero_grad='repeat 4 as i; free g{i}; end'
first_step="$setup; $forward; $backward; $state; $update"
steps="$first_step; $zero_grad; repeat 2; $forward; $backward; $update; $zero_grad; end"

# requested WHAT-IF...
requested() {
    in_mib '.runs[0].peak_requested' replay case.trace -p torch --check "${@/#/--what-if=}"
}

write_case "$steps"
is "the peak is at the first gradient" "$(requested)" $((480 + 430 + 2 + 40))
is "a fused optimizer does not change it" "$(requested fused-optimizer)" 952
is "recomputing moves it to the optimizer" "$(requested recompute)" $((480 + 160 + 160))
is "with both, it is at the last gradient" "$(requested recompute fused-optimizer)" \
    $((480 + 160 + 100 + 2))
is "a shard holds one layer whole, and gathers the next" "$(requested shard:4)" \
    $((480 / 4 + 430 + 2 + 40 + 2 * 40))

both=(--what-if recompute --what-if fused-optimizer)
read -r peak low high < <(query '.runs[0] | "\(.peak_reserved) \(.peak_reserved_range | join(" "))"' \
    replay case.trace -p cuda-malloc "${both[@]}")
is "margins add up, and widen the range" "$peak $low $high" \
    "$((742 * MIB)) $((742 * MIB * 100 / 117)) $((742 * MIB * 117 / 100))"
for case in "868MiB oom false" "870MiB ok true"; do
    read -r size status fits <<<"$case"
    for room in --capacity --limit; do
        is "with $room $size, replay goes by the high end" "$(query '.runs[0].status' \
            replay case.trace -p cuda-malloc $room "$size" "${both[@]}")" "$status"
    done
    is "and so does fit" "$(query '.fits[0].fits' \
        fit case.trace -p cuda-malloc --capacity "$size" "${both[@]}")" "$fits"
done
is "the smallest capacity has the margin" \
    "$(in_mib '.fits[0].min_capacity' fit case.trace -p cuda-malloc "${both[@]}")" 870

vramsim convert case.trace edited.trace "${both[@]}" >/dev/null 2>&1
is "a converted trace keeps it" \
    "$(query '.runs[0].peak_reserved_range[1]' replay edited.trace -p cuda-malloc)" "$high"
contains "and is checkpointed from then on" "$(query '.runs[0].notes | join(" ")' \
    replay edited.trace -p cuda-malloc --what-if recompute)" "checkpointed already"

for gpus in 4 8; do
    vramsim replay case.trace -p torch --label sharded --what-if shard:$gpus >/dev/null
done
stored='SELECT what_if, peak_reserved_range FROM results ORDER BY id'
is "each number of GPUs is a run of its own" "$(sqlite3 vramsim.db "$stored")" "$(
    for gpus in 4 8; do
        query '.runs[0] | "\(.what_if)|\(.peak_reserved_range)"' \
            replay case.trace -p torch --what-if shard:$gpus
    done
)"
contains "which is read back" "$(prose history)" "what if shard:8"
for word in shard shard: shard:1 shard:x shard8 shard:99999999999999999999; do
    exits "$word is refused" 2 "as in shard:8" vramsim replay case.trace --what-if $word
done
exits "so are two numbers" 2 "cannot be combined" \
    vramsim replay case.trace --what-if shard:2 --what-if shard:4

write_case "$first_step; repeat 2; $forward; $zero_grad; $backward; $update; end"
is "gradients that are cleared after forward live through it" "$(requested)" $((480 + 160 + 440))
is "unless they are freed earlier" "$(requested free-earlier)" 952

write_case "$first_step"
exits "one step cannot show that" 2 "it has one step" vramsim replay case.trace --what-if free-earlier

stem='frame stem model.py 2 forward; stack stem stem model main; alloc _ 2MiB stack=stem'
write_case "$setup; $stem; $forward; $backward"
contains "a stem of the same file is not part of the first layer" \
    "$(prose replay case.trace --no-db --what-if recompute)" \
    "show 4 layers; the first is the \`forward\` at model.py:10."

write_case "$setup; ${forward/4/3}; fail 100MiB stack=hidden"
is "before a failure, finished layers keep their outputs" "$(requested recompute)" $((160 + 30 + 100))
write_case "$setup; $forward; $backward; $state; fail 40MiB stack=update"
is "a recording stays cut short when its failed request goes" "$(query '.runs[0].fidelity' \
    replay case.trace -p torch --what-if fused-optimizer)" lower-bound

write_case "${steps//_multi_tensor_adam/_multi_tensor_rmsprop}"
exits "RMSprop has no fused form" 2 "not PyTorch's Adam" \
    vramsim replay case.trace --what-if fused-optimizer
write_case "${steps//stack=output/stack=hidden}"
exits "one operator is no layer" 2 "no layer that repeats" \
    vramsim replay case.trace --what-if recompute
write_case 'alloc a 100MiB'
for edit in recompute shard:8 fused-optimizer free-earlier; do
    exits "$edit needs stacks" 2 "no Python stacks" vramsim replay case.trace --what-if $edit
done

finish
