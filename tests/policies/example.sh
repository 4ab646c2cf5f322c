#!/usr/bin/env bash
# Follows docs/plugins.md: installs vramsim, builds the TLSF example outside the tree with
# pkg-config, and replays with the installed command.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# shellcheck source=tests/support/install.sh
source "$SOURCE_DIR/tests/support/install.sh"

flags=$(pkg-config --cflags vramsim)
contains "pkg-config names the installed headers" "$flags" "-I$prefix/"
cp "$SOURCE_DIR/docs/examples/tlsf.c" .
# shellcheck disable=SC2086 # these are lists of words
succeeds "the example builds without a warning" $CC -O1 -shared -fPIC -Wall -Wextra -Wconversion \
    -Werror $SANITIZER_FLAGS $flags tlsf.c -o tlsf.so

# outcome ARGUMENT...: status, peak and final reserved in MiB, driver allocations and retries.
outcome() {
    query ".runs[0] | [.status, .peak_reserved / $MIB, .final_reserved / $MIB, .device_allocs,
        .retries] | join(\" \")" replay --check "$@"
}

printf 'alloc a 10MiB\nalloc b 20MiB\nalloc c 40MiB\n' >three.trace
is "a region serves requests until one does not fit" "$(outcome three.trace -p ./tlsf.so)" \
    "ok 128 128 2 0"
is "an option reaches the plugin" "$(outcome three.trace -p ./tlsf.so,region:2MiB)" "ok 70 70 3 0"

cat three.trace - >merge.trace <<<$'free a\nfree b\nalloc whole 64MiB\nfree c\nempty_cache'
is "freed blocks merge, and a flush returns idle regions" "$(outcome merge.trace -p ./tlsf.so)" \
    "ok 128 64 2 0"

printf 'alloc a 60MiB\nfree a\nalloc b 96MiB\n' >tight.trace
is "a full device makes it flush" "$(outcome tight.trace -p ./tlsf.so --capacity 100MiB)" \
    "ok 96 96 2 1"
is "unless it is told not to" \
    "$(outcome tight.trace -p ./tlsf.so,flush_when_full:False --capacity 100MiB)" "oom 64 64 1 0"

awk 'BEGIN {
    for (i = 1; i <= 3000; i++) {
        seed = (seed * 75 + 74) % 65537
        slot = seed % 61
        if (live[slot]) print "free b" slot
        live[slot] = 1
        print "alloc b" slot, 1 + seed * 2 ^ (seed % 11)
        if (i % 500 == 0) print "empty_cache"
    }
}' >mixed.trace
contains "thousands of mixed requests keep every invariant" "$(outcome mixed.trace -p ./tlsf.so)" ok

printf 'alloc a 8MiB\nfree a\nalloc b 8MiB stream=7\nfree b\nalloc c 8MiB\n' >streams.trace
is "each stream has regions of its own" "$(outcome streams.trace -p ./tlsf.so)" "ok 128 128 2 0"
printf 'alloc a 8MiB pool=graph\nfree a\nempty_cache\nalloc b 8MiB\n' >pool.trace
is "a living pool keeps its regions" "$(outcome pool.trace -p ./tlsf.so)" "ok 128 128 2 0"
printf 'abandon graph\nempty_cache\n' >>pool.trace
is "and an abandoned one gives them back" "$(outcome pool.trace -p ./tlsf.so)" "ok 128 64 2 0"

contains "its options give the help text" "$(vramsim policies ./tlsf.so)" "the least to ask"

quoted=$(awk '/^```/ { inside = !inside; next } inside' "$SOURCE_DIR/docs/plugins.md")
contains "the guide quotes the example" "$quoted" VS_PLUGIN
is "and every quoted line is in it" "$(grep -xFf tlsf.c <<<"$quoted")" "$quoted"

finish
