#!/usr/bin/env bash
# The rules of `paged` and `offline`, on traces small enough to work out on paper.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# outcome POLICY STATEMENTS [FLAG...]: status, peak and final reserved in MiB, and syncs.
outcome() {
    tr ';' '\n' <<<"$2" >case.trace
    query ".runs[0] | [.status, .peak_reserved / $MIB, .final_reserved / $MIB, .syncs] | join(\" \")" \
        replay case.trace --check -p "$1" "${@:3}"
}

# Two holes of 10 MiB, and then a request for 20.
holes='alloc a 10MiB;alloc b 2MiB;alloc c 10MiB;alloc d 2MiB;free a;free c;alloc e 20MiB'
is "paged: with memory to spare it only grows" "$(outcome paged "$holes")" "ok 44 44 0"
is "on a full card it joins the idle pages, with no sync" \
    "$(outcome paged "$holes" --capacity 24MiB)" "ok 24 24 0"
is "a limit is such a card" "$(outcome paged "$holes" --limit 24MiB)" "ok 24 24 0"
is "it maps only what they lack" "$(outcome paged "${holes/20MiB/23MiB}" --capacity 34MiB)" "ok 28 28 0"
is "the rest of the last page stays usable" \
    "$(outcome paged "${holes/20MiB/19MiB};alloc f 1MiB" --capacity 24MiB)" "ok 24 24 0"
is "it fails if they are too few" \
    "$(outcome paged "${holes/20MiB/22MiB}" --capacity 24MiB)" "oom 24 24 0"
is "a flush unmaps every idle page" "$(outcome paged "$holes;empty_cache")" "ok 44 24 2"
is "a request takes the place that lacks the fewest pages" \
    "$(outcome paged 'alloc a 2MiB;alloc b 8MiB;free b;alloc c 10MiB')" "ok 12 12 0"
is "and every alias before its pages" \
    "$(outcome paged "$holes;free e;empty_cache" --capacity 24MiB)" "ok 24 4 4"
tr ';' '\n' <<<"repeat 9;$holes;free e;free b;free d;end" >steps.trace
is "a step that repeats finds its view: four maps and two aliases in all" \
    "$(query '.runs[0] | [.device_allocs, .syncs]' replay steps.trace -p paged --capacity 24MiB)" "[6,0]"
vramsim convert steps.trace steps.pickle -p paged --capacity 24MiB >/dev/null 2>&1
is "a snapshot of that replays alike" \
    "$(query '.runs[0] | [.device_allocs, .syncs]' replay steps.pickle -p paged --capacity 24MiB)" "[6,0]"
tr ';' '\n' <<<"$holes" >lasting.trace
vramsim convert lasting.trace lasting.pickle -p paged --capacity 24MiB >/dev/null 2>&1
is "one that ends with a view in use is whole" \
    "$(query ".gpus[0] | [.complete, .peak_reserved / $MIB]" info lasting.pickle)" "[true,24]"
# Each size needs a view of its own. To drop one is an unmap for each of its two pieces, and
# then both holes go.
{
    tr ';' '\n' <<<"${holes%;*}"
    for ((kib = 11000; kib <= 11256; kib++)); do printf 'alloc e %dKiB\nfree e\n' $kib; done
} >sizes.trace
is "after 256 views it drops them, and moves pages instead" \
    "$(query '.runs[0] | [.status, .retries, .syncs]' replay sizes.trace -p paged --capacity 24MiB --check)" \
    '["ok",1,514]'

streams='alloc a 8MiB;free a;alloc b 8MiB stream=7;free b;alloc c 8MiB'
is "streams keep apart" "$(outcome paged "$streams")" "ok 16 16 0"
is "until the card is full, when they lend without a sync" \
    "$(outcome paged "$streams" --capacity 8MiB)" "ok 8 8 0"
is "nor does a pending free make the host wait" \
    "$(outcome paged 'alloc a 8MiB;free a pending=7;alloc b 8MiB' --capacity 8MiB)" "ok 8 8 0"

graph='enter g;alloc a 8MiB;free a;leave g'
is "a living pool's pages stay" "$(outcome paged "$graph;alloc b 8MiB" --capacity 8MiB)" "oom 8 8 0"
is "while it lives, streams do not lend" \
    "$(outcome paged "$graph;$streams" --capacity 16MiB)" "ok 16 16 2"
is "an abandoned one's move" \
    "$(outcome paged "$graph;abandon g;alloc b 8MiB" --capacity 8MiB)" "ok 8 8 1"
is "none moves during a capture, which forbids a sync" \
    "$(outcome paged "alloc b 8MiB;free b;$graph" --capacity 8MiB)" "oom 8 8 0"

is "offline: knowing what comes, it leaves no holes" "$(outcome offline "$holes")" "ok 24 24 0"
is "it fails where its packing outgrows the card" \
    "$(outcome offline 'alloc a 8MiB;alloc b 4MiB' --capacity 10MiB)" "oom 8 8 0"
is "it pays a wait each time that memory changes streams" "$(outcome offline "$streams")" "ok 8 8 2"
is "unless the program has waited" \
    "$(outcome offline 'alloc a 8MiB;free a;synchronize;alloc b 8MiB stream=7')" "ok 8 8 0"
is "a block keeps its place until its free completes" \
    "$(outcome offline 'alloc a 8MiB;free a pending=7;alloc b 8MiB;complete a;alloc c 8MiB')" \
    "ok 16 16 0"
is "a living pool keeps its memory" "$(outcome offline "$graph;alloc b 8MiB")" "ok 16 16 0"
is "an abandoned one does not" "$(outcome offline "$graph;abandon g;alloc b 8MiB")" "ok 8 8 0"
is "a failure that the program got past takes no place on a full card" \
    "$(outcome offline 'alloc a 4MiB;fail 64MiB;alloc b 4MiB' --capacity 8MiB)" "ok 8 8 0"

printf 'repeat 50001\nalloc _ 1\nend\n' >many.trace
exits "it refuses more live blocks than it can pack quickly" 2 "at most 50,000 blocks" \
    vramsim replay many.trace --no-db -p offline

# Peak requested is a floor for every allocator, so these need no stored answer.
for workload in growing-batch streams-prefetch resnet-train; do
    trace=$SOURCE_DIR/traces/$workload.pickle.zst
    compares "offline is within 1% of the floor on $workload" \
        "$(query '.runs[0] | 1000 * .peak_reserved / .peak_requested | floor' \
            replay "$trace" -p offline)" -le 1010
    floor=$(query '.runs[0].peak_requested' replay "$trace" -p cuda-malloc)
    is "and paged runs in 2% more" \
        "$(query '.runs[0].status' replay "$trace" -p paged --check --capacity $((floor * 102 / 100)))" ok
done

finish
