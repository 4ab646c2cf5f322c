#!/usr/bin/env bash
# What `report` selects, writes and says. How the page behaves is tested in in_browser.py.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

store() {
    vramsim replay "$@" >/dev/null || fail "storing $*"
}

# words COMMAND ARGUMENT...: the text of the page, on one line.
words() {
    vramsim "$@" --format html | sed '/<style>/,/<\/style>/d; /<script>/,/<\/script>/d' | tr '\n' ' ' |
        sed 's/<wbr>//g; s/<[^>]*>/ /g; s/\xc2\xa0/ /g; s/  */ /g'
}

is_xml() {
    python3 -c 'import sys, xml.dom.minidom as dom; dom.parse(sys.argv[1])' "$1"
}

# Three sizes in turn: torch keeps a segment for each, 600 MiB, and the tensors need 300 MiB.
printf 'alloc a %s site=grow.py:7:step\nfree a\n' 100MiB 200MiB 300MiB >grow.trace
# 2 MiB stay in a segment of 100 MiB, which leaves no room for 120 MiB on a card of 200 MiB.
printf '%s\n' 'alloc a 100MiB' 'free a' 'alloc pin 2MiB site=pin.py:3' 'alloc b 120MiB' >pin.trace
EXPANDABLE=torch@2.11,expandable_segments:True

