#!/usr/bin/env bash
# Reuse that would be a race on a GPU fails a plugin without --check; safe reuse passes.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# shellcheck disable=SC2086 # CC can be several words
$CC -w -shared -fPIC -I"$SOURCE_DIR/src/include" "$SOURCE_DIR/tests/policies/reusing_plugin.c" \
    -o reusing.so

# replay WAITS STATEMENTS: the statements are separated by ';'.
replay() {
    tr ';' '\n' <<<"$2" >case.trace
    vramsim replay case.trace --no-db -p "./reusing.so,waits:$1"
}

freed='alloc a 2MiB stream=5;free a'
race="went to stream 0x7 while stream 0x5 may still use"
succeeds "a stream reuses its own block" replay never "$freed;alloc b 1MiB stream=5"
succeeds "and one that it freed" replay never "$freed stream=7;alloc b 1MiB stream=7"
exits "another stream may not" 1 "$race" replay never "$freed;alloc b 1MiB stream=7"
exits "in fit too" 1 "$race" vramsim fit case.trace -p ./reusing.so
exits "and in compare" 1 "$race" vramsim compare case.trace --base torch --new ./reusing.so
exits "the rest of a block that was partly reused is still its stream's" 1 "$race" replay never \
    "$freed;alloc b 1MiB stream=5;free b stream=7;alloc c 2MiB stream=7"
for wait in synchronize "synchronize 5" empty_cache; do
    succeeds "it may after $wait" replay never "$freed;$wait;alloc b 1MiB stream=7"
done
exits "but not after a wait for a third stream" 1 "$race" \
    replay never "$freed;synchronize 0;alloc b 1MiB stream=7"
exits "or one before the free" 1 "$race" \
    replay never "alloc a 2MiB stream=5;synchronize;free a;alloc b 1MiB stream=7"
for waits in host stream driver; do
    succeeds "it may after the policy's own wait: $waits" replay $waits "$freed;alloc b 1MiB stream=7"
done
exits "but not if another stream did the waiting" 1 "$race" \
    replay stream0 "$freed;alloc b 1MiB stream=7"
is "a stream's wait is no sync" \
    "$(query '.runs[0].syncs' replay case.trace -p ./reusing.so,waits:stream)" 0
is "a region of 3 MiB costs two pages" \
    "$(query ".runs[0].peak_reserved / $MIB" replay case.trace -p ./reusing.so,waits:stream)" 4

pending='alloc a 2MiB stream=7;free a pending=5'
exits "a pending block is no stream's" 1 "$race" replay never "$pending;alloc b 1MiB stream=7"
succeeds "until its free completes" replay never "$pending;complete a;alloc b 1MiB stream=7"
succeeds "or the policy waits for it" replay event "$pending;alloc b 1MiB stream=7"

captured='pool g id=3,0;enter g;alloc a 2MiB;free a;leave g'
succeeds "a pool reuses its own memory" replay never "$captured;alloc b 1MiB pool=g"
exits "no wait gives it to another pool" 1 "another pool, but has memory of private pool (3, 0)" \
    replay host "$captured;alloc b 1MiB"
exits "or to the driver" 1 "driver, but has memory of private pool (3, 0)" \
    replay never "$captured;empty_cache"
succeeds "an abandoned pool's is anyone's" replay never "$captured;abandon g;alloc b 1MiB;free b;empty_cache"
exits "unless the pool is used again" 1 "private pool (3, 0)" \
    replay never "$captured;abandon g;enter g;alloc b 1MiB;free b;leave g;empty_cache"
succeeds "a pool may be made to lend" replay never "pool p use-on-oom;alloc a 2MiB pool=p;free a;alloc b 1MiB"

for policy in cuda-malloc cuda-async bfc rmm-pool; do
    contains "$policy says that it has no private pools" \
        "$(vramsim replay case.trace --no-db --check -p $policy)" "has no private pools"
done

finish
