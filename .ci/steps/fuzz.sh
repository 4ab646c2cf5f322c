#!/usr/bin/env bash
# A short run of every fuzzer, with a fixed seed.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
tests/import/fuzz/run "$folder" -seed=1 -runs=3000 -verbosity=0 -print_funcs=0
