# shellcheck shell=bash
# For sweeps, which run a command with each allocation or each write failing in turn.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# A sweep forks thousands of times, and each fork would copy the tables of a large quarantine.
export ASAN_OPTIONS=quarantine_size_mb=2:malloc_context_size=0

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
