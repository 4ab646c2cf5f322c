#!/usr/bin/env bash
# Verdicts and rules, at their edges.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

# gate RULE STATUS [FLAG...]: on base.trace and new.trace.
gate() {
    exits "$1 gives $2" "$2" "The gate" vramsim compare base.trace new.trace --fail-on "$1" "${@:3}"
}

verdict() {
    write base.trace "alloc a $1MiB"
    write new.trace "alloc a $2MiB"
    ask '.pairs[0].verdict' compare base.trace new.trace "${@:3}"
}

is "up by 1% is unchanged" "$(verdict 200 202)" unchanged
is "up by more is a regression" "$(verdict 198 200)" regression
is "down by 1% is unchanged" "$(verdict 200 198)" unchanged
is "down by more is an improvement" "$(verdict 198 196)" improvement
is "a broken rule is a regression" "$(verdict 200 202 --fail-on 'peak_reserved>+0')" regression
is "and a mended one an improvement" "$(verdict 202 200 --fail-on 'peak_reserved>200MiB')" improvement

# From 200 to 210 MiB reserved, of which 42 MiB are cached and unused; one flush more.
write base.trace 'alloc a 200MiB'
write new.trace 'empty_cache; alloc a 42MiB; free a; alloc b 168MiB'
exits "without rules it only reports" 0 "Regression" vramsim compare base.trace new.trace
gate 'peak_reserved>+5%' 0
gate 'peak_reserved>=+5%' 1
gate 'peak_reserved > +4.99%' 1
gate 'peak_reserved>+10MiB' 0
gate 'peak_reserved>+10485759' 1
gate 'peak_reserved>210MiB' 0
gate 'peak_reserved>0.2GiB' 1
gate 'peak_allocated>+0' 0
gate 'syncs>+0' 1
gate 'syncs>+1' 0
gate 'syncs>+500%' 1
gate 'retries>+0%' 0
gate 'driver_calls>+1' 0
gate 'driver_calls>1' 1
gate 'fragmentation>0.2' 0
gate 'fragmentation>=20%' 1
gate 'fragmentation>+0.19' 1
gate oom 0
is "only the broken rules are listed" \
    "$(ask '[.gate.broken_rules, .pairs[0].broken_rules, .gate.failed]' compare base.trace new.trace \
        --fail-on oom --fail-on 'syncs > +0')" '[["syncs>+0"],["syncs>+0"],true]'

write new.trace 'alloc a 20MiB; alloc b 300MiB'
gate oom 1 --capacity 250MiB
gate 'peak_reserved>+5%' 1 --capacity 250MiB
gate oom 1 --capacity 100MiB
gate any_oom 1 --capacity 100MiB
exits "a run that now finishes has not grown" 0 "no longer runs out of memory" \
    vramsim compare new.trace base.trace --capacity 250MiB --fail-on 'peak_reserved>+5%'

keep old a.trace 'alloc a 20MiB'
keep old b.trace 'alloc a 20MiB'
keep fewer a.trace 'alloc a 20MiB'
keep other c.trace 'alloc a 20MiB'
keep more a.trace 'alloc a 20MiB'
keep more c.trace 'alloc a 200MiB' --capacity 100MiB
exits "a gate with nothing to compare fails" 1 "it found nothing to compare" \
    vramsim compare old other --fail-on oom
exits "so does one that a filter left nothing" 1 "nothing to compare" \
    vramsim compare old fewer --name typo --fail-on oom
exits "a report of nothing does not" 0 "Nothing to compare" vramsim compare old other
for rule in oom missing 'syncs>+0'; do
    exits "a missing workload fails $rule" 1 "1 run breaks $rule" vramsim compare old fewer --fail-on "$rule"
done
contains "and is named first" "$(vramsim compare old fewer --fail-on oom | head -n 1)" \
    "Missing: 'fewer' lacks the run of b"
exits "unless it is left out" 0 "passes" vramsim compare old fewer --name a --fail-on oom
exits "a new workload is not missing" 0 "passes" vramsim compare fewer old --fail-on missing
exits "but it can run out of memory" 1 "1 run breaks oom" vramsim compare fewer more --fail-on oom
exits "a trace that cannot be read does not pass the gate" 2 "gone.trace" \
    vramsim compare base.trace gone.trace --new torch --fail-on oom

# refuses RULE PART
refuses() {
    exits "the rule '${1:0:30}' is refused" 2 "$2" vramsim compare old fewer --fail-on "$1"
}
refuses 'peak_reserverd>+5%' "did you mean 'peak_reserved'"
refuses peak_reserved "write it in quotes"
refuses 'peak_reserved>5%' "write peak_reserved>+5%"
refuses 'peak_reserved<5GiB' "a rule says when to fail"
refuses 'peak_reserved>+' "is not a size"
refuses 'peak_reserved>+1e9%' "is not a percentage"
refuses 'peak_reserved>+99999999999999999999%' "is not a percentage"
refuses 'fragmentation>20' "between 0 and 1"
refuses 'syncs>+1MiB' "is a count"
refuses 'syncs>-1' "is a count"
refuses ooom "did you mean 'oom'"
refuses '' "a rule says when to fail"
refuses "syncs>$(printf '%090d' 1)" "too long"

finish
