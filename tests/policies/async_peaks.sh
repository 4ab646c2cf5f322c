#!/usr/bin/env bash
# Holds cuda-async to the peaks that the real pool reached on a GPU.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

answers=$SOURCE_DIR/tests/policies/answers/cuda-async

while read -r name used reserved; do
    query '.runs[0]' replay "$answers/$name.trace.zst" -p cuda-async >run.json
    is "$name asks for what the real pool saw" "$(jq .peak_requested run.json)" "$used"
    jq ".peak_reserved / $reserved - 1 | fabs" run.json >>errors
done <"$answers/peaks.txt"

sed 's/^/# error: /' errors
succeeds "the median error is within 5%" jq -se \
    'length > 0 and sort[length / 2 | floor] <= 0.05' errors
succeeds "the worst error is within 15%" jq -se 'length > 0 and max <= 0.15' errors

finish
