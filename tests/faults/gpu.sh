#!/usr/bin/env bash
# Faults in the commands for a real GPU, on the virtual driver.
# shellcheck source=tests/faults/support.sh
source "$SOURCE_DIR/tests/faults/support.sh"

export LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver
printf '%s\n' 'alloc a 3MiB' 'alloc b 100 stream=1' 'free a pending=1' 'empty_cache' >streams.trace
sweep memory validate streams.trace --device cuda --touch --capacity 1GiB -p cuda-malloc \
    -p torch,expandable_segments:True -p cuda-async
sweep memory calibrate
printf 'alloc %s 4MiB\n' a b c >holes.trace
printf '%s\n' 'free a' 'free c' 'alloc d 7MiB' 'free d' empty_cache >>holes.trace
sweep memory validate holes.trace --device cuda --capacity 12MiB -p paged
# shellcheck disable=SC2016 # for the inner shell
TMPDIR=$PWD sweep memory deploy paged -- sh -c 'echo >"$VRAMSIM_DEPLOY_MARK"'

# A recorder in brief; see src/cli/record/session.h.
# shellcheck disable=SC2016 # for the inner shell
recorder='cp streams.trace "$VRAMSIM_RECORD_STEM.vst" && echo >"$VRAMSIM_RECORD_CLAIMS/trace"'
for fault in memory disk; do
    TMPDIR=$PWD sweep $fault record -o recorded.vst -- sh -c "$recorder"
done

finish
