#!/usr/bin/env bash
# Every command and every format, with each allocation and each write failing in turn.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# sweep memory|disk ARGUMENT...
sweep() {
    succeeds "$* survives every fault" "$BUILD_DIR/tests/faults/sweep" "$@" -j 1
}

cp "$SOURCE_DIR"/tests/import/samples/* .
cp "$TRACES/pinned-segment.cap8192.pickle.zst" pinned.zst
sqlite3 nsight.sqlite <nsight.sql
vramsim convert everything.trace binary --to binary
vramsim replay pinned.zst -p recorded -p cuda-malloc --label seed --db seed.db >/dev/null
vramsim replay everything.trace --gpu 0 -p recorded --label other --db other.db >/dev/null

for file in pinned.zst everything.trace binary snapshot.json profiler.json rmm.csv nsight.sqlite; do
    sweep memory info $file
done
for policy in torch,expandable_segments:True cuda-async bfc rmm-pool cuda-malloc; do
    sweep memory replay everything.trace --gpu 0 -p $policy --check --no-db
done
sweep memory replay pinned.zst -p recorded --no-db --format json
sweep memory replay pinned.zst -p recorded --no-db --format csv
sweep memory validate pinned.zst --format markdown
printf '%s\n' 'repeat 3' 'alloc _ 1 stream=1' 'end' 'alloc a 40MiB' 'free a' 'alloc small 2MiB' \
    'alloc b 40MiB' >short.trace
sweep memory explain short.trace -p torch@1.10 --capacity 60MiB --stacks
sweep memory fit short.trace -p torch --capacity 60MiB
sweep memory tune short.trace -p torch@1.10 --without expandable_segments
printf '%s\n' 'alloc a 30MiB site=a.py:1:f' 'alloc b 2MiB site=a.py:2:f' >before.trace
printf '%s\n' 'settings expandable_segments:True' 'alloc a 60MiB site=a.py:3:f' \
    'alloc b 2MiB site=b.py:1:g' 'alloc c 1 site=b.py:2:g' >after.trace
sweep memory compare before.trace after.trace --format json
sweep memory compare before.trace after.trace --base torch@1.0 --new torch --format tap
printf 'segment 0x7f0000000000 100MiB\nalloc a 30MiB\n' >warm.trace
sweep memory compare warm.trace --new cuda-malloc
sweep memory compare seed before.trace --format markdown
sweep memory history before.trace after.trace --from 1.0 --to 1.1
sweep memory history --format csv
sweep memory policies torch
sweep memory runs
sweep memory report -p recorded -o out
sweep memory compare pinned.zst --new cuda-malloc --format svg --plot peaks
sweep memory history pinned.zst --from 2.10 --to 2.11 --format svg
sweep memory convert pinned.zst out -p recorded
sweep memory convert pinned.zst out --to text --anonymize

for fault in memory disk; do
    sweep $fault replay everything.trace --gpu 0 -p torch
    sweep $fault merge other.db
    sweep $fault convert pinned.zst out --to binary
done
sweep disk compare seed seed -o out
sweep disk report -p recorded --format svg -o out
sweep disk replay pinned.zst -p recorded --label seed -o out

export LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver
printf '%s\n' 'alloc a 3MiB' 'alloc b 100 stream=1' 'free a pending=1' 'empty_cache' >streams.trace
sweep memory validate streams.trace --device cuda --touch --capacity 1GiB -p cuda-malloc \
    -p torch,expandable_segments:True -p cuda-async
sweep memory calibrate

# A recorder in brief; see src/cli/record/session.h.
# shellcheck disable=SC2016 # for the inner shell
recorder='cp streams.trace "$VRAMSIM_RECORD_STEM.vst" && echo >"$VRAMSIM_RECORD_CLAIMS/trace"'
for fault in memory disk; do
    TMPDIR=$PWD sweep $fault record -o recorded.vst -- sh -c "$recorder"
done

finish
