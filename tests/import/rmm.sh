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
same "grouping thousands" < <(sed 's/,1048576,/,"1,048,576",/; s/,3000,/,"3,000",/' "$sample")
same "0x1, the default stream's other name," < <(sed 's/,0$/,0x1/' "$sample")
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

# log HEADING SIZE...: a log that allocates each size.
log() {
    local size page=0
    echo "Action;Pointer;$1"
    for size in "${@:2}"; do printf 'allocate;0x%x;%s\n' $((++page << 32)) "$size"; done
}

sizes() {
    log "$@" | vramsim convert - - 2>&1 | awk '$1 == "alloc" { print $3 }' | paste -s -d ' '
}

is "four digits prove a decimal point" "$(sizes Size 512.000 4096.000)" "512 4KiB"
is "or a decimal comma" "$(sizes Size 512,000 4096,000)" "512 4KiB"
is "a fraction of a byte proves grouping" "$(sizes Size 512.000 1.024)" "500KiB 1KiB"
is "so do two separators" "$(sizes Size 512,000 1,048,000)" "500KiB 1048000"
is "groups may be Swiss, French or Indian" "$(sizes Size "1'024" "2 048" 10,48,576)" "1KiB 2KiB 1MiB"
exits "a column that no cell decides is refused" 2 \
    "line 2: the Size '512.000' can be 512 or 512000; save the column without separators" \
    vramsim info - < <(log Size 512.000 256)
exits "so is one that mixes separators" 2 "line 3: the Size '1,024' has other separators than that of line 2" \
    vramsim info - < <(log Size 1.024 1,024)
is "the heading's unit is used" "$(sizes 'Size (MiB)' 4 1.500 0.125)" "4MiB 1536KiB 128KiB"
is "a decimal one too" "$(sizes 'size[kB]' 3 0,25)" "3000 250"
is "or one in a row of units" "$(sizes $'Size\n-;-;KiB' 3)" 3KiB
same "a row of dashes" < <(sed '1a -,,,,-,' "$sample")
is "and bytes" "$(sizes 'Size (bytes)' 3000)" 3000
exits "with a unit, a fraction proves nothing" 2 "'1.024' can be 1073742 or 1073741824 bytes" \
    vramsim info - < <(log 'Size (MiB)' 1.024)
contains "rounded sizes make the trace lossy" "$(log 'Size (MiB)' 0.1 | vramsim convert - -)" "flags lossy"
exits "one that was rounded away is refused" 2 "line 2: the Size '0.00' was rounded" \
    vramsim info - < <(log 'Size (MiB)' 0.00)
exits "so is an unknown unit" 2 "line 1: the Size has the unknown unit 'pages'" \
    vramsim info - < <(log 'Size (pages)' 1)

# The addresses that a real driver gave to cudaMalloc, as RMM's default resource would log them.
vramsim convert "$TRACES/cupti/mesh-malloc.trace.zst" - | python3 -c '
import re, sys
print("Action,Pointer,Size")
for number, unit, address in re.findall(r"^alloc \S+ (\d+)(\w*) address=(\S+)", sys.stdin.read(), re.M):
    print("allocate", address, int(number) << {"": 0, "KiB": 10, "MiB": 20}[unit], sep=",")' >plain.csv
is "addresses show that there was no pool" "$(query .allocator info plain.csv)" cuda-malloc
is "and a pool's do not" "$(query .allocator info "$TRACES/rmm/pool.csv")" rmm-pool

finish
