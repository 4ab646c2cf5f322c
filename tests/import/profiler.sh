#!/usr/bin/env bash
# Traces of torch.profiler.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
sample=$SOURCE_DIR/tests/import/samples/profiler.json

as_text() {
    vramsim convert "$1" - --to text
}

# Makes a trace of lines "TIME ADDRESS BYTES ALLOCATED RESERVED [NAME]", in MiB.
profile() {
    jq -Rn '{traceEvents: [inputs | split(" ") | (.[1:5] | map(tonumber * 1048576)) as $n |
        {name: (.[5] // "[memory]"), ph: "i", ts: (.[0] | tonumber), args: {"Device Type": 1,
         "Device Id": 0, Addr: ($n[0] + 1099511627776), Bytes: $n[1], "Total Allocated": $n[2],
         "Total Reserved": $n[3]}}]}'
}

recorded() {
    query ".runs[0] | $1" replay "${2:--}" -p recorded
}

is "host events are left out, and the rest is sorted" \
    "$(query '.gpus | map([.allocations, .complete, .initial_reserved, .peak_reserved])' \
        info "$sample")" "[[3,false,$((100 * MIB)),$((300 * MIB))]]"
# 50 MiB were live; then 8 MiB, 512 B and 200 MiB came, and 3 MiB went.
is "a late start is rebuilt to match both totals" \
    "$(recorded '[.peak_reserved, .peak_allocated]' "$sample")" \
    "[$((300 * MIB)),$((255 * MIB + 512))]"
is "and puts each block where it was" \
    "$(query '.checks[0] | [.allocations, .matched]' validate "$sample")" "[3,3]"

clean=$(as_text "$sample")
contains "steps become marks" "$clean" 'mark "ProfilerStep#3"'
contains "the card is known" "$clean" "fact total-memory 16GiB"
lacks "an NVIDIA card names no platform" "$clean" platform
rocm=$(sed 's/Type": 1/Type": 6/' "$sample" | as_text -)
is "ROCm reads as CUDA does" "$(grep -vx 'platform rocm' <<<"$rocm")" "$clean"
contains "its device type shows the platform" "$rocm" "platform rocm"
contains "so does the card's name" \
    "$(jq '.deviceProperties[].name = "AMD Instinct MI300X"' "$sample" | as_text -)" "platform rocm"
sed 's/Type": 1/Type": 20/' "$sample" >plugin.json
ascend=$(jq '.traceEvents += [{name: "aclnnMatmul"}]' plugin.json | as_text -)
is "an Ascend NPU keeps its figures" "$(grep -vx 'platform ascend' <<<"$ascend")" "$clean"
contains "its operators show the platform" "$ascend" "platform ascend"
contains "so does its name" \
    "$(jq '.deviceProperties[].name = "Ascend910B"' plugin.json | as_text -)" "platform ascend"
exits "another extension's device is refused" 2 "none on a CUDA or ROCm GPU" vramsim info plugin.json
is "keys can come in any order" \
    "$(jq '{traceEvents, environment, deviceProperties}' "$sample" | as_text -)" "$clean"
is "a bare list of events is read" \
    "$(jq .traceEvents "$sample" | query '.gpus[0].allocations' info -)" 3

vramsim replay "$sample" --db runs.db >table.txt 2>&1
vramsim convert "$sample" whole.vst 2>/dev/null
kept=$(cat table.txt - <<<"$clean" && tail -c +10 whole.vst | zstd -dq | tr -d '\0' &&
    sqlite3 runs.db .dump)
lacks "the environment is not kept" "$kept" hunter2
lacks "nor are the names of other events" "$kept" secret_model

is "a trace from an empty allocator is exact" "$(profile <<'END' | recorded '[.fidelity, .device_allocs]'
1 0 4 4 20
2 4 6 10 20
3 64 30 40 50
4 0 -4 36 50
END
)" '["exact",2]'

for case in 0:true 5:false; do
    is "a trace that starts at step ${case%:*} has complete: ${case#*:}" \
        "$(profile <<<"1 0 0 0 0 ProfilerStep#${case%:*}"$'\n2 0 4 4 20' | query '.gpus[0].complete' info -)" \
        "${case#*:}"
done

is "equal times are ordered by the running total" "$(profile <<'END' | recorded .peak_allocated
1 0 12 12 12
2 0 12 12 12
2 0 -12 0 12
END
)" $((12 * MIB))

is "a release hidden by growth is found" "$(profile <<'END' | recorded '[.fidelity, .device_frees]'
1 0 12 12 12
2 0 -12 0 12
3 64 30 30 30
END
)" '["exact",1]'

profile >full.json <<'END'
1 0 40 40 40
2 64 30 70 70
3 64 -30 40 70
4 0 50 40 40 [OutOfMemory]
END
is "an out-of-memory error comes back" "$(recorded '[.status, .retries]' full.json)" '["oom",1]'
lacks "and its flush is no empty_cache" "$(as_text full.json)" empty_cache

contains "growth by pages means expandable segments" "$(profile <<'END' | as_text -
1 0 12 12 20
2 12 30 42 60
END
)" "settings expandable_segments:True"

jq '.traceEvents[].args |= if . then {"Device Type", "Device Id", Bytes} else . end' "$sample" >2021.json
is "without addresses, frees go by size" \
    "$(query '.runs[0] | [.peak_requested, .final_allocated, .fidelity]' replay 2021.json -p torch)" \
    "[$((208 * MIB + 512)),512,\"estimate\"]"

exits "a trace with no memory events says how to get them" 2 "profile_memory=True" \
    vramsim info - <<<'{"traceEvents": [{"ph": "X", "name": "aten::add"}]}'
exits "one of JAX is named" 2 "JAX's" \
    vramsim info - <<<'{"traceEvents": [{"ph": "M", "args": {"name": "/host:CPU"}}]}'
exits "one of the host alone says so" 2 "none on a CUDA or ROCm GPU" \
    vramsim info - < <(sed 's/Type": 1/Type": 0/' "$sample")

finish
