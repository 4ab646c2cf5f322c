#!/usr/bin/env bash
# What an install holds, and that each part works from there.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"
# shellcheck source=tests/support/install.sh
source "$SOURCE_DIR/tests/support/install.sh"

trace=$TRACES/llama-varlen.pickle.zst
commands=$(vramsim --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')

# The command and its helpers

exits "it replays" 0 "6,118 MiB" vramsim replay "$trace" -p recorded
vramsim report -o report.html 2>/dev/null
contains "it writes a report" "$(cat report.html)" "6,118"

LD_LIBRARY_PATH=$prefix/libexec/vramsim/virtual-driver PYTHONDONTWRITEBYTECODE=1 \
    PYTHONPATH=$SOURCE_DIR/tests/gpu/fake-torch exits "it records" 0 "1 allocation" \
    vramsim record -o run.pickle -- python3 -c 'import torch; torch.allocate(20)'

if [[ -n ${VRAMSIM_TEST_TORCH-} ]]; then
    VRAMSIM_CACHE=$PWD/cache exits "it builds its PyTorch bridge" 0 "6,118 MiB" \
        vramsim replay "$trace" -p "torch-binary,dir:$VRAMSIM_TEST_TORCH"
else
    skip "it builds its PyTorch bridge" "VRAMSIM_TEST_TORCH is not set"
fi

# The library

library=$libraries/libvramsim.so
contains "the library has a version" "$(readelf -d "$library")" "soname: [libvramsim.so.2]"
declared=$(cat "$prefix"/include/vramsim/*.h | tr '\n' ' ' |
    grep -oE 'VS_API [a-z][^(;]*\(' | grep -oE 'vs_[a-z_]+\($' | tr -d '(' | sort)
exported=$(nm -D --defined-only "$library" | awk '$3 !~ /^_/ { print $3 }' | sort)
contains "its headers declare functions" "$declared" vs_replay
is "and it exports just those" "$exported" "$declared"

read -ra flags < <(pkg-config --cflags --libs vramsim)
read -ra compiler <<<"$CC $SANITIZER_FLAGS -Wall -Wextra -Wconversion -Werror"
for header in "$prefix"/include/vramsim/*.h; do
    succeeds "${header##*/} stands alone" "${compiler[@]}" -std=c11 -fsyntax-only "${flags[0]}" \
        -xc - <<<"#include <vramsim/${header##*/}>"
done
succeeds "the headers are C++ too" c++ -Wall -Werror -fsyntax-only "${flags[0]}" -xc++ - \
    <<<"#include <vramsim.h>"

succeeds "the C example builds" "${compiler[@]}" "$prefix/share/doc/vramsim/docs/examples/peaks.c" \
    -o peaks "${flags[@]}"
is "and gives the peaks that the GPU reached" \
    "$(./peaks "$trace" recorded torch,expandable_segments:True)" \
    $'recorded: 6118 MiB, exact\ntorch@2.11,expandable_segments:True: 5636 MiB, predicted'
exits "or the cause of a failure" 1 "missing.pickle" ./peaks missing.pickle recorded

# The man page

page=$prefix/share/man/man1/vramsim.1
is "the man page has a section for each command" "$(sed -n 's/^\.SS //p' "$page")" "$commands"
if command -v groff >/dev/null; then
    prints_nothing "and groff finds no fault in it" groff -man -ww -z "$page"
else
    skip "and groff finds no fault in it" "there is no groff"
fi

# Completion

# shellcheck source=tools/shell/completion.bash
source "$prefix/share/bash-completion/completions/vramsim"

# completions WORD...: for the last word.
completions() {
    COMP_WORDS=(vramsim "$@")
    COMP_CWORD=$#
    _vramsim vramsim "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    printf '%s\n' "${COMPREPLY[@]}"
}

is "commands complete" "$(completions '')" "$commands"
is "flags do" "$(completions replay --ca)" --capacity
prints_nothing "only the command's own" completions info --ca
is "policies do" "$(completions replay -p cuda-)" $'cuda-malloc\ncuda-async'
is "and values" "$(completions explain --format j)" json
prints_nothing "files are left to the shell" completions replay tr

finish
