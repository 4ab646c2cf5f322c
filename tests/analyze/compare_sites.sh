#!/usr/bin/env bash
# Matching call sites across versions of a program.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/analyze/comparing.sh
source "$SOURCE_DIR/tests/analyze/comparing.sh"

# lines 'BASE STATEMENTS' 'NEW STATEMENTS': each changed line, with its change in MiB.
lines() {
    write base.trace "$1"
    write new.trace "$2"
    ask '[.pairs[0].sites[] | "\(.file):\(.line) \(.bytes | mib)"] | join(", ")' \
        compare base.trace new.trace
}

# held SIZE SITE [COUNT]: blocks that stay live. `brief` ones are freed at once.
held() {
    echo "repeat ${3:-1}; alloc _ $1MiB site=$2; end;"
}

brief() {
    echo "repeat ${3:-1}; alloc t $1MiB site=$2; free t; end;"
}

is "most grown first, and shrunk last" \
    "$(lines "$(held 10 m.py:1:f)$(held 50 m.py:2:f)$(held 10 m.py:3:f)$(held 7 m.py:4:f)" \
        "$(held 15 m.py:1:f)$(held 20 m.py:2:f)$(held 90 m.py:3:f)$(held 7 m.py:4:f)")" \
    "m.py:3 80, m.py:1 5, m.py:2 -30"
is "the folder and the line numbers moved" \
    "$(lines "$(held 10 /ci/1/net/m.py:10:f)$(held 30 /ci/1/net/m.py:11:f)" \
        "$(held 12 /ci/2/net/m.py:11:f)$(held 31 /ci/2/net/m.py:12:f)")" \
    "/ci/2/net/m.py:11 2, /ci/2/net/m.py:12 1"
is "a Windows path matches too" "$(lines "$(held 10 'C:\src\m.py:1:f')" "$(held 12 /src/m.py:4:f)")" \
    "/src/m.py:4 2"
is "files of one name are told apart by their folders" \
    "$(lines "$(held 10 v1/a/m.py:1:f)$(held 30 v1/b/m.py:2:f)" \
        "$(held 11 v2/a/m.py:9:f)$(held 35 v2/b/m.py:8:f)")" "v2/b/m.py:8 5, v2/a/m.py:9 1"
is "a renamed file" "$(lines "$(held 10 train1.py:7:f)" "$(held 25 train2.py:7:f)")" "train2.py:7 15"
is "a line put in between is the only change" \
    "$(lines "$(held 10 m.py:1:f)$(held 30 m.py:2:f)" \
        "$(held 10 m.py:1:f)$(held 17 m.py:2:f)$(held 30 m.py:3:f)")" "m.py:2 17"
is "a line taken out is named as it was" \
    "$(lines "$(held 10 m.py:1:f)$(held 17 m.py:2:f)$(held 30 m.py:3:f)" \
        "$(held 10 m.py:1:f)$(held 30 m.py:2:f)")" "m.py:2 -17"
prints_nothing "lines that changed places" \
    lines "$(held 10 m.py:1:f)$(held 90 m.py:2:f)" "$(held 90 m.py:1:f)$(held 10 m.py:2:f)"
is "a doubled batch is no move, though new sizes meet old ones" \
    "$(lines "$(held 4 m.py:1:f)$(held 8 m.py:2:f)$(held 16 m.py:3:f)" \
        "$(held 8 m.py:1:f)$(held 16 m.py:2:f)$(held 32 m.py:3:f)")" "m.py:3 16, m.py:2 8, m.py:1 4"
prints_nothing "a line that moved to another file and function" \
    lines "$(held 10 a.py:1:f 3)" "$(held 10 b.py:9:g 3)"
is "is counted as moved" "$(ask '.pairs[0].moved_bytes | mib' compare base.trace new.trace)" 30
is "what it gained on the way remains" "$(lines "$(held 10 a.py:1:f 3)" "$(held 10 b.py:9:g 5)")" \
    "b.py:9 20"
prints_nothing "a line split in two" \
    lines "$(held 10 m.py:1:f)$(held 24 m.py:1:f)" "$(held 10 m.py:1:f)$(held 24 m.py:2:f)"

# As in the decoder: blocks of one size both move, and start to be kept elsewhere.
is "a line that keeps what it used to free has grown, whatever moved" \
    "$(lines "$(brief 10 m.py:5:step 4)$(held 10 cell.py:1:forward 4)" \
        "$(held 10 m.py:5:step 4)$(held 10 m.py:6:step 4)")" "m.py:5 40"
is "also if the new recording has more steps" \
    "$(lines "$(brief 10 m.py:5:step 4)$(held 10 cell.py:1:forward 4)" \
        "$(held 10 m.py:5:step 6)$(held 10 m.py:6:step 6)")" "m.py:5 60, m.py:6 20"
is "it is the peak that counts, not the end" \
    "$(lines "$(held 10 m.py:1:f)$(brief 20 m.py:2:f)" "$(held 10 m.py:1:f)$(brief 50 m.py:2:f)")" \
    "m.py:2 30"
is "the request that ended a recording counts" \
    "$(lines "$(held 10 m.py:1:f)" "$(held 10 m.py:1:f) fail 500MiB site=m.py:2:f")" "m.py:2 500"

# through SIZE LINE: a request from the user's line, by way of PyTorch's own code.
through() {
    echo "frame in /env/site-packages/torch/nn/functional.py $2 linear; frame own m.py 3 forward"
    echo "stack s in own; alloc _ $1MiB stack=s"
}
is "a site is the user's frame" "$(lines "$(through 10 100)" "$(through 16 250)")" "m.py:3 6"

write base.trace 'alloc a 10MiB'
contains "a trace with no stacks is said to have none" \
    "$(ask '.pairs[0].notes[]' compare base.trace new.trace)" "The base trace has no call stacks"

finish
