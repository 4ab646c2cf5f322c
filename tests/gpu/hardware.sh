#!/usr/bin/env bash
# The same checks as on the virtual driver, and the recorders on real programs. It needs an idle GPU.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

gpu=$(query '.profiles[0].gpu' calibrate 2>/dev/null)
[[ -n $gpu && $gpu != *virtual* ]] || skip_all "no NVIDIA GPU"
[[ -z $SANITIZER_FLAGS ]] || skip_all "the driver does not run under sanitizers"
unset RANK OMPI_COMM_WORLD_RANK PMI_RANK PYTORCH_CUDA_ALLOC_CONF PYTORCH_ALLOC_CONF
export PYTHONDONTWRITEBYTECODE=1
# shellcheck source=tests/gpu/any_driver.sh
. "$SOURCE_DIR/tests/gpu/any_driver.sh"

# Two million driver calls take over a minute, so the signal finds the run under way on any card.
check_signal() {
    printf '%s\n' 'repeat 1000000' 'alloc a 4MiB' 'free a' end >long.trace
    "$VRAMSIM" replay long.trace -p cuda-malloc --device cuda --touch --capacity 2GiB --no-db \
        >/dev/null &
    sleep 2
    kill -s TERM $!
    wait $!
    is "a run that fills the card dies of SIGTERM, and leaves nothing on it" \
        "$? $(query '.profiles[0].context_overhead' calibrate)" "143 $(jq .context_overhead card.json)"
}

check_cupti() {
    nvcc -O2 -o mesh "$SOURCE_DIR/tools/gpu/mesh.cu" -lcuda
    for source in malloc pool pages; do
        counted=$(vramsim record --cupti -o mesh.trace ./mesh $source 2>/dev/null |
            jq -c '[.allocations, .peak_bytes]')
        is "CUPTI sees what a program counted itself ($source)" \
            "$(query '.runs[0] | [.device_allocs, .peak_requested]' replay mesh.trace -p cuda-malloc)" \
            "$counted"
    done
    nvcc -o ways "$SOURCE_DIR/tests/gpu/pools_and_graphs.cu"
    vramsim record --cupti -o ways.trace ./ways pools 2>/dev/null
    is "a pool of host memory is not the GPU's" "$(awk '$1 == "alloc" { print $3 }' ways.trace | xargs)" \
        "500 1000 2000"
    for way in capture node; do
        exits "a graph's allocation by $way is said to be missing" 0 "CUDA graphs" \
            vramsim record --cupti -o ways.trace ./ways $way
    done
    lacks "another node is not" "$(vramsim record --cupti -o ways.trace ./ways empty 2>&1)" graphs
}

check_pytorch() {
    cat >hungry.py <<'END'
import torch
torch.cuda.set_per_process_memory_fraction(0.02)
torch.empty(1 << 28, dtype=torch.uint8, device="cuda")
torch.cuda.empty_cache()
torch.cuda.empty_cache()
kept = []
while True:
    kept.append(torch.empty(100 << 20, dtype=torch.uint8, device="cuda"))
END
    exits "PyTorch's out-of-memory error is recorded, and passed on" 1 "an out-of-memory error for" \
        vramsim record -o hungry.pickle python3 hungry.py
    is "it replays exactly, under the memory fraction" \
        "$(query '.runs[0] | [.fidelity, .status, .limit]' replay hungry.pickle -p recorded)" \
        "[\"exact\",\"oom\",$(($(jq .total_memory card.json) / 50))]"
    is "with both empty_cache calls" "$(vramsim convert hungry.pickle - | grep -c ^empty_cache)" 2

    local own_history=(python3 "$SOURCE_DIR/tests/gpu/own_history.py")
    is "the program sees the history that it would see alone" \
        "$(vramsim record -o shared.pickle "${own_history[@]}" 2>/dev/null)" "$("${own_history[@]}")"

    cat >checkpointed.py <<'END'
import torch
from torch.utils.checkpoint import checkpoint
layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True).cuda()
for _ in range(3):
    with torch.autocast("cuda", torch.bfloat16):
        output = checkpoint(layer, torch.rand(8, 128, 256, device="cuda"), use_reentrant=False)
    output.float().sum().backward()
END
    succeeds "activation checkpointing runs" vramsim record -o checkpointed.pickle python3 checkpointed.py
    is "and replays exactly" "$(query '.runs[0].fidelity' replay checkpointed.pickle -p recorded)" exact

    cat >worker.py <<'END'
import os, torch
torch.empty((20 + 20 * int(os.environ["RANK"])) << 20, dtype=torch.uint8, device="cuda:0")
END
    vramsim record -o job.pickle python3 -m torch.distributed.run --nproc-per-node 2 \
        --master-addr 127.0.0.1 worker.py 2>/dev/null
    is "under torchrun each process has its file" \
        "$(for rank in 0 1; do query '.gpus[0].peak_reserved' info job-rank$rank.pickle; done | xargs)" \
        "$((20 * MIB)) $((40 * MIB))"
}

check_signal
if [[ $WITH_CUDA == yes ]] && command -v nvcc >/dev/null; then
    check_cupti
else
    skip "CUPTI" "no CUDA Toolkit"
fi
if python3 -c 'import torch; assert torch.cuda.is_available()' 2>/dev/null; then
    check_pytorch
else
    skip "PyTorch" "no PyTorch with CUDA"
fi

finish
