#!/usr/bin/env bash
# Which runs are compared with which. `keep` deletes each file, so labels stand alone.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

peaks='[.pairs[] | "\(.base.peak_reserved | mib)>\(.new.peak_reserved | mib)"] | join(" ")'
alone='[.unpaired[] | "\(.verdict) \(.base // .new | "\(.label) \(.peak_reserved | mib)")"] | join(", ")'

keep old a.trace 'alloc x 20MiB site=m.py:1:f'
keep old b.trace 'alloc x 30MiB'
keep old c.trace 'alloc x 40MiB'
keep old gone.trace 'alloc x 50MiB'
keep new c.trace 'alloc x 80MiB'
keep new b.trace 'alloc x 12MiB'
keep new a.trace 'alloc x 22MiB site=m.py:5:f'
keep new added.trace 'alloc x 60MiB'
is "labels pair by workload" "$(ask "$peaks" compare old new)" "20>22 30>12 40>80"
is "the rest is listed" "$(ask "$alone" compare old new)" "unpaired old 50, unpaired new 60"
is "the cause is found from the database alone" \
    "$(ask '.pairs[0] | [.cause, .sites[0].line, (.sites[0].bytes | mib)]' compare old new)" \
    '["requests",5,2]'
is "the summary" \
    "$(ask '.summary | [.regression, .improvement, .unchanged, (.base, .new | .peak_reserved | mib)]' \
        compare old new)" '[2,1,0,90,114]'
is "people get the worst first" \
    "$(vramsim compare old new | awk '/regression|improvement/ { printf $1 }')" cab
contains "after the finding" "$(vramsim compare old new | head -1)" \
    "Regression in 2 of 3 pairs, the worst in c: peak reserved rose 100.0%"
is "--name selects a workload" "$(ask "$peaks" compare old new --name b)" "30>12"
is "the answer does not depend on the threads" "$(vramsim compare old new -j 1 --format json)" \
    "$(vramsim compare old new -j 3 --format json)"

keep new a.trace 'alloc x 24MiB'
is "a later recording takes the place of an earlier one" \
    "$(ask "($peaks), ($alone)" compare old new --name a)" $'20>24\nsuperseded new 22'

small='alloc x 2MiB'
keep sweep1 w.trace "$small" -p torch@2.11 -p cuda-malloc -p bfc
keep sweep2 w.trace "$small" -p cuda-malloc -p rmm-pool -p torch@1.0
policies='[.pairs[] | .base.policy + ">" + .new.policy] | join(" ")'
is "policies pair with themselves, in any version" "$(ask "$policies" compare sweep1 sweep2)" \
    "torch@2.11>torch@1.0 cuda-malloc>cuda-malloc"
is "-p selects one" "$(ask "$policies" compare sweep1 sweep2 -p torch)" "torch@2.11>torch@1.0"
keep only1 w.trace "$small" -p torch@2.11
keep only2 w.trace "gpu 3; $small" -p cuda-malloc
is "a sole policy and a sole GPU pair with any" "$(ask "$peaks" compare only1 only2)" "20>2"

keep cards1 w.trace "$small" --capacity 10MiB
keep cards1 w.trace "$small" --capacity 30MiB
keep cards2 w.trace "$small" --capacity 30MiB
keep cards2 w.trace "$small" --capacity 10MiB
is "capacities pair with themselves" \
    "$(ask '[.pairs[] | .base.capacity == .new.capacity]' compare cards1 cards2)" '[true,true]'

for rank in 0 1 2; do
    keep parts1 "monday/job.part$rank.trace" "alloc x $((20 + 10 * rank))MiB"
    keep nodes1 "monday/node$rank/job.trace" "alloc x $((20 + 10 * rank))MiB"
done
for rank in 2 0; do
    keep parts2 "tuesday/job.part$rank.trace" "alloc x $((22 + 10 * rank))MiB"
    keep nodes2 "tuesday/node$rank/job.trace" "alloc x $((22 + 10 * rank))MiB"
