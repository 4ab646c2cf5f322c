#!/usr/bin/env bash
# The cause of a pasted out-of-memory error, and advice that can be followed where it was printed.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# error REQUEST FREE ALLOCATED CACHED [CLAUSES], in GiB on a card of 40
error() {
    echo "CUDA out of memory. Tried to allocate $1 GiB. GPU 0 has a total capacity of 40.00 GiB of" \
        "which $2 GiB is free. ${5-}Of the allocated memory $3 GiB is allocated by PyTorch, and $4" \
        "GiB is reserved by PyTorch but unallocated."
}
own() {
    echo "Including non-PyTorch memory, this process has $1 GiB memory in use. "
}
other() {
    echo "Process 77 has $1 GiB memory in use. "
}
async() {
    printf '%s\n' "Allocation on device 0 would exceed allowed memory. (out of memory)" \
        "Currently allocated : $1 GiB" "Requested : 2.00 GiB" "Device limit : 40.00 GiB" \
        "Free (according to CUDA): 0 bytes"
}
stats() {
    echo "{'allocated_bytes.all.current': $1, 'inactive_split_bytes.all.current': $((1000 - $1))," \
        "'num_ooms': $2, 'reserved_bytes.all.current': 1000}"
}
screen() {
    vramsim explain - <<<"$1" | tr '\n' ' '
}

# cause CAUSE ACTION TEXT: the action is in the opening, which is three lines at most.
cause() {
    local opening
    opening=$(vramsim explain - <<<"$3" | sed '/^$/,$d')
    is "$1: the cause" "$(query '.gpus[0].message.cause' explain - <<<"$3")" "$1"
    contains "$1: $2" "$(head -3 <<<"$opening" | tr '\n' ' ')" "$2"
    also succeeds "$1: the opening is short" test "$(wc -l <<<"$opening")" -le 3
}

cause one-request "Check the shapes" "$(error 41.00 30.00 9.00 0.25)"
cause one-request "an exabyte or more" "CUDA out of memory. Tried to allocate more than 1EB memory."
cause limit "only 10,240 MiB" "$(error 2.00 30.00 9.00 0.25 "10.00 GiB allowed; ")"
cause limit "Raise per_process_memory_fraction" "CUDA out of memory. Allocation was preemptively
rejected because it would exceed per_process_memory_fraction limit. Requested size: 2.00 GiB"
cause limit "expandable_segments_reserve" "$(error 6.00 30.00 9.00 0.25) This allocation exceeds
the expandable-segment reserve of 4.00 GiB for this stream"
cause refused "a cap on the process" "$(error 2.00 30.00 9.00 0.25 "40.00 GiB allowed; ")"
cause refused "page file" "$(error 2.00 30.00 9.00 0.25 "$(own 17179869184.00)")"
cause other-process "hold 29,696 MiB" "$(error 2.00 1.00 9.00 0.25 "$(other 29.00)$(own 10.00)")"
cause outside "holds 30,464 MiB" "$(error 2.00 1.00 9.00 0.25 "$(own 39.00)")"
cause elsewhere "See with nvidia-smi" "$(error 2.00 1.00 9.00 0.25 "$(own 10.00)")"
cause elsewhere "See with rocm-smi" "$(error 2.00 1.00 9.00 0.25 | sed s/CUDA/HIP/)"
cause fragmentation "4,096 MiB unused" "$(error 2.00 1.00 34.00 4.00)"
cause full "smaller batch" "$(error 2.00 1.00 34.25 3.75)"
cause full "smaller batch" "$(error 6.00 1.00 34.00 4.00)"
cause full "while loading" "  File \"/env/site-packages/torch/serialization.py\", line 9, in load
$(error 2.00 1.00 38.00 0.25)"
cause full "capture fewer graphs" "$(error 2.00 1.00 38.00 0.25 |
    sed 's/, and/, with 9.00 GiB allocated in private pools (e.g., CUDA Graphs), and/')"
cause limit "lies idle" "$(error 2.00 30.00 9.00 0.25 "10.00 GiB allowed; " |
    sed 's/, and/, with 3.00 GiB allocated in private pools (e.g., CUDA Graphs), and/')"
cause full "smaller batch" "$(async 35.00)"
cause unknown "does not say what holds the rest" "$(async 20.00)"
cause unknown "cut off" "CUDA out of memory. Tried to allocate 20.00 MiB. GPU "
cause fragmentation "most likely" "$(stats 500 1)"
cause unknown "do not tell why" "$(stats 700 1)"
cause unknown "no out-of-memory error" "$(stats 500 0)"

contains "what is missing at the least" "$(screen "$(error 6.00 1.00 34.00 4.00)")" "1,024 MiB short"

conf() {
    query '.gpus[0].message.conf' explain - <<<"$1"
}
linux=$(error 2.00 1.00 30.00 8.00 "$(own 39.00)")
bare=$(error 2.00 1.00 30.00 8.00)
old="CUDA out of memory. Tried to allocate 2.00 GiB (GPU 0; 40.00 GiB total capacity; 30.00 GiB \
already allocated; 1.00 GiB free; 38.00 GiB reserved in total by PyTorch)"
contains "Linux expands" "$(screen "$linux")" "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
is "within a limit too" "$(conf "$(error 2.00 20.00 6.00 3.00 "$(own 9.50)10.00 GiB allowed; ")")" \
    expandable_segments:True
is "where a small cache covers the shortfall: 7.75 + 2 fit in 10" \
    "$(conf "$(error 2.00 20.00 7.75 0.50 "$(own 8.75)10.00 GiB allowed; ")")" expandable_segments:True
is "but not where it cannot: 8.25 + 2 do not" \
    "$(conf "$(error 2.00 20.00 8.25 0.50 "$(own 9.25)10.00 GiB allowed; ")")" null
windows=$(screen 'File "C:\job\train.py", line 1, in main'$'\n'"$bare")
contains "Windows gets cmd's line" "$windows" 'set "PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:128"'
for unwanted in export expandable_segments "vramsim record"; do
    lacks "Windows gets no $unwanted" "$windows" "$unwanted"
    lacks "an unknown system gets no $unwanted" "$(screen "$bare")" "$unwanted"
done
contains "ROCm has its own variable" "$(screen "${linux/CUDA/HIP}")" \
    "export PYTORCH_HIP_ALLOC_CONF=max_split_size_mb:128"
is "XPU gets no setting" "$(conf "${bare/CUDA/XPU}")" null
is "nor does PyTorch before 1.10" "$(conf "$old")" null
is "1.10 to 2.0 cannot expand" "$(conf "File \"/a.py\", line 1, in f"$'\n'"$old If reserved memory is >>")" \
    max_split_size_mb:128
is "what is on is not advised" "$(conf "$linux expandable_segments is enabled. If instead")" null
deployed="The allocator is vramsim's policy paged, which PyTorch's settings do not tune."
is "nor is a setting under deploy" "$(conf "$linux $deployed")" null
contains "which the text says" "$(screen "$linux $deployed")" "no setting applies"
lacks "nor is one hinted at" "$(screen "$(error 2.00 0.50 37.00 2.00) $deployed")" "A setting"

many=$(for rank in {0..63}; do echo "[rank$rank]: $linux"; done)
is "64 ranks are all listed" "$(query '.gpus | length' explain - <<<"$many")" 64
is "and explained once" "$(screen "$many" | grep -o 'because of fragmentation' | wc -l)" 1

finish
