#!/usr/bin/env bash
# Runs the tests of the Python package, on its sources and the library in the build tree.
# shellcheck source=tests/support/tap.sh
. "$SOURCE_DIR/tests/support/tap.sh"

python=/usr/bin/python3 # whose modules tools/setup installs
"$python" -c 'import cffi, pytest' 2>/dev/null || skip_all "$python lacks cffi or pytest"
[[ -z $SANITIZER_FLAGS ]] || skip_all "Python cannot load a sanitized library"

mkdir site
cp -R "$SOURCE_DIR/tools/python/vramsim" site
chmod -R u+w site
mkdir site/vramsim/_install
ln -s "$BUILD_DIR/bin" "$BUILD_DIR/libexec" site/vramsim/_install
ln -s "$BUILD_DIR/.libs" site/vramsim/_install/lib

export PYTHONPATH=$PWD/site:$SOURCE_DIR/tests/gpu/fake-torch PYTHONDONTWRITEBYTECODE=1
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
unset RANK OMPI_COMM_WORLD_RANK PMI_RANK
"$python" -m pytest -p no:cacheprovider --quiet --basetemp="$PWD/temporary" \
    "$SOURCE_DIR/tests/python" "$@" 3>&1 >report 2>&1
status=$?
sed 's/^/# /' report
exit $status
