#!/usr/bin/env bash
# Faults while listing, drawing and converting.
# shellcheck source=tests/faults/support.sh
source "$SOURCE_DIR/tests/faults/support.sh"

sweep memory policies torch
sweep memory runs
# Only the first run gets a search for settings, which answers.sh sweeps on a smaller scale.
sweep memory report -p cuda-malloc -p recorded -o out
sweep memory compare pinned.zst --new cuda-malloc --format svg --plot peaks
sweep memory history pinned.zst --from 2.10 --to 2.11 --format svg
sweep memory convert pinned.zst out -p recorded
sweep memory convert pinned.zst out --to text --anonymize
mkdir job
echo 'alloc a 20MiB' | tee job/rank0.trace >job/rank1.trace
sweep memory fit job -p torch
sweep memory replay job -p torch --no-db
sweep memory compare job job

finish
