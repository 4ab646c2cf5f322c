#!/usr/bin/env bash
# Faults in the commands that analyze and compare.
# shellcheck source=tests/faults/support.sh
source "$SOURCE_DIR/tests/faults/support.sh"

printf '%s\n' 'repeat 3' 'alloc _ 1 stream=1' 'end' 'alloc a 40MiB' 'free a' 'alloc small 2MiB' \
    'alloc b 40MiB' >short.trace
sweep memory explain short.trace -p torch@1.10 --capacity 60MiB --stacks
sweep memory explain server.txt
sweep memory fit short.trace -p torch --capacity 60MiB
cp short.trace twin.trace
sweep memory fit short.trace twin.trace -p cuda-malloc
sweep memory tune short.trace -p torch@1.10 --without expandable_segments
for batch in 1 2; do
    printf '%s\n' 'alloc w 9MiB site=a.py:1:f' "alloc x $((batch * 2 + 1))MiB site=a.py:2:f" >b$batch.trace
done
sweep memory scale b1.trace b2.trace --from 1,2 -p cuda-malloc --capacity 15MiB --format html
printf '%s\n' 'alloc a 30MiB site=a.py:1:f' 'alloc b 2MiB site=a.py:2:f' >before.trace
printf '%s\n' 'settings expandable_segments:True' 'alloc a 60MiB site=a.py:3:f' \
    'alloc b 2MiB site=b.py:1:g' 'alloc c 1 site=b.py:2:g' >after.trace
sweep memory compare before.trace after.trace --format json
sweep memory compare before.trace after.trace --base torch@1.0 --new torch --format tap
printf 'segment 0x7f0000000000 100MiB\nalloc a 30MiB\n' >warm.trace
sweep memory compare warm.trace --new cuda-malloc
sweep memory compare seed before.trace --format markdown
sweep memory history before.trace after.trace --from 1.0 --to 1.1
sweep memory history --format csv

finish
