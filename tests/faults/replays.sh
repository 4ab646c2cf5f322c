#!/usr/bin/env bash
# Faults while reading each format, and replaying under each policy.
# shellcheck source=tests/faults/support.sh
source "$SOURCE_DIR/tests/faults/support.sh"

for file in pinned.zst everything.trace binary snapshot.json profiler.json rmm.csv nsight.sqlite; do
    sweep memory info $file
done
for policy in torch,expandable_segments:True cuda-async bfc rmm-pool cuda-malloc paged offline; do
    sweep memory replay everything.trace --gpu 0 -p $policy --check --no-db
done
sweep memory replay pinned.zst -p recorded --no-db --format json
sweep memory replay pinned.zst -p recorded --no-db --format csv
sweep memory validate pinned.zst --format markdown

finish
