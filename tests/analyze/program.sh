#!/usr/bin/env bash
# What `explain` says of the program: its steps, phases, roles and leaks, and what a failure needs.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# sees FILTER [FLAG...]: of the first GPU of case.trace, with sizes in MiB.
sees() {
    in_mib ".gpus[0] | $1" explain case.trace "${@:2}"
}

counts() {
    query ".gpus[0] | $1" explain case.trace --no-advice "${@:2}"
}

opening() {
    vramsim explain "$@" | sed 3q | tr -s ' \n' ' '
}

# Training loops. Autograd's thread has no Python stack, so backward's requests have none.

TORCH=/venv/lib/site-packages/torch
FRAMES="frame build train.py 5 main; frame feed train.py 10 main; frame call train.py 11 main
        frame update train.py 13 main; frame layer model.py 20 forward
        frame init $TORCH/nn/modules/linear.py 100 __init__; frame impl $TORCH/nn/modules/module.py 9 _call_impl
        frame adam $TORCH/optim/adam.py 200 step; frame state $TORCH/optim/adam.py 150 _init_group
        frame closure /venv/lib/site-packages/lightning/loop.py 30 closure
        stack weights init build; stack batch feed; stack forward layer impl call
        stack moments state adam update; stack scratch adam update; stack wrapped layer impl closure adam update
        alloc w 100MiB stack=weights"

# pass_of STACK SIZE: a forward and a backward pass that leave the gradient g.
pass_of() {
    echo "alloc x $2 stack=batch; alloc a 10*$2 stack=$1; alloc b 10*$2 stack=$1
          alloc t 5*$2; free b; alloc g 100MiB; free t; alloc u $2; free u; free a; free x"
}
STATE='alloc m 100MiB stack=moments; alloc v 100MiB stack=moments'
UPDATE='alloc s 100MiB stack=scratch; free s; free g'
adam() {
    echo "$FRAMES; $(pass_of "$1" 20MiB); $STATE; $UPDATE; repeat $2; $(pass_of "$1" 20MiB); $UPDATE; end"
}

write_case "$(adam forward 4)"
is "steps end with the optimizer" "$(counts '[.program.steps, .growth.tensors]')" '[5,"steady"]'
is "each role is as the program made it" \
    "$(sees '.roles | .parameters, .gradients, .optimizer, .activations | .most')" "100 100 200 400"
is "and together they are the live tensors" "$(counts '([.roles[].bytes] | add) == .breakdown.live')" true
contains "a replay that fails in the first of five steps does not count them" \
    "$(prose explain case.trace --capacity 300MiB --no-advice)" "Growth: the replay fails too early"
phases=$(for event in 0 2 4 12; do counts .program.phase --at $event; done | xargs)
is "the phase is that of the moment" "$phases" "setup forward backward optimizer"
write_case "$(adam wrapped 4)"
is "a closure inside the optimizer is still forward" "$(counts '[.program.steps, .program.phase]' --at 2)" '[5,"forward"]'
write_case "$FRAMES; repeat 5; $(pass_of forward 20MiB); free g; end"
is "plain SGD has steps too, though it allocates nothing" "$(counts .program.steps)" 5
accumulate='alloc x 20MiB stack=batch; alloc a 200MiB stack=forward; alloc t 100MiB; free t; free a; free x'
write_case "$FRAMES; repeat 4; $(pass_of forward 20MiB); repeat 3; $accumulate; end; $UPDATE; end"
is "accumulated batches are one step" "$(counts '[.program.steps, .growth.tensors]')" '[4,"steady"]'
write_case "$FRAMES; frame again train.py 17 main; stack second adam again
            repeat 4; $(pass_of forward 40MiB); $UPDATE
                      $(pass_of forward 20MiB); alloc s 100MiB stack=second; free s; free g; end"
is "two optimizers that take turns make one step" "$(counts .program.steps)" 4
is "which needs as much as the larger turn" "$(sees .program.next_step_needs)" $((100 + 26 * 40))
write_case "$FRAMES; frame teach train.py 9 main; stack teacher layer impl teach
            repeat 4; alloc y 900MiB stack=teacher; free y; $(pass_of forward 20MiB); $UPDATE; end"
