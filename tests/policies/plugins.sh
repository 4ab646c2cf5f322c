#!/usr/bin/env bash
# Finding and loading plugins, their options, and plugins that break the rules.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

# build OUTPUT [FLAG...]: a variant of faulty_plugin.c.
build() {
    # shellcheck disable=SC2086 # CC can be several words
    $CC -w -shared -fPIC -I"$SOURCE_DIR/src/include" "${@:2}" \
        "$SOURCE_DIR/tests/policies/faulty_plugin.c" -o "$1"
}

replay() {
    vramsim replay small.trace --no-db "$@"
}

peak_mib() {
    query ".runs[0].peak_reserved / $MIB" replay small.trace --check "$@"
}

printf 'alloc %s 2MiB\n' a b c d >small.trace
mkdir first second
build mine.so

is "a plugin with only the required callbacks replays" "$(peak_mib -p ./mine.so)" 8
is "a name that ends in .so is a path" "$(peak_mib -p mine.so)" 8
is "an option takes a unit" "$(peak_mib -p ./mine.so,padding:2MiB)" 16
is "the run is named without default options" \
    "$(query '.runs[0].policy' replay small.trace -p './mine.so,padding:2097152,fault:none')" \
    ./mine.so,padding:2MiB
build old.so '-DSIZE=offsetof(vs_policy, defer_free)' '-DOVERRIDE=.counters = (void *)1'
is "fields beyond the size of an older table are not read" "$(peak_mib -p ./old.so)" 8

# The search path
cp mine.so second/found.so
cp mine.so second/shadowed.so
cp mine.so second/bfc.so
build first/shadowed.so '-DOVERRIDE=.options = (vs_option[]){{"fault", VS_OPTION_TEXT, "none"},'\
' {"padding", VS_OPTION_SIZE, "4MiB"}, {0}}'
export VRAMSIM_PLUGIN_PATH=absent::first:second
is "a bare name is looked up in each folder" "$(peak_mib -p found)" 8
is "the first folder wins" "$(peak_mib -p shadowed)" 24
is "a bundled policy wins over a plugin" "$(peak_mib -p bfc)" 14
exits "an empty entry is not the current folder" 2 "no such policy" replay -p mine
exits "a name that is nowhere is named" 2 "policy 'lost'" replay -p lost
printf 'allocator found\nalloc a 2MiB\n' >sly.trace
lacks "a trace cannot make a plugin load" \
    "$(vramsim replay sly.trace --no-db --format json 2>&1)" '"allocator": "found"'
unset VRAMSIM_PLUGIN_PATH

# Files that are not plugins
exits "a missing file is named" 2 absent.so replay -p ./absent.so
echo "this is no shared library, only text" >text.so
exits "a file that is no library is refused" 2 "cannot load the plugin" replay -p ./text.so
build unresolved.so -Dcalloc=no_such_function
exits "an unresolved symbol is named" 2 no_such_function replay -p ./unresolved.so
build nameless.so -Dvs_plugin=other_name
exits "a missing table is named" 2 vs_plugin replay -p ./nameless.so
build future.so -DABI=77
exits "a wrong version is named" 2 "version 77" replay -p ./future.so
build sizeless.so -DSIZE=0
exits "a missing size is named" 2 "sizeof(vs_policy)" replay -p ./sizeless.so
for field in name create destroy allocate free; do
    build lacking.so "-DOVERRIDE=.$field = NULL"
    exits "a missing $field is named" 2 "lacks \`$field\`" replay -p ./lacking.so
done
build half.so '-DOVERRIDE=.defer_free = (void *)free_block'
exits "defer_free needs complete_free" 2 "lacks \`complete_free\`" replay -p ./half.so
build undeclared.so '-DOVERRIDE=.options = (vs_option[]){{"odd", 99, "1"}, {0}}'
exits "an option of no known type is named" 2 "option odd" replay -p ./undeclared.so
build bare.so '-DOVERRIDE=.summary = NULL, .options = (vs_option[]){{"x", VS_OPTION_BOOL}, {0}}'
exits "a required option is named" 2 "option x is required" replay -p ./bare.so
succeeds "a plugin without help text can be described" vramsim policies ./bare.so,x:True

# Options
exits "an unknown option gets a suggestion" 2 "'padding'" replay -p ./mine.so,pading:1
exits "a value of the wrong type is named" 2 "padding must be a size, not 'lots'" \
    replay -p ./mine.so,padding:lots
exits "a value out of bounds is named" 2 "padding must be at most 1GiB" \
    replay -p ./mine.so,padding:2GiB
exits "an option needs a value" 2 "key:value" replay -p ./mine.so,padding

# breaks FAULT PART [FLAG]: the plugin's third request, event 2, is named, with the rule it broke.
breaks() {
    local output status=0
    output=$(replay -p "./mine.so,fault:$1" "${@:3}" 2>&1) || status=$?
    if [[ $status == 1 && $output == *"at event 2: "*"$2"* ]]; then
        pass "a plugin that $1 is caught"
    else
        fail "a plugin that $1 is caught" "exit $status" "$output"
    fi
}

breaks overlaps "overlaps one that is live"
breaks falls-short "smaller than its request"
breaks overruns "outside the memory that the policy holds"
breaks invents-memory "outside the memory that the policy holds"
breaks frees-live-memory "while part of it was in use"
breaks frees-a-stranger "not allocated"
breaks maps-unreserved "not reserved"
breaks gives-up "the plugin's own words"

build mine.so '-DOVERRIDE=.walk = walk'
is "an honest walk passes the audit" "$(peak_mib -p ./mine.so)" 8
breaks leaves-a-gap "do not tile its segments" --check
breaks hides-a-segment "segments add up to" --check
breaks loses-a-block "live blocks add up to" --check

build mine.so '-DOVERRIDE=.defer_free = free_too_soon, .complete_free = complete_nothing'
printf 'alloc a 2MiB\nalloc b 2MiB\nfree a pending=7\ncomplete a\n' >small.trace
exits "a plugin that releases a pending block is caught" 1 "at event 2: " replay -p ./mine.so

finish
