# shellcheck shell=bash
# For tests of compare and history on short text traces. Source it after tap.sh.

# write FILE 'STATEMENT; ...'
write() {
    mkdir -p "$(dirname "$1")"
    tr ';' '\n' <<<"$2" >"$1"
}

# keep LABEL FILE 'STATEMENT; ...' [FLAG...]: stores its runs, and deletes the file.
keep() {
    local flags=("${@:4}")
    [[ " ${flags[*]} " == *" -p "* ]] || flags+=(-p torch@2.11)
    write "$2" "$3"
    vramsim replay "$2" --label "$1" "${flags[@]}" >/dev/null
    rm "$2"
}

# ask FILTER ARGUMENT...: like query, but with the database. In the filter, `mib` scales bytes.
ask() {
    vramsim "${@:2}" --format json | jq -rc "def mib: if . then . / $MIB else . end; $1"
}

# prose ARGUMENT...: the table format, with the lines unwrapped.
prose() {
    vramsim "$@" | tr -s ' \n' '  '
}
