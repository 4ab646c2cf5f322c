#!/usr/bin/env bash
# `explain` on traces worked out by hand, and against what PyTorch counted in real runs.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# sees FILTER [FLAG...]: of the first GPU of case.trace, in MiB.
sees() {
    in_mib ".gpus[0] | $1" explain case.trace --no-advice "${@:2}"
}

# shows TRACE FILTER [FLAG...]: of a recording.
shows() {
    query ".gpus[0] | $2" explain "$TRACES/$1.pickle.zst" --no-advice "${@:3}"
}

# The breakdown
write_case 'alloc live 19MiB; alloc waits 12MiB; alloc whole 50MiB; alloc cut 40MiB; free cut
            alloc pin 30MiB; alloc side 60MiB stream=1; alloc kept 70MiB pool=graph
            free waits pending=1; free side; free kept; alloc last 14MiB; free whole'
is "every share, by hand" "$(sees '.reserved, .breakdown[]' --at end)" "266 63 1 12 10 50 60 70"
contains "the conclusion comes first" "$(vramsim explain case.trace --at end | sed 1q)" \
    "At the end, GPU 0 has 266 MiB reserved, of which live tensors hold 63 MiB"
write_case 'fact outside 600MiB; alloc a 100MiB'
contains "what lies outside completes the total" "$(prose explain case.trace)" "as in nvidia-smi 700 MiB"
is "it also follows from the card and the capacity" \
    "$(sees .outside --total-memory 1000MiB --capacity 300MiB)" 700

# Moments
write_case 'alloc a 100MiB; mark loaded; alloc b 200MiB; free a; free b; mark end; empty_cache'
moment='.at, .reserved, .breakdown.live'
is "the peak is the default" "$(sees "$moment")" "peak 300 300"
is "--at end" "$(sees "$moment" --at end)" "end 0 0"
is "--at an event" "$(sees "$moment" --at 3)" "event 300 200"
is "--at a mark" "$(sees "$moment" --at loaded)" "mark 100 100"
is "--at a mark that reads like a moment" "$(sees "$moment" --at mark:end)" "mark 300 0"
is "a failure comes before the peak" "$(sees "$moment" --capacity 250MiB)" "oom 100 100"
exits "an unknown mark lists the others" 2 "'loaded', 'end'" vramsim explain case.trace --at lodaed
exits "an event past the end" 2 "has no event 7" vramsim explain case.trace --at 7
exits "an event past the failure" 2 "runs out of memory at event 2" \
    vramsim explain case.trace --at 4 --capacity 250MiB
exits "no failure to look at" 2 "does not run out of memory" vramsim explain case.trace --at oom
write_case 'alloc a 12MiB; gpu 1; alloc a 100MiB; gpu 2; alloc a 12MiB'
is "GPUs without the moment are passed over" \
    "$(query '[.gpus[].gpu]' explain case.trace --at oom --capacity 50MiB 2>/dev/null)" '[1]'
exits "unless all are" 2 "does not run out" vramsim explain case.trace --at oom

# Verdicts
write_case 'alloc a 100MiB; free a; alloc small 16MiB site=a.py:2:f; alloc b 100MiB site=a.py:3:f'
is "fragmented, with the hole and what pins it" \
    "$(sees '.verdict, .failure.largest_hole, (.pinned_segments[] | .size, .in_use), .sites[0].pinned' \
        --capacity 116MiB)" "fragmented 84 100 16 84"
is "one byte less is full" "$(sees .verdict --capacity $((116 * MIB - 1)))" full
contains "which no setting helps" "$(prose explain case.trace --capacity 110MiB)" \
    "no allocator setting can help"
held='.verdict, .failure.held_by, .failure.held'
write_case 'alloc a 100MiB pool=graph; free a; alloc b 100MiB'
is "held by a private pool" "$(sees "$held" --capacity 150MiB)" "held-elsewhere private-pool 100"
write_case 'alloc a 100MiB; free a pending=1; alloc b 100MiB; complete a'
is "held by a pending free" "$(sees "$held" --capacity 150MiB -p cuda-malloc)" \
    "held-elsewhere pending-free 100"
write_case 'alloc a 1GiB; alloc b 1GiB'
is "held outside the allocator" "$(sees "$held" --capacity 1.5GiB --total-memory 8GiB)" \
    "held-elsewhere outside 6656"
is "but a context alone is not to blame" "$(sees .verdict --capacity 1.5GiB --total-memory 2.1GiB)" full
write_case 'alloc a 100MiB; fail 100MiB'
is "a recorded failure with room to spare" "$(sees .verdict --capacity 1GiB)" unexplained

recorded='alloc a 100MiB; free a; alloc small 16MiB; fail 100MiB; fact capacity-high 199MiB'
write_case "$recorded; fact capacity-low 120MiB"
is "a verdict that holds over the inferred range" "$(sees '.verdict, .failure.certain')" "fragmented true"
write_case "$recorded; fact capacity-low 100MiB"
is "one that does not is marked" "$(sees '.verdict, .failure.certain')" "fragmented false"
contains "and says what would change it" "$(prose explain case.trace)" \
    "If the capacity was below 116 MiB, then it was simply full"

while read -r name verdict flags; do
    read -ra flags <<<"$flags"
    sums='[.verdict, (.breakdown | add) == .reserved, ([.sites[].bytes] | add // 0) == .breakdown.live]'
    is "$name is $verdict" "$(shows "$name" "$sums" "${flags[@]}")" "[\"$verdict\",true,true]"
    is "also from the file alone" "$(shows "$name" .verdict)" "$verdict"
