#!/usr/bin/env bash
# Faults while writing databases and files.
# shellcheck source=tests/faults/support.sh
source "$SOURCE_DIR/tests/faults/support.sh"

for fault in memory disk; do
    sweep $fault replay everything.trace --gpu 0 -p torch
    sweep $fault merge other.db
    sweep $fault convert pinned.zst out --to binary
done
sweep disk compare seed seed -o out
sweep disk report -p recorded --format svg -o out
sweep disk replay pinned.zst -p recorded --label seed -o out

finish
