#!/usr/bin/env bash
# Each mechanism of torch@2.11, on traces small enough to work out by hand.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/cases.sh
source "$SOURCE_DIR/tests/support/cases.sh"

torch=torch@2.11

# Sizes
is "a small request takes a 2 MiB segment" "$(outcome 'alloc a 1' $torch)" "ok 2 2"
is "and a block of 512 bytes" "$(field peak_allocated $torch)" 512
is "1 MiB is still small" "$(outcome 'alloc a 1MiB; alloc b 1MiB' $torch)" "ok 2 2"
is "a byte more takes a 20 MiB segment" "$(outcome 'alloc a 1MiB+1' $torch)" "ok 20 20"
is "from 10 MiB a segment is a multiple of 2 MiB" "$(outcome 'alloc a 10MiB+1' $torch)" "ok 12 12"
is "a rest of 1 MiB is not split off" "$(outcome 'alloc a 19MiB' $torch)" "ok 20 20"
is "so it counts as allocated" "$(field peak_allocated $torch)" $((20 * MIB))
is "sizes beyond 32 bits" "$(outcome 'alloc a 64GiB+1' $torch)" "ok 65538 65538"

# The cache
is "the smallest block that fits is taken" \
    "$(outcome 'alloc a 30MiB; alloc b 12MiB; free b; free a; alloc c 12MiB; alloc d 30MiB' $torch)" \
    "ok 42 42"
cut='alloc a 30MiB; free a; alloc b 10MiB; alloc c 10MiB'
is "free neighbours merge" "$(outcome "$cut; free b; free c; alloc d 30MiB" $torch)" "ok 30 30"
is "a small request leaves large blocks alone" "$(outcome 'alloc a 30MiB; free a; alloc b 1' $torch)" \
    "ok 32 32"
is "each stream has its own cache" \
    "$(outcome 'alloc a 12MiB; free a; alloc b 12MiB stream=1' $torch)" "ok 24 24"
waiting='alloc a 12MiB; free a pending=1'
is "a pending block is not reused" "$(outcome "$waiting; alloc b 12MiB" $torch)" "ok 24 24"
is "it is active, but not allocated" "$(field peak_active $torch) $(field peak_allocated $torch)" \
    "$((24 * MIB)) $((12 * MIB))"
is "until its event completes" "$(outcome "$waiting; complete a; alloc b 12MiB" $torch)" "ok 12 12"
is "empty_cache returns whole segments only" \
    "$(outcome "$cut; free b; alloc d 40MiB; free d; empty_cache" $torch)" "ok 70 30"
is "what it could not have returned at the peak is stranded" "$(field stranded_at_peak $torch)" \
    $((20 * MIB))

# Running short
larger='alloc a 60MiB; free a; alloc b 70MiB'
is "a full card flushes the cache and retries" "$(outcome "$larger" $torch --capacity 100MiB)" \
    "ok 70 70"
is "which costs a wait and a free" "$(field syncs $torch --capacity 100MiB)" 2
is "a flush waits for pending frees" \
    "$(outcome 'alloc a 60MiB; free a pending=1; alloc b 70MiB; complete a' $torch --capacity 100MiB)" \
    "ok 70 70"
pinned='alloc a 40MiB; free a; alloc small 2MiB; alloc b 40MiB'
is "a small block pins a large segment" "$(outcome "$pinned" $torch --limit 60MiB)" "oom 40 40"
is "the failure names its event and size" "$(field oom $torch --limit 60MiB)" \
    "{\"event\":3,\"size\":$((40 * MIB))}"
is "max_split_size_mb keeps it out" "$(outcome "$pinned" $torch,max_split_size_mb:32 --limit 60MiB)" \
    "ok 60 60"
is "oversize blocks are released before a flush" \
    "$(outcome 'alloc a 80MiB; free a; alloc b 40MiB' $torch,max_split_size_mb:32 --limit 100MiB)" \
    "ok 80 40"
is "and that is no retry" "$(field retries $torch,max_split_size_mb:32 --limit 100MiB)" 0
collecting=$torch,garbage_collection_threshold:0.25
is "a limit switches garbage collection on" "$(outcome "$larger" $collecting --limit 200MiB)" \
    "ok 70 70"
is "a capacity does not" "$(outcome "$larger" $collecting --capacity 200MiB)" "ok 130 130"
is "the fraction is a share of the card" \
    "$(outcome 'fact total-memory 100MiB; alloc a 52MiB' $torch,per_process_memory_fraction:0.5)" \
    "oom 0 0"

