#!/usr/bin/env bash
# Holds each folder's includes to the table in docs/contributing.md, and allows no cycles.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

for path in "$SOURCE_DIR"/src/*/ "$SOURCE_DIR/policies/"; do
    folder=${path#"$SOURCE_DIR/"}
    row=$(grep -F "| \`$folder\` |" "$SOURCE_DIR/docs/contributing.md")
    contains "$folder is on the map" "$row" "$folder"
    allowed=" $(cut -d '|' -f 4 <<<"$row" | tr -d ,) $(basename "$folder") "
    strays=
    for used in $(grep -rhoE '^#include "[a-z]+/' "$path" | cut -d '"' -f 2 | tr -d / | sort -u); do
        [[ $allowed == *" $used "* || $folder == policies/ && -d $path$used ]] || strays+=" $used"
    done
    prints_nothing "$folder uses only what it may" printf %s "$strays"
done

has_no_loop() {
    tsort "$1" >/dev/null
}
includes() (
    cd "$SOURCE_DIR" && grep -rE --include='*.[ch]' '^#include ("|<vramsim)' src policies |
        sed -E 's,^(src/include|src|policies)/,,; s|:#include .| |; s|[">].*||'
)
succeeds "no file includes itself through others" has_no_loop <(includes)
succeeds "nor does a module, which is a source with its header" \
    has_no_loop <(includes | sed -E 's/\.[ch]\b//g')

finish
