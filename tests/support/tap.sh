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

vramsim() {
    "$VRAMSIM" "$@"
}

pass() {
    echo "ok $((++tests_run)) - $1"
}

# fail NAME [DETAIL...]
fail() {
    echo "not ok $((++tests_run)) - $1"
    printf '%s\n' "${@:2}" | sed 's/^/# /'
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

# is NAME GOT WANT
is() {
    if [[ $2 == "$3" ]]; then pass "$1"; else fail "$1" "got:  $2" "want: $3"; fi
}

# contains NAME TEXT PART
contains() {
    if [[ $2 == *"$3"* ]]; then pass "$1"; else fail "$1" "got: $2" "which lacks: $3"; fi
}

# lacks NAME TEXT PART: TEXT is not empty, and PART is not in it.
lacks() {
    if [[ -n $2 && $2 != *"$3"* ]]; then pass "$1"; else fail "$1" "got: $2" "unwanted: $3"; fi
}

# succeeds NAME COMMAND...
succeeds() {
    local output
    if output=$("${@:2}" 2>&1); then pass "$1"; else fail "$1" "exit $?" "$output"; fi
}

# exits NAME STATUS PART COMMAND...: it exits with STATUS, and its output has PART.
exits() {
    local output status=0
    output=$("${@:4}" 2>&1) || status=$?
    if [[ $status == "$2" && $output == *"$3"* ]]; then
        pass "$1"
    else
        fail "$1" "exit $status, want $2 with: $3" "$output"
    fi
}

# query FILTER ARGUMENT...: runs vramsim for JSON, with no database, and applies a jq filter.
query() {
    vramsim "${@:2}" --format json --no-db | jq -rc "$1"
}
