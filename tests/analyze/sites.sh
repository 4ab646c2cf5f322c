#!/usr/bin/env bash
# Which line a block is charged to, and what is shown above and below that line.
# shellcheck disable=SC2016 # The variables in single quotes are those of jq.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

FRAMES='frame main train.py 3 main
frame policy train.py 10 step
frame reference train.py 11 step
frame glue /env/site-packages/torch/nn/modules/module.py 1790 _call_impl
frame llama /env/site-packages/transformers/llama.py 50 forward
frame linear /env/site-packages/torch/nn/modules/linear.py 9 forward
frame dropout /env/site-packages/torch/nn/functional.py 20 dropout
stack policy_linear linear glue llama glue policy main
stack policy_dropout dropout llama glue policy main
stack reference_linear linear glue llama glue reference main'

# usage: write_trace FILE STATEMENT...
write_trace() { printf '%s\n' "$FRAMES" "${@:2}" >"$1"; }
sites() { vramsim explain case.trace --no-advice --format json "${@:2}" | jq -c "[.gpus[0].sites[] | $1]"; }
words() { vramsim explain case.trace --no-advice "$@" | tr -s ' \n' ' '; }

write_trace case.trace 'alloc a 40MiB stack=policy_linear' 'alloc b 40MiB stack=policy_linear' \
    'alloc c 60MiB stack=policy_dropout' 'alloc d 20MiB stack=reference_linear' \
    'alloc e 12MiB site=train.py:20:step'
is "a library's line is split by the user's lines that lead to it" \
    "$(sites '[.line, .called_from.line, .bytes / 1048576]')" '[[50,10,140],[50,11,20],[20,null,12]]'
contains "the text has both" "$(words)" "transformers/llama.py:50 (forward) via train.py:10"
is "a line opens up into what is below it" \
    "$(sites '[.below[] | .function, .bytes / 1048576]' | jq -c '.[0]')" '["forward",80,"dropout",60]'
contains "in the text too" "$(words)" \
    "of which 80 MiB in modules/linear.py:9 (forward) of which 60 MiB in nn/functional.py:20 (dropout)"

is "--stacks gives every stack with its own part" \
    "$(sites '[.stacks[] | .blocks, .bytes / 1048576, (.stack | length)]' --stacks | jq -c '.[0]')" \
    '[2,80,6,1,60,5]'
contains "the text gives what they share once" "$(words --stacks)" \
    "has 2 stacks. All begin with: train.py:3 (main) train.py:10 (step)"
contains "then each branch" "$(words --stacks)" \
    "60 MiB of it, in 1 block, goes through: /env/site-packages/torch/nn/functional.py:20 (dropout)"
contains "and counts those that it leaves out" "$(words --stacks --top 1)" "60 MiB of it is in 1 other stack"

write_trace short.trace 'frame short transformers/llama.py 50 forward' 'stack s short policy' 'alloc a 30MiB stack=s'
contains "a library is known though its path was cut short" "$(vramsim explain short.trace)" "via train.py:10"

write_trace base.trace 'alloc a 40MiB stack=policy_linear'
write_trace one.trace 'alloc a 80MiB stack=policy_linear'
callers() { vramsim compare base.trace "$1" --format json | jq -c '[.pairs[0].sites[] | select(.line == 50) | [.called_from.line]]'; }
is "compare names the user's line" "$(callers one.trace)" '[[10]]'
is "but not one of several" "$(callers case.trace)" '[[null]]'

write_trace case.trace 'live old 50MiB' 'alloc a 40MiB stack=policy_linear' 'alloc b 30MiB'
is "blocks from before the recording are apart from others with no stack" \
    "$(sites 'select(.file == "") | .function, .bytes / 1048576')" \
    '["code from before the recording",50,"code with no stack, such as backward",30]'
contains "in compare too" "$(vramsim compare base.trace case.trace)" "code from before the recording"

# The call tree, for speedscope
exported() { vramsim convert "$1" - --to speedscope | jq -c ".shared.frames as \$frames | $2"; }
write_trace case.trace 'alloc a 40MiB stack=policy_linear' 'alloc b 40MiB stack=policy_linear' \
    'alloc c 60MiB stack=policy_dropout' 'free a' 'free c'
is "an export has the peak and the end" \
    "$(exported case.trace '[.profiles[] | .name, [.weights[] / 1048576]]')" \
    '["GPU 0 at the peak",[80,60],"GPU 0 at the end",[40]]'
is "a stack runs from the outermost call to a role" \
    "$(exported case.trace '.profiles[0].samples[1] | [$frames[.[0, 4]].name, ($frames[.[5]].name | startswith("["))]')" \
    '["train.py:3 main","functional.py:20 dropout",true]'
write_trace case.trace 'gpu 0' 'alloc a 40MiB site=/home/annika/a.py:1:f' \
    'gpu 1' 'alloc b 20MiB site=b.py:2:g' 'fail 90MiB site=c.py:3:h'
is "each GPU has its own stacks, and a failure its request" \
    "$(exported case.trace '[.profiles[1, 3] | .name, $frames[.samples[][0]].file], $frames[.profiles[3].samples[1][1]].name' | xargs)" \
    '[GPU 0 at the end,~/a.py,GPU 1 at the failure,b.py,c.py] [Failed request]'
contains "the name chooses the format" "$(vramsim convert case.trace out.speedscope.json)" "a call tree for speedscope"
write_trace case.trace 'mark start'
contains "with no tensors there is no tree" "$(vramsim convert case.trace - --to speedscope 2>&1)" "holds no tensor"

# The backward pass runs on a thread of its own, whose stacks have no line of the user's.
tuning='frame mode /env/site-packages/torch/utils/_device.py 116 __torch_function__
frame timer /env/site-packages/torch/_inductor/runtime/benchmarking.py 383 benchmark_gpu
frame own benchmarking.py 7 main
stack tuning mode timer
stack own_benchmark mode own'
write_trace case.trace "$tuning" 'alloc a 50MiB stack=tuning' 'alloc b 30MiB stack=own_benchmark'
is "a frame that only passes a call on is no site" "$(sites .line)" '[383,7]'
contains "the autotuner's blocks are noted, and no others" "$(words)" "torch.compile holds 50 MiB"
write_trace case.trace "$tuning" 'alloc a 50MiB stack=tuning' 'free a' 'alloc b 90MiB stack=own_benchmark'
lacks "unless they are gone by the peak" "$(words)" "warm compile cache"

finish