is "a teacher's pass belongs to each step" "$(sees .program.next_step_needs)" 1000
write_case "$FRAMES; alloc out 1MiB stack=forward; alloc blas 32MiB stack=forward; free out
            repeat 4; $(pass_of forward 20MiB); $UPDATE; end; alloc last 1MiB stack=batch; free blas"
is "a workspace may be cleared after the last step" "$(sees .roles.workspaces.most)" 32
write_case "frame own app.py 3 generate; frame init $TORCH/nn/modules/linear.py 100 __init__; frame layer model.py 20 forward
            stack weights init own; stack forward layer own; alloc w 100MiB stack=weights; alloc a 2MiB stack=forward; free a"
is "a function called generate may build the model too" "$(sees .roles.parameters.most)" 100
write_case 'alloc a 100MiB; alloc b 50MiB'
is "with no stacks, nothing is guessed" "$(counts '[.program.steps, .program.phase, .roles.unknown.most]')" \
    "[null,null,$((150 * MIB))]"

# At its peak a step holds weights, state, and 26 times its input.
write_case "$(adam forward 0)"
is "a second step starts with the optimizer's state" "$(sees '.floor, .program.next_step_needs')" "620 820"
text=$(prose explain case.trace --capacity 800MiB)
contains "which a capacity between the two does not hold" "$text" \
    "820 MiB of tensors. It would run out of memory in a capacity of 800 MiB."
lacks "and a larger one does" "$(prose explain case.trace --capacity 2GiB)" "would run out"
is "and fit sizes for it" "$(in_mib '.fits[0].floor' fit case.trace -p torch)" 820

# Failures

# Step 2 fails in forward, still holding step 1's gradient g and output o. Its peak is in backward:
# weights and state 300, x 20, a 200, its own o 200, t 300 and g 100.
write_case "$FRAMES; alloc x 20MiB stack=batch; alloc a 200MiB stack=forward; alloc o 200MiB stack=forward
            alloc t 300MiB; alloc g 100MiB; free t; free a; free x; $STATE
            alloc x 20MiB stack=batch; alloc a 200MiB stack=forward; fail 200MiB stack=forward"
is "what the only step left goes before the next backward" "$(sees .failure.needs --capacity 1000MiB)" 1120
write_case "$FRAMES; alloc x 20MiB stack=batch; alloc a 200MiB stack=forward; alloc b 200MiB stack=forward
            free a; alloc c 190MiB stack=forward; fail 30MiB"
is "a first step that is nearly full gets no setting" "$(counts '.failure.outlook' --capacity 545MiB) $(
    query '.gpus[0].advice | length' explain case.trace --capacity 545MiB)" "unknown 0"

varied="$FRAMES; $(pass_of forward 20MiB); $STATE; $UPDATE"
for size in 30MiB 16MiB 24MiB; do varied+="; $(pass_of forward $size); $UPDATE"; done
write_case "$varied; alloc x 60MiB stack=batch; alloc a 600MiB stack=forward; fail 600MiB stack=forward"
is "a failed step is finished at its own sizes" \
    "$(sees '.failure | .needs, .outlook' --capacity 1500MiB)" "1860 shrink"
contains "the opening has the cause and the size" "$(opening case.trace --capacity 1500MiB)" \
    "forward pass of step 5, and no allocator setting can help: the tensors need 1,860 MiB"
contains "and what differed, and what to do" "$(opening case.trace --capacity 1500MiB)" \
    "2.5 times as large as the last. Cap the size"
is "fit answers for that need" "$(for size in 1800MiB 4GiB; do
    query '.fits[0].fits' fit case.trace -p torch --capacity $size
done | xargs)" "false true"
contains "and so does replay" "$(prose replay case.trace --no-db -p torch --capacity 1800MiB)" \
    "as completed ones show it, runs out of memory"
contains "either way" "$(prose replay case.trace --no-db -p torch --capacity 4GiB)" \
    "as completed ones show it, fits too"

# Leaks

write_case "$FRAMES; repeat 24; alloc _ 100MiB stack=forward; end"
is "the layers of one pass are no steps" "$(counts '[.program.steps, .growth]')" '[0,null]'
exits "so a gate on leaks cannot pass" 1 "too few steps" vramsim explain case.trace --fail-on leak
write_case 'repeat 10; alloc x 100MiB site=a.py:1:f; free x; alloc _ 10MiB site=a.py:7:f; end'
is "a leak has its stack, and the step that fills the card" \
    "$(counts '.growth | [.tensors, .stack[0].line, .fills_by_step]' --capacity 1000MiB)" '["leaking",7,92]'
