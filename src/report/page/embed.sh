#!/bin/sh
# usage: embed.sh FILE...
# Prints the files as C arrays, then ASSETS, a table of them by base name.
set -eu

number=0
for file; do
    test -r "$file"
    number=$((number + 1))
    echo "static const unsigned char asset_${number}[] = {"
    od -A n -v -t u1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo "0};"
done

number=0
echo "static const asset ASSETS[] = {"
for file; do
    number=$((number + 1))
    echo "    {\"${file##*/}\", asset_$number},"
done
echo "};"
