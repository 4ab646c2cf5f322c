#!/usr/bin/env bash
# The leaderboard, and min_capacity in a gate, on traces small enough to work out on paper.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# In `holes` the tensors need 24 MiB. Both policies run in that, and with more paged grows to 44.
# In `odd` they need 3 MiB, which takes two pages.
mkdir suite
printf 'alloc %s\n' 'a 10MiB' 'b 2MiB' 'c 10MiB' 'd 2MiB' >suite/holes.trace
printf 'free a\nfree c\nalloc e 20MiB\n' >>suite/holes.trace
echo 'alloc a 3MiB' >suite/odd.trace
printf 'alloc a 3MiB\nfail 1GiB\n' >suite/crash.trace
echo 'not a trace' >suite/notes.txt

board() {
    vramsim leaderboard suite --format json "${@:2}" | jq -c "$1"
}

is "the card is averaged as a share of the tensors' need" \
    "$(board '.policies[0] | [.mean_card, .worst_card] | map(. * 300 | round)' --only -p paged)" \
    "[350,400]"
is "efficiency is with memory to spare" \
    "$(board '.policies[0] | [.mean_efficiency, .worst_efficiency] | map(. * 88 | round)' \
        --only -p paged)" "[57,48]"
is "syncs are totals" "$(board '.policies[0].syncs' --only -p cuda-malloc)" 2
is "the smallest card comes first, whatever the order named" \
    "$(board '[.policies[].policy]' --only -p torch -p paged)" '["paged","torch"]'
is "and each score stays with its policy" \
    "$(board "[.scores[] | select(.trace == \"suite/odd.trace\") | [.policy, .min_capacity / $MIB]]" \
        --only -p torch -p paged)" '[["paged",4],["torch",20]]'
is "a policy that never finishes a trace comes last" \
    "$(board '[.policies[] | [.policy, .failures]]' --only -p bfc,memory_limit:4MiB -p torch)" \
    '[["torch",0],["bfc,memory_limit:4MiB",1]]'
is "a run that crashed is left out" "$(board .left_out)" 1
is "a named policy joins the rivals, once" "$(board '.policies | length' -p bfc -p paged)" 5
contains "the page plots each score" "$(vramsim leaderboard suite --format html)" \
    "suite/odd.trace: 4 MiB (+33.3%)"
exits "nothing to rank by" 2 "whole run" vramsim leaderboard suite/crash.trace
exits "nothing to rank" 2 "name them with -p" vramsim leaderboard suite --only

# Any policy takes at least a page for 64 bytes, and paged exactly 100 MiB for as much.
mkdir mixed
echo 'alloc a 64' >mixed/tiny.trace
echo 'alloc a 100MiB' >mixed/large.trace
is "a tiny recording does not swamp the mean" "$(vramsim leaderboard mixed --only -p paged --format json |
    jq -c '[.policies[0].mean_card == 1, .left_out_traces]')" '[true,["mixed/tiny.trace"]]'
contains "what is left out is named" "$(vramsim leaderboard suite)" "finished: suite/crash.trace."

# gate RULE BASE NEW
gate() {
    vramsim compare suite/odd.trace --no-db --fail-on "$1" --base "$2" --new "$3"
}

exits "min_capacity gates a change" 1 "min_capacity>+10%" gate 'min_capacity>+10%' paged torch
succeeds "and passes a smaller card" gate 'min_capacity>+10%' torch paged
exits "it gates a bound" 1 "min_capacity>19MiB" gate 'min_capacity>19MiB' torch torch
succeeds "that is exact" gate 'min_capacity>20MiB' torch torch

# Both peak at 44 MiB, but only in `holes` is there anything to move.
grep -v free suite/holes.trace >kept.trace
exits "it finds a regression that peak reserved hides" 1 "from 24 MiB to 44 MiB, because of what" \
    vramsim compare suite/holes.trace kept.trace --no-db -p paged --fail-on 'min_capacity>+0'

vramsim replay suite/odd.trace -p paged --db runs.db --label old >/dev/null
vramsim replay suite/odd.trace kept.trace -p paged --db runs.db --label new >/dev/null
succeeds "stored runs are searched too, also one with no partner" \
    vramsim compare old new --db runs.db --fail-on 'min_capacity>44MiB'
exits "which a bound applies to" 1 kept vramsim compare old new --db runs.db --fail-on 'min_capacity>42MiB'
exits "history does not pretend to know it" 2 "do not keep min_capacity" \
    vramsim history suite/odd.trace --metric min_capacity

finish
