#!/usr/bin/env bash
# What-ifs on two recordings, against memory_stats() of the same jobs when really changed so, on an
# H200 with PyTorch 2.11. For shard:8 the process group was a fake one, which moves no data.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

while read -r job edit requested reserved; do
    is "$job, $edit: both peaks are within 1%, and the real one is in the range" "$(
        query ".runs[0] | [(.peak_requested / $requested, .peak_reserved / $reserved | . - 1 |
            fabs < 0.01), (.peak_reserved_range | .[0] <= $reserved and $reserved <= .[1])]" \
            replay "$TRACES/programs/$job.pickle.zst" -p recorded --what-if "$edit"
    )" '[true,true,true]'
done <<'END'
llama-wide recompute 10238996740 10567548928
llama-wide fused-optimizer 8208814644 8831107072
llama-wide shard:8 3337442680 4984930304
resnet101 recompute 2294701656 2969567232
resnet101 fused-optimizer 4871221040 5423235072
resnet101 shard:8 4447388484 5297405952
END

exits "a compiled model hides its layers" 2 "without torch.compile" \
    vramsim replay "$TRACES/programs/graph-trees.pickle.zst" --what-if recompute
vramsim convert "$TRACES/programs/llama-wide.pickle.zst" sharded.vst --what-if shard:8 >/dev/null 2>&1
exits "a model is sharded only once" 2 "sharded already" \
    vramsim replay sharded.vst --what-if shard:2

finish
