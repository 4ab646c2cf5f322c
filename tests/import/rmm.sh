#!/usr/bin/env bash
# RMM's CSV logs.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
sample=$SOURCE_DIR/tests/import/samples/rmm.csv

events() {
    vramsim convert "$1" - --to text | grep -E '^(live|alloc|free|fail) '
}

# The program that wrote this log counted these figures itself.
is "a log that RMM wrote" \
    "$(query '.runs[0] | [.status, .peak_requested, .final_reserved]' replay "$TRACES/rmm/pool.csv" \
        -p rmm-pool,initial_size:16MiB,maximum_size:256MiB)" '["ok",18400633,142606336]'

clean=$(events "$sample")
is "each row becomes an event, and time goes on past midnight" "$clean" \
    "alloc b0 1MiB address=0x7f2000000000 time=86399999000000
alloc b1 3000 address=0x7f2000100000 stream=0x55d0c0de0010 time=86399999500000
free b0 stream=0x55d0c0de0010 time=86400000100000
fail 100GiB time=86400000200000
alloc b0 512KiB address=0x7f2000000000 stream=0x55d0c0de0010 time=86400000300000
free b1 time=86400000400000"

same() {
    is "$1 changes nothing" "$(events - 2>&1)" "$clean"
}
same "a title and blank rows" < <(printf 'Run of 3 May,,\n\n' && sed 's/$/\n,,,,,/' "$sample")
same "reordering the columns" < <(awk -F, -v OFS=, '{print $5, $6, $3, $1, $4, $2}' "$sample")
same "semicolons and decimal commas" < <(echo 'sep=;' && tr ',.' ';,' <"$sample")
same "a spreadsheet's Unicode text" < <(tr , '\t' <"$sample" | sed 's/$/\r/' | iconv -t UTF-16)
same "quoting every cell" < <(sed 's/[^,]*/"&"/g' "$sample")
same "grouping thousands" < <(sed 's/,1048576,/,"1,048,576",/; s/,3000,/,3.000,/' "$sample")
same "the time format of early releases" < <(tr . : <"$sample")
same "a spreadsheet error in another column" < <(sed 's|^4022|#N/A|' "$sample")
is "times that a spreadsheet shortened are dropped" \
    "$(sed -E 's/,..:(..:..\..)[0-9]*/,\1/' "$sample" | events -)" \
    "$(awk -F" time=" '{print $1}' <<<"$clean")"

is "a block from before the log is live at the start" \
    "$(sed 2d "$sample" | events - | head -n 1)" \
    "live b0 1MiB address=0x7f2000000000 stream=0x55d0c0de0010"
is "the per-thread stream differs by thread" \
    "$(sed '2,$s/,[^,]*$/,0x2/' "$sample" | events - | grep -o 'stream=[^ ]*' | sort -u | wc -l)" 2
contains "a cut-off row gives a note" \
    "$(head -c -25 "$sample" | vramsim convert - - --to text)" "The last row is cut off"
exits "a rounded size is refused" 2 "line 5: the Size '1.07374E+11' was rounded by a spreadsheet" \
    vramsim info - < <(sed s/107374182400/1.07374E+11/ "$sample")
exits "an unknown action is refused" 2 "line 4: the Action 'resize'" \
    vramsim info - < <(sed 4s/free/resize/ "$sample")

finish