done <<'END'
pinned-segment.cap8192 fragmented --limit 8192MiB
growing-batch.card4300 fragmented --capacity 4510056448
llama-varlen.cap5500 fragmented --limit 5500MiB
really-full.cap4096 full --limit 4096MiB
pool-holds-cache.cap4096 held-elsewhere --limit 4096MiB
resnet-train ok
END

# PyTorch's own memory_allocated() and memory_reserved() at the end of these runs.
counted='[.breakdown.live + .breakdown.rounding, .reserved]'
is "gru-no-grad, as counted" "$(shows gru-no-grad "$counted" --at end)" '[242578944,245366784]'
is "gru-grad, as counted" "$(shows gru-grad "$counted" --at end)" '[1469617664,1472200704]'
is "checkpoint-leak, as counted" "$(shows checkpoint-leak "$counted" --at end)" '[45268992,90177536]'

# Sites
write_case 'frame inner /venv/torch/nn/modules/linear.py 9 forward; frame own model.py 5 step
            frame outer main.py 1 main; stack s inner own outer
            alloc a 12MiB site=small.py:1:f; alloc b 20MiB stack=s; alloc c 30MiB stack=s'
is "the user's own frame, largest first" "$(sees '.sites[] | .file, .bytes')" "model.py 50 small.py 12"
lacks "PyTorch's frames are hidden" "$(prose explain case.trace)" linear.py
contains "but shown on request" "$(prose explain case.trace --stacks)" \
    "main.py:1 (main) model.py:5 (step) /venv/torch/nn/modules/linear.py:9 (forward)"
contains "--top sums up the rest" "$(prose explain case.trace --top 1)" "1 other line"

write_case 'alloc a 8519680 site=a.py:1:f; alloc b 32MiB site=a.py:2:f'
is "the older cuBLAS workspace is known by its size; 32 MiB alone is a tensor" \
    "$(sees '.sites[].purpose')" "tensor cuBLAS workspace"
purposes='[.sites[] | select(.purpose != "tensor") | [.purpose, .bytes]]'
is "the one of an H200" "$(shows streams-prefetch "$purposes")" "[[\"cuBLAS workspace\",$((32 * MIB))]]"
is "cuDNN's, in a recurrent layer" "$(shows gru-grad "$purposes | map(.[0])")" \
    '["cuDNN workspace","cuDNN reserve space"]'

# Growth
trend='.gpus[0].growth | [.steps, .tensors, .cache, .site.line, .live_per_step]'
step='alloc x 100MiB site=a.py:1:f; free x'
write_case "repeat 20; $step; end"
is "a steady loop" "$(query "$trend" explain case.trace)" '[20,"steady","steady",null,0]'
write_case "repeat 20; $step; alloc _ 512 site=a.py:7:f; end"
is "a leak, however small, with its line" "$(query "$trend" explain case.trace)" \
    '[20,"leaking","steady",7,512]'
write_case 'repeat 20 as i; alloc x 100MiB+{i}*2MiB site=a.py:1:f; free x; end'
is "a cache that every step misses" "$(query "$trend" explain case.trace)" \
    '[20,"steady","fragmenting",null,0]'
is "also where a full card hides its growth" \
    "$(query .gpus[0].growth.cache explain case.trace --capacity 500MiB)" fragmenting
write_case "repeat 3 as i; alloc x 90MiB+{i}*2MiB site=a.py:1:f; free x; end; repeat 17; $step; end"
is "one that warms up" "$(query "$trend" explain case.trace)" '[20,"steady","warming-up",null,0]'
write_case "$step"
is "no loop, no verdict" "$(query .gpus[0].growth explain case.trace)" null

is "the steps of a real training run" "$(shows llama-varlen '.growth | [.steps, .tensors]')" '[14,"steady"]'
is "alternating-keep: harmless by default" "$(shows alternating-keep .growth.cache)" steady
for option in expandable_segments:True max_split_size_mb:128; do
    is "and with $option" "$(shows alternating-keep .growth.cache -p torch,$option)" steady
done
is "the pair grows, as predicted" \
    "$(shows alternating-keep .growth.cache -p torch,expandable_segments:True,max_split_size_mb:128)" fragmenting
contains "and as recorded, in the conclusion" \
    "$(vramsim explain "$TRACES/alternating-keep.expandable-split128.pickle.zst" | sed 3q | tr '\n' ' ')" \
    "fragmenting: it is still outgrowing"

# 3,900 MiB are live when 300 more are refused.
full=$TRACES/really-full.cap4096.pickle.zst
contains "a request that a given capacity grants is said to be granted" \
    "$(prose explain "$full" --capacity 8GiB)" "would be granted in the capacity of 8,192 MiB"
lacks "with no call to give one" "$(prose explain "$full" --capacity 8GiB)" "give it as --capacity"
write_case 'allocator torch; segment 0x10000000 20MiB; live a 12MiB address=0x10000000 block=12MiB'
contains "a state alone is shown as recorded" "$(prose explain case.trace)" "shown as recorded"
lacks "and not said to be reproduced" "$(prose explain case.trace)" "address for address"
write_case 'alloc a 100MiB'
contains "a first request fails on its own" "$(prose explain case.trace --capacity 50MiB)" \
    "No tensor is live, so all that is needed is 100 MiB"

# Two half-used pages stay, so with the 20 MiB of cache gone the request would still take 108 MiB.
write_case 'alloc a 3MiB; alloc gap 2MiB; alloc b 3MiB; free gap; alloc c 20MiB; free c; alloc d 100MiB'
is "a cache that would not have made room is not the cause" \
    "$(sees .verdict -p paged --limit 107MiB)" fragmented

finish
