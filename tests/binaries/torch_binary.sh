#!/usr/bin/env bash
# PyTorch's own allocator as a policy. VRAMSIM_TEST_TORCH names the folder of a PyTorch 2.11 for the
# tests that need one.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"
export VRAMSIM_CACHE=$PWD/cache

replay() {
    vramsim replay small.trace --no-db "$@"
}

fetch() {
    "$SOURCE_DIR/tools/vramsim-fetch-torch" "$@"
}

cat >small.trace <<'END'
alloc a 19MiB
alloc b 100
free a pending=7
alloc c 12MiB
complete a
alloc d 6MiB
END

mkdir -p cpu/lib headless/lib
touch cpu/lib/libc10.so headless/lib/libc10{,_cuda}.so
exits "the folder is required" 2 "needs the option 'dir'" replay -p torch-binary
exits "an install without CUDA" 2 "built for CUDA" replay -p torch-binary,dir:cpu
exits "an install without headers" 3 "no c10 headers" replay -p torch-binary,dir:headless
CXX=no-such-compiler exits "no compiler" 3 "no-such-compiler is missing" \
    replay -p torch-binary,dir:headless
exits "a bad timeout" 2 "timeout must be" replay -p torch-binary,dir:cpu,timeout:0

not_of_binary exits "fetching wants a full version" 2 "not a full version" fetch ../2.11
mkdir -p cache/torch/2.11.0
not_of_binary is "a release in the cache is not fetched again" "$(fetch 2.11.0)" "$PWD/cache/torch/2.11.0"

if [[ -z ${VRAMSIM_TEST_TORCH-} ]]; then
    skip "replays through a real install" "VRAMSIM_TEST_TORCH is not set"
    finish
    exit
fi

binary=torch-binary,dir:$VRAMSIM_TEST_TORCH
figures='.runs[0] | [.peak_allocated, .peak_reserved, .device_allocs]'
is "19 MiB takes a whole segment, which is reused once its free completes" \
    "$(query "$figures" replay small.trace -p "$binary" --check)" \
    "[$((20 * MIB + 512)),$((34 * MIB)),3]"
is "options reach the allocator" \
    "$(query "$figures" replay small.trace -p "$binary,expandable_segments:True")" \
    "[$((19 * MIB + 512)),$((42 * MIB)),3]"
is "the user's own settings do not" \
    "$(PYTORCH_ALLOC_CONF=expandable_segments:True query "$figures" replay small.trace -p "$binary")" \
    "[$((20 * MIB + 512)),$((34 * MIB)),3]"
CXX=no-such-compiler succeeds "the bridge is compiled once" replay -p "$binary"
exits "PyTorch judges its options" 2 no_such_option replay -p "$binary,no_such_option:1"
exits "the asynchronous pool is not simulated" 1 "does not simulate" \
    replay -p "$binary,backend:cudaMallocAsync"
exits "a limit cannot be the whole card" 2 "must be below 1" \
    replay -p "$binary" --total-memory 1GiB --limit 1GiB
is "two runs print the same" "$(query . replay small.trace -p "$binary")" \
    "$(query . replay small.trace -p "$binary")"
contains "its loop is timed on request" "$(query . replay small.trace -p "$binary,timed:True")" \
    replay_loop_ns

finish
