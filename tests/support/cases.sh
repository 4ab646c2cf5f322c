# shellcheck shell=bash
# For tests of a policy on short text traces. Source it after tap.sh.

# outcome 'STATEMENT; ...' POLICY [FLAG...]: the status, then peak and final reserved in MiB.
outcome() {
    tr ';' '\n' <<<"$1" >case.trace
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
