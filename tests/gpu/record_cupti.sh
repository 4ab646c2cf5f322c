#!/usr/bin/env bash
# `vramsim record --cupti`, with scripted_cupti.c in place of the driver and the program.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

export LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver VRAMSIM_VIRTUAL_MEMORY=1GiB
unset RANK OMPI_COMM_WORLD_RANK PMI_RANK CUDA_INJECTION64_PATH
program=$BUILD_DIR/tests/gpu/scripted-cupti

if [[ $WITH_CUDA != yes ]]; then
    exits "a build without the toolkit says so" 3 "built with the CUDA Toolkit" \
        vramsim record --cupti -o run.trace true
    finish
    exit
fi

# record OUTPUT CALL...
record() {
    printf '%s\n' "${@:2}" | vramsim record --cupti -o "$1" -- "$program"
}

# The events of a trace as the recorder wrote them, less their times.
events() {
    grep -E '^(alloc|free|fail|synchronize|empty_cache)\b' "$1" | sed -E 's/ time=[0-9]+//; s/ +$//'
}

a=0x7f0000000000 b=0x7f0004000000 c=0x7f0008000000

exits "plain allocations" 0 "wrote plain.trace: 3 allocations" record plain.trace wait-device \
    "malloc $a 3000000" "pitched $b 1000 2048" "free $a" "free 0x1234" "free 0" wait-device wait-device \
    "wait-stream 0x50" "malloc $a 100" "reset 0"
is "are recorded without stray frees and repeated waits, and a reset frees the rest" \
    "$(events plain.trace)" "alloc b1 3000000 stream=0x0 address=$a
alloc b2 2097152 stream=0x0 address=$b
free b1 stream=0x0
synchronize
alloc b3 100 stream=0x0 address=$a
free b3 stream=0x0
free b2 stream=0x0"
is "the trace names its GPU and replays exactly" \
    "$(query '.gpus[0] | [.name, .total_memory]' info plain.trace) $(query \
        '.runs[0] | [.allocator, .fidelity, .notes]' replay plain.trace -p recorded)" \
    "[\"vramsim virtual GPU\",$((1024 * MIB))] [\"cuda-malloc\",\"exact\",[]]"
also succeeds "times ascend" sort -cn <(grep -oP 'time=\K\d+' plain.trace)

record pool.trace "threshold 4096" "malloc-async $a 5000 0x50" "free-async $a 0x60" \
    "record-event 0x77 0x60" "wait-event 0x77" "malloc-async $a 600 1" "wait-stream 0x50" "trim 0" 2>/dev/null
is "pool calls keep their streams" "$(events pool.trace)" "alloc b1 5000 stream=0x50 address=$a
free b1 stream=0x60
synchronize 0x60
alloc b2 600 stream=0x0 address=$a
synchronize 0x50
empty_cache"
is "and their pool's threshold" "$(query '.runs[0].allocator' replay pool.trace -p recorded)" \
    cuda-async,release_threshold:4KiB

record pages.trace "create 1 $((2 * MIB))" "create 2 $((4 * MIB))" "create 3 $((2 * MIB))" \
    "map $a $((2 * MIB)) 1" "map $((a + 2 * MIB)) $((4 * MIB)) 2" "map $b $((2 * MIB)) 1" \
    "release 1" "release 2" "release 3" "unmap $a $((6 * MIB))" wait-device "unmap $b $((2 * MIB))" 2>/dev/null
is "created memory lives until it is released and unmapped everywhere" "$(events pages.trace)" \
    "alloc b1 2097152 stream=0x0 address=$a
alloc b2 4194304 stream=0x0 address=0x7f0000200000
alloc b3 2097152 stream=0x0
free b3 stream=0x0
free b2 stream=0x0
synchronize
free b1 stream=0x0"

record two.vst "malloc $a 100" "gpu 1" "malloc $b 200" "malloc $c 300" "free $a" 2>/dev/null
is "a free goes to the GPU of its block" \
    "$(query '[.gpus[] | [.gpu, .allocations, .final_reserved]]' info two.vst)" "[[0,1,0],[1,2,500]]"

