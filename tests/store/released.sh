#!/usr/bin/env bash
# Files that released versions wrote must open, whole, for ever. released/README.md says what they are.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

released=$SOURCE_DIR/tests/store/released

# A later release may add keys, but must keep the value of each one that was there.
# shellcheck disable=SC2016
keeps='def keeps($old): if ($old | type) == "object" or ($old | type) == "array"
    then . as $new | all($old | keys[]; . as $key | $new[$key] | keeps($old[$key]))
    else . == $old end;
    (.runs | length) == ($stored[0].runs | length) and (.runs | keeps($stored[0].runs))'

body_hash() {
    tail -c +10 "$1" | zstd -dc >body && sha256sum <body
}

for binary in "$released"/trace-*.vst; do
    succeeds "${binary##*/} opens" vramsim convert "$binary" from-binary.trace
    succeeds "and so does its text form" vramsim convert "${binary%.vst}.trace" from-text.trace
    succeeds "with the same content" diff from-binary.trace from-text.trace
    vramsim convert "$binary" again.vst
    is "and the same body, so the same hash" "$(body_hash again.vst)" "$(body_hash "$binary")"
done

for packed in "$released"/database-*.db.zst; do
    name=$(basename "$packed" .db.zst)
    zstd -dq "$packed" -o "$name.db"
    export VRAMSIM_DB=$name.db
    last=$(sqlite3 "$name.db" 'SELECT max(id) FROM runs')
    timelines="SELECT count(*), total(reserved) FROM samples WHERE run <= $last"
    samples=$(sqlite3 "$name.db" "$timelines")
    vramsim runs --format json >now.json
    succeeds "$name has every run as it was stored" \
        jq -e --slurpfile stored "$released/$name.json" -n "input | $keeps" now.json
    [[ $name == *-notes ]] || is "its traces can be replayed for a cause" \
        "$(vramsim compare default expandable --format json | jq -r '.pairs[0].cause')" allocator
    succeeds "it takes new runs" vramsim replay "$TRACES/tiny-tensor.pickle.zst"
    also is "and keeps every timeline" "$(sqlite3 "$name.db" "$timelines")" "$samples"
    succeeds "and merges" vramsim merge "$name.db" --db "merged-$name.db"
done

finish
