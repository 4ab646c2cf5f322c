#!/usr/bin/env bash
# Holds the manual to the program. Each line that starts with "$ " in a ```console block is run,
# and what it prints, on both streams, must be the lines that follow. A line "..." stands for any
# number of lines. A page's commands share one scratch folder, in which traces/ and docs/ are linked.
#
#     tests/docs.sh --update PAGE...    rewrites the outputs that no longer match
SOURCE_DIR=${SOURCE_DIR:-$(cd "$(dirname "$0")/.." && pwd)}
VRAMSIM=${VRAMSIM:-$SOURCE_DIR/build/vramsim}
updating=false
if [[ ${1:-} == --update ]]; then
    updating=true
    shift
fi
if (($#)); then
    mapfile -t pages < <(realpath "$@")
else
    mapfile -t pages < <(find "$SOURCE_DIR/README.md" "$SOURCE_DIR/docs" -name '*.md' | sort)
fi
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

mkdir bin
ln -s "$VRAMSIM" bin/vramsim
PATH=$scratch/bin:$PATH
unset COLUMNS

# matches OUTPUT EXPECTED. The quoted pieces are literal, so that only "..." is a wildcard.
matches() {
    local rest=$'\n'$1$'\n' expected=$'\n'$2$'\n' gap=$'\n...\n' piece
    [[ $expected == *"$gap"* ]] || {
        [[ $1 == "$2" ]]
        return
    }
    piece=${expected%%"$gap"*}$'\n'
    [[ $rest == "$piece"* ]] || return 1
    while [[ $expected == *"$gap"* ]]; do
        expected=$'\n'${expected#*"$gap"}
        rest=$'\n'${rest#*"$piece"}
        piece=${expected%%"$gap"*}
        [[ $expected == *"$gap"* ]] && piece+=$'\n'
        [[ $rest == *"$piece"* ]] || return 1
    done
    [[ $rest == *"$piece" ]]
}

# Runs the pending command, if any, and appends its lines to the rewritten page.
settle_command() {
    [[ -n $command ]] || return 0
    local output status=0 name="${page#"$SOURCE_DIR"/}: ${command%%$'\n'*}"
    output=$(bash -c "$command" 2>&1 </dev/null | sed 's/ *$//') || status=$?
    expected=$(printf '%s' "$expected")
    if [[ -z $output && $status != 0 ]]; then
        fail "${name//\#/}" "exit $status, and no output"
    elif matches "$output" "$expected"; then
        if [[ $command == *vramsim* ]]; then pass "${name//\#/}"; else not_of_binary pass "${name//\#/}"; fi
    elif $updating; then
        expected=$output
        pass "${name//\#/} (updated)"
    else
        fail "${name//\#/}" "$(diff <(echo "$expected") <(echo "$output"))"
    fi
    rewritten+="\$ $command"$'\n'${expected:+$expected$'\n'}
    command='' expected=''
}

check_page() {
    local page=$1 line in_block=false command='' expected='' rewritten=''
    cd "$(mktemp -d -p "$scratch")" || exit
    ln -s "$SOURCE_DIR/traces" "$SOURCE_DIR/docs" .
    while IFS= read -r line; do
        if ! $in_block || [[ $line == '```' ]]; then
            settle_command
            rewritten+=$line$'\n'
            if [[ $line == '```console' ]]; then in_block=true; else in_block=false; fi
        elif [[ $command == *\\ ]]; then
            command+=$'\n'$line
        elif [[ $line == '$ '* ]]; then
            settle_command
            command=${line#'$ '}
        else
            expected+=$line$'\n'
        fi
    done <"$page"
    if $updating; then printf '%s' "$rewritten" >"$page"; fi
}

for page in "${pages[@]}"; do
    check_page "$page"
done
finish