# In cuda.h, location 1 is a device and 3 is host memory.
record places.trace "stream 0x50" "default-pool 0x70 0" "pool 0x71 1 2" "pool 0x72 3 0" "gpu 1" \
    "malloc-async $a 100 0x50" "from-pool $b 200 0x70" "from-pool $c 300 0x71" \
    "from-pool 0x1000 400 0x72" "malloc-async 0x2000 500 0" "wait-stream 0x50" "trim 0 0x71" 2>/dev/null
is "pool calls go to the GPU of their stream or pool, and host memory to none" \
    "$(awk '$1 == "gpu" { gpu = $2 } /^(alloc|synchronize|empty_cache) / {
        print $1 == "alloc" ? $3 : $1, "on", gpu }' places.trace | paste -sd,)" \
    "100 on 0,200 on 0,300 on 2,500 on 1,synchronize on 0,empty_cache on 2"

record full.trace "malloc $a $((20 * MIB))" "malloc 0 $((2048 * MIB))" 2>/dev/null
is "a refusal is replayed" \
    "$(query '.runs[0] | [.status, .oom.size]' replay full.trace -p recorded)" \
    "[\"oom\",$((2048 * MIB))]"

exits "a program that is killed leaves all its calls" 137 "wrote killed.trace: 2 allocations" \
    record killed.trace "malloc $a 100" "malloc $b 200" die
contains "and a note" "$(vramsim info killed.trace)" "had not exited normally"

# 2 KiB hold the header and about 25 records.
many=()
for ((i = 0; i < 50; i++)); do many+=("malloc $a 100" "free $a"); done
with_small_files() (
    trap '' XFSZ
    ulimit -f 2
    "$@"
)
exits "dropped records are reported" 0 "records were dropped (File too large)" \
    with_small_files record dropped.trace "${many[@]}"
is "and counted" "$(($(query '.runs[0].events' replay dropped.trace -p recorded) +
    $(grep -oP 'The last \K\d+' dropped.trace)))" 100
is "such a trace is only an estimate" \
    "$(query '.runs[0].fidelity' replay dropped.trace -p torch)" estimate

exits "managed memory is said to be missing" 0 "managed memory" \
    record gap.trace "managed $b 100" "malloc $a 100"
exits "so is a graph's" 0 "CUDA graphs" record gap.trace capture "malloc-async $a 100 0x50"
exits "captured into an existing graph" 0 "CUDA graphs" \
    record gap.trace capture-to-graph "malloc-async $a 100 0x50"
# In cuda.h, node type 10 is an allocation and 0 is a kernel.
for call in node node-with-edges; do
    exits "or added as a $call" 0 "CUDA graphs" record gap.trace "$call 10" "malloc $a 100"
    lacks "unlike a kernel's $call" "$(record gap.trace "$call 0" "malloc $a 100" 2>&1)" graphs
done
exits "PyTorch's segments are not passed off as tensors" 0 PYTORCH_NO_CUDA_MEMORY_CACHING=1 \
    record cached.trace "malloc $a $((2 * MIB))" "malloc $b $((20 * MIB))" "malloc $c $((20 * MIB))"

RANK=3 exits "a rank gets its own file" 0 "wrote job-rank3.trace" record job.trace "malloc $a 100"
exits "a program that allocates nothing" 3 "made no CUDA allocation" record none.trace wait-device
ANOTHER_PROFILER=1 exits "CUPTI is taken" 3 "another profiler" record none.trace "malloc $a 100"
CUDA_INJECTION64_PATH=other.so exits "so is the injection" 3 "other.so" record none.trace
exits "driver calls make no snapshot" 2 "choose one of those names" record none.pickle
exits "they have no stacks" 2 "cannot go with --cupti" \
    vramsim record --cupti --stacks all -o none.trace true

finish
