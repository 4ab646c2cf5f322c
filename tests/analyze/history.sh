#!/usr/bin/env bash
# One metric over labels, releases and policies.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

points='[.points[] | "\(.step) \(.workload) \(.value | mib)\(if .changed then "!" else "" end)"]
    | join(", ")'

keep mon a.trace 'alloc x 20MiB'
keep mon b.trace 'alloc x 30MiB'
keep tue a.trace 'alloc x 20MiB; empty_cache'
keep wed b.trace 'alloc x 30MiB'
keep wed a.trace 'alloc x 44MiB'
keep '' c.trace 'alloc x 10MiB'
is "each workload is followed, across a gap too" "$(ask "$points" history mon tue wed)" \
    "mon a 20, tue a 20, wed a 44!, mon b 30, wed b 30"
is "in the order given" "$(ask "$points" history wed mon --name a)" "wed a 44, mon a 20!"
is "with no labels, all, oldest first" "$(ask '[.steps[].name]' history)" '["mon","tue","wed"]'
is "--from and --to" "$(ask '[.steps[].name]' history --from tue --to tue)" '["tue"]'
is "another metric" "$(ask '[.points[].value]' history --name a --metric syncs)" '[0,1,0]'
contains "the finding names the largest change" "$(prose history)" \
    "1 of 2 steps changes peak reserved, the most at wed, where a goes from 20 MiB to 44 MiB."
contains "one workload gets a line for each step" "$(prose history --name b)" \
    "mon 30 MiB tue no run wed 30 MiB"
contains "one step is no history" "$(prose history mon)" "Nothing to follow"

keep thu a.trace 'alloc x 44MiB; alloc y 44MiB' --capacity 50MiB
contains "a new failure is a change, whatever the value" "$(prose history wed thu --name a)" \
    "thu OOM fails"
keep wed a.trace 'alloc x 46MiB'
is "a later recording takes the place of an earlier one" "$(ask "$points" history wed --name a)" \
    "wed a 46"

# Until 1.1 a request for 2 MiB got a segment of that size, and since then one of 20 MiB.
write s.trace 'alloc x 2MiB'
is "releases" "$(ask "$points" history s.trace --to 1.2)" \
    "torch@1.0 s 2, torch@1.1 s 20!, torch@1.2 s 20"
is "all of them, unless told" "$(ask '[.steps[].name]' history s.trace)" \
    "$(ask '[.steps[].name]' history s.trace --from torch@1.0 -p torch)"
contains "each with what it changed" "$(prose history s.trace --to 1.1)" \
    "torch@1.1 20 MiB +900.0% segments of 2 MiB"
is "a setting starts with the release that has it" \
    "$(ask '.steps[0].name' history s.trace -p torch,expandable_segments:True)" \
    "torch@2.1,expandable_segments:True"
is "several policies are the steps" "$(ask "$points" history s.trace -p cuda-malloc -p recorded)" \
    "cuda-malloc s 2, recorded s 20!"
is "a share is a fraction" "$(ask '.points[1].value' history s.trace --metric fragmentation)" 0.9
write other/s.trace 'alloc x 30MiB'
is "files of one name stay apart" \
    "$(ask '[.points[] | [.series, (.value | mib)]]' history s.trace other/s.trace --from 1.1 --to 1.2)" \
    '[[0,20],[0,20],[1,30],[1,30]]'

# Two holes tie for c; compare_cause.sh tells how that comes to depend on addresses.
write tie.trace 'alloc a 60MiB; alloc b 60MiB; free a; alloc a 20MiB; alloc hold 40MiB; free b
alloc b 20MiB; free hold; alloc c 30MiB; free b; alloc e 60MiB'
is "a change that depends on the address order is marked" \
    "$(ask '[.points[].depends_on_order]' history tie.trace -p torch@2.10 -p torch@2.11 -p torch@2.13)" \
    '[false,false,true]'

exits "a bad file costs the others nothing" 2 "torch@1.1" vramsim history s.trace no.trace
exits "a mistyped label" 2 "did you mean 'tue'" vramsim history mon tues
exits "a label and a file" 2 "one kind" vramsim history mon s.trace
exits "a mistyped metric" 2 "did you mean 'syncs'" vramsim history --metric sincs
exits "a release that is none" 2 "no step '1.14'" vramsim history s.trace --from 1.14
exits "a range that runs backwards" 2 "must not come after" vramsim history s.trace --from 2.1 --to 2.0
exits "one policy with no releases" 2 "is no series" vramsim history s.trace -p bfc
exits "a setting that no release has" 2 "max_split" vramsim history s.trace -p torch,max_split:1
exits "a filter that leaves nothing" 2 "no run of these labels" vramsim history --name typo

finish
