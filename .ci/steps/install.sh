#!/usr/bin/env bash
# Makes and checks the tarball, then installs from it and from a clone, deletes each source tree,
# and tests what was installed.
set -euo pipefail

# The tests have been run on optimized code. These three builds show only that nothing is missing.
export CFLAGS=-O0 CXXFLAGS=-O0

top=$PWD
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

# logged COMMAND...: shows its output only if it fails.
logged() {
    "$@" >"$work/log" 2>&1 || {
        grep -v '^PASS: ' "$work/log" | tail -n 60
        return 1
    }
}

build_and_install() (
    cd "$work/source"
    { [[ -f configure ]] || autoreconf -i; } && ./configure --prefix="$1" "${@:2}" &&
        make -j"$(nproc)" && make install
)

# check_install NAME CONFIGURE_FLAG...: of the tree in $work/source.
check_install() {
    local prefix=$work/$1 test
    logged build_and_install "$prefix" "${@:2}"
    rm -rf "$work/source"
    for test in install/installed.sh policies/example.sh; do
        SOURCE_DIR=$top INSTALLED_PREFIX=$prefix CC=cc SANITIZER_FLAGS='' \
            bash "tests/$test" | tee "$work/results" | { grep -v '^ok' || true; }
        if grep -q '^not ok' "$work/results"; then return 1; fi
    done
    echo "the install from the $1 works"
}

logged make -C "$BUILD_DIR" -j"$(nproc)" distcheck TESTS=tests/docs.sh
echo "make distcheck passes"
missing=$(git ls-files | grep -vE '(^|/)\.' |
    grep -vxFf <(tar -tf "$BUILD_DIR"/vramsim-*.tar.gz | cut -d / -f 2-) || true)
if [[ -n $missing ]]; then
    printf 'the tarball lacks:\n%s\n' "$missing"
    exit 1
fi

mkdir "$work/source"
tar -xf "$BUILD_DIR"/vramsim-*.tar.gz -C "$work/source" --strip-components=1
check_install tarball --without-cuda

git clone --quiet "file://$top" "$work/source"
check_install clone