# Recorded failures
is "a failed request that fits is freed at once" \
    "$(outcome 'fail 30MiB; alloc a 30MiB' $torch)" "ok 30 30"
is "one that the program survived does not end the run" \
    "$(outcome 'fail 90MiB; alloc a 30MiB' $torch --capacity 50MiB)" "ok 30 30"
is "the last one does" "$(outcome 'alloc a 30MiB; fail 90MiB' $torch --capacity 50MiB)" "oom 30 30"
is "with more room, that recording gives a lower bound" "$(field fidelity $torch)" lower-bound

# Expandable segments
expandable=$torch,expandable_segments:True
is "a segment grows in place, by pages of 20 MiB" "$(outcome "$larger" $expandable)" "ok 80 80"
is "a flush unmaps the whole pages between live blocks" \
    "$(outcome 'alloc a 10MiB; alloc b 60MiB; alloc c 10MiB; free b; empty_cache' $expandable)" \
    "ok 80 40"

# Private pools
private='alloc a 12MiB; free a; enter p; alloc b 12MiB; leave p; free b'
is "a private pool shares nothing, and outlasts a flush" \
    "$(outcome "$private; empty_cache" $torch)" "ok 24 12"
is "until it is abandoned" "$(outcome "$private; abandon p; empty_cache" $torch)" "ok 24 0"
lending='enter p; alloc a 40MiB; leave p; free a; alloc b 40MiB'
is "its cache is lost to the default pool" "$(outcome "$lending" $torch --capacity 60MiB)" "oom 40 40"
is "unless it has use_on_oom" "$(outcome "pool p use-on-oom; $lending" $torch --capacity 60MiB)" \
    "ok 40 40"

# These four are as the releases' own binaries do them.
is "up to 2.9 that goes for expandable segments too" \
    "$(outcome "pool p use-on-oom; $lending" torch@2.9,expandable_segments:True --capacity 60MiB)" \
    "ok 40 40"
is "but no longer" \
    "$(outcome "pool p use-on-oom; $lending" $torch,expandable_segments:True --capacity 60MiB)" \
    "oom 40 40"
is "emptying one pool completes every free that a scope delayed" \
    "$(outcome 'alloc a 20MiB; enter p; alloc x 1MiB; free a pending=1; leave p; complete a
        abandon p; empty_cache p; enter q; alloc b 20MiB pool=default' $torch)" "ok 22 22"
write_case 'enter p; alloc a 20MiB; free a; alloc b 100MiB; free b; alloc c 30MiB; alloc d 40MiB
    alloc e 30MiB; leave p; free c; free e; abandon p; empty_cache; free d; empty_cache'
contains "pages that came in two pieces and go in three make the release crash" \
    "$(field notes $torch,expandable_segments:True)" "can crash"

# Settings
is "roundup_power2_divisions" "$(outcome 'alloc a 1200MiB' $torch,roundup_power2_divisions:4)" \
    "ok 1280 1280"
is "its list has a count for each power of two" \
    "$(outcome 'alloc a 300MiB; alloc b 1100MiB' "$torch,roundup_power2_divisions:[256:2,>:8]")" \
    "ok 1536 1536"
is "large_segment_size_mb" "$(outcome 'alloc a 2MiB' $torch,large_segment_size_mb:64)" "ok 64 64"
loose='alloc a 100MiB; free a; alloc b 60MiB'
is "an oversize block must nearly be filled" "$(outcome "$loose" $torch,max_split_size_mb:32)" \
    "ok 160 160"
is "max_non_split_rounding_mb says how nearly" \
    "$(outcome "$loose" $torch,max_split_size_mb:32,max_non_split_rounding_mb:64)" "ok 100 100"
is "spaces, order, defaults and host options do not change a policy's name" \
    "$(field policy "$torch, max_split_size_mb : 64,pinned_num_register_threads:4,expandable_segments:False")" \
    $torch,max_split_size_mb:64
rejects $torch,expandable_segments:true "True or False"
rejects $torch,max_split_size_mb:19 "at least 20"
rejects $torch,garbage_collection_threshold:1 "above 0 and below 1"
rejects $torch,roundup_power2_divisions:3 "a power of two"
rejects "$torch,roundup_power2_divisions:[256:2" "no closing"
rejects $torch,max_split_size:64 "did you mean 'max_split_size_mb'"
rejects $torch,expandable_segments=True "key:value"

finish
