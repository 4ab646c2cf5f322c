# shellcheck shell=bash
# For tests of an installed vramsim; source it after tap.sh. They use the install that
# INSTALLED_PREFIX names, or else stage one from the build tree.

if [[ -n ${INSTALLED_PREFIX-} ]]; then
    prefix=$INSTALLED_PREFIX
else
    succeeds "vramsim installs" "$MAKE" -C "$BUILD_DIR" install DESTDIR="$PWD/root"
    prefix=$(dirname "$(dirname "$(find "$PWD/root" -type f -path '*/bin/vramsim')")")
    export PKG_CONFIG_SYSROOT_DIR=$PWD/root
fi
export VRAMSIM=$prefix/bin/vramsim
libraries=$(dirname "$(find "$prefix" -name libvramsim.so)")
export LD_LIBRARY_PATH=$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export PKG_CONFIG_PATH=$libraries/pkgconfig
