#!/bin/sh
# Usage: memory-gate.sh baseline|check TRACE...
#
# `baseline` makes baseline.db. `check` compares the traces with it, writes memory.md, and exits
# with 1 on a regression.
set -eu
mode=$1
shift

if [ "$mode" = baseline ]; then
    rm -f baseline.db
    vramsim replay "$@" -p recorded --label baseline --db baseline.db >/dev/null
else
    cp baseline.db check.db
    vramsim replay "$@" -p recorded --label change --db check.db >/dev/null
    vramsim compare baseline change --db check.db -o memory.md --fail-on 'peak_reserved>+5%'
fi
