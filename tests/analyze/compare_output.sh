#!/usr/bin/env bash
# The formats of a comparison, and that names in them stay text.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

keep old a.trace 'alloc x 20MiB site=m.py:1:f'
keep old b.trace 'alloc x 30MiB'
keep old gone.trace 'alloc x 30MiB'
keep new a.trace 'alloc x 40MiB site=m.py:1:f'
keep new b.trace 'alloc x 30MiB'
rule=(--fail-on 'peak_reserved>+5%')

# csv SQL ARGUMENT...: reads the output back as the table t.
csv() {
    vramsim "${@:2}" --format csv >rows.csv
    sqlite3 :memory: '.import --csv rows.csv t' "$1" 2>&1
}

is "CSV has a row for each pair, and for each run with no partner" \
    "$(csv 'SELECT workload, verdict, "base.peak_reserved" >> 20, "new.peak_reserved" >> 20 FROM t' \
        compare old new)" $'a|regression|20|40\nb|unchanged|30|30\ngone|unpaired|30|0'
is "TAP has a test for each" \
    "$(vramsim compare old new "${rule[@]}" --format tap | sed 's/:.*#/ #/; s/:.*//')" \
    "TAP version 13
1..3
not ok 1 - a
ok 2 - b
not ok 3 - gone"
lacks "which passes if there is no rule" "$(vramsim compare old new --format tap)" "not ok"
contains "and fails if a gate has nothing to compare" \
    "$(vramsim compare old new --name gone "${rule[@]}" --format tap)" "not ok 2 - there is something"
markdown=$(vramsim compare old new "${rule[@]}" --format markdown)
contains "Markdown opens with the finding" "$(head -1 <<<"$markdown")" "**Regression in 1 of 2 pairs"
contains "and has the lines" "$markdown" "| m.py:1 (f) | 20 MiB | 40 MiB | +20 MiB |"
lacks "--top 0 leaves out the explanations" "$(vramsim compare old new --top 0)" "m.py"

write few.trace 'repeat 4 as i; alloc _ 20MiB site=m.py:{i}:f; end'
write more.trace 'repeat 4 as i; alloc _ 22MiB+{i}*2MiB site=m.py:{i}:f; end'
contains "--sites sums up the smaller changes" "$(prose compare few.trace more.trace --sites 2)" \
    "m.py:2 (f) 20 MiB 26 MiB +6 MiB 2 more lines +6 MiB"
write wide.trace 'repeat 150 as i; gpu {i}; alloc x 20MiB; end'
contains "Markdown stays short enough for a pull request" \
    "$(vramsim compare wide.trace --new torch --format markdown)" "And 50 more"

echo old >report.md
ln report.md reader.md
vramsim compare old new "${rule[@]}" -o report.md
is "a failed gate with -o writes the file, in the format of its name" "$? $(cat report.md)" "1 $markdown"
also is "and replaces it rather than writing into it" "$(cat reader.md)" old
exits "bad input" 2 typo vramsim compare old typo -o report.md
is "leaves the file alone" "$(cat report.md)" "$markdown"

label="it's <b>|\`x\`"
name=$'=1+2 # SKIP\nok 9 \e[31m|@team'
frame='frame f "<img src=x>|m.py" 1 "[a](b)\x1b[2J"; stack s f'
for workload in "$name" plain; do
    keep "$label" w.trace "$frame; alloc x 20MiB stack=s" --name "$workload"
    keep odd w.trace "$frame; alloc x 40MiB stack=s" --name "$workload"
done
is "JSON gives names back as they were" \
    "$(ask '.pairs[0] | .base.label, .workload' compare "$label" odd)" "$label"$'\n'"$name"
for command in compare history; do
    lacks "$command: no escape reaches the terminal" "$(vramsim $command "$label" odd)" $'\e'
    markdown=$(vramsim $command "$label" odd --format markdown)
    for markup in '<b>' '<img' '[a]' '@team' $'\nok' 'm|'; do
        lacks "$command: no $(printf %q "$markup") reaches Markdown" "$markdown" "$markup"
    done
    is "$command: no formula reaches a spreadsheet" \
        "$(csv 'SELECT substr(workload, 1, 5) FROM t LIMIT 1' $command "$label" odd)" "'=1+2"
done
tap=$(vramsim compare "$label" odd "${rule[@]}" --format tap)
is "a name adds no test to TAP" "$(cut -c1-8 <<<"$tap" | tail -n +2)" $'1..2\nnot ok 1\nnot ok 2'
lacks "and no directive" "$tap" " # SKIP"

finish
