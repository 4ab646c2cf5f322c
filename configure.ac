AC_PREREQ([2.69])
AC_INIT([vramsim], [0.1.0])
AC_CONFIG_SRCDIR([src/include/vramsim.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static dlopen])

m4_ifndef([PKG_CHECK_MODULES], [m4_fatal([pkg-config is missing; run tools/setup to install it])])
PKG_CHECK_MODULES([DEPENDENCIES],
    [jansson >= 2.11 sqlite3 >= 3.24 zlib libzstd >= 1.4 libutf8proc nettle >= 3.4], [],
    [AC_MSG_ERROR([$DEPENDENCIES_PKG_ERRORS

Run tools/setup to install what is missing.])])
PKG_INSTALLDIR
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([fmin], [m])

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wundef -Wvla"
WARNING_CFLAGS="$WARNING_CFLAGS -Wmissing-prototypes -Wno-missing-field-initializers"
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])],
    [], [enable_werror=no])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

# gcc joins neighbouring fields into one vector load, which stalls on the scalar stores before it.
plain_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Werror -fno-tree-slp-vectorize"
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[int answer;]])], [TUNING_CFLAGS=-fno-tree-slp-vectorize])
CFLAGS=$plain_CFLAGS
AC_SUBST([TUNING_CFLAGS])

AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST], [build with -fsanitize=LIST (address,undefined)])],
    [], [enable_sanitizers=no])
AS_IF([test "$enable_sanitizers" = yes], [enable_sanitizers=address,undefined])
AS_IF([test "$enable_sanitizers" != no],
    [SANITIZER_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_FLAGS])
AM_CONDITIONAL([SANITIZED], [test "$enable_sanitizers" != no])

# Replays load the driver at run time. Only the CUPTI recorder needs the toolkit, and only its headers.
AC_ARG_WITH([cuda],
    [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@], [build `record --cupti' with this CUDA Toolkit (detected)])],
    [], [with_cuda=check])
AC_ARG_VAR([CUDA_HOME], [where the CUDA Toolkit is; by default beside nvcc, or /usr/local/cuda])
have_cuda=no
AS_IF([test "$with_cuda" != no], [
    AS_CASE([$with_cuda], [yes|check], [], [CUDA_HOME=$with_cuda])
    AC_PATH_PROG([NVCC], [nvcc], [/usr/local/cuda/bin/nvcc])
    : "${CUDA_HOME:=${NVCC%/bin/nvcc}}"
    AS_IF([test "$CUDA_HOME" != /usr],
        [CUDA_CPPFLAGS="-isystem $CUDA_HOME/include -isystem $CUDA_HOME/extras/CUPTI/include"])
    AC_MSG_CHECKING([for the headers of CUPTI 11.4 or later in $CUDA_HOME])
    saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
    AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#include <cupti.h>]],
        [[return CUPTI_DRIVER_TRACE_CBID_cuGraphAddMemAllocNode;]])], [have_cuda=yes])
    CPPFLAGS=$saved_CPPFLAGS
    AC_MSG_RESULT([$have_cuda])
    AS_IF([test "$have_cuda" = no && test "$with_cuda" != check],
        [AC_MSG_ERROR([there is no cupti.h in $CUDA_HOME; use --with-cuda=DIR or --without-cuda])])
])
AC_SUBST([CUDA_CPPFLAGS])
AC_SUBST([have_cuda])
AM_CONDITIONAL([WITH_CUDA], [test "$have_cuda" = yes])

AC_CONFIG_FILES([Makefile vramsim.pc:src/vramsim.pc.in])
AC_OUTPUT

AC_MSG_NOTICE([vramsim $VERSION
  prefix:      $prefix
  compiler:    $CC $CFLAGS
  CUPTI:       $have_cuda
  sanitizers:  $enable_sanitizers])
