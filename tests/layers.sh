#!/usr/bin/env bash
# Holds each folder's includes to the table in docs/architecture.md.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

for path in "$SOURCE_DIR"/src/*/ "$SOURCE_DIR/policies/"; do
    folder=${path#"$SOURCE_DIR/"}
    row=$(grep -F "| \`$folder\` |" "$SOURCE_DIR/docs/architecture.md")
    contains "$folder is on the map" "$row" "$folder"
    allowed=" $(cut -d '|' -f 4 <<<"$row" | tr -d ,) $(basename "$folder") "
    strays=
    for used in $(grep -rhoE '^#include "[a-z]+/' "$path" | cut -d '"' -f 2 | tr -d / | sort -u); do
        [[ $allowed == *" $used "* || $folder == policies/ && -d $path$used ]] || strays+=" $used"
    done
    prints_nothing "$folder uses only what it may" printf %s "$strays"
done

finish
