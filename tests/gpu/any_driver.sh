# shellcheck shell=bash
# What must hold on any driver, virtual or real, that has 16 GiB free. Sourced after tap.sh.
# The figures of growing-batch and streams-prefetch are PyTorch's own, from traces/counters.tsv.

growing=$TRACES/growing-batch.pickle.zst
streams=$TRACES/streams-prefetch.pickle.zst
printf 'alloc %s 2MiB\n' a b c d >four.trace
printf '%s\n' 'alloc a 3MiB' 'alloc b 1001' 'alloc c 700KiB' 'free a' 'alloc d 21MiB' >mixed.trace
# shellcheck disable=SC2086 # CC can be several words
$CC -w -shared -fPIC -I"$SOURCE_DIR/src/include" "$SOURCE_DIR/tests/policies/faulty_plugin.c" \
    -o faulty.so

# on_gpu FILTER COMMAND ARGUMENT...
on_gpu() {
    query "$@" --device cuda
}

check_replay() {
    is "the driver's own figure is the pages held: 22 MiB, and one page for the small blocks" \
        "$(on_gpu '.runs[0] | [.device, .peak_reserved, .measured.driver_peak_used_bytes]' \
            replay mixed.trace -p cuda-malloc)" "[\"cuda\",$((24 * MIB)),$((24 * MIB))]"
    is "frees that wait for events, with segments and with maps" \
        "$(on_gpu '[.runs[] | .peak_reserved, .measured.touched_blocks]' replay "$streams" \
            -p torch -p torch,expandable_segments:True --touch --check)" \
        "[2982150144,722,1847590912,722]"
    is "the driver's pool grows by 32 MiB" \
        "$(on_gpu '.runs[0] | [.peak_reserved, .measured.driver_peak_used_bytes]' \
            replay mixed.trace -p cuda-async --touch)" "[$((32 * MIB)),$((32 * MIB))]"
    is "a run names its GPU, and its times are in order" \
        "$(on_gpu '.runs[0] | .driver_us > 0 and (.measured | .gpu_name != "" and
            (.driver_version | test("CUDA")) and .context_overhead_bytes > 0 and
            0 < .latency_median_ns and .latency_median_ns <= .latency_p99_ns and
            .latency_p99_ns <= .latency_worst_ns)' replay "$streams" -p torch)" true

    vramsim replay four.trace -p torch --db runs.db >/dev/null
    vramsim replay four.trace -p torch --db runs.db --device cuda:0 >/dev/null
    is "it is stored beside the simulated run, with its measurements" \
        "$(vramsim runs --db runs.db --format json | jq -c '[.runs[].device] | sort')" \
        '["cuda:0","sim"]'
}

check_full_card() {
    is "on a full card the driver refuses just where it refused PyTorch" \
        "$(on_gpu '.runs[0] | [.status, .peak_reserved, .device_frees, .retries]' \
            replay "$growing" -p torch --capacity 4929486848)" '["ok",4924112896,119,8]'
    is "exactly the capacity is left" \
        "$(on_gpu '.runs[0] | [.status, .oom.event]' replay four.trace -p cuda-malloc \
            --capacity 6MiB)" '["oom",3]'
    echo 'alloc a 100TiB' >huge.trace
    exits "a trace that cannot fit is refused before it starts" 3 "the trace needs at least" \
        vramsim replay huge.trace -p torch --device cuda --no-db
    exits "so is a capacity above the card's" 3 "asked for" \
        vramsim replay four.trace -p torch --device cuda --no-db --capacity 100TiB
}

check_validate() {
    is "validate agrees, and checks every placement" \
        "$(on_gpu '[.checks[] | [.passed, .matched, .real.peak_reserved]]' validate "$streams" \
            -p torch -p torch,expandable_segments:True --touch)" \
        "[[true,722,2982150144],[true,722,1847590912]]"
    exits "--touch finds blocks that overlap" 1 "blocks overlap on the GPU: request 1" \
        vramsim validate four.trace -p ./faulty.so,fault:overlaps --device cuda --touch
    exits "and writes nowhere but in the policy's memory" 1 "outside the memory that it holds" \
        vramsim validate four.trace -p ./faulty.so,fault:overruns --device cuda --touch
    is "a policy that fails leaves nothing on the card" \
        "$(on_gpu '[.runs[].measured.context_overhead_bytes] | [length, max - min]' replay \
            four.trace -p torch -p ./faulty.so,fault:gives-up -p bfc --capacity 1GiB 2>/dev/null)" \
        "[2,0]"
    exits "a GPU that is not there" 3 "there is no GPU cuda:99" \
        vramsim validate four.trace --device cuda:99
}

check_calibrate() {
    exits "calibrate writes a profile" 0 "Wrote card.json" vramsim calibrate -o card.json
    is "with pages of 2 MiB, a context, and a price for every call" \
        "$(jq -c '[.granularity, .context_overhead > 0, (.costs | length),
            all(.costs[]; .fixed_ns + .per_gib_ns > 0)]' card.json)" "[$((2 * MIB)),true,7,true]"
    jq '.costs.allocate = {fixed_ns: 1000000, per_gib_ns: 512000}' card.json >slow.json
    is "the simulator prices calls by it: four of 1 ms and 1 us" \
        "$(query '.runs[0].driver_us' replay four.trace -p cuda-malloc --profile slow.json)" 4004
}

check_replay
check_full_card
check_validate
check_calibrate
