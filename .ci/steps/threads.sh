#!/usr/bin/env bash
# The worker pool, and the commands that use it, under ThreadSanitizer.
set -euo pipefail

top=$PWD
export BUILD_DIR=$top/build-tsan SOURCE_DIR=$top TSAN_OPTIONS=halt_on_error=1
CONFIGURE_FLAGS='--enable-sanitizers=thread CC=clang' tools/setup build
make --silent -C "$BUILD_DIR" tests/replay/pool.test >/dev/null
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The sanitizer of older compilers cannot start under the address randomization of newer kernels.
sanitized() {
    setarch --addr-no-randomize "$BUILD_DIR/$1" "${@:2}" >/dev/null
    echo "no race in $1 ${2-}"
}

sanitized tests/replay/pool.test
sanitized vramsim replay "$top"/traces/growing-batch*.pickle.zst --label old -j 8
sanitized vramsim replay "$top"/traces/growing-batch*.pickle.zst --label new --capacity 5GiB -j 8
sanitized vramsim compare old new -j 8
sanitized vramsim report -o report.html -j 8
for command in replay explain fit tune; do
    sanitized vramsim "$command" "$top/traces/growing-batch.pickle.zst" -j 8
done
