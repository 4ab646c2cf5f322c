#!/usr/bin/env bash
# What explain, fit, tune and report may say of a recording that lacks something, and of a platform.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

# page TRACE [FLAG...]: the words of the report on its runs.
page() {
    rm -f page.db
    vramsim replay --db page.db "$@" >/dev/null
    vramsim report --db page.db --format html | sed '/<style>/,/<\/style>/d; /<script>/,/<\/script>/d' |
        tr '\n' ' ' | sed 's/<wbr>//g; s/<[^>]*>/ /g; s/\xc2\xa0/ /g; s/&quot;/"/g; s/  */ /g'
}

# answers TRACE [FLAG...]: sets `said` to what each of the three commands that advise says.
answers() {
    said=("$(prose explain "$@")" "$(prose tune "$@")" "$(page "$@")")
}
COMMANDS=(explain tune report)

all_say() {
    for i in 0 1 2; do contains "${COMMANDS[i]} $1" "${said[i]}" "$2"; done
}

none_says() {
    for i in 0 1 2; do lacks "${COMMANDS[i]} $1" "${said[i]}" "$2"; done
}

# One recommendation

answers "$TRACES/pinned-segment.cap8192.pickle.zst"
all_say "gives the same line, which cured the real run" "export PYTORCH_CUDA_ALLOC_CONF=max_split_size_mb:512 "
pinning='alloc a 1000MiB; free a; alloc small 16MiB; alloc b 1000MiB'
write_case "allocator torch; settings graph_capture_record_stream_reuse:True
            other-settings pinned_num_register_threads:8,per_process_memory_fraction:0.5; $pinning"
answers case.trace
kept=graph_capture_record_stream_reuse:True,pinned_num_register_threads:8,per_process_memory_fraction:0.5
all_say "keeps the options that it does not tune" "CONF=expandable_segments:True,$kept "
is "which info shows" "$(query .settings info case.trace)" "$kept"
write_case "allocator torch; other-settings \"x:\$(reboot),pinned_use_background_threads:True\"; $pinning"
contains "no command from a file gets into the line" "$(prose tune case.trace)" \
    "CONF=expandable_segments:True,pinned_use_background_threads:True "

write_case "allocator torch; versions 1.13 2.4; $pinning"
answers case.trace
all_say "names the release that its line needs" "needs PyTorch 2.1 or later"

# Platforms

growing='repeat 20 as i; alloc a 300MiB+{i}*20MiB stack=s; free a; end'
write_case 'frame f "C:\\work\\train.py" 20 main; stack s f;'"$growing"
answers case.trace -p torch@2.6
all_say "says that Windows lacks expandable segments" "from Windows"
all_say "offers another setting, in its shell's words" 'set "PYTORCH_CUDA_ALLOC_CONF=roundup_power2_divisions:'
none_says "does not export" "export "
is "fit leaves them out there" "$(query '[.fits[].policy | select(test("expand"))]' fit case.trace)" '[]'
lacks "and does not put them forward when asked for" \
    "$(prose fit case.trace -p torch -p torch,expandable_segments:True)" "With torch"
is "info names the platform" "$(query .platform info case.trace)" windows
write_case "platform rocm; $pinning"
answers case.trace -p torch@2.5
all_say "names ROCm's variable" "export PYTORCH_HIP_ALLOC_CONF=max_split_size_mb:512"
is "where fit offers no CUDA pool" "$(query '[.fits[].policy | select(test("async"))]' fit case.trace)" '[]'
write_case "pool sleep custom-allocator; enter sleep; alloc _ 400MiB; leave sleep; $pinning"
answers case.trace -p torch@2.8
none_says "advises no expandable segments beside a custom pool" "CONF=expandable"
contains "until the release that allows them" "$(prose tune case.trace -p torch@2.11)" "CONF=expandable"
write_case "platform ascend; fact peak-reserved 2002MiB; $pinning"
is "an NPU gets its recorded figures alone" \
    "$(in_mib '.gpus[0] | .recorded_peak, .floor, .verdict, .advice' explain case.trace)" "2002 1016 unknown []"
for command in fit tune; do
    exits "and no prediction from $command" 2 "at most 2,002 MiB" vramsim $command case.trace
done

# Failures that the program got past

write_case 'alloc a 100MiB; fail 4GiB optional; alloc trial 2GiB optional; free trial; alloc b 50MiB'
is "a trial workspace is no need" "$(in_mib '.fits[0] | .floor, .min_capacity' fit case.trace -p torch)" "150 150"
is "and its failure no error" "$(query '.gpus[0] | [.verdict, .caught]' explain case.trace --capacity 3GiB)" '["ok",0]'
write_case 'alloc a 100MiB; fail 4GiB; alloc b 50MiB'
is "nor is one that was caught" "$(query '.gpus[0] | [.verdict, .caught]' explain case.trace --capacity 1GiB)" '["ok",1]'
contains "though it can be looked at" "$(prose explain case.trace --capacity 1GiB --at oom)" "refused a request"

