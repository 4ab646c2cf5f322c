# shellcheck shell=bash
# For tests of a policy on short text traces. Source it after tap.sh.

# outcome 'STATEMENT; ...' POLICY [FLAG...]: the status, then peak and final reserved in MiB.
outcome() {
    write_case "$1"
    query ".runs[0] | [.status, .peak_reserved / $MIB, .final_reserved / $MIB] | join(\" \")" \
        replay case.trace --check -p "${@:2}"
}

# field KEY POLICY [FLAG...]: of the last trace.
field() {
    query ".runs[0].$1" replay case.trace -p "${@:2}"
}

rejects() {
    exits "$1 is refused" 2 "$2" vramsim replay case.trace --no-db -p "$1"
}

# write_case 'STATEMENT; ...': makes case.trace.
write_case() {
    tr ';' '\n' <<<"$1" >case.trace
}

# in_mib FILTER ARGUMENT...: the values that a jq filter selects, with sizes in MiB, on one line.
in_mib() {
    query "[$1] | map(if type == \"number\" then . / $MIB else . end | tostring) | join(\" \")" \
        "${@:2}"
}

# prose ARGUMENT...: what vramsim prints, on one line and with single spaces.
prose() {
    vramsim "$@" 2>&1 | tr -s ' \n' ' '
}