exits "it needs a database" 2 vramsim.db vramsim report
store grow.trace -p torch@2.11 -p $EXPANDABLE
store pin.trace -p torch@2.11 -p $EXPANDABLE --capacity 200MiB
mkdir away && mv ./*.trace away

# Findings

page=$(words report --name grow)
contains "the finding names the better setting" "$page" \
    "That setting takes peak reserved from 600 MiB to 300 MiB (-50.0%)."
contains "with its trust" "$page" "predicted Simulated from the recorded requests"
contains "and a line to paste" "$page" "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True"
contains "call sites come from the database alone" "$page" "grow.py:7 (step) 300 MiB 1"
contains "one run is set against its tensors" "$(words report --name grow -p torch@2.11)" \
    "No allocator could save more than 300 MiB (50.0%) of peak reserved, as the tensors need 300 MiB."
contains "the first -p is the base" "$(words report --name grow -p $EXPANDABLE -p torch@2.11)" \
    "GPU 0 has 300 MiB reserved"

page=$(words report --name pin)
contains "a failure comes with its cause and its cure" "$page" \
    "because of fragmentation: the tensors need 122 MiB, against the capacity of 200 MiB. Set expandable_segments:True."
contains "the pinned segment is set apart" "$page" "Kept by small blocks 100 MiB in 1 segment, held by 2 MiB"
contains "and the request beside it" "$page" "120 MiB; the largest hole is 98 MiB"
contains "several workloads get an overview" "$(words report)" "1 of 2 workloads runs out of memory."

store away/pin.trace --db room.db -p torch@2.11 --capacity 200MiB
store away/pin.trace --db room.db -p torch@2.10
page=$(words report --db room.db)
contains "a run that used more memory is no cure" "$page" "220 MiB unknown"
store away/grow.trace --db small.db -p torch --capacity 150MiB
contains "a card that is too small for the tensors is called so" "$(words report --db small.db)" \
    "no allocator setting can help: the tensors need 300 MiB"

# Files

exits "with no -o the page gets a name" 0 "wrote vramsim-report.html" vramsim report
vramsim report -j 1 -o one.html && vramsim report -j 4 -o - >other.html
succeeds "its bytes depend on nothing but the runs" cmp one.html other.html
succeeds "wherever it is written" cmp one.html vramsim-report.html
is "other formats list the runs" "$(vramsim report --name pin --format json | jq -c '[.runs[].status]')" '["oom","ok"]'

for plot in timeline:"Memory over time" peaks:"(out of memory)" map:"Kept by small blocks" breakdown:"98 MiB"; do
    vramsim report --name pin --plot "${plot%%:*}" -o plot.svg
    succeeds "the plot ${plot%%:*} is well formed" is_xml plot.svg
    contains "and shows its subject" "$(<plot.svg)" "${plot#*:}"
done
lacks "an SVG file has no script" "$(vramsim report --name pin --format svg)" "<script"

exits "an SVG file is of one workload" 2 "narrow them down" vramsim report -o plot.svg
exits "a trace is drawn without being stored" 0 "wrote vramsim-report.html" vramsim report away/grow.trace
exits "no page is passed off as a PNG file" 2 ".html or .svg" vramsim report -o plot.png
exits "--plot is for SVG" 2 "add -o FILE.svg" vramsim report --plot map
exits "an unknown plot is named" 2 "'mop'" vramsim report --plot mop -o plot.svg
exits "an unknown label is named" 2 "there is no label 'nightly'" vramsim report --label nightly
exits "so is an unknown policy" 2 "'torch@1.0'" vramsim report -p torch@1.0 -p $EXPANDABLE
vramsim report -p $EXPANDABLE -o once.html >/dev/null 2>&1
vramsim report -p torch,expandable_segments:True -p $EXPANDABLE -o twice.html >/dev/null 2>&1
succeeds "a policy needs no release, and a run is drawn once" cmp once.html twice.html
exits "an empty selection is an error" 2 "no matching run" vramsim report --name other
exits "it will not write over the database" 2 "it is the database" vramsim report -o ./vramsim.db
exits "a command that cannot draw says so" 2 "vramsim report" vramsim runs -o runs.svg
contains "but every answer can be a page" "$(words explain away/pin.trace --capacity 200MiB)" \
    "Live tensors 2 MiB 2.0%"

# Comparisons and histories

# The new version also keeps 50 MiB, which takes a segment of its own.
{ echo 'alloc log 50MiB site=grow.py:2:start' && cat away/grow.trace; } >more.trace
page=$(words compare away/grow.trace more.trace -p torch)
contains "a comparison opens as the command does" "$page" "Regression: peak reserved rose 8.3%, from 600 MiB to 650 MiB"
contains "it splits the change by cause" "$page" "What the program requests +50 MiB What the allocator does no change"
contains "and names the line" "$page" "grow.py:2 (start) 0 B 50 MiB +50 MiB"
vramsim compare away/grow.trace more.trace --fail-on 'peak_reserved>+5%' -o gate.html 2>/dev/null
status=$?
contains "a broken rule is on the page" "$(<gate.html)" "The gate fails"
also is "and still sets the exit status" $status 1
page=$(words compare - more.trace --base torch@2.11 --new $EXPANDABLE <away/grow.trace)
contains "two policies over a suite get a row each" "$page" "Improvement in 2 of 2 pairs"
contains "with the allocator's part" "$page" "What the allocator does -300 MiB"
lacks "and maps, even of a trace from a pipe" "$page" "There is no map"
contains "the split can be an SVG file" "$(vramsim compare away/grow.trace more.trace --plot causes --format svg)" "+50 MiB"

store away/grow.trace --db labels.db -p torch --label v1
store away/grow.trace --db labels.db -p torch --label v2
store more.trace --db labels.db -p torch --label v3 --name grow
store away/pin.trace --db labels.db -p torch --label other
page=$(words report --db labels.db --name grow)
contains "labels make a history" "$page" "v3 600 MiB 650 MiB +8.3%"
contains "whose finding says when it changed" "$page" "The only change in peak reserved comes with v3."
contains "in the order of --label" "$(words report --db labels.db --label v3 --label v1)" "reserves 7.7% less"
contains "labels are compared from the database" "$(words compare v1 v3 --db labels.db)" "grow.py:2 (start) 0 B 50 MiB"
contains "with no pair, the lone runs are listed" "$(words compare v1 other --db labels.db)" "only on the base side"
contains "history draws any metric" "$(words history v1 v3 --db labels.db --metric device_allocs)" "v3 3 4 +1"
vramsim history more.trace --from 2.0 -o releases.svg
succeeds "and a plot of releases" is_xml releases.svg
store more.trace --db releases.db -p torch@2.11 -p torch@2.9 -p torch@1.13
contains "stored releases are put in order" "$(words report --db releases.db)" "1.13 2.9 2.11"
exits "a plot with no subject says what it needs" 2 "two or more labels" vramsim report --name pin --plot history -o plot.svg

# Runs that cannot be replayed again

# shellcheck disable=SC2086 # CC can be several words
$CC -w -shared -fPIC -I"$SOURCE_DIR/src/include" "$SOURCE_DIR/tests/policies/faulty_plugin.c" -o mine.so
store away/grow.trace -p ./mine.so --db plugin.db
page=$(words report --db plugin.db)
contains "a plugin that a database names is not loaded" "$page" "There is no map of this run"
contains "but its stored timeline is drawn" "$(vramsim report --db plugin.db --format html)" 'data-samples=" 0,104857600'

cp vramsim.db stale.db && sqlite3 stale.db 'UPDATE runs SET peak_reserved = peak_reserved + 1'
contains "no map is shown of a replay that differs from the run" "$(words report --db stale.db)" "replays it differently"
cp vramsim.db damaged.db && sqlite3 damaged.db "UPDATE traces SET data = x'00'"
contains "nor of a damaged trace" "$(words report --db damaged.db)" "There is no map of this run"

# On a GPU

LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver store away/grow.trace -p torch --device cuda --db gpu.db
page=$(words report --db gpu.db)
contains "a measured run is set against its simulation" "$page" "On the GPU grow reserves 600 MiB at its peak, exactly as simulated."
contains "figure by figure" "$page" "600 MiB 600 MiB same 600 MiB 3 3 same"
LD_LIBRARY_PATH=$BUILD_DIR/tools/virtual-driver VRAMSIM_VIRTUAL_MEMORY=1GiB \
    store - -p torch --device cuda --db full.db <<<$'alloc a 400MiB\nfree a\nalloc pin 2MiB\nalloc b 420MiB'
contains "a full card is simulated as full" "$(words report --db full.db)" "On the GPU, peak reserved is as simulated."

# Size

printf '%s\n' 'repeat 500 as i' 'alloc keep{i} 3MiB+{i}*4KiB' 'repeat 100 as j' \
    'alloc a 1MiB+{j}*1234567+{i}*777' 'free a' end end >long.trace
store long.trace --db long.db -p torch -p $EXPANDABLE -p cuda-async -p cuda-malloc -p bfc -p rmm-pool
size=$(vramsim report --db long.db -o - | wc -c)
succeeds "six restless timelines of 100,000 events stay below 3 MB" test "$size" -gt 100000 -a "$size" -lt 3000000

store - --db crowd.db -p torch --label $'\xff\x01' <<<$'repeat 600\nalloc _ 30MiB\nend'
contains "a crowd of segments is summed up" "$(words report --db crowd.db)" "The rest 200 segments of up to 30 MiB"
vramsim report --db crowd.db --plot map -o crowd.svg
succeeds "a label that is not UTF-8 leaves a plot well formed" is_xml crowd.svg

# Each loses 1 MiB to rounding, but the last 19 MiB.
for name in {a..q}; do echo 'alloc a 31MiB' >"$name.trace"; done
echo 'alloc a 1025KiB' >r.trace
store {a..r}.trace -p torch --db many.db
page=$(vramsim report --db many.db -o -)
is "of many workloads, 16 are drawn" "$(grep -c '<article' <<<"$page")" 16
contains "among them the one that loses most" "$page" '<a href="#group-16">r</a>'

store - --db empty.db -p torch <<<$'segment 0x7f0000000000 2MiB\nlive a 1MiB address=0x7f0000000000'
contains "a trace with no events still has a map" "$(words report --db empty.db)" "As the recording starts"
exits "but no timeline" 2 "--plot map" vramsim report --db empty.db -o empty.svg

finish
