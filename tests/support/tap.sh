# shellcheck shell=bash
# TAP for shell tests. Sourcing this moves into a scratch folder that is removed at exit.
# `make check` sets SOURCE_DIR, BUILD_DIR and VRAMSIM. End a test with `finish`.

set -u -o pipefail
export TRACES="$SOURCE_DIR/traces"
export MIB=$((1 << 20))
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit
tests_run=0
last_check_passed=false

vramsim() {
    "$VRAMSIM" "$@"
}

pass() {
    echo "ok $((++tests_run)) - $1"
    last_check_passed=true
}

# fail NAME [DETAIL...]
fail() {
    echo "not ok $((++tests_run)) - $1"
    printf '%s\n' "${@:2}" | sed 's/^/# /'
    last_check_passed=false
}

# skip NAME REASON
skip() {
    pass "$1 # SKIP $2"
}

skip_all() {
    echo "1..0 # SKIP $1"
    exit 0
}

finish() {
    echo "1..$tests_run"
}

# A command that broke prints nothing, so no check takes a blank value as evidence.
has_text() {
    [[ $1 == *[![:space:]]* ]]
}

# is NAME GOT WANT
is() {
    if has_text "$3" && [[ $2 == "$3" ]]; then pass "$1"; else fail "$1" "got:  $2" "want: $3"; fi
}

# compares NAME NUMBER OPERATOR NUMBER, as in test(1). Shell arithmetic would take "" for 0.
compares() {
    if test "$2" "$3" "$4"; then pass "$1"; else fail "$1" "not so: '$2' $3 '$4'"; fi
}

# contains NAME TEXT PART
contains() {
    if has_text "$3" && [[ $2 == *"$3"* ]]; then
        pass "$1"
    else
        fail "$1" "got: $2" "which lacks: $3"
    fi
}

# lacks NAME TEXT PART
lacks() {
    if has_text "$2" && has_text "$3" && [[ $2 != *"$3"* ]]; then
        pass "$1"
    else
        fail "$1" "got: $2" "unwanted: $3"
    fi
}

# succeeds NAME COMMAND...
succeeds() {
    local output
    if output=$("$2" "${@:3}" 2>&1); then pass "$1"; else fail "$1" "exit $?" "$output"; fi
}

# prints_nothing NAME COMMAND...: it succeeds, with no output on either stream.
prints_nothing() {
    local output
    if output=$("$2" "${@:3}" 2>&1) && [[ -z $output ]]; then
        pass "$1"
    else
        fail "$1" "it failed, or printed: $output"
    fi
}

# exits NAME STATUS PART COMMAND...: it exits with STATUS, and its output has PART.
exits() {
    local output status=0
    output=$("$4" "${@:5}" 2>&1) || status=$?
    if has_text "$3" && [[ $status == "$2" && $output == *"$3"* ]]; then
        pass "$1"
    else
        fail "$1" "exit $status, want $2 with: $3" "$output"
    fi
}

# also CHECK NAME ARGUMENT...: for a check that a command which does nothing would pass, such as
# that a file is unchanged. It counts only after the check before it has passed.
also() {
    if $last_check_passed; then "$@"; else fail "$2" "the check before it failed"; fi
}

# not_of_binary CHECK NAME ARGUMENT...: marks a check that holds whatever VRAMSIM does. No other
# may pass with VRAMSIM=/bin/false; see .ci/steps/false-binary.sh.
not_of_binary() {
    if [[ $VRAMSIM == /bin/false ]]; then skip "$2" "not a check of the binary"; else "$@"; fi
}

# query FILTER ARGUMENT...: runs vramsim for JSON, with no database, and applies a jq filter.
query() {
    vramsim "${@:2}" --format json --no-db | jq -rc "$1"
}
