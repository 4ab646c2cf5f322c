# Bash completion for vramsim. Commands, flags and policies are read from the program itself, so
# they are always its own.

# _vramsim_values PROGRAM COMMAND FLAG WORD: what may follow the flag. Fails if a file may.
_vramsim_values() {
    case $3 in
    -p | --policy | --base | --new)
        [[ $4 != [./~]* ]] || return
        "$1" policies --format csv | sed '1d; s/,.*//'
        ;;
    --format)
        printf '%s\n' table json csv markdown
        [[ $2 != compare ]] || echo tap
        [[ $2 != @(report|compare|history) ]] || printf '%s\n' html svg
        ;;
    --plot) printf '%s\n' timeline peaks map breakdown history causes ;;
    --device) printf '%s\n' sim cuda ;;
    --at) printf '%s\n' oom peak end ;;
    --to) printf '%s\n' text binary snapshot ;;
    --stacks) printf '%s\n' python all none ;;
    --what-if) printf '%s\n' merge-streams immediate-frees no-empty-cache ;;
    *) return 1 ;;
    esac
}

_vramsim() {
    local program=$1 word=$2 before=$3 command=${COMP_WORDS[1]} choices
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        choices=$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null |
            sed -n '/^Flags:/,/^$/s/^ *\(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p')
    elif [[ $command == policies && $before == policies ]]; then
        choices=$(_vramsim_values "$program" "$command" --policy "$word")
    else
        choices=$(_vramsim_values "$program" "$command" "$before" "$word")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _vramsim vramsim
