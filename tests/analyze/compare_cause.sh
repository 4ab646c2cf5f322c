#!/usr/bin/env bash
# The cause of a change. PyTorch gives a request of 10 MiB or more a segment of its own size, in
# steps of 2 MiB, and a smaller one above 1 MiB a segment of 20 MiB; the figures follow from that.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

summary='.pairs[0] | [.verdict, .cause, (.split[] | mib)] | map(tostring) | join(" ")'

# cause 'BASE STATEMENTS' 'NEW STATEMENTS' [FLAG...]: verdict, cause, requests, allocator, rest.
cause() {
    write base.trace "$1"
    write new.trace "$2"
    ask "$summary" compare base.trace new.trace "${@:3}"
}

# Recordings from a real GPU; the peaks are those in traces/counters.tsv.
drops=$TRACES/decoder-drops-gates.pickle.zst
keeps=$TRACES/decoder-keeps-gates.pickle.zst
growing=$TRACES/growing-batch
is "the decoder that keeps its gates asks for more" "$(ask "$summary" compare "$drops" "$keeps")" \
    "regression requests 1600 0 0"
is "on the two lines that make the gates, and no other" \
    "$(ask '[.pairs[0].sites[].line] | sort' compare "$drops" "$keeps")" '[217,218]'
is "the allocators of 1.2 and 1.3 are alike" \
    "$(ask "$summary" compare "$keeps" --base torch@1.2 --new torch@1.3)" "unchanged none 0 0 0"
is "one workload under two settings" \
    "$(ask "$summary" compare "$growing.pickle.zst" "$growing.split128.pickle.zst")" \
    "regression allocator 0 5308 0"
is "a recording that a limit cut short blames no line" \
    "$(ask '.pairs[0] | [.verdict, .cause, .sites]' compare "$growing.pickle.zst" \
        "$growing.cap4300.pickle.zst")" '["regression","limit",[]]'
contains "the cache that a recording starts with is not its requests" \
    "$(ask '.pairs[0].notes[]' compare "$TRACES"/llama-varlen{,.midrun}.pickle.zst)" "starts mid-run"

# With max_split_size_mb:32 the cached 100 MiB cannot serve a small request.
split='settings max_split_size_mb:32'
reuse='alloc a 100MiB; free a; alloc b 30MiB'
is "requests alone" "$(cause "$reuse" "$reuse; alloc c 200MiB")" "regression requests 200 0 0"
is "the allocator alone" "$(cause "$reuse" "$split; $reuse")" "regression allocator 0 30 0"
is "both" "$(cause "$reuse" "$split; $reuse; alloc c 200MiB")" "regression both 200 30 0"
is "a tenth of the change is named" "$(cause "$reuse" "$split; $reuse; alloc c 270MiB")" \
    "regression both 270 30 0"
is "less is not" "$(cause "$reuse" "$split; $reuse; alloc c 272MiB")" "regression requests 272 30 0"
is "nor is a part that works against the change" \
    "$(cause "$split; $reuse" "$reuse; alloc c 200MiB")" "regression requests 200 -30 0"
is "what happens only with the two together is the rest" \
    "$(cause 'alloc a 100MiB; free a' "$split; $reuse")" "regression both 0 0 30"
is "changes that cancel have no cause, but are shown" \
    "$(cause "$reuse" "$split; alloc a 70MiB; free a; alloc b 30MiB")" "unchanged none -30 30 0"
is "an improvement" "$(cause "$split; $reuse" "$reuse")" "improvement allocator 0 -30 0"

room=(--capacity 120MiB)
is "a new failure from the requests" "$(cause "$reuse" "$reuse; alloc c 100MiB" "${room[@]}")" \
    "regression requests null null null"
pinned='alloc a 100MiB; free a; alloc b 30MiB; alloc c 80MiB'
is "a failure that the allocator mends" "$(cause "$pinned" "$split; $pinned" "${room[@]}")" \
    "improvement allocator null null null"
is "a card that only the failing recording reveals is no new allocator" \
    "$(cause 'alloc a 60MiB' 'fact capacity 100MiB; alloc a 60MiB; fail 60MiB')" \
    "regression requests null null null"

write full.trace "fact capacity 120MiB; $pinned"
is "a policy set against the recording gets its capacity, and no more" \
    "$(ask '.pairs[0] | [.base.status, .new.status, (.new.capacity | mib)]' compare full.trace \
        --new torch@2.0)" '["oom","oom",120]'

flush='alloc a 100MiB; free a; empty_cache'
write base.trace "$flush"
write new.trace "$flush; $flush"
is "with a steady peak, it is what broke the rule that is explained" \
    "$(ask '.pairs[0] | [.cause, .cause_of]' compare base.trace new.trace --fail-on 'syncs>+0')" \
    '["requests","syncs"]'

# The base allocator carves b out of the first segment. The new one may not, and takes a third.
write part.trace 'alloc a 100MiB; alloc x 1 site=m.py:1:f; free a; alloc b 30MiB site=m.py:2:g'
parting() {
    ask ".pairs[0].$1" compare part.trace --base "$2" --new "$3"
}
is "the first request placed differently" \
    "$(parting 'first_difference | [.event, .site.line, (.base, .new | .segment, (.segment_size | mib))]' \
        torch torch,max_split_size_mb:32)" '[3,2,1,100,3,30]'
extra='extra_segment | [.event, .side, (.segment_size, .base_reserved, .new_reserved | mib)]'
is "the first extra segment" "$(parting "$extra" torch torch,max_split_size_mb:32)" \
    '[3,"new",30,102,132]'
is "which the base allocator may be the one to take" \
    "$(parting "$extra" torch,max_split_size_mb:32 torch)" '[3,"base",30,132,102]'
is "allocators that agree never part" "$(parting first_difference torch@1.2 torch@1.3)" null
write pages.trace 'alloc a 30MiB'
is "an expandable segment is as large as its mapped pages, of 20 MiB each" \
    "$(ask '.pairs[0].first_difference | [.base.segment_size, .new.segment_size | mib]' compare \
        pages.trace --base torch --new torch,expandable_segments:True)" '[30,40]'

# The holes of 40 MiB behind a and behind b tie for c. Only if c goes behind a does freeing b make
# room for e. By age it does; by address, only if the driver's addresses ascend.
write tie.trace 'alloc a 60MiB; alloc b 60MiB; free a; alloc a 20MiB; alloc hold 40MiB; free b
alloc b 20MiB; free hold; alloc c 30MiB; free b; alloc e 60MiB'
orders='.pairs[0] | [.depends_on_order, .verdict_by_order.descending, .verdict_by_order.ascending]'
ties=(tie.trace --base torch@2.13 --new torch@2.11)
is "a verdict that depends on the address order" "$(ask "$orders" compare "${ties[@]}")" \
    '[true,"regression","unchanged"]'
contains "says so" "$(prose compare "${ties[@]}")" "depends on the order in which the driver"
is "and the gate follows the default order" \
    "$(ask '.gate.failed == (.pairs[0].verdict_by_order.default == "regression")' compare \
        "${ties[@]}" --fail-on 'peak_reserved>+5%')" true

finish