exits "it opens the answer, and fails the gate" 1 "GPU 0 leaks 10 MiB a step, from a.py:7" \
    vramsim explain case.trace --fail-on leak
write_case "$(adam forward 4)"
exits "a steady program passes" 0 "No leak" vramsim explain case.trace --fail-on leak
exits "there is no other rule" 2 "one rule" vramsim explain case.trace --fail-on oom
write_case 'repeat 4; repeat 5 as i; alloc a 50MiB site=a.py:1:f; alloc c{i} 40MiB site=a.py:2:f; free a; end
            repeat 5 as i; free c{i}; end; end'
is "cycles are freed in bursts" \
    "$(counts ".growth | [.tensors, .stack[0].line, .steps_per_burst, .peak_if_freed / $MIB]")" '["bursts",2,5,90]'
write_case 'segment 0x7f0000000000 2GiB; live w 2GiB address=0x7f0000000000; alloc x 1MiB site=a.py:1:f'
lacks "what predates the recording is not laid at backward's door" "$(prose explain case.trace)" backward

exits "fit gives a leak no yes" 0 "Unknown" vramsim fit "$TRACES/alternating-keep.pickle.zst" --capacity 1GiB

# The plan

write_case 'repeat 4 as g; enter graph{g}; alloc a 400MiB site=a.py:1:f; free a; alloc _ 2MiB site=a.py:2:f
            leave graph{g}; end'
contains "graphs are told to share a pool, with the line to write" "$(prose explain case.trace)" "pool=first_graph.pool()"
write_case 'alloc logits-1 400MiB site=m.py:9:head; repeat 6 as s; alloc act 300MiB site=m.py:5:block
            alloc logits{s} 400MiB site=m.py:9:head; free logits{s-1}; alloc loss 4 site=t.py:4:loop
            free act; free loss; end'
contains "the plan names the stale output" "$(prose explain case.trace)" "to drop are the 400 MiB from m.py:9 (head)"
is "and so does its JSON" "$(query ".gpus[0].advice[0].drop | [.site.line, .bytes / $MIB]" explain case.trace)" '[9,400]'
is "a stale output is dropped, where no setting helps" \
    "$(sees '.failure.outlook, (.advice[0] | .what_if, .after.status)' --capacity 900MiB)" "shrink free-earlier ok"

# Real programs, against real runs of them with no limit, or with more steps.

# real NAME FILTER
real() {
    query ".gpus[0] | $2" explain "$TRACES/programs/$1.pickle.zst"
}
near() {
    echo "(. / ($1 * $MIB) - 1 | fabs < 0.01)"
}
is "a large picture needs 5,998 MiB" \
    "$(real big-picture-oom "[.failure.outlook, [.advice[] | select(.what_if == null)], (.failure.needs | $(near 5998))]")" '["shrink",[],true]'
is "state that is half made rules a setting out" \
    "$(real first-step-oom '[.failure.outlook, .program.phase, .failure.needs]')" '["shrink","optimizer",null]'
is "a first forward pass shows nothing of the rest" \
    "$(real deep-forward-oom '[.failure.outlook, .program.steps, .growth]')" '["unknown",0,null]'
is "so no capacity is said to hold it" \
    "$(query '[.fits[].fits] | unique' fit "$TRACES/programs/deep-forward-oom.pickle.zst" --capacity 6500MiB)" '[null]'
is "a second step needs 4,660 MiB" "$(real one-training-step ".program.next_step_needs | $(near 4660)")" true
is "kept losses leak after training, at line 186" \
    "$(real kept-losses '[.program.steps, .growth.tensors, any(.growth.stack[]; .line == 186)]')" '[3,"leaking",true]'
for name in cudnn-benchmark graph-trees; do
    is "$name: a library's flushes are not the user's to drop" "$(real $name '[.advice[] | select(.what_if == "no-empty-cache")]')" '[]'
done
is "a setting cured llama-varlen" \
    "$(query '.gpus[0].failure.outlook' explain "$TRACES/llama-varlen.cap5500.pickle.zst")" setting

finish
