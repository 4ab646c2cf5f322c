#!/usr/bin/env bash
# Libraries for CUDAPluggableAllocator as policies: what they give, and how their faults are told.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

# compile LIBRARY FLAG...
compile() {
    $CC -shared -fPIC -o "$1" -I "$SOURCE_DIR/tools/virtual-driver/include" \
        "$SOURCE_DIR/tests/binaries/sample_allocators.c" -Wl,-z,lazy "${@:2}" || exit
}

# sample ALLOCATOR [RELEASER [LIBRARY]]
sample() {
    echo "pluggable,lib:${3:-sample.so},alloc:$1_alloc,free:${2:-direct}_free"
}

replay() {
    vramsim replay small.trace --no-db "$@"
}

compile sample.so
cat >small.trace <<'END'
alloc a 3MiB
alloc b 5MiB stream=7
free a
alloc c 2MiB
free b pending=0
complete b
free c
END

figures='.runs[0] | [.status, .peak_requested, .peak_reserved, .device_allocs, .device_frees, .syncs]'
want="[\"ok\",$((8 * MIB)),$((10 * MIB)),3,3,3]"
is "cudaMalloc for each request costs whole pages" \
    "$(query "$figures" replay small.trace -p "$(sample direct)" --check)" "$want"
is "and places every block as the bundled cuda-malloc does" \
    "$(query '[.runs[].digest] | unique | length' replay small.trace -p cuda-malloc \
        -p "$(sample direct)")" 1
is "pages mapped one by one count as one map, and a wait with its unmap as one sync" \
    "$(query "$figures" replay small.trace -p "$(sample paged paged)" --check)" "$want"
for allocator in direct paged; do
    is "$allocator: a null pointer is an out-of-memory error" \
        "$(query '.runs[0] | [.status, .oom.event]' replay small.trace --capacity 8MiB \
            -p "$(sample $allocator $allocator)")" '["oom",1]'
done

compile linked.so -Wl,--no-as-needed "$BUILD_DIR/tools/virtual-driver/libcudart.so.12"
is "a library that is linked to the runtime needs no CUDA installed" \
    "$(query "$figures" replay small.trace -p "$(sample direct direct linked.so)")" "$want"
if [[ $(uname -m) == x86_64 ]]; then
    compile static.so -DBUILT_IN_RUNTIME
    is "a runtime that is built in is redirected" \
        "$(query "$figures" replay small.trace -p "$(sample direct direct static.so)")" "$want"
else
    skip "a runtime that is built in is redirected" "x86-64 only"
fi

exits "a crash names its signal and request" 1 "crashed (Aborted) at allocation 2: giving up" \
    replay -p "$(sample crashing)"
exits "a hang is ended" 1 "hung for 1 s" replay -p "$(sample hanging),timeout:1"
exits "so is a quiet exit" 1 "stopped with status 0" replay -p "$(sample exiting)"
exits "a call that is not simulated is named" 1 "does not simulate cudaMallocManaged" \
    replay -p "$(sample managed)"
exits "so is one that the driver has never heard of" 1 cudaCallFromTheFuture \
    replay -p "$(sample futuristic)"
exits "a bad driver call is named" 1 "free an address that is not allocated" \
    replay -p "$(sample direct double)"
exits "overlapping blocks are seen" 1 overlap replay -p "$(sample overlapping)"

printf 'alloc a 2MiB\nfree a\nalloc b 2MiB stream=7\n' >streams.trace
exits "so is a block that changes streams without a wait" 1 "went to stream 0x7 while stream 0 " \
    vramsim replay streams.trace --no-db -p "$(sample overlapping idle)"
succeeds "but not after a wait for an event" \
    vramsim replay streams.trace --no-db -p "$(sample waiting idle)"

vramsim replay small.trace --db kept.db -p "$(sample crashing)" -p "$(sample direct)" -p torch \
    >/dev/null 2>&1
is "the other runs are kept" "$(sqlite3 kept.db 'SELECT count(*) FROM runs')" 2

exits "a missing library" 2 "cannot open the library 'absent.so'" \
    replay -p "$(sample direct direct absent.so)"
exits "a file that is no library" 2 "cannot load the allocator" \
    replay -p "$(sample direct direct small.trace)"
exits "a missing function" 2 "exports no 'absent_alloc'" replay -p "$(sample absent)"
exits "a missing option" 2 alloc replay -p pluggable,lib:sample.so

finish
