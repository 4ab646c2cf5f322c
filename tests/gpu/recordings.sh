#!/usr/bin/env bash
# Real CUPTI recordings, against what the recorded programs counted themselves.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

while read -r source allocations frees total peak final; do
    trace=$TRACES/cupti/mesh-$source.trace.zst
    is "$source: every request is there" \
        "$(query '.runs[0] | [.device_allocs, .device_frees, .final_allocated]' replay "$trace" \
            -p cuda-malloc)" "[$allocations,$frees,$final]"
    not_of_binary is "$source: with its size" \
        "$(zstd -dc "$trace" | awk '$1 == "alloc" { sum += $3 } END { printf "%.0f", sum }')" "$total"
    is "$source: every policy serves the program's peak" \
        "$(query '[.runs[] | select(.status == "ok" and .peak_reserved >= .peak_requested)
            | .peak_requested] | [length, unique[]]' replay "$trace" --check -p recorded -p torch \
            -p torch,expandable_segments:True -p cuda-async -p bfc -p rmm-pool)" "[6,$peak]"
done < <(tail -n +2 "$TRACES/cupti/counted.tsv")

for source in malloc pages; do
    exits "$source: the recorded addresses are reproduced" 0 "480 of 480" \
        vramsim validate "$TRACES/cupti/mesh-$source.trace.zst"
done
is "a pool keeps its two streams and CUDA's default threshold, and is only estimated" \
    "$(zstd -dc "$TRACES/cupti/mesh-pool.trace.zst" | grep -oP '^alloc .* stream=\K\S+' | sort -u |
        wc -l) $(query '.runs[0] | [.allocator, .fidelity]' replay \
        "$TRACES/cupti/mesh-pool.trace.zst" -p recorded)" \
    '2 ["cuda-async,release_threshold:0","estimate"]'
is "CuPy's requests are all there once its pool is off" \
    "$(query '.gpus[0].allocations' info "$TRACES/cupti/cupy-uncached.trace.zst")" 196

notes() {
    query tostring info "$TRACES/cupti/$1.trace.zst"
}
contains "PyTorch's cache is noticed" "$(notes torch-cached)" PYTORCH_NO_CUDA_MEMORY_CACHING=1
contains "so is CuPy's" "$(notes cupy-cached)" "set_allocator(None)"
contains "and XLA's" "$(notes jax-cached)" XLA_PYTHON_CLIENT_ALLOCATOR=platform
for name in cupy-uncached jax-uncached mesh-malloc mesh-pages; do
    lacks "$name is not taken for a cache" "$(notes $name)" "caching allocator"
done

finish
