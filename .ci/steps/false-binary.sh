#!/usr/bin/env bash
# Shows that the tests can fail: with VRAMSIM=/bin/false, no check of the binary may pass.
#
#     bash .ci/steps/false-binary.sh [TEST...]
set -euo pipefail

export SOURCE_DIR=$PWD BUILD_DIR=${BUILD_DIR:-$PWD/build} VRAMSIM=/bin/false
export CC=cc MAKE=make SANITIZER_FLAGS='' WITH_CUDA=no
[[ ! -f $BUILD_DIR/tests/gpu/scripted-cupti ]] || WITH_CUDA=yes

tests=("$@")
# shellcheck disable=SC2016 # for make
(($#)) || read -ra tests < <(make --silent --no-print-directory -C "$BUILD_DIR" \
    --eval 'print-tests: ; @echo $(TESTS)' print-tests)

# Prints each check of a test that passes.
passing_checks() {
    local runner=(bash)
    case $1 in
    # These run a copy of the command that they link or install, or none.
    *.test | tests/faults/* | tests/install/* | tests/policies/example.sh) return ;;
    tests/layers.sh | tests/python/* | tests/report/colours.py) return ;;
    *.py) runner=(python3 -B) ;;
    esac
    timeout 300 "${runner[@]}" "$SOURCE_DIR/$1" 2>/dev/null </dev/null |
        awk -v test="$1" '/^ok / && !/# SKIP/ { print test ": " $0 }'
    ((PIPESTATUS[0] != 124)) || echo "$1: hangs"
}
export -f passing_checks

# shellcheck disable=SC2016 # for the inner shell
passed=$(printf '%s\n' "${tests[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'passing_checks "$0"')
echo "${passed:-no check passes without the binary}"
[[ -z $passed ]]