done
is "traces of one workload pair by the name of their file" "$(ask "$peaks" compare parts1 parts2)" "20>22 40>42"
contains "and are called by it" "$(vramsim compare parts1 parts2)" "the worst in job.part0.trace"
is "or by their folder" "$(ask "$peaks" compare nodes1 nodes2)" "20>22 40>42"
keep nightly job.1.trace 'alloc x 20MiB'
keep nightly job.2.trace 'alloc x 30MiB'
keep branch job.3.trace 'alloc x 40MiB'
is "of several candidates the latest is taken" "$(ask "$peaks" compare nightly branch)" "30>40"
contains "with a note" "$(prose compare nightly branch)" "Several runs could have been paired"

write one.trace 'alloc x 20MiB; gpu 1; alloc x 30MiB'
write two.trace 'gpu 1; alloc x 32MiB; gpu 2; alloc x 40MiB'
is "two files pair by GPU, whatever their names" "$(ask "$peaks" compare one.trace two.trace)" "30>32"
is "one may come from a pipe" "$(ask "$peaks" compare - two.trace <one.trace)" "30>32"
is "two policies pair on each GPU of each file" \
    "$(ask "$peaks" compare two.trace one.trace --base cuda-malloc --new torch)" \
    "32>32 40>40 20>20 30>30"
is "--base is recorded unless given" "$(ask "$policies" compare one.trace --gpu 0 --new cuda-malloc)" \
    "recorded>cuda-malloc"
is "a bad file costs the others nothing" \
    "$(ask "$peaks" compare no.trace one.trace --gpu 0 --new torch 2>/dev/null)" "20>20"

write b.trace 'alloc x 36MiB'
is "a file meets its own workload in a label" "$(ask "$peaks" compare old b.trace)" "30>36"
is "on either side" "$(ask "$peaks" compare b.trace old)" "36>30"
is "or a label's only workload, under each of its policies" "$(ask "$policies" compare sweep1 b.trace)" \
    "torch@2.11>torch@2.11 cuda-malloc>cuda-malloc bfc>bfc"
is "and each of its capacities" "$(ask '[.pairs[].new.capacity | mib]' compare cards1 b.trace)" '[10,30]'
cp b.trace old
exits "a name that is both a label and a file is refused" 2 "write ./old or label:old" \
    vramsim compare old new
is "a path says which" "$(ask "$peaks" compare ./old new --name b)" "36>12"
is "and so does label:" "$(ask "$peaks" compare label:old new --name b)" "30>12"
rm old

before=$(sqlite3 vramsim.db 'SELECT count(*) FROM runs')
vramsim compare one.trace two.trace >/dev/null
is "nothing is stored" "$(sqlite3 vramsim.db 'SELECT count(*) FROM runs')" "$before"

keep outside w.trace 'alloc x 40MiB'
sqlite3 vramsim.db "UPDATE runs SET policy = './own.so', allocator = './own.so' WHERE label = 'outside'"
is "a plugin that a database names is not loaded to find a cause" \
    "$(ask '.pairs[0] | [.verdict, .cause, any(.notes[]; test("only when the command line"))]' \
        compare only1 outside)" '["regression","unknown",true]'
exits "nor to replay a file" 0 "only when the command line names it" prose compare outside b.trace
sqlite3 vramsim.db "UPDATE traces SET data = x'00' WHERE hash IN
    (SELECT trace_hash FROM runs WHERE label = 'branch')"
is "a damaged trace costs the cause, but not the verdict" \
    "$(ask '.pairs[0] | [.verdict, .cause]' compare nightly branch)" '["regression","unknown"]'

exits "a mistyped label" 2 "did you mean 'nightly'" vramsim compare nightli branch
exits "a missing file" 2 "'no.trace' is not a file" vramsim compare one.trace no.trace --no-db
exits "a missing database" 2 "no database none.db" vramsim compare nightly branch --db none.db
exits "one operand" 2 "two labels or files" vramsim compare nightly
exits "three" 2 "two labels or files" vramsim compare old new nightly
exits "--base alone" 2 "needs --new" vramsim compare one.trace --base torch
exits "-p with --new" 2 "cannot go with" vramsim compare one.trace --new torch -p bfc
exits "a capacity for stored runs" 2 "--capacity is for trace files" \
    vramsim compare old new --capacity 1GiB

finish
