#!/usr/bin/env bash
# The ranks of a job get one answer, that of the worst.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

# job FOLDER PATTERN COUNT HEAVY: one rank has longer inputs.
job() {
    mkdir "$1"
    for ((rank = 0; rank < $3; rank++)); do
        cp "$TRACES/programs/ddp-uneven-rank$((rank == $4 ? 2 : 0)).pickle.zst" "$1/${2/N/$rank}"
    done
}

job run run7-rankN.zst 11 10
echo 'step 1' >run/rank0.log
for command in explain fit replay; do
    is "$command finds the worst rank" "$(query .worst.rank $command run -p recorded)" 10
done
is "ranks sort by number, and a log is passed over" "$(query '[.ranks[].rank]' explain run/*.zst)" \
    "$(jq -nc '[range(11)]')"
contains "the difference is named" "$(prose explain run)" "above all activations"
screen=$(vramsim explain run --limit 900MiB)
is "the text fits one screen" "$(awk 'END { print (NR > 1 && NR <= 30) }' <<<"$screen")" 1
lacks "and speaks of the rank, not its GPU" "$screen" "GPU 0"
contains "it ends in the command for the rest" "$screen" "vramsim explain run/run7-rank10.zst --limit=900MiB"
is "JSON stays whole" "$(query .gpus explain run)" "$(query .gpus explain run/run7-rank10.zst)"
contains "--top gives the lines" "$(prose explain run --top 2 --no-advice)" "Allocated by"
is "the roles of a rank add up to its tensors" \
    "$(query '.worst | (.roles | add) == .floor' explain run)" true
is "replay has one table" "$(vramsim replay run --no-db -p recorded -p torch | grep -c ^Policy)" 1
is "and JSON every run" "$(query '.runs | length' replay run -p recorded)" 11
is "fit gives what the worst needs" "$(query '.fits[0].min_capacity' fit run -p recorded)" \
    "$(query '.fits[0].min_capacity' fit run/run7-rank10.zst -p recorded)"
contains "a page is drawn from a folder" "$(vramsim report run -p recorded --format html)" "run7-rank10"

job plain gpuN_step50.zst 3 1
is "without the word, the number that differs is the rank" "$(query .worst.rank explain plain)" 1
is "tune gives the line of the worst rank" "$(query '.candidates[0].conf' tune plain)" \
    "$(query '.candidates[0].conf' tune plain/gpu1_step50.zst)"

# In rank 0, a small block pins a segment: 180 MiB, or 120 with expandable segments. Rank 1 needs 150.
write two/rank0.trace 'alloc a 100MiB; free a; alloc b 30MiB; alloc c 80MiB'
write two/rank1.trace 'alloc a 150MiB'
needs='.worst.rank, (.fits[].min_capacity / 1048576)'
is "each policy has its own worst rank" \
    "$(query "$needs" fit two -p torch -p torch,expandable_segments:True | xargs)" "0 180 160"
compares "tune promises no less than any rank needs" \
    "$(query '.candidates[0].min_capacity' tune two)" -ge $((150 * MIB))

# Rank 0 again, which needs only 110 MiB if no large block is split. But then rank 1 takes a segment
# of 12 MiB for each of its tensors, or 132 MiB. Expandable segments hold either in six pages.
write clash/rank0.trace 'alloc a 100MiB; free a; alloc b 30MiB; alloc c 80MiB'
write clash/rank1.trace 'alloc a 120MiB; free a; repeat 11; alloc _ 10752KiB; end'
advised='.gpus[0].advice[0] | .conf, .after.min_capacity / 1048576'
contains "one rank alone is advised not to split" \
    "$(query "$advised" explain clash/rank0.trace --capacity 120MiB | xargs)" max_split_size_mb
is "a job gets the setting that fits every rank" \
    "$(query "$advised" explain clash --capacity 120MiB | xargs)" "expandable_segments:True 120"
is "tune agrees, and gives the tensors of the fullest rank" \
    "$(query '.candidates[0] | .conf, (.min_capacity, .floor) / 1048576' tune clash --capacity 120MiB | xargs)" \
    "expandable_segments:True 120 120"
is "no setting, what-if or allocator is advised where another rank's tensors do not fit" \
    "$(query '.gpus[0] | [.advice, .paged]' explain clash --capacity 118MiB)" '[[],null]'
for rank in 0 1 2; do
    write long/rank$rank.trace 'repeat 260000; alloc t 8; free t; end; alloc a 100MiB; free a
        alloc b 30MiB; alloc c 80MiB'
done
contains "a large job that is not at risk says which ranks were tried" "$(prose explain long)" \
    "of the 2 fullest ranks"
contains "with a capacity, all are" "$(prose explain long --capacity 150MiB)" "figures of any rank"
write starved/rank0.trace 'alloc a 100MiB; free a; alloc b 30MiB; alloc c 80MiB'
write starved/rank1.trace 'alloc a 200MiB'
is "of ranks that fail, the one with the most tensors decides" \
    "$(query '.worst.rank, .gpus[0].verdict' explain starved --capacity 150MiB | xargs)" "1 full"

cp -r two "it's \$two"
contains "a path stays one word of the command" \
    "$(eval "$(vramsim explain "it's \$two" | tail -1)")" "GPU 0 has 180 MiB reserved"