# A recording that ends in a failure

fits() {
    query '[.fits[].fits] | unique' fit "$@"
}

write_case 'alloc a 1000MiB; free a; alloc small 16MiB; fail 1000MiB'
answers case.trace --capacity 1500MiB
none_says "promises no cure with no step completed" "avoids the error"
all_say "calls the rest unknown" "rest of the program needs is unknown"
is "so does the JSON" "$(query '.gpus[0].advice[0].after.status' explain case.trace --capacity 1500MiB) $(
    query '.candidates[0].fits' tune case.trace --capacity 1500MiB)" "unknown null"
is "no capacity is enough" "$(fits case.trace --capacity 80GiB)" '[null]'
is "but one can be too small" "$(fits case.trace --capacity 1000MiB)" '[false]'

# steps FUNCTION LAST_INPUT LAST_REQUEST: four steps that need 400 MiB, and the start of a fifth.
steps() {
    write_case "repeat 4; alloc x 100MiB site=a.py:1:$1; alloc y 100MiB site=a.py:2:$1
                alloc z 200MiB site=a.py:3:$1; free x; free y; free z; end
                alloc x $2 site=a.py:1:$1; $3"
    fits case.trace -p torch --capacity 2GiB
}
is "a step like the others is known to its end" "$(steps train 100MiB 'fail 100MiB site=a.py:2:train')" '[true]'
is "a larger one is not" "$(steps train 150MiB 'fail 150MiB site=a.py:2:train')" '[null]'
is "unless it failed at its peak" \
    "$(steps train 150MiB 'alloc y 150MiB site=a.py:2:train; fail 300MiB site=a.py:3:train')" '[true]'
is "nor is another call" "$(steps train 100MiB 'fail 100MiB site=a.py:9:evaluate')" '[null]'
is "a layer is no step" "$(steps forward 100MiB 'fail 100MiB site=a.py:2:forward')" '[null]'
# Real runs: with expandable segments the first finished in 5,500 MiB; the second goes on to 3,841.
is "a real step that failed at its peak" \
    "$(fits "$TRACES/llama-varlen.cap5500.pickle.zst" -p torch,expandable_segments:True --capacity 5500MiB)" '[true]'
is "replay calls that a cure, and no other setting" "$(vramsim replay --no-db \
    "$TRACES/llama-varlen.cap5500.pickle.zst" | awk '/^torch/ { print $4 }' | xargs)" "fits OOM"
is "real steps that keep growing" \
    "$(fits "$TRACES/growing-batch.card4300.pickle.zst" -p torch,expandable_segments:True --capacity 3600MiB)" '[null]'

# A recording that begins mid-run. Its program reserved 6,118 MiB, and failed in 5,500.

late=$TRACES/llama-varlen.truncated.pickle.zst
is "only expandable segments get an answer" \
    "$(query '[.fits[] | select(.fits != null or .min_capacity != null) | .policy]' fit "$late" --capacity 5500MiB)" \
    '["torch@2.11,expandable_segments:True"]'
is "the recording proves the capacity that it stayed under" "$(fits "$late" -p recorded --capacity 6118MiB)" '[true]'
is "and its tensors disprove one" "$(fits "$late" --capacity 2GiB)" '[false]'
contains "fit says how to record" "$(prose fit "$late")" "Record from the start"
is "tune offers no plain segments" \
    "$(query '[.candidates[] | select(.current or (.conf | test("expand") and (test("split") | not)) | not)]' tune "$late")" '[]'
is "explain blames no fragmentation that it cannot know" \
    "$(query '.gpus[0].verdict' explain "$late" -p torch --capacity 5200MiB)" unknown
contains "the report gives them no percentage" \
    "$(page "$late" -p recorded -p torch,max_split_size_mb:128 | grep -o 'max_split_size_mb:128 [0-9,]* MiB [^%]*unknown')" unknown

# Inputs that cannot answer

for command in fit tune; do
    exits "$command refuses a state with no history" 2 "no history" \
        vramsim $command "$TRACES/growing-batch.profiled.segments.json.zst" --capacity 80GiB
done

# The card

write_case 'fact outside 600MiB; alloc a 1000MiB'
is "the card needed holds the context too" \
    "$(in_mib '.fits[0].card' fit case.trace -p torch) $(in_mib '.candidates[0].card' tune case.trace)" "1600 1600"
is "and the size of a card is a question" \
    "$(fits case.trace -p torch --total-memory 1600MiB) $(fits case.trace -p torch --total-memory 1598MiB)" "[true] [false]"
is "which bounds the capacity" "$(fits case.trace -p torch --total-memory 1GiB --capacity 2GiB)" '[false]'

# Home folders

write_case 'frame f /home/annika/train.py 3 main; stack s f; alloc a 30MiB stack=s'
for format in table json csv markdown html; do
    lacks "no home folder in $format" "$(vramsim explain case.trace --stacks --format $format)" annika
done
lacks "nor in the report" "$(page case.trace >/dev/null && vramsim report --db page.db -o -)" annika

finish
