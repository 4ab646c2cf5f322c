#!/usr/bin/env bash
# The convert command.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
sample=$SOURCE_DIR/tests/import/samples/everything.trace

# What two policies make of a trace; fails the comparison if it cannot be replayed.
outcome() {
    query '[.runs[] | [.gpu, .digest, .fidelity, .peak_reserved]]' replay "$1" -p "$first" \
        -p torch,expandable_segments:True || echo "$1 is unreadable"
}

for trace in "$sample" "$SOURCE_DIR"/tests/import/samples/{snapshot.json,profiler.json,rmm.csv}; do
    name=$(basename "$trace")
    [[ $name == rmm.csv ]] && first=rmm-pool || first=recorded
    vramsim convert "$trace" a.trace >/dev/null
    vramsim convert a.trace b.vst >/dev/null
    vramsim convert "$trace" c.vst --anonymize >/dev/null
    original=$(outcome "$trace")
    is "$name replays the same as text" "$(outcome a.trace)" "$original"
    is "$name replays the same through text to binary" "$(outcome b.vst)" "$original"
    is "$name replays the same anonymized" "$(outcome c.vst)" "$original"
done
first=recorded

is "the name chooses the format" "$(query '.converted[0].to' convert "$sample" d.bin)" binary
is "--to overrules it" "$(vramsim convert "$sample" e.vst --to text >/dev/null && head -n 1 e.vst)" \
    "vramsim-trace 2"
is "--gpu keeps one GPU" "$(vramsim convert "$sample" - --gpu 3 | query '[.gpus[].gpu]' info -)" "[3]"

anonymous=$(vramsim convert "$sample" - --anonymize)
vramsim convert "$sample" f.vst --anonymize >/dev/null
anonymous+=$(tail -c +10 f.vst | zstd -dq | tr -d '\0')
anonymous+=$(vramsim convert "$sample" - --anonymize -p recorded | tr -d '\0')
for name in model.py 'My Code' forward data.py 'step 1' quoted; do
    lacks "--anonymize drops '$name'" "$anonymous" "$name"
done
contains "an anonymous stack starts at the program's own line" "$(vramsim convert - - --anonymize <<'END'
frame inner site-packages/torch/nn/modules/linear.py 125 forward
frame own net.py 7 step
stack s inner own
alloc x 1 stack=s
END
)" $'frame f0 file1 7 function1\nstack s1 f0\n'

echo "precious" >kept.trace
exits "bad input is an error" 2 "it is empty" vramsim convert /dev/null kept.trace
also is "which leaves the output alone" "$(cat kept.trace)" precious
ln -s a.trace alias.trace
exits "the input is never overwritten" 2 "it is the input too" vramsim convert a.trace alias.trace
exits "a snapshot needs a policy" 2 "such as -p recorded" vramsim convert a.trace out.pickle
exits "a policy needs a snapshot" 2 "--policy is for the snapshot" \
    vramsim convert a.trace out.trace -p torch
exits "other formats are not written" 2 "convert writes text" vramsim convert a.trace out.json
exits "a full disk is reported" 3 "cannot write" vramsim convert a.trace /dev/full

# The limit on the GPU was 8,000 MiB.
collected=$TRACES/growing-batch.gc-cap8000.pickle.zst
vramsim convert "$collected" simulated.pickle -p recorded --limit 8000MiB >/dev/null
is "a simulated snapshot carries its limit" \
    "$(query ".checks[0] | [.passed, .limit / $MIB]" validate simulated.pickle)" '[true,8000]'
vramsim convert "$TRACES/growing-batch.pickle.zst" simulated.pickle -p torch --capacity 4700MiB >/dev/null
is "and its capacity" \
    "$(query ".checks[0] | [.passed, .capacity / $MIB]" validate simulated.pickle)" '[true,4700]'

for name in growing-batch.split128-cap4700 llama-varlen.gc-cap6000; do
    vramsim convert "$TRACES/$name.pickle.zst" simulated.pickle -p recorded >/dev/null
    succeeds "$name: releases under pressure survive the round trip" vramsim validate simulated.pickle
done

# This one ends with live blocks that do not fill their pages, and with frees still pending.
for policy in cuda-malloc bfc rmm-pool; do
    vramsim convert "$TRACES/streams-prefetch.pickle.zst" simulated.pickle -p $policy >/dev/null
    succeeds "a snapshot simulated under $policy validates" vramsim validate simulated.pickle
done

# Home folders

echo '{"device_traces": [[{"action": "alloc", "addr": 4096, "size": 512,
    "frames": [{"filename": "/home/ann/train.py", "line": 3, "name": "step"}]}]]}' >home.json
contains "a snapshot's home folders are shortened" "$(vramsim convert home.json -)" " ~/train.py 3"
vramsim convert - home.vst <<<'alloc a 512 site=/home/ann/train.py:3' 2>/dev/null
contains "a native trace stays whole" "$(vramsim convert home.vst -)" " /home/ann/train.py 3"

finish