head -c 999 plain/gpu0_step50.zst >plain/gpu3_step50.zst
exits "a damaged rank is named" 2 "gpu3_step50.zst" vramsim explain plain
is "and nothing is said to fit" \
    "$(query '.fits[0].fits | tostring' fit plain -p recorded --capacity 8GiB 2>/dev/null)" null
for damaged in 0 2; do
    cp -r two "cut$damaged"
    cp two/rank0.trace "cut$damaged/rank2.trace"
    echo 'alloc' >"cut$damaged/rank$damaged.trace"
    for command in explain fit tune 'report -p recorded --format html'; do
        # shellcheck disable=SC2086
        text=$(prose $command "cut$damaged" 2>/dev/null)
        contains "$command counts a damaged rank $damaged" "$text" "Of 3 ranks, 2 could be read"
        contains "and names it" "$text" "Rank $damaged has no readable trace, so what it needs is unknown"
    done
done
contains "the page gives the spread" "${text//$'\xc2\xa0'/ }" "reserve from 150 MiB to 180 MiB"
text=$(prose fit cut2 2>/dev/null)
contains "fit says what holds for the others" "$text" "The worst readable rank fits in 180 MiB"
lacks "whose recordings are whole" "$text" "part recorded"
contains "also of a capacity" "$(prose fit cut2 --capacity 1GiB 2>/dev/null)" \
    "Unknown for the whole job, but the worst readable rank fits in 1,024 MiB"
lacks "tune doubts no run that finished" "$(prose tune cut2 2>/dev/null)" "through is unknown"
is "but promises nothing for the job" "$(query '.candidates[0].fits | tostring' tune cut2 2>/dev/null)" null
exits "compare sums up the rest" 2 "stays at 180 MiB. That is without" vramsim compare cut2 cut2
contains "and names the rank" "$(prose compare cut2 --new cuda-malloc 2>/dev/null)" "Left out cut2/rank2.trace"
is "which fails a gate" "$(query .gate.broken_rules compare cut2 cut2 --fail-on oom 2>/dev/null)" '["oom"]'
rm run/run7-rank3.zst
contains "a missing rank is named" "$(prose explain run)" "Rank 3 has no readable trace"
is "and leaves it unknown whether the job fits" \
    "$(query '.fits[0] | [.fits, .headroom]' fit run -p recorded --capacity 8GiB)" '[null,null]'
lacks "also in the table" "$(prose fit run -p recorded --capacity 8GiB)" " yes "
contains "replay names it too" "$(prose replay run --no-db -p recorded)" "Rank 3 has no readable trace"
write logs/train.log 'step 1'
exits "a folder needs a trace" 2 "holds no trace" vramsim fit logs

steps='mark step; alloc a 10MiB site=a.py:1:f; free a'
for rank in 0 1 2; do
    write steady/rank$rank.trace "alloc w 99MiB site=a.py:9:f; repeat 6; $steps; end"
done
succeeds "a job that does not leak passes the gate" vramsim explain steady --fail-on leak
cp -r steady leaky
write leaky/rank1.trace "repeat 6; $steps; alloc _ 1MiB site=a.py:2:f; end"
exits "any rank can fail it" 1 "Leaking: rank 1." vramsim explain leaky --fail-on leak
write leaky/rank2.trace 'alloc a 1MiB'
is "JSON has the verdict of each" "$(query '[.worst.rank, .ranks[].leaks]' explain leaky)" \
    '[0,false,true,null]'
rm leaky/rank1.trace steady/rank1.trace
exits "so can one with too few steps" 1 "rank 2 has too few steps" vramsim explain leaky --fail-on leak
exits "or one that is missing" 1 "Rank 1 has no readable trace" vramsim explain steady --fail-on leak

job before rankN.zst 3 0
job after rankN.zst 3 2
job fewer rankN.zst 2 0
vramsim replay before -p recorded --label before >/dev/null
ls after/* >list
for task in 0 1; do
    PATH=$(dirname "$VRAMSIM"):$PATH SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=2 \
        sh "$SOURCE_DIR/docs/examples/replay-array.sh" list spread
done
vramsim merge task?.db --db merged.db >/dev/null
contains "ranks from several machines are one job again" \
    "$(prose report --db merged.db --label spread --format html)" "Of 3 ranks, rank 2 decides"
worst='[.pairs[] | .verdict, .base.trace, .new.trace, .rank_counts.new]'
for base in ./before label:before; do
    is "compare $base takes the worst of each side" "$(ask "$worst" compare $base after | tr -d '"')" \
        "[unchanged,${base/label:/}/rank0.zst,after/rank2.zst,3]"
done
is "and of each policy" "$(query '[.pairs[].new.trace]' compare after --new cuda-malloc)" \
    '["after/rank2.zst"]'
exits "a lost rank fails a gate" 1 "has fewer ranks" vramsim compare before fewer --fail-on oom
cp before/rank0.zst lora-rank8.zst
cp before/rank1.zst lora-rank16.zst
is "files with no rank 0 are no job" "$(query '.pairs | length' compare lora-* --new cuda-malloc)" 2

finish
