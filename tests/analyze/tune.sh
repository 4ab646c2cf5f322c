#!/usr/bin/env bash
# `tune` on traces worked out by hand, and against the settings of real runs.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

first='.candidates[0] | .conf, .min_capacity'
pinned='alloc a 1000MiB; free a; alloc small 16MiB; alloc b 1000MiB'

write_case "$pinned"
is "within 1% of the least, the more usual setting wins" "$(in_mib "$first" tune case.trace)" \
    "expandable_segments:True 1020"
is "the current settings come last" \
    "$(in_mib '.candidates[-1] | .current, .min_capacity' tune case.trace)" "true 2000"
is "there is one line to paste" "$(vramsim tune case.trace | grep -c 'export ')" 1
is "and it sets the variable" \
    "$(eval "$(vramsim tune case.trace | grep 'export ')" && echo "$PYTORCH_CUDA_ALLOC_CONF")" \
    expandable_segments:True
is "an option can be ruled out" "$(in_mib "$first" tune case.trace \
    --without expandable_segments,large_segment_size_mb)" "max_split_size_mb:512 1016"
is "and so can several" "$(query '[.candidates[].conf | select(test("split|expandable"))]' \
    tune case.trace --without max_split_size_mb --without expandable_segments)" '[]'
is "even one of the current ones" "$(query '.candidates[0].conf | test("max_split")' \
    tune case.trace -p torch,max_split_size_mb:512 --without max_split_size_mb)" false
exits "a mistyped one is refused" 2 "did you mean 'expandable_segments'" \
    vramsim tune case.trace --without expandable_segment
is "only options of the release are tried" \
    "$(in_mib "$first, .policy" tune case.trace -p torch@1.9)" " 2000 torch@1.9"
is "options that are not searched stay" \
    "$(query '.candidates[0].conf' tune case.trace -p torch,graph_capture_record_stream_reuse:True)" \
    "expandable_segments:True,graph_capture_record_stream_reuse:True"
is "a list of divisions is one option" "$(query '.candidates[-1].conf' tune case.trace \
    -p 'torch,roundup_power2_divisions:[256:2,>:4]')" 'roundup_power2_divisions:[256:2,>:4]'
contains "settings that are the best already stay" \
    "$(prose tune case.trace -p torch,max_split_size_mb:128)" "Nothing beats the current settings"
lacks "with no line to paste" "$(prose tune case.trace -p torch,max_split_size_mb:128)" export
is "--capacity says which fit" "$(query '[.candidates[0, -1].fits]' tune case.trace --capacity 1.5GiB)" \
    '[true,false]'
contains "with ample room nothing needs changing" "$(prose tune case.trace --capacity 4GiB)" \
    "Nothing beats the current settings in a capacity of 4,096 MiB"
is "though what needs less is still listed" \
    "$(in_mib '.candidates[].min_capacity' tune case.trace --capacity 4GiB)" "2000 1016"
contains "a capacity that nothing fits in" "$(prose tune case.trace --capacity 900MiB)" \
    "No setting fits GPU 0 in a capacity of 900 MiB"
contains "likewise a limit" "$(prose tune case.trace --limit 900MiB)" "No setting fits GPU 0 in a limit of"
is "a limit that only the current settings break" \
    "$(query '[.candidates[0, -1].fits]' tune case.trace --limit 1.5GiB)" '[true,false]'
exits "other allocators are refused" 2 "give -p torch" vramsim tune case.trace -p bfc
exits "and so are two policies" 2 "one policy" vramsim tune case.trace -p torch -p torch@2.0

write_case "allocator torch; versions 1.8 2.0; $pinned"
is "an option that the trace's release may lack is flagged" \
    "$(query '.candidates[0].needs_release' tune case.trace)" 1.10
is "unless the release was given" "$(query '.candidates[0].needs_release' tune case.trace -p torch@2.0)" \
    null

# The segment of a is old by the time that `small` would pin it, but only a collection drops it.
write_case 'alloc a 1000MiB; free a; alloc x 12MiB stream=1; alloc small 16MiB; alloc b 1000MiB'
others=(--without 'max_split_size_mb,expandable_segments')
is "garbage collection comes with its fraction" "$(query '.candidates[0].conf' tune case.trace "${others[@]}")" \
    "garbage_collection_threshold:0.6,per_process_memory_fraction:0.999"
is "or not at all, where the release has no such option" \
    "$(query '[.candidates[].conf | select(test("garbage"))]' tune case.trace -p torch@2.9 "${others[@]}")" '[]'
contains "or with the program's own" "$(prose tune case.trace -p torch@2.9 --limit 1100MiB "${others[@]}")" \
    "CONF=garbage_collection_threshold:0.8 - Garbage collection runs only under a memory fraction"

pair='select(test("expandable") and test("max_split"))'
for label in "" .expandable .expandable-split128; do
    is "alternating-keep$label: the pair is not offered" \
        "$(query "[.candidates[] | select(.current | not) | .conf | $pair] + [.candidates[0].conf | $pair]" \
            tune "$TRACES/alternating-keep$label.pickle.zst")" '[]'
done

for workload in growing-batch llama-varlen; do
    trace=$TRACES/$workload.pickle.zst
    read -r policy least < <(query '.candidates[0] | "\(.policy) \(.min_capacity)"' tune "$trace")
    real=$(awk -F'\t' -v name=$workload '$1 == name && $7 == "ok" && $3 !~ /backend/ {
        printf "%.0f\n", ($4 + $5 ? $4 + $5 : $9) }' "$TRACES/counters.tsv" | sort -n | sed 1q)
    compares "$workload: the choice needs no more than any real run did" "$least" -le "$real"
    is "$workload: fit agrees, and finds none of the real settings 1% better" \
        "$(query '[.fits[].min_capacity] | [.[0], .[0] <= min * 1.01]' fit "$trace" -p "$policy" -p torch \
            -p torch,expandable_segments:True -p torch,max_split_size_mb:128 \
            -p torch,roundup_power2_divisions:4)" "[$least,true]"
done

trace=$TRACES/streams-prefetch.pickle.zst
is "threads change nothing" "$(vramsim tune "$trace" -j 1)" "$(vramsim tune "$trace" -j 5)"

# The small block pins 1,000 MiB on GPU 0. GPU 1 has nothing to gain.
pinning='alloc a 1000MiB; free a; alloc small 16MiB; alloc b 1000MiB'
write_case "$pinning; gpu 1; alloc a 100MiB"
for command in tune explain; do
    contains "$command says that one line must serve all GPUs" "$(prose $command case.trace)" \
        "holds for a whole process"
done
write_case "$pinning; gpu 1; $pinning"
lacks "unless they agree" "$(prose tune case.trace)" "holds for a whole process"

finish
