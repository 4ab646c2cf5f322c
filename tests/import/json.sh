#!/usr/bin/env bash
# Snapshots as JSON and as the HTML of trace_plot.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
sample=$SOURCE_DIR/tests/import/samples/snapshot.json

as_text() {
    vramsim convert "$1" - --to text
}

# 3 MiB and 5 MiB - 8 are cut from one 20 MiB segment, and the first is freed.
is "a snapshot replays exactly" \
    "$(query '.runs[0] | [.fidelity, .peak_requested, .peak_reserved, .final_allocated]' \
        replay "$sample" -p recorded)" "[\"exact\",$((8 * MIB - 8)),$((20 * MIB)),$((5 * MIB))]"
clean=$(as_text "$sample")
contains "brackets and escapes in a stack are text" "$clean" \
    'C:\work\modèle.py 12 "operator[] \"}]"'

same() {
    is "$1 changes nothing" "$(as_text - 2>&1)" "$clean"
}
same "pretty-printing" < <(jq . "$sample")
same "sorting the keys" < <(jq -Sc . "$sample")
same "CR LF with a byte order mark" < <(printf '\xef\xbb\xbf\n' && jq . "$sample" | sed 's/$/\r/')
for encoding in UTF-16BE UTF-16LE UTF-32BE UTF-32LE; do
    same "$encoding" < <({ printf '\xef\xbb\xbf' && jq . "$sample"; } | iconv -f UTF-8 -t "$encoding")
    exits "without its mark it is named" 2 "without a byte order mark" \
        vramsim info - < <(iconv -f UTF-8 -t "$encoding" "$sample")
done
same "UTF-16 with characters across the end of the window" < <(
    { printf '{"pad": "' && printf 'a😀%.0s' {1..100000} && printf '",' && tail -c +2 "$sample"; } |
        iconv -f UTF-8 -t UTF-16
)
exits "half a character is named" 2 "ends inside a character" \
    vramsim info - < <(iconv -f UTF-8 -t UTF-16 "$sample" && printf x)
same "gzip" < <(gzip -c "$sample")
same "gzip padded with zeros" < <(gzip -c "$sample" && head -c 200000 /dev/zero)
exits "but not with other bytes" 2 "gzip data is damaged" \
    vramsim info - < <(gzip -c "$sample" && printf '\0\0other')
same "zstd --long" < <(zstd -qc --long=28 <"$sample")
same "zstd" < <(zstd -qc "$sample")
same "writing integers as reals" < <(sed -E 's/("size": [0-9]+)/\1.0/g' "$sample")
same "an unknown key with NaN in it" < <(sed '1s/^{/{"loss": [NaN], /' "$sample")
same "an integer of 64 bits" < <(sed 's/: -1,/: 18446744073709551615,/' "$sample")
same "a string longer than the window" < <(
    printf '{"pad": "' && printf '\\"[%.0s' {1..100000} && printf '",' && tail -c +2 "$sample"
)
contains "text that is not UTF-8 is kept as far as it can be" \
    "$(jq . "$sample" | iconv -f UTF-8 -t LATIN1 | as_text -)" 'mod�le.py'

python3 -c '
import json, pickle
frames = [{"filename": "a\udce9\ud83d\U0001f600\\ud800.py", "line": 1, "name": "f"}]
snapshot = {"device_traces": [[{"action": "alloc", "addr": 4096, "size": 8, "frames": frames}]]}
json.dump(snapshot, open("lone.json", "w"))
pickle.dump(snapshot, open("lone.pickle", "wb"))'
for file in lone.json lone.pickle; do
    contains "a lone surrogate in $file is replaced" "$(as_text "$file")" ' a��😀\ud800.py 1 f'
done

jq .segments "$sample" >segments.json
is "the bare list of memory_snapshot() is a state" \
    "$(query '.gpus[0] | [.allocations, .complete, .initial_reserved]' info segments.json)" \
    "[0,false,$((20 * MIB))]"

# Enough entries that stacks straddle the end of the window, with two that differ in one digit.
jq -c '.segments = [] | .device_traces[0] |= (.[1] as $entry | [range(4000) as $i |
    $entry | .addr += $i * 4194304 | .frames[0].line = $i % 2])' "$sample" >many.json
is "each entry gets its own stack" \
    "$(as_text many.json | grep -o 'stack=s[0-9]*' | paste - - | uniq -c | tr -s ' \t' ' ')" \
    " 2000 stack=s1 stack=s2"

exits "a cut-off file says so" 2 "cut-off" vramsim info - < <(head -c 900 "$sample")
exits "two documents are refused" 2 "more follows" vramsim info - < <(cat "$sample" "$sample")
exits "a printed dict is named" 2 "Python value" vramsim info - <<<"{'segments': []}"
exits "so is a printed list" 2 "Python value" vramsim info - <<<"[{'device': 0}]"
exits "other JSON is named" 2 "not a memory snapshot" vramsim info - <<<'{"num_ooms": 0}'
exits "a broken entry is located" 2 "at byte offset 41" vramsim info - \
    <<<'{"device_traces": [[{"action": "alloc",1}]]}'

page() {
    echo '<!DOCTYPE html><html><body><script type="module">'
    printf 'const local_files = [{"name": "snapshot.pickle", "base64": "%s"}]\n' "$(base64 -w0)"
}
vramsim convert "$sample" run.pickle -p recorded >/dev/null
for padding in 1 2 3; do
    is "a page holds its pickle, padded with $padding NUL" \
        "$({ cat run.pickle && head -c "$padding" /dev/zero; } | page | as_text -)" \
        "$(as_text run.pickle || echo unreadable)"
done
is "escaped slashes in a page change nothing" \
    "$(page <run.pickle | sed '2s|/|\\/|g' | as_text -)" "$(as_text run.pickle || echo unreadable)"
exits "a cut-off page says so" 2 "cut-off" vramsim info - < <(page <run.pickle | head -c 500)

finish
